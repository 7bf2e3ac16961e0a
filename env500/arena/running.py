"""Running the arena: `compare` for two agents, `round_robin` for more."""

import contextlib
import dataclasses
import functools
import itertools
import os
import time
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor, Executor
from typing import Any, TypedDict, TypeVar, Unpack

import numpy as np
from numba.core.event import install_timer

from env500.agents.asking import DEFAULT_TIME_LIMIT, checked_time_limit
from env500.agents.base import Agent, AgentError, warn_of_unmet_rules
from env500.agents.composite import SharedCards
from env500.agents.loading import AgentLike, load
from env500.arena.deal_file import SavedDeals, packed, read_deals
from env500.arena.hands_file import PairHands
from env500.arena.passivity import passivity
from env500.arena.profiles import new_counts, profile
from env500.arena.regret import regret_of, review
from env500.arena.results import Rating, Result, Tournament
from env500.arena.schedule import Failure, Played, Schedule
from env500.arena.stats import LARGE_SWING, USUAL_MARGIN, SequentialTest, decide
from env500.arena.tally import Score, Tally, over_par, scores
from env500.engine.seats import TEAMS
from env500.envs.settings import DEFAULT_MAX_HANDS, MOST_HANDS
from env500.game.deal import Deal, check_deals
from env500.game.rules import Rules, RulesLike, as_rules, rules_text
from env500.game.scenario import Scenario, ScenarioLike, as_scenario, conditions_of
from env500.game.view import View
from env500.lookahead.outcomes import load_player
from env500.render.text import escaped, printable
from env500.support.checks import flag, function_or_none, integer, one_of, seed_or_random, shown
from env500.support.stopping import uninterrupted
from env500.support.workers import spread

Field = Sequence[AgentLike] | Mapping[str, AgentLike]
Done = TypeVar("Done")
Found = TypeVar("Found", Result, Tournament)

DEFAULT_DEALS, SEQUENTIAL_LIMIT = 10_000, 1_000_000
_MOST_DEALS = 10**12
_MOST_AGENTS = 64
_MOST_REVIEWED = 100_000


class ArenaOptions(TypedDict, total=False):
    """`compare` describes them."""

    deals: int | Sequence[Deal] | str | os.PathLike[str] | None
    matches: int | None
    seed: int
    first: int
    rules: RulesLike | None
    max_hands: int
    scenario: ScenarioLike
    cards: AgentLike | None
    regret: int
    judge: AgentLike | None
    keep_hands: bool
    time_limit: float | None
    workers: int | None
    executor: Executor | None
    progress: Callable[[float], None] | None


class ArenaError(AgentError):
    """An agent stopped a run."""

    result: Result | Tournament | None = None
    """The deals finished before then."""
    deal: int | None = None
    """The number of the deal that it failed on."""
    again: dict[str, Any] | None = None
    """The settings under which the same agents fail again."""
    agents: tuple[str, ...] = ()
    """The names of the run's agents."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped a run."""

    result: Result | Tournament | None = None
    """The deals finished before then."""


def compare(
    a: AgentLike,
    b: AgentLike,
    *,
    sequential: SequentialTest | bool = False,
    **settings: Unpack[ArenaOptions],
) -> Result:
    """Measure A against B: points per hand, or with `matches` the win rate.

    With three players, A takes each seat in turn against two of B, so par is a third of matches.

    Args:
        a: the agent to measure, as `agents.load` takes one.
        b: its opponent.
        sequential: stop as soon as it is settled whether A is better: True, or a `SequentialTest`.
            `deals` or `matches` is then the most to play.
        deals: how many to play (10,000), or the deals themselves, or their CSV file.
        matches: play this many sequences of deals as whole matches instead.
        seed: decides the deals.
        first: the number of the first deal, to play part of a run again.
        rules: a `Rules`, or its text. By default, those of the saved hands that are given as
            `deals`, or else those that the agents were trained on, or else the Australian.
        max_hands: where a match is truncated.
        scenario: a `Scenario` for every deal, or for the first hand of every match.
        cards: discards and plays for every agent that does not name its own card play, so that
            only the bidding differs.
        regret: review every call of this many deals or matches, for each profile's `regret`.
        judge: the card player for `regret`: by default `cards`, or else `rules`.
        keep_hands: keep every hand, for `hands()`.
        time_limit: seconds that your own agents get for one view, or for one batch.
        workers: processes; by default all cores, once a run is long enough to gain by them.
        executor: takes the work instead, as a cluster's does.
        progress: is told the share done.
    """
    if not isinstance(sequential, SequentialTest | bool):
        raise TypeError(f"sequential must be a SequentialTest or True, not {shown(sequential)}")
    test = SequentialTest() if sequential is True else sequential or None
    run = Run([a, b], settings, test)
    return run.finish(run.result)


