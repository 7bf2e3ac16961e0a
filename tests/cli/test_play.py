import io

import pytest

from env500 import ACTIONS, records
from env500.agents import load

TABLE = ("--partner", "rules", "--opponents", "rules", "--seed", 3)


@pytest.fixture
def sit(cli, monkeypatch, tmp_path):
    """Play, typing some lines and then reaching the end of input."""
    monkeypatch.chdir(tmp_path)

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


def test_a_whole_match_with_a_typo_before_every_move(sit):
    def careless():
        while True:
            yield "xyzzy"
            yield ACTIONS[load("rules").choose(records.load("match-1.txt").view())].lower()

    status, out, _ = sit(careless())
    game = records.load("match-1.txt")
    assert status == 0
    assert ("Your team has won.", "Your team has lost.")[game.winner] in out
    assert out.count("===") == 2 * len(game.results)
    assert "'xyzzy' is not a c" in out


@pytest.mark.parametrize("ending", [[], ["quit"], [KeyboardInterrupt()]])
def test_leaving_saves_a_match_that_can_go_on(sit, ending):
    assert "--resume match-1.txt" in sit(["10 no trumps", *ending])[1]
    game = records.load("match-1.txt")
    assert (game.contract, game.phase) == ("10NT", "discard")
    sit([", ".join(game.hands[0][-3:])], "--resume", "match-1.txt")
    assert records.load("match-1.txt").discards == game.hands[0][-3:]


def test_undo_takes_back_your_move_and_the_replies(sit):
    sit([])
    out = sit(["undo", "10nt", "undo"])[1]
    assert "nothing to undo" in out
    assert records.load("match-2.txt").view() == records.load("match-1.txt").view()


def test_a_hint_and_an_illegal_move_change_nothing_and_show_only_your_cards(sit):
    out = sit(["hint", "SA", ""])[1]
    game = records.load("match-1.txt")
    assert "Hint: " in out
    assert "SA is not legal" in out
    assert all(move.seat != 0 for move in game.history)
    assert out.count("Hand:") == 1


def test_an_existing_file_is_replaced_only_by_force(sit, tmp_path):
    (tmp_path / "old.txt").write_text("precious")
    status, _, err = sit([], "--save", "old.txt")
    assert (status, (tmp_path / "old.txt").read_text()) == (1, "precious")
    assert "--resume" in err
    assert "--force" in err
    sit([], *TABLE, "--save", "old.txt", "--force")
    assert records.load("old.txt").seat == 0


def test_an_agents_crash_keeps_the_match(sit, tmp_path):
    (tmp_path / "bad.py").write_text("def choose(view):\n    return 'PASS'\n")
    status, _, err = sit(["10nt"], "--opponents", "bad.py", "--partner", "bad.py", "--seed", 3)
    assert status == 0
    hand = records.load("match-1.txt").hands[0]
    status, _, err = sit(
        [" ".join(hand[:3]), hand[3]], "--resume", "match-1.txt", "--opponents", "bad.py"
    )
    assert (status, len(records.load("match-1.txt").trick)) == (1, 1)
    assert "bad.py failed: it made an illegal move" in err


def test_resuming_keeps_your_seat_and_leaves_an_unplayed_record_alone(sit, tmp_path):
    hand = sit([], *TABLE, "--seat", 1)[1].split("Hand:")[1].splitlines()[0]
    record = tmp_path / "match-1.txt"
    record.write_text(annotated := f"{record.read_text()}# my notes\n")
    assert hand in sit([], "--resume", "match-1.txt")[1]
    assert record.read_text() == annotated


def test_a_file_that_changed_meanwhile_is_not_replaced(sit, tmp_path):
    def interleaved():
        (tmp_path / "match-1.txt").write_text("another sitting's")
        yield "10nt"

    assert "--resume match-2.txt" in sit(interleaved())[1]
    assert (tmp_path / "match-1.txt").read_text() == "another sitting's"
    assert records.load("match-2.txt").contract == "10NT"


def test_a_failed_hint_does_not_end_the_match(sit, tmp_path):
    (tmp_path / "bad.py").write_text("def choose(view):\n    raise KeyError('oops')\n")
    status, out, _ = sit(["hint", "10nt"], *TABLE, "--adviser", "bad.py")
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


def test_the_agents_moves_alone_do_not_touch_a_typed_record(sit, typed, tmp_path):
    before = typed.read_bytes(), typed.stat().st_ino
    assert "Trick 2:" in sit([], *RESUME)[1]
    assert (typed.read_bytes(), typed.stat().st_ino) == before
    assert (tmp_path / "link.txt").is_symlink()


def test_your_moves_are_added_to_a_typed_record_and_nothing_is_lost(sit, typed, tmp_path):
    sit(["hk"], *RESUME, "--seat", 2)
    game = records.load(tmp_path / "link.txt")
    assert (game.tricks[1].plays[2].action, game.names[2]) == ("HK", "you")
    assert (tmp_path / "link.txt").is_symlink()
    assert typed.stat().st_mode & 0o777 == 0o600
    lines = typed.read_bytes().decode("cp1252").split("\r\n")
    expected = TYPED.replace("6h", f"6h, HK, {game.tricks[1].plays[3].action}")
    assert [line for line in lines if not line.startswith("Player")] == expected.split("\n")


def test_undoing_your_moves_gives_the_typed_record_back(sit, typed, tmp_path):
    before = typed.read_bytes()
    sit(["hk", "undo"], *RESUME, "--seat", 2)
    assert (tmp_path / "link.txt").read_bytes() == before


def test_a_copy_of_a_typed_record_keeps_its_comments(sit, typed, tmp_path):
    before = typed.read_bytes()
    sit([], *RESUME, "--save", "copy.txt")
    assert b"# seat 2 is thinking" in (tmp_path / "copy.txt").read_bytes()
    assert (records.load("copy.txt").seat, typed.read_bytes()) == (0, before)


def test_suits_become_letters_where_the_output_has_no_symbols(sit, monkeypatch):
    screen = io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True)
    monkeypatch.setattr("sys.stdout", screen)
    assert sit(["五"])[0] == 0
    assert b"10S 10C 10D 10H" in screen.buffer.getvalue()
    assert rb"'\u4e94' is not a call" in screen.buffer.getvalue()
