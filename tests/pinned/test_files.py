"""The files that a release wrote open, and mean what they meant."""

import io
import json

import numpy as np
import pytest

from env500 import agents, arena, records
from tests.pinned import traces
from tests.pinned.samples import FOLDER, cases, lost, notes, released_agent, sample, unpack

FIRST, SECOND = FOLDER / "0.1.0", FOLDER / "0.2.0"
FORMATS = FOLDER.with_name("formats")

pytestmark = pytest.mark.filterwarnings("ignore:the auction has collapsed")


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(("release", "name", "noted"), cases("files"))
def test_a_file_means_the_same(release, name, noted, tmp_path):
    folder, _, last = name.rpartition("/")
    trace = traces.file_trace(unpack(release, folder, tmp_path) / last)
    assert trace.get("moments") == pytest.approx(noted.get("moments"), abs=2e-4)
    assert lost(noted | {"moments": None}, trace | {"moments": None}) == []


@pytest.mark.parametrize(("release", "name", "noted"), cases("runs"))
def test_a_stopped_run_goes_on_from_where_it_was(release, name, noted, tmp_path):
    unpack(SECOND, "stopped/network.py", tmp_path)  # one recipe names it
    folder = unpack(release, name, tmp_path)
    assert lost(noted, traces.resumed(folder)) == []
    if folder.name == "sb3":  # it began with six live units in a layer, which a new model would not
        from sb3_contrib import MaskablePPO

        weights = MaskablePPO.load(folder / "model.zip").policy.mlp_extractor.policy_net[0].weight
        assert weights.any(dim=1).sum() == 6


def test_a_run_that_started_from_a_shipped_agent_goes_on_from_that_agent(tmp_path):
    folder = unpack(FIRST, "run", tmp_path)
    assert traces.resumed(folder)["shares"] == [1]  # the second of its two iterations

    # It has taken one small step in bidding, and none in card play.
    views, start = traces.rules_views(), released_agent(FIRST, "neural")
    chances = agents.load(folder / "agent.safetensors").probabilities(views)
    moved = np.abs(chances - start.probabilities(views)).max(axis=1)
    bidding = np.array([view.phase == "bid" for view in views])
    assert moved[~bidding].max() < 1e-4 < moved[bidding].max() < 0.2


@pytest.mark.parametrize(
    "name",
    ["../../formats/recipe.toml"]
    + [f"recipes/{path.stem}" for path in sorted((SECOND / "recipes").iterdir())],
)
def test_a_recipe_is_accepted(name, cli, tmp_path):
    """It gets as far as the folder, which is refused for being in use. A bad one does not."""
    recipe = unpack(SECOND, name, tmp_path)
    assert f"{tmp_path} " in cli("train", recipe.name, "--out", tmp_path)[2]
    recipe.write_text(f"misspelt = 1\n{recipe.read_text()}")
    assert "misspelt" in cli("train", recipe.name, "--out", tmp_path)[2]


def test_the_first_spellings_of_a_recipes_keys_mean_the_same(tmp_path):
    from env500.training import train

    spellings = [
        ("bid_layers = [3]", "bidding_layers = [3]"),
        ("card_layers = [2]", "play_layers = [2]"),
        ("[[stage]]\niterations = 2\nhands = 8\nmust_bid = true",) * 2,
        ('learn = "both"', 'learn = "all"'),
        ("entropy = 0.3", "ent_coef = 0.3"),
        ("card_entropy = [0.2, 0.1]", "play_ent_coef = [0.2, 0.1]"),
        ("card_learning_rate = 0.5", "play_learning_rate = 0.5"),
        ("clip = 0.001", "clip_range = 0.001"),
        ("trace = 0.5", "gae_lambda = 0.5"),
    ]
    top = "version = 1\ncritic_layers = [2]\nmeasures = 1\nmeasure_deals = 2\n"
    chances = []
    for number, lines in enumerate(zip(*spellings, strict=True)):
        (tmp_path / "recipe.toml").write_text(top + "\n".join(lines))
        agent = agents.load(train("recipe.toml", f"run{number}"))
        chances.append(agent.probabilities(traces.rules_views()))
    np.testing.assert_array_equal(*chances)


def test_the_first_sb3_model_plays_the_same(tmp_path):
    noted, views = notes(FIRST, "training")["sb3"], traces.rules_views()
    agent = agents.load(unpack(FIRST, "model.zip", tmp_path))
    assert set(np.flatnonzero(agent.act(views) != noted["moves"])) <= set(noted["ties"])
    assert traces.moments(agent.probabilities(views)) == pytest.approx(noted["moments"], abs=1e-4)


