import json
import shutil

import numpy as np
import pytest

import war_env
from tests.support import same_results
from war_env import agents
from war_env.agents.networks.network import SHIPPED


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(SHIPPED / "mini", tmp_path / "mine")


def test_a_folder_loads_wherever_a_name_does(folder):
    expected = war_env.simulate("mini", ["trained", "random"], 50)
    for spelling in (folder, str(folder), "mine", "mine/agent.json"):
        assert same_results(war_env.simulate("mini", [spelling, "random"], 50), expected)


@pytest.mark.parametrize("name", ["mine", "tests.support:Lowest", "trained"])
def test_any_agent_can_hand_a_phase_to_another(folder, name):
    results = war_env.simulate("mini", [f"{name}:order=counter", "random"], 50)
    assert same_results(results, war_env.simulate("mini", ["counter", "random"], 50))


def test_a_shipped_network_acts_on_bare_observations_once_its_preset_is_named():
    observations, masks, _ = war_env.Batch("peace", 20, stream="evaluation").observe()
    expected = [agents.load("trained").decide(war_env.Game("peace", index=n)) for n in range(20)]
    assert agents.load("trained:preset=peace").act(observations, masks).tolist() == expected


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format": 99}, "from a later war-env"),
        ({"format": None}, "no valid 'format'"),
        ({"kind": "other"}, "not a war-env agent file"),
        ({"observation": 1}, "another observation"),
        ({"view": "table"}, "another observation"),
        ({"rules": {"ranks": 4, "suits": 2, "low_wins": True}}, "made for other rules"),
        ({"rules": None}, "damaged"),
        ({"training": {"settings": {"also_rules": "peace"}}}, "damaged"),
    ],
)
def test_a_wrong_description_is_refused(folder, changes, message):
    path = folder / "agent.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))
    with pytest.raises(ValueError, match=message):
        war_env.simulate("mini", folder)


@pytest.mark.parametrize("name", ["agent.json", "weights.npz"])
def test_a_file_that_is_cut_short_or_missing_is_refused(folder, name):
    (folder / name).write_bytes((folder / name).read_bytes()[:-40])
    with pytest.raises(ValueError, match="damaged or cut short"):
        agents.load(folder)
    (folder / name).unlink()
    with pytest.raises(ValueError, match=f"has no {name}"):
        agents.load(folder)


def test_one_flipped_bit_is_noticed(folder):
    data = bytearray((folder / "weights.npz").read_bytes())
    data[5000] ^= 1
    (folder / "weights.npz").write_bytes(data)
    with pytest.raises(ValueError, match="damaged"):
        agents.load(folder)


class RunsCode:
    def __reduce__(self):
        return open, ("ran", "w")


def test_loading_runs_no_code(folder, tmp_path):
    np.savez(folder / "weights.npz", layer_0=np.array([RunsCode()]))
    with pytest.raises(ValueError, match="damaged"):
        agents.load(folder)
    assert not (tmp_path / "ran").exists()
