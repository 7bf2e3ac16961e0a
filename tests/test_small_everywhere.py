"""The small games, through each door beyond the engine."""

import collections
import itertools
import json
import pickle

import gymnasium
import numpy as np
import pettingzoo.test
import pytest

import env500
from env500 import (
    ACTIONS,
    BatchEnv,
    Collector,
    Deal,
    Game,
    OutcomeTable,
    Rules,
    Views,
    records,
    search,
)
from env500.agents import load
from env500.agents.outside.program import Requests
from env500.arena import compare, read_deals
from env500.game.rules import as_rules, rules_text
from tests.helpers import (
    SMALL,
    SMALL_OPTION_SETS,
    make_deal,
    play,
    steered_moves,
    steered_positions,
)

each_game = pytest.mark.parametrize("rules", SMALL)
TINY = Deal(["JOKER CA", "SA SJ"], "CJ", dealer=1)


def positions(rules, count, every=2):
    return steered_positions(5, count, every, SMALL[rules], "tiny")


def finished(rules, seed):
    game = Game(rules, seed, max_hands=3)
    list(steered_moves(game, seed))
    return game


def at_random(masks, rng):
    return (rng.random(masks.shape) * masks).argmax(axis=-1)


@each_game
@pytest.mark.parametrize("encoding", ["roles", "tokens"])
@pytest.mark.parametrize("relative_state", [False, True])
def test_pettingzoo_accepts_it(rules, encoding, relative_state):
    env = env500.env(rules=rules, encoding=encoding, relative_state=relative_state)
    env.reset(seed=0)
    assert len(env.agents) == SMALL[rules]
    assert env.state_space.contains(env.state())
    pettingzoo.test.api_test(env, 100)


@each_game
@pytest.mark.parametrize("encoding", ["roles", "tokens"])
def test_an_encoding_offers_just_the_legal_moves(rules, encoding):
    games, chosen = positions(rules, 400), env500.encodings.get(encoding)
    encoded = Views(game.view() for game in games).encode(encoding)
    for game, observation, actions in zip(games, encoded.observation, encoded.actions, strict=True):
        assert sorted(actions[actions >= 0]) == game.legal_actions()
        assert "three_players" not in chosen.decode(observation)["rules"]


