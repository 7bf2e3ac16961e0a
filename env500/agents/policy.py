"""A policy over arrays as an agent."""

import copy
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from env500 import encodings
from env500.agents.base import Agent, many_views, turns_of, warn_of_unmet_rules
from env500.agents.chances import checked_temperature, draw_actions, one_hot
from env500.encodings import Encoding
from env500.encodings.encoding import check_rules
from env500.engine.actions import ACTION_COUNT
from env500.engine.jit import batch_kernel
from env500.engine.moves import legal_set
from env500.engine.native import Array, count, first_bit
from env500.game.rules import Rules, as_rules, rules_in, rules_text
from env500.game.view import Views, take
from env500.support.checks import has_method, shown

Policy = Callable[..., Any]
_ROWS_AT_ONCE = 1024  # stays within the processor's cache
_ASKED = -1


def consult(policy: Policy, observation: Array, mask: Array, *more: Array) -> tuple[Array, Any]:
    """A policy's logits, checked, and its values if it gives any."""
    try:
        answer = policy(observation, mask, *more)
    except TypeError as error:
        if error.__traceback__ and error.__traceback__.tb_next:  # from within the policy
            raise
        given = ", ".join(["observation", "action_mask", *["state"] * len(more)])
        raise TypeError(f"a policy must take ({given}): {error}") from None
    logits, values = answer if isinstance(answer, tuple) and len(answer) == 2 else (answer, None)
    try:
        logits = np.ascontiguousarray(from_tensor(logits), np.float32)
    except (OverflowError, RuntimeError, TypeError, ValueError):
        raise TypeError(
            f"a policy returns logits, or (logits, values), as arrays, not {shown(answer)}"
        ) from None
    if logits.shape != mask.shape:
        raise ValueError(
            f"the policy's logits have shape {logits.shape}, not {mask.shape}: "
            "it needs a row for each observation, and a column for each slot"
        )
    return logits, from_tensor(values)


def from_tensor(value: Any) -> Any:
    """A torch tensor as a NumPy array, whatever its device, precision and gradient."""
    return value.detach().cpu().float().numpy() if has_method(value, "detach") else value


def diverged(logits: Array, mask: Array, row: int) -> ValueError:
    return ValueError(
        f"the policy's logits for the legal slots of row {row} are "
        f"{shown(logits[row, mask[row] != 0].tolist())}: the network may have diverged"
    )


