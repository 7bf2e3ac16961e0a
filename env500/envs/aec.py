"""The PettingZoo AEC environment."""

import copy
import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, Self

import gymnasium
import numpy as np
from pettingzoo import AECEnv

from env500.agents.loading import AgentLike, load
from env500.encodings import Encoding
from env500.encodings.cards import BY_CARD
from env500.encodings.encoding import EncodingLike
from env500.engine.conditions import CONDITIONS, NO_CONDITIONS
from env500.engine.jit import unchecked
from env500.engine.moves import ILLEGAL, try_move
from env500.engine.native import Array
from env500.engine.seats import NOBODY, SEATS, TEAMS
from env500.engine.state import OVER, one_state
from env500.envs import spaces
from env500.envs.episodes import DEFAULT_MAX_HANDS, SETUP, BySide, forfeit_outcome, hand_outcome
from env500.envs.matches import observe_into, state_of
from env500.envs.one_game import Dealer
from env500.envs.refusing import read_slot, refused_slot
from env500.envs.rendering import RENDER_MODES, checked_render_mode, rendered
from env500.envs.settings import check_settings, refuse_deal, reset_options
from env500.envs.tables import MOST_EMPTY_HANDS, no_decision
from env500.game.game import Game
from env500.game.rules import RulesLike, starting_scores
from env500.game.scenario import ScenarioLike
from env500.legacy.layouts import current
from env500.lookahead.outcomes import OUTCOME, OutcomesLike
from env500.support.checks import integer, one_of, seed_or_random, shown

PLAYERS = tuple(f"player_{seat}" for seat in range(SEATS))
_SEAT_OF = {player: seat for seat, player in enumerate(PLAYERS)}
_INT8, _empty = np.dtype(np.int8), np.empty  # looked up once, since every step needs them
_INDEX_TYPES = (int, np.int64)
_ENDLESS = 2**62
_AIDS = ("must_bid", "skip_forced", "trick_reward", "contract_limits")
_Observer = tuple[Callable[[Array, int, Array, Array], None], int, Any, int]


