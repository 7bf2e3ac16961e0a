import copy
import itertools
import random
import re

import pytest

import env500
from env500 import Game
from env500.game import record_reader, records
from env500.game.records import RecordError
from tests.helpers import (
    FOR_FOUR,
    OPTION_SETS,
    play_out,
    random_scores,
    steered_moves,
    steered_positions,
)

TYPED = """\
env500 record 2
Rules: australian, back_door=no
Score: -120 40
Hand 1
Dealer: 2
Seat 0: DK DQ D8 D7 H9 H4 S5 CJ C7 C5
Seat 1: D6 H8 H7 H6 S8 S6 CK CT C9 C6
Seat 2: D9 HA HK HQ SA SK ST S9 S7 CA
Seat 3: JOKER DT D5 D4 HT H5 SQ SJ CQ C8
Kitty: DJ HJ DA
Calls: 6D PASS PASS PASS
Discards: C8 HJ DT
Trick 1: D5 DK D6 D9
Trick 2: H9 H6 HK H5
Trick 3: SK SJ S5 S6
Trick 4: S9 SQ C5 S8
Trick 5: CQ C7 CT CA
Trick 6: SA JOKER H4 C6
Trick 7: D4 DQ H8 S7
Trick 8: D8 C9 HQ DJ
Trick 9: HT CJ H7 HA
Trick 10: ST DA D7 CK
End
"""
SYMBOLS = dict(zip("SCDH", "♠♣♦♥", strict=True))
WORDS = dict(zip("SCDH", ("spades", "clubs", "diamonds", "hearts"), strict=True))
CARD = re.compile(r"\b([SCDH])([4-9TJQKA])\b")


def assert_same(game, other):
    assert game.state == other.state
    assert game.max_hands == other.max_hands
    assert game.results == other.results
    seats = range(game.rules.players)
    assert [game.view(seat) for seat in seats] == [other.view(seat) for seat in seats]


def played(rules, seed, max_hands=3, **arguments):
    game = Game(rules, seed, max_hands=max_hands, **arguments)
    for _ in steered_moves(game, seed):
        pass
    return game


def test_a_typed_hand_loads():
    game = records.loads(TYPED)
    (hand,) = game.results
    assert (hand.contract, hand.bidder, hand.tricks, hand.scores) == ("6D", 3, 4, (-60, -40))
    assert game.rules == env500.Rules(back_door=False)
    assert (game.phase, game.dealer, game.names) == ("bid", 3, None)
    assert records.loads(TYPED).deal == game.deal


def test_what_is_written_is_what_a_player_would_type():
    written = records.dumps(records.loads(TYPED)).splitlines()
    bare = [line.partition("#")[0].strip() for line in written if not line.startswith("Shuffle")]
    assert [line for line in bare if line] == TYPED.splitlines()


@pytest.mark.parametrize("every", [7, pytest.param(1, marks=pytest.mark.soak)])
def test_matches_survive_under_every_combination_of_rules(every):
    rng, endings = random.Random(0), set()
    for seed, rules in enumerate(OPTION_SETS[::every]):
        game = played(rules, seed, 1 + seed % 2, scores=random_scores(rng, rules.sides))
        assert_same(records.loads(records.dumps(game)), game)
        endings |= {game.winner, game.contract}
    assert {0, 1, None, "MISERE", "OPEN_MISERE", "6NT"} < endings


def test_a_game_in_progress_goes_on_with_the_same_deals():
    games = steered_positions(1, 50, every=7)
    assert {game.phase for game in games} == {"bid", "discard", "play"}
    for game in games:
        loaded = records.loads(records.dumps(game))
        assert_same(loaded, game)
        assert_same(play_out(loaded), play_out(game))


def test_a_game_from_the_middle_of_a_batchs_match_keeps_its_place():
    batch, agent = env500.BatchEnv(1, seed=3), env500.agents.load("always_pass")
    batch.reset()
    for _ in range(9):
        batch.step(agent.act(batch.views()))
    text = records.dumps(batch.game(0))
    assert "Hand 3\n" in text
    assert_same(records.loads(text), batch.game(0))


def test_a_hand_result_is_a_game_of_one_hand():
    for hand in played("basic", 5, scores=(100, -200)).results:
        loaded = records.loads(records.dumps(hand))
        assert (loaded.results, loaded.phase) == ((hand,), "over")


def test_a_forfeited_hand_is_not_written():
    env = env500.env(illegal="forfeit")
    env.reset(seed=0)
    env.step(74)
    with pytest.raises(ValueError, match="forfeited"):
        records.dumps(env.unwrapped.game)


def test_names_come_back_as_they_were():
    names = ("Zoë: <b>", 'agent #2 "x"', " padded ", "")
    loaded = records.loads(records.dumps(Game(seed=0), names))
    assert loaded.names == copy.copy(loaded).names == names
    assert records.loads(records.dumps(loaded)).names == names


