"""The house rules."""

import dataclasses
import functools
import itertools
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from env500.engine.native import Array
from env500.engine.packs import PACKS, Pack
from env500.engine.rule_set import FLAG, OPTIONS, RULE_SET, RuleSet, from_numbers, to_numbers
from env500.engine.scoring import TARGET, TRICK_VALUE
from env500.engine.seats import MOST_SIDES, SEATS, TEAMS
from env500.engine.values import VALUES, scale_of
from env500.game.notation import plain
from env500.support.checks import flag, integer, is_integer, one_of, shown, suggestion

_LARGEST_STARTING_SCORE = 100_000
_RULE_BYTES = np.dtype((np.void, RULE_SET.itemsize))
_NEWER_OPTIONS = {"pack", "inkles", "winner_may_raise", "strict_joker"}
_FLAGS = {"yes": True, "true": True, "on": True, "no": False, "false": False, "off": False}


@dataclasses.dataclass(frozen=True, kw_only=True, repr=False)
class Rules(RuleSet):
    """The options of 500. The defaults are the `"australian"` preset.

    Args:
        misere: whether misère and open misère can be bid.
        misere_below_eights: misère ranks between 7NT and 8S, not between 8S and 8C.
        open_misere_any_time: open misère needs no earlier seven bid.
        expose_after_first_trick: the open hand is shown after the first trick, not the first card.
        slam: all ten tricks earn at least 250.
        back_door: a side at -500 or less loses.
        must_bid_to_win: a side reaches victory only on a hand whose contract it made.
        discard_tricks: tricks, 0 to 3, credited towards making a suit or no-trump contract.
        players: 4, in two teams; 3, who each keep a score and play with 33 cards; or 2, who need
            the tiny pack.
        chart: of the bids' values: `"avondale"`, or the `"original"` American one.
        one_round: each seat calls only once.
        misere_any_time: misère needs no earlier seven bid.
        open_misere: whether open misère can be bid as well as misère.
        open_misere_value: 520, or 500, which ranks between 10D and 10H.
        defenders_cap: if not 0, trick points never lift a score above this. 490 is usual.
        pack: `"full"`, or `"tiny"` for the small games of two or four players.
        inkles: a six is only a signal. It must be one of the first two calls, and a hand whose
            last bid is a six is thrown in.
        winner_may_raise: the winner of the auction calls once more before taking the kitty, if
            any higher bid is open.
        strict_joker: without trumps, the joker may be led only as a suit that has not been led,
            or to the last trick. In a misère, a holder who cannot follow suit must play it.
    """

    def __post_init__(self) -> None:
        for name in OPTIONS:
            object.__setattr__(self, name, _checked(name, getattr(self, name)))
        if (self.pack, self.players) not in PACKS:
            fits = " or ".join(sorted(str(players) for pack, players in PACKS if pack == self.pack))
            raise ValueError(
                f"players must be {fits} with the {self.pack} pack, not {self.players}: "
                'the game for two is the preset "tiny"'
            )
        if self.discard_tricks > self.kitty_size:
            raise ValueError(
                f"discard_tricks must be at most {self.kitty_size} with the {self.pack} pack, "
                f"as its kitty is, not {self.discard_tricks}"
            )
        if self.inkles and self.is_small:
            raise ValueError(f"inkles are bids of six, and the {self.pack} pack has none")

    @property
    def is_small(self) -> bool:
        """Whether this is one of the small games."""
        return self.pack != "full"

    @property
    def hand_size(self) -> int:
        """How many cards a seat is dealt, and so how many tricks there are."""
        return pack_for(self).hand_size

    @property
    def kitty_size(self) -> int:
        """How many cards the kitty has, and so how many the bidder discards."""
        return pack_for(self).kitty_size

    @property
    def sides(self) -> int:
        """How many scores are kept. A seat's is number `seat % sides`."""
        return TEAMS if self.players == SEATS else self.players

    def __setstate__(self, options: dict[str, Any]) -> None:
        vars(self).update(vars(RuleSet()) | options)  # an earlier release had fewer

    def __repr__(self) -> str:
        changed = [f"{name}={value!r}" for name, value in self.changes().items()]
        return f"Rules({', '.join(changed)})"

    def changes(self) -> dict[str, Any]:
        """The options that are not the defaults."""
        usual = RuleSet()
        return {name: own for name, own in self.as_dict().items() if own != getattr(usual, name)}

    def as_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in OPTIONS}

    def as_stored(self) -> dict[str, Any]:
        """For files and programs. Options that release 0.2.0 lacks are named only if used."""
        unused = _NEWER_OPTIONS - set(self.changes())
        return {name: own for name, own in self.as_dict().items() if name not in unused}

    def packed(self) -> Array:
        """As a state holds them."""
        return np.array(to_numbers(self), RULE_SET)

    def record(self) -> Any:
        """The same, as kernels take it."""
        return self.packed()[()]

    def call_values(self) -> list[int]:
        """What each call is worth."""
        values: list[int] = VALUES[scale_of(self.record())].tolist()
        return values


def pack_for(rules: Rules) -> Pack:
    return PACKS[rules.pack, rules.players]


