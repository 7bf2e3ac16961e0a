import collections
import math
import pickle

import gymnasium
import numpy as np
import pytest
from scipy.stats import chi2_contingency

import env500
from env500 import BatchEnv, Collector, OutcomeTable, Rules, Scenario, Views, records
from env500.arena import compare
from env500.engine.cards import NO_TRUMP, SUIT_CARDS
from env500.engine.conditions import count_deals
from env500.game.scenario import as_scenario, conditions_of
from env500.training.recipe import parse_recipe

WHOLE = Scenario((450, 300), 3, {0: "JOKER HJ", "kitty": "SA"}, {0: "H5+", 2: "S0-1 C3"}, "6S PASS")


def hands_of(games, **settings):
    batch = BatchEnv(games, 0, **settings)
    batch.reset()
    return batch._games.states["hands"]


def lengths(hands, seat, suit):
    return np.bitwise_count(hands[:, seat] & SUIT_CARDS[NO_TRUMP, "SCDH".index(suit)])


@pytest.mark.parametrize("rules", ["australian", "american"])
def test_deals_match_rejection_sampling(rules):
    scenario = Scenario(holds={0: "JOKER"}, lengths={0: "H3+", 1: "S0-2 H2-3", 2: "D2+"})
    drawn, plain = hands_of(8000, rules=rules, scenario=scenario), hands_of(250_000, rules=rules)

    def fits(hands):
        ours = (hands[:, 0] >> 42 == 1) & (lengths(hands, 0, "H") >= 3)
        lefts = (lengths(hands, 1, "S") <= 2) & np.isin(lengths(hands, 1, "H"), (2, 3))
        return ours & lefts & (lengths(hands, 2, "D") >= 2)

    assert fits(drawn).all()
    kept = plain[fits(plain)]
    chances = []
    for seat in range(3):
        readings = [lambda hands, s=suit, n=seat: lengths(hands, n, s) for suit in "SCDH"]
        readings += [lambda hands, c=card, n=seat: hands[:, n] >> c & 1 for card in (9, 19, 30, 41)]
        for read in readings:
            one, other = (collections.Counter(read(hands).tolist()) for hands in (drawn, kept))
            table = [[one[value], other[value]] for value in one if one[value] > 20]
            chances.append(chi2_contingency(table).pvalue)
    assert min(chances) > 0.01 / len(chances)


def test_the_deals_are_counted_exactly():
    def deals(**conditions):
        return count_deals(conditions_of(Scenario(**conditions), Rules()).copy())

    the_rest = math.factorial(33) / math.factorial(10) ** 3 / 6
    assert deals(holds={1: "JOKER HJ DJ"}) == pytest.approx(math.comb(40, 7) * the_rest)
    assert deals(lengths={3: "H10"}) == pytest.approx(11 * the_rest)


def is_set_up(game):
    hands = game.deal.hands
    suits = [collections.Counter(card[0] for card in hand) for hand in hands]
    assert (game.scores, game.dealer) == ((450, 300), 3)
    assert [move.action for move in game.calls[:2]] == ["6S", "PASS"]
    assert {"JOKER", "HJ"} <= set(hands[0])
    return "SA" in game.deal.kitty and suits[0]["H"] >= 5 and suits[2]["C"] == 3


def test_every_episode_of_every_environment_starts_in_it():
    aec = env500.env(scenario=WHOLE, episode="hand")
    aec.reset(seed=3)
    batch = BatchEnv(4, 3, scenario=WHOLE, episode="hand")
    step = batch.reset()
    assert aec.game.deal == batch.game(0).deal
    assert is_set_up(records.loads(records.dumps(aec.game)))
    deals = set()
    for _ in range(120):
        batch = pickle.loads(pickle.dumps(batch))
        step = batch.step(step.action_mask.argmax(axis=1))
        assert all(is_set_up(batch.game(row)) for row in range(4))
        deals.add(batch.game(0).deal)
    assert len(deals) > 2
    seat = gymnasium.make("env500/FiveHundred-v1", scenario=str(WHOLE), seat=2).unwrapped
    assert (seat.reset(seed=3)[0] == Views([aec.game.view()]).encode().observation).all()
    rollout = Collector(4, 0, scenario=WHOLE).collect(lambda _, mask: mask)
    assert is_set_up(rollout.positions.game(0))


@pytest.mark.parametrize("bounds", [-1, 11, 2.5, True, None, (3, 2), (1, 2, 3), ()])
def test_a_length_that_is_no_count_or_range_is_refused(bounds):
    with pytest.raises(ValueError, match="lengths for seat 0"):
        Scenario(lengths={0: {"H": bounds, "S": 1}})


def test_scores_given_at_a_reset_replace_the_scenarios():
    aec, batch = env500.env(scenario=WHOLE), BatchEnv(1, scenario=WHOLE)
    for env in (aec, batch):
        env.reset(options={"scores": (10, 0)})
    assert aec.game.scores == batch.game(0).scores == (10, 0)