def round_robin(agents: Field, **settings: Unpack[ArenaOptions]) -> Tournament:
    """Play every pair of agents on the same deals. With three players, each has a turn alone.

    Args:
        agents: two or more, as `agents.load` takes them: a list, or a dict by their names.
        settings: those of `compare`, but for `sequential`.
    """
    run = Run(checked_field(agents), settings, round_robin=True)
    return run.finish(run.tournament)


def checked_field(agents: Field) -> Field:
    if isinstance(agents, str) or not isinstance(agents, Sequence | Mapping):
        raise TypeError(f"agents must be a list or a dict, not {shown(agents)}")
    return agents


def rules_for(agents: Sequence[Agent], named: RulesLike | None, deals: object = None) -> Rules:
    """The rules that are named, or else those that the deals or the agents were made under."""
    if named is not None:
        return as_rules(named)
    if isinstance(deals, SavedDeals) and deals.rules:
        if len(set(map(as_rules, deals.rules))) > 1:
            saved = " and ".join(map(shown, deals.rules))
            raise ValueError(f"the deals were played under {saved}: name the rules to use")
        return as_rules(deals.rules[0])
    trained = [agent for agent in agents if agent.trained_on]
    known = [[as_rules(text) for text in agent.trained_on] for agent in trained]
    for rules in itertools.chain([Rules()], *known):
        if all(rules in own for own in known):
            return rules
    pasts = (f"{escaped(agent.name)} on {' and '.join(agent.trained_on)}" for agent in trained)
    raise ValueError(
        f"the agents were trained on different rules ({'; '.join(pasts)}): name the rules to use"
    )


