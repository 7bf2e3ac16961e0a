"""The table in the browser: what its page may ask for, and the answers.

The match changes only on the event loop, and all thinking is done off it.
"""

import asyncio
import contextlib
import sys
import time
from collections.abc import Hashable, Sequence
from functools import partial
from typing import Annotated, Any, TypeVar

from msgspec import Meta, Struct

from env500.agents import Agent, AgentError
from env500.game.game import Game
from env500.game.notation import IllegalActionError, NotationError, read_action
from env500.render.replay import Viewer
from env500.render.text import escaped
from env500.support.stopping import Background, TooSlow
from env500.table import coach
from env500.table.duplicate import as_the_rival_played, play_again
from env500.table.match import Match, agents_move, moves_due
from env500.table.players import Job, Roster, Worker
from env500.table.scene import scene
from env500.table.scores import Json
from env500.table.setup import Chosen, Place, Setup
from env500.table.words import in_words

Result = TypeVar("Result")
_MOST_COACHING = 3  # jobs at once
_COACHING_TIME = 120.0  # seconds, besides the time limit of one move
STAND_IN = "natural"
_MOST_KEPT = 300  # of the coach's answers


class TurnRequest(Struct, forbid_unknown_fields=True):
    turn: int
    """As the page last saw it, so that a repeated or stale request is known for one."""


class MoveRequest(TurnRequest):
    actions: Annotated[list[Annotated[str, Meta(max_length=20)]], Meta(min_length=1, max_length=3)]


class StepRequest(TurnRequest):
    stand_in: bool = False


class NewMatchRequest(TurnRequest):
    chosen: Chosen


class HandRequest(Struct, forbid_unknown_fields=True):
    hand: Place


class DecisionRequest(HandRequest):
    seat: Place
    decision: Place


class Refused(Exception):
    def __init__(self, reason: str, status: int = 409) -> None:
        super().__init__(reason)
        self.status = status


class BrowserTable:
    """Holds one match at a time, for any number of open pages."""

    def __init__(self, match: Match, roster: Roster, time_limit: float | None) -> None:
        self.match = match
        self.turn = time.time_ns() // 1000  # so that no page of an earlier server is up to date
        self._roster, self._setup = roster, Setup(match, roster)
        self._time_limit, self._coaching_time = time_limit, _COACHING_TIME + (time_limit or 0)
        self._move_worker = Worker(roster, time_limit)
        self._coach_worker = Worker(roster, self._coaching_time)
        is_between_hands = bool(match.game.results) and not match.game.history
        self._shows_result = match.game.phase == "over" or is_between_hands
        self._answers: dict[Hashable, asyncio.Task[Any]] = {}
        self._unsaved: str | None = None
        self._thinking, self._comparing = asyncio.Lock(), asyncio.Lock()
        self._coaching = asyncio.Semaphore(_MOST_COACHING)

    def scene(self) -> Json:
        about = {"turn": self.turn, "file": self.match.path.name, "unsaved": self._unsaved}
        return scene(self.match, self._shows_result) | about | {"hint": self._known(self.turn)}

    def choices(self) -> Json:
        return self._setup.choices(self.match)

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

    async def step(self, request: StepRequest) -> Json:
        """One move by an agent, so that the page sets the pace."""
        async with self._thinking:
            self._require_current(request)
            match = self.match
            if self._shows_result or not match.awaits_agent:
                raise Refused("No agent has a move to make.")
            who = match.place(match.game.view().seat)
            job, agents = partial(agents_move, match.game, self._time_limit), match.agents
            if request.stand_in:
                agents = [self._roster[STAND_IN]] * len(agents)
            action = await _think(self._move_worker, job, agents, who)
            self._require_current(request)
            if request.stand_in:
                match.take_help()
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
            match = self._setup.match_after(self.match, request.chosen)
            match.keep()
        except (OSError, ValueError) as error:
            raise Refused(f"No new match was begun: {error}.", 422) from None
        self._thinking = asyncio.Lock()  # an agent of the last match may still hold the old one
        self.match, self._answers = match, {}
        self._changed(shows_result=False)
        return self.scene()

    async def hint(self, request: TurnRequest) -> Json:
        self._require_own_turn(request)
        self.match.take_help()
        self.save()
        await self._once(self.turn, partial(coach.hint_report, self.match.game.view()))
        return self.scene()

    async def review(self, request: HandRequest) -> Json:
        self._finished(request.hand)
        return coach.open_hands(self.match, request.hand)

    async def verdict(self, request: DecisionRequest) -> Json:
        hand = self._finished(request.hand)
        decisions = coach.decisions(hand, request.seat)
        if request.decision >= len(decisions):
            raise Refused("There is no such decision.", 422)
        decision = decisions[request.decision]
        return await self._once(
            (_key(hand), decision.step), partial(coach.verdict_report, decision)
        )

    async def replay(self, number: int, of_rival: bool) -> str:
        """The person's own has any verdicts that the review has reached."""
        match, hand = self.match, self._finished(number)
        result, names = match.game.results[number], [*map(match.place, range(hand.players))]
        verdicts = {step: self._known((_key(hand), step)) for step in range(len(hand.history))}
        notes = {step: coach.note_on(verdict) for step, verdict in verdicts.items() if verdict}
        agents = match.agents
        if of_rival:
            if not (match.duplicate and self.rival and number in match.duplicate.hands):
                raise Refused("The rival has not played that hand.", 404)
            try:
                result = as_the_rival_played(result, match.duplicate.hands[number])
            except ValueError as error:
                raise Refused(f"There is no replay: {error}.", 404) from None
            names[match.seat], notes, agents = "Rival", {}, _with_rival(match, self.rival)
        job = partial(coach.replay_page, result, Viewer(match.seat, names, number, notes))
        return await self._once((_key(hand), of_rival, *notes, "replay"), job, agents)

    async def compare(self) -> Json:
        """Let the rival play the finished hands that it has not."""
        async with self._comparing:
            match, rival, failure = self.match, self.rival, None
            if (duplicate := match.duplicate) and rival:
                agents = _with_rival(match, rival)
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
        return self._setup.rival(self.match)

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

    async def _once(
        self, key: Hashable, job: Job[Result], agents: Sequence[Agent] | None = None
    ) -> Result:
        """The coach's answer, which is kept for a reload or another page unless it failed."""
        task = self._answers.get(key)
        if task is None or (task.done() and self._known(key) is None):
            task = self._answers[key] = asyncio.create_task(self._coach(job, agents))
            if len(self._answers) > _MOST_KEPT:
                del self._answers[next(iter(self._answers))]
        answer: Result = await task
        return answer

    def _known(self, key: Hashable) -> Any:
        task = self._answers.get(key)
        has_answer = task and task.done() and not task.cancelled() and not task.exception()
        return task.result() if task and has_answer else None

    async def _coach(self, job: Job[Result], agents: Sequence[Agent] | None = None) -> Result:
        timed = partial(_in_time, job, self._coaching_time)
        async with self._coaching:
            return await _think(self._coach_worker, timed, agents or self.match.agents, "The coach")


def _key(hand: Game) -> bytes:
    """Not its number, since an undo lets a hand be played again."""
    return hand.states.tobytes()


def _with_rival(match: Match, rival: Agent) -> list[Agent]:
    return [*match.agents[: match.seat], rival, *match.agents[match.seat + 1 :]]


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
