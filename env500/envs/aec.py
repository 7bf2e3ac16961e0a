"""The PettingZoo AEC environment."""

import copy
import functools
from collections.abc import Callable, Iterator, Mapping
from typing import Any, ClassVar, Self

import gymnasium
import numpy as np
from pettingzoo import AECEnv

from env500.engine.actions import ACTION_COUNT
from env500.engine.jit import unchecked
from env500.engine.moves import ILLEGAL, try_move
from env500.engine.native import Array
from env500.engine.seats import NOBODY, SEATS
from env500.engine.state import OVER, one_state
from env500.envs import spaces
from env500.envs.episodes import (
    DEFAULT_MAX_HANDS,
    forfeit_outcome,
    hand_outcome,
    pack_setup,
    refused_step,
)
from env500.envs.outcomes import (
    OutcomesLike,
    deal_one_from_table,
    refuse_deal_with_table,
    settle_one_from_table,
    table_rows,
)
from env500.game.checks import integer, one_of, require_extra, seed_or_random, shown
from env500.game.game import Game
from env500.game.notation import read_action
from env500.game.observation import OBSERVATION_SIZE, STATE_SIZE, encode_states, observe_one
from env500.game.rules import RulesLike, as_rules, starting_scores
from env500.game.view import View
from env500.render.table import game_picture, view_picture

PLAYERS = tuple(f"player_{seat}" for seat in range(SEATS))
RENDER_MODES = ["ansi", "human", "rgb_array"]
_SEAT_OF = {player: seat for seat, player in enumerate(PLAYERS)}
_INT8, _empty = np.dtype(np.int8), np.empty  # looked up once, since every step needs them
_INDEX_TYPES = (int, np.int64)
_ENDLESS = 2**62


class _StepKernels:
    """The two kernels that every step calls, each compiled when it is first needed."""

    @functools.cached_property
    def try_move(self) -> Callable[[Array, int], int]:
        return unchecked(try_move, one_state(), 0)

    @functools.cached_property
    def observe(self) -> Callable[[Array, int, Array, Array], None]:
        return unchecked(observe_one, one_state(), 0, np.empty(1, _INT8), np.empty(1, _INT8))


_KERNELS = _StepKernels()


def reset_options(options: object) -> Mapping[str, Any]:
    if options is not None and not isinstance(options, Mapping):
        raise TypeError(f"options must be a dict, not {shown(options)}")
    return options or {}


def checked_render_mode(mode: str | None) -> str | None:
    if mode is not None and one_of("render_mode", mode, RENDER_MODES) == "rgb_array":
        require_extra("rgb_array", "analysis", "PIL")
    return mode


def rendered(table: Game | View, mode: str | None) -> str | Array | None:
    """Draw a game or a view."""
    if mode == "ansi":
        return str(table)
    if mode == "rgb_array":
        from env500.render.pixels import pixels

        return pixels(game_picture(table) if isinstance(table, Game) else view_picture(table))
    if mode == "human":
        print(table, end="\n\n")
    else:
        gymnasium.logger.warn("render() does nothing: no render_mode was given")
    return None


