"""Numba's compiler, without the work that it would repeat or that kernels do not need.

Numba gives every function a Python wrapper, optimises it and makes its machine code, and then does
so again inside each caller. Here a kernel that another calls is a *part*, which stays as LLVM's IR.
Only an *entry*, which Python calls, is optimised in full, once, with all its parts linked in.
"""

import functools
from types import CodeType
from typing import Any

import llvmlite.binding as llvm
import numba
from numba import types
from numba.core import compiler, typed_passes, untyped_passes
from numba.core.codegen import JITCodeLibrary
from numba.core.runtime import rtsys

_OLD_PASS_MANAGER = numba.version_info.short < (0, 62)  # which keeps Numba's own optimisations

_EXPORTED = llvm.Linkage.external, llvm.Linkage.common
_NEEDLESS_PASSES = {
    typed_passes.NopythonRewrites,  # of expressions that allocate arrays
    typed_passes.IRLegalization,  # marks where references are released
    typed_passes.DumpParforDiagnostics,
}


class _Library(JITCodeLibrary):  # type: ignore[misc]
    def add_linking_library(self, library: Any) -> None:
        if library is not rtsys.library:  # the allocator
            super().add_linking_library(library)

    def _optimize_functions(self, module: Any) -> None:
        if _OLD_PASS_MANAGER:
            super()._optimize_functions(module)

    def _optimize_final_module(self) -> None:
        if _OLD_PASS_MANAGER:
            super()._optimize_final_module()
        else:
            passes, builder = self._passes()
            passes.run(self._final_module, builder)

    def _passes(self) -> Any:
        return self._codegen._module_pass_manager()


class PartLibrary(_Library):
    """IR that is tidied just enough to be small, and never becomes machine code by itself."""

    @classmethod
    def of_bitcode(cls, codegen: Any, name: str, bitcode: bytes) -> "PartLibrary":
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
        passes.add_global_dead_code_eliminate_pass()
        return passes, self._codegen._pass_builder()

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        module = self._final_module
        for symbol in (*module.functions, *module.global_variables):
            if symbol.linkage in _EXPORTED and not symbol.is_declaration:
                symbol.linkage = "linkonce_odr"  # a caller takes one copy, and only if it uses it
        self._finalized = True

    def _get_module_for_linking(self) -> Any:
        return self._final_module


class EntryCompiler(compiler.Compiler):  # type: ignore[misc]
    library_class = _Library

    def define_pipelines(self) -> Any:
        state = self.state
        state.typingctx = _typing(state.typingctx)
        state.library = self.library_class(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        needless = set(_NEEDLESS_PASSES)
        if not any(isinstance(constant, CodeType) for constant in state.func_id.code.co_consts):
            needless.add(untyped_passes.InlineClosureLikes)
        (pipeline,) = super().define_pipelines()
        pipeline.passes = [step for step in pipeline.passes if step[0] not in needless]
        pipeline.finalize()
        return [pipeline]

    def compile_extra(self, function: Any) -> Any:
        return self._finished(super().compile_extra(function))

    def _finished(self, compiled: Any) -> Any:
        for environment in compiled._find_referenced_environments():  # a part that prints has one
            compiled.codegen.set_env(environment.env_name, environment)
        return compiled


class PartCompiler(EntryCompiler):
    library_class = PartLibrary

    def define_pipelines(self) -> Any:
        self.state.flags.no_compile = self.state.flags.no_cpython_wrapper = True
        return super().define_pipelines()

    def _finished(self, compiled: Any) -> Any:
        key = object()  # callers look a function up by its entry point, which a part lacks
        compiled.target_context.insert_user_function(key, compiled.fndesc, [compiled.library])
        return compiled._replace(entry_point=key)


class _Typing:
    """Numba's typing context, which here works out each operator's signature only once."""

    def __init__(self, context: Any) -> None:
        self._context = context
        self._signatures: dict[Any, Any] = {}

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def resolve_function_type(self, function: Any, args: Any, kws: Any) -> Any:
        if kws or isinstance(function, types.Dispatcher):
            return self._context.resolve_function_type(function, args, kws)
        key = function, *args
        if self._signatures.get(key) is None:
            self._signatures[key] = self._context.resolve_function_type(function, args, kws)
        return self._signatures[key]


_typing = functools.cache(_Typing)