@pytest.mark.parametrize(
    "names", ["abcd", ["a"] * 3, ["a\nEnd"] * 4, ["\x1b[2J"] * 4, ["a" * 201] * 4]
)
def test_bad_names_are_not_written(names):
    with pytest.raises(ValueError, match="name"):
        records.dumps(Game(seed=0), names)


@pytest.mark.parametrize(
    "retype",
    [
        str.lower,
        lambda text: text.replace("record 2", "record 1"),
        lambda text: text.replace("DK DQ D8 D7 H9 H4 S5 CJ C7 C5", "D-KQ87 H-94 S-5 C-J75"),
        lambda text: text.replace("C8 HJ DT", "8 clubs, the jack of hearts and DT"),
        lambda text: text.replace("6D PASS PASS", "6♦ - no bid - P -"),
        str.upper,
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: "# Friday\n" + text.replace("\n", "  # so it went\n\n\t"),
        lambda text: text.replace(" ", "\xa0").replace("-", "\u2212"),
        lambda text: CARD.sub(lambda m: m[2].replace("T", "10") + SYMBOLS[m[1]] + ",", text),
        lambda text: CARD.sub(lambda m: f"{m[2]} of {WORDS[m[1]]}", text),
        lambda text: CARD.sub(lambda m: f"{m[2]} {m[1]}", text).replace("JOKER", "joker,"),
        lambda text: re.sub(r"Trick \d+", "Trick", text).replace("Hand 1", "Hand"),
        lambda text: text.replace("6D PASS ", "six diamonds, p\nBids: ").rstrip(),
    ],
)
def test_a_record_as_people_type_it_loads_as_the_clean_one(retype):
    assert_same(records.loads(retype(TYPED)), records.loads(TYPED))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_files_load_in_any_editors_encoding(encoding, tmp_path):
    path = tmp_path / "hand.txt"
    path.write_text(TYPED.replace("Rules", "Player 2: Zoë\nRules"), encoding, newline="\r\n")
    assert records.load(path).names == ("Seat 0", "Seat 1", "Zoë", "Seat 3")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("D5 DK D6", "D5 H4 D6", "line 13: seat 0: H4 is not legal: diamonds were led"),
        ("D6 H8", "DK H8", "line 7: DK is doubled: Seat 0 has it too"),
        ("D6 H8", "H8 H8", "line 7: Seat 1 has H8 twice"),
        ("D6 H8", "H8", "line 7: Seat 1 has 9 cards, not 10"),
        ("D6 H8", "D3 H8", "line 7: Seat 1: 'D3' is not a card"),
        ("End\n", "", "line 22: the record is cut off"),
        ("End\n", TYPED, "line 23: a new record starts, but the last is cut off"),
        ("End\n", "End\n" + TYPED, "line 24: a second record starts here"),
        ("End\n", "End\nTrick 11: SA", "line 24: after End"),
        ("End\n", "Calls: PASS\nEnd", "line 23: there are moves after the end of hand 1"),
        ("End\n", "Hand 3\nEnd", "line 23: hand 2 comes next"),
        ("End\n", "Hand 2\nDealer: 2", "line 24: the deal moves one seat on"),
        ("End\n", "Score: 0 0", "line 23: Score belongs before the first Hand"),
        ("End\n", "Kitty: DJ HJ DA", "line 23: Kitty belongs after a Hand line"),
        ("Hand 1\n", "", "line 4: Dealer belongs to a hand"),
        ("Hand 1", "Max hands: 1\nHand 2", "line 5: there is no hand 2"),
        ("Hand 1", "Shuffle: 12", "line 4: Shuffle is 16 hexadecimal digits"),
        ("record 2", "record 4", "line 1: the record is version 4 .* upgrade"),
        ("env500 record 2\n", "", "line 1: a record starts 'env500 record 2'"),
        ("back_door", "backdoor", "line 2: unknown rule 'backdoor' .*'back_door'"),
        ("-120 40", "500 40", "line 3: a team on 500 has already won"),
        ("Dealer: 2\n", "", "line 10: hand 1 has no Dealer line"),
        ("Dealer: 2\n", "Dealer: 2\nDealer: 2\n", "line 6: Dealer is given twice"),
        ("Seat 3", "Seat 4", "line 9: the seats are numbered 0 to 3"),
        ("Kitty", "Kity", "line 10: unknown label 'Kity' .*'kitty'"),
        ("6D PASS PASS", "6D PASS", "line 12: the Discards line does not fit: seat 2 is to call"),
        ("DK D6 D9", "DK D6", "line 14: trick 1 is not finished: seat 2 is to play"),
        ("D9\nTrick 2:", "D9", "line 13: trick 1 has too many cards"),
        ("Trick 2", "Trick 3", "line 14: trick 2 comes next, not trick 3"),
        ("Trick 10: ST DA D7 CK", "Hand 2", "line 22: hand 1 is not finished"),
        ("Rules", 'Player 0: "\\u001b[2J"\nRules', "line 2: the name .* has a control character"),
        ("Rules", "#" * 2001 + "\nRules", "line 2: the line is over the limit"),
    ],
    ids=lambda text: text[:30],
)
def test_a_fault_is_refused_with_its_line_and_cause(old, new, message):
    with pytest.raises(RecordError, match=message):
        records.loads(TYPED.replace(old, new, 1))


