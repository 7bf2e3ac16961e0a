"""Running totals for one pair of agents. They take the same memory however long the run."""

import functools
import math

import numpy as np

from env500.arena.passivity import passivity
from env500.arena.profiles import count_hands, new_counts, profile
from env500.arena.regret import Charge, regret_of
from env500.arena.results import CurvePoint, Result, Swing
from env500.arena.schedule import Played, Schedule
from env500.arena.split import Split
from env500.arena.stats import LARGE_SWING, Interval, Sums, lead_interval, share_interval
from env500.engine.native import Array
from env500.engine.seats import NOBODY
from env500.game.game import hand_result
from env500.game.view import take

_SWINGS_KEPT = 10
_FIRST_CURVE_POINT, _CURVE_STEP = 20, 1.08


def scores(played: Played, matches: bool) -> tuple[Array, Array]:
    """For each deal, what A and B each got from all its plays: matches won, or the margin."""
    if not matches:
        lead = played.margins.reshape(-1, played.sides).sum(axis=1)
        return lead, -lead
    winner, deal = played.hands["match_winner"], played.deal - played.deal[0]
    won = winner == played.side
    lost = (winner != NOBODY) & ~won
    deals = deal[-1] + 1
    return np.bincount(deal[won], minlength=deals), np.bincount(deal[lost], minlength=deals)


def over_par(played: Played, matches: bool) -> Array:
    """For each deal, a sample whose mean is 0 between equals."""
    own, theirs = scores(played, matches)
    ahead: Array = (played.sides - 1) * own - theirs
    return ahead


class Score:
    """One agent's score over `plays` hands or matches a deal, and its interval."""

    def __init__(self, matches: bool, plays: int) -> None:
        self.matches, self._plays = matches, plays
        self.own, self.not_lost = Sums(), Sums()

    def add(self, own: Array, theirs: Array) -> None:
        self.own.add(own)
        self.not_lost.add(self._plays - theirs)

    @property
    def mean(self) -> float:
        return self.own.mean / self._plays

    @property
    def deviation(self) -> float:
        """Of one deal's result. Two large swings are imagined, or ties would pass for certainty."""
        swing = self._plays * LARGE_SWING
        imagined = [0, self._plays] if self.matches else [-swing, swing]
        return math.sqrt(self.own.with_samples(imagined).variance) / self._plays

    def interval(self, comparisons: int = 1, any_time: bool = False) -> Interval:
        if self.matches:
            return share_interval(self.own, self.not_lost, self._plays, comparisons, any_time)
        return lead_interval(self.own, self._plays, LARGE_SWING, comparisons, any_time)


class Tally:
    def __init__(
        self,
        schedule: Schedule,
        pair: tuple[int, int],
        names: list[str],
        keep_hands: bool,
        split: bool,
    ) -> None:
        self._schedule, self._pair = schedule, pair
        self._names = [names[agent] for agent in pair]
        self.matches = schedule.max_hands is not None
        self.score = Score(self.matches, schedule.rules.sides)
        self.counts = new_counts(len(pair))
        self.lead = Sums()  # over par
        self._single_hands = Sums()
        self._swings: list[Swing] = []
        self._split = Split(schedule.rules.sides, self.matches) if split else None
        self._curve: list[CurvePoint] = []
        self._next_point = _FIRST_CURVE_POINT
        self._kept: list[Played] | None = [] if keep_hands else None
        self.charges: list[Charge] = []

    def add(self, played: Played) -> None:
        own, theirs = scores(played, self.matches)
        self.lead.add(over_par(played, self.matches))
        if self._split is not None:
            self._split.add(played, own - self.matches)  # par is one match of each deal's
        while len(own):
            step = self._next_point - self.score.own.count
            self.score.add(own[:step], theirs[:step])
            own, theirs = own[step:], theirs[step:]
            if self.score.own.count == self._next_point:
                self._curve.append(self._point())
                self._next_point = math.ceil(self._next_point * _CURVE_STEP)
        scenario = self._schedule.scenario
        count_hands(played.hands, played.side, len(scenario.calls) if scenario else 0, self.counts)
        lead = played.margins
        self._single_hands.add(lead)
        self._add_swings(played, lead)
        if self._kept is not None:
            self._kept.append(played)

    @property
    def dealt(self) -> int:
        """How many different deals were played. A match has several."""
        return self._single_hands.count // self._schedule.rules.sides

    def _warnings(self) -> tuple[str, ...]:
        agents, rules = self._schedule.agents, self._schedule.rules
        warnings = []
        for name, agent, counts in zip(self._names, self._pair, self.counts, strict=True):
            warnings += passivity(name, agents[agent], counts, self.dealt, rules)
            warnings += self._schedule.keeps_its_cards(name, agent)
        return tuple(warnings)

    def _point(self) -> CurvePoint:
        return CurvePoint(self.score.own.count, self.score.mean, *self.score.interval())

    def _add_swings(self, played: Played, lead: Array) -> None:
        cards = played.deal * (self._schedule.max_hands or 1) + played.hands["hand_number"]
        plays = [np.flatnonzero(played.side == side) for side in range(played.sides)]
        if self.matches:  # one side's match may have ended sooner
            shared = functools.reduce(np.intersect1d, (cards[rows] for rows in plays))
            plays = [rows[np.isin(cards[rows], shared)] for rows in plays]
        points = np.sum([lead[rows] for rows in plays], axis=0)
        least = abs(self._swings[-1].points) if len(self._swings) == _SWINGS_KEPT else 0
        for index in np.argsort(-np.abs(points), kind="stable")[:_SWINGS_KEPT]:
            if abs(points[index]) > least:
                hands = tuple(hand_result(take(played.hands, [rows[index]])) for rows in plays)
                row = plays[0][index]
                number = int(played.hands["hand_number"][row])
                self._swings.append(Swing(int(played.deal[row]), number, int(points[index]), hands))
        self._swings = sorted(self._swings, key=lambda swing: -abs(swing.points))[:_SWINGS_KEPT]

    def result(
        self, comparisons: int, verdict: str | None, complete: bool, seconds: float
    ) -> Result:
        schedule, score, names = self._schedule, self.score, self._names
        first, second = (
            profile(name, counts, regret_of(agent, self.charges))
            for name, counts, agent in zip(names, self.counts, self._pair, strict=True)
        )
        sides = schedule.rules.sides
        plays, wins = sides * score.own.count, score.own.total
        losses = plays - score.not_lost.total
        saving = None
        if not self.matches and 0 < score.own.variance < math.inf:
            saving = sides * self._single_hands.variance / score.own.variance
        curve = (point for point in self._curve if point.deals < score.own.count)
        return Result(
            a=names[0],
            b=names[1],
            rules=schedule.rules,
            seed=schedule.seed % 2**64,
            deals=score.own.count,
            ties=self.lead.zeros,
            points_per_hand=None if self.matches else score.mean,
            win_rate=score.mean if self.matches else None,
            ci95=score.interval(comparisons, any_time=verdict is not None),
            wins=wins if self.matches else None,
            losses=losses if self.matches else None,
            truncated=plays - wins - losses if self.matches else None,
            verdict=verdict,
            complete=complete,
            duplicate_saving=saving,
            profiles=(first, second),
            swings=tuple(self._swings),
            curve=(*curve, self._point()),
            kept=self._kept,
            scenario=None if schedule.scenario is None else str(schedule.scenario),
            warnings=self._warnings(),
            cards=schedule.cards,
            split=self._split.parts() if self._split else (),
            deviation=score.deviation,
            comparisons=comparisons,
            seconds=seconds,
        )
