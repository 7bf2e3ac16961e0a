import io
import itertools
import shlex

import pytest

from env500 import ACTIONS, Game, records
from env500.agents import load
from tests.helpers import make_deal
from tests.table.serving import full_disk

TABLE = ("--partner", "rules", "--opponents", "rules", "--seed", 3)


@pytest.fixture
def play(cli, monkeypatch, tmp_path):
    """Play, typing some lines and then reaching the end of input."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("env500.table.coach._SAMPLES", 64)

    def run(lines, *arguments):
        typed = iter(lines)

        def answer(_):
            line = next(typed, EOFError())
            if isinstance(line, BaseException):
                raise line
            return line

        monkeypatch.setattr("builtins.input", answer)
        return cli("play", *(arguments or TABLE))

    return run


def test_a_whole_match_with_a_typo_before_every_move(play):
    def careless():
        for move in as_rules_would("match-1.txt"):
            yield from ("xyzzy", move)

    status, out, _ = play(careless())
    game = records.load("match-1.txt")
    assert status == 0
    assert ("Your team has won.", "Your team has lost.")[game.winner] in out
    assert out.count("===") == 2 * len(game.results)
    assert "'xyzzy' is not a c" in out


@pytest.mark.parametrize("ending", [[], ["quit"], [KeyboardInterrupt()]])
def test_leaving_saves_a_match_that_can_go_on(play, ending):
    assert "--resume match-1.txt" in play(["10 no trumps", *ending])[1]
    game = records.load("match-1.txt")
    assert (game.contract, game.phase) == ("10NT", "discard")
    play([", ".join(game.hands[0][-3:])], "--resume", "match-1.txt")
    assert records.load("match-1.txt").discards == game.hands[0][-3:]


def test_undo_takes_back_your_move_and_the_replies(play):
    play([])
    out = play(["undo", "10nt", "undo"])[1]
    assert "nothing to undo" in out
    assert records.load("match-2.txt").view() == records.load("match-1.txt").view()


def test_a_hint_and_an_illegal_move_change_nothing_and_show_only_your_cards(play):
    out = play(["hint", "SA", ""])[1]
    game = records.load("match-1.txt")
    assert "Hint: " in out
    assert "SA is not legal" in out
    assert all(move.seat != 0 for move in game.history)
    assert out.count("Hand:") == 1


def test_an_existing_file_is_replaced_only_by_force(play, tmp_path):
    (tmp_path / "old.txt").write_text("precious")
    status, _, err = play([], "--save", "old.txt")
    assert (status, (tmp_path / "old.txt").read_text()) == (1, "precious")
    assert "--resume" in err
    assert "--force" in err
    play([], *TABLE, "--save", "old.txt", "--force")
    assert records.load("old.txt").seat == 0


def test_an_agents_crash_keeps_the_match(play, tmp_path):
    (tmp_path / "bad.py").write_text("def choose(view):\n    return 'PASS'\n")
    status, _, err = play(["10nt"], "--opponents", "bad.py", "--partner", "bad.py", "--seed", 3)
    assert status == 0
    hand = records.load("match-1.txt").hands[0]
    status, _, err = play(
        [" ".join(hand[:3]), hand[3]], "--resume", "match-1.txt", "--opponents", "bad.py"
    )
    assert (status, len(records.load("match-1.txt").trick)) == (1, 1)
    assert "bad.py failed: it made an illegal move" in err


def test_resuming_keeps_your_seat_and_leaves_an_unplayed_record_alone(play, tmp_path):
    hand = play([], *TABLE, "--seat", 1)[1].split("Hand:")[1].splitlines()[0]
    record = tmp_path / "match-1.txt"
    record.write_text(annotated := f"{record.read_text()}# my notes\n")
    assert hand in play([], "--resume", "match-1.txt")[1]
    assert record.read_text() == annotated


def test_a_file_that_changed_meanwhile_is_not_replaced(play, tmp_path):
    def interleaved():
        (tmp_path / "match-1.txt").write_text("another match's")
        yield "10nt"

    assert "--resume match-2.txt" in play(interleaved())[1]
    assert (tmp_path / "match-1.txt").read_text() == "another match's"
    assert records.load("match-2.txt").contract == "10NT"


def test_a_failed_hint_does_not_end_the_match(play, tmp_path):
    (tmp_path / "bad.py").write_text("def choose(view):\n    raise KeyError('oops')\n")
    status, out, _ = play(["hint", "10nt"], *TABLE, "--adviser", "bad.py")
    assert (status, records.load("match-1.txt").contract) == (0, "10NT")
    assert "agent bad.py failed: KeyError" in out


TYPED = """\
env500 record 1   # Friday, at Zoë's
hand
  dealer: 2
  Seat 0: DK DQ D8 D7 H9 H4 S5 CJ C7 C5
  Seat 1: D6 H8 H7 H6 S8 S6 CK CT C9 C6
  Seat 2: D9 HA HK HQ SA SK ST S9 S7 CA
  Seat 3: JOKER DT D5 D4 HT H5 SQ SJ CQ C8
  Kitty: DJ HJ DA
  Bids: six diamonds, p, p, p
  Discards: C8 HJ DT
  Trick 1: D5 DK D6 D9
  Trick 2: 9h, 6h   # seat 2 is thinking
