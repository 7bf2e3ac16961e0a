import collections
import itertools
import random

from env500 import Game, Rules
from tests.helpers import (
    CHOICES,
    OPTION_SETS,
    SMALL_OPTION_SETS,
    legal,
    random_scores,
    steered_moves,
)
from tests.referee import MISERES, STRAINS, VALUES

HANDS = 3


def assert_same_position(game, referee):
    assert (game.phase, game.seat) == (referee.phase, referee.seat)
    assert legal(game) == set(referee.legal())
    assert (game.scores, game.winner) == (referee.scores, None)
    if referee.contract in MISERES or len(referee.plays) == 1:
        steps = 1 + len(referee.plays) % min(2, referee.players - 1)
        watcher = (referee.bidder + steps) % referee.players
        assert set(game.view(watcher).open_hand) == set(referee.open_hand() or ())


def assert_same_result(result, referee):
    assert (result.contract, result.bidder) == (referee.contract, referee.bidder)
    assert (result.points, result.scores) == (referee.points, referee.scores)
    if referee.contract:
        assert result.tricks == sum(referee.tricks[referee.bidder % referee.sides :: referee.sides])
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
    sides = len(game.scores)
    if sorted(game.scores)[-2] >= 500:
        return [f"two of {sides} at 500"]
    if game.scores[game.winner] < 500:
        return [f"side {last.bidder % sides} of {sides} out the back door"]
    return [f"{'bidder' if last.bidder % sides == game.winner else 'defender'} of {sides} wins"]


def test_the_option_sets_hold_every_pair_of_values():
    assert CHOICES.keys() == vars(Rules()).keys() - {"pack"}
    met = {pair for rules in OPTION_SETS for pair in itertools.combinations(vars(rules).items(), 2)}
    for one, other in itertools.combinations(sorted(CHOICES, key=[*vars(Rules())].index), 2):
        for first, second in itertools.product(CHOICES[one], CHOICES[other]):
            assert ((one, first), (other, second)) in met


def test_engine_agrees_with_the_referee_under_every_pair_of_options_and_random_sets():
    rng = random.Random(500)
    reached = collections.Counter()
    # The rarest endings need three players, or a bid to win.
    again = [rules for rules in OPTION_SETS if rules.players == 3 or rules.must_bid_to_win]
    for seed, rules in enumerate(OPTION_SETS + again):
        game = Game(rules, seed, scores=random_scores(rng, rules.sides), max_hands=HANDS)
        reached.update(action for action in follow_match(game, seed) if ":" in action)
        reached.update(kind for result in game.results for kind in kinds_of_hand(result))
        reached.update(kinds_of_ending(game))

    wanted = [
        *(f"{kind} {how}" for kind in [*STRAINS, *MISERES, "cheap"] for how in ("made", "set")),
        *(f"side {side} of {sides} out the back door" for sides in (2, 3) for side in range(sides)),
        *(f"{who} of {sides} wins" for who in ("bidder", "defender") for sides in (2, 3)),
        *(f"JOKER:{suit}" for suit in "SCDH"),
        *("thrown in", "slam", "two of 2 at 500", "two of 3 at 500", "500 without a bid"),
    ]
    assert {kind: reached[kind] for kind in wanted if reached[kind] < 5} == {}


def test_engine_agrees_with_the_referee_in_the_small_games():
    rng = random.Random(500)
    reached = collections.Counter()
    for seed, rules in enumerate(SMALL_OPTION_SETS * 20):
        game = Game(rules, seed, scores=random_scores(rng), max_hands=HANDS)
        reached.update((rules.players, action[:6]) for action in follow_match(game, seed))
        kinds = [kind for result in game.results for kind in kinds_of_hand(result)]
        reached.update((rules.players, kind) for kind in kinds + kinds_of_ending(game))

    wanted = [
        *(f"{kind} {how}" for kind in ["S", "H", *MISERES] for how in ("made", "set")),
        *("JOKER:", "thrown in", "bidder of 2 wins", "defender of 2 wins", "500 without a bid"),
        "side 1 of 2 out the back door",
    ]
    assert [(n, kind) for n in (2, 4) for kind in wanted if reached[n, kind] < 3] == []
