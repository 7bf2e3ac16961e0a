"""Many games side by side. Every environment but PettingZoo's is built on this."""

import functools
import threading
from collections.abc import Callable, Sequence
from copy import deepcopy
from typing import Any, NamedTuple, Self

import numpy as np
import psutil

from env500.encodings import Encoding
from env500.engine.jit import unchecked
from env500.engine.native import Array
from env500.engine.state import BID, STATE
from env500.envs.actions import no_such_slot, refused
from env500.envs.episodes import (
    fix_first_hands,
    no_decision,
)
from env500.envs.lineups import Lineup, OtherPlayers, Seats, Shares, paired
from env500.envs.settings import PICKLE_VERSION, Settings
from env500.envs.stepping import (
    AGENT,
    LEARNER_ALONE,
    LEARNER_AMONG_AGENTS,
    PROGRESS,
    GameArrays,
    Payout,
    first_refused,
    move_rows,
    note_turns,
    open_streams,
    restart_rows,
)
from env500.game.hands import REPORT, Hands, hands_from
from env500.game.notation import action_array
from env500.game.rules import Rules
from env500.game.view import take
from env500.legacy.environments import upgraded_games
from env500.legacy.layouts import current
from env500.support.checks import integer, seed_or_random
from env500.support.files import check_version
from env500.support.threads import in_chunks

Seeds = int | Sequence[int | None] | None

MOST_GAMES = 10_000_000
_BYTES_PER_GAME = 800  # two states, and the small arrays of two steps
_CHUNK = 2048  # games that are moved and then observed while they are in the processor's cache


class Step(NamedTuple):
    """Every game after a step. A game that ended shows the start of its next episode."""

    observation: Array
    """(n, the encoding's size), for the seat to act."""
    action_mask: Array
    """(n, slots) int8."""
    seat: Array
    """(n,) int64: the seat to act."""
    rewards: Array
    """(n, players) float32: what the step paid each seat."""
    terminated: Array
    """(n,) bool."""
    truncated: Array
    """(n,) bool."""


