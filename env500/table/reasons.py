"""Advice as one move and one sentence. It says only what the seat can see and the search found."""

from collections.abc import Sequence

import numpy as np

from env500.engine.cards import CARDS, DEPTH, SUIT_OF
from env500.game.game import game_of
from env500.game.notation import ACTIONS, CARD_NAMES, STRAIN_NAMES, SUIT_WORDS
from env500.game.view import View
from env500.lookahead.choices import Choice
from env500.lookahead.plans import after_plans
from env500.render.text import spelt
from env500.search.beliefs import uniform
from env500.table.match import spelt_row

_NOTICEABLE = 0.03  # a change in the contract's chance
_MOST_NAMED = 2


def instruction(view: View, choice: Choice) -> str:
    if choice.action == "PASS":
        return "Pass"
    verb = {"bid": "Bid", "discard": "Discard"}.get(view.phase, "Play" if view.trick else "Lead")
    return f"{verb} {spelt_row(choice.moves)}"


def is_signal(view: View, choice: Choice) -> bool:
    return view.bidding and view.rules.inkles and choice.action.startswith("6")


def reason(view: View, advice: Sequence[Choice]) -> str:
    """Why the first choice is advised, beside the second."""
    if len(advice) == 1:
        return "It is your only choice."
    describe = {"bid": _call, "discard": _discard, "play": _play}[view.phase]
    return f"{describe(view, advice)}, and {_comparison(view, advice)}."


def _comparison(view: View, advice: Sequence[Choice]) -> str:
    best, second = advice[:2]
    tied = [spelt_row(choice.moves) for choice in advice[1:] if choice.is_close]
    if len(tied) > (1 if view.phase == "discard" else _MOST_NAMED):
        return f"{len(tied)} other choices are about as good"
    if tied:
        return f"{' or '.join(tied)} is about as good"
    other = "passing" if second.action == "PASS" else spelt_row(second.moves)
    this = "passing" if best.action == "PASS" else "that"
    if view.phase == "play" and abs(best.make_chance - second.make_chance) >= _NOTICEABLE:
        chances = f"{best.make_chance:.0%} of the time, against {second.make_chance:.0%}"
        return f"the contract then makes {chances} after {other}"
    if (gain := best.points - second.points) >= 1.5:
        return f"{this} is worth about {gain:.0f} points more than {other}"
    return f"{this} gives a better chance in the match than {other}"


def _call(view: View, advice: Sequence[Choice]) -> str:
    best = advice[0]
    if best.action != "PASS":
        if is_signal(view, best):
            return "It is only a signal"
        return f"If it is left to you, it makes about {best.make_chance:.0%} of the time"
    bid = advice[1]
    if any(choice.is_close for choice in advice[1:]):
        return "It is a close call"
    if is_signal(view, bid):
        return f"{spelt(bid.action)} would only be a signal"
    return f"{spelt(bid.action)} would make about {bid.make_chance:.0%} of the time"


def _suit(view: View, card: str) -> int:
    return int(SUIT_OF[view.state["trump"], CARD_NAMES.index(card)])


def _discard(view: View, advice: Sequence[Choice]) -> str:
    best = advice[0]
    kept = {_suit(view, card) for card in view.hand if card not in best.moves}
    emptied = sorted({_suit(view, card) for card in best.moves if card != "JOKER"} - kept)
    makes = f"about {best.make_chance:.0%} of the time"
    if emptied:
        return (
            f"With no {' or '.join(SUIT_WORDS[suit] for suit in emptied)} left you make it {makes}"
        )
    return f"You then make it {makes}"


def _play(view: View, advice: Sequence[Choice]) -> str:
    action = advice[0].action
    card = action.partition(":")[0]
    is_trump = view.trump is not None and _suit(view, card) == view.state["trump"]
    if not view.trick:
        return _lead(view, card, is_trump)
    deal = uniform(view.states, 1, 0)  # any that fits the view serves
    game = game_of(after_plans(deal, np.zeros(1, np.int64), np.array([[ACTIONS.index(action)]])))
    winner = game.state["winning_seat"] if game.trick else game.tricks[-1].winner
    if winner == view.seat and is_trump and view.led_suit != view.trump:
        return "It trumps the trick"
    if winner == view.seat:
        return "It beats the cards so far" if game.trick else "It takes the trick"
    if "MISERE" in str(view.contract):
        follows = STRAIN_NAMES[_suit(view, card)] == view.led_suit
        return (
            "It stays under the winning card"
            if follows
            else "You cannot follow, so it is a free discard"
        )
    if winner % view.rules.sides == view.team:
        return "Partner is winning this trick"
    return "It lets this trick go"


def _lead(view: View, card: str, is_trump: bool) -> str:
    if card == "JOKER":
        return "Nothing beats it"
    suit, trump = _suit(view, card), view.state["trump"]
    seen = {*view.hand, *(str(move.action).partition(":")[0] for move in view.history)}
    out = [n for n in range(CARDS) if SUIT_OF[trump, n] == suit and CARD_NAMES[n] not in seen]
    if all(DEPTH[trump, n] > DEPTH[trump, CARD_NAMES.index(card)] for n in out):
        return f"No higher {'trump' if is_trump else SUIT_WORDS[suit][:-1]} is left against you"
    if is_trump:
        return "It draws trumps"
    length = sum(_suit(view, held) == suit for held in view.hand)
    return (
        f"It is your only {SUIT_WORDS[suit][:-1]}"
        if length == 1
        else f"It is one of your {length} {SUIT_WORDS[suit]}"
    )
