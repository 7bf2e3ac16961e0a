"""The options of the game, each declared once. Their record, checks and parser all follow."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

FLAG = (False, True)


def _option(default: Any, values: Sequence[Any] = FLAG) -> Any:
    return dataclasses.field(default=default, metadata={"values": values})


@dataclasses.dataclass(frozen=True, kw_only=True, repr=False)
class RuleSet:
    """`env500.Rules` says what each means. In a kernel, a word is its place among its values."""

    misere: bool = _option(True)
    misere_below_eights: bool = _option(False)
    open_misere_any_time: bool = _option(False)
    expose_after_first_trick: bool = _option(False)
    slam: bool = _option(True)
    back_door: bool = _option(True)
    must_bid_to_win: bool = _option(False)
    discard_tricks: int = _option(0, range(4))
    players: int = _option(4, (4, 3, 2))
    chart: str = _option("avondale", ("avondale", "original"))
    one_round: bool = _option(False)
    misere_any_time: bool = _option(False)
    open_misere: bool = _option(True)
    open_misere_value: int = _option(520, (520, 500))
    defenders_cap: int = _option(0, range(0, 500, 10))
    pack: str = _option("full", ("full", "tiny"))
    inkles: bool = _option(False)
    winner_may_raise: bool = _option(False)
    strict_joker: bool = _option(False)


OPTIONS: dict[str, Sequence[Any]] = {
    field.name: field.metadata["values"] for field in dataclasses.fields(RuleSet)
}
"""The values that each may take."""


def _is_word(name: str) -> bool:
    return isinstance(OPTIONS[name][0], str)


def _stored_as(name: str) -> type:
    if OPTIONS[name] is FLAG:
        return np.bool_
    return np.int8 if _is_word(name) or max(OPTIONS[name]) < 128 else np.int16


RULE_SET = np.dtype([(name, _stored_as(name)) for name in OPTIONS], align=True)


def to_numbers(rules: RuleSet) -> tuple[int, ...]:
    """The fields of a RULE_SET record."""
    values = {name: getattr(rules, name) for name in OPTIONS}
    return tuple(OPTIONS[n].index(v) if isinstance(v, str) else v for n, v in values.items())


def from_numbers(numbers: Sequence[int]) -> dict[str, Any]:
    pairs = zip(OPTIONS, numbers, strict=True)
    return {name: OPTIONS[name][number] if _is_word(name) else number for name, number in pairs}
