"""Every way that one hand of a small game can go, and sums over them all.

A decision is one view that a seat can have. A policy has a row for each decision and a column
for each action, and a move is one cell of that, counted across the rows. Row 0 is no decision:
its first cell stands for the start, before a seat has moved.
"""

import itertools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from env500.agents.base import Agent
from env500.agents.players.rules.player import plays_as_rules
from env500.engine.actions import CALLS
from env500.engine.chance import draw
from env500.engine.contracts import column_of, settle
from env500.engine.deal import place_deals
from env500.engine.jit import batch_kernel
from env500.engine.moves import make_move
from env500.engine.native import Array, local_copy
from env500.engine.scoring import margin
from env500.engine.seats import SEATS, TEAMS
from env500.engine.state import DISCARD, OVER, empty_states
from env500.engine.views import look_to_act
from env500.game.game import Game
from env500.game.notation import members
from env500.game.rules import Rules, pack_for, rules_text
from env500.game.view import Views, join, take, views_of
from env500.lookahead.outcomes import outcomes_of

START = 0


class Endings(NamedTuple):
    """The ways that a hand can end. Each may stand for many deals, in which the calls are alike."""

    moves: Array
    """By ending, seat and the hand that it holds: its last move."""
    hands: Array
    """By deal and seat: which hand that is."""
    kinds: Array
    """By ending: its row of `payoffs`."""
    payoffs: Array
    """By kind and deal: the margin of seat 0, times the chance of that deal and dealer."""


class Tree:
    """With four players it stops at the end of the auction, and `cards` plays out every deal."""

    def __init__(self, rules: Rules, cards: Agent) -> None:
        require_small(rules)
        self.rules = rules
        self.cards = cards if rules.players == SEATS else None
        deals = _every_deal(rules)
        if self.cards is None:
            walk = _walk(_dealt(rules, deals), until=OVER)
        else:
            # The calls that are open do not depend on the cards, so one walk serves every deal
            # if it gives each hand in turn to all the seats.
            hands = np.unique(deals[:, 0])
            walk = _walk(_dealt(rules, hands.repeat(SEATS + 1).reshape(-1, SEATS + 1)), DISCARD)

        self.views = views_of(walk.views)
        self.histories = walk.histories
        """How many positions it holds."""
        self.actions = np.flatnonzero(self.views.action_mask.any(axis=0))
        self.legal = self.views.action_mask[:, self.actions] != 0
        self.seats = walk.views["viewer"]
        self._levels = [slice(*ends) for ends in itertools.pairwise(walk.level_starts)]
        self.parents = self._numbered(walk.parents)
        moves = self._numbered(walk.last_moves)
        if self.cards is None:
            self.endings = _played_endings(walk.endings, moves, len(deals))
        else:
            self.endings = _auction_endings(walk.endings, moves, rules, deals, self.cards)

    def _numbered(self, moves: Array) -> Array:
        """From (decision, action) in the last axis."""
        columns = self.actions.searchsorted(moves[..., 1])
        numbers: Array = moves[..., 0] * len(self.actions) + columns
        return numbers

    def normalised(self, weights: Array) -> Array:
        """A policy in proportion to some weights, and uniform where they are all 0."""
        weights = np.where(weights.any(axis=1, keepdims=True), weights, self.legal)
        policy: Array = weights / weights.sum(axis=1, keepdims=True)
        return policy

    def reach(self, policy: Array) -> Array:
        """By move: the chance that its seat makes it, with all of its own that lead up to it."""
        reach = np.ones(policy.shape)
        for level in self._levels:
            reach[level] = reach.ravel()[self.parents[level], None] * policy[level]
        return reach

    def worth(self, seat: int, policy: Array, choose: Callable[[slice, Array], Array]) -> Array:
        """By move: what it brings to a seat, weighted by the chance that the others lead there.

        The others follow `policy`. `choose` gives the worth of some decisions from their moves'.
        The worth of the start is the seat's points per hand.
        """
        worth = np.zeros(policy.shape)
        _add_endings(self.endings, seat, self.reach(policy).ravel(), worth.ravel())
        for level in reversed(self._levels):
            np.add.at(worth.ravel(), self.parents[level], choose(level, worth[level]))
        return worth

    def worth_under(self, seat: int, policy: Array) -> Array:
        """The same, if the seat follows the policy too."""
        return self.worth(seat, policy, lambda rows, worth: (policy[rows] * worth).sum(axis=1))

    def best_response(self, seat: int, policy: Array) -> tuple[Array, float]:
        """The policy with a seat's decisions made as well as can be, and its points per hand."""
        penalty = np.where(self.legal, 0, -np.inf)
        worth = self.worth(seat, policy, lambda rows, worth: (worth + penalty[rows]).max(axis=1))
        # Among equals it keeps to the policy, and so to what a partner may come to expect.
        best = (worth + penalty + 1e-12 * policy).argmax(axis=1)
        response = np.where((self.seats == seat)[:, None], np.eye(len(self.actions))[best], policy)
        return response, float(worth.flat[START])


