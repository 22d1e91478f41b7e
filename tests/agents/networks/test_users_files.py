"""Whatever writes an agent's folder replaces only what it can prove that it wrote."""

import json
import shutil
from pathlib import Path

import pytest
import torch

import war_env
from tests.support import ROOT, same_results
from war_env import agents
from war_env.agents.learners import convolutional
from war_env.agents.networks.network import SHIPPED
from war_env.agents.recipes.writing import save

EXPORTED = ROOT / "tests" / "stored" / "format_2" / "agent"
FOLDER = Path("mine")


def export():
    size = war_env.Batch("mini", 1).observation_size
    agents.export(torch.nn.Linear(size, 5), FOLDER, "mini")


def learn():
    def report(_point):
        pytest.fail("it has begun to train")

    convolutional("mini", 0, FOLDER, {"steps": 512, "n_envs": 8}, report)


def save_network():
    agents.load(SHIPPED / "mini").save(FOLDER, {})


def save_recipe():
    save(agents.load("counter"), FOLDER)


def contents():
    return {path.name: path.read_bytes() for path in FOLDER.iterdir()}


def assert_refused(write, name):
    before = contents()
    with pytest.raises(ValueError, match=f"a file of your own: {name}"):
        write()
    assert contents() == before


@pytest.mark.parametrize(
    ("write", "name"),
    [
        *((write, "agent.json") for write in (export, learn, save_network, save_recipe)),
        (export, "network.onnx"),
        (learn, "network.onnx"),
        (save_network, "weights.npz"),
    ],
)
def test_a_users_file_in_the_way_of_an_agent_is_kept(write, name):
    FOLDER.mkdir()
    (FOLDER / name).write_text('{"mine": true}')
    assert_refused(write, name)


def test_an_export_keeps_a_graph_that_another_tool_wrote():
    FOLDER.mkdir()
    rules = json.loads((SHIPPED / "mini" / "agent.json").read_text())["rules"]
    described = {"kind": "war-env agent", "format": 2, "observation": 0, "rules": rules}
    described |= {"view": "counting", "history": 0, "illegal": "masked"}
    (FOLDER / "agent.json").write_text(json.dumps(described))
    (FOLDER / "network.onnx").write_bytes((EXPORTED / "network.onnx").read_bytes()[:-73])
    assert_refused(export, "network.onnx")


@pytest.mark.parametrize("write", [save_network, save_recipe])
def test_another_kind_of_agent_is_kept(write):
    shutil.copytree(SHIPPED / "classic", FOLDER)
    assert_refused(write, "agent.json")


def test_a_recipe_takes_other_names_than_those_of_a_users_files():
    FOLDER.mkdir()
    for name in ("network_0.npz", "network_1.onnx", "network_0.onnx", "response_0.npz"):
        (FOLDER / name).write_text(name)
    response = agents.best_response("mini", "high_first")
    mixture, before = agents.load({SHIPPED / "mini": 1, EXPORTED: 1, response: 1}), contents()
    save(mixture, FOLDER)
    saved = contents()
    assert before.items() <= saved.items()
    results = [war_env.simulate("mini", [own, "random"], 60) for own in (mixture, FOLDER)]
    assert same_results(*results)
    save(mixture, FOLDER)
    assert contents() == saved
