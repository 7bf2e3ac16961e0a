"""One step of an episode, as kernels. Every environment is built on these."""

from typing import Annotated

import numpy as np

from env500.engine.actions import PASS, is_misere
from env500.engine.chance import draw
from env500.engine.conditions import force_calls, set_scene
from env500.engine.deal import has_next_hand, next_hand, start_match
from env500.engine.jit import inline, kernel
from env500.engine.moves import in_set, legal_set, make_move
from env500.engine.native import Array, count, first_bit, overwrite, record_dtype
from env500.engine.play import bidders_tricks, is_attacking, tricks_played
from env500.engine.scoring import zero_sum
from env500.engine.seats import NOBODY, side_of
from env500.engine.state import OVER, State
from env500.envs.curriculum import deal_into_contract, is_last_chance
from env500.envs.episodes import Setup, forfeit_reward, hand_reward, is_truncated
from env500.game.hands import Report, write_report
from env500.lookahead.outcomes import deal_from_table, settle_from_table

RUNNING, TERMINATED, TRUNCATED = range(3)

Staging = Array | None
"""A scenario's conditions, in one row or none. Where `contracts` stages no hand either it may be
None, and then neither is compiled, which halves the first start."""


class Stream:
    """Where a row's deals come from."""

    key: Annotated[int, np.int64]
    episode: Annotated[int, np.int64]


STREAM = record_dtype(Stream)


@inline
def allowed_set(setup: Setup, state: State) -> tuple[int, int]:
    """As `legal_set`, less the pass that `must_bid` forbids."""
    first, bits = legal_set(state)
    return first, bits & ~(int(setup.must_bid and is_last_chance(state)) << PASS)


@inline
def is_allowed(setup: Setup, state: State, action: int) -> bool:
    first, bits = allowed_set(setup, state)
    return in_set(first, bits, action)


@inline
def begin_hand(setup: Setup, outcomes: Array, staging: Staging, state: State) -> None:
    """What the setup does to a hand that has just been dealt."""
    deal_from_table(state, outcomes)
    if staging is not None:
        deal_into_contract(state, setup.contract_limits)


@inline
def begin_match(setup: Setup, outcomes: Array, staging: Staging, state: State) -> None:
    """The same for an episode's first hand, which may have a scenario."""
    if staging is not None:
        for conditions in staging:
            set_scene(conditions, state)
    begin_hand(setup, outcomes, staging, state)
    if staging is not None:
        for conditions in staging:
            force_calls(conditions, state)


@inline
def restart(setup: Setup, outcomes: Array, staging: Staging, state: State, stream: Stream) -> None:
    stream.episode += 1
    overwrite(state.rules, setup.rules)
    start_match(state, draw(stream.key, stream.episode))
    begin_match(setup, outcomes, staging, state)


@kernel
def _skip_forced(state: State) -> None:
    first, bits = legal_set(state)
    while count(bits) == 1:
        make_move(state, first + first_bit(bits))
        first, bits = legal_set(state)


@inline
def _bidders_lead(state: State) -> int:
    return 2 * bidders_tricks(state) - tricks_played(state)


@inline
def play_move(setup: Setup, outcomes: Array, state: State, action: int, rewards: Array) -> None:
    """Make a legal move and any that are to be skipped, and pay for the tricks that they win."""
    lead = _bidders_lead(state) if setup.trick_reward else 0
    make_move(state, action)
    if setup.skip_forced:
        _skip_forced(state)
    if setup.trick_reward and not is_misere(state.contract):
        earned = setup.trick_reward * (_bidders_lead(state) - lead)
        for seat in range(len(rewards)):
            rewards[seat] += zero_sum(state, earned, is_attacking(state, seat))
    settle_from_table(state, outcomes)


@inline
def pay_hand(setup: Setup, state: State, rewards: Array) -> None:
    for seat in range(len(rewards)):
        rewards[seat] += hand_reward(setup, state, side_of(state.rules, seat))


@inline
def advance(
    setup: Setup,
    outcomes: Array,
    staging: Staging,
    state: State,
    action: int,
    rewards: Array,
    report: Report,
) -> int:
    """Make a move, add what it pays to each seat's reward, and say whether the episode ended.

    The action must be allowed, unless the setup has forfeits.
    """
    if setup.forfeits and not is_allowed(setup, state, action):
        return forfeit(setup, state, rewards)
    play_move(setup, outcomes, state, action, rewards)
    if state.phase != OVER:
        return RUNNING
    return _close_hand(setup, outcomes, staging, state, rewards, report)


@kernel
def _close_hand(
    setup: Setup, outcomes: Array, staging: Staging, state: State, rewards: Array, report: Report
) -> int:
    pay_hand(setup, state, rewards)
    write_report(state, report)
    if has_next_hand(state, setup.max_hands):
        next_hand(state)
        begin_hand(setup, outcomes, staging, state)
        return RUNNING
    return TRUNCATED if is_truncated(setup, state) else TERMINATED


@kernel
def forfeit(setup: Setup, state: State, rewards: Array) -> int:
    for seat in range(len(rewards)):
        rewards[seat] += forfeit_reward(setup, state, side_of(state.rules, seat))
    state.phase = OVER
    state.seat = NOBODY
    return TERMINATED
