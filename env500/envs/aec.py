"""The PettingZoo AEC environment."""

import copy
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar, Self

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from env500.encodings import Encoding
from env500.engine.native import Array
from env500.engine.seats import NOBODY, SEATS
from env500.envs.actions import read_move, refused
from env500.envs.episodes import TRUNCATED
from env500.envs.lineups import OtherPlayers, self_play
from env500.envs.one_game import OneGame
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
_empty = np.empty  # every step needs it, and NumPy's names are slow to look up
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
        others = OtherPlayers.seated([self_play(settings)], settings.rules, games=1)
        self._one_game = OneGame(settings, others)
        self._is_live = False  # between a reset and the end of its episode
        self._has_paid = False  # the last step's `rewards` are not all zero

        version = VERSIONS.get(encoding.name, encoding.name)
        self.metadata = self.metadata | {"name": f"five_hundred_{version}"}  # type: ignore[misc]
        self.possible_agents = list(PLAYERS[:players])
        self._seat_of = {agent: seat for seat, agent in enumerate(self.possible_agents)}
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
        one = self._one_game
        seed = None if seed is None else seed_or_random(seed)
        first_hands = None if options is None else one.settings.first_hands(options, 1)
        if one.game is None:
            self._load_kernels()
        self._stop()  # in case an agent fails
        one.reset(seed, first_hands)
        self._states = one.states
        self._is_live = True
        self._has_paid = False

        self.agents = self.possible_agents.copy()
        self.agent_selection = PLAYERS[one.seat]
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
        if self._quick_move and type(action) in _INTEGERS and 0 <= action < _MOST_SLOTS:
            seat = self._quick_move(self._states, action)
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
        one = self._one_game
        encoding = one.settings.encoding
        action = read_move(encoding, one.states, move)
        if not one.takes(action):
            raise refused(encoding, one.states, move)
        try:
            rewards = one.step(action)
        except BaseException:  # an agent has failed, and left the game between two decisions
            self._stop()
            raise

        self.rewards = {agent: rewards[self._seat_of[agent]] for agent in self.agents}
        self._has_paid = any(rewards)
        self._cumulative_rewards[self.agent_selection] = 0.0
        if self._has_paid:
            self._accumulate_rewards()

        if one.seat != NOBODY:
            self.agent_selection = PLAYERS[one.seat]
            return
        self._is_live = False
        self.terminations = dict.fromkeys(self.agents, one.result != TRUNCATED)
        self.truncations = dict.fromkeys(self.agents, one.result == TRUNCATED)
        self.agent_selection = PLAYERS[0]

    def _stop(self) -> None:
        self.agents = []
        self._is_live = False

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
        observation = _empty(size, dtype)
        mask = _empty(slots, _MASK)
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
        if self._one_game.game is None:
            raise self._needs_reset()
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
        return self._one_game.settings.critic_states(states, seats).reshape(-1)

    @property
    def game(self) -> Game:
        """The match in progress, all hands in sight. Look, or play on a `copy()`."""
        if self._one_game.game is None:
            raise self._needs_reset()
        return self._one_game.game

    @property
    def rules(self) -> Rules:
        return self._one_game.settings.rules

    @property
    def encoding(self) -> Encoding:
        """Of its observations and actions, with their sizes, spaces and slices."""
        return self._one_game.settings.encoding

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
        self._one_game.others.close()

    def _needs_reset(self) -> RuntimeError:
        reason = "" if self._one_game.game is None else "the episode is over: "
        return RuntimeError(f"{reason}call reset() first")

    def _load_kernels(self) -> None:
        """Every step needs these, so they are looked up once, when there is first a game."""
        settings, encoding = self._one_game.settings, self.encoding
        is_plain = settings.moves_are_plain and not self._one_game.others.have_moves
        self._quick_move = encoding.kernels.move_within_hand if is_plain else None
        self._observer = (
            settings.single_observer(),
            encoding.size,
            encoding.dtype,
            len(encoding.slots),
        )

    def __getstate__(self) -> dict[str, Any]:
        derived = ("_states", "_quick_move", "_observer")
        return {name: value for name, value in vars(self).items() if name not in derived} | {
            "version": PICKLE_VERSION,
            "_one_game": self._one_game.saved(),
        }

    def __setstate__(self, pickled: dict[str, Any]) -> None:
        saved = dict(pickled) if "version" in pickled else upgraded_aec(pickled)
        check_version("this pickled environment", saved.pop("version"), PICKLE_VERSION)
        self.__dict__.update(saved)
        self._one_game = OneGame.restored(saved["_one_game"])
        if self._one_game.game is not None:
            self._states = self._one_game.states
            self._load_kernels()

    def __copy__(self) -> Self:
        # A shallow copy would share the game, and moves in one would corrupt the other.
        return copy.deepcopy(self)


def _masked(encoding: Encoding) -> spaces.Dict:
    mask = spaces.Box(0, 1, (len(encoding.slots),), np.int8)
    return spaces.Dict({"observation": encoding.observation_space, "action_mask": mask})
