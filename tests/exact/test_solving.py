import pickle

import numpy as np
import pytest

import env500
from env500 import exact
from env500.agents import Agent, AgentError, PolicyAgent, by_seat, load, mix
from env500.exact.solving import tree_of
from tests.exact.pure import least_gain_against_a_pure_strategy

ROLES = env500.encodings.get("roles")
WEIGHTS = np.random.default_rng(0).normal(0, 0.15, (ROLES.size, len(ROLES.slots)))


def linear_policy(observation, mask):
    return observation @ WEIGHTS


def network(temperature):
    return PolicyAgent(linear_policy, temperature=temperature)


def covers(result, value):
    return abs(result.points_per_hand - value) < 0.75 * np.ptp(result.ci95)  # three errors


def arena(a, b, rules="tiny", deals=20_000):
    return env500.arena.compare(a, b, rules=rules, deals=deals, workers=1)


@pytest.fixture(scope="module")
def equilibrium():
    return exact.equilibrium("tiny", iterations=150)


def test_tiny_is_small_enough_to_solve():
    assert tree_of("tiny").histories == 45_312


def test_cfr_leaves_almost_nothing_to_gain(equilibrium):
    assert 0 < exact.best_response(equilibrium).gain < 0.1
    assert exact.value(equilibrium, "rules") > 0


def test_no_pure_strategy_comes_near_the_equilibrium():
    assert least_gain_against_a_pure_strategy("tiny") == pytest.approx(18.8, abs=0.1)


@pytest.mark.parametrize(
    "agent", ["random", "rules", network(0), network(1), network(0.3)], ids=str
)
def test_the_arena_finds_the_gain_of_a_best_response(agent):
    best = exact.best_response(agent)
    assert exact.value(best, agent) == pytest.approx(best.gain)
    assert covers(arena(best, agent), best.gain)


def test_a_network_is_judged_by_how_it_really_plays():
    gains = {round(exact.best_response(network(t)).gain) for t in (0, 0.3, 1)}
    assert len(gains) == 3


def test_an_agent_that_favours_many_moves_but_makes_one_is_judged_by_that_one():
    class Greedy(Agent):
        def act(self, views):
            return network(0).act(views)

        def probabilities(self, views):
            return network(1).probabilities(views)

    assert exact.best_response(Greedy()).gain == exact.best_response(network(0)).gain
    in_part, truly = mix(bid=Greedy(), play="random"), mix(bid=network(0), play="random")
    assert exact.value(in_part, "rules") == exact.value(truly, "rules")


def test_an_agent_that_mixes_with_only_one_hand_is_noticed():
    def rarely(view):
        bluffs = view.hand == ("SA", "SJ") and not view.history and view.seed % 4 == 0
        return "10H" if bluffs else view.legal_actions()[0]

    with pytest.raises(AgentError, match="may move at random"):
        exact.value(rarely, "rules")


def test_a_table_plays_contracts_that_cannot_be_bid(equilibrium):
    table = env500.OutcomeTable.compute(20, equilibrium, rules="tiny", workers=1)
    assert set(table.tricks.flat) == {0, 1, 2}


def test_the_ladder_refuses_an_agent_for_a_small_game(equilibrium):
    with pytest.raises(ValueError, match="it is a table for 'tiny'"):
        env500.arena.ladder(equilibrium)


@pytest.mark.soak
def test_cards_that_are_drawn_at_random_make_no_exact_table():
    with pytest.raises(ValueError, match="random draws its cards at random"):
        exact.value("rules", "rules", "tiny_teams", cards="random")


@pytest.mark.soak
def test_a_best_response_agrees_with_openspiels():
    pyspiel = pytest.importorskip("pyspiel")
    from open_spiel.python import policy
    from open_spiel.python.algorithms.best_response import BestResponsePolicy

    from env500.openspiel.game import NAME

    agent = network(1)

    class Policy(policy.Policy):
        def action_probabilities(self, state, player_id=None):
            views = env500.Views([state.view(state.current_player())])
            chances = agent.strategy(views)[0]
            return {action: chances[action] for action in state.legal_actions()}

    game = pyspiel.load_game(NAME, env500.Game("tiny").rules.as_dict())
    start = game.new_initial_state()
    values = [BestResponsePolicy(game, seat, Policy(game, [0, 1])).value(start) for seat in (0, 1)]
    assert exact.best_response(agent).gain == pytest.approx(500 * np.mean(values), abs=1e-6)


