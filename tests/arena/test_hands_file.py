import cProfile
import csv
import io

import pandas
import pytest

from env500 import Deal, Game, Rules
from env500.agents import load
from env500.arena import compare, read_deals, round_robin
from env500.game.game import hand_result


def named(name, agent="cautious"):
    loaded = load(agent)
    loaded.name = name
    return loaded


@pytest.fixture(scope="module")
def result():
    return compare("always_pass", "cautious", deals=40, keep_hands=True)


def test_every_row_replays_through_game(result):
    hands = result.hands()
    assert hands.contract.isna().any()
    for row in hands.itertuples():
        deal = Deal([row.seat_0, row.seat_1, row.seat_2, row.seat_3], row.kitty, row.dealer)
        game = Game(deal=deal, max_hands=1)
        for move in f"{row.auction} {row.discards} {row.play}".split():
            game.play(move)
        points = game.results[0].points
        assert (row.a_points, row.b_points) == (points[row.a_team], points[1 - row.a_team])


def rows_one_by_one(tournament):
    """The rows, stated a second time from each hand's `HandResult`."""
    for result in tournament.results:
        for played in result.kept:
            for index, side in enumerate(played.side.tolist()):
                hand = hand_result(played.hands[index : index + 1])
                names = (result.b, result.a) if side else (result.a, result.b)
                moves, calls = [move.action for move in hand.history], len(hand.calls)
                texts = *hand.deal.hands, hand.deal.kitty, moves[:calls], moves[calls:][:3]
                contract = [None] * 5
                if hand.contract:
                    bid_by = names[hand.bidder % 2]
                    contract = [hand.contract, hand.bidder, bid_by, hand.tricks, hand.made]
                own, other = hand.points[side], hand.points[1 - side]
                yield [
                    *(result.a, result.b, played.deal[index], side),
                    *(played.hands["hand_number"][index], *contract, own, other, own - other),
                    *(hand.scores[side], hand.scores[1 - side], hand.deal.dealer),
                    *map(" ".join, (*texts, moves[calls + 3 :])),
                    *(2, "australian"),
                ]


def test_rows_are_as_the_csv_module_writes_each_hand(tmp_path):
    agents = [named('a, "b"\n五', "aggressive"), "random", "always_pass"]
    tournament = round_robin(agents, matches=30, keep_hands=True)
    tournament.save_hands(tmp_path / "hands.csv")
    hands, expected = tournament.hands(), io.StringIO()
    assert {"MISERE", "OPEN_MISERE"} < set(hands.contract)
    assert hands.contract.isna().any()
    csv.writer(expected).writerows([hands.columns, *rows_one_by_one(tournament)])
    assert (tmp_path / "hands.csv").read_bytes() == expected.getvalue().encode("utf-8-sig")


def test_rows_cost_no_python_call_each(tmp_path):
    result = compare("cautious", "rules", deals=5000, keep_hands=True)
    result.save_hands(tmp_path / "hands.csv")
    with cProfile.Profile() as profile:
        result.save_hands(tmp_path / "hands.csv")
    assert sum(entry.callcount for entry in profile.getstats()) < 10 * result.deals


def test_parquet_and_csv_hold_the_frame(result, tmp_path):
    hands = result.hands()
    result.save_hands(tmp_path / "hands.parquet")
    result.save_hands(tmp_path / "hands.csv")
    pandas.testing.assert_frame_equal(pandas.read_parquet(tmp_path / "hands.parquet"), hands)
    read = pandas.read_csv(tmp_path / "hands.csv").fillna({"discards": "", "play": ""})
    pandas.testing.assert_frame_equal(read.astype(hands.dtypes), hands)


def test_saved_hands_read_back_with_each_deal_once(result, tmp_path):
    result.save_hands(tmp_path / "hands.csv")
    assert compare("always_pass", "cautious", deals=tmp_path / "hands.csv") == result


def test_rows_must_be_kept_and_go_to_a_known_format(result, tmp_path):
    with pytest.raises(ValueError, match="keep_hands=True"):
        compare("rules", "rules", deals=1).hands()
    with pytest.raises(ValueError, match=r"must end in \.csv or \.parquet"):
        result.save_hands(tmp_path / "hands.xlsx")
    with pytest.raises(FileNotFoundError, match="cannot write"):
        result.save_hands(tmp_path / "absent" / "hands.csv")


@pytest.mark.parametrize("name", ["=1+1", " +1", "-1", "@SUM(A1)", "\t=1"])
def test_a_name_is_no_formula(name, tmp_path):
    compare(named(name), "rules", deals=5, keep_hands=True).save_hands(tmp_path / "hands.csv")
    with (tmp_path / "hands.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert {row["a"] for row in rows} == {f"'{name}"}
    assert min(int(row["margin"]) for row in rows) < 0


def test_saved_hands_are_played_again_under_their_own_rules(tmp_path):
    path, house = tmp_path / "hands.csv", "basic, back_door=yes"
    result = compare("aggressive", "rules", deals=30, rules=house, keep_hands=True)
    result.save_hands(path)
    assert compare("aggressive", "rules", deals=path) == result
    assert compare("aggressive", "rules", deals=read_deals(path)[:5]).rules == result.rules
    assert compare("aggressive", "rules", deals=path, rules="australian").rules == Rules()

    club = compare("rules", "rules", deals=1, rules="club", keep_hands=True).hands()
    pandas.concat([result.hands(), club]).to_csv(path)
    with pytest.raises(ValueError, match="and 'club': name the rules"):
        compare("rules", "rules", deals=path)
    result.hands().drop(columns="a_team").assign(rules="the usual").to_csv(path)
    assert compare("rules", "rules", deals=path).rules == Rules()
