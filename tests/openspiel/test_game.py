import collections
import pickle
import random
import subprocess
import sys

import numpy as np
import pytest

from env500 import ACTIONS, Game, IllegalActionError
from env500.game.notation import CARD_NAMES
from tests.helpers import (
    make_deal,
    mixed_positions,
    random_rules,
    redeal_unseen,
    steered_moves,
    steered_positions,
)

pyspiel = pytest.importorskip("pyspiel")
NAME = pytest.importorskip("env500.openspiel.game").NAME


def state_of(game):
    """The OpenSpiel state at the same point of the current hand."""
    state = pyspiel.load_game(NAME, vars(game.rules) | {"dealer": game.dealer}).new_initial_state()
    for hand in game.deal.hands:
        for card in hand:
            state.apply_action(CARD_NAMES.index(card))
    for move in game.history:
        state.apply_action(ACTIONS.index(move.action))
    return state


def knowledge(state, seat):
    return (
        state.information_state_string(seat),
        state.information_state_tensor(seat),
        state.observation_string(seat),
        state.observation_tensor(seat),
    )


@pytest.mark.parametrize("options", ["", "(dealer=1,open_misere_any_time=True,discard_tricks=2)"])
def test_openspiels_own_checks_pass(options):
    game = pyspiel.load_game(NAME + options)
    pyspiel.random_sim_test(game, num_sims=2, serialize=True, verbose=False)


@pytest.mark.parametrize("preset", ["american", "club"])
def test_openspiels_own_checks_pass_under_a_preset(preset):
    rules = Game(preset).rules
    game = pyspiel.load_game(NAME, vars(rules))
    assert game.num_players() == rules.players
    pyspiel.random_sim_test(game, num_sims=3, serialize=True, verbose=False)


def test_three_players_are_paid_their_margins():
    for seed in range(10):
        game = Game("american", seed, max_hands=1)
        collections.deque(steered_moves(game, seed))
        points = np.array(game.results[0].points)
        assert state_of(game).returns() == pytest.approx((3 * points - points.sum()) / 2 / 500)


def test_it_agrees_with_game_move_by_move():
    rng, contracts = random.Random(0), set()
    for seed in range(40):
        game = Game(random_rules(rng), seed, max_hands=1)
        state = state_of(game)
        for _, action in steered_moves(game, seed):
            assert state.current_player() == game.seat
            assert state.legal_actions() == state.legal_actions(game.seat) == game.legal_actions()
            assert state.legal_actions((game.seat + 1) % 4) == []
            assert state.observation_tensor() == game.view().observation.tolist()
            assert state.returns() == [0] * 4
            state.apply_action(ACTIONS.index(action))
        ours, theirs = game.results[0].points
        assert state.is_terminal()
        assert state.legal_actions() == []
        assert state.returns() == [(ours - theirs) / 500, (theirs - ours) / 500] * 2
        contracts.add(game.contract)
    assert {None, "MISERE", "OPEN_MISERE"} < contracts


def test_unseen_cards_change_nothing_that_a_seat_is_told():
    rng = random.Random(1)
    for game in mixed_positions(1, 40, every=11):
        seat = rng.randrange(game.rules.players)
        twin = redeal_unseen(game, seat, rng)
        assert knowledge(state_of(twin), seat) == knowledge(state_of(game), seat)


def test_information_states_recall_the_kitty_and_the_order_of_discards():
    def after(hand, kitty, discards):
        deal = make_deal(f"SA SK SQ SJ ST S9 S8 S7 S6 {hand}", kitty=f"{kitty} D4 D5")
        game = Game(deal=deal)
        for move in f"7S PASS PASS PASS {discards}".split():
            game.play(move)
        return knowledge(state_of(game), 0)

    first = after("H4", "H5", "D4 D5")
    for other in (after("H5", "H4", "D4 D5"), after("H4", "H5", "D5 D4")):
        assert other[2:] == first[2:]
        assert other[0] != first[0]
        assert other[1] != first[1]


def test_resampling_keeps_the_information_state_and_changes_the_rest():
    rng, changed = random.Random(2), 0
    for game in mixed_positions(2, 60, every=9):
        state, seat = state_of(game), rng.randrange(game.rules.players)
        other = state.resample_from_infostate(seat, rng.random)
        assert knowledge(other, seat) == knowledge(state, seat)
        assert other.move_number() == state.move_number()
        changed += str(other) != str(state)
    assert changed > 50


def test_resampling_works_in_mid_deal():
    state, rng = pyspiel.load_game(NAME).new_initial_state(), random.Random(3)
    for card in range(15):
        state.apply_action(card)
    others = [state.resample_from_infostate(1, rng.random).history() for _ in range(50)]
    assert all(history[10:] == [10, 11, 12, 13, 14] for history in others)
    assert len(collections.Counter(card for history in others for card in history)) == 43


def test_clones_and_serialised_states_go_their_own_way():
    state = state_of(steered_positions(3, 1, every=30)[0])
    before = str(state), state.history()
    text = pyspiel.serialize_game_and_state(state.get_game(), state)
    game, restored = pyspiel.deserialize_game_and_state(text)
    for copy in (state.clone(), restored):
        assert (str(copy), copy.history()) == before
        copy.apply_action(copy.legal_actions()[0])
        assert str(copy) != str(state) == before[0]
    twin = pickle.loads(pickle.dumps(game))
    assert twin.get_parameters() == state.get_game().get_parameters()
    assert twin.new_initial_state().is_chance_node()


def test_illegal_moves_and_parameters_are_refused():
    state = pyspiel.load_game(NAME).new_initial_state()
    state.apply_action(5)
    for card in (5, 43):
        with pytest.raises(IllegalActionError, match="cannot be dealt"):
            state.apply_action(card)
    with pytest.raises(IllegalActionError, match="needs a standing bid"):
        state_of(Game(seed=0)).apply_action(ACTIONS.index("MISERE"))
    with pytest.raises(ValueError, match="dealer must be from 0 to 3"):
        pyspiel.load_game(NAME, {"dealer": 4})


def test_openspiels_ismcts_runs_on_it_with_nothing_of_ours():
    from open_spiel.python.algorithms import ismcts, mcts

    state, rng = state_of(Game(seed=0)), np.random.RandomState(0)
    evaluator = mcts.RandomRolloutEvaluator(random_state=rng)
    bot = ismcts.ISMCTSBot(state.get_game(), evaluator, 1.0, 10, random_state=rng)
    assert bot.step(state) in state.legal_actions()


def test_importing_it_without_the_extra_says_what_to_install():
    code = "import sys; sys.modules['pyspiel'] = None; import env500.openspiel.game"
    ran = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    assert "Install the openspiel extra" in ran.stderr


def test_a_playthrough_passes_over_the_observers_that_are_not_offered():
    from open_spiel.python.algorithms.generate_playthrough import playthrough

    text = playthrough("python_five_hundred", action_sequence=None, seed=0)
    assert "IsTerminal() = True" in text
    assert "PublicObservationString" not in text
