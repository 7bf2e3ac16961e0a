"""Many episodes side by side, each restarting as it ends. The batched doors are built on it."""

import threading
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import psutil
from gymnasium.spaces import Box

from env500.encodings import Encoding
from env500.encodings.cards import BY_CARD, absolute_state
from env500.engine.chance import stream_key
from env500.engine.conditions import CONDITIONS, NO_CONDITIONS
from env500.engine.deal import place_deals
from env500.engine.jit import batch_kernel
from env500.engine.native import Array
from env500.engine.seats import MOST_SIDES, SEATS
from env500.engine.state import BID, STATE
from env500.envs.curriculum import deal_into_contract
from env500.envs.episodes import SETUP
from env500.envs.refusing import forbid_throw_ins
from env500.envs.settings import Settings, refuse_deal
from env500.envs.spaces import state_space
from env500.envs.stepping import STREAM, Staging, restart
from env500.game.deal import pack_deals
from env500.game.hands import REPORT
from env500.game.rules import rules_of, starting_scores, stored_scores
from env500.game.view import take
from env500.legacy.layouts import current
from env500.lookahead.outcomes import OUTCOME
from env500.support.checks import integer, seed_or_random

MOST_GAMES = 10_000_000
_BYTES_PER_GAME = 750  # two states, and the small arrays of two steps


def _require_memory(games: int, encoding: Encoding) -> None:
    """Pages are claimed only when first written, so the process would be killed much later."""
    seen = encoding.size * encoding.dtype.itemsize + len(encoding.slots)
    needed, installed = games * (_BYTES_PER_GAME + 2 * seen), psutil.virtual_memory().total
    if needed > installed:
        raise ValueError(
            f"{games:,} games need about {needed / 1e9:.1f} GB of memory, "
            f"and this machine has {installed / 1e9:.1f} GB"
        )


def observe_into(
    setup: Array, encoding: Encoding, states: Array, seats: Array, out: Array, masks: Array
) -> None:
    encoding._observe_into(states, seats, out, masks)
    if setup["must_bid"][0]:
        forbid_throw_ins(states, masks)


def state_of(encoding: Encoding, relative: bool, states: Array, seats: Array) -> Array:
    if relative:
        return encoding._state(states, seats)
    if (states["rules"]["players"] < SEATS).any():  # version 0's state has no room for three
        return encoding._state(states, np.zeros_like(seats))
    return absolute_state(states)


Seeds = int | Sequence[int | None] | None


class Matches:
    """The state of every row. Row r's episode e has the same deals in a batch of any size."""

    # What a batch pickled before it had these arguments goes on with.
    encoding: Encoding = BY_CARD
    relative_state = False
    conditions = NO_CONDITIONS

    def __init__(self, size: int, settings: Settings, seed: int | None) -> None:
        self.rules, self.setup, self.outcomes = settings.rules, settings.setup, settings.outcomes
        self.encoding, self.relative_state = settings.encoding, settings.relative_state
        self.conditions = settings.conditions
        self.size = integer("the number of games", size, 1, MOST_GAMES)
        _require_memory(self.size, self.encoding)
        self.reports = np.zeros(self.size, REPORT)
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
    def _staging(self) -> Staging:
        is_staged = len(self.conditions) or self.setup["contract_limits"][0, -1]
        return self.conditions if is_staged else None

    @property
    def arrays(self) -> tuple[Any, ...]:
        """What a stepping kernel works on."""
        given = self.setup, self.outcomes, self._staging
        return *given, self.states, self.finals, self.streams, self.reports

    def observe_into(self, states: Array, seats: Array, out: Array, masks: Array) -> None:
        observe_into(self.setup, self.encoding, states, seats, out, masks)

    def observe(self, states: Array, seats: Array) -> tuple[Array, Array]:
        """Fresh observations and masks, one for each state, as its entry in `seats` sees it."""
        observations, masks = self.encoding._empty(len(states))
        self.observe_into(states, seats.astype(np.int64), observations, masks)
        return observations, masks

    @property
    def state_space(self) -> Box:
        return state_space(self.encoding, self.relative_state, self.rules.players)

    def state(self, states: Array, seats: Array) -> Array:
        return state_of(self.encoding, self.relative_state, states, seats)

    def require_started(self) -> None:
        if not self.started:
            raise RuntimeError("call reset() first")

    def reset(self, seed: Seeds, options: Mapping[str, Any], rows: Array | None = None) -> None:
        """Start the next episode in these rows, or all. Bad arguments change nothing.

        A seed starts its first episode. With a list of seeds, each row deals as a single game
        with its seed would.
        """
        refuse_deal(self.outcomes, self.conditions, options.get("deal"))
        deals, scores = self._deals(options.get("deal")), self._scores(options.get("scores"))
        scores = stored_scores(scores)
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
        self.reports["fresh"] = False
        _restart_rows(self.setup, self.outcomes, self._staging, self.states, self.streams, rows)
        if deals is not None:
            fresh = take(self.states, rows)
            place_deals(fresh, *(part[rows] for part in deals))
            _steer_all(self.setup, fresh)
            self.states[rows] = fresh
        if options.get("scores") is not None:
            self.states["scores"][rows] = np.broadcast_to(scores, (self.size, MOST_SIDES))[rows]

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
        layouts = {"setup": SETUP, "outcomes": OUTCOME, "states": STATE, "finals": STATE}
        arrays = {name: current(state[name], layout) for name, layout in layouts.items()}
        arrays["conditions"] = current(state.get("conditions", NO_CONDITIONS), CONDITIONS)
        vars(self).update(state | arrays, lock=threading.RLock())
        self.rules = rules_of(self.setup["rules"][0])
        if episodes is not None:  # pickled when all rows shared one seed
            self.streams = np.zeros(self.size, STREAM)
            _open_streams(self.streams, state["setup"]["seed"].item(), np.arange(self.size))
            self.reports = np.zeros(self.size, REPORT)
            self.streams["episode"] = episodes
            self.seeded, self.started = True, bool(episodes[0] >= 0)

    def _deals(self, deals: Any) -> tuple[Array, Array] | None:
        if deals is None:
            return None
        if not isinstance(deals, Sequence) or isinstance(deals, str):
            cards, dealers = pack_deals([deals], self.rules.players)
            return cards.repeat(self.size, axis=0), dealers.repeat(self.size)
        if len(deals) != self.size:
            raise ValueError(
                f"give one deal, or one for each of {self.size} games, not {len(deals)}"
            )
        return pack_deals(deals, self.rules.players)

    def _scores(self, scores: Any) -> Any:
        rules, shape = self.rules, np.asarray(scores, object).shape
        if len(shape) == 2 and shape[0] == self.size:
            if isinstance(scores, np.ndarray) and scores.dtype.kind == "i":
                starting_scores(tuple(scores[0].tolist()), rules)
                for score in np.unique(scores).tolist():  # far fewer than there are games
                    starting_scores((score,) * rules.sides, rules)
                return scores
            return [starting_scores(own, rules) for own in scores]
        return starting_scores(scores, rules)


@batch_kernel
def _open_streams(streams: Array, seed: int, rows: Array) -> None:
    for row in rows:
        streams[row].key = stream_key(seed, row)
        streams[row].episode = -1


@batch_kernel
def _restart_rows(
    setups: Array, outcomes: Array, staging: Staging, states: Array, streams: Array, rows: Array
) -> None:
    for row in rows:
        restart(setups[0], outcomes, staging, states[row], streams[row])


@batch_kernel
def _steer_all(setups: Array, states: Array) -> None:
    for row in range(len(states)):
        deal_into_contract(states[row], setups[0].contract_limits)
