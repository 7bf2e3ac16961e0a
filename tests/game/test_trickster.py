"""Hands as Trickster exports them."""

import itertools
import re
import textwrap

import pytest

import env500
from env500 import Game, Rules, records
from env500.records import RecordError
from tests.game.exporting import export, kinds
from tests.referee import VALUES

HAND = r"""% PTN ---------------------------
[Event "A friendly game of 500, played on a wet afternoon with <b>three</b> robots and one person"]
[GameCode "FiveHundred"]
[GameOptionsJson "{\"variation\":1,\"mustBidToWin\":true}"]
[GameScores "S:510 -40 510 -40"]
[West "A (Auto)"]
[South "Zoë (9081726)"]
[Dealer "W"]
[Deal "W:QJ5.T.9875.9.H A7.K75.J.JT76 96.Q64.AK.KQ8 K8.AJ8.QT4.A5"]
[Undealt "STD6H9"]
[Declarer "W"]
[Contract "7♠"]
[Auction "N"]
6♥ Pass Pass 7♠
Pass
[CardsAdded "W:STD6H9"]
[CardsRemoved "W:C9H9HT"]
[Play "W"]
SJ S7 S6 S8
JH SA S9 SK
"""
NO_TRUMPS = HAND.replace("7♠", "7NT")
PLAYED_OUT = next(
    hand.text for hand in map(export, itertools.count()) if len(hand.referee.takers) == 10
)


def moves(game):
    return " ".join(move.action for move in game.history)


def test_a_shared_hand_is_read():
    game = records.loads(HAND)
    assert moves(game) == "6H PASS PASS 7S PASS C9 H9 HT SJ S7 S6 S8 JOKER SA S9 SK"
    assert (game.dealer, game.bidder, game.seat, game.scores) == (1, 1, 1, (510, -40))
    assert " ".join(game.deal.hands[0]) == "SK S8 CA C5 DQ DT D4 HA HJ H8"
    assert game.names == ("Zoë", "A (Auto)", "North", "East")
    assert game.rules == Rules(
        must_bid_to_win=True,
        misere_any_time=True,
        open_misere_any_time=True,
        misere_below_eights=True,
        open_misere_value=500,
    )


def test_a_thousand_hands_are_read_back_the_same():
    seen, read, in_doubt = set(), 0, 0
    for hand in map(export, range(1_100)):
        referee = hand.referee
        if hand.joker_in_doubt:
            with pytest.raises(RecordError, match="do not settle which suit the joker was led as"):
                records.loads(hand.text)
            in_doubt += 1
            continue
        game = records.loads(hand.text)
        assert list(game.history) == hand.moves
        assert [set(cards) for cards in game.deal.hands] == [set(cards) for cards in hand.hands]
        assert (game.dealer, game.names) == (referee.dealer, hand.names)
        assert (game.scores, game.winner) == (referee.scores, referee.winner)
        assert game.rules == Rules(**referee.options)
        finished = [] if referee.points is None else [(hand.scores_before, referee.points)]
        assert [(result.scores_before, result.points) for result in game.results] == finished
        assert records.loads(records.dumps(game)).state == game.state
        seen |= kinds(hand)
        read += 1
    endings = [*VALUES, None, "stops in bid", "stops in discard", "stops in play"]
    assert seen >= set(itertools.product([3, 4], endings))
    assert seen >= set(itertools.product(["% PTN", "% PBN", "joker led", "match won"], [0, 1]))
    assert read >= 1_000
    assert in_doubt


def by_line(change):
    return lambda text: "".join(change(line) + "\n" for line in text.splitlines())


PASTES = {
    "indented": by_line(lambda line: f"\t  {line} "),
    "quoted in a reply": by_line(lambda line: f"> > {line}"),
    "double spaced": by_line(lambda line: f"{line}\r\n"),
    "wrapped": by_line(
        lambda line: textwrap.fill(line, 30, break_long_words=False, break_on_hyphens=False)
    ),
    "on one line": lambda text: text.replace("\n", " "),
    "curly quotes": lambda text: re.sub(r'(?<= )"', "\u201c", text).replace('"', "\u201d"),
    "long dashes": lambda text: text.replace("---", "\u2014").replace(" - ", " \u2013 "),
    "emoji": lambda text: re.sub("([♠♣♦♥])", "\\1\ufe0f", text),
    "hard spaces": lambda text: text.replace(" ", "\xa0"),
    "fenced": lambda text: f"```text\n{text}```\n",
    "after a question": lambda text: f"Hi all,\n\nShould I have bid?\n{text}",
    "without its heading": lambda text: text.partition("\n")[2],
    "with a byte order mark": lambda text: f"\ufeff{text}",
    "in capitals": str.upper,
    "in lower case": str.lower,
}