def has_newer_options(rules: Rules) -> bool:
    """Whether release 0.2.0 cannot play them, so that a file needs a version that it refuses."""
    return not _NEWER_OPTIONS.isdisjoint(rules.changes())


def rules_of(record: np.void) -> Rules:
    """The reverse of `Rules.packed`."""
    return rules_from_numbers(record.item())


def rules_in(states: Array) -> list[Rules]:
    """Each set of rules that any of these states is played under."""
    each = states["rules"].view(_RULE_BYTES)
    if each.tobytes() == each[:1].tobytes() * len(each):  # as is usual, and quick to tell
        each = each[:1]
    return [_rules_from_bytes(packed) for packed in dict.fromkeys(each.tolist())]


@functools.lru_cache(maxsize=256)
def _rules_from_bytes(packed: bytes) -> Rules:
    return rules_of(np.frombuffer(packed, RULE_SET)[0])


@functools.lru_cache(maxsize=256)
def rules_from_numbers(numbers: tuple[int, ...]) -> Rules:
    """From the fields of an engine's record."""
    return Rules(**from_numbers(numbers))


def _checked(name: str, value: object) -> Any:
    values = OPTIONS[name]
    if values is FLAG:
        return flag(name, value)
    if isinstance(values[0], str):
        return one_of(name, value, values)
    if not is_integer(value) or values == range(len(values)):
        return integer(name, value, 0, max(values))
    if int(value) not in values:
        choices = " or ".join(map(str, sorted(values)))
        if isinstance(values, range):
            choices = f"a multiple of {values.step} from {values[0]} to {values[-1]}"
        raise ValueError(f"{name} must be {choices}, not {shown(value)}")
    return int(value)


PRESETS = {
    "australian": Rules(),
    "basic": Rules(misere=False, slam=False, back_door=False),
    "club": Rules(
        misere_below_eights=True,
        open_misere_any_time=True,
        open_misere_value=500,
        expose_after_first_trick=True,
        must_bid_to_win=True,
        defenders_cap=490,
    ),
    "american": Rules(players=3, one_round=True, misere_any_time=True, open_misere=False),
    "tiny": Rules(pack="tiny", players=2, misere=False),
    "tiny_teams": Rules(pack="tiny", misere=False),
}
SIZES_OF_GAME = tuple(Rules(pack=pack, players=players) for pack, players in PACKS)
"""The default rules, for each pack and number of players."""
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
    bare = " ".join(plain(text).lower().split())
    words = re.findall(r"[^ ,;]+", re.sub(" ?= ?", "=", bare)) or [text]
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


def _read_value(name: str, text: str) -> int | str:
    if isinstance(OPTIONS[name][0], str):
        return text
    if OPTIONS[name] is FLAG:
        if text not in _FLAGS:
            raise ValueError(f"{name} must be True or False, or yes or no, not {shown(text)}")
        return _FLAGS[text]
    if not re.fullmatch(r"\d{1,10}", text):
        raise ValueError(f"{name} must be a whole number, not {shown(text)}")
    return int(text)


def rules_text(rules: Rules) -> str:
    """What `as_rules` reads back."""
    for name, preset in PRESETS.items():
        if rules == preset:
            return name
    words = {"True": "yes", "False": "no"}
    small = (name for name, preset in PRESETS.items() if pack_for(preset) == pack_for(rules))
    base = next(small) if rules.is_small else "australian"
    changes = (
        f"{name}={words.get(str(value), value)}"
        for name, value in rules.as_dict().items()
        if value != getattr(PRESETS[base], name)
    )
    return ", ".join((base, *changes))


def side_name(rules: Rules, side: int) -> str:
    return f"{'team' if rules.players == SEATS else 'seat'} {side}"


def starting_scores(scores: Any, rules: Rules) -> tuple[int, ...]:
    """A score for each side, from which a match can go on. None is nought all."""
    if scores is None:
        return (0,) * rules.sides
    try:
        given = tuple(itertools.islice(scores, rules.sides + 1))
    except TypeError:
        given = ()
    if len(given) != rules.sides:
        sides = ", ".join(side_name(rules, side) for side in range(rules.sides))
        raise ValueError(
            f"with {rules.players} players, scores must be ({sides}), not {shown(scores)}"
        )
    limit, who = _LARGEST_STARTING_SCORE, "a team" if rules.players == SEATS else "a player"
    checked = tuple(integer("a score", score, -limit, limit) for score in given)
    for score in checked:
        if score % TRICK_VALUE:
            raise ValueError(f"a score is a multiple of {TRICK_VALUE}, not {score}")
        if score >= TARGET and not rules.must_bid_to_win:
            raise ValueError(f"{who} on {score} has already won: start below {TARGET}")
        if score <= -TARGET and rules.back_door:
            raise ValueError(f"{who} on {score} has already lost: start above {-TARGET}")
    return checked


def stored_scores(scores: Any) -> Array:
    """One or many sets of scores, as wide as a state keeps them."""
    given = np.asarray(scores)
    stored = np.zeros((*given.shape[:-1], MOST_SIDES), np.int32)
    stored[..., : given.shape[-1]] = given
    return stored
