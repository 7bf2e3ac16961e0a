"""Regret: what a bidder's calls cost, against the best that its seat could have known to make.

The better call is chosen on one set of sampled deals, and its gain is measured on another. Noise
can then make it choose badly, which understates regret, but noise is never counted as regret.
"""

import dataclasses
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from env500.agents.base import Agent
from env500.arena.schedule import Played, Schedule
from env500.arena.stats import Interval, mean_interval
from env500.engine.actions import MISERE, PASS, STRAIN
from env500.engine.chance import draw
from env500.engine.deal import rewind_all
from env500.engine.native import Array
from env500.engine.seats import NOBODY
from env500.engine.state import BID
from env500.game.game import Game, game_of
from env500.game.notation import ACTIONS
from env500.game.rules import rules_text
from env500.game.view import View, take
from env500.lookahead.samplers import better_call, quick_deals
from env500.lookahead.trials import MADE, MATCH, POINTS, results, standard_errors
from env500.search.beliefs import in_turn
from env500.search.models import quick_lineup

KINDS = ("too high", "too low", "wrong strain", "missed sacrifice")
_TOO_HIGH, _TOO_LOW, _WRONG_STRAIN, _MISSED_SACRIFICE = KINDS
_DEALS_TO_CHOOSE, _DEALS_TO_MEASURE = 256, 256
_POPULATIONS = 4
_EXAMPLES = 5


class Cost(NamedTuple):
    mean: float
    ci95: Interval


@dataclasses.dataclass(frozen=True)
class Lapse:
    """A call that another would have bettered."""

    deal: int
    hand: str
    seat: int
    dealer: int
    moves: str
    scores: tuple[int, ...]
    """These five, and `rules`, are the arguments of `env500.position`."""
    call: str
    better: str
    kind: str
    cost: Cost
    rules: str | None = None
    """A lapse that an earlier release pickled does not say."""


@dataclasses.dataclass(frozen=True)
class Regret:
    """For each hand and side: in points, or in matches in the chance of winning."""

    total: Cost
    by_kind: dict[str, Cost]
    hands: int
    calls: int
    examples: tuple[Lapse, ...]
    """The costliest."""
    stand_in: str | None = None
    """Who bid for this agent on the sampled deals, if it was too slow to ask so often."""


@dataclasses.dataclass
class Charge:
    """What one agent is charged for one side of one hand."""

    agent: int
    deal: int
    stand_in: str | None = None
    calls: int = 0
    lapses: list[tuple[float, Lapse]] = dataclasses.field(default_factory=list)
    """Each with its cost on the deals that chose it."""


def review(schedule: Schedule, start: int, stop: int, parts: list[Played]) -> list[list[Charge]]:
    """Judge the calls of some hands, for each pair of agents. It is a task for `spread`."""
    return [
        [c for row in range(len(played.hands)) for c in _charges(schedule, pair, played, row)]
        for pair, played in zip(schedule.pairs, parts, strict=True)
    ]


def _charges(schedule: Schedule, pair: tuple[int, int], played: Played, row: int) -> list[Charge]:
    rules, deal = schedule.rules, int(played.deal[row])
    charges = [Charge(pair[side != int(played.side[row])], deal) for side in range(rules.sides)]
    by_seat = [charges[seat % rules.sides] for seat in range(rules.players)]
    seated = [schedule.agents[charge.agent] for charge in by_seat]
    lineup = quick_lineup(seated, schedule.judge)
    for seat, agent in enumerate(seated):
        if (bidder := lineup.agent_for(seat, BID)) is not agent.agent_for(seat, BID):
            by_seat[seat].stand_in = bidder.name

    goal = POINTS if schedule.max_hands is None else MATCH
    hand, scenario = played.hands[row], schedule.scenario
    forced = len(scenario.calls) if scenario and not hand["hand_number"] else 0
    game = at_the_deal(take(played.hands, [row]))
    for number, call in enumerate(hand["moves"].tolist()):
        if game.state["phase"] != BID:
            break
        view = game.view()
        if number >= forced and len(view.legal_actions()) > 1:
            charges[view.team].calls += 1
            charges[view.team].lapses += _lapses(view, call, lineup, goal, deal)
        game.play(call)
    return charges


