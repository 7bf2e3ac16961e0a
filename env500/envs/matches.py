"""Many episodes side by side, each restarting as it ends. The batched doors are built on it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import psutil

from env500.engine.chance import match_key
from env500.engine.deal import has_next_hand, next_hand, place_deals, start_match
from env500.engine.jit import batch_kernel, inline, kernel
from env500.engine.moves import is_legal, make_move
from env500.engine.native import Array, overwrite
from env500.engine.seats import NOBODY, SEATS, team_of
from env500.engine.state import BID, OVER, STATE, State
from env500.envs.episodes import Setup, forfeit_reward, hand_reward, is_truncated
from env500.envs.outcomes import deal_from_table, refuse_deal_with_table, settle_from_table
from env500.game.checks import integer, seed_or_random
from env500.game.deal import pack_deals
from env500.game.rules import Rules, starting_scores

MOST_GAMES = 10_000_000
_BYTES_PER_GAME = 2_300  # two states, and the arrays of two steps
RUNNING, TERMINATED, TRUNCATED = range(3)


def _require_memory(games: int) -> None:
    """Pages are claimed only when first written, so the process would be killed much later."""
    needed, installed = games * _BYTES_PER_GAME, psutil.virtual_memory().total
    if needed > installed:
        raise ValueError(
            f"{games:,} games need about {needed / 1e9:.1f} GB of memory, "
            f"and this machine has {installed / 1e9:.1f} GB"
        )


class Matches:
    """The state of every row. Row r's episode e has the same deals in a batch of any size."""

    def __init__(self, size: int, setup: Array, seed: int | None, outcomes: Array) -> None:
        self.outcomes = outcomes
        self.size = integer("the number of games", size, 1, MOST_GAMES)
        _require_memory(self.size)
        self.setup = setup
        self.setup["seed"] = seed_or_random(seed)
        self.states = np.zeros(self.size, STATE)
        self.finals = np.zeros(self.size, STATE)  # how each row's last episode ended
        self.episodes = np.full(self.size, -1, np.int64)

    @property
    def arrays(self) -> tuple[Array, ...]:
        """What a stepping kernel works on."""
        return self.setup, self.outcomes, self.states, self.finals, self.episodes

    def require_started(self) -> None:
        if self.episodes[0] < 0:
            raise RuntimeError("call reset() first")

    def reset(self, seed: int | None, options: Mapping[str, Any]) -> None:
        """Start every row's next episode, or with a seed its first. Bad options change nothing."""
        refuse_deal_with_table(self.outcomes, options.get("deal"))
        deals, scores = self._deals(options.get("deal")), self._scores(options.get("scores"))
        if seed is not None:
            self.setup["seed"] = seed_or_random(seed)
            self.episodes[:] = -1
        self.finals["phase"] = BID  # no episode has ended since
        _restart_all(self.setup, self.outcomes, self.states, self.episodes)
        if deals is not None:
            place_deals(self.states, *deals)
        self.states["scores"] = scores

    def _deals(self, deals: Any) -> tuple[Array, Array] | None:
        if deals is None:
            return None
        if not isinstance(deals, Sequence) or isinstance(deals, str):
            cards, dealers = pack_deals([deals])
            return cards.repeat(self.size, axis=0), dealers.repeat(self.size)
        if len(deals) != self.size:
            raise ValueError(
                f"give one deal, or one for each of {self.size} games, not {len(deals)}"
            )
        return pack_deals(deals)

    def _scores(self, scores: Any) -> Any:
        if scores is None:
            return 0
        rules = Rules._unpack(self.setup["rules"][0])
        if np.asarray(scores, object).shape == (self.size, 2):
            return [starting_scores(pair, rules) for pair in scores]
        return starting_scores(scores, rules)


@inline
def restart(setup: Setup, outcomes: Array, state: State, episodes: Array, row: int) -> None:
    episodes[row] += 1
    overwrite(state.rules, setup.rules)
    start_match(state, match_key(setup.seed, row, episodes[row]))
    deal_from_table(state, outcomes)


@batch_kernel
def _restart_all(setups: Array, outcomes: Array, states: Array, episodes: Array) -> None:
    for row in range(len(states)):
        restart(setups[0], outcomes, states[row], episodes, row)


@inline
def advance(setup: Setup, outcomes: Array, state: State, action: int, rewards: Array) -> int:
    """Make a move, add what it pays to each seat's reward, and say whether the episode ended.

    The action must be legal unless the setup allows forfeits.
    """
    if setup.forfeits and not is_legal(state, action):
        return _forfeit(setup, state, rewards)
    make_move(state, action)
    settle_from_table(state, outcomes)
    return RUNNING if state.phase != OVER else _close_hand(setup, outcomes, state, rewards)


@kernel
def _close_hand(setup: Setup, outcomes: Array, state: State, rewards: Array) -> int:
    for seat in range(SEATS):
        rewards[seat] += hand_reward(setup, state, team_of(seat))
    if has_next_hand(state, setup.max_hands):
        next_hand(state)
        deal_from_table(state, outcomes)
        return RUNNING
    return TRUNCATED if is_truncated(setup, state) else TERMINATED


@kernel
def _forfeit(setup: Setup, state: State, rewards: Array) -> int:
    for seat in range(SEATS):
        rewards[seat] += forfeit_reward(setup, state, team_of(seat))
    state.phase = OVER
    state.seat = NOBODY
    return TERMINATED
