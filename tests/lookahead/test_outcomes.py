import pickle
from concurrent.futures import ThreadPoolExecutor

import gymnasium
import numpy as np
import pytest
import safetensors.numpy

import env500
from env500 import BatchEnv, Game, OutcomeTable, Rules
from env500.agents import load
from env500.support.files import read_tensors


@pytest.fixture(scope="module")
def table():
    return OutcomeTable.compute(300, seed=1)


def test_a_table_holds_what_playing_out_gives():
    rules, player = Rules(open_misere_any_time=True), load("rules")
    table = OutcomeTable.compute(6, rules=rules)
    assert {0, 1} == set(table.tricks[..., 5:].flat)
    for (index, seat, column), tricks in np.ndenumerate(table.tricks):
        deal, strain = table.deal(index), table.columns[column]
        game = Game(rules, deal=deal, max_hands=1)
        if strain == "MISERE":  # it needs an earlier seven bid: pretend that there was one
            while game.seat != seat:
                game.play("PASS")
            game.states["contract"] = env500.ACTIONS.index("7S")
        while game.phase == "bid":
            game.play("PASS" if game.seat != seat else strain if column >= 5 else f"8{strain}")
        while game.phase != "over":
            game.play(player.choose(game.view()))
        assert game.results[0].tricks == tricks


def test_a_table_is_the_same_however_it_is_computed(table):
    shares = []
    with ThreadPoolExecutor(2) as threads:
        longer = OutcomeTable.compute(600, seed=1, executor=threads, progress=shares.append)
    assert (longer.tricks[:300] == table.tricks).all()
    assert shares == sorted(shares)
    assert shares[0] < shares[-1] == 1
    assert OutcomeTable.compute(1, seed=2).deal(0) != table.deal(0)


def test_saving_and_loading_keep_everything(tmp_path):
    table = OutcomeTable.compute(20, "random", rules=Rules(discard_tricks=1))
    table.save(tmp_path / "t.safetensors")
    loaded = OutcomeTable.load(tmp_path / "t.safetensors")
    assert (loaded.player, loaded.rules, len(loaded)) == ("random", table.rules, 20)
    assert (loaded.tricks == table.tricks).all()
    assert all(loaded.deal(index) == table.deal(index) for index in range(20))


def test_a_table_is_always_saved_as_the_same_bytes(table, tmp_path):
    paths = [tmp_path / f"{number}.safetensors" for number in range(5)]
    for path in paths:
        table.save(path)
    assert len({path.read_bytes() for path in paths}) == 1


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda _, about: about.update(version="4"), "version '4' .* upgrade env500"),
        (lambda _, about: about.clear(), "is no env500 outcome table"),
        (lambda _, about: about.update(rules="{"), "damaged"),
        (lambda arrays, _: arrays.pop("tricks"), "it has no 'tricks'"),
        (lambda arrays, _: arrays.update(cards=arrays["cards"][:5]), "its cards are"),
        (lambda arrays, _: arrays["tricks"][7].fill(11), "deal 7 is impossible"),
        (lambda arrays, _: arrays["cards"][8].fill(1023), "deal 8 is impossible"),
        (lambda arrays, _: arrays["dealer"][9:].fill(4), "deal 9 is impossible"),
        (lambda arrays, _: arrays.update({k: v[:0] for k, v in arrays.items()}), "no deals"),
    ],
)
def test_a_damaged_newer_or_foreign_file_is_refused(table, damage, message, tmp_path):
    path = tmp_path / "t.safetensors"
    table.save(path)
    arrays, about = read_tensors(path, "env500 outcome table", 2)
    damage(arrays, about)
    path.write_bytes(safetensors.numpy.save(arrays, about))
    with pytest.raises(ValueError, match=message):
        OutcomeTable.load(path)


@pytest.mark.parametrize("length", [0, 50, -1])
def test_a_cut_file_is_refused(table, length, tmp_path):
    path = tmp_path / "t.safetensors"
    table.save(path)
    path.write_bytes(path.read_bytes()[:length])
    with pytest.raises(ValueError, match="cut short"):
        BatchEnv(1, outcomes=path)


def test_hands_are_dealt_and_scored_from_the_table(table):
    rows = {table.deal(index).hands[0]: index for index in range(len(table))}
    env, agent, seen = env500.env(outcomes=table), load("aggressive"), set()
    for seed in range(40):
        env.reset(seed=seed)
        game = env.unwrapped.game
        while game.phase != "over":
            assert game.phase == "bid"
            env.step(agent.choose(game.view()))
        for hand in (hand for hand in game.results if hand.contract):
            turn = next(seat for seat in range(4) if hand.deal.hands[seat] in rows)
            index = rows[hand.deal.hands[turn]]
            assert table.deal(index).dealer == (hand.deal.dealer - turn) % 4
            column = table.columns.index(hand.contract.lstrip("0123456789"))
            assert hand.tricks == table.tricks[index, (hand.bidder - turn) % 4, column]
            seen.add(index)
    assert len(seen) > 40


@pytest.mark.parametrize("episode", ["hand", "match"])
def test_every_door_agrees_in_bidding_only_mode(table, episode):
    settings = {"outcomes": table, "episode": episode, "reward": "points", "encoding": "cards"}
    agent = load("rules")
    aec, batch = env500.env(**settings), BatchEnv(1, **settings)
    gym = gymnasium.make("env500/FiveHundred-v1", **settings).unwrapped
    for seed in range(15):
        aec.reset(seed=seed)
        step, (seen, _), earned, paid = batch.reset(seed=seed), gym.reset(seed=seed), 0, 0
        while not (step.terminated[0] or step.truncated[0]):
            assert (aec.last()[0]["observation"] == step.observation[0]).all()
            action = agent.act(batch.views())
            if step.seat[0] == 0:
                assert (seen == step.observation[0]).all()
                seen, reward, *_ = gym.step(action[0])
                paid += reward
            aec.step(action[0])
            step = batch.step(action)
            assert list(aec.rewards.values()) == step.rewards[0].tolist()
            earned += step.rewards[0, 0]
            aec = pickle.loads(pickle.dumps(aec))
        assert aec.unwrapped.game.phase == "over"
        assert paid == earned


def test_what_a_table_rules_out_is_refused(table):
    for env in (env500.env(outcomes=table), BatchEnv(2, outcomes=table)):
        with pytest.raises(ValueError, match="the deals come from the table"):
            env.reset(options={"deal": table.deal(0)})
    with pytest.raises(ValueError, match="no card is played"):
        gymnasium.make("env500/FiveHundred-v1", outcomes=table, learn="play")