class FiveHundredEnv(AECEnv):  # type: ignore[misc]
    """500 with an agent for each seat, from `player_0` on. Make one with `env500.env`.

    Order and legality are checked here, since PettingZoo's wrappers cost more than a step.
    """

    metadata: ClassVar[dict[str, Any]] = {
        "name": "five_hundred_v0",
        "render_modes": RENDER_MODES,
        "render_fps": 2,
        "is_parallelizable": False,
    }

    # What an environment pickled before it had these arguments goes on with.
    encoding: Encoding = BY_CARD
    """Of its observations and actions, with their sizes, spaces and slices."""
    _relative_state = False
    _conditions = NO_CONDITIONS
    _players = PLAYERS
    _seat_of = _SEAT_OF

    def __init__(
        self,
        rules: RulesLike = "australian",
        episode: str = "match",
        reward: str | None = None,
        illegal: str = "raise",
        render_mode: str | None = None,
        max_hands: int = DEFAULT_MAX_HANDS,
        outcomes: OutcomesLike = None,
        **learning: Any,
    ) -> None:
        settings = check_settings(rules, episode, reward, illegal, max_hands, outcomes, **learning)
        self._setup, self._outcomes = settings.setup, settings.outcomes
        self._rules, self._conditions = settings.rules, settings.conditions
        self._players = players = PLAYERS[: self._rules.players]
        self._seat_of = {player: _SEAT_OF[player] for player in players}
        self.encoding, self._relative_state = settings.encoding, settings.relative_state
        self._dealer: Dealer | None = None  # only where more happens than the moves given
        fixed = load(settings.fixed)
        aided = any(self._setup[aid].any() for aid in _AIDS) or len(self._conditions)
        if aided or settings.learn != "all" or outcomes is not None:
            self._dealer = Dealer(self._setup, self._outcomes, fixed, settings.learn)
        if self.encoding is not BY_CARD:
            version = "v1" if self.encoding.name == "roles" else self.encoding.name
            self.metadata = self.metadata | {"name": f"five_hundred_{version}"}  # type: ignore[misc]
        self.render_mode = checked_render_mode(render_mode)
        self.possible_agents = list(players)
        self.observation_spaces = {
            p: spaces.masked_observation_space(self.encoding) for p in players
        }
        self.action_spaces = dict.fromkeys(players, self.encoding.action_space)
        self.state_space = spaces.state_space(self.encoding, self._relative_state, len(players))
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
        """A dict of `"observation"` and `"action_mask"`.

        Args:
            agent: one of `possible_agents`.
        """
        return self.observation_spaces[one_of("agent", agent, self._players)]

    def action_space(self, agent: str) -> "gymnasium.spaces.Discrete[np.int64]":
        """The encoding's slots.

        Args:
            agent: one of `possible_agents`.
        """
        return self.action_spaces[one_of("agent", agent, self._players)]

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> None:
        """Start an episode.

        Args:
            seed: starts again from the first deals of that seed.
            options: may fix the episode's first `"deal"` and its starting `"scores"`.
        """
        options = reset_options(options)
        if seed is None and self._seed is not None:
            stream = self._seed, self._episode + 1
        else:
            stream = seed_or_random(seed), 0
        game = self._new_game(*stream)
        given = None
        if options:
            refuse_deal(self._outcomes, self._conditions, options.get("deal"))
            scores = starting_scores(options.get("scores"), self._rules)
            game._arrange(options.get("deal"), scores)
            given = None if options.get("scores") is None else scores
        empty_hands = 0
        while self._dealer is not None and not self._dealer.begin(game, self._conditions, given):
            empty_hands += len(game.finished)
            if empty_hands > MOST_EMPTY_HANDS:
                raise no_decision()
            stream, given = (stream[0], stream[1] + 1), None
            game = self._new_game(*stream)

        self._seed, self._episode = stream
        self._game, self.states = game, game.states
        self._live, self._paid = True, False
        self.agents = list(self._players)
        self.agent_selection = PLAYERS[game.states["seat"].item()]
        self.rewards = dict.fromkeys(self._players, 0.0)
        self._cumulative_rewards = self.rewards.copy()
        self.terminations = dict.fromkeys(self._players, False)
        self.truncations = self.terminations.copy()
        self.infos: dict[str, dict[str, Any]] = {player: {} for player in self._players}
        if self.render_mode == "human":
            self.render()

    def _new_game(self, seed: int, episode: int) -> Game:
        game = Game.__new__(Game)
        game._begin(self._setup["rules"], seed, episode, self._setup["max_hands"].item())
        return game

    def observe(self, agent: str) -> dict[str, Array]:
        """Fresh arrays. The mask is all zero unless it is `agent`'s turn.

        Args:
            agent: one of `possible_agents`.
        """
        try:
            seat, packed = self._seat_of[agent], self.states
        except (KeyError, TypeError, AttributeError):
            seat, packed = _SEAT_OF[one_of("agent", agent, self._players)], self.game.states
        write, size, dtype, slots = self._observer
        observation, mask = _empty(size, dtype), _empty(slots, _INT8)
        write(packed, seat, observation, mask)
        return {"observation": observation, "action_mask": mask}

    @functools.cached_property
    def _observer(self) -> _Observer:
        encoding, setup = self.encoding, self._setup

        def write(packed: Array, seat: int, observation: Array, mask: Array) -> None:
            observe_into(setup, encoding, packed, np.array([seat]), observation[None], mask[None])

        direct = encoding.built_in and encoding._all_in_kernels and not setup["must_bid"][0]
        fastest = encoding._kernels.observe_one if direct else write
        return fastest, encoding.size, encoding.dtype, len(encoding.slots)

    @functools.cached_property
    def _mover(self) -> tuple[Callable[[Array, int], int], Any, int]:
        """What makes a move, what finds a slot's action if they differ, and how many slots."""
        encoding = self.encoding
        action_in = None if encoding._plain_slots else encoding._kernels.action_of_one
        return unchecked(try_move, one_state(), 0), action_in, len(encoding.slots)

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
        if self._game is None:
            raise self._needs_reset()
        if isinstance(max_iter, float | int) and max_iter >= 0:  # PettingZoo takes 1e6 and inf
            max_iter = int(min(max_iter, _ENDLESS))
        for _ in range(integer("max_iter", max_iter, 0, _ENDLESS)):
            if not self.agents:
                return
            yield self.agent_selection

    def step(self, action: Any) -> None:
        """Act for `agent_selection`. Once the episode has ended, each agent steps with None.

        Args:
            action: a slot that the mask allows, or a move's name such as `"7H"`.
        """
        if not self._live:
            self._retire(action)
            return
        make_move, action_in, slots = self._mover
        numbering = self.encoding
        if type(action) not in _INDEX_TYPES or not 0 <= action < slots:
            if action is None and any(self.last(observe=False)[2:4]):  # ended by a wrapper
                self._was_dead_step(action)
                self._live = bool(self.agents)
                return
            action, numbering = read_slot(numbering, action, self.game.bidding)
            action_in = None if numbering is BY_CARD else action_in
        slot = action
        if action_in is not None:
            action = action_in(self.states, slot)

        if self._dealer is not None and self._dealer.allows(self.game, int(action)):
            self._move_by_dealer(self._dealer, int(action))
        elif self._dealer is not None or (seat := make_move(self.states, action)) == ILLEGAL:
            if not self._setup["forfeits"]:
                raise refused_slot(numbering, self.states, int(slot))
            self._forfeit()
        elif seat >= 0:
            self._cumulative_rewards[self.agent_selection] = 0.0
            if self._paid:
                self._pay((0.0,) * SEATS)
            self.agent_selection = PLAYERS[seat]
        else:
            self._close_hand()
        if self.render_mode == "human":
            self.render()

    def _move_by_dealer(self, dealer: Dealer, action: int) -> None:
        agents, self.agents, self._live = self.agents, [], False  # stays so if an agent fails
        dealer.move(self.game, action)
        self.agents, self._live = agents, True
        self._pay(dealer.pay())
        if (seat := self.game.seat) is None:
            self._end(truncated=hand_outcome(self._setup, self.states)[1])
        else:
            self.agent_selection = PLAYERS[seat]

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

    def _close_hand(self) -> None:
        by_side, truncated = hand_outcome(self._setup, self.states)
        self._pay(self._by_seat(by_side))
        seat = self.game._close_hand()
        if seat == NOBODY:
            self._end(truncated)
        else:
            self.agent_selection = PLAYERS[seat]

    def _forfeit(self) -> None:
        rewards = self._by_seat(forfeit_outcome(self._setup, self.states))
        if self._dealer is not None:
            rewards = np.add(rewards, self._dealer.pay()).tolist()
        self._pay(rewards)
        self.states["phase"], self.states["seat"] = OVER, NOBODY
        self._end(truncated=False)

    def _by_seat(self, by_side: BySide) -> Sequence[float]:
        return by_side[:TEAMS] * 2 if len(self._players) == SEATS else by_side

    def _pay(self, rewards: Sequence[float]) -> None:
        """Pay each seat for the step that `agent_selection` has made."""
        self._cumulative_rewards[self.agent_selection] = 0.0
        self.rewards = dict(zip(self._players, rewards, strict=False))
        self._paid = any(rewards)
        if self._paid:
            self._accumulate_rewards()

    def _end(self, truncated: bool) -> None:
        self._live = False
        self.terminations = dict.fromkeys(self._players, not truncated)
        self.truncations = dict.fromkeys(self._players, truncated)
        self.agent_selection = PLAYERS[0]

    def _needs_reset(self) -> RuntimeError:
        reason = "" if self._game is None else "the episode is over: "
        return RuntimeError(f"{reason}call reset() first")

    def state(self) -> Array:
        """Everything, hidden cards included, for a centralised critic."""
        packed, seat = self.game.states, np.array([_SEAT_OF[self.agent_selection]])
        return state_of(self.encoding, self._relative_state, packed, seat).reshape(-1)

    def render(self) -> str | Array | None:
        return rendered(self.game, self.render_mode)

    def close(self) -> None:
        """Release what the `fixed` agent holds, such as a process."""
        if self._dealer is not None:
            self._dealer.close()

    def __getstate__(self) -> dict[str, Any]:
        return {k: v for k, v in vars(self).items() if k not in ("_observer", "_mover")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, _setup=current(state["_setup"], SETUP))
        self._outcomes = current(self._outcomes, OUTCOME)
        self._conditions = current(self._conditions, CONDITIONS)
        if "_dealer" not in state:
            dealer = Dealer(self._setup, self._outcomes, None, "all")
            self._dealer = dealer if len(self._outcomes) else None
        if self._game is not None:
            self.states = self._game.states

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
    *,
    encoding: EncodingLike = "roles",
    learn: str = "all",
    fixed: AgentLike = "rules",
    must_bid: bool = False,
    trick_reward: float = 0,
    contracts: Mapping[str, float] | None = None,
    skip_forced: bool = False,
    relative_state: bool = False,
    scenario: ScenarioLike = None,
) -> FiveHundredEnv:
    """The PettingZoo AEC environment. Every other environment takes these arguments too.

    Args:
        rules: a `Rules`, or a preset: `"australian"`, `"basic"`, `"club"` or `"american"`.
        episode: `"match"` or one `"hand"`.
        reward: `"win"` (the default for matches), `"margin"` (for hands) or `"points"`.
        illegal: `"raise"`, or `"forfeit"` to end the episode at the offender's cost.
        render_mode: `"ansi"`, `"human"` or `"rgb_array"`.
        max_hands: where a match is truncated.
        outcomes: an `OutcomeTable` or its file, for bidding only: deals and tricks come from it.
        encoding: `"roles"` for version 1, which learns far faster than version 0's `"cards"`;
            `"tokens"`; or an `Encoding`. Actions are numbered by its slots. By default it is
            version 0 for four players, and version 1 for three.
        learn: the decisions to ask for: `"all"`, `"bidding"`, or `"play"` with the discards.
        fixed: the agent that makes the others.
        must_bid: the last seat cannot throw the hand in. An agent inside that tries to is made
            to bid six of its longest suit.
        trick_reward: points paid to the side that wins a trick and charged to the other, but not
            in misère. Two lone defenders share theirs. Unless the reward is `"points"`, they are
            divided by 500.
        contracts: the shares of hands that begin with the auction already made, for the seat
            whose cards suit it best: of `"misere"`, `"open_misere"`, `"no_trump"` and `"ten"`.
        skip_forced: make the move, without asking, wherever only one is legal.
        relative_state: `state()` is the acting seat's observation and then the cards that it
            cannot see, in place of a state seen from seat 0.
        scenario: a `Scenario`, for the first hand of each episode.
    """
    return FiveHundredEnv(
        rules, episode, reward, illegal, render_mode, max_hands, outcomes,
        encoding=encoding, learn=learn, fixed=fixed, must_bid=must_bid, trick_reward=trick_reward,
        contracts=contracts, skip_forced=skip_forced, relative_state=relative_state,
        scenario=scenario,
    )  # fmt: skip