class FiveHundredEnv(AECEnv):  # type: ignore[misc]
    """500 for four agents, `player_0` to `player_3`. Make one with `env500.env`.

    Order and legality are checked here, since PettingZoo's wrappers cost more than a step.
    """

    metadata: ClassVar[dict[str, Any]] = {
        "name": "five_hundred_v0",
        "render_modes": RENDER_MODES,
        "render_fps": 2,
        "is_parallelizable": False,
    }

    def __init__(
        self,
        rules: RulesLike = "australian",
        episode: str = "match",
        reward: str | None = None,
        illegal: str = "raise",
        render_mode: str | None = None,
        max_hands: int = DEFAULT_MAX_HANDS,
        outcomes: OutcomesLike = None,
    ) -> None:
        self._outcomes, self._bidding_only = table_rows(outcomes), outcomes is not None
        self._rules = as_rules(rules)
        self._setup = pack_setup(self._rules, episode, reward, illegal, max_hands)
        self.render_mode = checked_render_mode(render_mode)
        self.possible_agents = list(PLAYERS)
        self.observation_spaces = {p: spaces.masked_observation_space() for p in PLAYERS}
        self.action_spaces = {p: spaces.action_space() for p in PLAYERS}
        self.state_space = spaces.state_space()
        self.agents: list[str] = []
        self._seed: int | None = None  # drawn at the first reset, so that copies differ
        self._episode = -1
        self._game: Game | None = None
        self._live = False  # between a reset and the end of its episode
        self._paid = False  # the last step's `rewards` are not all zero

    @property
    def game(self) -> Game:
        """The match in progress, all hands in sight. Look, or play on a `copy()`."""
        if self._game is None:
            raise RuntimeError("call reset() first")
        return self._game

    def observation_space(self, agent: str) -> gymnasium.spaces.Dict:
        return self.observation_spaces[one_of("agent", agent, PLAYERS)]

    def action_space(self, agent: str) -> "gymnasium.spaces.Discrete[np.int64]":
        return self.action_spaces[one_of("agent", agent, PLAYERS)]

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> None:
        """Start an episode. `options` may fix its first `"deal"` and its starting `"scores"`."""
        options = reset_options(options)
        if seed is None and self._seed is not None:
            stream = self._seed, self._episode + 1
        else:
            stream = seed_or_random(seed), 0
        game = Game.__new__(Game)
        game._begin(self._setup["rules"], *stream, self._setup["max_hands"].item())
        if self._bidding_only:
            refuse_deal_with_table(self._outcomes, options.get("deal"))
            deal_one_from_table(game._packed, self._outcomes)
        if options:
            scores = options.get("scores")
            scores = (0, 0) if scores is None else starting_scores(scores, self._rules)
            game._arrange(options.get("deal"), scores)

        self._seed, self._episode = stream
        self._game, self._packed = game, game._packed
        self._live, self._paid = True, False
        self.agents = list(PLAYERS)
        self.agent_selection = PLAYERS[game._packed["seat"].item()]
        self.rewards = dict.fromkeys(PLAYERS, 0.0)
        self._cumulative_rewards = self.rewards.copy()
        self.terminations = dict.fromkeys(PLAYERS, False)
        self.truncations = self.terminations.copy()
        self.infos: dict[str, dict[str, Any]] = {player: {} for player in PLAYERS}
        if self.render_mode == "human":
            self.render()

    def observe(self, agent: str) -> dict[str, Array]:
        """Fresh arrays. The mask is all zero unless it is `agent`'s turn."""
        try:
            seat, packed = _SEAT_OF[agent], self._packed
        except (KeyError, TypeError, AttributeError):
            seat, packed = _SEAT_OF[one_of("agent", agent, PLAYERS)], self.game._packed
        observation, mask = _empty(OBSERVATION_SIZE, _INT8), _empty(ACTION_COUNT, _INT8)
        _KERNELS.observe(packed, seat, observation, mask)
        return {"observation": observation, "action_mask": mask}

    def last(self, observe: bool = True) -> tuple[Any, float, bool, bool, dict[str, Any]]:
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
        if self._game is None:
            raise self._needs_reset()
        if isinstance(max_iter, float | int) and max_iter >= 0:  # PettingZoo takes 1e6 and inf
            max_iter = int(min(max_iter, _ENDLESS))
        for _ in range(integer("max_iter", max_iter, 0, _ENDLESS)):
            if not self.agents:
                return
            yield self.agent_selection

    def step(self, action: Any) -> None:
        """Act for `agent_selection`. Once the episode has ended, each agent steps with None."""
        if not self._live:
            self._retire(action)
            return
        if type(action) not in _INDEX_TYPES or not 0 <= action < ACTION_COUNT:
            if action is None and any(self.last(observe=False)[2:4]):  # ended by a wrapper
                self._was_dead_step(action)
                self._live = bool(self.agents)
                return
            action = read_action(action, self.game._bidding)
        seat = _KERNELS.try_move(self._packed, action)
        if seat == ILLEGAL and not self._setup["forfeits"]:
            raise refused_step(self._packed, int(action))

        if self._bidding_only and seat >= 0:
            seat = settle_one_from_table(self._packed, self._outcomes)
        self._cumulative_rewards[self.agent_selection] = 0.0
        if seat >= 0:
            self.agent_selection = PLAYERS[seat]
            if self._paid:
                self._pay(0.0, 0.0)
        elif seat == ILLEGAL:
            self._forfeit()
        else:
            self._close_hand()
        if self.render_mode == "human":
            self.render()

    def _retire(self, action: Any) -> None:
        """PettingZoo's `_was_dead_step`, less its search for live agents: all four end together."""
        if not self.agents:
            raise self._needs_reset()
        if action is not None:
            raise ValueError(f"the episode has ended, so step with None, not {shown(action)}")
        agent = self.agents.pop(0)
        del self.terminations[agent], self.truncations[agent], self.infos[agent]
        del self._cumulative_rewards[agent]
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self.agent_selection = self.agents[0] if self.agents else PLAYERS[0]

    def _close_hand(self) -> None:
        first, second, truncated = hand_outcome(self._setup, self._packed)
        self._pay(first, second)
        seat = self.game._close_hand()
        if seat == NOBODY:
            self._end(truncated)
        else:
            if self._bidding_only:
                deal_one_from_table(self._packed, self._outcomes)
            self.agent_selection = PLAYERS[seat]

    def _forfeit(self) -> None:
        self._pay(*forfeit_outcome(self._setup, self._packed))
        self._packed["phase"], self._packed["seat"] = OVER, NOBODY
        self._end(truncated=False)

    def _pay(self, first: float, second: float) -> None:
        self.rewards = dict(zip(PLAYERS, (first, second, first, second), strict=True))
        self._paid = bool(first or second)
        if self._paid:
            self._accumulate_rewards()

    def _end(self, truncated: bool) -> None:
        self._live = False
        self.terminations = dict.fromkeys(PLAYERS, not truncated)
        self.truncations = dict.fromkeys(PLAYERS, truncated)
        self.agent_selection = PLAYERS[0]

    def _needs_reset(self) -> RuntimeError:
        reason = "" if self._game is None else "the episode is over: "
        return RuntimeError(f"{reason}call reset() first")

    def state(self) -> Array:
        """Everything, hidden cards included, for a centralised critic."""
        state = np.empty((1, STATE_SIZE), _INT8)
        encode_states(self.game._packed, state)
        return state.reshape(-1)

    def render(self) -> str | Array | None:
        return rendered(self.game, self.render_mode)

    def close(self) -> None:
        """There is nothing to release."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        if self._game is not None:
            self._packed = self._game._packed

    def __copy__(self) -> Self:
        # A shallow copy would share the game, and moves in one would corrupt the other.
        return copy.deepcopy(self)


def env(
    rules: RulesLike = "australian",
    episode: str = "match",
    reward: str | None = None,
    illegal: str = "raise",
    render_mode: str | None = None,
    max_hands: int = DEFAULT_MAX_HANDS,
    outcomes: OutcomesLike = None,
) -> FiveHundredEnv:
    """Version 0 of the PettingZoo AEC environment.

    Args:
        rules: a `Rules`, or the preset `"australian"` or `"basic"`.
        episode: `"match"`, truncated after `max_hands`, or one `"hand"`.
        reward: `"win"` (the default for matches), `"margin"` (for hands) or `"points"`.
        illegal: `"raise"`, or `"forfeit"` to end the episode at the offender's cost.
        render_mode: `"ansi"`, `"human"` or `"rgb_array"`.
        outcomes: an `OutcomeTable` or its file, for bidding only: deals and tricks come from it.
    """
    return FiveHundredEnv(rules, episode, reward, illegal, render_mode, max_hands, outcomes)
