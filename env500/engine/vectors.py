"""Wide operations for running a small network. They can be called from kernels only.

They are written as plain vectors, which the compiler fits to whatever the processor has.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from env500.engine.native import Array, native

SPAN = 64
"""The numbers that `nonzero_bits` looks at."""
BLOCK = 128
"""The sums that `add_rows` keeps in registers. A row of them is packed into half as many words."""

_WORD, _FLOAT = ir.IntType(64), ir.FloatType()
_ROW = BLOCK // 2  # words


def _data(context: Any, builder: Any, kind: Any, array: Any) -> Any:
    return context.make_array(kind)(context, builder, array).data


def _pointer(builder: Any, data: Any, index: Any, vector: Any) -> Any:
    return builder.bitcast(builder.gep(data, [index]), vector.as_pointer())


def _splat(builder: Any, number: Any, floats: Any) -> Any:
    first = builder.insert_element(ir.Constant(floats, ir.Undefined), number, _WORD(0))
    everywhere = ir.Constant(ir.VectorType(ir.IntType(32), floats.count), None)
    return builder.shuffle_vector(first, first, everywhere)


def _nonzero_bits(context: Any, numbers: Any, start: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        vector = ir.VectorType(ir.IntType(numbers.dtype.bitwidth), SPAN)
        data = _data(context, builder, numbers, args[0])
        loaded = builder.load(_pointer(builder, data, args[1], vector), align=1)
        flags = builder.icmp_unsigned("!=", loaded, ir.Constant(vector, None))
        return builder.bitcast(flags, _WORD)

    return (types.int64(numbers, types.int64), emit) if numbers.layout == "C" else None


@native(_nonzero_bits)
def nonzero_bits(numbers: Array, start: int) -> int:
    """A bit for each of SPAN numbers from `start` that is not 0."""
    raise NotImplementedError


def _add_rows(
    context: Any, words: Any, first: Any, rows: Any, scales: Any, count: Any, floor: Any, sums: Any
) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        packed, listed, scaled, out = (
            _data(context, builder, signature.args[index], args[index]) for index in (0, 2, 3, 6)
        )
        packed = builder.gep(packed, [args[1]])
        # Sums that lack a register go on the stack, where one across two pages halves the speed.
        builder.function.attributes.alignstack = 64
        builder.function.attributes.add("nounwind")  # llvmlite omits an alignment that is alone
        # Only AVX-512 has registers for a whole row's sums. Elsewhere two passes are quicker.
        width = _ROW if "+avx512f" in context.codegen().magic_tuple()[2] else _ROW // 2
        pairs, floats = ir.VectorType(ir.IntType(32), width), ir.VectorType(_FLOAT, width)
        kind = ir.FunctionType(floats, [floats] * 3)
        name = f"llvm.fmuladd.v{width}f32"
        multiply_add = cgutils.get_or_insert_function(builder.module, kind, name)
        least = _splat(builder, args[5], floats)
        for part in range(0, _ROW, width):
            totals = [cgutils.alloca_once_value(builder, floats(None)) for _ in range(2)]
            with cgutils.for_range(builder, args[4]) as loop:
                row = builder.zext(builder.load(builder.gep(listed, [loop.index])), _WORD)
                scale = _splat(builder, builder.load(builder.gep(scaled, [loop.index])), floats)
                start = builder.add(builder.mul(row, _WORD(_ROW)), _WORD(part))
                both = builder.load(_pointer(builder, packed, start, pairs), align=4)
                lows = builder.shl(both, pairs([16] * width))
                for total, bits in zip(totals, (lows, both), strict=True):
                    terms = [builder.bitcast(bits, floats), scale, builder.load(total)]
                    builder.store(builder.call(multiply_add, terms), total)
            for half, total in enumerate(totals):
                target = _pointer(builder, out, _WORD(half * _ROW + part), floats)
                found = builder.fadd(builder.load(total), builder.load(target, align=4))
                raised = builder.select(builder.fcmp_ordered("<=", found, least), least, found)
                builder.store(raised, target, align=4)

    return types.void(words, types.int64, rows, scales, types.int64, types.float32, sums), emit


@native(_add_rows)
def add_rows(
    words: Array, first: int, rows: Array, scales: Array, count: int, floor: float, sums: Array
) -> None:
    """Add the first `count` of `rows`, each times its scale, to BLOCK sums, and raise to `floor`.

    The matrix starts at `words[first]`. Each word of a row is two float32 weights: its low half
    moved up for the first half of the sums, and the whole word for the second.
    """
    raise NotImplementedError