class PolicyAgent(Agent):
    """Makes the legal move that a policy scores highest, or draws one from its softmax.

    Args:
        policy: a function of `(observation, action_mask)`, as a `Collector` takes, that returns
            logits with a column for each slot, or `(logits, values)`, as arrays or tensors.
        encoding: the one that it was trained on.
        name: what tables of results call it.
        temperature: at 0 it makes the best move. Above that it draws, by the view's seed, from the
            softmax of the logits over this number. At 1 it plays as it did in a `Collector`.
    """

    temperature: float = 0.0
    deals_per_task = 512
    knows_only_ten_cards = False  # though it met too many rules for `trained_on` to list
    _warned_of: frozenset[Rules] = frozenset()

    def __init__(
        self,
        policy: Policy,
        encoding: Encoding | str = "roles",
        name: str = "policy",
        *,
        temperature: float = 0.0,
    ) -> None:
        if not callable(policy) or isinstance(policy, type):
            raise TypeError(f"a policy is a function of arrays, not {shown(policy)}")
        if not isinstance(name, str):
            raise TypeError(f"name must be text, not {shown(name)}")
        self._policy, self._encoding, self.name = policy, encodings.get(encoding), name
        self.temperature = checked_temperature(temperature)

    def act(self, views: Views) -> Array:
        if self.temperature:
            return draw_actions(views, self.probabilities(views))
        actions = np.empty(len(many_views(views)), np.int64)
        for rows, asked, _, _, best in self._scored(views, actions):
            actions[rows] = self._encoding.kernels.actions_in(asked, best)
        return actions

    def probabilities(self, views: Views) -> Array:
        actions = np.empty(len(many_views(views)), np.int64)
        chances = np.zeros((len(views), ACTION_COUNT))
        for rows, asked, mask, logits, best in self._scored(views, actions):
            at, slots = np.divmod(np.flatnonzero(mask != 0), mask.shape[1])
            behind = logits[at, slots].astype(float) - logits[at, best[at]]
            with np.errstate(over="ignore"):  # near a temperature of 0
                odds = np.exp(behind / (self.temperature or 1))
            moves = self._encoding.kernels.list_actions(asked)[at, slots]
            chances[rows[at], moves] = odds / np.bincount(at, odds)[at]
            actions[rows] = _ASKED
        forced = np.flatnonzero(actions != _ASKED)
        chances[forced, actions[forced]] = 1
        return chances

    def strategy(self, views: Views) -> Array:
        return self.probabilities(views) if self.temperature else one_hot(self.act(views))

    @property
    def draws_moves(self) -> bool:
        return self.temperature > 0

    def tempered(self, temperature: float) -> Agent:
        agent = copy.copy(self)
        agent.temperature = temperature
        plain_name = self.name.removesuffix(f"@{self.temperature:g}")
        agent.name = f"{plain_name}@{temperature:g}"
        return agent

    def check_rules(self, rules: Rules) -> None:
        check_rules(self._encoding, rules, self.name)

    def warnings_for(self, rules: Rules) -> list[str]:
        is_too_small = self.knows_only_ten_cards and rules.is_small
        if not (self.trained_on or is_too_small) or rules in self._warned_of:
            return []
        self._warned_of |= {rules}
        if rules in map(as_rules, self.trained_on):
            return []
        met = " and ".join(map(repr, self.trained_on)) or "of the full game"
        return [
            f"{self.name} was trained under the rules {met} "
            f"and never met {rules_text(rules)!r}: it will play legally, but may play badly"
        ]

    def _logits(self, observation: Array, action_mask: Array) -> Any:
        return self._policy(observation, action_mask)

    def _scored(self, views: Views, actions: Array) -> Iterator[tuple[Array, ...]]:
        """Fill in the forced moves, and yield the rest a few at a time.

        Each part is their rows, views, masks and logits, and the best legal slot of each.
        """
        packed = turns_of(views)
        for rules in rules_in(packed):
            warn_of_unmet_rules([self], rules)
        unforced = np.empty(len(views), np.int64)
        unforced = unforced[: _find_unforced(packed, actions, unforced)]
        for start in range(0, len(unforced), _ROWS_AT_ONCE):
            rows = unforced[start : start + _ROWS_AT_ONCE]
            asked, best = take(packed, rows), np.empty(len(rows), np.int64)
            observation, mask = self._encoding.kernels.observe(asked, asked["viewer"])
            logits, _ = consult(self._logits, observation, mask)
            if (row := _find_best(logits, mask, best)) >= 0:
                raise diverged(logits, mask, row)
            yield rows, asked, mask, logits, best


@batch_kernel
def _find_unforced(views: Array, actions: Array, rows: Array) -> int:
    found = 0
    for row in range(len(views)):
        first, legal = legal_set(views[row])
        actions[row] = first + first_bit(legal)
        rows[found] = row
        found += count(legal) > 1
    return found


@batch_kernel
def _find_best(logits: Array, masks: Array, best: Array) -> int:
    """Returns a row with a NaN or no finite best among its legal slots, or -1."""
    for row in range(len(masks)):
        greatest = -np.inf
        for slot in range(masks.shape[1]):
            if masks[row, slot] and not logits[row, slot] <= greatest:
                best[row], greatest = slot, logits[row, slot]
                if not greatest < np.inf:
                    return row
        if greatest == -np.inf:
            return row
    return -1
