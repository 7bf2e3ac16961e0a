import collections
import random

from env500 import Game
from tests.referee import MISERES, STRAINS, VALUES
from tests.support import ALL_RULES, legal, random_scores, steered_moves

HANDS = 3


def assert_same_position(game, referee):
    assert (game.phase, game.seat) == (referee.phase, referee.seat)
    assert legal(game) == set(referee.legal())
    assert (game.scores, game.winner) == (referee.scores, None)
    if referee.contract in MISERES or len(referee.plays) == 1:
        watcher = (referee.bidder + 1 + len(referee.plays) % 3) % 4
        assert set(game.view(watcher).open_hand) == set(referee.open_hand() or ())


def assert_same_result(result, referee):
    assert (result.contract, result.bidder) == (referee.contract, referee.bidder)
    assert (result.points, result.scores) == (referee.points, referee.scores)
    if referee.contract:
        assert result.tricks == sum(referee.tricks[referee.bidder % 2 :: 2])
        assert result.made == referee.made


def follow_match(game, seed):
    """Compare the two before every move and after every hand."""
    for referee, action in steered_moves(game, seed):
        assert_same_position(game, referee)
        if not referee.calls and game.results:
            assert game.results[-1].points == referee.points
        yield action
    assert_same_result(game.results[-1], referee)
    assert game.winner == referee.winner
    assert referee.winner is not None or len(game.results) == HANDS


def kinds_of_hand(result):
    if result.contract is None:
        return ["thrown in"]
    outcome = "made" if result.made else "set"
    if result.contract in MISERES:
        return [f"{result.contract} {outcome}"]
    strain = result.contract.lstrip("0123456789")
    kinds = [f"{strain} {outcome}"]
    if VALUES[result.contract] < 250:
        kinds.append("slam" if result.tricks == 10 else f"cheap {outcome}")
    return kinds


def kinds_of_ending(game):
    last = game.results[-1]
    if game.winner is None:
        return ["500 without a bid"] if max(game.scores) >= 500 else []
    if min(game.scores) >= 500:
        return ["both at 500"]
    if game.scores[game.winner] < 500:
        return [f"team {1 - game.winner} out the back door"]
    return ["bidders win" if last.bidder % 2 == game.winner else "defenders win"]


def test_engine_agrees_with_the_referee_under_every_combination_of_options():
    assert len(set(ALL_RULES)) == 512
    rng = random.Random(500)
    reached = collections.Counter()
    for seed, rules in enumerate(ALL_RULES):
        game = Game(rules, seed, scores=random_scores(rng), max_hands=HANDS)
        reached.update(action for action in follow_match(game, seed) if ":" in action)
        reached.update(kind for result in game.results for kind in kinds_of_hand(result))
        reached.update(kinds_of_ending(game))

    wanted = [
        *(f"{kind} {how}" for kind in [*STRAINS, *MISERES, "cheap"] for how in ("made", "set")),
        *(f"team {team} out the back door" for team in (0, 1)),
        *(f"JOKER:{suit}" for suit in "SCDH"),
        *("thrown in", "slam", "bidders win", "defenders win", "both at 500", "500 without a bid"),
    ]
    assert {kind: reached[kind] for kind in wanted if reached[kind] < 5} == {}
