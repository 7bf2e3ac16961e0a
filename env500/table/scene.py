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
from env500.game.rules import Rules
from env500.game.view import View
from env500.render.text import spelt
from env500.table.duplicate import Duplicate, RivalsHand
from env500.table.match import Match, name_of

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
        "seats": [_seat(match, view, seat) for seat in _from(view.seat, view.rules.players)],
        "sides": _sides(match, view),
        "hand": _hand(view),
        "orders": _orders(view),
        "bids": _bids(view),
        "to_discard": KITTY_SIZE - len(view.discards) if view.phase == "discard" else 0,
        "discards": cards(view.discards, view),
        "calls": _moves(match, view.calls),
        "contract": _contract(match, view),
        "trick": _moves(match, view.trick),
        "last_trick": _moves(match, tricks[-1].plays) if tricks else [],
        "last_winner": match.place(tricks[-1].winner) if tricks else None,
        "sheet": [_row(match, number, result) for number, result in enumerate(game.results)],
        "is_over": game.phase == "over",
        "winner": None if game.winner is None else _side_name(match, game.winner),
        "duplicate": match.duplicate and _running_difference(match, match.duplicate),
    }


def cards(names: Iterable[str], view: View) -> list[Json]:
    """Each with what it is among the trumps, if it is one."""
    trump = int(view.state["trump"])
    from_the_top = [] if trump == NO_TRUMP else BY_DEPTH[trump, trump].tolist()
    trumps = [CARD_NAMES[card] for card in from_the_top if card >= 0]
    roles = dict.fromkeys(trumps, "trump") | dict(zip(trumps, _TOP_TRUMPS, strict=False))
    return [{"card": name, "label": spelt(name), "role": roles.get(name)} for name in names]


def _from(first: int, count: int) -> list[int]:
    return [(first + steps) % count for steps in range(count)]


def _is_misere(view: View) -> bool:
    return view.contract in ACTIONS[MISERE : OPEN_MISERE + 1]


def _seat(match: Match, view: View, seat: int) -> Json:
    is_bidder = view.phase != "bid" and view.bidder == seat
    own_moves = [move for move in view.history if move.seat == seat]
    calls = [move for move in view.calls if move.seat == seat]
    has_partner = view.rules.players == SEATS
    is_partner = has_partner and view.bidder == (seat + TEAMS) % SEATS
    return {
        "place": match.place(seat),
        "agent": None if seat == view.seat else name_of(match.agents[seat]),
        "cards": HAND_SIZE + KITTY_SIZE * is_bidder - len(own_moves) + len(calls),
        "open": cards(view.open_hand, view) if is_bidder else [],
        "call": spelt(str(calls[-1].action)) if calls and view.phase == "bid" else None,
        "to_act": view.to_act == seat,
        "is_dealer": view.dealer == seat,
        "is_bidder": is_bidder,
        "sits_out": view.phase != "bid" and _is_misere(view) and is_partner,
    }


def _side_name(match: Match, side: int) -> str:
    if match.game.rules.sides == TEAMS:
        return "Us" if side == match.seat % TEAMS else "Them"
    return match.place(side)


def _sides(match: Match, view: View) -> list[Json]:
    return [
        {
            "name": _side_name(match, side),
            "score": view.scores[side],
            "tricks": view.tricks_won[side],
        }
        for side in _from(view.team, view.rules.sides)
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


def _outcome(match: Match, contract: str | None, bidder: int | None, made: bool) -> str:
    if contract is None or bidder is None:
        return "Thrown in"
    return f"{match.place(bidder)} {'made' if made else 'lost'} {spelt(contract)}"


def _rivals_outcome(match: Match, hand: RivalsHand) -> str:
    return _outcome(match, hand.contract, hand.bidder, hand.made).replace("You", "It")


def _row(match: Match, number: int, result: HandResult) -> Json:
    sides = _from(match.seat % result.rules.sides, result.rules.sides)
    duplicate = match.duplicate
    rivals = duplicate.hands.get(number) if duplicate else None
    return {
        "outcome": _outcome(match, result.contract, result.bidder, result.made),
        "tricks": result.tricks if result.contract else None,
        "points": [result.points[side] for side in sides],
        "scores": [result.scores[side] for side in sides],
        "left_out": duplicate is not None and number in duplicate.left_out,
        "rival": rivals and _rivals_outcome(match, rivals),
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


def primer(rules: Rules) -> dict[str, list[str]]:
    """The rules in force, for someone who is new to the game: a few sentences by heading."""
    sections = {
        "The aim": _aim(rules),
        "The auction": _auction(rules),
        "The play": _play(),
        "Misère": _misere(rules) if rules.misere else [],
        "Scoring": _scoring(rules),
    }
    return {heading: sentences for heading, sentences in sections.items() if sentences}


def _aim(rules: Rules) -> list[str]:
    four = "You and the partner opposite play against the other two, with 43 cards."
    three = "Each of the three plays alone, with 33 cards, and two defend against the bidder."
    return [
        four if rules.players == SEATS else three,
        "Each player is dealt ten cards, and three lie face down as the kitty.",
        "The first side to reach 500 points wins the match.",
        *["It must get there on a hand whose contract it made."] * rules.must_bid_to_win,
        *["A side that falls to -500 loses, which is called going out the back door."]
        * rules.back_door,
    ]


def _auction(rules: Rules) -> list[str]:
    once = "Each player calls only once."
    until_out = "Once you pass you are out, and the auction ends when only one bidder is left."
    return [
        "A bid such as 7♥ promises seven of the ten tricks, with hearts as trumps.",
        "NT means no trumps. Each bid must outrank the last. Its button shows its value.",
        once if rules.one_round else until_out,
        "The highest bid is the contract. Its bidder takes the kitty and discards any three cards.",
        "If everyone passes, the hand is thrown in.",
    ]


def _play() -> list[str]:
    return [
        "The bidder leads first, and the winner of each trick leads to the next.",
        "You must follow the suit led if you can. If you cannot, you may play any card.",
        "The highest trump wins the trick, or else the highest card of the suit led.",
        "The top trumps are the joker, the jack of trumps (the right bower), and the other jack of "
        "the same colour (the left bower). The ace comes next.",
        "The left bower counts as a trump, and not as a card of its printed suit.",
        "Without trumps the joker wins any trick, but you may play it only when you cannot follow "
        "suit, or when you lead it and name a suit.",
    ]


def _misere(rules: Rules) -> list[str]:
    shown = "the first trick" if rules.expose_after_first_trick else "the opening lead"
    sentences = ["Misère is a bid to lose every trick, with no trumps."]
    if rules.players == SEATS:
        sentences.append("The bidder's partner sits the hand out.")
    if not rules.misere_any_time:
        sentences.append("It can be bid only after a bid of seven or more.")
    if rules.open_misere:
        sentences.append(f"In open misère the bidder's cards go face up after {shown}.")
        when = "at any time" if rules.open_misere_any_time else "only after a bid of seven or more"
        sentences.append(f"That can be bid {when}.")
    return sentences


def _scoring(rules: Rules) -> list[str]:
    sentences = ["A contract that is made scores its value, and one that fails loses it."]
    if rules.discard_tricks:
        sentences.append(f"The bidder's side is given {rules.discard_tricks} of its tricks free.")
    if rules.slam:
        sentences.append("Taking all ten tricks scores at least 250.")
    sentences.append(f"Defenders score 10 for each trick{', but not in misère' * rules.misere}.")
    if rules.defenders_cap:
        sentences.append(f"Those points cannot lift a score above {rules.defenders_cap}.")
    return sentences
