import itertools
import random

import numpy as np
import pytest

import env500
from env500 import ACTIONS, Game, solve
from env500.agents import load
from env500.search import best_discard, review, solve_many
from tests.helpers import auction_for, in_play, make_deal, play


def leads(game):
    """The suits led to the finished tricks, without trumps."""
    return frozenset(trick.plays[0].action.removeprefix("JOKER:")[0] for trick in game.tricks)


def minimax(game, seen):
    """The bidding team's final tricks, by trying everything through `Game`."""
    if game.phase == "over":
        return game.results[-1].tricks
    key = (
        game.hands,
        game.trick,
        game.seat,
        game.tricks_won,
        game.rules.strict_joker and leads(game),
    )
    if key not in seen:
        wants_more = ((game.seat - game.bidder) % game.rules.sides == 0) != (
            "MISERE" in game.contract
        )
        seen[key] = (max if wants_more else min)(outcomes(game, seen).values())
    return seen[key]


def outcomes(game, seen):
    results = {}
    for action in game.legal_actions():
        after = game.copy()
        after.play(action)
        results[action] = minimax(after, seen)
    return results


def contract_won(contract, seed, players, strict=False):
    if players == 4:
        return play(Game({"strict_joker": strict}, seed, max_hands=1), auction_for(contract))
    rules = f"american, open_misere=yes, open_misere_any_time=yes, strict_joker={strict}"
    return play(Game(rules, seed, max_hands=1), f"{contract} PASS PASS")


def ending(contract, seed, cards_left, seats=4):
    """A position with so many cards left in play, in which the joker tends to be one of them."""
    rng, rules = random.Random(seed), load("rules")
    players = 3 if "MISERE" in contract else seats
    while True:
        game = contract_won(contract, rng.getrandbits(32), seats)
        for _ in range(3 + 10 * players - cards_left):
            if game.phase == "over":
                break
            plain = [a for a in game.legal_actions() if "JOKER" not in ACTIONS[a]]
            ducking = "MISERE" in contract and game.seat == game.bidder
            game.play(
                rules.choose(game.view()) if ducking else rng.choice(plain or game.legal_actions())
            )
        if game.phase == "play":
            return game


def test_it_agrees_with_dds_on_every_lead():
    pytest.importorskip("endplay")
    from benchmarks.dds import contracts, solve_with_dds

    for game in contracts(60, "suit", seed=10_000):
        assert solve(game) == solve_with_dds(game)[0]


def check_endings(contract, players, most, count):
    """Returns how many were in mid-trick, had the joker out, and had a card that mattered."""
    mid_trick = jokers = close = 0
    for seed in range(count):
        game = ending(contract, seed, most - seed % 7, players)
        expected = outcomes(game, {})
        assert solve(game) == expected, game
        mid_trick += bool(game.trick)
        jokers += any("JOKER" in hand for hand in game.hands)
        close += len(set(expected.values())) > 1
    return mid_trick, jokers, close


@pytest.mark.parametrize("contract", ["7NT", "7H", "MISERE"])
@pytest.mark.parametrize("players", [4, 3])
def test_it_agrees_with_minimax_on_short_endings(contract, players):
    most = 12 if players == 4 and contract != "MISERE" else 10
    mid_trick, jokers, _ = check_endings(contract, players, most, 21)
    assert min(mid_trick, jokers) > 2


@pytest.mark.soak
@pytest.mark.parametrize(
    ("contract", "most", "players"),
    [
        *[("7NT", 15, 4), ("7H", 15, 4), ("8S", 14, 4), ("MISERE", 13, 4)],
        *[("7NT", 14, 3), ("7H", 14, 3), ("8S", 13, 3), ("MISERE", 13, 3)],
    ],
)
def test_it_agrees_with_minimax_on_endings(contract, most, players):
    count = 120 if contract == "MISERE" else 60  # few misère endings are close
    mid_trick, jokers, close = check_endings(contract, players, most, count)
    assert min(mid_trick, jokers) > 15
    assert close > 3


def strict_ending(contract, rng, cards_left, seats):
    """One in which the strict joker changes some result. Suits already led are led again."""
    agent, size = load("rules"), 3 if "MISERE" in contract else seats
    while True:
        game = contract_won(contract, rng.getrandbits(32), seats, strict=True)
        for _ in range(3 + 10 * size - cards_left):
            plain = [a for a in game.legal_actions() if "JOKER" not in ACTIONS[a]]
            if not plain:
                break
            again = [a for a in plain if not game.trick and ACTIONS[a][0] in leads(game)]
            ducking = "MISERE" in contract and game.seat == game.bidder
            game.play(agent.choose(game.view()) if ducking else rng.choice(again or plain))
        else:
            if game.phase == "play":
                free = game.copy()
                free.states["rules"]["strict_joker"] = False
                if not solve(game).items() <= solve(free).items():
                    return game


@pytest.mark.parametrize("contract", ["7NT", "MISERE"])
@pytest.mark.parametrize("players", [4, 3])
@pytest.mark.parametrize("count", [3, pytest.param(30, marks=pytest.mark.soak)])
def test_it_agrees_with_minimax_where_the_strict_joker_matters(contract, players, count):
    rng, most = random.Random(count), 15 if players == 4 and contract == "7NT" else 12
    for number in range(count):
        game = strict_ending(contract, rng, most - number % 3, players)
        assert solve(game) == outcomes(game, {}), game