class Run:
    """One run. `record` is given the hands as they are counted, and is never interrupted."""

    def __init__(
        self,
        agents: Field,
        settings: ArenaOptions,
        test: SequentialTest | None = None,
        round_robin: bool = False,
        record: Callable[[PairHands], None] | None = None,
    ) -> None:
        integer("the number of agents", len(agents), 2, _MOST_AGENTS)
        for name in settings:
            one_of("setting", name, ArenaOptions.__annotations__)
        self._settings, self._test, self._record = settings, test, record
        named = by_name(agents)
        self._names = list(named)
        self._schedule, self._span, self._given = _plan(list(named.values()), settings, test)
        rules, loaded = self._schedule.rules, self._schedule.agents
        if round_robin and rules.sides > TEAMS:
            self._schedule = dataclasses.replace(self._schedule, both_ways=True)
        warn_of_unmet_rules([*loaded, self._schedule.judge], rules)
        self._matches = self._schedule.max_hands is not None
        keep = flag("keep_hands", settings.get("keep_hands", False))
        function_or_none("progress", settings.get("progress"))
        self.tallies = [
            Tally(self._schedule, pair, self._names, keep, split=not round_robin)
            for pair in self._schedule.pairs
        ]
        self._ratings = [Score(self._matches, rules.sides * (len(loaded) - 1)) for _ in loaded]
        self._verdict = None if test is None else "undecided"
        self._done, self._seconds, self._complete = 0, 0.0, False
        self._to_review = integer("regret", settings.get("regret", 0), 0, _MOST_REVIEWED)
        self._reviewable: list[list[Played]] = []  # by deal and pair

    def finish(self, report: Callable[[], Found]) -> Found:
        stop: ArenaError | Interrupted
        try:
            with self._timed():
                self._play()
            if self._to_review:
                self._review()
            self._complete = True
            return report()
        except ArenaError as error:
            stop = error
        except KeyboardInterrupt:
            stop = Interrupted()
        except AgentError as error:
            stop = self._error(f"on a deal imagined for its regret, {error}", error.view)
        except BrokenExecutor as error:
            suspects = " or ".join(agent.name for agent in self._schedule.outsiders)
            guess = f"; did {suspects} crash it?" if suspects else ""
            deal = self._span[0] + self._done
            stop = self._error(f"a worker died at deal {deal} or later{guess}")
            stop.__cause__ = error
        stop.result = report() if self._done else None
        raise stop

    @contextlib.contextmanager
    def _timed(self) -> Iterator[None]:
        began = time.monotonic()
        compiling: list[float] = []  # or loading kernels, which a longer run would do no more of
        try:
            with install_timer("numba:compiler_lock", compiling.append):
                yield
        finally:
            self._seconds = max(0.0, time.monotonic() - began - sum(compiling))

    def _spread(
        self, task: Callable[..., Done], span: tuple[int, int], size: int, **how: Any
    ) -> contextlib.closing[Generator[Done, None, None]]:
        pool = self._settings.get("workers"), self._settings.get("executor")
        close = self._schedule.close
        return contextlib.closing(spread(task, span, size, *pool, close=close, **how))

    def _play(self) -> None:
        schedule = dataclasses.replace(self._schedule, judge=None)  # it has no part in the play
        inputs = None if self._given is None else functools.partial(packed, self._given)
        # Without a time limit, a user's agent may count on being asked by the caller's thread.
        stay = schedule.time_limit is None and bool(schedule.outsiders)
        size = schedule.piece_size
        with self._spread(schedule, self._span, size, inputs=inputs, stay_on_thread=stay) as pieces:
            for played, failure in pieces:
                if played:
                    with uninterrupted():  # so the totals are never half updated
                        self._add(self._until_settled(played))
                if self._verdict not in (None, "undecided"):
                    break
                if failure is not None:
                    raise self._failure_error(failure)
                self._tell_progress(0, self._done / (self._span[1] - self._span[0]))

    def _tell_progress(self, stage: int, done: float) -> None:
        if progress := self._settings.get("progress"):
            progress((stage + done) / 2 if self._to_review else done)

    def _review(self) -> None:
        task, deals = functools.partial(review, self._schedule), self._reviewable
        with self._spread(task, (0, len(deals)), 1, inputs=lambda at, _: deals[at]) as pieces:
            for done, by_pair in enumerate(pieces, 1):
                with uninterrupted():
                    for tally, charges in zip(self.tallies, by_pair, strict=True):
                        tally.charges += charges
                self._tell_progress(1, done / len(deals))

    def _until_settled(self, played: list[Played]) -> list[Played]:
        if self._test is None:
            return played
        margin, largest = USUAL_MARGIN[self._matches], 1.0 if self._matches else LARGE_SWING
        unit = self._schedule.rules.sides**2  # of a sample, for each point or share over par
        samples, margin = over_par(played[0], self._matches), self._test.margin or margin
        before = self.tallies[0].lead
        needed, verdict = decide(self._test, before, samples, unit * margin, unit * largest)
        self._verdict = verdict or self._verdict
        return [played[0].between(0, played[0].deal[0] + needed)]

    def _add(self, played: list[Played]) -> None:
        deals = range(played[0].deal[0], played[0].deal[-1] + 1)
        totals = np.zeros((len(self._ratings), 2, len(deals)), np.int64)
        for (a, b), tally, hands in zip(self._schedule.pairs, self.tallies, played, strict=True):
            tally.add(hands)
            if self._record is not None:
                self._record(PairHands(self._names[a], self._names[b], hands))
            both = np.array(scores(hands, self._matches))
            totals[a] += both
            if not self._schedule.both_ways:
                totals[b] += both[::-1]
        for rating, (own, theirs) in zip(self._ratings, totals, strict=True):
            rating.add(own, theirs)
        for deal in deals[: self._to_review - len(self._reviewable)]:
            self._reviewable.append([hands.between(deal, deal + 1) for hands in played])
        self._done += len(deals)

    def result(self) -> Result:
        return self._results()[0]

    def _results(self) -> tuple[Result, ...]:
        run = len(self.tallies), self._verdict, self._complete, self._seconds
        return tuple(tally.result(*run) for tally in self.tallies)

    def tournament(self) -> Tournament:
        size = len(self._names)
        counts = new_counts(size)
        for pair, tally in zip(self._schedule.pairs, self.tallies, strict=True):
            counts[list(pair)] += tally.counts
        charges = [charge for tally in self.tallies for charge in tally.charges]
        dealt, rules = min(tally.dealt for tally in self.tallies), self._schedule.rules
        ratings, profiles, warnings = [], [], []
        for agent in sorted(range(size), key=lambda agent: -self._ratings[agent].mean):
            name, score = self._names[agent], self._ratings[agent]
            ratings.append(Rating(name, score.mean, score.interval(size)))
            profiles.append(profile(name, counts[agent], regret_of(agent, charges)))
            warnings += passivity(name, self._schedule.agents[agent], counts[agent], dealt, rules)
            warnings += self._schedule.keeps_its_cards(name, agent)
        return Tournament(tuple(ratings), self._results(), tuple(profiles), tuple(warnings))

    def _error(self, cause: str, view: View | None = None) -> ArenaError:
        run = f"{' against '.join(self._names)}, under {rules_text(self._schedule.rules)}"
        error = ArenaError(printable(f"{cause}\n\nThe run: {run}"), view)
        error.agents = tuple(agent.name for agent in self._schedule.agents)
        return error

    def _failure_error(self, failure: Failure) -> ArenaError:
        error = self._error(failure.message, failure.view)
        error.deal, error.again = failure.number, self._settings_for(failure.number)
        again = ", ".join(f"{name}={value!r}" for name, value in error.again.items())
        call = "compare" if len(self._names) == 2 else "round_robin"
        error.add_note(
            f"To repeat it, give {call} these agents and {again}, or call agent.choose(error.view)."
        )
        return error

    def _settings_for(self, deal: int) -> dict[str, Any]:
        """Those that play one of this run's deals again. Given deals must be given again."""
        schedule = self._schedule
        again: dict[str, Any] = {
            "rules": rules_text(schedule.rules),
            "seed": schedule.seed % 2**64,
            "first": deal,
        }
        if self._matches:
            again |= {"matches": 1, "max_hands": schedule.max_hands}
        elif self._given is None:
            again["deals"] = 1
        if schedule.scenario is not None:
            again["scenario"] = str(schedule.scenario)
        if schedule.cards is not None:
            again["cards"] = self._settings["cards"]
        if schedule.time_limit != DEFAULT_TIME_LIMIT:
            again["time_limit"] = schedule.time_limit
        return again