@pytest.mark.parametrize("paste", PASTES)
def test_pasting_changes_nothing(paste):
    hands = [hand.text for hand in map(export, range(25)) if not hand.joker_in_doubt]
    for text in [HAND, *hands]:
        game, pasted = records.loads(text), records.loads(PASTES[paste](text))
        assert pasted.state == game.state
        assert [name.lower() for name in pasted.names] == [name.lower() for name in game.names]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_is_read_as_an_editor_saved_it(tmp_path, encoding):
    (tmp_path / "hand.txt").write_text(HAND, encoding, newline="\r\n")
    assert records.dumps(records.load(tmp_path / "hand.txt")) == records.dumps(records.loads(HAND))


def test_text_may_follow_a_hand_only_if_it_is_finished():
    signature = "\nWhy not SA?\n-- \nAnn\n"
    assert records.loads(PLAYED_OUT + signature).state == records.loads(PLAYED_OUT).state
    with pytest.raises(RecordError, match=r"line 22: 'Why' is not a card.* Delete any text"):
        records.loads(HAND + signature)


def test_a_file_may_hold_shared_hands_and_records(tmp_path):
    own, path = Game(seed=1), tmp_path / "hands.txt"
    path.write_text(f"{HAND}{PLAYED_OUT}And mine:\n{records.dumps(own)}One more:\n{HAND}", "utf-8")
    games = [records.loads(HAND), records.loads(PLAYED_OUT), own, records.loads(HAND)]
    assert [game.state for game in records.read(path)] == [game.state for game in games]
    with pytest.raises(RecordError, match="line 21: a second record starts here"):
        records.load(path)


def test_a_led_joker_takes_the_suit_that_the_others_followed():
    assert moves(records.loads(NO_TRUMPS.replace("SJ S7 S6 S8\n", ""))).endswith("JOKER:S SA S9 SK")


def test_a_led_joker_in_doubt_is_refused_until_its_suit_is_written():
    text = NO_TRUMPS.replace("SJ S7 S6 S8\nJH SA S9 SK", "JH - - -")
    with pytest.raises(RecordError, match=r"line 19: .* led as, S or H or D or C: .* as in JH:S"):
        records.loads(text)
    assert moves(records.loads(text.replace("JH -", "JH:D -"))).endswith("JOKER:D")


def test_a_second_pass_is_no_move():
    text = HAND.replace("7♠\nPass", "6NT\n7♣ - Pass 7♦\nPass").partition("[CardsAdded")[0]
    assert moves(records.loads(text.replace("7♠", "7♦"))) == "6H PASS PASS 6NT 7C 7D PASS"


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("true}", r"true,\"deckSize\":45}", "line 4: .* a pack of 45 cards"),
        ("true}", r"true,\"bidAfterPass\":2}", "line 4: .* bidding again after a pass"),
        ("true}", r"true,\"players\":6}", "line 4: .* with 6 players"),
        ("true}", r"true,\"players\":3}", "line 4: the options are for 3 players, but Deal has 4"),
        ("true}", r"true,\"isPartnership\":false}", "line 4: .* four as partners"),
        ("true}", r"true,\"jokerLow\":true}", "line 4: .* 'jokerLow:true' is unknown"),
        (":1,", ":2,", "line 4: .* 'variation:2' is unknown"),
        (r"\"variation\":1,", "", "line 15: North calls after the end of the auction"),
        ("FiveHundred", "Whist", "line 3: this is a hand of 'Whist', not of 500"),
        ('[GameCode "FiveHundred"]\n', "", r"line 1: .* has no \[GameCode"),
        ('[Undealt "STD6H9"]\n', "", r"line 1: .* has no \[Undealt"),
        ("[GameScores", "GameScores", "line 5: expected a tag .* not 'GameScores'"),
        ('-40"]', "-40]", "line 5: expected a tag"),
        ("510 -40 510 -40", "510 -40", "line 5: GameScores must be S: and 4 scores"),
        ("510 -40 510 -40", "510 -40 0 -40", "line 5: GameScores gives partners different"),
        ("mustBidToWin", "noWatching", "line 5: .* before a hand that stops early, .* already won"),
        ('[Dealer "W"]', '[Dealer "X"]', "line 8: the seats are S, W, N, E, not 'X'"),
        ('[Dealer "W"]', '[Dealer "N"]', "line 14: North has 6H, but it is East's turn"),
        ('[Dealer "W"]', '[Dealer "W"]\n[Dealer "W"]', "line 9: Dealer is given twice"),
        ("9.H A7", "9.HL A7", "line 9: .* is not a hand"),
        ("9.H A7", "9 A7", "line 9: not a deal: .* JOKER is missing"),
        (" 96.Q64.AK.KQ8 K8.AJ8.QT4.A5", "", "line 9: Deal has 2 hands"),
        ('Undealt "STD6H9', 'Undealt "STD6H', "line 10: 'STD6H' is not a row of cards"),
        ('Declarer "W"', 'Declarer "E"', "line 11: Declarer names East, who did not win"),
        ('Contract "7♠"', 'Contract "8♠"', "line 12: Contract is '8♠', but the auction ends in 7S"),
        ("7♠\nPass", "7♠", "line 12: Contract is '7♠', but the auction is not finished"),
        ("7♠\nPass", "7♠\nPass 8♣", "line 15: East bids after a pass"),
        ("6♥ Pass", "6? Pass", r"line 14: '6\?' is not a call"),
        ("6♥ Pass", "8♥ Pass", "line 14: West: 7S is not legal"),
        ("W:STD6H9", "W:STD6H8", "line 16: CardsAdded must be the cards of Undealt"),
        ("C9H9HT", "C9H9HTD5", "line 17: CardsRemoved must be three cards"),
        ("C9H9HT", "C9H9", "line 19: cards are played, but CardsRemoved lacks a card"),
        ('[Play "W"]', 'Play "W"]', "line 18: expected a tag"),
        ("S6 S8", "S6 -", "line 20: the trick before this one has no card from South"),
        ("S7 S6", "- S6", "line 19: East has S6, but it is North's turn"),
        ("S7 S6", "S6 S7", "line 19: North: S6 is not legal"),
        ("JH SA", "HJ SA", "line 20: West: HJ is not legal"),
        ("JH SA", "J♠ SA", "line 20: 'J♠' is not a card"),
        ("Zoë", "Z" * 201, "a name has at most 200 characters"),
        ("Zoë", "\x1b[2J", "has a control character"),
        ("SK\n", "SK\n" + "SA SK\n" * 10**5, "line 1: .* over the limit of 20,000 characters"),
    ],
    ids=lambda text: ascii(text[:30]),
)
def test_a_fault_is_refused_with_its_line_and_cause(old, new, cause):
    assert HAND.count(old) == 1
    with pytest.raises(RecordError, match=cause):
        records.loads(HAND.replace(old, new))


