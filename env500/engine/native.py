"""Machine operations that Numba does not offer. They can be called from kernels only."""

import typing
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numpy.typing import NDArray

Array = NDArray[Any]
Record = TypeVar("Record")
Function = TypeVar("Function", bound=Callable[..., Any])

_WORD, _BYTE, _FLAG = ir.IntType(64), ir.IntType(8), ir.IntType(1)


def record_dtype(record: type) -> np.dtype[np.void]:
    """The NumPy record for a class whose fields read `name: Annotated[type, dtype, shape]`."""
    hints = typing.get_type_hints(record, include_extras=True)
    return np.dtype([(name, *hint.__metadata__) for name, hint in hints.items()], align=True)


def native(typer: Callable[..., Any]) -> Callable[[Function], Function]:
    """Give the declared function the body that `typer` generates."""
    intrinsic: Any = extending.intrinsic(prefer_literal=True)(typer)
    return lambda _: intrinsic


def _on_word(emit: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    def typer(context: Any, bits: Any) -> Any:
        return types.int64(types.int64), lambda _, builder, __, args: emit(builder, args[0])

    return typer


@native(_on_word(lambda builder, bits: builder.ctpop(bits)))
def count(bits: int) -> int:
    """How many bits are set."""
    raise NotImplementedError


@native(_on_word(lambda builder, bits: builder.cttz(bits, _FLAG(0))))
def first_bit(bits: int) -> int:
    """The lowest set bit, or 64."""
    raise NotImplementedError


@native(_on_word(lambda builder, bits: builder.sub(_WORD(63), builder.ctlz(bits, _FLAG(0)))))
def last_bit(bits: int) -> int:
    """The highest set bit, or -1."""
    raise NotImplementedError


def _either(context: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        chosen = builder.select(*args)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    return types.int64(types.boolean, types.int64, types.int64), emit


@native(_either)
def either(condition: bool, if_true: int, if_false: int) -> int:
    """A choice with no branch, for conditions that the processor cannot predict."""
    raise NotImplementedError


def _write_bits(context: Any, row: Any, start: Any, bits: Any, width: Any) -> Any:
    if not isinstance(width, types.IntegerLiteral) or row.layout != "C":
        return None
    chunk = 1 << (width.literal_value.bit_length() - 1)
    vector = ir.VectorType(_BYTE, chunk)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        data = context.make_array(row)(context, builder, args[0]).data
        for skip in {0, width.literal_value - chunk}:  # two overlapping stores cover any width
            part = builder.trunc(builder.lshr(args[2], _WORD(skip)), ir.IntType(chunk))
            flags = builder.bitcast(part, ir.VectorType(_FLAG, chunk))
            target = builder.gep(data, [builder.add(args[1], _WORD(skip))])
            target = builder.bitcast(target, vector.as_pointer())
            builder.store(builder.zext(flags, vector), target, align=1)

    return types.void(row, types.int64, types.int64, width), emit


@native(_write_bits)
def write_bits(row: Array, start: int, bits: int, width: int) -> None:
    """Spread the low `width` bits, a constant, over the bytes from `row[start]`."""
    raise NotImplementedError


def _allocate(builder: Any, size: int) -> Any:
    with builder.goto_entry_block():
        memory = builder.alloca(ir.ArrayType(_BYTE, size))
    memory.align = 8
    return memory


def _copy(builder: Any, target: Any, source: Any, size: int) -> None:
    cgutils.raw_memcpy(builder, target, source, _WORD(size), 1)


def _overwrite(context: Any, target: Any, source: Any) -> Any:
    if target != source:
        return None

    def emit(_: Any, builder: Any, __: Any, args: Any) -> None:
        _copy(builder, args[0], args[1], source.size)

    return types.void(target, source), emit


@native(_overwrite)
def overwrite(target: Record, source: Record) -> None:
    """Copy one record over another."""
    raise NotImplementedError


def _local_copy(context: Any, record: Any) -> Any:
    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        memory = _allocate(builder, record.size)
        _copy(builder, memory, args[0], record.size)
        return builder.bitcast(memory, args[0].type)

    return record(record), emit


@native(_local_copy)
def local_copy(record: Record) -> Record:
    """A copy on the stack. It must not outlive the calling kernel."""
    raise NotImplementedError


def _local_array(context: Any, length: Any, scalar: Any) -> Any:
    if not isinstance(length, types.IntegerLiteral):
        return None
    kind = types.Array(scalar.dtype, 1, "C")

    def emit(context: Any, builder: Any, _: Any, __: Any) -> Any:
        item = context.get_data_type(kind.dtype)
        size = context.get_abi_sizeof(item)
        memory = _allocate(builder, size * length.literal_value)
        array = context.make_array(kind)(context, builder)
        data = builder.bitcast(memory, item.as_pointer())
        shape, strides = [_WORD(length.literal_value)], [_WORD(size)]
        context.populate_array(
            array, data=data, shape=shape, strides=strides, itemsize=_WORD(size), meminfo=None
        )
        return array._getvalue()

    return kind(length, scalar), emit


@native(_local_array)
def local_array(length: int, scalar: type) -> Array:
    """An unfilled array of constant length on the stack. It must not outlive the calling kernel."""
    raise NotImplementedError
