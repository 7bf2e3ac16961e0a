"""A learner's decisions, ready to learn from, each with the return of its own seat."""

import dataclasses
import functools
from collections.abc import Mapping
from typing import Any

import numpy as np

from env500.engine.jit import batch_kernel
from env500.engine.native import Array
from env500.engine.scoring import TARGET
from env500.game.hands import Hands
from env500.lookahead.positions import Positions
from env500.support.checks import one_of, real, shown

LAST, OPEN = -1, -2
"""In place of a seat's next decision: the episode ended first, or the rollout did."""
NO_HAND = -1
Lambdas = float | Mapping[str, float]


def fraction(name: str, value: object) -> float:
    if not 0 <= (checked := real(name, value)) <= 1:
        raise ValueError(f"{name} must be from 0 to 1, not {shown(value)}")
    return checked


def by_phase(gae_lambda: Lambdas) -> tuple[float, float]:
    """For calls, and for discards and plays."""
    if not isinstance(gae_lambda, Mapping):
        return fraction("gae_lambda", gae_lambda), fraction("gae_lambda", gae_lambda)
    for phase in gae_lambda:
        one_of("phase in gae_lambda", phase, ("bidding", "play"))
    if len(gae_lambda) != 2:
        raise ValueError('gae_lambda must be one number, or one each for "bidding" and "play"')
    return fraction("gae_lambda", gae_lambda["bidding"]), fraction("gae_lambda", gae_lambda["play"])


def link_decisions(
    games: Array, seats: Array, paid: Array, ended: Array, closed: Array
) -> tuple[Array, Array, Array]:
    """Each decision's reward, its seat's next decision, and its hand.

    Decisions come in the order that they were made. Each has what all the seats were `paid`
    before that game's next one, whether the episode `ended`, and the first hand that `closed`.
    """
    size = int(games.max(initial=-1)) + 1
    owed = np.zeros((size, paid.shape[1]), np.float32)
    upcoming = np.full((size, paid.shape[1]), OPEN, np.int64)
    current_hand = np.full(size, NO_HAND, np.int64)
    reward = np.empty(len(games), np.float32)
    following, hands = np.empty((2, len(games)), np.int64)
    _link(games, seats, paid, ended, closed, owed, upcoming, current_hand, reward, following, hands)
    return reward, following, hands


@batch_kernel
def _link(
    games: Array,
    seats: Array,
    paid: Array,
    ended: Array,
    closed: Array,
    owed: Array,
    upcoming: Array,
    current_hand: Array,
    reward: Array,
    following: Array,
    hands: Array,
) -> None:
    for index in range(len(games) - 1, -1, -1):
        game, seat = games[index], seats[index]
        for each in range(paid.shape[1]):
            if ended[index]:
                owed[game, each] = 0
                upcoming[game, each] = LAST
            owed[game, each] += paid[index, each]
        if closed[index] != NO_HAND or ended[index]:
            current_hand[game] = closed[index]
        reward[index] = owed[game, seat]
        following[index] = upcoming[game, seat]
        hands[index] = current_hand[game]
        owed[game, seat] = 0
        upcoming[game, seat] = index


def advantages(
    reward: Array, value: Array, following: Array, cut_value: Array, gamma: float, lambdas: Array
) -> Array:
    """Generalised advantage estimates. `cut_value` stands in for what an OPEN decision led to."""
    out = np.empty(len(reward), np.float32)
    _run_backwards(reward, value, following, cut_value, gamma, lambdas, out)
    return out


@batch_kernel
def _run_backwards(
    reward: Array,
    value: Array,
    following: Array,
    cut_value: Array,
    gamma: float,
    lambdas: Array,
    out: Array,
) -> None:
    for index in range(len(reward) - 1, -1, -1):
        after = following[index]
        to_come = cut_value[index] if after < 0 else value[after] + lambdas[index] * out[after]
        out[index] = reward[index] + gamma * to_come - value[index]


