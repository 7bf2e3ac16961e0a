"""From a row's features, packed in bytes, to a number for each of its bits.

Each number is a test of one byte. The tests are the same for every row, so they are written as
plain vectors, which the compiler fits to whatever the processor has.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from llvmlite import ir
from numba import extending, types

from env500.engine.native import Array, native

ROOM_AFTER = 256
"""How far past the last byte in use `put` may write, and a spreader may read."""
_AT_ONCE = 32
_WORD, _BYTE = ir.IntType(64), ir.IntType(8)


class Test(NamedTuple):
    """Whether `packed[byte] & mask > least`. That can be a bit of a set, or a step of a bar."""

    byte: int
    mask: int = 0xFF
    least: int = 0


def _address(context: Any, builder: Any, kind: Any, array: Any, offset: Any, to: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [offset]), to.as_pointer())


def _put(context: Any, packed: Any, offset: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, packed, args[0], args[1], _WORD), align=1)

    return types.void(packed, types.int64, types.int64), emit


@native(_put)
def put(packed: Array, offset: int, value: int) -> None:
    """Write all eight bytes of a value, the lowest first."""
    raise NotImplementedError


def spreader(tests: Sequence[Test]) -> Any:
    """A function of `(packed, row)`, for kernels, that writes each test's 0 or 1 to the row."""
    width = min(_AT_ONCE, len(tests))
    vector, places = ir.VectorType(_BYTE, width), ir.VectorType(ir.IntType(32), width)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        def address(argument: int, offset: int, to: Any) -> Any:
            kind = signature.args[argument]
            return _address(context, builder, kind, args[argument], _WORD(offset), to)

        start = address(0, 0, _BYTE)
        barrier = ir.FunctionType(ir.VoidType(), [start.type])
        for first in sorted({*range(0, len(tests) - width, width), len(tests) - width}):
            sources, masks, least = zip(*tests[first : first + width], strict=True)
            lowest = min(sources)
            span = 1 << max(4, (max(sources) - lowest).bit_length())
            # Or the compiler would build the vector from values that it knows, which is far slower.
            builder.asm(barrier, "", "r,~{memory}", [start], side_effect=True)
            near = builder.load(address(0, lowest, ir.VectorType(_BYTE, span)), align=1)
            tested = builder.shuffle_vector(near, near, places([at - lowest for at in sources]))
            passed = builder.icmp_unsigned(">", builder.and_(tested, vector(masks)), vector(least))
            builder.store(builder.zext(passed, vector), address(1, first, vector), align=1)

    return extending.intrinsic(lambda context, packed, row: (types.void(packed, row), emit))
