"""The house rules."""

import dataclasses
import re
from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from env500.engine.cards import KITTY_SIZE
from env500.engine.native import Array
from env500.engine.scoring import TARGET, TRICK_VALUE
from env500.engine.state import RULE_SET
from env500.game.checks import flag, integer, one_of, shown, suggestion

_LARGEST_STARTING_SCORE = 100_000
_FLAGS = {"yes": True, "true": True, "on": True, "no": False, "false": False, "off": False}


@dataclasses.dataclass(frozen=True, kw_only=True, repr=False)
class Rules:
    """The options of four-player Australian 500. The defaults are the `"australian"` preset.

    Args:
        misere: whether misère and open misère can be bid.
        misere_below_eights: misère ranks between 7NT and 8S, not between 8S and 8C.
        open_misere_any_time: open misère needs no earlier seven bid.
        expose_after_first_trick: the open hand is shown after the first trick, not the first card.
        slam: all ten tricks earn at least 250.
        back_door: a team at -500 or less loses.
        must_bid_to_win: a team reaches victory only on a hand whose contract it made.
        discard_tricks: tricks, 0 to 3, credited towards making a suit or no-trump contract.
    """

    misere: bool = True
    misere_below_eights: bool = False
    open_misere_any_time: bool = False
    expose_after_first_trick: bool = False
    slam: bool = True
    back_door: bool = True
    must_bid_to_win: bool = False
    discard_tricks: int = 0

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            if field.type is int:
                value = integer(field.name, value, 0, KITTY_SIZE)
            else:
                value = flag(field.name, value)
            object.__setattr__(self, field.name, value)

    def __repr__(self) -> str:
        changed = [f"{name}={value}" for name, value in self._changes().items()]
        return f"Rules({', '.join(changed)})"

    def _changes(self) -> dict[str, Any]:
        values = {field: getattr(self, field.name) for field in dataclasses.fields(self)}
        return {field.name: value for field, value in values.items() if value != field.default}

    def _pack(self) -> Array:
        return np.array(tuple(getattr(self, name) for name in OPTIONS), RULE_SET)

    @classmethod
    def _unpack(cls, record: np.void) -> Self:
        options: dict[str, Any] = dict(zip(OPTIONS, record.item(), strict=True))
        return cls(**options)


OPTIONS = RULE_SET.names or ()
PRESETS = {"australian": Rules(), "basic": Rules(misere=False, slam=False, back_door=False)}
RulesLike = Rules | str | Mapping[str, Any]


def as_rules(rules: object) -> Rules:
    """Rules from a `Rules`, a mapping of options, or text such as `"basic, slam=yes"`."""
    if isinstance(rules, Rules):
        return rules
    if isinstance(rules, Mapping):
        return Rules(**{one_of("rule", name, OPTIONS): value for name, value in rules.items()})
    if isinstance(rules, str):
        return _read_rules(rules)
    raise ValueError(f"unknown rules preset {shown(rules)}{suggestion(rules, PRESETS)}")


def _read_rules(text: str) -> Rules:
    """A preset, then any options that differ from it. Either part may be left out."""
    plain = " ".join(text.lower().replace("\xe8", "e").split())
    words = re.findall(r"[^ ,;]+", re.sub(" ?= ?", "=", plain)) or [text]
    preset = "australian" if "=" in words[0] else words.pop(0)
    base = PRESETS[one_of("rules preset", preset, PRESETS)]
    options: dict[str, Any] = {}
    for word in words:
        name, _, written = word.partition("=")
        name = one_of("rule", name.replace("-", "_"), OPTIONS)
        value = _read_value(name, written)
        if options.setdefault(name, value) != value:
            raise ValueError(f"{name} is given twice, with different values")
    return dataclasses.replace(base, **options)


def _read_value(name: str, text: str) -> int:
    if isinstance(getattr(Rules, name), bool):
        if text not in _FLAGS:
            raise ValueError(f"{name} must be True or False, or yes or no, not {shown(text)}")
        return _FLAGS[text]
    if not re.fullmatch(r"\d{1,10}", text):
        raise ValueError(f"{name} must be a whole number, not {shown(text)}")
    return int(text)


def starting_scores(scores: Any, rules: Rules) -> tuple[int, int]:
    """Two scores from which a match can go on."""
    try:
        first, second = scores
    except (TypeError, ValueError):
        raise ValueError(f"scores must be (team 0, team 1), not {shown(scores)}") from None
    limit = _LARGEST_STARTING_SCORE
    pair = integer("a score", first, -limit, limit), integer("a score", second, -limit, limit)
    for score in pair:
        if score % TRICK_VALUE:
            raise ValueError(f"a score is a multiple of {TRICK_VALUE}, not {score}")
        if score >= TARGET and not rules.must_bid_to_win:
            raise ValueError(f"a team on {score} has already won: start below {TARGET}")
        if score <= -TARGET and rules.back_door:
            raise ValueError(f"a team on {score} has already lost: start above {-TARGET}")
    return pair
