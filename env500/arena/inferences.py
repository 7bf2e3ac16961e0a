"""What the hands that made a call have in common.

A natural bid holds good cards for its strain, and that alone is no signal. So a card is signalled
only if the bid holds it far more often than other hands that are as good in that strain.
"""

import dataclasses

import numpy as np

from env500.agents.players.rules.bidding import hand_tricks
from env500.agents.players.rules.judgement import TUNED
from env500.engine.actions import LEVEL, MISERE, PASS, STRAIN
from env500.engine.cards import NO_TRUMP, STRAINS, SUIT_OF, SUITS
from env500.engine.jit import batch_kernel
from env500.engine.native import Array
from env500.game.notation import ACTIONS, CARD_NAMES, STRAIN_NAMES, SUIT_WORDS, members
from env500.game.rules import pack_for, rules_of
from env500.game.view import Views

FEWEST_FOR_A_CALL = 30  # hands
TRUMPS, UNSAFE = STRAIN_NAMES[:SUITS], "unsafe"
_KEY_CARDS = ("JOKER", *(suit + rank for rank in "JA" for suit in TRUMPS))
_SURE = 4.0  # standard errors, since hundreds of things are looked at
_MORE_OFTEN, _LESS_OFTEN = 0.2, 0.25  # than any hand: by this much more, or this share as much
_SIGNAL, _PROMISE = 0.15, 0.9  # the least excess for a signal, and the share that is a promise
_IN_ONE_SUIT = 0.25
_LONGER, _SAFER = 0.6, 1.0  # cards
_STEPS_IN_A_TRICK = 4
_SMALL_RANKS = "456789T"


@dataclasses.dataclass(frozen=True)
class Meaning:
    """One call. If it was made fewer than 30 times, it has only its count and share."""

    hands: int
    share: float
    holds: dict[str, float]
    """Mean trumps in each suit, the share that hold each key card, and mean `unsafe` cards."""
    shows: tuple[str, ...] = ()
    """In a few words, how that differs from any hand."""
    signals: dict[str, float] = dataclasses.field(default_factory=dict)
    """The cards that strength does not explain, each with its share in comparable hands."""


def fact_text(fact: str, value: float) -> str:
    return f"{100 * value:.0f}" if fact in CARD_NAMES else f"{value:.1f}"


def read_calls(views: Views, made: Array) -> tuple[dict[str, float], dict[str, Meaning]]:
    """What any of these hands holds, and what each call means."""
    states, holding = views.states, views.holding
    hands = states["hands"][np.arange(len(states)), states["viewer"]]
    rules = rules_of(states["rules"][0])
    facts = dict(zip(TRUMPS, holding.length.T, strict=False))
    facts |= {CARD_NAMES[card]: (hands >> card) & 1 for card in members(pack_for(rules).cards)}
    if rules.misere:
        facts[UNSAFE] = holding.unsafe.sum(axis=1)
    tricks = np.empty((len(hands), STRAINS))
    _count_tricks(TUNED.packed(), hands, tricks)

    meanings = {}
    for call in np.unique(made).tolist():
        rows = made == call
        count = int(rows.sum())
        meaning = Meaning(count, count / len(made), {})
        if count >= FEWEST_FOR_A_CALL:
            signals = {}
            if PASS < call < MISERE:
                strain = STRAIN[call]
                signals = _signals(facts, rows, _alike(tricks, holding.length, strain), strain)
                signals = _joker_in_one_suit(facts["JOKER"], made, call) | signals
            holds = _means(facts, rows, [*signals])
            meaning = Meaning(count, meaning.share, holds, _shows(facts, rows), signals)
        meanings[ACTIONS[call]] = meaning
    return _means(facts, np.ones(len(made), bool), []), meanings


def _means(facts: dict[str, Array], rows: Array, more: list[str]) -> dict[str, float]:
    names = (*TRUMPS, *_KEY_CARDS, UNSAFE, *more)
    return {name: float(facts[name][rows].mean()) for name in names if name in facts}


