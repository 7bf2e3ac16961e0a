"""One learning seat at many tables, with agents playing the rest inside."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from env500.agents.composite import no_partners
from env500.agents.loading import AgentLike, load_each
from env500.encodings.cards import BY_CARD
from env500.engine.native import Array
from env500.engine.seats import SEATS, TEAMS
from env500.envs.matches import Matches, Seeds
from env500.envs.refusing import checked_actions
from env500.envs.settings import LEARNED_PHASES, check_settings
from env500.envs.stepping import TERMINATED, TRUNCATED
from env500.envs.tables import Lineup, Tables
from env500.game.game import game_of
from env500.game.notation import action_array
from env500.game.view import View, take
from env500.support.checks import integer, one_of, shown


class SeatStep(NamedTuple):
    observation: Array
    action_mask: Array
    reward: Array
    terminated: Array
    truncated: Array


class SeatBatch(Tables):
    """What the Gymnasium and Stable-Baselines3 environments share."""

    def __init__(
        self,
        size: int,
        seed: int | None = None,
        *,
        partner: AgentLike | None = None,
        opponents: AgentLike = "rules",
        seat: int = 0,
        **settings: Any,
    ) -> None:
        checked = check_settings(**settings)
        self.seat = integer("seat", seat, 0, checked.rules.players - 1)
        self.matches = Matches(size, checked, seed)
        lineup = self._lineup(partner, opponents, checked.fixed, checked.learn)
        super().__init__(self.matches, [lineup])

    def set_lineups(self, lineups: Sequence[Mapping[str, Any]]) -> None:
        given = lineups if isinstance(lineups, list | tuple) else ()
        if not (given and all(isinstance(lineup, Mapping) for lineup in given)):
            raise TypeError(f"lineups must be a list of dicts, not {shown(lineups)}")
        for key in (key for lineup in given for key in lineup):
            one_of("key of a line-up", key, ("partner", "opponents", "fixed", "learn"))
        with self.matches.lock:
            self.seat_lineups([self._lineup(**lineup) for lineup in given])

    def _lineup(
        self,
        partner: AgentLike | None = None,
        opponents: AgentLike = "rules",
        fixed: AgentLike = "rules",
        learn: str = "all",
    ) -> Lineup:
        one_of("learn", learn, LEARNED_PHASES)
        players = self.matches.rules.players
        if partner is not None and players < SEATS:
            raise no_partners("a partner is given")
        beside, against, stand_in = load_each(
            ["rules" if partner is None else partner, opponents, fixed]
        )
        agents = [against] * players
        agents[self.seat] = stand_in
        if players == SEATS:
            agents[(self.seat + TEAMS) % SEATS] = beside
        return Lineup(agents, [self.seat], learn)

    def reset(self, seed: Seeds, options: Mapping[str, Any], rows: Array | None = None) -> SeatStep:
        """Start a new episode in these rows, or in all."""
        with self.matches.lock:
            self.start(seed, options, rows)
            nothing = np.zeros(self.size, np.float32)
            return SeatStep(*self.observe(), nothing, nothing != 0, nothing != 0)

    def step(self, slots: Any, rows: Array | None = None, named: bool = False) -> SeatStep:
        """Move in these rows, or in all. There is a slot for every row, used or not.

        If they are `named`, they are indices into ACTIONS whatever the encoding.
        """
        matches = self.matches
        with matches.lock:
            self.require_ready()
            slots, states = action_array(slots, self.size), matches.states
            if rows is not None:
                slots, states = slots[rows], take(states, rows)
            encoding = BY_CARD if named else matches.encoding
            actions = checked_actions(matches.setup, encoding, states, slots, rows)
            rewards, endings = self.move(np.arange(self.size) if rows is None else rows, actions)
            reward = rewards[:, self.seat].copy()
            return SeatStep(*self.observe(), reward, endings == TERMINATED, endings == TRUNCATED)

    def observe(self, rows: Array | None = None, final: bool = False) -> tuple[Array, Array]:
        """The learner's observations and masks now, or as these rows' last episodes ended."""
        states = self.matches.states if rows is None else self._states(rows, final)
        return self.matches.observe(states, np.full(len(states), self.seat))

    def state(self, rows: Array, final: bool = False) -> Array:
        return self.matches.state(self._states(rows, final), np.full(len(rows), self.seat))

    def view(self, row: int, final: bool = False) -> View:
        return game_of(self._states([row], final)).view(self.seat)

    def _states(self, rows: Sequence[int] | Array, final: bool) -> Array:
        self.matches.require_started()
        with self.matches.lock:
            return take(self.matches.finals if final else self.matches.states, rows)