class Games:
    """Games that each wait at the learner's next decision, and restart as they end.

    An episode in which the learner has no decision is passed over. A row's episodes have the same
    deals among any number of games.
    """

    def __init__(
        self,
        size: int,
        seed: int | None,
        settings: Settings,
        lineups: Sequence[Lineup],
        seat: int = 0,
    ) -> None:
        self.seat = integer("seat", seat, 0, settings.rules.players - 1)
        self._allocate(integer("the number of games", size, 1, MOST_GAMES), settings)
        self._is_seeded = seed is not None
        if self._is_seeded:
            open_streams(self._arrays.progress, seed_or_random(seed), self.rows)
        self.set_lineups(lineups)

    def _allocate(self, size: int, settings: Settings) -> None:
        _require_memory(size, settings.encoding)
        self.size = size
        self.settings = settings
        self.rows = np.arange(size)
        self.states = np.zeros(size, STATE)
        self.finals = np.zeros(size, STATE)
        self._arrays = GameArrays(
            settings.setup,
            settings.outcomes,
            settings.staging,
            self.states,
            self.finals,
            progress=np.zeros(size, PROGRESS),
            unpaid=np.zeros((size, settings.rules.players), np.float32),
            reports=np.zeros(size, REPORT),
            seats=np.zeros(size, np.int8),
            allowed=np.zeros(size, np.int64),
            orders=np.zeros(size, np.uint8),
        )
        self._report_bytes = self._arrays.reports.view(np.uint8)  # far quicker to copy
        self._ended: list[bytes] = []
        self.lock = threading.RLock()
        """Held around every use, since kernels let other threads run and trust what they read."""
        self._is_started = False
        self._is_waiting = False  # not after an agent has failed, leaving games between decisions

    @property
    def others(self) -> OtherPlayers:
        return self._others

    def set_lineups(self, lineups: Sequence[Lineup]) -> None:
        """Share the games among line-ups, from their next moves on."""
        others = OtherPlayers.seated(lineups, self.settings.rules, self.size, self.seat)
        with self.lock:
            self._others = others

    def reset(self, seed: Seeds, options: object, rows: Array | None = None) -> None:
        """Start the next episode in these rows, or in all. Bad arguments change nothing.

        A seed starts its first episode. With a list of seeds, each row deals as a single game
        with its seed would.
        """
        first_hands = self.settings.first_hands(options, self.size)
        seeds = self._checked(seed)
        if rows is None:
            rows = self.rows
        else:
            self.require_started()
        with self.lock:
            self._is_waiting = False
            self._seed(seeds, rows)
            self.finals["phase"][rows] = BID  # no episode has ended since
            restart_rows(self._arrays, rows)
            fix_first_hands(self.settings, self.states, rows, first_hands)
            note_turns(self._arrays)
            self._is_started = True
            self._ended = []
            self._play_on(self.new_payout())

    def _checked(self, seed: Seeds) -> int | list[int | None] | None:
        if not isinstance(seed, list | tuple):
            return None if seed is None else seed_or_random(seed)
        if len(seed) != self.size:
            raise ValueError(
                f"give one seed, or one for each of {self.size} games, not {len(seed)}"
            )
        return [None if own is None else seed_or_random(own) for own in seed]

    def _seed(self, seeds: int | list[int | None] | None, rows: Array) -> None:
        progress = self._arrays.progress
        if not self._is_seeded:  # only now, so that copies of unseeded games deal different cards
            open_streams(progress, seed_or_random(None), rows)
            self._is_seeded = True
        if isinstance(seeds, int):
            open_streams(progress, seeds, rows)
        elif seeds is not None:
            for row in rows.tolist():
                if (own := seeds[row]) is not None:
                    open_streams(progress[row:], own, self.rows[:1])

    def require_started(self) -> None:
        if not self._is_started:
            raise RuntimeError("call reset() first")

    def actions_in(self, slots: object, rows: Array | None = None, threads: int = 1) -> Array:
        """The actions in a slot for every game, of which only `rows` are used, if given.

        The first that is refused raises an error. Only a real slot forfeits.
        """
        self.require_waiting()
        encoding, states, allowed = self.settings.encoding, self.states, self._arrays.allowed
        chosen, orders = action_array(slots, self.size), self._arrays.orders
        if rows is not None:
            states = take(states, rows)
            chosen, allowed, orders = chosen[rows], allowed[rows], orders[rows]
        actions = np.empty(len(chosen), np.int64)

        def read(start: int, stop: int) -> None:
            part = slice(start, stop)
            actions[part] = encoding.kernels.actions_in(states[part], chosen[part], orders[part])

        if threads > 1:
            in_chunks(read, len(chosen), threads, 2 * _CHUNK)
        else:
            actions = encoding.kernels.actions_in(states, chosen, orders)
        index = first_refused(allowed, actions)
        if index < 0:
            return actions
        numbers = self.rows if rows is None else rows
        for unknown in np.flatnonzero((chosen < 0) | (chosen >= len(encoding.slots))):
            raise no_such_slot(encoding, int(chosen[unknown]), f"row {numbers[unknown]}: ")
        if not self.settings.forfeits:
            raise refused(encoding, take(states, [index]), chosen[index], f"row {numbers[index]}: ")
        return actions

    def allows(self, actions: Array) -> bool:
        """Whether an action for every game is allowed."""
        return first_refused(self._arrays.allowed, actions) < 0

    def require_waiting(self) -> None:
        if not self._is_waiting:
            raise RuntimeError("call reset() first")

    def move(self, rows: Array, actions: Array, payout: Payout) -> None:
        """Make the learner's allowed moves in some rows, and then everybody else's.

        Both arrays must be contiguous int64, and the payout new.
        """
        self._is_waiting = False
        mover = LEARNER_AMONG_AGENTS if self._others.have_moves else LEARNER_ALONE
        self._ended = [self._make(payout, rows, actions, mover)]
        self._play_on(payout)

    def _play_on(self, payout: Payout) -> None:
        if self._others.have_moves:
            for rows, actions in self._others.turns(self.states, self.settings.must_bid):
                self._ended.append(self._make(payout, rows, actions, AGENT))
        self._is_waiting = True

    def _make(
        self, payout: Payout, rows: Array, actions: Array, mover: int, first_report: int = 0
    ) -> bytes:
        """Returns the reports of the hands that these moves end."""
        count = self._move_rows(self._arrays, payout, rows, actions, mover, first_report)
        if count < 0:
            raise no_decision()
        start = first_report * REPORT.itemsize
        return self._report_bytes[start : start + count * REPORT.itemsize].tobytes()

    @functools.cached_property
    def _move_rows(self) -> Callable[..., int]:
        """Checking its arguments would cost as much as a few dozen games' moves."""
        return unchecked(move_rows, self._arrays, self.new_payout(), self.rows, self.rows, 0, 0)

    @property
    def reports(self) -> Array:
        """Of the hands that ended in the latest step or reset, in order."""
        return np.frombuffer(b"".join(self._ended), REPORT)

    def step(self, actions: Array, step: Step, threads: int = 1) -> Step:
        """Move in every game, and fill a blank step with what follows."""
        payout = Payout(step.rewards, step.terminated, step.truncated)
        if self._others.have_moves or self.size <= _CHUNK:
            self.move(self.rows, actions, payout)
            return self.show(step)
        reports = {}

        def work(start: int, stop: int) -> None:
            part = slice(start, stop)
            reports[start] = self._make(
                payout, self.rows[part], actions[part], LEARNER_ALONE, start
            )
            step.seat[part] = self._arrays.seats[part]
            seen = step.seat[part], step.observation[part], step.action_mask[part]
            self.settings.observe_into(self.states[part], *seen, self._arrays.orders[part])

        in_chunks(work, self.size, threads, _CHUNK)
        self._ended = [reports[start] for start in sorted(reports)]
        return step

    def show(self, step: Step) -> Step:
        """Fill in what the seat to act sees in every game."""
        with self.lock:
            step.seat[:] = self._arrays.seats
            seen = step.seat, step.observation, step.action_mask
            self.settings.observe_into(self.states, *seen, self._arrays.orders)
        return step

    def new_step(self) -> Step:
        seats = np.empty(self.size, np.int64)
        return Step(*self.settings.encoding.kernels.empty(self.size), seats, *self.new_payout())

    def reused_step(self) -> Step:
        """As `new_step`, but in the same arrays each time."""
        for array in self._reused[3:]:
            array.fill(0)
        return self._reused

    @functools.cached_property
    def _reused(self) -> Step:
        return self.new_step()

    def new_payout(self) -> Payout:
        rewards = np.zeros((self.size, self.settings.rules.players), np.float32)
        return Payout(rewards, np.zeros(self.size, np.bool_), np.zeros(self.size, np.bool_))

    def forget_unpaid(self) -> None:
        """Drop what new episodes earned before their first decisions."""
        self._arrays.unpaid[:] = 0

    def copy_of(self, rows: Sequence[int] | Array, final: bool = False) -> Array:
        """Some games' states now, or as their last episodes ended."""
        self.require_started()
        with self.lock:
            return take(self.finals if final else self.states, rows)

    def observe(self, rows: Array, final: bool = False) -> tuple[Array, Array]:
        """Those, as observations and masks for the learner's own `seat`."""
        return self.settings.observe(self.copy_of(rows, final), np.full(len(rows), self.seat))

    def critic_states(self, rows: Array, final: bool = False) -> Array:
        return self.settings.critic_states(self.copy_of(rows, final), np.full(len(rows), self.seat))

    def close(self) -> None:
        self._others.close()

    def saved(self) -> dict[str, Any]:
        """As plain data, for a pickle."""
        names = "states", "finals", "progress", "unpaid"
        return {name: getattr(self._arrays, name) for name in names} | {
            "settings": self.settings.saved(),
            "others": self._others.saved(),
            "seat": self.seat,
            "reports": [self.reports],
            "flags": (self._is_seeded, self._is_started, self._is_waiting),
        }

    @classmethod
    def restored(cls, saved: dict[str, Any]) -> Self:
        games = cls.__new__(cls)
        games._allocate(len(saved["states"]), Settings.restored(saved["settings"]))
        games._others = OtherPlayers.restored(saved["others"], games.size)
        games.seat = saved["seat"]
        games._ended = [current(reports, REPORT).tobytes() for reports in saved["reports"]]
        games._is_seeded, games._is_started, games._is_waiting = saved["flags"]
        games.states[:] = current(saved["states"], STATE)
        games.finals[:] = current(saved["finals"], STATE)
        games._arrays.progress[:] = current(saved["progress"], PROGRESS)
        games._arrays.unpaid[:] = saved["unpaid"]
        if games._is_started:
            note_turns(games._arrays)
        return games


