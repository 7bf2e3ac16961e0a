"""Bidding by simulation: deal the unseen cards, try each likely call, and play the hand out."""

import numpy as np

from env500.agents.base import Agent, turns_of
from env500.agents.players.beliefs import TRIES, plausible_sample
from env500.agents.players.club.bidding import choose_call, judgement_for
from env500.agents.players.club.cardplay import play_out
from env500.agents.players.club.judgement import TUNED, Judgement
from env500.agents.players.club.standing import standing_now, standing_with
from env500.agents.players.club.valuation import hand_tricks, misere_safety
from env500.engine.actions import CALLS, LEVEL, PASS, STRAIN, is_misere
from env500.engine.auction import legal_calls
from env500.engine.cards import holds, pack_of
from env500.engine.chance import draw
from env500.engine.contracts import COLUMNS, column_of
from env500.engine.jit import batch_kernel, inline, kernel
from env500.engine.moves import make_move
from env500.engine.native import Array, count, local_array, local_copy
from env500.engine.play import bidders_tricks
from env500.engine.seats import SEATS, partner_of
from env500.engine.state import BID, State
from env500.engine.views import look
from env500.game.view import Views
from env500.search.sampler import count_ways, new_ways

DEFAULT_SAMPLES = 100
_CELLS = SEATS * COLUMNS
_UNPLAYED = -1
_DOUBT = 0.12  # over the root of the samples: what a call must gain to displace the baseline's


@inline
def _candidates(judge: Judgement, view: State) -> int:
    """The legal calls that are not hopeless."""
    hand = view.hands[view.viewer]
    partners_calls = view.calls[partner_of(view.rules, view.viewer)]
    legal, calls = legal_calls(view), 1 << PASS
    for bid in range(PASS + 1, CALLS):
        if not holds(legal, bid):
            continue
        if is_misere(bid):
            hopeful = misere_safety(judge, hand, pack_of(view.rules)) > -1.0
        else:
            help_from_partner = 1.5 if partners_calls > 1 else 0.0
            tricks = hand_tricks(judge, hand, STRAIN[bid]) + view.rules.discard_tricks
            hopeful = LEVEL[bid] - 1.3 - help_from_partner < tricks
        calls |= hopeful << bid
    return calls


@kernel
def _result_of(judge: Judgement, dealt: State, call: int, tricks: Array) -> float:
    """The caller's standing once `rules` has finished the hand at every seat."""
    state = local_copy(dealt)
    view = local_copy(dealt)
    make_move(state, call)
    while state.phase == BID:
        look(state, state.seat, view)
        make_move(state, choose_call(judge, view))
    if state.contract == PASS:
        return standing_now(state, dealt.seat)
    cell = state.bidder * COLUMNS + column_of(state.contract)
    if tricks[cell] == _UNPLAYED:
        play_out(state)
        tricks[cell] = bidders_tricks(state)
    return standing_with(dealt, dealt.seat, state.bidder, state.contract, tricks[cell])


@kernel
def _call(judge: Judgement, view: State, ways: Array, samples: int) -> int:
    usual = choose_call(judge, view)
    calls = _candidates(judge, view) | (1 << usual)
    if count(calls) == 1:
        return usual
    totals, tricks = local_array(CALLS, np.float64), local_array(_CELLS, np.int8)
    for call in range(CALLS):
        totals[call] = 0.0
    count_ways(view, ways)
    dealt = local_copy(view)
    for number in range(samples):
        plausible_sample(judge, view, ways, draw(view.key, number), TRIES, dealt)
        for cell in range(_CELLS):
            tricks[cell] = _UNPLAYED
        for call in range(CALLS):
            if holds(calls, call):
                totals[call] += _result_of(judge, dealt, call, tricks)
    best = usual
    totals[usual] += _DOUBT * np.sqrt(samples)
    for call in range(CALLS):
        if holds(calls, call) and totals[call] > totals[best]:
            best = call
    return best


@batch_kernel
def _call_all(views: Array, actions: Array, ways: Array, judgements: Array, samples: int) -> None:
    for row in range(len(views)):
        judge = judgement_for(judgements, views[row].rules)
        actions[row] = _call(judge, views[row], ways, samples)


class Simulator(Agent):
    """Bids only. It assumes that everyone else bids and plays as `rules` does."""

    _built_in = True
    _deals_per_task = 32

    def __init__(self, samples: int = DEFAULT_SAMPLES) -> None:
        self.name = "simulate" if samples == DEFAULT_SAMPLES else f"simulate:{samples}"
        self._samples = samples

    def act(self, views: Views) -> Array:
        packed, actions = turns_of(views), np.empty(len(views), np.int64)
        _call_all(packed, actions, new_ways(), TUNED.packed(), self._samples)
        return actions