def test_the_arena_plays_it_from_both_sides_and_later_hands_are_ordinary():
    result = compare("cautious", "rules", matches=40, scenario=WHOLE, keep_hands=True, workers=1)
    rows = result.hands()
    first, later = rows[rows.hand == 0], rows[rows.hand > 0]
    assert first.auction.str.startswith("6S PASS").all()
    assert (first.groupby("deal").seat_0.nunique() == 1).all()
    assert set(first.a_score - first.a_points) == {450, 300}
    assert first.seat_0.str.contains("JOKER").all() > later.seat_0.str.contains("JOKER").all()
    assert as_scenario(result.to_dict()["scenario"]) == WHOLE


def test_scores_alone_leave_the_deals_as_they_were():
    assert (hands_of(5, scenario=Scenario(scores=(400, 0))) == hands_of(5)).all()


def test_the_command_and_recipes_take_it(cli):
    status, out, _ = cli("arena", "cautious", "rules", "--deals", 5, "--scenario", str(WHOLE))
    assert (status, f"Scenario: {WHOLE}" in out) == (0, True)
    stage = '[[stage]]\niterations = 1\nscenario = {dealer = 3, holds = {0 = "joker"}}'
    assert parse_recipe(stage).stage[0].scenario == "dealer=3; holds 0=JOKER"
    with pytest.raises(ValueError, match="stage 1: with outcomes the deals come from the table"):
        parse_recipe(f'{stage}\nlearn = "bidding"\noutcome_tables = true')


@pytest.mark.parametrize(
    "typed",
    [
        "Scores: 450-300\nDealer: 3\nHolds seat 0: J♥, joker\nHolds kitty: A♠\n"
        "Lengths 0: 5+ hearts\nLengths 2: 0–1 ♠, 3 ♣\nCalls: six spades, pass\n",  # noqa: RUF001
        "calls=6s p, scores=450,300, dealer=3, holds0=hj jk, holds kitty=sa, "
        "lengths2=c3 s0-1, lengths0=h5-10",
        {"scores": [450, 300], "dealer": 3, "calls": ["6S", "PASS"]}
        | {"holds": {"0": ["HJ", "JOKER"], "Kitty": "SA"}}
        | {"lengths": {0: {"hearts": (5, 10)}, "2": {"S": [0, 1], "c": 3}}},
    ],
)
def test_it_is_the_same_however_it_is_typed(typed):
    assert as_scenario(typed) == WHOLE == eval(repr(WHOLE))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("holds 0=JOKER; holds 1=JOKER", "JOKER is held in two places"),
        ("holds kitty=SA SK SQ SJ", "the kitty holds 4 cards"),
        ("holds 0=SA SK; lengths 0=S0-1", "seat 0 holds SA, SK, but may have only 1"),
        ("lengths 0=S6+ H5+", "no deal fits"),
        ("lengths 0=S6+; lengths 1=S5+", "no deal fits"),
        ("lengths 0=S0 C0 D0 H0", "no deal fits"),
        ("lengths 0=H0; lengths 1=H0; lengths 2=H0; lengths 3=H0", "no deal fits"),
        ("lengths 0=NT5", "'NT' is not one of the suits"),
        ("lengths 0=H5-3", "the most of H must be from 5"),
        ("calls=7H 6S", "call 2: 6S is not legal"),
        ("calls=P P P P", "throw the hand in"),
        ("calls=7H P P P P", "call 5, PASS, comes after"),
        ("score=1,2", "did you mean 'scores'"),
        ("holds 0=", "names no card"),
        ("holds 0=hearts", "has no ranks"),
        ("lengths 0=", "is empty"),
        ("holds=JOKER", "needs a seat"),
        ("dealer=1; dealer=2", "dealer is given twice"),
    ],
)
def test_what_no_deal_fits_is_refused_at_once(text, cause):
    with pytest.raises(ValueError, match=cause):
        as_scenario(text)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"scenario": "holds 0=S5", "rules": "american"}, "not S5"),
        ({"scenario": "dealer=3", "rules": "american"}, "no seat 3"),
        ({"scenario": "scores=0,0", "rules": "american"}, "with 3 players, scores"),
        ({"scenario": "calls=7S MISERE", "rules": "basic"}, "no misère"),
        ({"scenario": "calls=6S", "contracts": {"ten": 0.1}}, "calls of its own"),
    ],
)
def test_a_scenario_that_clashes_with_the_settings_is_refused(settings, cause):
    with pytest.raises(ValueError, match=cause):
        BatchEnv(1, **settings)


def test_scores_and_calls_go_with_an_outcome_table():
    table = OutcomeTable.compute(4, workers=1)
    batch = BatchEnv(3, 0, outcomes=table, scenario="scores=400,0; calls=6S")
    batch.reset()
    assert (batch.game(1).scores, batch.game(1).contract) == ((400, 0), "6S")
    assert batch.game(1).deal.kitty in {table.deal(row).kitty for row in range(4)}
