"""What a new match may be given, and making it."""

import dataclasses
from collections.abc import Sequence
from typing import Annotated, Any, TypeVar

from msgspec import Meta, Struct

from env500.agents import Agent
from env500.game.game import Game
from env500.game.rules import PRESETS, Rules
from env500.table.duplicate import Duplicate
from env500.table.match import Match, name_of
from env500.table.players import Roster
from env500.table.scores import Json
from env500.table.words import AGENTS, HOUSE_RULES, about_rules

Thing = TypeVar("Thing")
Place = Annotated[int, Meta(ge=0, lt=10**6)]
"""The page names agents and rules only by their places in the table's lists."""


class Chosen(Struct, forbid_unknown_fields=True):
    rules: Place
    agents: Annotated[list[Place], Meta(max_length=3)]
    """Clockwise from the person's left."""
    rival: Place | None = None
    house_rules: Annotated[tuple[Place, ...], Meta(max_length=len(HOUSE_RULES))] = ()


class Setup:
    def __init__(self, first: Match, roster: Roster) -> None:
        self._roster, self._adviser = roster, first.agents[first.seat]
        full_size = (rules for rules in PRESETS.values() if not rules.is_small)
        self._rule_sets = list(dict.fromkeys([*full_size, _with_only(first.game.rules, ())]))

    def rival(self, match: Match) -> Agent | None:
        return self._roster.recorded_as(match.duplicate.rival) if match.duplicate else None

    def choices(self, match: Match) -> Json:
        """What a new match may be given, what this one has, and its rules."""
        agents, rules, rival = self._roster.agents, match.game.rules, self.rival(match)
        names = map(name_of, agents)
        return {
            "agents": [{"name": name, "about": AGENTS.get(name, "Your own.")} for name in names],
            "rules": [about_rules(each) | {"players": each.players} for each in self._rule_sets],
            "house_rules": [{"name": name, "about": about} for name, about in HOUSE_RULES.values()],
            "chosen": Chosen(
                rules=self._rule_sets.index(_with_only(rules, ())),
                agents=[agents.index(match.agents[seat]) for seat in match.seats[1:]],
                rival=None if rival is None else agents.index(rival),
                house_rules=tuple(n for n, name in enumerate(HOUSE_RULES) if getattr(rules, name)),
            ),
            "adviser": agents.index(self._adviser),
            "options": rules.as_dict() | about_rules(rules),
        }

    def match_after(self, old: Match, chosen: Chosen) -> Match:
        added = [_at("house rule", list(HOUSE_RULES), place) for place in chosen.house_rules]
        rules = _with_only(_at("set of rules", self._rule_sets, chosen.rules), added)
        if len(chosen.agents) != rules.players - 1:
            raise ValueError(f"these rules need {rules.players - 1} agents")

        def able(agent: Agent) -> Agent:
            agent.check_rules(rules)
            return agent

        others = (_at("agent", self._roster.agents, place) for place in chosen.agents)
        clockwise = [able(agent) for agent in (self._adviser, *others)]
        seat = old.seat % rules.players
        game, agents = Game(rules), clockwise[-seat:] + clockwise[:-seat]
        if chosen.rival is None:
            return Match(game, seat, agents)
        rival = able(_at("agent", self._roster.agents, chosen.rival))
        duplicate = Duplicate.begin(game, seat, name_of(rival))
        is_same_table = (rules, agents) == (old.game.rules, list(old.agents))
        if old.duplicate and is_same_table and rival is self.rival(old):
            duplicate.carried = old.duplicate.differences
        return Match(game, seat, agents, duplicate)


def _at(what: str, choices: Sequence[Thing], place: int) -> Thing:
    if place >= len(choices):
        raise ValueError(f"there is no such {what}")
    return choices[place]


def _with_only(rules: Rules, house_rules: Sequence[str]) -> Rules:
    options: dict[str, Any] = {name: name in house_rules for name in HOUSE_RULES}
    return dataclasses.replace(rules, **options)