@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class Rollout:
    """Decisions in the order that they were made, with one entry in each array for each."""

    observation: Array
    action_mask: Array
    action: Array
    """The slot that was taken."""
    log_prob: Array
    """Of that slot, under the policy as it was."""
    value: Array
    """What the policy expected, or 0 if it gave no values."""
    reward: Array
    """All that the seat was paid from this decision up to its own next one."""
    advantage: Array
    """The generalised advantage estimate along the seat's own decisions."""
    returns: Array
    """`advantage + value`, the target for a value function. At `gae_lambda=1` it is the
    discounted sum of the seat's rewards to the end of the episode."""
    bidding: Array
    """True for a call, and False for a discard or a play."""
    seat: Array
    game: Array
    """Which of the collector's games it was made in."""
    following: Array
    """The index of the seat's next decision: -1 if the episode ended first, and -2 if that
    decision is held back for the next rollout."""
    hand: Array
    """The index of its hand in `hands`, or -1 if that did not end in this rollout."""
    hands: Hands
    """Every hand that ended while the rollout was collected."""
    positions: Positions
    """The whole game at each decision, for a critic or a teacher."""
    _cut_value: Array
    gamma: float = 1.0
    """The collector's."""
    gae_lambda: Lambdas = 0.95
    """The collector's."""
    lineup: Array = dataclasses.field(kw_only=True)
    """Who sat at its table: an index into `lineups`, and into the collector's lists."""
    lineups: tuple[tuple[str, ...], ...] = ()
    """For each line-up, the name of the agent at each seat. The policy's is `"self"`."""

    @functools.cached_property
    def hand_lineup(self) -> Array:
        """The `lineup` of each of `hands`, or -1 if the rollout has no decision from that hand."""
        lineups = np.full(len(self.hands) + 1, -1)  # the last is for a `hand` of -1
        lineups[self.hand] = self.lineup
        return lineups[:-1]

    @functools.cached_property
    def margin(self) -> Array:
        """Its side's margin on the hand, over 500, or 0 if that has not ended."""
        margins = np.pad(self.hands.margins, ((0, 1), (0, 0)))  # the last is for a `hand` of -1
        lead = margins[self.hand, self.seat % margins.shape[1]]
        margin: Array = (lead / TARGET).astype(np.float32)
        return margin

    def estimate(
        self,
        value: Any = None,
        reward: Any = None,
        gamma: float | None = None,
        gae_lambda: Lambdas | None = None,
    ) -> tuple[Array, Array]:
        """Advantages and returns again, from a critic's values or from rewards of your own.

        Where a rollout was cut in mid-episode, the policy's value still stands in for the rest.

        Args:
            value: one for each decision; by default, the policy's.
            reward: one for each decision; by default, the environment's.
            gamma: the discount from one of a seat's decisions to its next; by default, the
                collector's.
            gae_lambda: one number, or one each for `"bidding"` and `"play"`; likewise.
        """
        value = self.value if value is None else one_for_each("value", value, len(self))
        reward = self.reward if reward is None else one_for_each("reward", reward, len(self))
        lambdas = np.where(
            self.bidding, *by_phase(self.gae_lambda if gae_lambda is None else gae_lambda)
        )
        discount = fraction("gamma", self.gamma if gamma is None else gamma)
        advantage = advantages(reward, value, self.following, self._cut_value, discount, lambdas)
        return advantage, advantage + value

    def __setstate__(self, state: dict[str, Any]) -> None:
        unknown = {"lineup": np.full(len(state["action"]), -1)}  # as earlier releases pickled it
        vars(self).update(unknown | state)

    def __len__(self) -> int:
        return len(self.action)

    def __repr__(self) -> str:
        return f"<rollout of {len(self):,} decisions, in which {len(self.hands):,} hands ended>"


def one_for_each(name: str, values: Any, size: int) -> Array:
    """Finite numbers as kernels take them. A network's column of them will do."""
    try:
        with np.errstate(over="ignore"):  # the infinity is refused below
            array = np.array(values, np.float32)
    except (OverflowError, RuntimeError, TypeError, ValueError):
        raise TypeError(f"{name} must be an array of numbers, not {shown(values)}") from None
    if array.shape not in ((size,), (size, 1)):
        raise ValueError(f"{name} must have shape ({size},), not {array.shape}")
    if not np.isfinite(array).all():
        raise ValueError(f"{name} holds a NaN or an infinity: the network may have diverged")
    return array.reshape(size)
