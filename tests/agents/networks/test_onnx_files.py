"""Folders of format 2, as someone else might send them."""

import shutil
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx.helper import make_node as node

import war_env
from tests.support import ROOT, python, same_results, war
from war_env import agents, experiments
from war_env.support.checks import MissingExtraError

SAMPLE = ROOT / "tests" / "stored" / "format_2" / "agent"
SIZE, ACTIONS = war_env.Batch("mini", 1).observation_size, 5
LINEAR = node("MatMul", ["observations", "weights"], ["logits"])


@pytest.fixture(autouse=True)
def folder(tmp_path):
    return shutil.copytree(SAMPLE, tmp_path / "mine")


def numbers(name, shape):
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)


def constant(name, values):
    return node("Constant", [], [name], value=numpy_helper.from_array(np.array(values)))


def write(*nodes, size=SIZE, actions=ACTIONS, inputs=(), weights=None):
    rising = np.ones((size, 1), np.float32) * np.arange(actions, dtype=np.float32)
    graph = helper.make_graph(
        nodes,
        "mine",
        [numbers("observations", ["rows", size]), *inputs],
        [numbers("logits", ["rows", ACTIONS])],
        [weights or numpy_helper.from_array(rising, "weights")],
    )
    model = helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 20)])
    Path("mine/network.onnx").write_bytes(model.SerializeToString())


def outside(name):
    tensor = TensorProto(name=name, data_type=TensorProto.FLOAT, dims=[SIZE, ACTIONS])
    tensor.data_location = TensorProto.EXTERNAL
    tensor.external_data.add(key="location", value="weights.bin")
    return tensor


def branch(inner):
    body = helper.make_graph([inner], "body", [], [numbers(inner.output[0], None)])
    return node("If", ["yes"], ["either"], then_branch=body, else_branch=body)


def ones(name, shape):
    return [constant(f"{name}_shape", shape), node("ConstantOfShape", [f"{name}_shape"], [name])]


def test_the_stored_sample_plays_as_it_did_without_torch():
    code = """
import sys, war_env
results = war_env.simulate("mini", ["mine", "random"], 200)
print(results.payoffs[:, 0].sum(), results.battles.sum(), "torch" in sys.modules)
"""
    assert python(code).split() == ["-16.0", "1579", "False"]


def test_a_file_from_another_tool_plays():
    write(LINEAR)
    results = war_env.simulate("mini", ["mine/network.onnx", "random"], 50)
    assert same_results(results, war_env.simulate("mini", ["high_first", "random"], 50))
    assert agents.exploitability("mini", "mine") == agents.exploitability("mini", "high_first")


@pytest.mark.parametrize("comparison", ["GreaterOrEqual", "LessOrEqual"])
def test_a_graph_may_compare(comparison):
    write(
        node("MatMul", ["observations", "weights"], ["sums"]),
        node(comparison, ["sums", "sums"], ["always"]),
        node("Neg", ["sums"], ["opposite"]),
        node("Where", ["always", "sums", "opposite"], ["logits"]),
    )
    assert agents.exploitability("mini", "mine") == agents.exploitability("mini", "high_first")


def test_worker_processes_get_the_same_results():
    Path("a.toml").write_text('kind = "tournament"\npreset = "mini"\nagents = ["mine", "random"]\n')
    alone = experiments.run("a.toml", "alone", workers=1).read_text()
    assert experiments.run("a.toml", "shared", workers=2).read_text() == alone
    assert "mine" in alone


HIDDEN = node("Constant", [], ["hidden"], value=outside("hidden"))
LARGE = ones("large", [8000, 8000])


@pytest.mark.parametrize(
    ("nodes", "options", "cause"),
    [
        ([], {"size": SIZE + 1}, "input observations has the wrong shape"),
        ([], {"actions": ACTIONS + 1}, "output logits has the wrong shape"),
        ([], {"inputs": [numbers("noise", [64])]}, "its inputs must be"),
        ([], {"inputs": [numbers("masks", [64, ACTIONS])]}, "must be of type bool"),
        ([], {"inputs": [numbers("state", [64, 3])]}, "no output 'next_state'"),
        ([], {"weights": outside("weights")}, "outside data"),
        ([HIDDEN], {}, "outside data"),
        ([branch(branch(HIDDEN))], {}, "outside data"),
        ([node("Mine", ["observations"], ["y"], domain="my.ops")], {}, "custom operator"),
        ([node("Loop", [], ["y"], body=onnx.GraphProto())], {}, "loops or branches"),
        ([node("RandomNormal", [], ["y"], shape=[1])], {}, "RandomNormal"),
        (ones("huge", [10**6, 10**6]), {}, "too large: a batch would hold"),
        ([*LARGE, node("MatMul", ["large", "large"], ["y"])], {}, "would take"),
        ([*LARGE, node("Einsum", ["large"] * 2, ["y"], equation="ab,cd->")], {}, "would take"),
        ([node("Neg", ["observations"], [str(n)]) for n in range(10_000)], {}, "operations"),
        (
            [
                node("ArgMax", ["observations"], ["best"], keepdims=0),
                node("ConstantOfShape", ["best"], ["y"]),
            ],
            {},
            "no bound",
        ),
        ([node("Add", ["observations", "missing"], ["y"])], {}, "wrong shapes or inputs"),
        (
            [constant("far", [999]), node("Gather", ["observations", "far"], ["y"])],
            {},
            "fails when run",
        ),
    ],
)
def test_a_bad_graph_is_refused_with_the_cause(nodes, options, cause):
    write(*nodes, LINEAR, **options)
    with pytest.raises(ValueError, match=f"cannot load the agent in mine: .*{cause}"):
        agents.load("mine")


def test_a_file_that_is_damaged_missing_or_too_large_is_refused(folder):
    path = folder / "network.onnx"
    data = path.read_bytes()
    flipped = data[:-500] + bytes([data[-500] ^ 1]) + data[-499:]
    for damaged in (b"", data[:-40], data[: len(data) // 2], flipped, b"text"):
        path.write_bytes(damaged)
        with pytest.raises(ValueError, match="damaged"):
            agents.load(folder)
    with path.open("wb") as file:
        file.truncate(257 << 20)
    with pytest.raises(ValueError, match="larger than the limit"):
        agents.load(folder)
    path.unlink()
    with pytest.raises(ValueError, match=r"has no network\.onnx"):
        agents.load(folder)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(MissingExtraError, match="'onnx' extra"):
        agents.load("mine")


def test_a_torch_file_is_never_opened():
    Path("net.pt").write_bytes(b"cbuiltins\nopen\n(S'ran'\nS'w'\ntR.")
    done = war("compare", "net.pt", "random", check=False)
    assert "agents.export(model, 'net', 'classic')" in done.stderr
    assert (done.returncode, Path("ran").exists()) == (1, False)