def test_no_hand_follows_the_end_of_the_match():
    text = TYPED.replace("-120 40", "490 0").replace("End", "Hand 2")
    with pytest.raises(RecordError, match="line 23: the match is over: team 0 has won"):
        records.loads(text)


def test_a_record_cut_anywhere_is_refused():
    for length in range(len(TYPED) - 1):
        with pytest.raises(RecordError, match=r"^line \d+: "):
            records.loads(TYPED[:length])


def test_oversize_input_is_refused_unread(tmp_path, monkeypatch):
    with pytest.raises(RecordError, match="line 1: the line is over the limit"):
        records.loads(" " * (2**24 + 1))
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(2**26)
    with pytest.raises(RecordError, match="huge, line 1: the file is not text"):
        records.load(tmp_path / "huge")
    (tmp_path / "long").write_text("#" * 10**6)
    with pytest.raises(RecordError, match="line 1: the line is over the limit"):
        records.load(tmp_path / "long")
    monkeypatch.setattr(record_reader, "MOST_LINES", 100)
    with pytest.raises(RecordError, match="line 101: the record is over the limit"):
        next(record_reader.read_games(itertools.repeat("\n")))
    assert len(list(record_reader.read_games(TYPED.splitlines() * 9))) == 9


@pytest.mark.parametrize("count", [100, pytest.param(2500, marks=pytest.mark.soak)])
def test_fuzzed_records_load_or_are_clearly_refused(count):
    rng, loaded = random.Random(0), 0
    texts = [records.dumps(played(FOR_FOUR[-1 - 37 * n], n, 2), list("abcd")) for n in range(8)]
    pool = re.findall(r"\S+|\s", "".join(texts))
    pool += [*':#,="\\-\0²♠\ud800', "9" * 30, "2147483647", "0", "JOKER:S", "\nEnd\n"] * 30
    for _ in range(count):
        pieces = re.findall(rng.choice([r"\S+|\s", r".*\n", r"[\s\S]"]), rng.choice(texts))
        for _ in range(rng.randint(1, 2)):
            place = rng.randrange(len(pieces))
            new = rng.choice([[], [rng.choice(pool)], [rng.choice(pieces)]])
            pieces[place : place + rng.randrange(2)] = new
        try:
            game, message = records.loads("".join(pieces)), None
        except RecordError as error:
            game, message = None, str(error)
        if game is None:
            assert re.fullmatch(r"line \d+: .{10,400}", message)
        else:
            assert_same(records.loads(records.dumps(game)), game)
            loaded += 1
    assert 0.04 < loaded / count < 0.6


def test_many_games_stream_through_one_file(tmp_path):
    path, games = tmp_path / "games.txt", [played("australian", seed) for seed in range(3)]
    records.save(iter(games), path)
    with pytest.raises(RecordError, match=r"games\.txt, line \d+: a second record"):
        records.load(path)
    path.write_text(path.read_text() + "rubbish")
    stream = records.read(path)
    for game in games:
        assert_same(next(stream), game)
    with pytest.raises(RecordError, match="rubbish"):
        next(stream)


def test_a_failed_save_leaves_the_old_file(tmp_path):
    path = tmp_path / "games.txt"
    records.save(Game(seed=1), path)
    with pytest.raises(TypeError, match="expected a Game"):
        records.save([Game(seed=2), "no game"], path)
    assert_same(records.load(path), Game(seed=1))
    assert list(tmp_path.iterdir()) == [path]
    with pytest.raises(FileNotFoundError, match="cannot write"):
        records.save(Game(), tmp_path / "nowhere" / "games.txt")
    with pytest.raises(FileNotFoundError, match="cannot read"):
        records.load(tmp_path / "nothing.txt")


@pytest.mark.parametrize(
    ("encoding", "name"), [("utf-8", "Ñu ♠"), ("utf-16", "Ñu ♠"), ("cp1252", "Zoë")]
)
@pytest.mark.parametrize("place", [2**16 - 1, 2**16, 2**18 - 1, 300_000])
def test_a_long_files_first_accent_may_come_anywhere(tmp_path, encoding, name, place):
    heading, rest = TYPED.split("\n", 1)
    before = f"\n{heading}\nPlayer 0: "
    start = (TYPED + ("#" * 999 + "\n") * 300)[: place - len(before)]
    path = tmp_path / "long.txt"
    path.write_bytes(f"{start}{before}{name}\n{rest}".encode(encoding))
    assert [game.names and game.names[0] for game in records.read(path)] == [None, name]
