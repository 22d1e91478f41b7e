"""`agent.json` names all the rule sets that a network was made for, wherever it is copied."""

import dataclasses
import shutil
from pathlib import Path

import pytest
import torch

import war_env
from war_env import agents, experiments
from war_env.agents.recipes.writing import save
from war_env.agents.search.lookahead import Lookahead
from war_env.experiments.evaluation.tasks.ladder import admit

RULE_SETS = ["classic", war_env.rules("peace", max_battles=500)]


@pytest.fixture(scope="module", params=["trained", "checkpoint", "exported"])
def network(request, tmp_path_factory):
    """A folder with only the files that are needed to play."""
    folder = tmp_path_factory.mktemp("shared")
    if request.param == "exported":
        size = war_env.Batch("classic", 1, view="cards").observation_size
        agents.export(torch.nn.Linear(size, 14), folder, RULE_SETS, "cards")
    else:
        tiny = {"steps": 8, "n_envs": 4, "n_steps": 2, "batch_size": 8, "eval_games": 4}
        whole = tmp_path_factory.mktemp("whole")
        agents.train(RULE_SETS, whole, view="cards", keep_checkpoints=True, **tiny)
        whole = whole / "checkpoints" / "8" if request.param == "checkpoint" else whole
        for name in ("agent.json", "weights.npz"):
            shutil.copy(whole / name, folder)
    return folder


def test_a_shared_network_that_was_made_for_held_out_rules_is_refused(network):
    with pytest.raises(ValueError, match=r"trained on peace.* holds out"):
        admit(network, experiments.task("transfer"))


@pytest.mark.parametrize("kind", ["mixture", "search"])
def test_a_recipe_with_a_network_that_was_made_for_held_out_rules_is_refused(network, kind):
    agent = agents.load(f"{network}:epsilon=0.1 + random")
    Path("league").mkdir()
    save(agent if kind == "mixture" else Lookahead(agent, agents.load("random")), Path("league"))
    task = dataclasses.replace(experiments.task("transfer"), view="counting")
    with pytest.raises(ValueError, match=r"trained on peace.* holds out"):
        admit("league:epsilon=0.1", task)
