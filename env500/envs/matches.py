"""Many episodes side by side, each restarting as it ends. The batched doors are built on it."""

import threading
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import numpy as np
import psutil

from env500.engine.chance import draw, stream_key
from env500.engine.deal import has_next_hand, next_hand, place_deals, start_match
from env500.engine.jit import batch_kernel, inline, kernel
from env500.engine.moves import is_legal, make_move
from env500.engine.native import Array, overwrite, record_dtype
from env500.engine.seats import NOBODY, SEATS, TEAMS, team_of
from env500.engine.state import BID, OVER, STATE, State
from env500.envs.episodes import Setup, forfeit_reward, hand_reward, is_truncated
from env500.envs.outcomes import deal_from_table, refuse_deal_with_table, settle_from_table
from env500.game.checks import integer, seed_or_random
from env500.game.deal import pack_deals
from env500.game.rules import Rules, starting_scores
from env500.game.view import take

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


class Stream:
    """Where a row's deals come from."""

    key: Annotated[int, np.int64]
    episode: Annotated[int, np.int64]


STREAM = record_dtype(Stream)
Seeds = int | Sequence[int | None] | None


class Matches:
    """The state of every row. Row r's episode e has the same deals in a batch of any size."""

    def __init__(self, size: int, setup: Array, seed: int | None, outcomes: Array) -> None:
        self.outcomes = outcomes
        self.size = integer("the number of games", size, 1, MOST_GAMES)
        _require_memory(self.size)
        self.setup = setup
        self.states = np.zeros(self.size, STATE)
        self.finals = np.zeros(self.size, STATE)  # how each row's last episode ended
        self.streams = np.zeros(self.size, STREAM)
        self.started = False
        self.seeded = seed is not None
        if self.seeded:
            _open_streams(self.streams, seed_or_random(seed), np.arange(self.size))
        self.lock = threading.RLock()
        """Held around every use, since kernels let other threads run and trust what they read."""

    @property
    def arrays(self) -> tuple[Array, ...]:
        """What a stepping kernel works on."""
        return self.setup, self.outcomes, self.states, self.finals, self.streams

    def require_started(self) -> None:
        if not self.started:
            raise RuntimeError("call reset() first")

    def reset(self, seed: Seeds, options: Mapping[str, Any], rows: Array | None = None) -> None:
        """Start the next episode in these rows, or all. Bad arguments change nothing.

        A seed starts its first episode. With a list of seeds, each row deals as a single game
        with its seed would.
        """
        refuse_deal_with_table(self.outcomes, options.get("deal"))
        deals, scores = self._deals(options.get("deal")), self._scores(options.get("scores"))
        seeds = self._checked(seed)
        if rows is None:
            rows = np.arange(self.size)
        else:
            self.require_started()

        if not self.seeded:  # only now, so that copies of an unseeded batch deal different cards
            _open_streams(self.streams, seed_or_random(None), rows)
        if isinstance(seeds, int):
            _open_streams(self.streams, seeds, rows)
        elif seeds is not None:
            for row in rows.tolist():
                if (own := seeds[row]) is not None:
                    self.streams[row] = stream_key(own, 0), -1
        self.seeded = self.started = True

        self.finals["phase"][rows] = BID  # no episode has ended since
        _restart_rows(self.setup, self.outcomes, self.states, self.streams, rows)
        if deals is not None:
            fresh = take(self.states, rows)
            place_deals(fresh, *(part[rows] for part in deals))
            self.states[rows] = fresh
        self.states["scores"][rows] = np.broadcast_to(scores, (self.size, TEAMS))[rows]

    def _checked(self, seed: Seeds) -> int | list[int | None] | None:
        if not isinstance(seed, list | tuple):
            return None if seed is None else seed_or_random(seed)
        if len(seed) != self.size:
            raise ValueError(
                f"give one seed, or one for each of {self.size} games, not {len(seed)}"
            )
        return [None if own is None else seed_or_random(own) for own in seed]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "lock"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        episodes = state.pop("episodes", None)
        vars(self).update(state, lock=threading.RLock())
        if episodes is not None:  # pickled when all rows shared one seed
            self.streams = np.zeros(self.size, STREAM)
            _open_streams(self.streams, self.setup["seed"].item(), np.arange(self.size))
            self.streams["episode"] = episodes
            self.seeded, self.started = True, bool(episodes[0] >= 0)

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


@batch_kernel
def _open_streams(streams: Array, seed: int, rows: Array) -> None:
    for row in rows:
        streams[row].key = stream_key(seed, row)
        streams[row].episode = -1


@inline
def restart(setup: Setup, outcomes: Array, state: State, stream: Stream) -> None:
    stream.episode += 1
    overwrite(state.rules, setup.rules)
    start_match(state, draw(stream.key, stream.episode))
    deal_from_table(state, outcomes)


@batch_kernel
def _restart_rows(
    setups: Array, outcomes: Array, states: Array, streams: Array, rows: Array
) -> None:
    for row in rows:
        restart(setups[0], outcomes, states[row], streams[row])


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
