"""Loading ONNX files that other tools made."""

import pickle
import shutil

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from env500 import Game, Views, encodings
from env500.agents import PolicyAgent, load

ROLES = encodings.get("roles")
SLOTS = len(ROLES.slots)


def weights(seed):
    return np.random.default_rng(seed).normal(size=(ROLES.size, SLOTS)).astype(np.float32)


def save(path, seed=0, rows="rows", reshape=(-1, SLOTS), precision=TensorProto.FLOAT):
    """A linear network in two files."""
    nodes = [
        helper.make_node("MatMul", ["x", "weights"], ["product"]),
        helper.make_node("Cast", ["product"], ["cast"], to=precision),
        helper.make_node("Softsign", ["cast"], ["squashed"]),
        helper.make_node("Cast", ["squashed"], ["flat"], to=TensorProto.FLOAT),
        helper.make_node("Reshape", ["flat", "shape"], ["logits"]),
    ]
    constants = {"weights": weights(seed), "shape": np.array(reshape)}
    graph = helper.make_graph(
        nodes,
        "network",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, [rows, ROLES.size])],
        [helper.make_tensor_value_info("logits", TensorProto.FLOAT, None)],
        [numpy_helper.from_array(array, name) for name, array in constants.items()],
    )
    model = helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 21)])
    helper.set_model_props(model, {"env500.encoding": "roles"})
    path.parent.mkdir(exist_ok=True)
    onnx.save(model, path, save_as_external_data=True, location="net.onnx.data")
    return path


def test_a_model_in_two_files_plays_its_own_weights_anywhere(tmp_path, monkeypatch):
    for seed, folder in enumerate("ab"):
        save(tmp_path / folder / "net.onnx", seed)
    views = Views(Game(seed=seed).view() for seed in range(40))
    theirs, own = (
        PolicyAgent(lambda seen, _, seed=seed: seen @ weights(seed)).act(views).tolist()
        for seed in range(2)
    )
    assert theirs != own
    monkeypatch.chdir(tmp_path / "a")
    agent = load("../b/net.onnx")
    assert agent.act(views).tolist() == own
    shutil.rmtree(tmp_path / "b")  # as for a worker on another machine
    assert pickle.loads(pickle.dumps(agent)).act(views).tolist() == own


@pytest.mark.parametrize("damage", [lambda data: data.unlink(), lambda data: data.write_text("x")])
def test_weights_that_are_missing_or_cut_short_are_named(damage, tmp_path):
    path = save(tmp_path / "net.onnx")
    damage(tmp_path / "net.onnx.data")
    with pytest.raises(ValueError, match="weights"):
        load(path)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"rows": 2}, "has a fixed batch size"),
        ({"rows": 64}, "has a fixed batch size"),
        ({"reshape": (2, -1)}, "has a fixed batch size"),
        ({"reshape": (1, -1)}, "has a fixed batch size"),
        ({"reshape": (-1, 1)}, rf"not for the encoding .* logits of shape \({SLOTS}, 1\)"),
        ({"precision": TensorProto.BFLOAT16}, "ONNX Runtime cannot run .* on a CPU: .*Softsign"),
    ],
)
def test_a_model_that_cannot_play_is_refused_with_the_cause(fault, cause, tmp_path, capfd):
    with pytest.raises(ValueError, match=cause):
        load(save(tmp_path / "net.onnx", **fault))
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("content", [b"", b"not a model"])
def test_a_file_that_is_no_model_is_refused(content, tmp_path):
    (tmp_path / "net.onnx").write_bytes(content)
    with pytest.raises(ValueError, match="is cut short, or is no ONNX model"):
        load(tmp_path / "net.onnx")


def test_a_file_that_states_a_bad_temperature_is_refused(tmp_path):
    model = onnx.load(save(tmp_path / "net.onnx"))
    helper.set_model_props(model, {"env500.encoding": "roles", "env500.temperature": "-1"})
    onnx.save(model, tmp_path / "bad.onnx")
    with pytest.raises(ValueError, match=r"bad\.onnx has a bad env500\.temperature: .*not -1"):
        load(tmp_path / "bad.onnx")
