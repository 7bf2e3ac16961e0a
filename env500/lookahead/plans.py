"""What is worth trying in a position, and trying it.

A plan is one move, or all the discards that are left.
"""

import itertools
from collections.abc import Sequence

import numpy as np

from env500.agents.asking import ask
from env500.agents.base import Agent
from env500.agents.players.rules.tricks import still_out
from env500.agents.seating import Seating, finish
from env500.engine.actions import ACTION_COUNT, CALLS, FIRST_CARD, MISERE, PASS, STRAIN
from env500.engine.cards import BY_DEPTH, NO_CARD, STRAINS, SUITS, holds
from env500.engine.contracts import settle
from env500.engine.jit import batch_kernel
from env500.engine.moves import make_move
from env500.engine.native import Array, overwrite
from env500.engine.play import bidders_tricks
from env500.engine.seats import SEATS, side_after
from env500.engine.state import BID, DISCARD, empty_states
from env500.game.game import game_of
from env500.game.view import View, take
from env500.search.beliefs import uniform

Plan = tuple[int, ...]
_ONLY_ROW = np.zeros(1, np.int64)
_COLUMN_OF = np.r_[STRAIN[:MISERE], STRAINS + np.arange(CALLS - MISERE)]


def plans_for(view: View) -> list[Plan]:
    if view.phase != "discard":
        return [(action,) for action in view.legal_actions()]
    record = view.state
    hand, from_the_top = int(record["hands"][view.seat]), record["contract"] >= MISERE
    suits = [
        [FIRST_CARD + card for card in suit if card >= 0 and (hand >> card) & 1]
        for suit in BY_DEPTH[record["trump"]].tolist()
    ]
    suits = [suit if from_the_top else suit[::-1] for suit in suits]
    # Within a suit the least wanted cards go first, so only the number from each is a choice.
    wanted, plans = view.rules.kitty_size - len(view.discards), []
    for chosen in itertools.combinations_with_replacement(range(len(suits)), wanted):
        plan = [card for n, suit in enumerate(suits) for card in suit[: chosen.count(n)]]
        if len(plan) == wanted:
            plans.append(tuple(sorted(plan)))
    return plans


def usual_plan(view: View, agent: Agent, chances: Array) -> Plan:
    """What an agent would do, given its `probabilities` at this view."""
    plan = [int(chances.argmax())]
    if view.phase == "discard":
        game = game_of(uniform(view.states, 1, 0))  # any deal that fits the view serves
        game.play(plan[0])
        while game.phase == "discard":
            plan.append(int(ask(agent, game.states, _ONLY_ROW, None)[0]))
            game.play(plan[-1])
    return tuple(sorted(plan))


def distinct_plans(view: View, first: Plan) -> list[Plan]:
    """`first` and the others. In play, only one of each run of touching cards is among them."""
    plans = list(dict.fromkeys([first, *plans_for(view)]))
    if view.phase != "play":
        return plans
    (lowest,) = lowest_touching(view.states)
    by_run: dict[int, Plan] = {}
    for plan in plans:
        by_run.setdefault(lowest[plan[0]], plan)
    return list(by_run.values())


def lowest_touching(views: Array) -> Array:
    """By view and action: the lowest card of its run, or else the action itself.

    Cards of a hand touch when no card that is still out lies between them. They are equally good.
    """
    lowest = np.tile(np.arange(ACTION_COUNT), (len(views), 1))
    _mark_runs(views, lowest)
    return lowest


@batch_kernel
def _mark_runs(views: Array, lowest: Array) -> None:
    for row in range(len(views)):
        view = views[row]
        if view.phase == BID:
            continue
        rivals = still_out(view)
        if view.trick_size:
            rivals |= 1 << view.winning_card
        for suit in range(SUITS):
            bottom = NO_CARD
            for card in BY_DEPTH[view.trump, suit, ::-1]:
                if card == NO_CARD:
                    continue
                if holds(rivals, card):
                    bottom = NO_CARD
                elif holds(view.hands[view.viewer], card):
                    bottom = card if bottom == NO_CARD else bottom
                    lowest[row, FIRST_CARD + card] = FIRST_CARD + bottom


def try_plans(
    states: Array, rows: Array, plans: Array, seating: Seating, deal_of: Array | None = None
) -> Array:
    """The finished hands, when each plan is made in its row of `states` and the seats play on.

    The states may be true deals or sampled ones. They are left as they are.

    Args:
        plans: shape (len(rows), moves).
        deal_of: a number for each state's deal, if auctions on one deal are to share their play.
    """
    hands = after_plans(states, rows, plans)
    bidding = states["phase"] == BID
    if deal_of is not None and bidding.any():
        _finish_sharing(hands, seating, bidding[rows], deal_of[rows])
    else:
        finish(hands, seating)
    return hands


def try_on_each(deals: Array, plans: Sequence[Plan], seating: Seating) -> Array:
    """Every plan on every deal of one position: the first plan's hands, then the second's."""
    numbers = np.arange(len(deals))
    repeated = np.repeat(np.array(plans, np.int64), len(deals), axis=0)
    return try_plans(deals, np.tile(numbers, len(plans)), repeated, seating, numbers)


def after_plans(states: Array, rows: Array, plans: Array) -> Array:
    """A copy of each row, with its plan made. A pass that comes after the auction is left out."""
    hands = empty_states(len(rows))
    _make_plans(states, rows, plans, hands)
    return hands


def with_solver(played: Array, solved: Array) -> Array:
    """Values from playouts and from the solver, as one.

    The solver alone assumes that everyone sees the cards, so it never sets a trap and puts off
    every guess. A playout alone inherits its player's blind spots.
    """
    blend: Array = (played + solved) / 2
    return blend


@batch_kernel
def _make_plans(states: Array, rows: Array, plans: Array, hands: Array) -> None:
    for index in range(len(rows)):
        overwrite(hands[index], states[rows[index]])
        for action in plans[index]:
            if action != PASS or hands[index].phase == BID:
                make_move(hands[index], action)


def _finish_sharing(hands: Array, seating: Seating, sharing: Array, deals: Array) -> None:
    """Each deal is played just once for each bidder and strain: at the middle level reached."""
    finish(hands, seating, until=DISCARD)
    rows = np.flatnonzero(sharing & (hands["phase"] == DISCARD))
    contracts, dealt = hands["contract"][rows], deals[rows]
    cells = _COLUMN_OF[contracts] * SEATS + hands["bidder"][rows]
    order = np.lexsort((contracts, cells, dealt))
    is_first = np.ones(len(rows), bool)
    is_first[1:] = (np.diff(cells[order]) != 0) | (np.diff(dealt[order]) != 0)
    starts = np.flatnonzero(is_first)
    sizes = np.diff(starts, append=len(rows))
    played_in = np.arange(len(hands))
    played_in[rows[order]] = rows[order][np.repeat(starts + sizes // 2, sizes)]
    own, places = np.unique(played_in, return_inverse=True)
    played = take(hands, own)
    finish(played, seating)
    _copy_results(played, own, places, hands)


@batch_kernel
def _copy_results(played: Array, own: Array, places: Array, hands: Array) -> None:
    for row in range(len(hands)):
        hand = played[places[row]]
        if own[places[row]] == row:
            overwrite(hands[row], hand)
        else:
            left_tricks = hand.tricks[side_after(hand.rules, hand.bidder, 1)]
            settle(hands[row], bidders_tricks(hand), left_tricks)
