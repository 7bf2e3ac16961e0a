"""Inkles, the winner's raise and the strict joker, through each door beyond the engine."""

import csv
import dataclasses
import json
import pickle
import random

import gymnasium
import numpy as np
import pytest
import safetensors

import env500
from env500 import ACTIONS, BatchEnv, Collector, Game, OutcomeTable, Rules, Views, records
from env500.agents import Agent, load
from env500.agents.outside.program import Requests
from env500.arena import compare
from env500.builtin import BUILT_IN, SAMPLING
from env500.game.rules import as_rules
from env500.game.view import clone, views_of
from env500.search import best_discard, sample_games
from tests.helpers import in_play, make_deal, play, steered_moves

pytestmark = pytest.mark.filterwarnings("ignore:.*never met")

OPTIONS = ("inkles", "winner_may_raise", "strict_joker")
ALL = "inkles=yes, winner_may_raise=yes, strict_joker=yes"
TABLES = [ALL, f"american, {ALL}", f"club, chart=original, {ALL}"]
WITH_INKLES = [
    f"inkles=yes, winner_may_raise={raises}, one_round={once}, players={players}"
    for raises in ("no", "yes")
    for once in ("no", "yes")
    for players in (4, 3)
]
STRONG = "JOKER HJ DJ HA H9 H7 SA S6 CK C5"


def is_extra_call(game):
    return game.phase == "bid" and game.seat == game.bidder


def is_joker_limited(game):
    if game.phase != "play" or game.trump or "JOKER" not in game.hands[game.seat]:
        return False
    free = game.copy()
    free.states["rules"]["strict_joker"] = False
    return free.legal_actions() != game.legal_actions()


@pytest.fixture(scope="module")
def changed():
    """Positions in which an option has changed what is legal, some of each kind."""
    kinds = {"extra call": [], "after inkles": [], "joker led": [], "joker forced": []}
    for seed in range(400):
        game = Game(TABLES[seed % len(TABLES)], seed, max_hands=1)
        for _ in steered_moves(game, seed):
            if is_extra_call(game):
                kinds["extra call"].append(game.copy())
            elif game.bidding and len(game.calls) == 2:
                kinds["after inkles"].append(game.copy())
            elif is_joker_limited(game):
                kinds["joker forced" if game.trick else "joker led"].append(game.copy())
    assert min(map(len, kinds.values())) >= 6
    return [game for games in kinds.values() for game in games[:6]]


@pytest.mark.parametrize("name", sorted(BUILT_IN.keys() - {"neural-1"}))
def test_every_agent_plays_legally(name, changed):
    if name == "ismcts":
        pytest.importorskip("pyspiel")
    agent = load(f"{name}:4" if name in SAMPLING else name)
    for game in changed:
        assert agent.choose(game.view()) in game.legal_actions()


def test_the_first_network_plays_legally(changed):
    for game in (game for game in changed if game.players == 4):
        assert load("neural-1").choose(game.view()) in game.legal_actions()


@pytest.mark.parametrize("encoding", ["cards", "roles", "tokens"])
def test_the_mask_is_the_legal_moves_and_the_extra_call_shows(encoding, changed):
    games = [game for game in changed if game.players == 4 or encoding != "cards"]
    encoded = Views(game.view() for game in games).encode(encoding)
    for row, game in enumerate(games):
        assert sorted(encoded.actions[row, encoded.action_mask[row] == 1]) == game.legal_actions()
        seen = env500.encodings.get(encoding).decode(encoded.observation[row])
        holds_the_bid = seen["bidder"] in ("me", ["me"])
        assert (seen["phase"] == "bid" and holds_the_bid) == is_extra_call(game)


@pytest.mark.parametrize("rules", WITH_INKLES)
def test_must_bid_forbids_just_the_passes_that_throw_a_hand_in(rules):
    batch, rng = BatchEnv(32, 0, rules=rules, encoding="tokens", must_bid=True), random.Random(0)
    step, over_inkles = batch.reset(), 0
    for _ in range(6):
        for row in range(32):
            game = batch.game(row)
            if game.bidding:
                standing = game.contract
                game.play("PASS")
                assert step.action_mask[row, 0] == (not game.results)
                over_inkles += bool(standing and game.results)
        cheapest = [np.flatnonzero(mask)[:2] for mask in step.action_mask]
        step = batch.step([calls[-1] if rng.random() < 0.3 else calls[0] for calls in cheapest])
    assert over_inkles > 1


class Inkler(Agent):
    def choose(self, view):
        return ACTIONS.index("6NT") if not view.history else view.legal_actions()[0]


@pytest.mark.parametrize("rules", WITH_INKLES)
def test_must_bid_makes_an_agent_outbid_an_inkle(rules):
    env = env500.env(rules=rules, learn="play", fixed=Inkler(), must_bid=True, episode="hand")
    for seed in range(4):
        env.reset(seed=seed)
        game = env.unwrapped.game
        assert (game.calls[0].action, game.contract[0]) == ("6NT", "7")