def require_small(rules: Rules) -> None:
    if not rules.is_small:
        sizes = [rules.hand_size] * rules.players + [rules.kitty_size]
        deals = math.factorial(sum(sizes)) // math.prod(map(math.factorial, sizes))
        raise ValueError(
            f"the game {rules_text(rules)!r} is too large to solve: it has {deals:.1e} deals "
            "before any move is made. Use rules='tiny' or 'tiny_teams'"
        )


def names_of(views: Views) -> Array:
    """A number for each view's decision, whatever its seed and the score."""
    names = np.empty(len(views), np.int64)
    _hash_each(views.states, names)
    return names


@batch_kernel
def _hash_each(views: Array, names: Array) -> None:
    for row in range(len(views)):
        view = views[row]
        name = draw(draw(view.dealer, view.viewer), view.kitty)
        for cards in view.hands:
            name = draw(name, cards)
        for move in range(view.move_count):
            name = draw(name, view.moves[move])
        names[row] = name


def _every_deal(rules: Rules) -> Array:
    """A set of cards for each of four seats, then the kitty."""
    pack = pack_for(rules).cards
    hands = [
        sum(1 << c for c in cards)
        for cards in itertools.combinations(members(pack), rules.hand_size)
    ]
    deals = [[0] * (SEATS - rules.players)]
    for _ in range(rules.players):
        deals = [[hand, *deal] for deal in deals for hand in hands if not hand & sum(deal)]
    return np.array([[*deal, pack - sum(deal)] for deal in deals])


def _dealt(rules: Rules, deals: Array) -> Array:
    """Each deal by the first dealer, then each by the next."""
    states = take(Game(rules, seed=0).states, np.zeros(rules.players * len(deals), int))
    dealers = np.arange(rules.players).repeat(len(deals))
    place_deals(states, np.tile(deals, (rules.players, 1)), dealers)
    return states


class _Walk(NamedTuple):
    """Its moves are pairs of a decision and an action."""

    views: Array
    parents: Array
    """By decision: its seat's move before."""
    level_starts: list[int]
    endings: Array
    last_moves: Array
    """By ending and seat."""
    histories: int


def _walk(states: Array, until: int) -> _Walk:
    """Make every legal move in every state, a level at a time, up to a phase."""
    last = np.zeros((len(states), states["rules"]["players"][0], 2), np.int64)
    views, parents, starts = [_views(states)[:1]], [last[:1, 0]], [1]
    endings, last_moves, histories = [], [], len(states)
    while len(states):
        seen, seats = _views(states), states["seat"]
        _, firsts, decisions = np.unique(names_of(seen), return_index=True, return_inverse=True)
        views.append(seen[firsts])
        parents.append(last[firsts, seats[firsts]])
        rows, actions = np.nonzero(seen.action_mask)
        states, last = take(states, rows), last[rows]
        last[np.arange(len(rows)), seats[rows]] = np.c_[starts[-1] + decisions[rows], actions]
        starts.append(starts[-1] + len(firsts))
        _move_each(states, np.ascontiguousarray(actions))
        histories += len(states)
        has_ended = states["phase"] >= until
        endings.append(take(states, has_ended))
        last_moves.append(last[has_ended])
        states, last = take(states, ~has_ended), last[~has_ended]
    every_view = join(part.states for part in views)
    return _Walk(
        every_view, np.vstack(parents), starts, join(endings), np.vstack(last_moves), histories
    )