def at_the_deal(hand: Array) -> Game:
    """Rewinds a finished hand in place, so that its agents get the same seeds again."""
    hand["scores"] -= hand["points"]
    hand["match_winner"] = NOBODY
    rewind_all(hand)
    return game_of(hand, max_hands=1)


def _lapses(
    view: View, call: int, lineup: Agent, goal: int, deal: int
) -> list[tuple[float, Lapse]]:
    deals = quick_deals(view, _DEALS_TO_CHOOSE, draw(view.seed, 1), lineup)
    better, seeming_gain = better_call(view, call, deals, lineup, goal)
    if better == call:
        return []
    keys = (draw(view.seed, 2 + number) for number in range(_POPULATIONS))
    fresh = in_turn([quick_deals(view, _DEALS_TO_MEASURE // _POPULATIONS, k, lineup) for k in keys])
    found = results(view, fresh, [(better,), (call,)], lineup)
    gains = found[goal, 0] - found[goal, 1]
    gain = float(gains.mean())
    reach = standard_errors(gains, _POPULATIONS) * float(gains.std(ddof=1)) / math.sqrt(len(gains))
    lapse = Lapse(
        deal=deal,
        hand=" ".join(view.hand),
        seat=view.seat,
        dealer=view.dealer,
        moves=" ".join(str(move.action) for move in view.calls),
        scores=view.scores,
        call=ACTIONS[call],
        better=ACTIONS[better],
        kind=kind_of(view, call, better, found[MADE, 0].mean()),
        cost=Cost(gain, (gain - reach, gain + reach)),
        rules=rules_text(view.rules),
    )
    return [(seeming_gain, lapse)]


def kind_of(view: View, call: int, better: int, make_chance: float) -> str:
    if better == PASS:
        return _TOO_HIGH
    if call == PASS:
        is_theirs = view.bidder is not None and view.bidder % view.rules.sides != view.team
        return _MISSED_SACRIFICE if is_theirs and make_chance < 0.5 else _TOO_LOW
    if (call >= MISERE, STRAIN[call]) != (better >= MISERE, STRAIN[better]):
        return _WRONG_STRAIN
    return _TOO_HIGH if call > better else _TOO_LOW


def regret_of(agent: int, charges: Sequence[Charge]) -> Regret | None:
    """A sample is a deal with all its plays, which share their cards."""
    charges = [charge for charge in charges if charge.agent == agent]
    if not charges:
        return None
    _, sample_of, hands = np.unique(
        [c.deal for c in charges], return_inverse=True, return_counts=True
    )
    costs = np.zeros((len(KINDS), len(hands)))
    for sample, charge in zip(sample_of, charges, strict=True):
        for _, lapse in charge.lapses:
            costs[KINDS.index(lapse.kind), sample] += lapse.cost.mean

    def per_hand(by_deal: Array) -> Cost:
        mean = by_deal.sum() / hands.sum()
        return Cost(float(mean), mean_interval(mean + (by_deal - mean * hands) / hands.mean()))

    # Picked by the deals that chose them, so the costs shown are little flattered by the picking.
    lapses = sorted((each for c in charges for each in c.lapses), key=lambda each: -each[0])
    examples = [lapse for _, lapse in lapses if lapse.cost.mean > 0][:_EXAMPLES]
    return Regret(
        total=per_hand(costs.sum(axis=0)),
        by_kind={kind: per_hand(own) for kind, own in zip(KINDS, costs, strict=True)},
        hands=len(charges),
        calls=sum(charge.calls for charge in charges),
        examples=tuple(sorted(examples, key=lambda lapse: -lapse.cost.mean)),
        stand_in=next((charge.stand_in for charge in charges if charge.stand_in), None),
    )