def _plan(
    agents: list[Agent], settings: ArenaOptions, test: SequentialTest | None
) -> tuple[Schedule, tuple[int, int], list[Deal] | None]:
    deals, matches = settings.get("deals"), settings.get("matches")
    if deals is not None and matches is not None:
        raise ValueError("give deals or matches, not both")
    first = integer("first", settings.get("first", 0), 0, _MOST_DEALS)
    max_hands = integer("max_hands", settings.get("max_hands", DEFAULT_MAX_HANDS), 1, MOST_HANDS)
    if isinstance(deals, str | os.PathLike):
        deals = read_deals(deals)
    cards = None if (player := settings.get("cards")) is None else load(player)
    rules = rules_for([*agents, cards] if cards else agents, settings.get("rules"), deals)
    given: list[Any] | None = None
    if matches is not None:
        stop = first + integer("matches", matches, 1, _MOST_DEALS)
    elif isinstance(deals, Sequence):
        given, stop = list(deals), len(deals)
        check_deals(given, rules)
        if first >= stop:
            raise ValueError(f"there is no deal {first} to begin with: {stop} were given")
    else:
        default = DEFAULT_DEALS if test is None else SEQUENTIAL_LIMIT
        stop = first + integer("deals", default if deals is None else deals, 1, _MOST_DEALS)

    judge, scenario = settings.get("judge"), as_scenario(settings.get("scenario"))
    if given is not None and scenario is not None and scenario != Scenario(scenario.scores):
        raise ValueError("the deals are given, so a scenario can set only the scores")
    conditions_of(scenario, rules)
    schedule = Schedule(
        agents=tuple(SharedCards(one.name, one, cards) if cards else one for one in agents),
        rules=rules,
        seed=seed_or_random(settings.get("seed", 0)),
        max_hands=None if matches is None else max_hands,
        judge=cards if judge is None else load_player(judge),
        time_limit=checked_time_limit(settings.get("time_limit", DEFAULT_TIME_LIMIT)),
        scenario=scenario,
        cards=cards.name if cards else None,
    )
    return schedule, (first, stop), given


def by_name(agents: Field) -> dict[str, Agent]:
    """Load the agents, and number those that share a name, such as two lambdas."""
    is_named = isinstance(agents, Mapping)
    named: dict[str, Agent] = {}
    for key, given in agents.items() if isinstance(agents, Mapping) else enumerate(agents):
        if is_named and not (isinstance(key, str) and key):
            raise TypeError(f"an agent's name must be some text, not {shown(key)}")
        agent = load(given)
        own = str(key) if is_named else agent.name
        names = itertools.chain([own], (f"{own} ({number})" for number in itertools.count(2)))
        name = next(name for name in names if name not in named)
        if agent is not given:  # the caller's own object is left as it is
            agent.name = name
        named[name] = agent
    return named
