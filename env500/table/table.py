"""The table in the browser: what its page may ask for, and the answers.

The match changes only on the event loop, and all thinking is done off it.
"""

import asyncio
import contextlib
import dataclasses
import sys
import time
from collections.abc import Sequence
from functools import partial
from typing import Annotated, Any, TypeVar

from msgspec import Meta, Struct

from env500.agents import Agent, AgentError
from env500.game.game import Game
from env500.game.notation import IllegalActionError, NotationError, read_action
from env500.game.rules import PRESETS, Rules, rules_text
from env500.render.text import escaped
from env500.support.stopping import Background, TooSlow
from env500.table import coach
from env500.table.duplicate import Duplicate, play_again
from env500.table.match import Match, agents_move, moves_due, name_of
from env500.table.players import Job, Roster, Worker
from env500.table.scene import Json, in_words, scene

Result = TypeVar("Result")
_MOST_COACHING = 3  # jobs at once
_COACHING_TIME = 120.0  # seconds, besides the time limit of one move
# No preset has these, so the page offers them with each.
_HOUSE_RULES = {
    "inkles": "Sixes are only inkles",
    "winner_may_raise": "The auction's winner may raise",
    "strict_joker": "Strict joker",
}


# The page names agents and rules only by their places in the table's lists.
_Place = Annotated[int, Meta(ge=0, lt=10**6)]


class TurnRequest(Struct, forbid_unknown_fields=True):
    turn: int
    """As the page last saw it, so that a repeated or stale request is known for one."""


class MoveRequest(TurnRequest):
    actions: Annotated[list[Annotated[str, Meta(max_length=20)]], Meta(min_length=1, max_length=3)]


class NewMatchRequest(TurnRequest):
    rules: _Place
    seat: _Place
    agents: Annotated[list[_Place], Meta(max_length=3)]
    """Clockwise from the person's left."""
    rival: _Place | None = None
    house_rules: Annotated[tuple[_Place, ...], Meta(max_length=len(_HOUSE_RULES))] = ()


class HandRequest(Struct, forbid_unknown_fields=True):
    hand: _Place


class DecisionRequest(HandRequest):
    seat: _Place
    decision: _Place


class Refused(Exception):
    def __init__(self, reason: str, status: int = 409) -> None:
        super().__init__(reason)
        self.status = status


