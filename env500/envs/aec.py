"""The PettingZoo AEC environment."""

import copy
import functools
from collections.abc import Callable, Iterator, Mapping
from typing import Any, ClassVar, Self

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from env500.encodings import Encoding
from env500.engine.native import Array
from env500.engine.seats import NOBODY, SEATS
from env500.envs.actions import read_move, refused
from env500.envs.lineups import OtherPlayers, self_play
from env500.envs.one_game import Episode
from env500.envs.rendering import RENDER_MODES, checked_render_mode, rendered
from env500.envs.settings import PICKLE_VERSION, Settings
from env500.game.game import Game
from env500.game.rules import Rules, RulesLike
from env500.legacy.environments import upgraded_aec
from env500.support.checks import integer, one_of, seed_or_random, shown
from env500.support.files import check_version

VERSIONS = {"cards": "v0", "roles": "v1"}
"""Of the environment, by encoding."""
PLAYERS = tuple(f"player_{seat}" for seat in range(SEATS))

_INTEGERS = (int, np.int64)
_MASK = np.dtype(np.int8)
_MOST_SLOTS = 1000  # more than any encoding has, and surely no overflow in a kernel
_ENDLESS = 2**62


def env(
    rules: RulesLike = "australian",
    episode: str = "match",
    *,
    render_mode: str | None = None,
    **settings: Any,
) -> "FiveHundredEnv":
    """The PettingZoo AEC environment.

    Args:
        render_mode: `"ansi"`, `"human"` or `"rgb_array"`.
    """
    return FiveHundredEnv(Settings(rules, episode, **settings), render_mode)


env.__doc__ = f"{env.__doc__}\n    {Settings.__doc__}"


