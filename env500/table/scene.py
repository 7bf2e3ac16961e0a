"""What the page is shown of a match. A hand in progress is read only through the person's view."""

import functools
import itertools
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from env500.engine.actions import CALLS, FIRST_BID, MISERE, OPEN_MISERE
from env500.engine.cards import BY_DEPTH, HAND_SIZE, KITTY_SIZE, NO_TRUMP, SUIT_OF
from env500.engine.seats import SEATS, TEAMS
from env500.game.notation import ACTIONS, CARD_NAMES
from env500.game.position import Move, Trick
from env500.game.refusals import refusal
from env500.game.view import View
from env500.render.text import spelt
from env500.table import scores
from env500.table.match import Match, moves_due, name_of, winners_choice
from env500.table.scores import Json
from env500.table.words import does, in_words, spoken

_TOP_TRUMPS = ("trump", "right bower", "left bower")
_SPADES_HEARTS_CLUBS_DIAMONDS = (0, 3, 1, 2)
_LEFT_OUT = "That leaves {} out of your duplicate score for good."


class _Moves(NamedTuple):
    """A view works each of these out afresh, which is too slow to do for every seat."""

    calls: Sequence[Move]
    cards: Sequence[Move]
    """The discards, and then the plays."""
    tricks: Sequence[Trick]

    def played_by(self, seat: int) -> list[str]:
        own = (move for move in self.cards[KITTY_SIZE:] if move.seat == seat)
        return [str(move.action).partition(":")[0] for move in own]


def scene(match: Match, shows_result: bool) -> Json:
    """With `shows_result`, it stays on the hand that has just ended."""
    game, duplicate = match.game, match.duplicate
    shown = match.finished_hand(-1) if shows_result else game
    view = shown.view(match.seat)
    calls, tricks = view.calls, view.tricks
    moves = _Moves(calls, view.history[len(calls) :], tricks)
    seats = [_seat(match, view, seat, moves) for seat in match.seats]
    if view.contract == "OPEN_MISERE" and view.bidder == view.seat:
        seats[0]["is_exposed"] = bool(shown.view(match.seats[1]).open_hand)
    is_counted = duplicate is not None and len(game.results) not in duplicate.left_out
    return {
        "phase": view.phase,
        "hand_number": len(game.results) - shows_result,
        "my_turn": view.to_act == view.seat,
        "awaits_agent": not shows_result and match.awaits_agent,
        "can_undo": match.can_undo,
        "warnings": {
            "help": _LEFT_OUT.format("this hand") if is_counted else None,
            "undo": _undoing(match, shows_result),
        },
        "prompt": _prompt(match, view, seats[0]),
        "story": _story(match, view, moves),
        "seats": seats,
        "sides": _sides(match, view),
        "hand": _hand(view, moves),
        "bids": _bids(view),
        "to_discard": moves_due(view) if view.phase == "discard" else 0,
        "discards": cards(view.discards, view),
        "calls": _moves(match, view, calls),
        "contract": _contract(match, view),
        "trick": _moves(match, view, view.trick),
        "last_trick": _moves(match, view, tricks[-1].plays) if tricks else [],
        "last_winner": match.place(tricks[-1].winner) if tricks else None,
        "sheet": scores.sheet(match),
        "result": scores.last_result(match) if shows_result else None,
        "is_over": game.phase == "over",
        "duplicate": duplicate and scores.running_difference(match, duplicate),
    }


@functools.cache
def _described(trump: int, action: str) -> Json:
    """With what its card is among the trumps, if it is one."""
    from_the_top = [] if trump == NO_TRUMP else BY_DEPTH[trump, trump].tolist()
    trumps = [CARD_NAMES[card] for card in from_the_top if card >= 0]
    roles = dict.fromkeys(trumps, "trump") | dict(zip(trumps, _TOP_TRUMPS, strict=False))
    card = action.partition(":")[0]
    said = ", ".join(filter(None, [spoken(action), roles.get(card)]))
    return {
        "action": action,
        "card": card,
        "label": spelt(action),
        "said": said,
        "role": roles.get(card),
    }


def cards(names: Iterable[str], view: View) -> list[Json]:
    trump = int(view.state["trump"])
    return [_described(trump, name) for name in names]


def fanned(names: Sequence[str], view: View, gone: Iterable[str] = ()) -> list[Json]:
    """Trumps first, and colours alternating. Cards that have `gone` count, so the order holds."""
    trump = int(view.state["trump"])
    suits = {name: int(SUIT_OF[trump, CARD_NAMES.index(name)]) for name in (*names, *gone)}
    held = [suit for suit in _SPADES_HEARTS_CLUBS_DIAMONDS if suit in suits.values()]
    order = _alternating(tuple(held), trump)
    places = {name: order.index(suit) if suit in order else -1 for name, suit in suits.items()}
    return cards(sorted(names, key=places.__getitem__), view)  # a joker with no suit comes first


