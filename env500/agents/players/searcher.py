"""`search`: deal the unseen cards many times, and choose what does best on average.

Each play is valued twice on each deal: by the solver, and by playing the hand out as `rules`
would. The solver alone assumes that everyone sees the cards, so it never sets a trap and puts
off every guess. The playout alone inherits the baseline's blind spots.
"""

import numpy as np

from env500.agents.base import Agent, turns_of
from env500.agents.players.beliefs import TRIES, plausible_sample
from env500.agents.players.club.bidding import judgement_for
from env500.agents.players.club.cardplay import choose_card, play_out
from env500.agents.players.club.judgement import TUNED, Judgement
from env500.agents.players.club.standing import standing_now, standing_with
from env500.engine.actions import ACTION_COUNT, FIRST_CARD, is_misere
from env500.engine.cards import JOKER, KITTY_SIZE, SUITS, highest, holds, lowest, suit_cards
from env500.engine.chance import draw
from env500.engine.jit import batch_kernel, inline, kernel
from env500.engine.moves import make_move
from env500.engine.native import Array, count, first_bit, local_array, local_copy
from env500.engine.play import legal_plays
from env500.engine.state import DISCARD, State
from env500.game.view import Views
from env500.search.sampler import count_ways, new_ways
from env500.search.solver import first_guess, forget, solve_plays
from env500.search.table import Table, thread_table

DEFAULT_SAMPLES = 64
_PLAYOUTS_PER_SOLVE = 4  # playouts are far cheaper, so they get more deals
_DISCARD_PLAYOUTS = 8
_SOLVER_SHARE = 0.5
_CHOICES = (KITTY_SIZE + 1) ** SUITS


@inline
def worth(view: State, tricks: int) -> float:
    """How the match looks to the viewer, if the bidder's side ends with these tricks."""
    return standing_with(view, view.viewer, view.bidder, view.contract, tricks)


@kernel
def played_out(view: State, state: State) -> float:
    play_out(state)
    return standing_now(state, view.viewer)


@kernel
def _play(judge: Judgement, table: Table, ways: Array, view: State, samples: int) -> int:
    best, legal = choose_card(view), legal_plays(view)
    if count(legal) == 1:
        return best
    totals, results = local_array(ACTION_COUNT, np.float64), local_array(ACTION_COUNT, np.int8)
    for action in range(ACTION_COUNT):
        totals[action] = 0.0
    count_ways(view, ways)
    dealt = local_copy(view)
    for number in range(samples * _PLAYOUTS_PER_SOLVE):
        plausible_sample(judge, view, ways, draw(view.key, number), TRIES, dealt)
        solved = number % _PLAYOUTS_PER_SOLVE == 0
        if solved:
            forget(table)
            solve_plays(table, dealt, first_guess(dealt), results)
        plays = legal
        while plays:
            action = FIRST_CARD + first_bit(plays)
            plays &= plays - 1
            trial = local_copy(dealt)
            make_move(trial, action)
            totals[action] += (1 - _SOLVER_SHARE) / _PLAYOUTS_PER_SOLVE * played_out(view, trial)
            if solved:
                totals[action] += _SOLVER_SHARE * worth(view, results[action])
    for action in range(FIRST_CARD, ACTION_COUNT):
        if holds(legal, action - FIRST_CARD) and totals[action] > totals[best] + 1e-9:
            best = action
    return best


@kernel
def _discard_choice(view: State, choice: int) -> int:
    """The least wanted cards, as many from each suit as the digits of `choice` say; or 0."""
    thrown = 0
    for suit in range(SUITS):
        cards = view.hands[view.viewer] & suit_cards(view.trump, suit)
        for _ in range(choice % (KITTY_SIZE + 1)):
            if not cards:
                return 0
            card = (
                highest(view.trump, cards)
                if is_misere(view.contract)
                else lowest(view.trump, cards)
            )
            thrown, cards = thrown | (1 << card), cards ^ (1 << card)
        choice //= KITTY_SIZE + 1
    return thrown if count(thrown | view.discards) == KITTY_SIZE else 0


@kernel
def _discard(judge: Judgement, ways: Array, view: State, samples: int) -> int:
    if is_misere(view.contract) and holds(view.hands[view.viewer], JOKER):
        return FIRST_CARD + JOKER
    choices = local_array(_CHOICES, np.int64)
    totals = local_array(_CHOICES, np.float64)
    options = 0
    for choice in range(_CHOICES):
        choices[options], totals[options] = _discard_choice(view, choice), 0.0
        options += choices[options] != 0
    count_ways(view, ways)
    dealt = local_copy(view)
    for number in range(samples * _DISCARD_PLAYOUTS):
        plausible_sample(judge, view, ways, draw(view.key, number), TRIES, dealt)
        for option in range(options):
            trial, thrown = local_copy(dealt), choices[option]
            while thrown:
                make_move(trial, FIRST_CARD + first_bit(thrown))
                thrown &= thrown - 1
            totals[option] += played_out(view, trial)
    best, usual = 0, choose_card(view)
    for option in range(options):
        totals[option] += 1e-9 * holds(choices[option], usual - FIRST_CARD)
        best = option if totals[option] > totals[best] else best
    return (
        usual if holds(choices[best], usual - FIRST_CARD) else FIRST_CARD + first_bit(choices[best])
    )


@batch_kernel
def _choose_all(
    views: Array, actions: Array, judgements: Array, tables: Array, ways: Array, samples: int
) -> None:
    for row in range(len(views)):
        judge = judgement_for(judgements, views[row].rules)
        if views[row].phase == DISCARD:
            actions[row] = _discard(judge, ways, views[row], samples)
        else:
            actions[row] = _play(judge, tables[0], ways, views[row], samples)


class Searcher(Agent):
    """Discards and plays only."""

    _built_in = True
    _deals_per_task = 4

    def __init__(self, samples: int = DEFAULT_SAMPLES) -> None:
        self.name = "search" if samples == DEFAULT_SAMPLES else f"search:{samples}"
        self._samples = samples

    def act(self, views: Views) -> Array:
        packed, actions = turns_of(views), np.empty(len(views), np.int64)
        _choose_all(packed, actions, TUNED.packed(), thread_table(), new_ways(), self._samples)
        return actions