class FiveHundredEnv(AECEnv):  # type: ignore[misc]
    """500 with an agent for each seat, from `player_0` on. Make one with `env500.env`.

    Order and legality are checked here, since PettingZoo's wrappers cost more than a step.
    """

    metadata: ClassVar[dict[str, Any]] = {
        "render_modes": RENDER_MODES,
        "render_fps": 2,
        "is_parallelizable": False,
    }

    def __init__(self, settings: Settings, render_mode: str | None = None) -> None:
        players, encoding = settings.rules.players, settings.encoding
        self.render_mode = checked_render_mode(render_mode)
        self._settings = settings
        self._others = OtherPlayers.seated([self_play(settings)], players, games=1)
        self._seed: int | None = None  # drawn at the first reset, so that copies differ
        self._episode: Episode | None = None
        self._is_live = False  # between a reset and the end of its episode
        self._has_paid = False  # the last step's `rewards` are not all zero

        version = VERSIONS.get(encoding.name, encoding.name)
        self.metadata = self.metadata | {"name": f"five_hundred_{version}"}  # type: ignore[misc]
        self.possible_agents = list(PLAYERS[:players])
        self.agents: list[str] = []
        self.observation_spaces = {agent: _masked(encoding) for agent in self.possible_agents}
        self.action_spaces = dict.fromkeys(self.possible_agents, encoding.action_space)
        self.state_space = settings.state_space

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> None:
        """Start an episode.

        Args:
            seed: starts again from the first deals of that seed.
            options: may fix the episode's first `"deal"` and its starting `"scores"`.
        """
        if seed is None and self._seed is not None and self._episode is not None:
            seed, number = self._seed, self._episode.number + 1
        else:
            seed, number = seed_or_random(seed), 0
        self._episode = Episode.start(self._settings, self._others, seed, number, options)
        self._states = self._episode.game.states
        self._seed = seed
        self._is_live = True
        self._has_paid = False

        self.agents = self.possible_agents.copy()
        self.agent_selection = PLAYERS[self._episode.seat]
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = self.rewards.copy()
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = self.terminations.copy()
        self.infos: dict[str, dict[str, Any]] = {agent: {} for agent in self.agents}
        if self.render_mode == "human":
            self.render()

    def step(self, action: Any) -> None:
        """Act for `agent_selection`. Once the episode has ended, each agent steps with None.

        Args:
            action: a slot that the mask allows, or a move's name such as `"7H"`.
        """
        if not self._is_live:
            self._retire(action)
            return

        # Most moves pay nothing and only pass the turn on, which one small kernel does quickly.
        seat = NOBODY
        quick_move = self._quick_move
        if quick_move and type(action) in _INTEGERS and 0 <= action < _MOST_SLOTS:
            seat = quick_move(self._states, action)
        if seat != NOBODY:
            self._cumulative_rewards[self.agent_selection] = 0.0
            self.agent_selection = PLAYERS[seat]
            if self._has_paid:
                self.rewards = dict.fromkeys(self.agents, 0.0)
                self._has_paid = False
        elif action is None and self._was_ended_by_a_wrapper():
            self._was_dead_step(action)
            self._is_live = bool(self.agents)
            return
        else:
            self._full_step(action)

        if self.render_mode == "human":
            self.render()

    def _full_step(self, move: Any) -> None:
        """Any move: one that pays, ends a hand, brings in other players, or is refused."""
        episode = self._current_episode()
        action = read_move(self.encoding, self._states, move)
        if not episode.takes(self._settings, action):
            raise refused(self.encoding, self._states, move)
        try:
            rewards = episode.step(self._settings, self._others, action)
        except BaseException:  # an agent has failed, and left the game between two decisions
            self.agents = []
            self._is_live = False
            raise

        self.rewards = {agent: rewards[self._seat_of[agent]] for agent in self.agents}
        self._has_paid = any(rewards)
        self._cumulative_rewards[self.agent_selection] = 0.0
        if self._has_paid:
            self._accumulate_rewards()

        if episode.is_over:
            self._is_live = False
            self.terminations = dict.fromkeys(self.agents, not episode.is_truncated)
            self.truncations = dict.fromkeys(self.agents, episode.is_truncated)
            self.agent_selection = PLAYERS[0]
        else:
            self.agent_selection = PLAYERS[episode.seat]

    def _retire(self, action: Any) -> None:
        """PettingZoo's `_was_dead_step`, less its search for live agents: all end together."""
        if not self.agents:
            raise self._needs_reset()
        if action is not None:
            raise ValueError(f"the episode has ended, so step with None, not {shown(action)}")
        agent = self.agents.pop(0)
        del self.terminations[agent], self.truncations[agent], self.infos[agent]
        del self._cumulative_rewards[agent]
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self.agent_selection = self.agents[0] if self.agents else PLAYERS[0]

    def _was_ended_by_a_wrapper(self) -> bool:
        return self.terminations[self.agent_selection] or self.truncations[self.agent_selection]

    def observe(self, agent: str) -> dict[str, Array]:
        """Fresh arrays. The mask is all zero unless it is `agent`'s turn.

        Args:
            agent: one of `possible_agents`.
        """
        try:
            seat, states = self._seat_of[agent], self._states
        except (AttributeError, KeyError, TypeError):
            one_of("agent", agent, self.possible_agents)
            raise self._needs_reset() from None
        write, size, dtype, slots = self._observer
        observation = np.empty(size, dtype)
        mask = np.empty(slots, _MASK)
        write(states, seat, observation, mask)
        return {"observation": observation, "action_mask": mask}

    def last(self, observe: bool = True) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """The observation, reward since its last move, endings and info of the agent to act.

        Args:
            observe: if False, the observation is None.
        """
        if not self.agents:
            raise self._needs_reset()
        agent = self.agent_selection
        return (
            self.observe(agent) if observe else None,
            self._cumulative_rewards[agent],
            self.terminations[agent],
            self.truncations[agent],
            self.infos[agent],
        )

    def agent_iter(self, max_iter: int = 2**63) -> Iterator[str]:
        """The agent to act, turn by turn, until the episode has ended for all.

        Args:
            max_iter: the most turns.
        """
        self._current_episode()
        if isinstance(max_iter, float | int) and max_iter >= 0:  # PettingZoo takes 1e6 and inf
            max_iter = int(min(max_iter, _ENDLESS))
        for _ in range(integer("max_iter", max_iter, 0, _ENDLESS)):
            if not self.agents:
                return
            yield self.agent_selection

    def state(self) -> Array:
        """Everything, hidden cards included, for a centralised critic."""
        states = self.game.states
        seats = np.array([PLAYERS.index(self.agent_selection)])
        return self._settings.critic_states(states, seats).reshape(-1)

    @property
    def game(self) -> Game:
        """The match in progress, all hands in sight. Look, or play on a `copy()`."""
        return self._current_episode().game

    @property
    def rules(self) -> Rules:
        return self._settings.rules

    @property
    def encoding(self) -> Encoding:
        """Of its observations and actions, with their sizes, spaces and slices."""
        return self._settings.encoding

    def observation_space(self, agent: str) -> spaces.Dict:
        """A dict of `"observation"` and `"action_mask"`.

        Args:
            agent: one of `possible_agents`.
        """
        return self.observation_spaces[one_of("agent", agent, self.possible_agents)]

    def action_space(self, agent: str) -> "spaces.Discrete[np.int64]":
        """The encoding's slots.

        Args:
            agent: one of `possible_agents`.
        """
        return self.action_spaces[one_of("agent", agent, self.possible_agents)]

    def render(self) -> str | Array | None:
        return rendered(self.game, self.render_mode)

    def close(self) -> None:
        """Release what the `fixed` agent holds, such as a process."""
        self._others.close()

    def _current_episode(self) -> Episode:
        if self._episode is None:
            raise self._needs_reset()
        return self._episode

    def _needs_reset(self) -> RuntimeError:
        reason = "" if self._episode is None else "the episode is over: "
        return RuntimeError(f"{reason}call reset() first")

    # Every step needs these three, so they are looked up only once.

    @functools.cached_property
    def _seat_of(self) -> dict[str, int]:
        return {agent: seat for seat, agent in enumerate(self.possible_agents)}

    @functools.cached_property
    def _quick_move(self) -> Callable[[Array, int], int] | None:
        """None where the settings can make more of a move than the move itself."""
        is_plain = self._settings.moves_are_plain and not self._others.have_moves
        return self.encoding.kernels.move_within_hand if is_plain else None

    @functools.cached_property
    def _observer(self) -> tuple[Callable[[Array, int, Array, Array], None], int, Any, int]:
        encoding = self.encoding
        return self._settings.single_observer(), encoding.size, encoding.dtype, len(encoding.slots)

    def __getstate__(self) -> dict[str, Any]:
        derived = ("_states", "_seat_of", "_quick_move", "_observer")
        return {name: value for name, value in vars(self).items() if name not in derived} | {
            "version": PICKLE_VERSION,
            "_settings": self._settings.saved(),
            "_others": self._others.saved(),
            "_episode": self._episode and self._episode.saved(),
        }

    def __setstate__(self, pickled: dict[str, Any]) -> None:
        saved = dict(pickled) if "version" in pickled else upgraded_aec(pickled)
        check_version("this pickled environment", saved.pop("version"), PICKLE_VERSION)
        self.__dict__.update(saved)
        self._settings = Settings.restored(saved["_settings"])
        self._others = OtherPlayers.restored(saved["_others"], games=1)
        if saved["_episode"] is not None:
            self._episode = Episode(**saved["_episode"])
            self._states = self._episode.game.states

    def __copy__(self) -> Self:
        # A shallow copy would share the game, and moves in one would corrupt the other.
        return copy.deepcopy(self)


def _masked(encoding: Encoding) -> spaces.Dict:
    mask = spaces.Box(0, 1, (len(encoding.slots),), np.int8)
    return spaces.Dict({"observation": encoding.observation_space, "action_mask": mask})