@functools.cache
def _alternating(suits: tuple[int, ...], trump: int) -> tuple[int, ...]:
    def faults(order: tuple[int, ...]) -> tuple[bool, int]:
        alike = sum(first // 2 == second // 2 for first, second in itertools.pairwise(order))
        return trump in order[1:], alike

    return min(itertools.permutations(suits), key=faults)


def _undoing(match: Match, shows_result: bool) -> str | None:
    """What an undo would cost that no later move can bring back."""
    if not match.can_undo:
        return None
    first, now = match.hand_to_undo, len(match.game.results)
    reopens = f"That goes back to hand {first + 1}, which is already scored. " * (first < now)
    touched = set(range(first, now + (not shows_result)))
    if not (match.duplicate and touched - match.duplicate.left_out):
        return reopens.strip() or None
    return reopens + _LEFT_OUT.format("both hands" if len(touched) > 1 else "this hand")


def _prompt(match: Match, view: View, me: Json) -> str:
    if view.to_act is None:
        return ""
    if me["sits_out"]:
        return f"Partner plays {spelt(str(view.contract))} alone, so you sit this hand out."
    if view.to_act != view.seat:
        verb = {"bid": "call", "discard": "discard", "play": "play"}[view.phase]
        task = f"{match.place(view.to_act)} to {verb}."
    elif view.phase == "bid" and len(view.legal_actions()) == 1:
        task = "No bid is left for you, so pass."
    elif view.phase == "bid":
        task = winners_choice(view) or "Your call: choose a bid, or pass."
    elif view.phase == "discard":
        task = f"You take the kitty. Choose {moves_due(view)} to discard."
    else:
        task = "Your play." if view.trick else "Your lead."
    return f"{task} Everyone can see your cards." if me["is_exposed"] else task


def _story(match: Match, view: View, moves: _Moves) -> list[str]:
    """A line for each move, for a screen reader."""
    calls, tricks, lines = len(moves.calls), moves.tricks, []
    size = len(tricks[0].plays) if tricks else SEATS
    for number, (seat, action) in enumerate([*moves.calls, *moves.cards]):
        who, played = match.place(seat), number + 1 - calls - KITTY_SIZE
        if action is None:
            line = f"{does(who, 'discard')} a card"
        elif number < calls:
            line = does(who, "pass") if action == "PASS" else f"{does(who, 'bid')} {spoken(action)}"
        else:
            verb = "discard" if played <= 0 else "lead" if played % size == 1 else "play"
            line = f"{does(who, verb)} the {spoken(action)}"
        if number == calls - 1 and view.phase != "bid" and view.bidder is not None:
            line += f". {does(match.place(view.bidder), 'play')} {spoken(str(view.contract))}"
        if played > 0 and played % size == 0:
            line += f". {does(match.place(tricks[played // size - 1].winner), 'win')} the trick"
        lines.append(f"{line}.")
    return lines


def _seat(match: Match, view: View, seat: int, moves: _Moves) -> Json:
    own_calls = [move.action for move in moves.calls if move.seat == seat]
    gone = sum(move.seat == seat for move in moves.cards)
    is_bidder = view.phase != "bid" and view.bidder == seat
    shown = view.open_hand if is_bidder else ()
    is_misere = view.phase != "bid" and view.state["contract"] >= MISERE
    is_bidders_partner = view.players == SEATS and view.bidder == (seat + TEAMS) % SEATS
    return {
        "place": match.place(seat),
        "agent": None if seat == view.seat else name_of(match.agents[seat]),
        "cards": HAND_SIZE + KITTY_SIZE * is_bidder - gone,
        "open": fanned(shown, view, moves.played_by(seat)) if shown else [],
        "call": spelt(str(own_calls[-1])) if own_calls and view.phase == "bid" else None,
        "tricks": sum(trick.winner == seat for trick in moves.tricks),
        "to_act": view.to_act == seat,
        "is_dealer": view.dealer == seat,
        "is_bidder": is_bidder,
        "is_exposed": bool(shown),
        "sits_out": bool(is_misere and is_bidders_partner),
    }


def _sides(match: Match, view: View) -> list[Json]:
    return [
        {"name": name, "score": view.scores[side], "tricks": view.tricks_won[side]}
        for side, name in match.sides.items()
    ]


def _why_not(view: View, action: int) -> str:
    if view.to_act != view.seat:
        return "It is not your turn."
    return in_words(f"{refusal(view.states, action)}.")


def _hand(view: View, moves: _Moves) -> list[Json]:
    legal = [ACTIONS[action] for action in view.legal_actions()]
    new = view.kitty if view.phase == "discard" else ()
    hand = []
    for card in fanned(view.hand, view, moves.played_by(view.seat)):
        name = card["card"]
        plays = cards((action for action in legal if action.partition(":")[0] == name), view)
        why_not = None if plays else _why_not(view, ACTIONS.index(name))
        hand.append(card | {"plays": plays, "why_not": why_not, "from_kitty": name in new})
    return hand


def _bids(view: View) -> list[Json]:
    if view.phase != "bid" or view.to_act != view.seat:
        return []
    rules, legal, values = view.rules, view.legal_actions(), view.rules.call_values()
    end = MISERE if not rules.misere else CALLS if rules.open_misere else OPEN_MISERE
    return [
        _described(NO_TRUMP, ACTIONS[bid])
        | {"value": values[bid], "why_not": None if bid in legal else _why_not(view, bid)}
        for bid in range(FIRST_BID, end)
    ]


def _moves(match: Match, view: View, moves: Sequence[Move]) -> list[Json]:
    described = cards((str(move.action) for move in moves), view)
    return [
        each | {"place": match.place(move.seat)}
        for move, each in zip(moves, described, strict=True)
    ]


def _contract(match: Match, view: View) -> Json | None:
    if view.contract is None or view.bidder is None:
        return None
    return {
        "label": spelt(view.contract),
        "by": match.place(view.bidder),
        "value": view.rules.call_values()[ACTIONS.index(view.contract)],
    }