def _is_sure(gap: float, values: Array, count: int) -> bool:
    return bool(abs(gap) > _SURE * values.std() / np.sqrt(count))


def _shows(facts: dict[str, Array], rows: Array) -> tuple[str, ...]:
    lengths: dict[str, str] = {}
    held, lacked = [], []
    for name, values in facts.items():
        own, usual = values[rows], values.mean()
        gap = own.mean() - usual
        if not _is_sure(gap, values, len(own)):
            continue
        if name in TRUMPS and gap > _LONGER:
            least = int(np.quantile(own, 0.1, method="lower"))  # as nine in ten have
            if least >= round(usual):
                lengths[name] = f"{least}+ {SUIT_WORDS[TRUMPS.index(name)]}"
        elif name == UNSAFE and gap < -_SAFER and not lengths:
            lengths[name] = "low cards"
        elif name in CARD_NAMES and gap > _MORE_OFTEN:
            if not (name[0] in lengths and name[1] in _SMALL_RANKS):  # the length says as much
                held.append((-gap, f"{name} {own.mean():.0%} (any hand {usual:.0%})"))
        elif name in _KEY_CARDS and own.mean() < _LESS_OFTEN * usual:
            lacked.append(name)
    seldom = [f"seldom {' '.join(lacked)}"] * bool(lacked)
    return (*lengths.values(), *(words for _, words in sorted(held)[:3]), *seldom)


def _alike(tricks: Array, length: Array, strain: int) -> Array:
    """A number that hands share if they have as many tricks and trumps in the strain."""
    own = tricks[:, strain]
    rivals = np.delete(tricks, [strain, NO_TRUMP], axis=1).max(axis=1)
    traits = np.column_stack([own * _STEPS_IN_A_TRICK, length[:, strain], own >= rivals])
    _, kinds = np.unique(traits.astype(np.int64), axis=0, return_inverse=True)
    return kinds.ravel()


def _signals(facts: dict[str, Array], rows: Array, kinds: Array, strain: int) -> dict[str, float]:
    found, sizes = {}, np.bincount(kinds)
    for card in filter(CARD_NAMES.__contains__, facts):
        held = facts[card]
        expected = float((np.bincount(kinds, held) / sizes)[kinds[rows]].mean())
        share = held[rows].mean()
        if _is_natural(card, strain) and (expected > 0.5 or share < _PROMISE):
            continue
        if share - expected > _SIGNAL and _is_sure(share - expected, held, int(rows.sum())):
            found[card] = expected
    return found


def _joker_in_one_suit(held: Array, made: Array, call: int) -> dict[str, float]:
    """The joker is as good in any suit, so a natural bidder shows it in all alike."""
    others = (LEVEL[made] == LEVEL[call]) & (STRAIN[made] != NO_TRUMP) & (made != call)
    if STRAIN[call] == NO_TRUMP or others.sum() < FEWEST_FOR_A_CALL:
        return {}
    own, usual = held[made == call], float(held[others].mean())
    gap, fewest = own.mean() - usual, min(len(own), others.sum())
    is_signal = gap > _IN_ONE_SUIT and _is_sure(gap, held[others | (made == call)], fewest // 2)
    return {"JOKER": usual} if is_signal else {}


def _is_natural(card: str, strain: int) -> bool:
    """Sound bidders differ in how they value these, so only a promise of one is a signal."""
    if strain == NO_TRUMP:
        return card[1] in "AKQ"
    is_trump = SUIT_OF[strain, CARD_NAMES.index(card)] == strain
    return bool(is_trump) and card != "JOKER"


@batch_kernel
def _count_tricks(judgements: Array, hands: Array, tricks: Array) -> None:
    for row in range(len(hands)):
        for strain in range(STRAINS):
            tricks[row, strain] = hand_tricks(judgements[0], hands[row], strain)
