"""Settings checked against their annotations by msgspec, with errors in a user's words."""

from typing import Any

import msgspec
from msgspec import inspect

from env500.support.checks import shown, suggestion

LONGEST_LIST = 64
SHORT = msgspec.Meta(max_length=LONGEST_LIST)


def between(low: float, high: float) -> msgspec.Meta:
    return msgspec.Meta(ge=low, le=high)


def checked(key: str, kind: Any, value: object) -> Any:
    """`value` as the type `kind`. A number may be in quotes, and one will do for a pair."""
    info = inspect.type_info(kind)
    meant = value
    if isinstance(info, inspect.TupleType) and not isinstance(value, list):
        meant = [value, value]
    if isinstance(info, inspect.LiteralType) and isinstance(value, str):
        meant = value.lower()
    try:
        return msgspec.convert(meant, kind, strict=False)
    except msgspec.ValidationError:
        if isinstance(info, inspect.LiteralType):
            hint = suggestion(value, [str(choice) for choice in info.values])
            raise ValueError(f"{key} cannot be {shown(value)}{hint}") from None
        raise ValueError(f"{key} must be {_wanted(info)}, not {shown(value)}") from None


def _wanted(info: inspect.Type) -> str:
    match info:
        case inspect.IntType():
            return f"a whole number from {info.ge:,} to {info.le:,}"
        case inspect.FloatType():
            return f"a number from {info.ge:,} to {info.le:,}"
        case inspect.BoolType():
            return "true or false"
        case inspect.TupleType():
            return f"{_wanted(info.item_types[0])}, or two as [start, end]"
        case inspect.VarTupleType():
            return f"a list [in brackets] of up to {LONGEST_LIST}, each {_wanted(info.item_type)}"
    return "text"
