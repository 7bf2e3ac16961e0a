"""Answering the page. The match changes only on the event loop, and all thinking is done off it."""

import asyncio
import concurrent.futures
import contextlib
import functools
import sys
import threading
import time
from collections.abc import Callable, Sequence
from typing import TypeVar

from env500.agents import Agent, AgentError, by_seat
from env500.arena.figures import escaped
from env500.game.game import Game
from env500.game.notation import IllegalActionError, NotationError, read_action
from env500.game.rules import PRESETS, rules_text
from env500.render.replay import replay
from env500.table import coach, reports, requests
from env500.table.choices import Cast
from env500.table.duplicate import Duplicate, path_beside, play_again
from env500.table.match import Match, name_of
from env500.table.match_file import MatchFile, claim_file
from env500.table.primer import primer
from env500.table.requests import Refused, Request
from env500.table.scene import Json, in_words, scene

Result = TypeVar("Result")
_MOST_COACHING = 3  # jobs at once
_COACHING_TIME = 120.0  # seconds, besides the time limit of one move


class Host:
    """Holds one match at a time, for any number of open pages."""

    def __init__(self, match: Match, cast: Cast, adviser: Agent, time_limit: float | None) -> None:
        self.match = match
        self.turn = time.time_ns() // 1000  # so that no page of an earlier server is up to date
        self._cast, self._adviser, self._time_limit = cast, adviser, time_limit
        self._rule_sets = list(dict.fromkeys([*PRESETS.values(), match.game.rules]))
        self._is_lingering = match.game.phase == "over"
        self._unsaved: str | None = None
        self._thinking, self._comparing = asyncio.Lock(), asyncio.Lock()
        self._coaching = asyncio.Semaphore(_MOST_COACHING)

    def table(self) -> Json:
        about = {"turn": self.turn, "file": self.match.file.path.name, "unsaved": self._unsaved}
        return scene(self.match, self._is_lingering) | about

    def choices(self) -> Json:
        """What a new match may be given, what this one has, and its rules."""
        match, agents, rules = self.match, self._cast.agents, self.match.game.rules
        others = [(match.seat + steps) % rules.players for steps in range(1, rules.players)]
        rival = self._rival()
        return {
            "agents": [name_of(agent) for agent in agents],
            "rules": [{"name": rules_text(r), "players": r.players} for r in self._rule_sets],
            "chosen": {
                "rules": self._rule_sets.index(rules),
                "seat": match.seat,
                "agents": [agents.index(match.agents[seat]) for seat in others],
                "rival": None if rival is None else agents.index(rival),
            },
            "adviser": agents.index(self._adviser),
            "primer": primer(rules),
        }

    async def move(self, request: requests.Moves) -> Json:
        self._require_own_turn(request)
        view = self.match.game.view()
        if len(request.actions) > (3 - len(view.discards) if view.phase == "discard" else 1):
            raise Refused("That is more moves than this turn has.", 422)
        try:
            self._play([read_action(name, view.phase == "bid") for name in request.actions])
        except (IllegalActionError, NotationError) as error:
            raise Refused(in_words(f"{error}."), 422) from None
        return self.table()

    async def step(self, request: Request) -> Json:
        """One move by an agent, so that the page sets the pace."""
        async with self._thinking:
            self._require_current(request)
            match = self.match
            if self._is_lingering or not match.awaits_agent:
                raise Refused("No agent has a move to make.")
            who = match.place(match.game.view().seat)
            action = await _off_the_loop(lambda: match.agents_move(self._time_limit), who)
            self._require_current(request)
            self._play([action])
        return self.table()

    async def next_hand(self, request: Request) -> Json:
        self._require_current(request)
        if not self._is_lingering or self.match.game.phase == "over":
            raise Refused("There is no new hand to deal.")
        self._is_lingering = False
        self.turn += 1
        return self.table()

    async def undo(self, request: Request) -> Json:
        self._require_current(request)
        if not self.match.can_undo:
            raise Refused("There is nothing to undo.")
        self.match.undo(next_hand_seen=not self._is_lingering)
        self._changed(is_lingering=False)
        return self.table()

    async def new_match(self, request: requests.NewMatch) -> Json:
        self._require_current(request)
        with contextlib.suppress(Refused):
            await self.compare()  # which also saves the match that is being left
        self._require_current(request)
        if self._unsaved:
            raise Refused(f"A new match would lose this one. {self._unsaved}")
        old, rules = self.match, _chosen("set of rules", self._rule_sets, request.rules)
        seat = _chosen("seat", range(rules.players), request.seat)
        if len(request.agents) != rules.players - 1:
            raise Refused(f"These rules need {rules.players - 1} agents.", 422)
        others = [_chosen("agent", self._cast.agents, place) for place in request.agents]
        rival = (
            None if request.rival is None else _chosen("agent", self._cast.agents, request.rival)
        )
        agents = [
            [self._adviser, *others][(s - seat) % rules.players] for s in range(rules.players)
        ]
        game = Game(rules)
        try:
            for agent in [*agents, *([rival] if rival else [])]:
                agent.check_players(rules.players)
            has_scores = old.duplicate and old.duplicate.carried
            is_kept = old.can_undo or old.game.results or old.file.is_resumed or has_scores
            file = MatchFile(claim_file(None), None, False) if is_kept else old.file
            if old.duplicate and not is_kept and not rival:
                path_beside(file.path).unlink(missing_ok=True)
        except (OSError, ValueError) as error:
            raise Refused(f"No new match was begun: {error}.", 422) from None
        duplicate = Duplicate.begin(game, seat, name_of(rival)) if rival else None
        is_same_table = (rules, seat, agents) == (old.game.rules, old.seat, list(old.agents))
        if duplicate and old.duplicate and is_same_table and rival is self._rival():
            duplicate.carried = old.duplicate.differences
        self._thinking = asyncio.Lock()  # an agent of the last match may still hold the old one
        self.match = Match(game, seat, agents, file, duplicate)
        self._changed(is_lingering=False)
        return self.table()

    async def hint(self, request: Request) -> Json:
        self._require_own_turn(request)
        self.match.take_hint()
        self.save()
        return await self._coach(functools.partial(reports.hint, self.match.game.view()))

    async def review(self, request: requests.Hand) -> Json:
        self.finished(request.hand)
        return reports.open_hands(self.match, request.hand)

    async def verdict(self, request: requests.Decision) -> Json:
        decisions = coach.decisions(self.finished(request.hand), request.seat)
        decision = _chosen("decision", decisions, request.decision)
        return await self._coach(functools.partial(reports.verdict, decision))

    async def replay(self, number: int) -> str:
        """Each move has the probabilities of the agent that made it, or of the adviser."""
        self.finished(number)
        result = self.match.game.results[number]

        def page(agents: Sequence[Agent]) -> str:
            table = by_seat(*agents)
            table.name = "its agent"
            return replay(result, table).html

        return await self._coach(page)

    async def compare(self) -> Json:
        """Let the rival play the finished hands that it has not."""
        async with self._comparing:
            match, failure = self.match, None
            for number in match.duplicate.waiting(match.game) if match.duplicate else ():
                try:
                    await self._compare_hand(match, number)
                except Refused as refusal:  # one bad deal must not hold up the rest
                    failure = refusal
            self.save()
        if failure:
            raise failure
        return self.table()

    async def _compare_hand(self, match: Match, number: int) -> None:
        duplicate, rival = match.duplicate, self._rival()
        # An undo may leave the hand out at any moment.
        if not (duplicate and rival) or number in duplicate.left_out:
            return
        agents = [rival if seat == match.seat else a for seat, a in enumerate(match.agents)]
        hand, limit = match.finished_hand(number), self._time_limit
        played = await self._coach(
            lambda seated: play_again(hand, match.seat, seated, limit), agents
        )
        if number not in duplicate.left_out:
            duplicate.hands[number] = played

    def save(self) -> None:
        """A failure is shown until a later move is saved."""
        try:
            self.match.save()
            self._unsaved = None
        except (OSError, ValueError) as error:
            self._unsaved = f"Not saved: {error}. The file is as it was after an earlier move."

    def _rival(self) -> Agent | None:
        duplicate = self.match.duplicate
        return self._cast.recorded_as(duplicate.rival) if duplicate else None

    def _play(self, actions: list[int]) -> None:
        self._changed(is_lingering=self.match.play(actions).phase == "over")

    def _changed(self, is_lingering: bool) -> None:
        self._is_lingering = is_lingering
        self.turn += 1
        self.save()

    def _require_current(self, request: Request) -> None:
        if request.turn != self.turn:
            raise Refused("The table has moved on since that request was made.")

    def _require_own_turn(self, request: Request) -> None:
        self._require_current(request)
        if self._is_lingering or self.match.game.seat != self.match.seat:
            raise Refused("It is not your turn.")

    def finished(self, number: int) -> Game:
        if number >= len(self.match.game.results):
            raise Refused("That hand is not over.", 404)
        return self.match.finished_hand(number)

    async def _coach(
        self, job: Callable[[Sequence[Agent]], Result], agents: Sequence[Agent] | None = None
    ) -> Result:
        seated = agents or self.match.agents

        def work() -> Result:
            with self._cast.copies(seated) as copies:
                return job(copies)

        try:
            async with self._coaching, asyncio.timeout(_COACHING_TIME + (self._time_limit or 0)):
                return await _off_the_loop(work, "An agent")
        except TimeoutError:
            raise Refused("The coach got no answer in time.", 504) from None


def _chosen(what: str, choices: Sequence[Result], place: int) -> Result:
    if place >= len(choices):
        raise Refused(f"There is no such {what}.", 422)
    return choices[place]


async def _off_the_loop(work: Callable[[], Result], who: str) -> Result:
    """In a daemon thread, since an executor would wait for a stalled agent before it stopped."""
    answer: concurrent.futures.Future[Result] = concurrent.futures.Future()
    answer.set_running_or_notify_cancel()

    def run() -> None:
        try:
            answer.set_result(work())
        except Exception as error:
            answer.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    try:
        return await asyncio.wrap_future(answer)
    except (AgentError, OSError, ValueError) as error:
        # An agent's own words may name its cards, so they go to the terminal alone.
        with contextlib.suppress(OSError):
            print(f"env500: {escaped(str(error))}", file=sys.stderr)
        raise Refused(f"{who} failed or took too long. The terminal says why.", 502) from None