def one_seat_games(
    size: int,
    seed: int | None = None,
    *,
    partner: Seats | None = None,
    opponents: Seats = "rules",
    weights: Shares | None = None,
    seat: int = 0,
    **settings: Any,
) -> Games:
    """Games with the learner at one seat, as Gymnasium and Stable-Baselines3 have it."""
    checked = Settings(**settings)
    size = integer("the number of games", size, 1, MOST_GAMES)
    return Games(size, seed, checked, paired(partner, opponents, weights, checked, size), seat)


class OnGames:
    """What the environments that are built on `Games` have in common."""

    _games: Games

    @property
    def rules(self) -> Rules:
        return self._games.settings.rules

    @property
    def encoding(self) -> Encoding:
        """Of its observations and actions, with their sizes, spaces and slices."""
        return self._games.settings.encoding

    def ended_hands(self) -> Hands:
        """The hands that ended in the latest step, with their contracts, tricks and points."""
        with self._games.lock:
            return hands_from([self._games.reports], self.rules)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"version": PICKLE_VERSION, "_games": self._games.saved()}

    def __setstate__(self, pickled: dict[str, Any]) -> None:
        saved = dict(pickled) if "version" in pickled else upgraded_games(pickled)
        check_version(f"this pickled {type(self).__name__}", saved.pop("version"), PICKLE_VERSION)
        self._games = Games.restored(saved.pop("_games"))
        for name, value in saved.items():  # an unpickled array can lie in read-only memory
            setattr(self, name, value.copy() if isinstance(value, np.ndarray) else value)

    def __copy__(self) -> Self:
        return deepcopy(self)  # a shallow copy would share the agents and their programs


def _require_memory(games: int, encoding: Encoding) -> None:
    """Pages are claimed only when first written, so the process would be killed much later."""
    seen = encoding.size * encoding.dtype.itemsize + len(encoding.slots)
    needed, installed = games * (_BYTES_PER_GAME + 2 * seen), psutil.virtual_memory().total
    if needed > installed:
        raise ValueError(
            f"{games:,} games need about {needed / 1e9:.1f} GB of memory, "
            f"and this machine has {installed / 1e9:.1f} GB"
        )