def test_cards_beyond_the_rules_are_refused():
    misere = HAND.replace("7♠", "Misère").partition("SJ S7")[0]
    assert records.loads(misere + "JH SA - SK").results[0].points == (0, -250)
    for rows, cause in [
        ("SJ S7 S6 S8", "East has S6, but"),
        ("JH SA - SK\nSJ S7 - S8", "after the end of the hand"),
        ("JH SA - HA", "whichever suit the joker was led as"),
    ]:
        with pytest.raises(RecordError, match=cause):
            records.loads(misere + rows)


def test_no_damage_shows_an_account_number_or_crashes():
    name = HAND.index("[South")
    places = range(name - 3, HAND.index("[Dealer") + 3)
    texts = [HAND[:place] for place in range(len(HAND))]
    texts += [HAND[:place] + HAND[place + 1 :] for place in range(len(HAND))]
    texts += [HAND[place:] for place in places] + [HAND[:p] + "\n" + HAND[p:] for p in places]
    for text in texts:
        try:
            said = records.dumps(records.loads(text))
        except RecordError as error:
            said = str(error)
        assert "9081726" not in said, text


def test_names_stay_text_in_a_replay():
    page = env500.replay(records.loads(HAND.replace("Zoë", "</script><img>")), "rules").html
    assert "<img>" not in page
    assert "lt;img" in page
    assert "9081726" not in page


def test_the_commands_take_a_shared_hand_and_leave_its_file_alone(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "hand.txt").write_text(HAND, "utf-8")
    status, out, _ = cli("solve", "hand.txt")
    assert status == 0
    assert "seat 0 is Zoë, seat 1 is A (Auto)" in out
    assert "hand in progress: 7S by seat 1" in out
    assert cli("replay", "hand.txt", "--agent", "rules")[0] == 0

    typed = iter(["SQ", "quit"])
    monkeypatch.setattr("builtins.input", lambda _: next(typed))
    agents = ("--partner", "rules", "--opponents", "rules", "--adviser", "rules")
    assert "--resume match-1.txt" in cli("play", "--resume", "hand.txt", "--seat", 1, *agents)[1]
    assert moves(records.load("match-1.txt")).startswith(moves(records.loads(HAND)) + " SQ")
    assert (tmp_path / "hand.txt").read_text("utf-8") == HAND
    assert "9081726" not in (tmp_path / "match-1.txt").read_text("utf-8")
