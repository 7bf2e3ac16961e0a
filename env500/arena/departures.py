"""How far an outcome table departs from real play."""

import dataclasses

import numpy as np

from env500.agents.asking import DEFAULT_TIME_LIMIT, checked_time_limit
from env500.agents.base import warn_of_unmet_rules
from env500.agents.composite import Parts
from env500.agents.loading import AgentLike, opened
from env500.agents.seating import Seating, finish
from env500.arena.results import figure_text
from env500.arena.stats import Estimate, Sums, mean_interval, share_interval
from env500.engine.deal import TABLE_STREAM, start_numbered
from env500.engine.jit import batch_kernel
from env500.engine.native import Array
from env500.engine.play import bidders_tricks
from env500.engine.scoring import margin
from env500.engine.seats import side_of
from env500.engine.state import DISCARD, STATE
from env500.game.view import clone, take
from env500.lookahead.outcomes import OutcomeTable, deal_from_table, settle_from_table
from env500.support.checks import integer, shown

_MOST_DEALS = 10**6


@dataclasses.dataclass(frozen=True, repr=False)
class Departure:
    """A table's results beside real play of the same contracts, each with its 95% interval."""

    contracts: int
    tricks: Estimate
    """The share in which the bidder's tricks differ."""
    made: Estimate
    """The share that one makes and the other does not."""
    bias: Estimate
    """Points of margin that the table gives the bidder's side, less those of real play."""

    def __repr__(self) -> str:
        tricks, made = (
            "{:.0%} [{:.0%}, {:.0%}]".format(mean, *ci95) for mean, ci95 in (self.tricks, self.made)
        )
        bias = figure_text(*self.bias)
        return (
            f"Beside real play of {self.contracts:,} of its deals, the table's tricks differ in "
            f"{tricks},\nand whether the contract is made in {made}.\n"
            f"It is out by {bias} points a hand in the bidder's favour."
        )


def departure(
    table: OutcomeTable,
    player: AgentLike,
    bidder: AgentLike = "rules",
    deals: int = 4000,
    time_limit: float | None = DEFAULT_TIME_LIMIT,
) -> Departure:
    """Bid some of a table's deals, and score each contract both by the table and by playing it.

    A table plays each strain at one level, unopposed. So it errs for a card player who heeds the
    level or the calls.

    Args:
        table: its deals are used from the first on.
        player: really plays the cards, at every seat. It is usually the one that made the table.
        bidder: makes every seat's calls.
        deals: the most to use.
        time_limit: as for `compare`.
    """
    if not isinstance(table, OutcomeTable):
        raise TypeError(f"table must be an OutcomeTable, not {shown(table)}")
    rows, rules = table.rows[: integer("deals", deals, 1, _MOST_DEALS)], table.rules
    hands = np.zeros(len(rows), STATE)
    hands["rules"] = rules.packed()
    start_numbered(hands, 0, TABLE_STREAM, np.arange(len(rows)))
    _deal_all(hands, rows)
    with opened(player) as cards, opened(bidder) as calls:
        warn_of_unmet_rules([cards, calls], rules)
        seating = Seating.of(
            Parts(calls.name, calls, cards, cards), rules, checked_time_limit(time_limit)
        )
        finish(hands, seating, until=DISCARD)
        is_bid = hands["phase"] == DISCARD
        if not is_bid.any():
            raise ValueError(f"{calls.name} threw in all {len(rows):,} deals: nothing was played")
        played = take(hands, is_bid)
        scored = clone(played)
        finish(played, seating)
    _settle_all(scored, rows[is_bid])
    by_table, by_play = _results(scored), _results(played)
    tricks, made, _ = by_table != by_play
    bias = by_table[-1] - by_play[-1]
    estimate = Estimate(float(bias.mean()), mean_interval(bias))
    return Departure(len(played), _share(tricks), _share(made), estimate)


def _share(differs: Array) -> Estimate:
    sums = Sums().with_samples(differs.astype(np.int64))
    return Estimate(sums.mean, share_interval(sums, sums, 1))


def _results(hands: Array) -> Array:
    """The tricks of the bidder's side, whether it made its contract, and its margin."""
    found = np.empty((3, len(hands)), np.int64)
    _read_all(hands, found)
    return found


@batch_kernel
def _deal_all(hands: Array, rows: Array) -> None:
    for row in range(len(hands)):
        deal_from_table(hands[row], rows[row : row + 1])


@batch_kernel
def _settle_all(hands: Array, rows: Array) -> None:
    for row in range(len(hands)):
        settle_from_table(hands[row], rows[row : row + 1])


@batch_kernel
def _read_all(hands: Array, found: Array) -> None:
    for row in range(len(hands)):
        hand = hands[row]
        side = side_of(hand.rules, hand.bidder)
        found[0, row] = bidders_tricks(hand)
        found[1, row] = hand.points[side] > 0
        found[2, row] = margin(hand, side)
