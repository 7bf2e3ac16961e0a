"""The house rules."""

import dataclasses
from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from env500.engine.cards import KITTY_SIZE
from env500.engine.native import Array
from env500.engine.scoring import TARGET, TRICK_VALUE
from env500.engine.state import RULE_SET
from env500.game.checks import flag, integer, one_of, shown

_LARGEST_STARTING_SCORE = 100_000


@dataclasses.dataclass(frozen=True, kw_only=True, repr=False)
class Rules:
    """The options of four-player Australian 500. The defaults are the `"australian"` preset."""

    misere: bool = True
    """Whether misère and open misère can be bid."""
    misere_below_eights: bool = False
    """Misère ranks between 7NT and 8S, not between 8S and 8C."""
    open_misere_any_time: bool = False
    """Open misère needs no earlier seven bid."""
    expose_after_first_trick: bool = False
    """The open hand is shown after the first trick, not the first card."""
    slam: bool = True
    """All ten tricks earn at least 250."""
    back_door: bool = True
    """A team at -500 or less loses."""
    must_bid_to_win: bool = False
    """A team reaches victory only on a hand whose contract it made."""
    discard_tricks: int = 0
    """Tricks, 0 to 3, credited towards making a suit or no-trump contract."""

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
    """Rules from a `Rules`, a preset's name or a mapping of options."""
    if isinstance(rules, Rules):
        return rules
    if isinstance(rules, Mapping):
        return Rules(**{one_of("rule", name, OPTIONS): value for name, value in rules.items()})
    return PRESETS[one_of("rules preset", rules, PRESETS)]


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
