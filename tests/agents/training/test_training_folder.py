"""A training folder goes on only with what it began with, and says how to go on."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.agents.training.test_training import TINY, same_weights
from war_env import agents

SHORT = TINY | {"steps": 1536}
OPPONENT = """
import numpy as np

class Weighted:
    def __init__(self):
        self.weights = np.load("weights.npy")

    def act(self, observations, masks):
        return (masks * self.weights).argmax(axis=1)

class Dicing:
    def __init__(self, path=None):
        pass

    def act(self, observations, masks):
        return (masks * (1 + np.random.default_rng().random(masks.shape))).argmax(axis=1)
"""


def stop_after_one_segment(folder, **settings):
    def stop(*_):
        raise InterruptedError

    with pytest.raises(InterruptedError):
        agents.train("mini", folder, progress=stop, **SHORT | settings)


@pytest.fixture
def rival(tmp_path, monkeypatch):
    Path("rival.py").write_text(OPPONENT)
    np.save("weights.npy", [1, 2, 3, 4, 5])
    monkeypatch.syspath_prepend(tmp_path)
    yield
    sys.modules.pop("rival", None)


def test_a_refusal_says_which_setting_differs():
    stop_after_one_segment("out")
    with pytest.raises(ValueError, match=r"other settings \(gamma=0.995, not 0.9; seed=0, not 5\)"):
        agents.train("mini", "out", 5, gamma=0.9, **SHORT)
    Path("out/training.json").write_text("{")
    with pytest.raises(ValueError, match=r"damaged .* another --out"):
        agents.train("mini", "out", **SHORT)


def test_an_opponent_whose_files_changed_is_noticed(rival):
    settings = {"opponents": "rival:Weighted", "eval_opponent": "rival:Dicing"}
    stop_after_one_segment("out", **settings)
    np.save("weights.npy", [5, 4, 3, 2, 1])
    with pytest.raises(ValueError, match=r"^weights.npy has changed since"):
        agents.train("mini", "out", **SHORT | settings)
    np.save("weights.npy", [1, 2, 3, 4, 5])
    assert agents.train("mini", "out", **SHORT | settings).layers
    Path("rival.py").write_text(OPPONENT.replace("1 +", "2 +"))
    with pytest.raises(ValueError, match=r"^rival:(Dicing|Weighted) has changed"):
        agents.train("mini", "out", **SHORT | settings)


def test_a_training_is_not_extended_against_a_sampling_opponent_with_other_weights(rival):
    settings = {"opponents": "rival:Dicing:path=weights.npy"}
    agents.train("mini", "out", **TINY | settings | {"steps": 512})
    np.save("weights.npy", [5, 4, 3, 2, 1])
    with pytest.raises(ValueError, match=r"^weights.npy has changed"):
        agents.train("mini", "out", **SHORT | settings)


def test_an_edited_record_is_refused_and_a_reformatted_one_is_not():
    stop_after_one_segment("out")
    record = json.loads((path := Path("out/training.json")).read_text())
    record["curve"][0]["payoff"] += 1
    original, _ = path.read_bytes(), path.write_text(json.dumps(record))
    with pytest.raises(ValueError, match="is damaged or has been edited"):
        agents.train("mini", "out", **SHORT)
    path.write_bytes(original.replace(b"\n", b"\r\n"))
    assert same_weights(agents.train("mini", "out", **SHORT), agents.train("mini", "b", **SHORT))


def test_a_bad_checkpoint_has_a_way_on_that_loses_nothing():
    whole = agents.train("mini", "out", **SHORT)
    checkpoint, record = Path("out/checkpoint.npz"), Path("out/training.json").read_text()
    stop_after_one_segment("other", gamma=0.9)
    for damage in (
        lambda: checkpoint.write_bytes(checkpoint.read_bytes()[:999]),
        lambda: np.savez(checkpoint, other=[1]),
        lambda: shutil.copy("other/checkpoint.npz", checkpoint),
    ):
        damage()
        with pytest.raises(
            ValueError, match=r"^\S*checkpoint.npz .*; delete it and run this again"
        ):
            agents.train("mini", "out", **SHORT)
    checkpoint.unlink()
    stop_after_one_segment("out")
    assert Path("out/training.json").read_text() == record
    assert same_weights(agents.train("mini", "out", **SHORT), whole)


def test_a_network_too_large_to_train_is_refused_at_once(monkeypatch):
    monkeypatch.setattr("war_env.support.memory.available_memory", lambda: 64 * 10**9)
    with pytest.raises(ValueError, match=r"would need .* lower batch_size or layers"):
        agents.train("classic", "out", layers=[2048] * 8, batch_size=2**20)
    assert not Path("out").exists()
