"""`rules` as a whole: its discards, its move in any phase, and playing hands out with it."""

import dataclasses

import numpy as np

from env500.agents.base import Agent, CompiledAgent
from env500.agents.players.rules.bidding import choose_call, judgement_for
from env500.agents.players.rules.judgement import TUNED, Judgement
from env500.agents.players.rules.misere import bidder_play, defender_play, suit_danger
from env500.agents.players.rules.small import small_call, small_card
from env500.agents.players.rules.tricks import follow, lead, masters_over, still_out
from env500.engine.actions import FIRST_CARD, is_misere
from env500.engine.cards import JOKER, KITTY_SIZE, SUITS, highest, holds, lowest, suit_cards, trumps
from env500.engine.jit import batch_kernel, inline, kernel
from env500.engine.moves import legal_set, make_move
from env500.engine.native import Array, count, first_bit, local_array, local_copy
from env500.engine.packs import is_small
from env500.engine.play import legal_plays
from env500.engine.state import BID, DISCARD, OVER, State
from env500.engine.views import look
from env500.support.checks import real, shown

_WIDTH = KITTY_SIZE + 1
_CELLS = SUITS * _WIDTH
_IMPOSSIBLE = -1000.0
_TRUMP_WORTH = 2.0

# A side card's chance of a trick, by the higher cards out and by the holder's own cards above it.
_WINS = np.array(
    [
        [1.00, 0.97, 0.95, 0.95, 0.95],
        [0.50, 0.65, 0.78, 0.85, 0.92],
        [0.32, 0.45, 0.62, 0.78, 0.90],
        [0.24, 0.33, 0.50, 0.72, 0.88],
        [0.20, 0.27, 0.42, 0.68, 0.86],
    ]
)
_VOID_WORTH = 0.25
_LAST = len(_WINS) - 1


@inline
def _suit_worth(view: State, suit: int, cards: int, out: int) -> float:
    trump = view.trump
    if is_misere(view.contract):
        return -suit_danger(cards, out)
    if suit == trump:
        return _TRUMP_WORTH * count(cards)
    if not cards:
        return _VOID_WORTH if view.hands[view.viewer] & trumps(trump) else 0.0
    worth = 0.0
    for place in range(count(cards)):
        card = highest(trump, cards)
        missing = masters_over(trump, card, out)
        worth += _WINS[min(missing, _LAST), min(place, _LAST)] - 0.002 * missing
        cards ^= 1 << card
    return worth


@inline
def _least_wanted(view: State, cards: int) -> int:
    return highest(view.trump, cards) if is_misere(view.contract) else lowest(view.trump, cards)


@kernel
def choose_discard(view: State) -> int:
    """Try every way to share the remaining discards among the suits, and begin on the best."""
    hand, out = view.hands[view.viewer], still_out(view)
    if is_misere(view.contract) and holds(hand, JOKER):
        return JOKER

    worth = local_array(_CELLS, np.float64)  # of each suit, after losing 0 to 3 cards
    for suit in range(SUITS):
        cards = hand & suit_cards(view.trump, suit)
        for lost in range(_WIDTH):
            worth[suit * _WIDTH + lost] = _IMPOSSIBLE
        for lost in range(min(count(cards), KITTY_SIZE) + 1):
            worth[suit * _WIDTH + lost] = _suit_worth(view, suit, cards, out)
            if cards:
                cards ^= 1 << _least_wanted(view, cards)

    wanted = KITTY_SIZE - count(view.discards)
    best_suit, best = 0, -np.inf
    for first in range(wanted + 1):
        for second in range(wanted + 1 - first):
            for third in range(wanted + 1 - first - second):
                fourth = wanted - first - second - third
                total = worth[first] + worth[_WIDTH + second]
                total += worth[2 * _WIDTH + third] + worth[3 * _WIDTH + fourth]
                if total > best:
                    best, best_suit = total, 0 if first else 1 if second else 2 if third else 3
    return _least_wanted(view, hand & suit_cards(view.trump, best_suit))


@kernel
def choose_card(view: State) -> int:
    """The action for a discard or a play."""
    if is_small(view.rules):
        return small_card(view)
    if view.phase == DISCARD:
        return FIRST_CARD + choose_discard(view)
    legal = legal_plays(view)
    if count(legal) == 1:
        play = first_bit(legal)
    elif not is_misere(view.contract):
        play = follow(view) if view.trick_size else lead(view)
    elif view.viewer == view.bidder:
        play = bidder_play(view)
    else:
        play = defender_play(view)
    return FIRST_CARD + play


@kernel
def play_out(state: State) -> None:
    """Finish a hand whose auction is over. Each seat still sees only its own view."""
    view = local_copy(state)
    while state.phase != OVER:
        first, legal = legal_set(state)
        action = first + first_bit(legal)
        if count(legal) > 1:
            look(state, state.seat, view)
            action = choose_card(view)
        make_move(state, action)


_FURTHEST = 10  # tricks


@batch_kernel
def choose_all(views: Array, actions: Array, judgements: Array) -> None:
    for row in range(len(views)):
        view = views[row]
        if view.phase != BID:
            actions[row] = choose_card(view)
        elif is_small(view.rules):
            actions[row] = small_call(judgements[0], view)
        else:
            actions[row] = choose_call(judgement_for(judgements, view.rules), view)


def rules_player(name: str = "rules", judgement: Judgement = TUNED) -> Agent:
    return CompiledAgent(name, choose_all, judgement.packed())


def plays_as_rules(agent: Agent) -> bool:
    """Whether it discards and plays as `play_out` does. Its bidding may differ."""
    return isinstance(agent, CompiledAgent) and agent.runs(choose_all)


def optimist(tricks: float = 0.0, misere: float | None = None) -> Agent:
    """`rules`, misjudging every hand of its own. `cautious` is -0.8, and `aggressive` 0.8.

    Args:
        tricks: added to its count of tricks in each strain.
        misere: added to how safe it thinks a misère, where 0.8 turns an even chance into 80%.
            By default it is the same number.
    """
    misere = tricks if misere is None else misere
    for name, shift in (("tricks", tricks), ("misere", misere)):
        if not abs(real(name, shift)) <= _FURTHEST:
            raise ValueError(f"{name} must be from -{_FURTHEST} to {_FURTHEST}, not {shown(shift)}")
    shifted = dataclasses.replace(
        TUNED,
        suit_base=TUNED.suit_base + tricks,
        no_trump_base=TUNED.no_trump_base + tricks,
        misere_base=TUNED.misere_base + misere,
    )
    return rules_player(f"optimist({tricks:g}, {misere:g})", shifted)
