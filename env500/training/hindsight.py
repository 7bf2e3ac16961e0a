"""What only the trainer may see: labels for every legal card, and the critic's secrets."""

import numpy as np

from env500.agents.club.cardplay import play_out
from env500.agents.neural.bid_inputs import NO_CHOICE
from env500.agents.neural.card_inputs import from_top, live_cards, order_suits, suit_mask
from env500.engine.actions import ACTION_COUNT, is_misere
from env500.engine.bits import bar
from env500.engine.cards import CARDS, HAND_SIZE, SUITS
from env500.engine.contracts import COLUMNS, force_contract, typical_contract
from env500.engine.jit import batch_kernel, inline, kernel
from env500.engine.moves import make_move
from env500.engine.native import Array, local_array, local_copy, write_bits
from env500.engine.play import tricks_played
from env500.engine.scoring import TARGET, hand_points
from env500.engine.seats import SEATS, clockwise, team_of
from env500.engine.state import PLAY, State
from env500.engine.views import look
from env500.search.layout import relabelled
from env500.search.solver import first_guess, forget, solve_plays

SECRETS = {"bid": 320, "cards": 192}
_TRICK_BONUS = 15  # points: a trick that changes no score here would have on a similar deal
_TRICKS_BITS, _HINT_BITS = 5, 24
_FEWEST_TRICKS = HAND_SIZE - _TRICKS_BITS


@inline
def _value(state: State, team: int, tricks: int, bonus: int) -> float:
    """A team's margin, over 500, if the bidding team ends with these tricks."""
    points, conceded = hand_points(state.rules, state.contract, tricks)
    lead = points - conceded + (0 if is_misere(state.contract) else bonus * tricks)
    return (lead if team == team_of(state.bidder) else -lead) / TARGET


@kernel
def _played_out(state: State) -> int:
    play_out(state)
    return int(state.tricks[team_of(state.bidder)])


@batch_kernel
def label_cards(
    states: Array, rows: Array, actions: Array, tables: Array, solver_tricks: int, labels: Array
) -> None:
    """What each choice leads to on the true deal, by playout and near the end by solver too."""
    solved = local_array(ACTION_COUNT, np.int8)
    for index in range(len(rows)):
        state = states[rows[index]]
        team = team_of(state.seat)
        solving = state.phase == PLAY and HAND_SIZE - tricks_played(state) <= solver_tricks
        if solving:
            forget(tables[0])
            solve_plays(tables[0], state, first_guess(state), solved)
        for choice in range(actions.shape[1]):
            action, label = actions[index, choice], 0.0
            if action != NO_CHOICE:
                trial = local_copy(state)
                make_move(trial, action)
                label = _value(state, team, _played_out(trial), _TRICK_BONUS)
                if solving:
                    label = (label + _value(state, team, solved[action], _TRICK_BONUS)) / 2
            labels[index, choice] = label


@batch_kernel
def fill_outcomes(states: Array, outcomes: Array) -> None:
    """Each fresh deal's outcome table under the card play of `rules`."""
    for row in range(len(states)):
        for seat in range(SEATS):
            for column in range(COLUMNS):
                trial = local_copy(states[row])
                force_contract(trial, seat, typical_contract(column))
                outcomes[row, seat, column] = _played_out(trial)


@batch_kernel
def bid_secrets(states: Array, rows: Array, outcomes: Array, secrets: Array) -> None:
    """The other hands, the kitty and the outcome table. `secrets` starts as zeros."""
    for index in range(len(rows)):
        state, out = states[rows[index]], secrets[index]
        for steps in range(SEATS):
            seat = clockwise(state.seat, steps)
            write_bits(out, steps * CARDS, state.hands[seat] if steps else state.kitty, CARDS)
            for column in range(COLUMNS):
                tricks = outcomes[rows[index], seat, column]
                length = tricks if is_misere(typical_contract(column)) else tricks - _FEWEST_TRICKS
                at = SEATS * CARDS + (steps * COLUMNS + column) * _TRICKS_BITS
                write_bits(out, at, bar(max(0, length)), _TRICKS_BITS)


@batch_kernel
def card_secrets(states: Array, rows: Array, hints: bool, secrets: Array) -> None:
    """The other hands in the network's own order, and as a hint the result of one playout."""
    places = local_array(SUITS, np.int64)
    for index in range(len(rows)):
        state, out = states[rows[index]], secrets[index]
        view, trump = local_copy(state), state.trump
        look(state, state.seat, view)
        live = live_cards(view)
        order_suits(view, relabelled(trump, state.hands[state.seat]), live, places)
        at = 0
        for steps in range(1, SEATS):
            hand = relabelled(trump, state.hands[clockwise(state.seat, steps)])
            for suit in range(SUITS):
                write_bits(
                    out, at + 13 * places[suit], from_top(hand, live & suit_mask(trump, suit)), 13
                )
            at += 13 * SUITS
        if hints:
            value = _value(state, team_of(state.seat), _played_out(local_copy(state)), 0)
            length = max(0, min(int((value + 1.2) * 10 + 0.5), _HINT_BITS))
            write_bits(out, at, bar(length), _HINT_BITS)