def test_a_mixture_is_worth_its_members_by_their_weights():
    members, weights = ["rules", "random", network(1)], [3, 1, 0]
    expected = np.average([exact.value(one, "cautious") for one in members], weights=weights)
    assert exact.value(exact.mixture(members, weights), "cautious") == pytest.approx(expected)


def test_a_table_plays_whole_matches_and_pickles(equilibrium):
    game, agent = (
        env500.Game("tiny", seed=3, scores=(120, -340)),
        pickle.loads(pickle.dumps(equilibrium)),
    )
    while game.seat is not None:
        assert agent.choose(game.view()) == equilibrium.choose(game.view())
        game.play(agent.choose(game.view()))
    assert game.winner is not None


def test_a_table_refuses_other_rules(equilibrium):
    with pytest.raises(ValueError, match="cannot play 'australian': it is a table for 'tiny'"):
        equilibrium.choose(env500.Game(seed=0).view())


def test_one_seat_of_a_team_answers_exactly():
    best = exact.best_response("rules", "tiny_teams", seat=1)
    seated = by_seat("rules", best, "rules", "rules")
    assert exact.value(seated, "rules", "tiny_teams") == pytest.approx(best.gain / 2)
    assert covers(arena(seated, "rules", "tiny_teams"), best.gain / 2)


def test_a_team_gains_more_than_one_seat_can():
    target = mix(bid="random")
    team = exact.best_response(target, "tiny_teams")
    assert team.gain > exact.best_response(target, "tiny_teams", seat=0).gain + 10
    assert covers(arena(team, target, "tiny_teams"), team.gain)


def test_in_tiny_teams_it_pays_to_answer_partners_call():
    class LeavesPartner(Agent):
        def strategy(self, views):
            chances = team.strategy(views)
            chances[views.states["bidder"] == views.states["viewer"] ^ 2] = np.eye(75)[0]
            return chances

    team = exact.best_response("always_pass", "tiny_teams")
    assert exact.value(LeavesPartner(), "always_pass", "tiny_teams") < team.gain - 10


@pytest.mark.parametrize(
    ("call", "size"),
    [
        (lambda: exact.best_response("rules", "australian"), r"5.8e\+25 deals"),
        (lambda: exact.equilibrium("american"), r"3.0e\+16 deals"),
        (lambda: exact.value("rules", "rules", "basic"), r"5.8e\+25 deals"),
    ],
)
def test_a_full_game_is_refused_with_its_size(call, size):
    with pytest.raises(ValueError, match=f"too large to solve: it has {size}"):
        call()


def test_cfr_is_refused_for_teams():
    with pytest.raises(ValueError, match="only between two players"):
        exact.equilibrium("tiny_teams")


def test_an_agent_that_hides_its_chances_is_refused():
    def hasty(view):
        return view.legal_actions()[view.seed % len(view.legal_actions())]

    with pytest.raises(AgentError, match="hasty may move at random"):
        exact.best_response(hasty)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda chances: -chances, "not negative"),
        (lambda chances: chances * np.nan, "not NaN"),
        (lambda chances: chances + 0.1, "legal moves only"),
        (lambda chances: chances * 0, "sum to nothing"),
    ],
)
def test_bad_probabilities_are_refused_with_the_cause(spoil, cause):
    class Spoiled(Agent):
        def probabilities(self, views):
            return spoil(load("random").strategy(views))

    with pytest.raises(AgentError, match=cause):
        exact.best_response(Spoiled())


def test_weights_that_sum_to_nothing_are_refused():
    with pytest.raises(ValueError, match="sum to nothing"):
        exact.mixture(["rules", "random"], [0, 0])
