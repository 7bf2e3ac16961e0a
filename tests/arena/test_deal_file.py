import re

import pytest

from env500.arena import compare, read_deals
from tests.helpers import make_deal

DEALS = [make_deal(dealer=number, seed=number) for number in range(3)]
HEADINGS = "seat_0,seat_1,seat_2,seat_3,kitty,dealer"
ROWS = [",".join([*map(" ".join, (*deal.hands, deal.kitty)), str(deal.dealer)]) for deal in DEALS]
CLEAN = "\n".join([HEADINGS, *ROWS, ""])


def with_notes(*notes, heading="note", first=False):
    pairs = zip((HEADINGS, *ROWS), (heading, *notes), strict=True)
    return "".join(f"{note},{row}\n" if first else f"{row},{note}\n" for row, note in pairs)


@pytest.fixture
def read(tmp_path):
    def run(text, encoding="utf-8"):
        (tmp_path / "deals.csv").write_bytes(text.encode(encoding))
        return read_deals(tmp_path / "deals.csv")

    return run


OPEN_QUOTES = {
    "to the end": (with_notes('"Friday night', "", ""), 2),
    "over the last row": (with_notes("", '"Friday', ""), 3),
    "closed by another stray": (with_notes('"Friday', "", '"Sunday'), 2),
    "closed by a sound note": (with_notes('"Friday', '"Saturday"', ""), 2),
    "in the first column": (with_notes('"Friday', '"Saturday', "", first=True), 2),
    "in the headings": (with_notes("", "", "", heading='"note'), 1),
    "in a title": ('"Club night\n' + with_notes("", "", ""), 1),
    "past the csv module's limit": (with_notes('"Friday', "", "") + f"{ROWS[0]}\n" * 1200, 2),
}


@pytest.mark.parametrize(("delimiter", "newline"), [(",", "\n"), (";", "\r\n"), ("\t", "\r")])
@pytest.mark.parametrize("case", OPEN_QUOTES)
def test_a_quote_that_swallows_rows_is_refused_with_its_line(case, delimiter, newline, read):
    text, line = OPEN_QUOTES[case]
    with pytest.raises(ValueError, match=rf"deals\.csv, line {line}: a quote is opened"):
        read(text.replace(",", delimiter).replace("\n", newline))


@pytest.mark.parametrize(
    "text",
    [
        with_notes('"Friday,\nnight"', '"said ""no"""', ""),
        with_notes('"Friday\nnight"', "", "", first=True),
        with_notes('"Friday" night', 'a 6" table', '"loses nothing') + "\n,,,\n",
        'Ann, "Bo\n' + with_notes("", "", "").replace(",", ";"),
    ],
    ids=["two lines", "two lines first", "stray", "under another delimiter"],
)
def test_quotes_that_swallow_nothing_are_harmless(text, read):
    assert read(text) == DEALS


def test_a_deal_above_the_headings_is_not_taken_for_a_title(read):
    with pytest.raises(ValueError, match="line 1: this deal has no headings above it"):
        read("\n".join([ROWS[0], HEADINGS, *ROWS[1:]]))


@pytest.mark.parametrize("encoding", ["cp1252", "mac_roman", "shift_jis"])
def test_a_note_in_an_old_encoding_does_not_stop_the_deals(encoding, read):
    note = "五百、" if encoding == "shift_jis" else "misère"
    assert read(with_notes(note, "", ""), encoding) == DEALS


def test_suit_symbols_are_read_as_utf_8(read):
    symbols = dict(zip("SCDH", "♠♣♦♥", strict=True))
    assert read(re.sub(r"\b[SCDH]", lambda m: symbols[m[0]], with_notes("", "", ""))) == DEALS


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
        ("", "there are no headings"),
        (CLEAN.replace("kitty", "widow"), "line 1: no column is headed kitty"),
        (CLEAN.replace("dealer", "dealer,Dealer"), "line 1: two columns are headed dealer"),
        (CLEAN.splitlines()[0], "headings but no deals"),
        (CLEAN.replace(",1\n", ",north\n"), "line 3: dealer must be a whole number, not 'north'"),
        (CLEAN.replace(",2\n", ",4\n"), "line 4: dealer must be from 0 to 3"),
        (CLEAN.replace(",1\n", "\n"), "line 3: nothing is under dealer"),
        ("\n" + CLEAN.replace("JOKER", "S2"), "line 3: .*'S2' is not a card"),
        (CLEAN.replace("JOKER", "SA"), "line 2: .*SA is doubled.*JOKER is missing"),
        (CLEAN.replace(" ", ","), "line 2: it has more cells than headings"),
        (
            CLEAN.replace("\n", ",4\n").replace("dealer,4", "dealer,format_version"),
            "version 4.*upgrade",
        ),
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
