"""Agents made of other agents."""

import copy
from collections.abc import Iterator

import numpy as np

from env500.agents.base import Agent, checked_chances, turns_of
from env500.engine.actions import ACTION_COUNT
from env500.engine.native import Array
from env500.engine.seats import SEATS, TEAMS
from env500.engine.state import BID, PLAY
from env500.game.notation import action_array
from env500.game.rules import Rules, rules_in
from env500.game.view import Views


class _Composite(Agent):
    def __init__(self, name: str, *members: Agent) -> None:
        self.name, self._members = name, members
        self.trained_on = tuple(dict.fromkeys(text for one in members for text in one.trained_on))

    def _member_for(self, seat: int, phase: int) -> Agent:
        raise NotImplementedError

    def agent_for(self, seat: int, phase: int) -> Agent:
        return self._member_for(seat, phase).agent_for(seat, phase)

    def names_part(self, seat: int, phase: int) -> bool:
        return self._member_for(seat, phase).names_part(seat, phase)

    def _shares(self, views: Views) -> Iterator[tuple[Agent, Array]]:
        """Each agent that has moves to make, with its rows."""
        packed = turns_of(views)
        for rules in rules_in(packed):
            self.check_rules(rules)
        agents = [self.agent_for(seat, phase) for seat, phase in np.ndindex(SEATS, PLAY + 1)]
        first_of = np.array([agents.index(agent) for agent in agents]).reshape(SEATS, -1)
        asked = first_of[packed["viewer"], packed["phase"]]
        for index in np.unique(asked).tolist():
            yield agents[index], np.flatnonzero(asked == index)

    def act(self, views: Views) -> Array:
        actions = np.empty(len(turns_of(views)), np.int64)
        for agent, rows in self._shares(views):
            actions[rows] = action_array(agent.act(views[rows]), len(rows))
        return actions

    def probabilities(self, views: Views) -> Array:
        return self._chances(views, "probabilities")

    def strategy(self, views: Views) -> Array:
        return self._chances(views, "strategy")

    def _chances(self, views: Views, method: str) -> Array:
        chances = np.empty((len(turns_of(views)), ACTION_COUNT))
        for agent, rows in self._shares(views):
            share = views[rows]
            chances[rows] = checked_chances(agent, share, getattr(agent, method)(share))
        return chances

    @property
    def draws_moves(self) -> bool:
        return any(agent.draws_moves for agent in self._members)

    def tempered(self, temperature: float) -> Agent:
        # A member that has several places stays one agent, and so is asked in one batch.
        copies = {id(agent): agent.tempered(temperature) for agent in self._members}
        if all(copies[id(agent)] is agent for agent in self._members):
            return self
        whole = copy.copy(self)
        whole._members = tuple(copies[id(agent)] for agent in self._members)
        whole.name = f"({self.name})@{temperature:g}"
        return whole

    def close(self) -> None:
        for agent in self._members:
            agent.close()

    def check_rules(self, rules: Rules) -> None:
        for agent in self._members:
            agent.check_rules(rules)

    def warnings_for(self, rules: Rules) -> list[str]:
        return [message for agent in self._members for message in agent.warnings_for(rules)]


class Parts(_Composite):
    """Three members: one bids, one discards and one plays the cards."""

    named_phases: tuple[int, ...] = ()

    def names_part(self, seat: int, phase: int) -> bool:
        return phase in self.named_phases

    def _member_for(self, seat: int, phase: int) -> Agent:
        return self._members[phase]


class SharedCards(_Composite):
    """An agent, and the table's card player, who takes over unless the agent names its own."""

    def _member_for(self, seat: int, phase: int) -> Agent:
        agent, cards = self._members
        return agent if phase == BID or agent.names_part(seat, phase) else cards

    def names_part(self, seat: int, phase: int) -> bool:
        return self._members[0].names_part(seat, phase)


class Seats(_Composite):
    """A member for each seat."""

    def _member_for(self, seat: int, phase: int) -> Agent:
        return self._members[seat % len(self._members)]

    def check_rules(self, rules: Rules) -> None:
        if rules.players != len(self._members):
            raise ValueError(
                f"by_seat was given {len(self._members)} agents, "
                f"but the rules are for {rules.players} players"
            )
        super().check_rules(rules)


class Partners(_Composite):
    """Two members as a team: the first sits at seat 0 or 1, the second opposite."""

    def _member_for(self, seat: int, phase: int) -> Agent:
        return self._members[seat // TEAMS]

    def check_rules(self, rules: Rules) -> None:
        if rules.players != SEATS:
            raise no_partners(f"{self.name} names two partners")
        super().check_rules(rules)


def no_partners(fault: str) -> ValueError:
    return ValueError(f"{fault}, but with fewer than four players nobody has a partner")
