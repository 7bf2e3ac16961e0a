import numpy as np
import pytest

from env500 import Game, OutcomeTable
from env500.arena import compare
from env500.arena.profiles import add_counts, new_counts, profile
from env500.arena.schedule import Played
from tests.helpers import make_deal, play, play_out
from tests.referee import MISERES, VALUES


def contracts(rows, by):
    return {
        str(key): pytest.approx((len(group), group.made.mean(), group.own_margin.mean()))
        for key, group in rows.groupby(by)
    }


def outbid(row):
    """The opponents' highest bid, by following the auction round the table."""
    seats, rival = [(row.dealer + step) % 4 for step in (1, 2, 3, 4)], None
    for call in row.auction.split():
        seat = seats.pop(0)
        if call != "PASS":
            seats.append(seat)
            rival = call if (seat - row.bidder) % 2 else rival
    return rival


@pytest.mark.parametrize("side", "ab")
def test_a_profile_agrees_with_pandas_on_the_rows(side):
    result = compare("aggressive", "cautious", matches=120, keep_hands=True)
    hands, other = result.hands(), "b" if side == "a" else "a"
    found = result.profiles["ab".index(side)]
    rows = hands[hands.bid_by == found.name].copy()
    rows["points"] = rows[f"{side}_points"]
    rows["own_margin"] = rows.points - rows[f"{other}_points"]
    rows["level"] = rows.contract.str.extract(r"(\d+)")
    rows["strain"] = rows.contract.str.lstrip("0123456789")
    assert found.hands == len(hands)
    assert found.throw_in_rate == pytest.approx(hands.contract.isna().mean())
    assert found.auction_rate == pytest.approx(len(rows) / len(hands))
    assert found.make_rate == pytest.approx(rows.made.mean())
    assert found.by_contract == contracts(rows, "contract")
    assert found.by_level == contracts(rows, "level")
    assert found.by_strain == contracts(rows, "strain")

    for_tricks = rows[~rows.contract.isin(MISERES)]
    made, down = for_tricks[for_tricks.made], for_tricks[~for_tricks.made]
    assert found.tricks_short == pytest.approx((down.level.astype(int) - down.tricks).mean())
    forgone = (made.tricks.astype(str) + made.strain).map(VALUES) - made.points
    assert found.underbid_rate == pytest.approx((forgone > 0).sum() / len(rows))
    assert found.underbid_points == pytest.approx(forgone.clip(lower=0).sum() / len(hands))

    lost = rows[~rows.made]
    rivals = lost.apply(outbid, axis=1).map(VALUES)
    saves = lost[f"{other}_score"] - lost[f"{other}_points"] + rivals >= 500
    assert found.sacrifice_rate == pytest.approx(rivals.count() / len(hands))
    assert found.match_saving_rate == pytest.approx(saves.sum() / len(hands))
    assert saves.any()
    assert found.left_on_table is None


def left_on_table(auction, tricks):
    """Seat 0 speaks first. Bidders take 5 tricks and lose misères, except as in `tricks`."""
    game = play(Game(deal=make_deal(), seed=0), auction)
    if not game.results:
        play_out(game)
    table = np.array([[[5] * 5 + [1, 1]] * 4], np.int8)
    for (seat, column), taken in tricks.items():
        table[0, seat, OutcomeTable.columns.index(column)] = taken
    counts, zero = new_counts(2), np.zeros(1, np.int64)
    add_counts(counts, Played(game.finished[0], zero, zero, table))
    costs = (profile("", own, True, None).left_on_table for own in counts)
    return [{kind: cost for kind, cost in own.items() if cost} for own in costs]


@pytest.mark.parametrize(
    ("auction", "tricks", "ours", "theirs"),
    [
        ("8H PASS PASS PASS", {(0, "H"): 8}, {}, {}),
        ("6H PASS PASS PASS", {(0, "H"): 8}, {"bid too low": 300 - 100}, {}),
        ("8H PASS PASS PASS", {(0, "H"): 7}, {"bid too high": 200 + 300}, {}),
        # 6H also goes down, but by less; a throw-in then saves its 100 and their 50.
        ("7H PASS PASS PASS", {}, {"bid too high": 100, "should pass": 150}, {}),
        # Partner's 9S scores 340 - 10, against 100 - 40.
        ("6H PASS PASS PASS", {(0, "H"): 6, (2, "S"): 9}, {"wrong strain or seat": 270}, {}),
        ("PASS PASS PASS PASS", {(1, "C"): 7}, {}, {"should bid": 160 - 30}),
        # Their misère is open to them once a seven is bid: 250, against 30 - 200.
        ("7H PASS PASS PASS", {(0, "H"): 7, (3, "MISERE"): 0}, {}, {"should bid": 420}),
        ("6H PASS PASS PASS", {(0, "H"): 6, (3, "MISERE"): 0}, {}, {}),
        # Going down 200 + 40 costs more than letting them make 140 - 30.
        (
            "6S 7S 7H PASS PASS PASS",
            {(1, "S"): 7, (2, "H"): 6},
            {"should pass": 130},
            {},
        ),
    ],
)
def test_points_left_on_the_table(auction, tricks, ours, theirs):
    assert left_on_table(auction, tricks) == [ours, theirs]


def test_a_judge_that_played_the_cards_agrees_on_underbidding():
    for found in compare("cautious", "rules", deals=200, judge="rules").profiles:
        assert found.left_on_table["bid too low"] == pytest.approx(found.underbid_points, rel=0.1)