@each_game
def test_a_batch_pays_margins_and_throws_nothing_in_under_must_bid(rules):
    batch = BatchEnv(64, 0, rules=rules, reward="margin", must_bid=True)
    step, rng, ended = batch.reset(), np.random.default_rng(0), 0
    for _ in range(100):
        step = batch.step(at_random(step.action_mask, rng))
        hands = batch.ended_hands()
        margins = np.tile(hands.points - hands.points[:, ::-1], SMALL[rules] // 2)
        np.testing.assert_allclose(step.rewards[hands.row], margins / 500, atol=1e-6)
        assert hands.contract.all()
        ended += len(hands)
    assert ended > 200


@each_game
def test_an_agent_that_must_bid_makes_a_bid_that_exists(rules):
    hands = Collector(64, 0, rules=rules, must_bid=True, learn="play", fixed="always_pass")
    contracts = {ACTIONS[bid] for bid in hands.collect(load("rules")).hands.contract}
    assert len(contracts) > 1
    assert contracts <= {ACTIONS[bid] for bid in Game(rules).legal_actions()[1:]}


@each_game
def test_a_forfeit_costs_more_than_any_hand_can(rules):
    env = env500.env(rules=rules, episode="hand", illegal="forfeit")
    env.reset(seed=0)
    offender = env.agent_selection
    env.step("7S")
    assert env.rewards[offender] == pytest.approx(-(520 + 20) / 500)


@each_game
def test_one_seat_plays_a_match(rules):
    env = gymnasium.make("env500/FiveHundred-v1", rules=rules, seat=1)
    (_, info), ended = env.reset(seed=1), False
    while not ended:
        _, reward, ended, _, info = env.step(info["action_mask"].argmax())
    assert abs(reward) == 1


@each_game
def test_the_collector_gives_margins_odds_and_labels(rules):
    rollout = Collector(64, 0, rules=rules).collect(load("rules"))
    margins = rollout.hands.margins[rollout.hand, rollout.seat % 2]
    np.testing.assert_allclose(rollout.margin, margins / 500, atol=1e-6)
    np.testing.assert_allclose(rollout.positions.played_out(), rollout.margin, atol=1e-6)
    labels = rollout.positions.playouts(solver_tricks=1)
    assert not labels[rollout.action_mask == 0].any()
    gains = env500.MatchOdds.of(rollout.hands).gains(rollout.hands)
    assert (np.sign(gains) == np.sign(rollout.hands.margins)).all()


@each_game
def test_an_outcome_table_scores_auctions_as_play_does(rules, tmp_path):
    OutcomeTable.compute(40, rules=rules, workers=1).save(tmp_path / "t.safetensors")
    table, agent = OutcomeTable.load(tmp_path / "t.safetensors"), load("rules")
    env = env500.env(rules=rules, episode="hand", outcomes=table)
    for seed in range(30):
        env.reset(seed=seed)
        played = Game(rules, deal=env.unwrapped.game.deal, max_hands=1)
        while not played.results:
            action = agent.choose(played.view())
            if played.phase == "bid":
                env.step(ACTIONS[action])
            played.play(action)
        assert env.unwrapped.game.results[0].points == played.results[0].points


def test_records_pickles_and_the_text_of_rules_come_back_the_same():
    for seed, rules in enumerate(SMALL_OPTION_SETS[::5]):
        game = finished(rules, seed)
        text = records.dumps(game)
        assert text.startswith("env500 record 3\nRules: tiny")
        assert as_rules(rules_text(rules)) == rules
        for twin in (records.loads(text), pickle.loads(pickle.dumps(game))):
            assert (twin.results, twin.winner) == (game.results, game.winner)
        moves = sum(len(hand.history) for hand in game.results)
        assert len(records.to_arrays(game)["actions"]) == moves


@each_game
def test_a_typed_position_is_the_view(rules):
    for game in positions(rules, 200):
        view = game.view()
        typed = env500.position(
            game.deal.hands[view.seat],
            *(view.seat, view.dealer, view.history, view.scores, view.rules),
            kitty=view.kitty or None,
            open_hand=view.open_hand or None,
        )
        assert str(typed) == str(view)


def test_a_scenario_deals_evenly_among_the_deals_that_fit():
    scenario = "holds 0=JOKER; lengths 0=S0 C1 D0 H0; calls=9C"
    batch = BatchEnv(3000, 0, rules="tiny", scenario=scenario)
    batch.reset()
    counts = collections.Counter(batch.game(row).deal for row in range(3000))
    assert len(counts) == 6
    assert all(420 < count < 580 for count in counts.values())


def test_the_sampler_deals_evenly_among_the_deals_that_fit():
    view = play(Game("tiny", 0, TINY), "9C PASS CJ CA").view(1)
    games = search.sample_games(view, 1200, seed=0)
    counts = collections.Counter((game.hands[0], game.discards) for game in games)
    assert counts.keys() == {(("JOKER",), ("CJ",)), (("CJ",), ("JOKER",))}
    assert min(counts.values()) > 540


@each_game
def test_sampled_games_fit_the_view(rules):
    for game in positions(rules, 30):
        view = game.view()
        samples = search.sample_games(view, 8, seed=0, model="rules")
        assert all(str(twin.view(view.seat)) == str(view) for twin in samples)
        assert all(Deal(**vars(twin.deal)) == twin.deal for twin in samples)


def minimax(game, action):
    game, done = game.copy(), len(game.results)
    game.play(action)
    if len(game.results) > done:
        return game.results[-1].tricks
    wants_more = ((game.seat - game.bidder) % 2 == 0) != ("MISERE" in game.contract)
    return (max if wants_more else min)(minimax(game, move) for move in game.legal_actions())


@each_game
def test_the_solver_agrees_with_plain_search(rules):
    games = [game for game in positions(rules, 1500) if game.phase != "bid"]
    assert any("MISERE" in game.contract for game in games)
    for game in games:
        assert search.solve(game) == {move: minimax(game, move) for move in game.legal_actions()}


def test_advice_is_exact_where_the_cards_are_known():
    view = env500.position("JOKER SJ", moves="9S PASS", kitty="CJ", rules="tiny")
    advice = env500.advise(view, samples=64)
    assert {choice.points for choice in advice} == {340}
    assert advice.beliefs.chances == {"SA": {"left": 1}, "CA": {"left": 1}}


@each_game
@pytest.mark.parametrize(
    "name",
    ["random", "rules", "cautious", "aggressive", "always_pass", "simulate:4", "search:1"],
)
def test_an_agent_plays_legally_under_any_options(name, rules):
    games = positions(rules, 100)
    actions = load(name).act(Views(game.view() for game in games))
    assert all(action in game.legal_actions() for game, action in zip(games, actions, strict=True))


@each_game
@pytest.mark.parametrize("name", ["neural", "natural", "champion:4"])
def test_a_network_on_roles_plays_legally_with_a_warning(name, rules):
    with pytest.warns(UserWarning, match=f"never met '{rules}'"):
        assert compare(name, "rules", deals=10, rules=rules, workers=1).deals == 10


@each_game
@pytest.mark.parametrize(
    "name", ["neural-1", "point_count", "losing_tricks", "signals", "conventions"]
)
def test_an_agent_for_ten_cards_says_so(name, rules):
    fault = f"{name} cannot play these rules"
    with pytest.raises(ValueError, match=fault):
        load(name).act(Views([Game().view(), Game(rules).view()]))
    with pytest.raises(ValueError, match=fault):
        compare(name, "rules", rules=rules)
    with pytest.raises(ValueError, match=fault):
        Collector(1, rules=rules, opponents=name)


def test_the_profile_counts_tricks_as_the_small_games_do():
    def always_nine_clubs(view):
        return "9C" if view.phase == "bid" else load("rules").choose(view)

    result = compare(always_nine_clubs, "always_pass", deals=200, rules="tiny", workers=1)
    profile = result.profiles[0]
    assert profile.tricks_short == 1
    assert 0 < profile.underbid_rate < profile.make_rate
    assert profile.underbid_points == pytest.approx(100 * profile.underbid_rate)


@each_game
def test_the_arenas_files_can_be_played_again(rules, cli, tmp_path):
    hands, report = tmp_path / "hands.csv", tmp_path / "report.html"
    common = ("arena", "cautious", "rules", "--rules", rules)
    status, out, _ = cli(*common, "--deals", 4, "--why", "--hands", hands, "--report", report)
    assert status == 0
    assert [len(deal.hands) for deal in read_deals(hands)] == [SMALL[rules]] * 4
    assert cli(*common, "--deal-file", hands)[1].splitlines()[1] == out.splitlines()[1]
    assert "played twice" in report.read_text()


def test_saved_hands_keep_a_deal_as_often_as_it_was_drawn(tmp_path):
    result = compare("rules", "cautious", deals=200, rules="tiny", workers=1, keep_hands=True)
    result.save_hands(tmp_path / "hands.csv")
    again = compare("rules", "cautious", deals=read_deals(tmp_path / "hands.csv"), workers=1)
    assert (again.deals, again.points_per_hand) == (200, result.points_per_hand)


def test_a_deal_file_for_two_needs_only_two_seats(tmp_path):
    (tmp_path / "d.csv").write_text("seat_0,seat_1,kitty,dealer\nJOKER CA,SA SJ,CJ,1\n")
    assert read_deals(tmp_path / "d.csv") == [TINY]


@each_game
def test_stable_baselines_steps_it(rules):
    pytest.importorskip("stable_baselines3")
    from env500.envs.sb3 import SB3VecEnv

    env, rng, ended = SB3VecEnv(8, rules=rules), np.random.default_rng(0), 0
    env.seed(0)
    env.reset()
    for _ in range(40):
        _, rewards, dones, _ = env.step(at_random(np.array(env.env_method("action_masks")), rng))
        assert (np.abs(rewards) == dones).all()
        ended += dones.sum()
    assert ended > 8


@each_game
def test_pictures_show_only_the_seats_that_exist(rules):
    game = finished(rules, 3)
    for picture in (game._repr_svg_(), game.view(0)._repr_svg_(), game.deal._repr_svg_()):
        assert ("Seat 3" in picture or "and 2" in picture) == (rules == "tiny_teams")
    assert f'"seats":{SMALL[rules]}' in env500.replay(game, "rules").html


@each_game
def test_the_protocol_names_the_pack(rules):
    game = Game(rules, 0)
    request = json.loads(Requests(Views([game.view()])).line(0, 1, None))
    assert Rules(**request["rules"]) == game.rules
    assert [len(request["view"][name]) for name in ("scores", "voids")] == [2, SMALL[rules]]


@pytest.mark.parametrize("command", [["play"], ["table", "--port", 0, "--no-browser"]])
def test_a_persons_table_refuses_them_and_writes_nothing(command, cli, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    status, _, error = cli(*command, "--rules", "tiny")
    assert status != 0
    assert "small games are for programs" in error
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("rules", ["tiny", "tiny misere=yes misere_any_time=yes", "tiny_teams"])
def test_openspiel_accepts_it(rules):
    pyspiel = pytest.importorskip("pyspiel")
    from env500.openspiel.game import NAME

    game = pyspiel.load_game(NAME, as_rules(rules).as_dict())
    pyspiel.random_sim_test(game, 20, True, False)
    state, rng = game.new_initial_state(), np.random.default_rng(1)
    while not state.is_terminal():
        for seat in range(game.num_players()):
            twin = state.resample_from_infostate(seat, rng.random)
            assert twin.information_state_string(seat) == state.information_state_string(seat)
        state.apply_action(rng.choice(state.legal_actions()))
    assert compare("ismcts:4", "random", deals=2, rules=rules, workers=1).deals == 2


@pytest.mark.parametrize(
    "rules", ["tiny one_round=yes", pytest.param("tiny", marks=pytest.mark.soak)]
)
def test_openspiels_strings_and_tensors_of_tiny_recall_all_and_agree(rules):
    pyspiel = pytest.importorskip("pyspiel")
    from env500.openspiel.game import NAME

    pasts, tensors = {}, {}

    def walk(state, recalled):
        seat = state.current_player()
        if seat >= 0:
            text = state.information_state_string()
            assert pasts.setdefault(text, recalled[seat]) == recalled[seat]
            tensor = np.array(state.information_state_tensor(), np.int8).tobytes()
            assert tensors.setdefault(tensor, text) == text
            for action in state.legal_actions():
                walk(state.child(action), recalled | {seat: (recalled[seat], text, action)})

    game = pyspiel.load_game(NAME, as_rules(rules).as_dict())
    pack = game.new_initial_state().legal_actions()
    for cards in itertools.permutations(pack, 4):
        if cards[0] < cards[1] and cards[2] < cards[3]:
            state = game.new_initial_state()
            for card in cards:
                state.apply_action(card)
            walk(state, {0: (), 1: ()})
    assert len(tensors) == len(pasts) > 1000


MISMATCHES = {
    "2 hands, but the rules are for 4": lambda: Game(deal=TINY),
    "hands of 10 cards, but these rules deal 2": lambda: Game("tiny_teams", deal=make_deal()),
    "hands of 2 cards, but these rules deal 10": lambda: compare(
        "rules", "rules", deals=[Game("tiny_teams").deal]
    ),
    "with no H5; CA is missing": lambda: Deal(["JOKER H5", "SA SJ"], "CJ"),
    "full pack has 3 or 4 hands, not 2": lambda: Deal(make_deal().hands[:2], "SA"),
    "not let it open": lambda: Game("tiny misere=yes").play("MISERE"),
    "with no D4": lambda: env500.position("JOKER D4", rules="tiny"),
    "3 cards, not 2": lambda: env500.position("JOKER SA SJ", rules="tiny"),
    "does not fit.*no 7S": lambda: BatchEnv(1, rules="tiny", scenario="calls=7S"),
    "does not fit.*no deal fits": lambda: BatchEnv(1, scenario="lengths 0=S0 C0 D0 H0-8"),
    "has a partner": lambda: Collector(1, rules="tiny", partner="rules"),
    "four players, not two": lambda: env500.env(rules="tiny", encoding="cards"),
    "ten cards, not of 2": lambda: env500.env(rules="tiny_teams", encoding="neural-1"),
    "small games lack": lambda: env500.env(rules="tiny", contracts={"ten": 0.5}),
    "from the full pack": lambda: BatchEnv(1, rules="tiny_teams", outcomes=OutcomeTable.compute(2)),
    "preset": lambda: env500.arena.ladder("rules", "tiny"),
}


@pytest.mark.parametrize("message", MISMATCHES)
def test_a_mismatch_is_named(message):
    with pytest.raises(ValueError, match=message):
        MISMATCHES[message]()
