import numpy as np
import pytest

from env500 import ACTIONS, Collector, MatchOdds, Rules, Views, encodings
from env500.agents import by_seat, load, mix
from env500.agents.players.neural.perceptrons import Perceptrons
from env500.agents.players.neural.shapes import Shape, forward
from env500.agents.players.neural.weights import SHIPPED, load_weights
from env500.training import Improve
from tests.helpers import steered_positions
from tests.training.test_methods import learn, learner_of, strength

ROLES = encodings.get("roles")
IMPROVE = 'method = "improve"\n'


def collected(stage):
    learner, parts = learner_of(f"{IMPROVE}iterations = 1\nhands = 96\n{stage}"), []

    class Keeping(Improve):
        def collect(self, iteration):
            parts.append(super().collect(iteration))
            return parts[-1]

    learner._methods = [Keeping()]
    learn(learner)
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


@pytest.mark.parametrize(("scores", "is_margin"), [("0,0", True), ("400,0", False)])
def test_margin_at_zero_leaves_the_match_out_only_at_zero(scores, is_margin):
    stage = f'learn = "bidding"\nreward = "match"\nscenario = "scores={scores}"\n'
    margin = collected(stage + "match_share = 0")["labels"]
    match = collected(stage)["labels"]
    found = collected(stage + "margin_at_zero = true")["labels"]
    assert not np.allclose(margin, match)
    assert np.allclose(found, margin if is_margin else match)


def test_every_decision_in_the_last_tricks_is_labelled():
    def labelled(stage):
        seen = collected(f'learn = "play"\n{stage}')["observation"]
        return np.bincount(seen[:, ROLES.slices["tricks_left"]].sum(axis=1).astype(int))

    every, some = labelled("play_share = 1"), labelled("play_share = 0.2\nending_tricks = 3")
    assert list(some[2:4]) == list(every[2:4])
    assert 0 < some[4] < every[4] / 2


@pytest.mark.soak
def test_it_learns_to_bid_against_a_team_that_always_passes():
    learner = learner_of(f"""{IMPROVE}
        learn = "bidding"
        outcome_tables = true
        opponents = ["always_pass"]
        iterations = 40
        hands = 256
        learning_rate = [0.02, 0.005]
    """)
    learn(learner)
    assert strength(mix(bid=learner.agent()), "always_pass")[0] > 30


@pytest.mark.soak
def test_it_learns_the_cards_from_its_own_play():
    learner = learner_of(f"""{IMPROVE}
        learn = "play"
        contracts = {{no_trump = 1}}
        iterations = 15
        hands = 128
        minibatches = 4
        learning_rate = 0.02
    """)
    player = mix("rules", learner.agent(), learner.agent())
    before = strength(player)
    learn(learner)
    assert strength(player)[0] > before[1]


def test_only_legal_moves_are_tried_under_each_set_of_rules():
    found = collected("rule_sets = ['basic', 'american']\nmust_bid = true\ncandidates = 3")
    assert not (found["tried"] & (found["action_mask"] == 0)).any()
    calls = found["tried"][:, :28].sum(axis=1)
    assert {*calls[calls > 0]} <= {2, 3}
    assert len({row.tobytes() for row in found["observation"][:, ROLES.slices["rules"]]}) == 2


def test_rare_hands_teach_only_the_seat_that_holds_them():
    stage = "learn = 'bidding'\nrare_hands = ['lengths 0=H9+']\nrare_share = 0.9"
    lengths = collected(stage)["observation"][:, ROLES.slices["trump_length"]].reshape(-1, 4, 7)
    assert lengths[-60:, 3].all()


def test_an_anchor_charges_for_the_calls_that_it_would_not_make():
    free, held = (
        collected(f"learn = 'bidding'\nanchor = 'always_pass'\nanchor_weight = {weight}")
        for weight in (0, 10)
    )
    costs = 500 * (free["labels"] - held["labels"])
    assert not costs[:, 0].any()
    assert costs[:, 1:][free["tried"][:, 1:]] == pytest.approx(10 * np.log(1e9), abs=0.01)