@pytest.mark.parametrize("rules", TABLES)
@pytest.mark.parametrize(
    ("kind", "contracts"), [("misere", {"MISERE"}), ("no_trump", {"7NT"}), ("ten", {"10"})]
)
def test_hands_are_dealt_into_the_contracts_asked_for(rules, kind, contracts):
    rollout = Collector(40, 0, rules=rules, contracts={kind: 1}).collect(load("rules"))
    names = [ACTIONS[contract] for contract in rollout.hands.contract]
    assert {name[:2] if kind == "ten" else name for name in names} == contracts


@pytest.mark.parametrize("rules", TABLES)
def test_one_seat_plays_a_match(rules):
    env = gymnasium.make("env500/FiveHundred-v1", rules=rules, seat=1)
    _, info = env.reset(seed=1)
    ended = False
    while not ended:
        _, reward, ended, _, info = env.step(info["action_mask"].argmax())
    assert reward in (1, -1, -0.5)


def test_a_scenario_may_stop_at_the_extra_call_but_not_throw_an_inkle_in():
    env = env500.env(rules=ALL, scenario="calls=6H PASS PASS PASS")
    env.reset(seed=0)
    assert is_extra_call(env.unwrapped.game)
    with pytest.raises(ValueError, match="the calls throw the hand in"):
        env500.env(rules="inkles=yes", scenario="calls=6H PASS PASS PASS")


def test_a_forfeit_at_the_extra_call_shows_no_kitty():
    env = env500.env(rules=ALL, scenario="calls=7H PASS PASS PASS", illegal="forfeit")
    env.reset(seed=0)
    env.step(ACTIONS.index("6S"))
    view = env.unwrapped.game.view(0)
    assert (view.phase, view.bidder, view.kitty) == ("over", 0, ())
    assert env.rewards[env.possible_agents[0]] < 0


@pytest.mark.parametrize("rules", TABLES[:2])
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


def test_the_extra_call_leaves_a_tables_tricks_alone():
    for player in ("rules", "solver"):
        usual, raising = (
            OutcomeTable.compute(1 if player == "solver" else 20, player, rules=rules, workers=1)
            for rules in ("american", "american, winner_may_raise=yes, inkles=yes")
        )
        np.testing.assert_array_equal(usual.tricks, raising.tricks)
    game = play(Game(raising.rules, deal=raising.deal(0)), "8H PASS PASS PASS")
    assert raising.tricks[0, game.bidder, 3] == best_discard(game)[1]


def test_a_table_played_with_another_joker_is_refused():
    with pytest.raises(ValueError, match="played with strict_joker=False"):
        env500.env(rules=ALL, outcomes=OutcomeTable.compute(1, workers=1))


@pytest.mark.parametrize("option", [None, *OPTIONS])
def test_files_and_programs_hear_of_an_option_only_if_it_is_used(option, tmp_path):
    rules = as_rules("club" if option is None else f"club, {option}=yes")
    OutcomeTable.compute(1, rules=rules, workers=1).save(tmp_path / "t.safetensors")
    with safetensors.safe_open(tmp_path / "t.safetensors", "np") as file:
        about = file.metadata()
    assert about["version"] == ("2" if option is None else "3")
    assert records.dumps(Game(rules, 0)).startswith(f"env500 record {about['version']}")
    result = compare("rules", "rules", deals=2, rules=rules, workers=1, keep_hands=True)
    result.save_hands(tmp_path / "hands.csv")
    row = next(csv.DictReader((tmp_path / "hands.csv").read_text().splitlines()))
    assert row["format_version"] == about["version"]
    request = json.loads(Requests(Views([Game(rules, 0).view()])).line(0, 1, None))
    for stored in (json.loads(about["rules"]), request["rules"]):
        assert stored.keys() & set(OPTIONS) == {option} - {None}
        assert Rules(**stored) == rules


def test_records_and_pickles_come_back_the_same(changed):
    for game in [*changed, play(Game(ALL, 0), "6S 6H PASS PASS PASS PASS")]:
        for twin in (records.loads(records.dumps(game)), pickle.loads(pickle.dumps(game))):
            assert (twin.results, twin.history) == (game.results, game.history)
            assert twin.legal_actions() == game.legal_actions()


def test_jax_refuses_each_by_name():
    pytest.importorskip("pgx")
    import env500.jax

    for option in OPTIONS:
        with pytest.raises(ValueError, match=f"does not have the rule {option}=True"):
            env500.jax.make(rules={option: True})


