"""Numba's compiler, without the work that it would repeat or that kernels do not need.

Numba gives every function a Python wrapper, optimises it and makes its machine code, and then does
so again inside each caller. Here a kernel that another calls is a *part*, which stays as LLVM's IR.
Only an *entry*, which Python calls, is optimised in full, once, with all its parts linked in.
"""

import functools
from types import CodeType
from typing import Any, Self

import llvmlite.binding as llvm
import numba
from numba.core import typed_passes, untyped_passes
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_machinery import PassManager
from numba.core.runtime import rtsys

# Before this, LLVM's passes had another interface, so Numba is left to choose them.
_CHOOSES_PASSES = numba.version_info.short >= (0, 62)
_EXPORTED = llvm.Linkage.external, llvm.Linkage.common
_NEEDLESS = {
    typed_passes.NopythonRewrites,  # of expressions that allocate arrays
    typed_passes.IRLegalization,  # marks where references are released
    typed_passes.AnnotateTypes,  # keeps all of Numba's IR, for `inspect_types`
    typed_passes.DumpParforDiagnostics,
}


class _Library(JITCodeLibrary):  # type: ignore[misc]
    """Optimised in one run. Numba makes three, to be rid of reference counts."""

    def add_linking_library(self, library: Any) -> None:
        if library is not rtsys.library:  # the allocator
            super().add_linking_library(library)

    def _optimize_functions(self, module: Any) -> None:
        if not _CHOOSES_PASSES:
            super()._optimize_functions(module)

    def _optimize_final_module(self) -> None:
        if _CHOOSES_PASSES:
            passes, builder = self._passes()
            passes.run(self._final_module, builder)
        else:
            super()._optimize_final_module()

    def _passes(self) -> Any:
        return self._codegen._module_pass_manager()


class PartLibrary(_Library):
    """IR that is tidied just enough to be small, and never becomes machine code by itself."""

    @classmethod
    def of_bitcode(cls, codegen: Any, name: str, bitcode: bytes) -> Self:
        library = cls(codegen, name)
        library._final_module = llvm.parse_bitcode(bitcode)
        library._finalized = True
        return library

    def _passes(self) -> Any:
        passes = llvm.create_new_module_pass_manager()
        passes.add_always_inliner_pass()
        passes.add_sroa_pass()
        passes.add_instruction_combine_pass()
        passes.add_simplify_cfg_pass()
        # These drop the unused addresses of callees, which would keep a part out of the cache.
        passes.add_aggressive_dce_pass()
        passes.add_global_dead_code_eliminate_pass()
        return passes, self._codegen._pass_builder()

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        for symbol in (*self._final_module.functions, *self._final_module.global_variables):
            if symbol.linkage in _EXPORTED and not symbol.is_declaration:
                symbol.linkage = "linkonce_odr"  # a caller takes one copy, and only if it uses it
        self._finalized = True

    def _get_module_for_linking(self) -> Any:
        return self._final_module


class _Pipeline(PassManager):  # type: ignore[misc]
    def _runPass(self, index: int, step: Any, state: Any) -> None:
        """Numba would first write out every argument's type, which is slow for records."""
        step.analysis = self._analysis
        step.run_pass(state)


class _Typing:
    """Numba's typing context, but it works out the signature of each call only once."""

    def __init__(self, context: Any) -> None:
        self._context = context
        self._signatures: dict[Any, Any] = {}

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def resolve_function_type(self, function: Any, args: Any, kws: Any) -> Any:
        if kws:
            return self._context.resolve_function_type(function, args, kws)
        key = function, *args
        if (signature := self._signatures.get(key)) is None:
            signature = self._context.resolve_function_type(function, args, kws)
            self._signatures[key] = signature
        return signature


_typing = functools.cache(_Typing)


class _Compiler(Compiler):  # type: ignore[misc]
    library_class = _Library

    def define_pipelines(self) -> Any:
        state = self.state
        state.typingctx = _typing(state.typingctx)
        state.library = self.library_class(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        needless = set(_NEEDLESS)
        if not any(isinstance(constant, CodeType) for constant in state.func_id.code.co_consts):
            needless.add(untyped_passes.InlineClosureLikes)
        (usual,) = super().define_pipelines()
        pipeline = _Pipeline(usual.pipeline_name)
        pipeline.passes = [step for step in usual.passes if step[0] not in needless]
        pipeline.finalize()
        return [pipeline]


class EntryCompiler(_Compiler):
    def compile_extra(self, function: Any) -> Any:
        entry = super().compile_extra(function)
        for environment in entry._find_referenced_environments():  # a part that prints has one
            entry.codegen.set_env(environment.env_name, environment)
        return entry


class PartCompiler(_Compiler):
    library_class = PartLibrary

    def compile_extra(self, function: Any) -> Any:
        self.state.flags.no_compile = self.state.flags.no_cpython_wrapper = True
        # Callers look a function up by its entry point, so a part needs something in its place.
        part = super().compile_extra(function)._replace(entry_point=object())
        part.target_context.insert_user_function(part.entry_point, part.fndesc, [part.library])
        return part
