"""What an agent's calls mean: deal many hands, and see what it holds for each call."""

import contextlib
import dataclasses
import html
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from env500.agents.asking import DEFAULT_TIME_LIMIT, ask, checked_time_limit
from env500.agents.base import Agent, warn_of_unmet_rules
from env500.agents.loading import AgentLike, load
from env500.arena.inferences import Meaning, fact_text, read_calls
from env500.arena.report import TextTable
from env500.arena.results import JSON_VERSION, plain
from env500.arena.running import by_name, rules_for
from env500.engine.conditions import arrange_all
from env500.engine.deal import ARENA_STREAM, start_numbered
from env500.engine.native import Array
from env500.engine.state import BID, STATE, empty_states
from env500.engine.views import look_to_act
from env500.game.notation import ACTIONS
from env500.game.rules import Rules, RulesLike, rules_text, starting_scores
from env500.game.scenario import Scenario, auction_of, conditions_of
from env500.game.typed import Moves
from env500.game.view import join, views_of
from env500.lookahead.plans import after_plans
from env500.render.text import escaped
from env500.support.checks import function_or_none, integer, require_extra, seed_or_random

if TYPE_CHECKING:
    import pandas
    from matplotlib.figure import Figure

ENOUGH_HANDS, FEWEST_HANDS = 20_000, 200
_MOST_DEALS = 10**8
_USUAL_TASKS, _USUAL_DEALS = 800, 400_000  # the fewer is the default, so slow agents get fewer
_TASKS_AT_ONCE = 8
_PLACES = ("first", "second", "third", "fourth")


@dataclasses.dataclass(frozen=True)
class ConventionCard:
    """One agent's calls at one point of the auction."""

    agent: str
    deals: int
    """How many were dealt."""
    hands: int
    """How many of those reached this point."""
    any_hand: dict[str, float]
    """What those hold, as `holds` has it for a call."""
    calls: dict[str, Meaning]
    """Each call that it made."""


@dataclasses.dataclass(frozen=True, repr=False)
class Meanings:
    """What `meanings` returns: a card for each agent."""

    cards: tuple[ConventionCard, ...]
    rules: Rules
    after: tuple[str, ...]
    """Every earlier call."""
    seat: int
    scores: tuple[int, ...]
    """The caller's first."""
    seed: int

    def to_frame(self) -> "pandas.DataFrame":
        """A row for each agent and call, and one for any hand, whose call is `"any"`."""
        require_extra("a DataFrame", "analysis", "pandas")
        import pandas

        return pandas.DataFrame(
            {"agent": agent, "call": call, "hands": found.hands, "share": found.share}
            | found.holds
            | {"shows": ", ".join(found.shows), "signals": ", ".join(found.signals)}
            for call, agent, found in self._rows()
        )

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {"version": JSON_VERSION, **plain(self)}

    def plot(self) -> "Figure":
        """What each call holds, coloured by how far that is from any hand."""
        require_extra("a plot", "analysis", "matplotlib")
        from env500.arena import charts

        return charts.meanings([(c.agent, c.any_hand, c.calls) for c in self.cards], self.title)

    @property
    def title(self) -> str:
        after = f"after {' '.join(self.after)}" if self.after else "opening"
        score = " to ".join(map(str, self.scores))
        return f"The {_PLACES[self.seat]} seat, {after}, at {score}, under {rules_text(self.rules)}"

    def _rows(self) -> Iterator[tuple[str, str, Meaning]]:
        for card in self.cards:
            yield "any", card.agent, Meaning(card.hands, 1.0, card.any_hand)
        for call in ACTIONS:
            yield from ((call, c.agent, c.calls[call]) for c in self.cards if call in c.calls)

    def _label(self, call: str, agent: str) -> str:
        return f"{call:<4} {escaped(agent)}" if len(self.cards) > 1 else call

    def _table(self) -> TextTable:
        facts = list(self.cards[0].any_hand)
        rows = []
        for call, agent, found in self._rows():
            if found.holds:
                size = f"{found.share:.1%}", f"{found.hands:,}"
                figures = (fact_text(fact, found.holds[fact]) for fact in facts)
                rows.append([self._label(call, agent), *size, *figures])
        counts = (f"{escaped(c.agent)} on {c.hands:,} of {c.deals:,} deals" for c in self.cards)
        legend = "Trumps with the bowers, % holding each card, and cards unsafe for misère"
        title = f"{self.title}: {'; '.join(counts)}\n{legend}"
        return TextTable(title, ["", "share", "hands", *facts], rows)

    def _notes(self) -> list[str]:
        shows, signals, rare = [], [], []
        for call, agent, found in self._rows():
            shows += [f"{self._label(call, agent):<4} {'; '.join(found.shows)}"] * bool(found.shows)
            whose = f" by {escaped(agent)}" * (len(self.cards) > 1)
            rare += [f"{call}{whose} ({found.hands})"] * (not found.holds)
            for card in found.signals:
                signals.append(
                    f"Signal: {call}{whose} holds {card} in {found.holds[card]:.0%}, against "
                    f"{found.signals[card]:.0%} for comparable hands"
                )
        none = "No signal: no bid holds a card much more often than its strength explains"
        unread = [f"Made too seldom to read: {', '.join(rare)}"] * bool(rare)
        return ["What stands out", *shows, *unread, "", *(signals or [none])]

    def __repr__(self) -> str:
        return "\n".join([self._table().text(), "", *self._notes()])

    def _repr_html_(self) -> str:
        return f"{self._table().html()}<p>{'<br>'.join(map(html.escape, self._notes()))}</p>"


