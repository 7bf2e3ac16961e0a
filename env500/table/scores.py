"""The score as the page tells it: each hand's parts and their reasons, and how a match ended."""

from typing import Any

import numpy as np

from env500.arena.stats import FEW_DEALS, mean_interval
from env500.engine.scoring import SLAM_VALUE, TARGET, TRICK_VALUE
from env500.game.game import Game, HandResult
from env500.game.notation import ACTIONS
from env500.render.text import spelt
from env500.table.duplicate import Duplicate
from env500.table.match import Match
from env500.table.words import counted, does

Json = dict[str, Any]
Part = tuple[int, str, int]
"""A side, a reason and its points."""
_SUBJECTS = {"Us": "We", "Them": "They"}


def parts_of(hand: Game, result: HandResult) -> list[Part]:
    """For each side they add up to the points that the engine gave it."""
    if result.contract is None or result.bidder is None:
        return []
    rules, bidders = result.rules, result.bidder % result.rules.sides
    value, name = rules.call_values()[ACTIONS.index(result.contract)], spelt(result.contract)
    is_misere = "MISERE" in result.contract
    free = f", with {counted(rules.discard_tricks, 'free trick')}" * bool(rules.discard_tricks)
    if result.made:
        parts = [(bidders, f"Made {name}{free * (not is_misere)}", value)]
    elif is_misere:
        parts = [(bidders, f"Took a trick in {name}", -value)]
    else:
        needed = int(result.contract.rstrip("SCDHNT"))
        got = result.tricks + rules.discard_tricks
        parts = [(bidders, f"{name} needed {needed} tricks and got {got}{free}", -value)]
    if result.points[bidders] > value:
        parts += [(bidders, f"All ten tricks score {SLAM_VALUE}", result.points[bidders] - value)]
    if is_misere:
        return [*parts, ((bidders + 1) % rules.sides, "Tricks score nothing against misère", 0)]
    for side, tricks in enumerate(hand.tricks_won):
        if side == bidders:
            continue
        earned = TRICK_VALUE * tricks
        parts += [(side, f"{counted(tricks, 'trick')} in defence", earned)]
        if result.points[side] < earned:
            reason = f"Tricks cannot lift a score above {rules.defenders_cap}"
            parts += [(side, reason, result.points[side] - earned)]
    return parts


def last_result(match: Match) -> Json:
    result, order = match.game.results[-1], list(match.sides)
    parts = parts_of(match.finished_hand(-1), result)
    tricks = f" with {counted(result.tricks, 'trick')}" if result.contract else ""
    return {
        "headline": match.outcome(result) + tricks,
        "before": [result.scores_before[side] for side in order],
        "parts": [{"side": order.index(s), "why": why, "points": n} for s, why, n in parts],
        "note": _standing(match, result),
        "ending": _ending(match) if match.game.winner is not None else None,
    }


def _subject(match: Match, side: int) -> str:
    return _SUBJECTS.get(match.sides[side], match.sides[side])


def _standing(match: Match, result: HandResult) -> str | None:
    """Why the match has ended, or why it has not though it looks as if it should."""
    winner, scores = match.game.winner, result.scores
    home = [side for side in match.sides if scores[side] >= TARGET]
    if result.contract is None and all(call.action == "PASS" for call in result.calls):
        return "Everyone passed, so nobody scores."
    if winner is None:
        return f"{TARGET} is not enough: a side wins only as it makes a contract." if home else None
    bidders = (result.bidder or 0) % len(scores)
    won_by_points = winner in home and (winner == bidders or not result.rules.must_bid_to_win)
    if not won_by_points:
        fell = f"{_subject(match, bidders)} fell to {scores[bidders]}, out the back door."
        return fell + " The higher of the other two scores wins." * (len(scores) > 2)
    reached = f"{_subject(match, winner)} reached {TARGET}"
    if result.rules.must_bid_to_win:
        return f"{_subject(match, winner)} made a contract, and had {TARGET} or more."
    if len(home) == 1:
        return f"{reached}."
    return f"{reached}, and the bidder counts first." if winner == bidders else f"{reached} first."


def _ending(match: Match) -> Json:
    results, sides = match.game.results, match.game.rules.sides
    own, winner = match.seat % sides, match.game.winner or 0
    made = [hand.made for hand in results if hand.bidder is not None and hand.bidder % sides == own]
    contracts = f"made {sum(made)} of {counted(len(made), 'contract')}" if made else "only defended"
    we = _subject(match, own).lower()
    return {
        "is_won": winner == own,
        "headline": f"{does(_subject(match, winner), 'win')} the match{'!' * (winner == own)}",
        "summary": f"Over {counted(len(results), 'hand')}, {we} {contracts}.",
    }


def sheet(match: Match) -> list[Json]:
    duplicate, rows = match.duplicate, []
    for number, result in enumerate(match.game.results):
        rivals = duplicate.hands.get(number) if duplicate else None
        rows.append(
            {
                "outcome": match.outcome(result),
                "tricks": result.tricks if result.contract else None,
                "points": [result.points[side] for side in match.sides],
                "scores": [result.scores[side] for side in match.sides],
                "left_out": duplicate is not None and number in duplicate.left_out,
                "rival": rivals and match.outcome(rivals).replace("You", "It"),
                "has_rivals_play": bool(rivals and rivals.moves),
                "difference": rivals and rivals.difference,
            }
        )
    return rows


def running_difference(match: Match, duplicate: Duplicate) -> Json:
    """A few large swings make up most of it, so a short run's interval would be far too narrow."""
    differences = np.array(duplicate.differences)
    needed = max(0, FEW_DEALS - int(np.count_nonzero(differences)))
    return {
        "rival": duplicate.rival,
        "hands": len(differences),
        "mean": float(differences.mean()) if len(differences) else None,
        "ci95": None if needed else mean_interval(differences),
        "needed": needed,
        "is_waiting": bool(duplicate.waiting(match.game)),
        "is_left_out": len(match.game.results) in duplicate.left_out,
    }
