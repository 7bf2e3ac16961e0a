"""Models, stopped runs and arena results that a release wrote."""

import inspect
import io
import json

import numpy as np
import pandas
import pytest
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy

from env500 import agents
from env500.training import CardPolicy, SB3VecEnv, resume
from tests.pinned.samples import RELEASES, cases, lost, notes, released_agent, sample
from tests.pinned.traces import moments, rules_views

each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)


@pytest.fixture
def model(release, tmp_path):
    (tmp_path / "model.zip").write_bytes(sample(release, "model.zip"))
    return tmp_path / "model.zip"


def assert_plays_as_noted(release, moves, chances):
    noted = notes(release, "training")["sb3"]
    assert set(np.flatnonzero(moves != noted["moves"])) <= set(noted["ties"])
    assert moments(chances) == pytest.approx(noted["moments"], abs=1e-4)


@each_release
def test_an_sb3_model_plays_the_same_as_an_agent(release, model):
    agent, views = agents.load(model), rules_views()
    assert_plays_as_noted(release, agent.act(views), agent.probabilities(views))


@each_release
def test_an_sb3_model_opens_in_sb3_itself(release, model):
    loaded, views = MaskablePPO.load(model, device="cpu"), rules_views()
    masks = views.action_mask.astype(bool)
    moves, _ = loaded.predict(views.observation, action_masks=masks, deterministic=True)
    with torch.no_grad():
        chances = loaded.policy.get_distribution(torch.tensor(views.observation), masks)
    assert isinstance(loaded.policy, CardPolicy)
    assert_plays_as_noted(release, moves, chances.distribution.probs.numpy())
    # A saved optimiser knows the parameters only by their order.
    parameters = [name for name, _ in loaded.policy.named_parameters()]
    assert parameters == notes(release, "training")["sb3"]["parameters"]


@pytest.mark.filterwarnings("ignore::UserWarning")  # about those that it has no use for
def test_the_card_policy_takes_the_arguments_of_the_policy_that_it_replaces():
    env = SB3VecEnv(1)
    wanted = env.observation_space, env.action_space, lambda _: 0.001
    theirs = inspect.signature(MaskableActorCriticPolicy).bind(*wanted)
    theirs.apply_defaults()
    assert isinstance(CardPolicy(*theirs.args), MaskableActorCriticPolicy)
    assert isinstance(CardPolicy(**theirs.arguments), MaskableActorCriticPolicy)


@each_release
def test_an_sb3_model_can_be_trained_further(model):
    small = {"n_steps": 4, "batch_size": 8}
    loaded = MaskablePPO.load(model, SB3VecEnv(2, 0), device="cpu", custom_objects=small)
    before = loaded.policy.parameters_to_vector()
    assert (loaded.learn(8).policy.parameters_to_vector() != before).any()


@each_release
@pytest.mark.filterwarnings("ignore:the auction has collapsed")
def test_a_run_that_started_from_a_shipped_agent_resumes(release, tmp_path):
    noted = notes(release, "training")["run"]
    for name in noted["files"]:
        (tmp_path / name).write_bytes(sample(release, f"run/{name}"))
    before = json.loads((tmp_path / "metrics.jsonl").read_text())

    shares = []
    agent = agents.load(resume(tmp_path, progress=lambda done, _: shares.append(done)))
    assert shares == [1]  # the second of its two iterations
    kept, added = map(json.loads, (tmp_path / "metrics.jsonl").read_text().splitlines())
    assert kept == before
    assert added.keys() >= before.keys()
    assert added["rows"] > before["rows"]

    # It has taken one small step in bidding, and none in card play.
    views, start = rules_views(), released_agent(release, noted["start_from"])
    moved = np.abs(agent.probabilities(views) - start.probabilities(views)).max(axis=1)
    bidding = np.array([view.phase == "bid" for view in views])
    assert moved[~bidding].max() < 1e-4 < moved[bidding].max() < 0.2


@pytest.mark.parametrize(("release", "name", "words"), cases("round_robins"))
def test_a_round_robin_gives_the_same_json_and_parquet_rows(release, name, words, cli, tmp_path):
    rows = tmp_path / "hands.parquet"
    saved = sample(release, f"arena/{name}.parquet")
    rows.write_bytes(saved)  # the command may replace its own earlier output
    status, printed, _ = cli("arena", *words, "--workers", 1, "--json", "--hands", rows)
    assert status == 0
    assert lost(json.loads(sample(release, f"arena/{name}.json")), json.loads(printed)) == []

    old = pandas.read_parquet(io.BytesIO(saved))
    new = pandas.read_parquet(rows)[old.columns]
    assert new.to_dict("records") == old.to_dict("records")
    numbers = old.select_dtypes(["number", "bool", "boolean"]).columns  # text's type is pandas' own
    assert new.dtypes[numbers].to_dict() == old.dtypes[numbers].to_dict()