def meanings(
    agent: AgentLike,
    beside: AgentLike | None = None,
    *,
    after: Moves = "",
    seat: int | None = None,
    scores: Sequence[int] | str | None = None,
    opponents: AgentLike | None = None,
    rules: RulesLike | None = None,
    deals: int | None = None,
    seed: int = 0,
    time_limit: float | None = DEFAULT_TIME_LIMIT,
    progress: Callable[[float], None] | None = None,
) -> Meanings:
    """An agent's convention card: how often it makes each call, and what it holds when it does.

    Args:
        agent: makes its own side's calls.
        beside: another agent, whose card is set beside the first.
        after: the earlier calls. Only the deals on which the agents really make them are counted.
        seat: the caller's, where seat 0 calls first. Passes are put before `after` to reach it.
        scores: the match score, with the caller's side first.
        opponents: makes the other sides' calls. By default the agent does.
        rules: the default is as for `compare`.
        deals: the most to deal. It stops once 20,000 have reached the call. The default is
            400,000, or fewer for a slow agent.
        seed, time_limit, progress: as for `compare`.
    """
    function_or_none("progress", progress)
    key, limit = seed_or_random(seed), checked_time_limit(time_limit)
    named = by_name([agent] if beside is None else [agent, beside])
    rival = None if opponents is None else load(opponents)
    everyone = [*named.values(), *filter(None, [rival])]
    house = rules_for(everyone, rules)
    calls, caller = _auction(Scenario(calls=after).calls, seat, house)
    ours_first = starting_scores(Scenario(scores).scores, house)
    by_side = np.roll(ours_first, caller % house.sides).tolist()
    point = _Point(house, Scenario(by_side, dealer=house.players - 1), calls, caller, key, limit)
    most = None if deals is None else integer("deals", deals, FEWEST_HANDS, _MOST_DEALS)
    warn_of_unmet_rules(everyone, house)
    cards: list[ConventionCard] = []

    def tell(done: float) -> None:
        if progress:
            progress((len(cards) + done) / len(named))

    with contextlib.ExitStack() as opened:
        for each in everyone:
            opened.enter_context(each)
        for name, own in named.items():
            cards.append(point.card(name, own, rival or own, most, tell))
    return Meanings(tuple(cards), house, calls, caller, ours_first, key % 2**64)


def _auction(calls: tuple[str, ...], seat: int | None, rules: Rules) -> tuple[tuple[str, ...], int]:
    """The calls, after as many passes as give the turn to `seat`; and whose turn it then is."""
    if seat is not None:
        integer("seat", seat, 0, rules.players - 1)
    if auction_of(Scenario(calls=calls), rules).phase != "bid":
        raise ValueError(f"the auction is over after {' '.join(calls)}, so nobody has a call")
    for passes in range(rules.players):
        padded = ("PASS",) * passes + calls
        with contextlib.suppress(ValueError):  # the passes have ended the auction too soon
            game = auction_of(Scenario(calls=padded), rules)
            caller = (game.view().seat - game.dealer - 1) % rules.players
            if game.phase == "bid" and seat in (None, caller):
                return padded, caller
    raise ValueError(f"seat {seat} never has the turn after {' '.join(calls)}")


class _Point(NamedTuple):
    """A point of the auction, and how deals are brought to it."""

    rules: Rules
    start: Scenario
    calls: tuple[str, ...]
    caller: int
    key: int
    time_limit: float | None

    def card(
        self, name: str, own: Agent, rival: Agent, most: int | None, tell: Callable[[float], None]
    ) -> ConventionCard:
        seats = range(self.rules.players)
        agents = [rival if (seat - self.caller) % self.rules.sides else own for seat in seats]
        bidders = [agent.agent_for(seat, BID) for seat, agent in enumerate(agents)]
        task = min(bidder.deals_per_task for bidder in bidders)
        most = most or min(_USUAL_DEALS, _USUAL_TASKS * task)
        views, made, dealt, hands = [], [], 0, 0
        while dealt < most and hands < ENOUGH_HANDS:
            numbers = np.arange(dealt, min(most, dealt + _TASKS_AT_ONCE * task))
            states = self._reached(numbers, bidders)
            made.append(self._ask(states, bidders))
            views.append(empty_states(len(states)))
            look_to_act(states, np.arange(len(states)), views[-1])
            dealt, hands = dealt + len(numbers), hands + len(states)
            tell(min(1, max(dealt / most, hands / ENOUGH_HANDS)))
        if hands < FEWEST_HANDS:
            raise ValueError(
                f"{name} reached {' '.join(self.calls)} on only {hands:,} of {dealt:,} deals, and "
                f"a card needs {FEWEST_HANDS}: try more deals, or opponents who make these calls"
            )
        found = read_calls(views_of(join(views)), np.concatenate(made))
        return ConventionCard(name, dealt, hands, *found)

    def _reached(self, numbers: Array, bidders: list[Agent]) -> Array:
        """Those of these deals on which the bidders make the calls."""
        states = np.zeros(len(numbers), STATE)
        states["rules"] = self.rules.packed()
        start_numbered(states, self.key, ARENA_STREAM, numbers)
        arrange_all(conditions_of(self.start, self.rules), states)
        for call in map(ACTIONS.index, self.calls):
            rows = np.flatnonzero(self._ask(states, bidders) == call)
            states = after_plans(states, rows, np.full((len(rows), 1), call))
        return states

    def _ask(self, states: Array, bidders: list[Agent]) -> Array:
        rows = np.arange(len(states))
        return ask(bidders[states["seat"][0]], states, rows, self.time_limit) if len(rows) else rows