def test_openspiel_plays_by_them():
    pyspiel = pytest.importorskip("pyspiel")
    from env500.openspiel.game import NAME

    game = pyspiel.load_game(NAME, dict.fromkeys(OPTIONS, True))
    state = game.new_initial_state()
    while state.is_chance_node():
        state.apply_action(state.chance_outcomes()[0][0])
    for call in ("6H", "PASS", "PASS", "PASS"):
        state.apply_action(ACTIONS.index(call))
    assert (state.current_player(), state.legal_actions()[1]) == (0, ACTIONS.index("7S"))
    assert "kitty" not in state.information_state_string(0)
    state.apply_action(ACTIONS.index("PASS"))
    assert (state.is_terminal(), state.returns()) == (True, [0] * 4)


@pytest.mark.parametrize("model", [None, "rules"])
@pytest.mark.parametrize("strict", [False, True])
def test_a_misere_player_who_threw_another_card_has_no_strict_joker(model, strict):
    deal = make_deal("S5", "C5 C6 C7 C8 C9 CT CJ CQ CK CA", "JOKER", "SA")
    game = play(in_play("MISERE", deal, rules=Rules(strict_joker=strict)), "S5 CA SA")
    samples = sample_games(game.view(0), 200, seed=0, model=model)
    holders = {s for sample in samples for s in range(4) if "JOKER" in sample.hands[s]}
    assert holders == ({2, 3} if strict else {1, 2, 3})


def test_a_typed_position_holds_the_other_seats_to_the_strict_joker():
    hand, rules = "SK SQ C7 C6 D9 D8 D7 H9 H8 H7", "strict_joker=yes, misere_any_time=yes"
    with pytest.raises(ValueError, match="spades have been led before"):
        env500.position(hand, 1, moves="7NT p p p SA SQ S5 S6 JOKER:S", rules=rules)
    with pytest.raises(ValueError, match="would have had to play the joker"):
        env500.position(hand, 1, moves="misere p p p S5 SK CA SQ JOKER", rules=rules)


def test_advice_weighs_an_inkle_and_the_extra_call():
    opening = env500.advise(env500.position(STRONG, rules="inkles=yes"), samples=64)
    inkle = next(choice for choice in (*opening, *opening.rejected) if choice.action == "6H")
    assert inkle.make_chance > 0
    last = env500.advise(env500.position(STRONG, moves="6H p p p", rules=ALL), samples=64)
    passing = next(choice for choice in (*last, *last.rejected) if choice.action == "PASS")
    assert passing.make_chance == 0
    assert last[0].action in ("7H", "8H", "9H")


def test_the_arena_counts_a_six_as_thrown_in():
    result = compare(Inkler(), Inkler(), deals=10, rules="inkles=yes", workers=1)
    assert [(p.throw_in_rate, p.auction_rate) for p in result.profiles] == [(1, 0)] * 2


def test_going_down_over_an_inkle_is_no_sacrifice():
    scenario = "calls=6S 10NT PASS PASS PASS"
    for inkles in (False, True):
        rules = Rules(inkles=inkles)
        result = compare("rules", "rules", deals=10, rules=rules, scenario=scenario, workers=1)
        assert result.profiles[0].sacrifice_rate == (0 if inkles else 0.5)


def call_by_rules(hand, moves, rules):
    return ACTIONS[load("rules").choose(env500.position(hand, moves=moves, rules=rules))]


def test_rules_rescues_a_good_inkle_and_lets_a_poor_one_go():
    assert call_by_rules(STRONG, "6H p p p", ALL) in ("7H", "8H")
    assert call_by_rules("HK H9 H7 H4 S9 S6 C8 C5 D6 D4", "6H p p p", ALL) == "PASS"


def test_rules_raises_only_to_gain():
    assert call_by_rules("JOKER HJ DJ HA HK HQ HT SA SK CA", "7H p p p", ALL) in ("9H", "10H")
    assert call_by_rules("HJ HA HK HQ H9 SA SQ CK C9 DT", "7H p p p", ALL) == "PASS"


class Unaware(Agent):
    """`rules` as it would play without the options, or else the first legal move."""

    def act(self, views):
        states = clone(views.states)
        for option in OPTIONS:
            states["rules"][option] = False
        actions, masks = load("rules").act(views_of(states)), views.action_mask
        actions[[view.bidding and view.bidder == view.seat for view in views]] = 0
        return np.where(masks[np.arange(len(actions)), actions], actions, masks.argmax(axis=1))


@pytest.mark.parametrize("rules", [ALL, "inkles=yes", "tiny, winner_may_raise=yes"])
def test_rules_gains_by_knowing_the_options(rules):
    assert compare("rules", Unaware(), deals=8000, rules=rules, workers=1).ci95[0] > 0


def test_rules_leaves_no_hand_in_an_inkle_that_it_would_rescue():
    rules, agent, inkles = Rules(inkles=True), load("rules"), 0
    for seed in range(300):
        game = Game(rules, seed)
        call = ACTIONS[agent.choose(game.view())]
        if call.startswith("6"):
            inkles += 1
            alone = Game(dataclasses.replace(rules, winner_may_raise=True), seed)
            assert agent.choose(play(alone, f"{call} PASS PASS PASS").view()) == 0
    assert inkles > 50
