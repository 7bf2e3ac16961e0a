"""Running totals for one pair of agents. They take the same memory however long the run."""

import itertools
import math

import numpy as np

from env500.arena.figures import CurvePoint, Swing
from env500.arena.profiles import add_counts, new_counts, profile
from env500.arena.results import Result
from env500.arena.schedule import Played, Schedule
from env500.arena.stats import Interval, Sums, share_interval
from env500.engine.native import Array
from env500.engine.seats import NOBODY, TEAMS
from env500.game.game import hand_result
from env500.game.view import take

_SWINGS_KEPT = 10
_FIRST_CURVE_POINT, _CURVE_STEP = 20, 1.08


def margins(played: Played) -> Array:
    """A's points less B's, on each hand."""
    points = played.hands["points"].astype(np.int64)
    lead: Array = (points[:, 0] - points[:, 1]) * (1 - 2 * played.side)
    return lead


def scores(played: Played, matches: bool) -> tuple[Array, Array]:
    """For each deal, what A and B each got from its two plays: matches won, or the margin."""
    if not matches:
        lead = margins(played).reshape(-1, TEAMS).sum(axis=1)
        return lead, -lead
    winner, deal = played.hands["match_winner"], played.deal - played.deal[0]
    won = winner == played.side
    lost = (winner != NOBODY) & ~won
    deals = deal[-1] + 1
    return np.bincount(deal[won], minlength=deals), np.bincount(deal[lost], minlength=deals)


class Score:
    """One agent's score over `plays` hands or matches a deal, and its interval."""

    def __init__(self, matches: bool, plays: int = TEAMS) -> None:
        self.matches, self._plays = matches, plays
        self.own, self.not_lost = Sums(), Sums()

    def add(self, own: Array, theirs: Array) -> None:
        self.own.add(own)
        self.not_lost.add(self._plays - theirs)

    @property
    def mean(self) -> float:
        return self.own.mean / self._plays

    def interval(self, comparisons: int = 1, any_time: bool = False) -> Interval:
        if self.matches:
            return share_interval(self.own, self.not_lost, self._plays, comparisons, any_time)
        return self.own.interval(self._plays, comparisons, any_time)


class Tally:
    def __init__(self, schedule: Schedule, pair: tuple[int, int], keep_hands: bool) -> None:
        self._schedule, self._pair = schedule, pair
        self.matches = schedule.max_hands is not None
        self.score = Score(self.matches)
        self.counts = new_counts(TEAMS)
        self.lead = Sums()  # A's score less B's, for the sequential test
        self._single_hands, self._ties = Sums(), 0
        self._swings: list[tuple[int, int, int, Array]] = []
        self._curve: list[CurvePoint] = []
        self._next_point = _FIRST_CURVE_POINT
        self._kept: list[Played] | None = [] if keep_hands else None

    def add(self, played: Played) -> None:
        own, theirs = scores(played, self.matches)
        self.lead.add(own - theirs)
        self._ties += int(np.count_nonzero(own == theirs))
        while len(own):
            step = self._next_point - self.score.own.count
            self.score.add(own[:step], theirs[:step])
            own, theirs = own[step:], theirs[step:]
            if self.score.own.count == self._next_point:
                self._curve.append(self._point())
                self._next_point = math.ceil(self._next_point * _CURVE_STEP)
        add_counts(self.counts, played)
        lead = margins(played)
        self._single_hands.add(lead)
        self._add_swings(played, lead)
        if self._kept is not None:
            self._kept.append(played)

    def _point(self) -> CurvePoint:
        return CurvePoint(self.score.own.count, self.score.mean, *self.score.interval())

    def _add_swings(self, played: Played, lead: Array) -> None:
        cards = played.deal * (self._schedule.max_hands or 1) + played.hands["hand_number"]
        first, second = (np.flatnonzero(played.side == side) for side in range(TEAMS))
        if self.matches:  # one table's match may have ended sooner
            _, left, right = np.intersect1d(cards[first], cards[second], return_indices=True)
            first, second = first[left], second[right]
        swing = lead[first] + lead[second]
        for index in np.argsort(-np.abs(swing), kind="stable")[:_SWINGS_KEPT]:
            if swing[index]:
                row, hands = first[index], take(played.hands, [first[index], second[index]])
                self._swings.append(
                    (int(swing[index]), int(cards[row]), int(played.deal[row]), hands)
                )
        self._swings = sorted(self._swings, key=lambda s: (-abs(s[0]), s[1]))[:_SWINGS_KEPT]

    def result(self, comparisons: int, verdict: str | None, complete: bool) -> Result:
        schedule, score = self._schedule, self.score
        names = [schedule.agents[index].name for index in self._pair]
        judged = schedule.judge is not None
        first, second = (profile(n, c, judged) for n, c in zip(names, self.counts, strict=True))
        plays, wins = TEAMS * score.own.count, score.own.total
        losses = plays - score.not_lost.total
        saving = None
        if not self.matches and 0 < score.own.variance < math.inf:
            saving = TEAMS * self._single_hands.variance / score.own.variance
        swings = (
            Swing(
                deal,
                int(hands["hand_number"][0]),
                points,
                (hand_result(hands[:1]), hand_result(hands[1:])),
            )
            for points, _, deal, hands in self._swings
        )
        curve = itertools.takewhile(lambda point: point.deals < score.own.count, self._curve)
        return Result(
            a=names[0],
            b=names[1],
            rules=schedule.rules,
            seed=schedule.seed % 2**64,
            deals=score.own.count,
            ties=self._ties,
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
            swings=tuple(swings),
            curve=(*curve, self._point()),
            _kept=self._kept,
        )
