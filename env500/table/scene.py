"""What the page is shown of a match. A hand in progress is read only through the person's view."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from env500.arena.stats import mean_interval
from env500.engine.actions import CALLS, FIRST_BID, MISERE, OPEN_MISERE
from env500.engine.cards import BY_DEPTH, HAND_SIZE, KITTY_SIZE, NO_TRUMP, SUITS
from env500.engine.seats import SEATS, TEAMS
from env500.game.game import HandResult
from env500.game.notation import ACTIONS, CARD_NAMES, STRAIN_NAMES, card_names
from env500.game.position import Move
from env500.game.refusals import refusal
from env500.game.view import View
from env500.render.text import spelt
from env500.table.duplicate import Duplicate
from env500.table.match import Match, moves_due, name_of, winners_choice

Json = dict[str, Any]
_ACTION = re.compile(rf"\b({'|'.join(sorted(ACTIONS, key=len, reverse=True))})\b")
_TOP_TRUMPS = ("trump", "right bower", "left bower")


def in_words(text: str) -> str:
    """With its moves written as players write them."""
    return _ACTION.sub(lambda found: spelt(found[0]), text)


def scene(match: Match, shows_result: bool) -> Json:
    """With `shows_result`, it stays on the hand that has just ended."""
    game = match.game
    view = (match.finished_hand(-1) if shows_result else game).view(match.seat)
    tricks = view.tricks
    return {
        "phase": view.phase,
        "hand_number": len(game.results) - shows_result,
        "my_turn": view.to_act == view.seat,
        "awaits_agent": not shows_result and match.awaits_agent,
        "can_undo": match.can_undo,
        "seats": [_seat(match, view, seat) for seat in match.seats],
        "sides": _sides(match, view),
        "hand": _hand(view),
        "orders": _orders(view),
        "bids": _bids(view),
        "winners_choice": winners_choice(view),
        "to_discard": moves_due(view) if view.phase == "discard" else 0,
        "discards": cards(view.discards, view),
        "calls": _moves(match, view.calls),
        "contract": _contract(match, view),
        "trick": _moves(match, view.trick),
        "last_trick": _moves(match, tricks[-1].plays) if tricks else [],
        "last_winner": match.place(tricks[-1].winner) if tricks else None,
        "sheet": [_row(match, number, result) for number, result in enumerate(game.results)],
        "is_over": game.phase == "over",
        "winner": None if game.winner is None else match.sides[game.winner],
        "duplicate": match.duplicate and _running_difference(match, match.duplicate),
    }


def cards(names: Iterable[str], view: View) -> list[Json]:
    """Each with what it is among the trumps, if it is one."""
    trump = int(view.state["trump"])
    from_the_top = [] if trump == NO_TRUMP else BY_DEPTH[trump, trump].tolist()
    trumps = [CARD_NAMES[card] for card in from_the_top if card >= 0]
    roles = dict.fromkeys(trumps, "trump") | dict(zip(trumps, _TOP_TRUMPS, strict=False))
    return [{"card": name, "label": spelt(name), "role": roles.get(name)} for name in names]


def _seat(match: Match, view: View, seat: int) -> Json:
    is_bidder = view.phase != "bid" and view.bidder == seat
    own_moves = [move for move in view.history if move.seat == seat]
    calls = [move for move in view.calls if move.seat == seat]
    is_misere = view.phase != "bid" and view.state["contract"] >= MISERE
    is_bidders_partner = view.players == SEATS and view.bidder == (seat + TEAMS) % SEATS
    return {
        "place": match.place(seat),
        "agent": None if seat == view.seat else name_of(match.agents[seat]),
        "cards": HAND_SIZE + KITTY_SIZE * is_bidder - len(own_moves) + len(calls),
        "open": cards(view.open_hand, view) if is_bidder else [],
        "call": spelt(str(calls[-1].action)) if calls and view.phase == "bid" else None,
        "to_act": view.to_act == seat,
        "is_dealer": view.dealer == seat,
        "is_bidder": is_bidder,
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


def _hand(view: View) -> list[Json]:
    legal = [ACTIONS[action] for action in view.legal_actions()]
    described = cards(view.hand, view)
    for card in described:
        plays = [name for name in legal if name.partition(":")[0] == card["card"]]
        card["plays"] = [{"action": name, "label": spelt(name)} for name in plays]
        card["why_not"] = None if plays else _why_not(view, ACTIONS.index(card["card"]))
        card["from_kitty"] = view.phase == "discard" and card["card"] in view.kitty
    return described


def _orders(view: View) -> dict[str, list[str]]:
    """In the auction: the hand as it would be sorted with each suit as trumps."""
    hand = view.state["hands"][view.seat]
    suits = range(SUITS if view.phase == "bid" else 0)
    return {STRAIN_NAMES[suit]: list(card_names(hand, suit)) for suit in suits}


def _bids(view: View) -> list[Json]:
    if view.phase != "bid":
        return []
    rules, legal, values = view.rules, view.legal_actions(), view.rules.call_values()
    end = MISERE if not rules.misere else CALLS if rules.open_misere else OPEN_MISERE
    return [
        {
            "action": ACTIONS[bid],
            "label": spelt(ACTIONS[bid]),
            "value": values[bid],
            "why_not": None if bid in legal else _why_not(view, bid),
        }
        for bid in range(FIRST_BID, end)
    ]


def _moves(match: Match, moves: Iterable[Move]) -> list[Json]:
    return [
        {"place": match.place(move.seat), "action": move.action, "label": spelt(str(move.action))}
        for move in moves
    ]


def _contract(match: Match, view: View) -> Json | None:
    if view.contract is None or view.bidder is None:
        return None
    return {
        "label": spelt(view.contract),
        "by": match.place(view.bidder),
        "value": view.rules.call_values()[ACTIONS.index(view.contract)],
    }


def _row(match: Match, number: int, result: HandResult) -> Json:
    duplicate = match.duplicate
    rivals = duplicate.hands.get(number) if duplicate else None
    return {
        "outcome": match.outcome(result),
        "tricks": result.tricks if result.contract else None,
        "points": [result.points[side] for side in match.sides],
        "scores": [result.scores[side] for side in match.sides],
        "left_out": duplicate is not None and number in duplicate.left_out,
        "rival": rivals and match.outcome(rivals).replace("You", "It"),
        "difference": rivals and rivals.difference,
    }


def _running_difference(match: Match, duplicate: Duplicate) -> Json:
    differences = np.array(duplicate.differences)
    return {
        "rival": duplicate.rival,
        "hands": len(differences),
        "mean": float(differences.mean()) if len(differences) else None,
        "ci95": mean_interval(differences) if differences.size and np.ptp(differences) else None,
        "is_waiting": bool(duplicate.waiting(match.game)),
        "is_left_out": len(match.game.results) in duplicate.left_out,
    }
