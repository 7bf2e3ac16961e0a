import pytest

from env500.arena import compare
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
