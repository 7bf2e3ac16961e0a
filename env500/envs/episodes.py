"""What every door shares: where an episode ends, and what it pays."""

from collections.abc import Mapping
from typing import Annotated

import numpy as np

from env500.engine.cards import HAND_SIZE
from env500.engine.jit import inline, kernel
from env500.engine.native import Array, record_dtype
from env500.engine.rule_set import RULE_SET, RuleSet
from env500.engine.scoring import TARGET, TRICK_VALUE, margin, zero_sum
from env500.engine.seats import NOBODY, side_of
from env500.engine.state import Flag, Small, State
from env500.engine.values import highest_value
from env500.envs.curriculum import KINDS, contract_limits
from env500.game.rules import RulesLike, as_rules
from env500.support.checks import flag, integer, one_of, real, shown

REWARDS = ("win", "margin", "points")
WIN, MARGIN, POINTS = range(len(REWARDS))
DEFAULT_MAX_HANDS = 100
MOST_HANDS = 10_000  # keeps every score within what an observation can state


class Setup:
    """An environment's arguments, as kernels take them."""

    max_hands: Annotated[int, np.int64]
    rules: Annotated[RuleSet, RULE_SET]
    reward: Small
    single_hand: Flag
    forfeits: Flag
    must_bid: Flag
    skip_forced: Flag
    trick_reward: Annotated[float, np.float32]  # scaled as the reward is
    contract_limits: Annotated[Array, np.int64, len(KINDS)]


SETUP = record_dtype(Setup)


def pack_setup(
    rules: RulesLike,
    episode: str,
    reward: str | None,
    illegal: str,
    max_hands: int,
    must_bid: bool = False,
    trick_reward: float = 0,
    contracts: Mapping[str, float] | None = None,
    skip_forced: bool = False,
) -> Array:
    """Check an environment's arguments."""
    single_hand = one_of("episode", episode, ("match", "hand")) == "hand"
    if reward is None:
        reward = "margin" if single_hand else "win"
    max_hands = integer("max_hands", max_hands, 1, MOST_HANDS)
    setup = np.zeros(1, SETUP)
    setup["max_hands"] = 1 if single_hand else max_hands
    setup["rules"] = as_rules(rules).packed()
    setup["reward"] = REWARDS.index(one_of("reward", reward, REWARDS))
    setup["single_hand"] = single_hand
    setup["forfeits"] = one_of("illegal", illegal, ("raise", "forfeit")) == "forfeit"
    setup["must_bid"] = flag("must_bid", must_bid)
    setup["skip_forced"] = flag("skip_forced", skip_forced)
    setup["trick_reward"] = _trick_points(trick_reward) / (1 if reward == "points" else TARGET)
    setup["contract_limits"] = contract_limits(contracts, as_rules(rules))
    return setup


def _trick_points(points: object) -> float:
    if not 0 <= (checked := real("trick_reward", points)) <= TARGET:
        raise ValueError(f"trick_reward must be from 0 to {TARGET} points, not {shown(points)}")
    return checked


@inline
def hand_reward(setup: Setup, state: State, side: int) -> float:
    """What a side earns for the hand just scored."""
    if setup.reward == MARGIN:
        return margin(state, side) / TARGET
    if setup.reward == POINTS:
        return float(state.points[side])
    return 0.0 if state.match_winner == NOBODY else zero_sum(state, 1.0, state.match_winner == side)


@inline
def forfeit_reward(setup: Setup, state: State, side: int) -> float:
    """What a side earns when the seat to act forfeits.

    The offenders get the worst result of every hand that could still have been played, so
    that forfeiting is never a way out of a bad position.
    """
    offends = side == side_of(state.rules, state.seat)
    sign = zero_sum(state, 1.0, offends)
    hands_left = setup.max_hands - state.hand_number
    tricks = sign * hands_left * HAND_SIZE * -setup.trick_reward
    worst_points = -highest_value(state.rules)
    if setup.reward == MARGIN:
        return tricks + sign * hands_left * (worst_points - TRICK_VALUE * HAND_SIZE) / TARGET
    if setup.reward == POINTS:
        return tricks + (hands_left * worst_points if offends else 0)
    return tricks - sign


@inline
def is_truncated(setup: Setup, state: State) -> bool:
    """Whether an episode that has no next hand was cut short."""
    return state.match_winner == NOBODY and not setup.single_hand


BySide = tuple[float, float, float]
"""With four players the last means nothing."""


@kernel
def hand_outcome(setups: Array, states: Array) -> tuple[BySide, bool]:
    """Each side's reward, and whether the episode is truncated if it ends here."""
    setup, state = setups[0], states[0]
    first, second = hand_reward(setup, state, 0), hand_reward(setup, state, 1)
    return (first, second, hand_reward(setup, state, 2)), is_truncated(setup, state)


@kernel
def forfeit_outcome(setups: Array, states: Array) -> BySide:
    setup, state = setups[0], states[0]
    first, second = forfeit_reward(setup, state, 0), forfeit_reward(setup, state, 1)
    return first, second, forfeit_reward(setup, state, 2)
