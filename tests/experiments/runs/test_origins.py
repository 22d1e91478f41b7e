"""Old work never goes under a new label."""

import os
import shutil
import sys
import types
from pathlib import Path

import numpy as np
import pytest

from tests.experiments.watching import shards_of
from war_env import experiments
from war_env.agents.network.network import SHIPPED

SMALL = {"preset": "mini", "games": 200, "agents": ["high_first", "random"]}
NOTEBOOK = """
import os
import numpy as np

class Fixed:
    def __init__(self):
        self.weights = np.load("w.npy")

    def act(self, observations, masks):
        return (masks * self.weights).argmax(1)

class OwnDice(Fixed):
    def __init__(self):
        super().__init__()
        self.dice = np.random.default_rng()

    def act(self, observations, masks):
        return super().act(observations, masks * (1 + self.dice.random(masks.shape)))

class GlobalDice(Fixed):
    def act(self, observations, masks):
        return super().act(observations, masks * (1 + np.random.random(masks.shape)))

class NewDice:
    def act(self, observations, masks):
        return (masks * (1 + np.random.default_rng().random(masks.shape))).argmax(1)
"""


@pytest.fixture
def notebook(monkeypatch):
    """A module without a file."""
    module = types.ModuleType("notebook")
    exec(NOTEBOOK, vars(module))
    monkeypatch.setitem(sys.modules, "notebook", module)
    np.save("w.npy", [1, 2, 3, 4, 5])


@pytest.fixture(autouse=True)
def _no_pictures(monkeypatch):
    monkeypatch.setattr("war_env.experiments.report.page.draw_all", lambda results, vector: [])


def edit(path, old, new):
    Path(path).write_text(Path(path).read_text().replace(old, new))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("high_first", "low_first", r"agents was \['high_first', 'random'\], is \['low_first'"),
        ("mini", "peace", "preset was 'mini', is 'peace'"),
        ("seed = 0", "seed = 1", "seed was 0, is 1"),
        ("games = 200", "games = 199", "games was 200, is 199"),
        ("[rules]", "[rules]\nface_down = 2", "rules.face_down was not set, is 2"),
    ],
)
def test_a_folder_whose_config_was_edited_is_refused(old, new, message):
    before = experiments.run(SMALL, "a").read_bytes()
    edit("a/config.toml", old, new)
    with pytest.raises(ValueError, match=message):
        experiments.run("a", "a")
    assert Path("a/results.csv").read_bytes() == before


def test_a_new_title_keeps_the_work():
    experiments.run(SMALL, "a")
    done = shards_of("a")
    edit("a/config.toml", "Experiment", "Mine")
    experiments.run("a", "a")
    assert shards_of("a") == done
    assert "Mine" in Path("a/report.html").read_text()


def test_the_shards_of_another_run_are_not_used():
    expected = experiments.run(SMALL, "a").read_bytes()
    experiments.run(SMALL | {"seed": 1}, "b")
    shutil.copytree("b/shards", "a/shards", dirs_exist_ok=True)
    assert experiments.run("a", "a").read_bytes() == expected


def test_a_sweep_in_another_order_gives_no_point_the_work_of_another():
    sweep = {"ranks": [3, 5], "suits": [2, 4]}
    turned = SMALL | {"sweep": dict(reversed(sweep.items()))}
    experiments.run(SMALL | {"sweep": sweep}, "a")
    assert experiments.run(turned, "a").read_bytes() == experiments.run(turned, "b").read_bytes()


@pytest.mark.parametrize("name", ["notebook:Fixed", "notebook:OwnDice", "notebook:GlobalDice"])
def test_an_agent_that_reads_a_changed_file_is_noticed(name, notebook):
    experiments.run(SMALL | {"agents": [name]}, "a")
    done, dice = shards_of("a"), np.random.get_state()[1].tolist()
    experiments.run("a", "a")
    assert (shards_of("a"), np.random.get_state()[1].tolist()) == (done, dice)
    np.save("w.npy", [1, 2, 3, 5, 4])
    with pytest.raises(ValueError, match=f"{name} has changed.*its play"):
        experiments.run("a", "a")


def test_an_agent_whose_play_cannot_be_repeated_resumes_with_a_warning(notebook):
    expected = experiments.run(SMALL | {"agents": ["notebook:NewDice"]}, "a").read_bytes()
    with pytest.warns(UserWarning, match="never plays the same games twice"):
        assert experiments.run("a", "a").read_bytes() == expected


def test_an_agent_on_another_drive_keeps_its_whole_path(monkeypatch):
    def relpath(path, start=None):
        raise ValueError("path is on mount 'D:', start on mount 'C:'")

    monkeypatch.setattr(os.path, "relpath", relpath)
    expected = experiments.run(SMALL | {"agents": [str(SHIPPED / "mini")]}, "a").read_bytes()
    assert experiments.run("a", "a").read_bytes() == expected


def test_a_report_shows_the_config_that_made_its_results():
    experiments.run(SMALL, "a")
    edit("a/config.toml", "high_first", "low_first")
    assert "low_first" not in experiments.write_report("a").read_text()
