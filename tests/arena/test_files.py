"""Rows, deal files and the report."""

import base64
import cProfile
import csv
import io
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import pandas
import pytest

from env500 import Deal, Game
from env500.agents import load
from env500.arena import compare, read_deals, round_robin
from env500.game.game import hand_result
from tests.helpers import make_deal

DEALS = [make_deal(dealer=number, seed=number) for number in range(3)]
CLEAN = "seat_0,seat_1,seat_2,seat_3,kitty,dealer\n" + "".join(
    ",".join([*map(" ".join, (*deal.hands, deal.kitty)), f"{deal.dealer}\n"]) for deal in DEALS
)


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
        for played in result._kept:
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
                    1,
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


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode(),
        CLEAN.replace(",", ";").replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        ("Club night, café\n\n" + CLEAN.replace("\n", "\n,,,,,\n\n")).encode("cp1252"),
        CLEAN.swapcase().replace("SEAT_", " Seat ").replace(",", " , ").encode(),
        re.sub(r"(\d)\n", r"\1.00E+00\n", CLEAN).encode(),
        re.sub(r"(?m)^(?=.)", "notes,", CLEAN).encode(),
    ],
    ids=["clean", "semicolons", "utf-16", "title", "case", "scientific", "extra column"],
)
def test_a_deal_file_reads_as_a_spreadsheet_saves_it(content, tmp_path):
    (tmp_path / "deals.csv").write_bytes(content)
    assert read_deals(tmp_path / "deals.csv") == DEALS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "line 1: no column is headed seat_0"),
        (CLEAN.replace("kitty", "widow"), "line 1: no column is headed kitty"),
        (CLEAN.replace("dealer", "dealer,Dealer"), "line 1: two columns are headed dealer"),
        (CLEAN.splitlines()[0], "headings but no deals"),
        (CLEAN.replace(",1\n", ",north\n"), "line 3: dealer must be a whole number, not 'north'"),
        (CLEAN.replace(",2\n", ",4\n"), "line 4: dealer must be from 0 to 3"),
        (CLEAN.replace(",1\n", "\n"), "line 3: nothing is under dealer"),
        ("\n" + CLEAN.replace("JOKER", "S2"), "line 3: .*'S2' is not a card"),
        (CLEAN.replace("JOKER", "SA"), "line 2: .*SA is doubled.*JOKER is missing"),
        (CLEAN.replace(" ", ","), "line 2: it has more cells than headings"),
        (CLEAN.replace("\n", ",3\n").replace("dealer,3", "dealer,format_version"), "is newer"),
        ("PK\3\4\0", "is not text"),
    ],
    ids=lambda value: value[-24:],
)
def test_a_bad_deal_file_names_the_line_and_the_cause(text, message, tmp_path):
    (tmp_path / "deals.csv").write_text(text)
    with pytest.raises(ValueError, match=rf"deals\.csv.*{message}"):
        read_deals(tmp_path / "deals.csv")


def test_given_deals_are_the_ones_played():
    hands = compare("rules", "random", deals=DEALS, first=1, keep_hands=True).hands()
    assert list(hands.kitty[::2]) == [" ".join(deal.kitty) for deal in DEALS[1:]]


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.sources, self.text = set(), [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.sources += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("rivals", "settings", "charts"),
    [(1, {"deals": 1}, 2), (1, {"matches": 30}, 2), (2, {"deals": 30, "judge": "rules"}, 3)],
)
def test_a_report_is_self_contained_and_names_stay_text(rivals, settings, charts, tmp_path):
    name = "<script>$\\x$ --> & 五"
    agents = [named(name), "rules", "random"][: rivals + 1]
    outcome = compare(*agents, **settings) if rivals == 1 else round_robin(agents, **settings)
    outcome.save_report(tmp_path / "report.html")
    page = Page(tmp_path / "report.html")
    assert name in page.text
    assert not page.tags & {"script", "link", "iframe"}
    assert len(page.sources) == charts
    for source in page.sources:
        svg = ElementTree.fromstring(base64.b64decode(source.split(";base64,")[1]))
        assert not any(element.tag.endswith("script") for element in svg.iter())