end
# to be continued
"""
RESUME = ("--resume", "link.txt", "--partner", "rules", "--opponents", "rules")


@pytest.fixture
def typed(tmp_path):
    path = tmp_path / "typed.txt"
    path.write_text(TYPED, "cp1252", newline="\r\n")
    path.chmod(0o600)
    (tmp_path / "link.txt").symlink_to(path)
    return path


def test_the_agents_moves_are_saved_though_you_make_none(play, typed):
    out = play([], *RESUME)[1]
    assert "Trick 2:" in out
    assert "Saved." in out
    assert (len(records.load(typed).tricks), records.load(typed).seat) == (2, 0)


def test_your_moves_are_added_to_a_typed_record_and_nothing_is_lost(play, typed, tmp_path):
    play(["hk"], *RESUME, "--seat", 2)
    game = records.load(tmp_path / "link.txt")
    assert (game.tricks[1].plays[2].action, game.names[2]) == ("HK", "you")
    assert (tmp_path / "link.txt").is_symlink()
    assert typed.stat().st_mode & 0o777 == 0o600
    lines = typed.read_bytes().decode("cp1252").split("\r\n")
    expected = TYPED.replace("6h", f"6h, HK, {game.tricks[1].plays[3].action}")
    assert [line for line in lines if not line.startswith("Player")] == expected.split("\n")


def test_undoing_your_moves_gives_the_typed_record_back(play, typed, tmp_path):
    before = typed.read_bytes()
    play(["hk", "undo"], *RESUME, "--seat", 2)
    assert (tmp_path / "link.txt").read_bytes() == before


def test_a_copy_of_a_typed_record_keeps_its_comments(play, typed, tmp_path):
    before = typed.read_bytes()
    play([], *RESUME, "--save", "copy.txt")
    assert b"# seat 2 is thinking" in (tmp_path / "copy.txt").read_bytes()
    assert (records.load("copy.txt").seat, typed.read_bytes()) == (0, before)


def test_suits_become_letters_where_the_output_has_no_symbols(play, monkeypatch):
    screen = io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True)
    monkeypatch.setattr("sys.stdout", screen)
    assert play(["五"])[0] == 0
    assert b"10S 10C 10D 10H" in screen.buffer.getvalue()
    assert rb"'\u4e94' is not a call" in screen.buffer.getvalue()


@pytest.mark.parametrize(
    "line", ["T hearts, 5 hearts, 4 diamonds", "HT;H5;D4", "HT H5 and D4", "♥ 10 5 ♦ 4"]
)
def test_discards_may_be_typed_as_a_hand_is(play, tmp_path, line):
    (tmp_path / "hand.txt").write_text(TYPED[: TYPED.index("  Discards")] + "end", "utf-8")
    play([line], "--resume", "hand.txt", "--seat", 3, *TABLE[:4])
    assert set(records.load("hand.txt").discards) == {"HT", "H5", "D4"}


def test_a_line_with_more_moves_than_the_turn_has_makes_none(play):
    assert "this turn has 1" in play(["10nt pass"])[1]
    assert all(move.seat != 0 for move in records.load("match-1.txt").history)


def as_rules_would(path):
    while True:
        yield ACTIONS[load("rules").choose(records.load(path).view())].lower()


def next_command(out):
    return shlex.split(out.partition("Next: env500 ")[2])


@pytest.mark.parametrize("opponents", ["my bot.py", "always_pass+always_pass"])
def test_the_printed_command_brings_back_the_same_players(play, tmp_path, opponents):
    (tmp_path / "my bot.py").write_text("def choose(view):\n    return view.legal_actions()[0]\n")
    out = play([], "--opponents", opponents, "--partner", "always_pass", "--seed", 3)[1]
    play(["6s"], *next_command(out)[1:])
    game = records.load("match-1.txt")
    assert game.names == ("you", opponents, "always_pass", opponents)
    assert (game.contract, game.phase) == ("6S", "discard")


def test_a_record_names_whoever_really_played(play, tmp_path):
    game = Game(seed=0, deal=make_deal(dealer=2))
    game.play("PASS")
    records.save(game, "old.txt", ["you", "Noor", "cautious+always_pass", "mine.py"])
    out = play(["10nt"], "--resume", "old.txt")[1]
    assert "neural takes seat 1" in out
    assert records.load("old.txt").names == ("you", "neural", "cautious+always_pass", "mine.py")
    play(
        itertools.islice(as_rules_would("old.txt"), 5),
        "--resume",
        "old.txt",
        "--seat",
        3,
        *TABLE[:4],
    )
    names = records.load("old.txt").names
    assert (names[0], names[3]) == ("you, then rules", "mine.py, then you")


@pytest.mark.parametrize("save", [(), ("--save", "mine.txt")])
def test_a_full_disk_is_an_error_and_leaves_no_file(play, tmp_path, monkeypatch, save):
    monkeypatch.setattr("os.fsync", full_disk)
    status, _, err = play([], *TABLE, *save)
    assert (status, "No space left" in err, list(tmp_path.iterdir())) == (1, True, [])


def test_a_disk_that_fills_is_an_error_and_the_record_is_printed(play, monkeypatch):
    def filling():
        monkeypatch.setattr("os.fsync", full_disk)
        yield "10nt"

    status, out, _ = play(filling())
    assert (status, "Saved." in out) == (1, False)
    assert records.loads(out.partition("keep the match:")[2]).contract == "10NT"
    assert records.load("match-1.txt").contract != "10NT"


def test_the_winner_is_offered_a_raise_and_told_why_a_six_is_thrown_in(play):
    rules = "inkles=yes, winner_may_raise=yes"
    seed = next(seed for seed in itertools.count() if Game(rules, seed).seat == 0)
    others = ("--partner", "always_pass", "--opponents", "always_pass", "--adviser", "rules")
    _, out, _ = play(
        ["6h", "pass", "undo", "7h", "pass"], *others, "--rules", rules, "--seed", seed
    )
    assert out.count("won the auction with 6♥. Raise it, or pass to throw the hand in.") == 2
    assert "=== Thrown in, as 6♥ is only an inkle: us +0, them +0." in out
    assert records.load("match-1.txt").contract == "7H"
