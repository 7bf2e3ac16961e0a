from env500 import Game, records
from env500.agents import load
from env500.search import review
from tests.helpers import play


def test_solve_reviews_each_move_and_the_position_in_progress(cli, tmp_path):
    game, agent = Game(seed=3), load("random")
    play(game, "7H PASS PASS PASS")
    while not game.results:
        game.play(agent.choose(game.view()))
    play(game, "6NT PASS PASS PASS")
    records.save(game, tmp_path / "match.txt")
    mistakes = [verdict for verdict in review(game.results[0]) if verdict.lost]

    def moves(out):
        return [
            line.split()[2]
            for line in out.splitlines()
            if line[:1].isdigit() or line[:5] == "kitty"
        ]

    status, out, _ = cli("solve", tmp_path / "match.txt")
    assert (status, len(moves(out))) == (0, 43)
    assert f"Seat {game.seat} to discard: " in out
    assert mistakes
    assert moves(cli("solve", tmp_path / "match.txt", "--mistakes")[1]) == [
        v.action for v in mistakes
    ]


def test_a_record_that_stops_in_the_auction_has_nothing_to_solve(cli, tmp_path):
    records.save(Game(seed=0), tmp_path / "early.txt")
    status, _, err = cli("solve", tmp_path / "early.txt")
    assert status == 1
    assert "nothing to solve during the auction" in err


def test_an_empty_file_is_an_error(cli, tmp_path):
    (tmp_path / "empty.txt").touch()
    assert "there is no record" in cli("solve", tmp_path / "empty.txt")[2]
