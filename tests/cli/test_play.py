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


def test_an_existing_file_is_never_replaced(sit, tmp_path):
    (tmp_path / "old.txt").write_text("precious")
    status, _, err = sit([], "--save", "old.txt")
    assert (status, (tmp_path / "old.txt").read_text()) == (1, "precious")
    assert "--resume" in err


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