@pytest.mark.parametrize("rules", ["australian", "american"])
def test_finishing_after_a_move_is_playing_it_out(rules):
    rollout = Collector(12, 0, rules=rules, encoding="tokens").collect(load("rules"))
    seated = [load(name) for name in ("cautious", "rules", "aggressive", "rules")]
    table = by_seat(*seated[: 3 if rules == "american" else 4])
    rows = np.flatnonzero(~rollout.bidding)[::5]
    slots = rollout.action_mask[rows].argmax(axis=1)
    hands = rollout.positions[rows].finish(slots, table, "tokens")
    for row, slot, points in zip(rows, slots, hands.points, strict=True):
        game = rollout.positions.game(row)
        game.play(slot)
        while not game.results:
            game.play(table.choose(game.view()))
        assert game.results[0].points == tuple(points)
    with pytest.raises(ValueError, match="slot 0 is not legal in position 0"):
        rollout.positions[rows[:1]].finish(np.array([0]), table, "tokens")


def test_calls_that_share_a_play_are_each_scored_at_their_own_level():
    rollout = Collector(30, 0, rules=Rules(slam=False)).collect(load("rules"))
    first = [np.flatnonzero(rollout.hand == hand)[0] for hand in range(30)]
    bids = [ACTIONS.index(f"{level}H") for level in range(6, 11)]
    hands = rollout.positions[np.repeat(first, 5)].finish(np.tile(bids, 30), "always_pass")
    tricks, levels = hands.tricks.reshape(30, 5), np.arange(6, 11)
    points = hands.points[np.arange(150), hands.bidder % 2].reshape(30, 5)
    assert (tricks == tricks[:, :1]).all()
    assert (points == np.where(tricks >= levels, 1, -1) * (100 * levels - 500)).all()


def test_the_stronger_team_is_ahead_at_a_level_score():
    table = by_seat("rules", "always_pass", "rules", "always_pass")
    hands = Collector(500, 0).collect(table).hands
    assert MatchOdds.of(hands).table[49, 49] == pytest.approx(0, abs=1e-6)
    assert MatchOdds.of(hands, side=0).table[49, 49] > 0.5


def test_soft_imitation_learns_the_teachers_probabilities():
    stage = "method = 'imitate'\nlearn = 'bidding'\nteacher = 'conventions'\nhands = 256\n"
    views, entropies = Views(g.view() for g in steered_positions(1, 400) if g.phase == "bid"), []
    for soft in ("false", "true"):
        learner = learner_of(f"{stage}soft = {soft}\niterations = 15\nlearning_rate = 0.02")
        learn(learner)
        chances = learner.agent().probabilities(views)
        entropies.append(-(chances * np.log(chances + 1e-12)).sum(axis=1).mean())
    assert entropies[1] > entropies[0] + 0.3


def test_the_compiled_networks_agree_with_plain_matrix_products():
    networks = load_weights(SHIPPED["neural"]).networks
    encoded = Views(game.view() for game in steered_positions(2, 300)).encode("roles")
    logits = Perceptrons(ROLES, networks)(encoded.observation, encoded.action_mask)
    for skill, shape in Shape.of_both(ROLES).items():
        rows = encoded.action_mask[:, shape.slots].any(axis=1)
        plain = forward(networks[skill], encoded.observation[rows, shape.inputs])
        np.testing.assert_allclose(logits[rows, shape.slots], plain, atol=0.15, rtol=0.02)


def test_cards_may_have_fewer_candidates_than_calls():
    found = collected("candidates = 6\nplay_candidates = 2")
    tried, is_call = found["tried"], found["action_mask"][:, :28].any(axis=1)
    assert tried[is_call].sum(axis=1).max() == 6
    distinct = [len({*row[known]}) for row, known in zip(found["labels"], tried, strict=True)]
    assert np.array(distinct)[~is_call].max() == 2  # touching cards share a label


def test_even_stakes_keeps_each_best_card_and_every_call():
    plain, even = collected(""), collected("even_stakes = true")
    is_call = plain["action_mask"][:, :28].any(axis=1)
    labels = np.where(plain["tried"], plain["labels"], np.nan)
    kept = is_call | (np.nanmax(labels, axis=1) > np.nanmin(labels, axis=1))
    assert 0 < kept[~is_call].mean() < 0.7
    assert np.array_equal(even["observation"], plain["observation"][kept])
    assert np.array_equal(even["labels"][is_call[kept]], plain["labels"][is_call])
    scaled = np.where(even["tried"], even["labels"], np.nan)
    assert np.array_equal(np.nanargmax(scaled, axis=1), np.nanargmax(labels[kept], axis=1))


def test_threads_do_not_change_how_hands_end():
    rollout = Collector(150, 0).collect(load("rules"))
    one, two = (rollout.positions.finish(rollout.action, "neural", threads=n) for n in (1, 2))
    assert len(one) > 2048
    assert np.array_equal(one.points, two.points)