@pytest.mark.parametrize(
    ("release", "name", "encoding"),
    [
        pytest.param(FIRST, "model.zip", "cards", id="0.1.0 model.zip"),
        pytest.param(SECOND, "model.zip", "roles", id="0.2.0 model.zip"),
        pytest.param(SECOND, "files/card_policy.zip", "cards", id="0.2.0 card_policy.zip"),
    ],
)
def test_an_sb3_model_opens_in_sb3_itself_and_trains_further(release, name, encoding, tmp_path):
    from sb3_contrib import MaskablePPO

    from env500.training import SB3VecEnv

    path, views = unpack(release, name, tmp_path), traces.rules_views()
    small, games = {"n_steps": 4, "batch_size": 8}, SB3VecEnv(2, 0, encoding=encoding)
    model = MaskablePPO.load(path, games, device="cpu", custom_objects=small)
    seen = views.encode(encoding)
    slots, _ = model.predict(seen.observation, action_masks=seen.action_mask, deterministic=True)
    assert (seen.actions[range(len(views)), slots] == agents.load(path).act(views)).all()
    if release == FIRST:  # a saved optimiser knows the parameters only by their order
        order = [name for name, _ in model.policy.named_parameters()]
        assert order == notes(FIRST, "training")["sb3"]["parameters"]
    before = model.policy.parameters_to_vector()
    assert (model.learn(8).policy.parameters_to_vector() != before).any()


def as_layout(value, is_searched):
    """The search is free to improve, so of its findings only the keys and types are kept."""
    if isinstance(value, dict):
        value = value | {"unexplained": []} if "unexplained" in value else value  # it may be empty
        return {
            key: item if key == "version" else as_layout(item, is_searched or key == "regret")
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [as_layout(item, is_searched) for item in (value[:1] if is_searched else value)]
    return type(value).__name__ if is_searched else value


@pytest.mark.parametrize(("release", "name", "words"), cases("printed"))
def test_a_command_prints_the_same_json_and_writes_the_same_rows(
    release, name, words, cli, tmp_path
):
    import pandas

    old = json.loads(sample(release, f"printed/{name}.json"))
    new = json.loads(cli(*words, "--json")[1])
    is_advice = words[0] == "advise"
    assert lost(as_layout(old, is_advice), as_layout(new, is_advice)) == []
    for suffix, read in {"csv": pandas.read_csv, "parquet": pandas.read_parquet}.items():
        if (release / f"printed/{name}.{suffix}.xz").exists():
            path = unpack(release, f"printed/{name}.{suffix}", tmp_path)
            old = read(io.BytesIO(path.read_bytes()))
            assert cli(*words, "--hands", path)[0] == 0  # it may replace its own earlier output
            new = read(path)
            assert lost(json.loads(old.to_json()), json.loads(new.to_json())) == []
            numbers = old.select_dtypes(["number", "bool", "boolean"]).columns
            assert new.dtypes[numbers].to_dict() == old.dtypes[numbers].to_dict()


def test_a_deal_file_gives_the_same_result():
    result = arena.compare("rules", "cautious", deals=FORMATS / "deals.csv", workers=1)
    old = json.loads((FORMATS / "arena_result.json").read_text())
    assert lost(old, traces.figures(result.to_dict())) == []


def test_a_program_is_sent_the_same_request():
    old = json.loads((FORMATS / "request.json").read_text()) | {"id": None}
    view = records.load(FORMATS / "record.txt").view()
    assert lost(old | {"choice": "C8"}, traces.request_for(view)) == []


def test_a_match_is_resumed_with_its_duplicate_scores(cli, tmp_path, monkeypatch):
    """A hint leaves the hand out, so the scores are read and written again."""
    record = unpack(SECOND, "files/record.txt", tmp_path)
    scores = unpack(SECOND, "files/record.txt.duplicate.json", tmp_path)
    old = json.loads(scores.read_text())
    monkeypatch.setattr("sys.stdin", io.StringIO("hint\nquit\n"))
    assert cli("play", "--resume", record, "--opponents", "rules", "--adviser", "rules")[0] == 0
    hand = len(records.load(record).results)
    assert lost(old | {"left_out": [0, hand]}, json.loads(scores.read_text())) == []