class BrowserTable:
    """Holds one match at a time, for any number of open pages."""

    def __init__(self, match: Match, roster: Roster, time_limit: float | None) -> None:
        self.match = match
        self.turn = time.time_ns() // 1000  # so that no page of an earlier server is up to date
        self._roster, self._adviser = roster, match.agents[match.seat]
        self._time_limit, self._coaching_time = time_limit, _COACHING_TIME + (time_limit or 0)
        self._move_worker = Worker(roster, time_limit)
        self._coach_worker = Worker(roster, self._coaching_time)
        full_size = (rules for rules in PRESETS.values() if not rules.is_small)
        self._rule_sets = list(dict.fromkeys([*full_size, _with_only(match.game.rules, ())]))
        self._shows_result = match.game.phase == "over"
        self._unsaved: str | None = None
        self._thinking, self._comparing = asyncio.Lock(), asyncio.Lock()
        self._coaching = asyncio.Semaphore(_MOST_COACHING)

    def scene(self) -> Json:
        about = {"turn": self.turn, "file": self.match.path.name, "unsaved": self._unsaved}
        return scene(self.match, self._shows_result) | about

    def choices(self) -> Json:
        """What a new match may be given, what this one has, and its rules."""
        match, agents, rules = self.match, self._roster.agents, self.match.game.rules
        rival = self.rival
        return {
            "agents": [name_of(agent) for agent in agents],
            "rules": [{"name": rules_text(r), "players": r.players} for r in self._rule_sets],
            "house_rules": list(_HOUSE_RULES.values()),
            "chosen": {
                "rules": self._rule_sets.index(_with_only(rules, ())),
                "house_rules": [n for n, name in enumerate(_HOUSE_RULES) if getattr(rules, name)],
                "seat": match.seat,
                "agents": [agents.index(match.agents[seat]) for seat in match.seats[1:]],
                "rival": None if rival is None else agents.index(rival),
            },
            "adviser": agents.index(self._adviser),
            "options": rules.as_stored(),
        }

    async def move(self, request: MoveRequest) -> Json:
        self._require_own_turn(request)
        view = self.match.game.view()
        if len(request.actions) > moves_due(view):
            raise Refused("That is more moves than this turn has.", 422)
        try:
            self._play([read_action(name, view.phase == "bid") for name in request.actions])
        except (IllegalActionError, NotationError) as error:
            raise Refused(in_words(f"{error}."), 422) from None
        return self.scene()

    async def step(self, request: TurnRequest) -> Json:
        """One move by an agent, so that the page sets the pace."""
        async with self._thinking:
            self._require_current(request)
            match = self.match
            if self._shows_result or not match.awaits_agent:
                raise Refused("No agent has a move to make.")
            who = match.place(match.game.view().seat)
            job = partial(agents_move, match.game, self._time_limit)
            action = await _think(self._move_worker, job, match.agents, who)
            self._require_current(request)
            self._play([action])
        return self.scene()

    async def next_hand(self, request: TurnRequest) -> Json:
        self._require_current(request)
        if not self._shows_result or self.match.game.phase == "over":
            raise Refused("There is no new hand to deal.")
        self._shows_result = False
        self.turn += 1
        return self.scene()

    async def undo(self, request: TurnRequest) -> Json:
        self._require_current(request)
        if not self.match.can_undo:
            raise Refused("There is nothing to undo.")
        self.match.undo(next_hand_seen=not self._shows_result)
        self._changed(shows_result=False)
        return self.scene()

    async def new_match(self, request: NewMatchRequest) -> Json:
        self._require_current(request)
        with contextlib.suppress(Refused):
            await self.compare()  # which also saves the match that is being left
        self._require_current(request)
        if self._unsaved:
            raise Refused(f"A new match would lose this one. {self._unsaved}")
        try:
            match = self._match_for(request)
            match.keep()
        except (OSError, ValueError) as error:
            raise Refused(f"No new match was begun: {error}.", 422) from None
        self._thinking = asyncio.Lock()  # an agent of the last match may still hold the old one
        self.match = match
        self._changed(shows_result=False)
        return self.scene()

    def _match_for(self, request: NewMatchRequest) -> Match:
        old, rules = self.match, _chosen("set of rules", self._rule_sets, request.rules)
        added = [_chosen("house rule", list(_HOUSE_RULES), place) for place in request.house_rules]
        rules = _with_only(rules, added)
        seat = _chosen("seat", range(rules.players), request.seat)
        if len(request.agents) != rules.players - 1:
            raise Refused(f"These rules need {rules.players - 1} agents.", 422)

        def able(agent: Agent) -> Agent:
            agent.check_rules(rules)
            return agent

        others = (_chosen("agent", self._roster.agents, place) for place in request.agents)
        clockwise = [able(agent) for agent in (self._adviser, *others)]
        agents = clockwise[-seat:] + clockwise[:-seat]
        game = Game(rules)
        if request.rival is None:
            return Match(game, seat, agents)
        rival = able(_chosen("agent", self._roster.agents, request.rival))
        duplicate = Duplicate.begin(game, seat, name_of(rival))
        is_same_table = (rules, seat, agents) == (old.game.rules, old.seat, list(old.agents))
        if old.duplicate and is_same_table and rival is self.rival:
            duplicate.carried = old.duplicate.differences
        return Match(game, seat, agents, duplicate)

    async def hint(self, request: TurnRequest) -> Json:
        self._require_own_turn(request)
        self.match.take_hint()
        self.save()
        return await self._coach(partial(coach.hint_report, self.match.game.view()))

    async def review(self, request: HandRequest) -> Json:
        self._finished(request.hand)
        return coach.open_hands(self.match, request.hand)

    async def verdict(self, request: DecisionRequest) -> Json:
        decisions = coach.decisions(self._finished(request.hand), request.seat)
        decision = _chosen("decision", decisions, request.decision)
        return await self._coach(partial(coach.verdict_report, decision))

    async def replay(self, number: int) -> str:
        self._finished(number)
        return await self._coach(partial(coach.replay_page, self.match.game.results[number]))

    async def compare(self) -> Json:
        """Let the rival play the finished hands that it has not."""
        async with self._comparing:
            match, rival, failure = self.match, self.rival, None
            if (duplicate := match.duplicate) and rival:
                agents = [*match.agents[: match.seat], rival, *match.agents[match.seat + 1 :]]
                hands = {n: match.finished_hand(n) for n in duplicate.waiting(match.game)}
                for number, hand in hands.items():
                    job = partial(play_again, hand, match.seat, self._time_limit)
                    try:
                        duplicate.add(number, await self._coach(job, agents))
                    except Refused as refusal:  # one bad deal must not hold up the rest
                        failure = refusal
            self.save()
        if failure:
            raise failure
        return self.scene()

    def save(self) -> None:
        """A failure is shown until a later move is saved."""
        try:
            self.match.save()
            self._unsaved = None
        except (OSError, ValueError) as error:
            self._unsaved = f"Not saved: {error}. The file is as it was after an earlier move."

    def close(self) -> None:
        self._move_worker.close()
        self._coach_worker.close()

    @property
    def rival(self) -> Agent | None:
        duplicate = self.match.duplicate
        return self._roster.recorded_as(duplicate.rival) if duplicate else None

    def _play(self, actions: list[int]) -> None:
        self._changed(shows_result=self.match.play(actions).phase == "over")

    def _changed(self, shows_result: bool) -> None:
        self._shows_result = shows_result
        self.turn += 1
        self.save()

    def _require_current(self, request: TurnRequest) -> None:
        if request.turn != self.turn:
            raise Refused("The table has moved on since that request was made.")

    def _require_own_turn(self, request: TurnRequest) -> None:
        self._require_current(request)
        if self._shows_result or self.match.game.seat != self.match.seat:
            raise Refused("It is not your turn.")

    def _finished(self, number: int) -> Game:
        if number >= len(self.match.game.results):
            raise Refused("That hand is not over.", 404)
        return self.match.finished_hand(number)

    async def _coach(self, job: Job[Result], agents: Sequence[Agent] | None = None) -> Result:
        timed = partial(_in_time, job, self._coaching_time)
        async with self._coaching:
            return await _think(self._coach_worker, timed, agents or self.match.agents, "The coach")


def _chosen(what: str, choices: Sequence[Result], place: int) -> Result:
    if place >= len(choices):
        raise Refused(f"There is no such {what}.", 422)
    return choices[place]


def _with_only(rules: Rules, house_rules: Sequence[str]) -> Rules:
    options: dict[str, Any] = {name: name in house_rules for name in _HOUSE_RULES}
    return dataclasses.replace(rules, **options)


def _in_time(job: Job[Result], seconds: float, agents: Sequence[Agent]) -> Result:
    return Background(job, agents).outcome(seconds)


async def _think(worker: Worker, job: Job[Result], agents: Sequence[Agent], who: str) -> Result:
    work: Background[Result] = Background(worker.run, job, agents)
    try:
        return await asyncio.wrap_future(work)
    except (AgentError, TooSlow, OSError, ValueError) as error:
        # An agent's own words may name its cards, so they go to the terminal alone.
        with contextlib.suppress(OSError):
            print(f"env500: {escaped(str(error))}", file=sys.stderr)
        raise Refused(f"{who} failed or took too long. The terminal says why.", 502) from None
    finally:
        work.give_up()  # if the server is stopping
