"""A learner's decisions, ready to learn from."""

import dataclasses
import functools
from typing import Any

import numpy as np

from env500.engine.native import Array
from env500.engine.scoring import TARGET
from env500.envs.returns import Lambdas, advantages, by_phase, fraction
from env500.game.hands import Hands
from env500.lookahead.positions import Positions
from env500.support.checks import shown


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
        gamma: float = 1.0,
        gae_lambda: Lambdas = 0.95,
    ) -> tuple[Array, Array]:
        """Advantages and returns again, from a critic's values or from rewards of your own.

        Where a rollout was cut in mid-episode, the policy's value still stands in for the rest.

        Args:
            value: one for each decision; by default, the policy's.
            reward: one for each decision; by default, the environment's.
            gamma: the discount from one of a seat's decisions to its next.
            gae_lambda: one number, or one each for `"bidding"` and `"play"`.
        """
        value = self.value if value is None else one_for_each("value", value, len(self))
        reward = self.reward if reward is None else one_for_each("reward", reward, len(self))
        lambdas = np.where(self.bidding, *by_phase(gae_lambda))
        discount = fraction("gamma", gamma)
        advantage = advantages(reward, value, self.following, self._cut_value, discount, lambdas)
        return advantage, advantage + value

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