@pytest.mark.parametrize(
    "solver",
    [solve, pytest.param(lambda game: outcomes(game, {}), marks=pytest.mark.soak)],
    ids=["solver", "minimax"],
)
def test_endings_that_differ_only_in_the_suits_led_are_kept_apart(solver):
    game = contract_won("7NT", 1906, 3, strict=True)
    play(game, "SK D8 C7 DK D7 DJ DA D9 DQ C9 CQ C8 CK HT CT")
    results = {ACTIONS[action]: tricks for action, tricks in solver(game).items()}
    assert results == {"S8": 4, "S9": 4, "SJ": 4, "CJ": 2, "CA": 2, "H7": 4}


@pytest.mark.parametrize(
    ("contract", "strict"),
    [("7NT", False), ("8C", False), ("OPEN_MISERE", False), ("7NT", True), ("OPEN_MISERE", True)],
)
@pytest.mark.parametrize("players", [4, 3])
def test_through_whole_hands_each_result_is_the_best_of_the_next(contract, strict, players):
    rng = random.Random(0)
    for seed in range(30 if strict else 10):
        game = contract_won(contract, seed, players, strict)
        for _ in range(3):
            game.play(load("rules").choose(game.view()))
        promised = None
        while game.phase != "over":
            results = solve(game)
            wants_more = ((game.seat - game.bidder) % game.rules.sides == 0) != (
                "MISERE" in contract
            )
            assert promised in (None, (max if wants_more else min)(results.values()))
            keeping_the_joker = [a for a in results if strict and "JOKER" not in ACTIONS[a]]
            action = rng.choice(keeping_the_joker or list(results))
            promised = results[action]
            game.play(action)
        assert promised == game.results[-1].tricks


@pytest.mark.parametrize(
    ("contract", "seed"),
    [("7D", 1), pytest.param("7NT", 2, marks=pytest.mark.soak), ("MISERE", 3), ("MISERE", 8)],
)
def test_discards_agree_with_trying_every_set(contract, seed):
    game = Game(seed=seed)
    play(game, auction_for(contract))
    best_of = min if contract == "MISERE" else max
    sets, leads = list(itertools.combinations(game.legal_actions(), 3)), []
    for cards in sets:
        leads.append(game.copy())
        for card in cards:
            leads[-1].play(card)
    value = {c: best_of(row[row >= 0]) for c, row in zip(sets, solve_many(leads), strict=True)}
    assert solve(game) == {
        card: best_of(value[cards] for cards in sets if card in cards)
        for card in game.legal_actions()
    }
    cards, result = best_discard(game)
    assert value[tuple(sorted(map(ACTIONS.index, cards)))] == result == best_of(value.values())


def test_a_batch_agrees_with_single_positions():
    games = [ending("8H", seed, 24) for seed in range(20)]
    for game, row in zip(games, solve_many(games, threads=2), strict=True):
        assert solve(game) == {action: row[action] for action in np.flatnonzero(row >= 0)}
    assert solve_many([]).shape == (0, 75)


def test_there_is_nothing_to_solve_in_the_auction_or_after_the_end():
    game = Game(seed=0, max_hands=1)
    with pytest.raises(ValueError, match="during the auction"):
        solve(game)
    with pytest.raises(ValueError, match="game 1: there is nothing to solve during the auction"):
        solve_many([in_play("7H"), game])
    with pytest.raises(TypeError, match="needs a Game"):
        solve(game.view())
    with pytest.raises(ValueError, match="discard phase"):
        best_discard(in_play("7H"))
    play(game, "PASS PASS PASS PASS")
    with pytest.raises(ValueError, match="the game is over"):
        solve(game)


def test_a_review_accounts_for_every_trick():
    agent, mistakes = load("rules"), 0
    for seed in range(4):
        game = Game(seed=seed, max_hands=1)
        play(game, auction_for("7H"))
        while game.phase != "over":
            game.play(agent.choose(game.view()))
        hand = game.results[0]
        verdicts = review(hand)
        assert [v.trick for v in verdicts[2:8]] == [0, 1, 1, 1, 1, 2]
        swing = sum(v.lost * (-1 if v.seat % 2 == hand.bidder % 2 else 1) for v in verdicts)
        assert max(verdicts[0].results.values()) + swing == hand.tricks
        mistakes += sum(v.lost > 0 for v in verdicts)
    assert mistakes


def test_a_review_finds_the_card_that_threw_a_misere():
    deal = make_deal(
        "S5 S6 S7 S8 SA C5 C6 D4 H4 H5", seat2="JOKER S9 ST SJ", seat3="SQ", seat1="SK"
    )
    game = in_play("MISERE", deal)
    game.play("SA")
    verdict = review(game)[-1]
    assert (verdict.action, verdict.lost, verdict.results["S5"]) == ("SA", 1, 0)


def test_outcome_tables_can_use_the_solver():
    table = env500.OutcomeTable.compute(1, "solver", seed=4)
    assert table.player == "solver"
    for column, contract in ((3, "7H"), (5, "MISERE")):
        game = Game(deal=table.deal(0))
        play(game, auction_for(contract))
        assert table.tricks[0, game.bidder, column] == best_discard(game)[1]