def _views(states: Array) -> Views:
    views = empty_states(len(states))
    look_to_act(states, np.arange(len(states)), views)
    return views_of(views)


@batch_kernel
def _move_each(states: Array, actions: Array) -> None:
    for row in range(len(states)):
        make_move(states[row], actions[row])


def _played_endings(states: Array, moves: Array, deals: int) -> Endings:
    """Each is of one deal."""
    players = moves.shape[1]
    payoffs = _payoffs(states, np.zeros((1, 0, 0), np.int8)) / (deals * players)
    return Endings(moves[:, :, None], np.zeros((1, players), int), np.arange(len(states)), payoffs)


def _auction_endings(
    states: Array, moves: Array, rules: Rules, deals: Array, cards: Agent
) -> Endings:
    hands, held = np.unique(deals[:, :SEATS], return_inverse=True)
    # The walk kept its order, so each auction's rows come in the order of the hands.
    auctions = np.c_[states["dealer"], states["move_count"], states["moves"][:, : CALLS + SEATS]]
    rows = np.lexsort(auctions.T).reshape(-1, len(hands))
    states = take(states, rows[:, 0])
    contracts = states["bidder"].astype(int) * CALLS + states["contract"]
    _, firsts, kinds = np.unique(contracts, return_index=True, return_inverse=True)
    tricks = _outcome_table(_dealt(rules, deals)[-len(deals) :], cards)
    payoffs = _payoffs(take(states, firsts), tricks) / (len(deals) * SEATS)
    by_hand = np.ascontiguousarray(moves[rows].transpose(0, 2, 1))
    return Endings(by_hand, held.reshape(-1, SEATS), kinds, payoffs)


def _outcome_table(dealt: Array, cards: Agent) -> Array:
    numbers = np.arange(len(dealt))
    tricks = outcomes_of(dealt, numbers, cards)
    dealt["key"] = numbers  # other seeds for the agent
    if not (plays_as_rules(cards) or np.array_equal(tricks, outcomes_of(dealt, numbers, cards))):
        raise ValueError(
            f"{cards.name} draws its cards at random, so no outcome table of its play is exact: "
            "as cards, give an agent that does not, such as a network at temperature 0"
        )
    return tricks


def _payoffs(states: Array, tricks: Array) -> Array:
    payoffs = np.empty((len(states), len(tricks)))
    _score_each(states, tricks, payoffs)
    return payoffs


@batch_kernel
def _score_each(states: Array, tricks: Array, payoffs: Array) -> None:
    for row in range(len(states)):
        for deal in range(len(tricks)):
            state = local_copy(states[row])
            if state.phase != OVER:
                settle(state, tricks[deal, state.bidder, column_of(state.contract)], 0)
            payoffs[row, deal] = margin(state, 0)


@batch_kernel
def _add_endings(endings: Endings, seat: int, reach: Array, worth: Array) -> None:
    sign = 1 if seat % TEAMS == 0 else -1
    for ending in range(len(endings.moves)):
        moves, payoffs = endings.moves[ending], endings.payoffs[endings.kinds[ending]]
        for deal in range(len(payoffs)):
            hands, payoff = endings.hands[deal], sign * payoffs[deal]
            for other in range(len(hands)):
                if other != seat:
                    payoff *= reach[moves[other, hands[other]]]
            worth[moves[seat, hands[seat]]] += payoff
