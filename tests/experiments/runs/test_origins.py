"""Old work never goes under a new label."""

import importlib
import os
import shutil
import subprocess
import sys
import types
from pathlib import Path

import numpy as np
import pytest

from tests.experiments.watching import read_rows, shards_of
from war_env import experiments
from war_env.agents.networks.network import SHIPPED

SMALL = {"preset": "mini", "games": 200, "agents": ["high_first", "random"]}
NOTEBOOK = """
import os
import numpy as np

class Fixed:
    def __init__(self):
        self.weights = np.load("w.npy")

    def act(self, observations, masks):
        return (masks * self.weights).argmax(1)

class OwnRng(Fixed):
    def __init__(self):
        super().__init__()
        self.rng = np.random.default_rng()

    def act(self, observations, masks):
        return super().act(observations, masks * (1 + self.rng.random(masks.shape)))

class GlobalRng(Fixed):
    def act(self, observations, masks):
        return super().act(observations, masks * (1 + np.random.random(masks.shape)))

class NewRng(Fixed):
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
    monkeypatch.setattr("war_env.experiments.runs.report.page.draw_all", lambda results, vector: [])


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


@pytest.mark.filterwarnings("ignore:a has no copy of w.npy")
@pytest.mark.parametrize("name", ["Fixed", "OwnRng", "GlobalRng", "NewRng"])
def test_an_agent_that_reads_a_changed_file_is_noticed(name, notebook):
    config = SMALL | {"agents": [f"notebook:{name}"]}
    experiments.run(config, "a")
    done, rng = shards_of("a"), np.random.get_state()[1].tolist()
    experiments.run("a", "a")
    assert (shards_of("a"), np.random.get_state()[1].tolist()) == (done, rng)
    np.save("w.npy", [1, 2, 3, 5, 4])
    with pytest.raises(ValueError, match=r"^w.npy has changed"):
        experiments.run("a", "a")


@pytest.mark.parametrize("name", ["Fixed", "OwnRng", "GlobalRng"])
def test_an_agent_whose_play_has_changed_is_noticed(name, notebook, monkeypatch):
    monkeypatch.setattr(np, "load", lambda path: np.array([1, 2, 3, 4, 5]))  # as C code reads
    experiments.run(SMALL | {"agents": [f"notebook:{name}"]}, "a")
    monkeypatch.setattr(np, "load", lambda path: np.array([1, 2, 3, 5, 4]))
    with pytest.raises(ValueError, match=f"{name} has changed its play"):
        experiments.run("a", "a")


TRAINER = """
from pathlib import Path

def train(rules, seed, folder, log=""):
    if log:
        with open(log, "a") as file:
            print(seed, file=file)
    return Path("data/name.txt").read_text()
"""
TRAINING = {"preset": "mini", "games": 20, "seeds": 2, "trainer": "mine:train"}


@pytest.fixture
def trainer():
    Path("mine.py").write_text(TRAINER)
    Path("data").mkdir()
    Path("data/name.txt").write_text("counter")


@pytest.mark.filterwarnings("ignore:a has no copy of data/name.txt")
@pytest.mark.parametrize(("keep", "workers"), [("data", 1), ("data/name.txt", 1), ((), 1), ((), 2)])
def test_a_file_that_a_trainer_reads_may_not_change(keep, workers, trainer):
    before = experiments.run(TRAINING | {"keep": keep}, "a", workers=workers).read_bytes()
    Path("data/name.txt").write_text("random")
    with pytest.raises(ValueError, match=r"^data/name.txt has changed"):
        experiments.run(TRAINING | {"keep": keep}, "a", workers=workers)
    assert Path("a/results.csv").read_bytes() == before


def test_a_new_file_in_a_kept_folder_is_noticed(trainer):
    experiments.run(TRAINING | {"keep": "data"}, "a", workers=1)
    Path("data/more.txt").touch()
    with pytest.raises(ValueError, match="the list of files in data has changed"):
        experiments.run("a", "a", workers=1)


def test_a_file_that_changes_between_two_seeds_gives_no_result(trainer):
    def edit_it(done, total):
        if done == 1:
            subprocess.run([sys.executable, "-c", "open('data/name.txt', 'w').write('random')"])

    with pytest.raises(ValueError, match=r"name.txt changed while the run in a read it"):
        experiments.run(TRAINING, "a", workers=1, progress=edit_it)
    assert not Path("a/results.csv").exists()


def test_a_log_that_the_trainer_writes_does_not_stop_its_run(trainer):
    Path("log.txt").write_text("earlier\n")
    config = TRAINING | {"keep": "data", "training": {"log": "log.txt"}}
    expected = experiments.run(config, "a", workers=1).read_bytes()
    assert experiments.run(config, "a", workers=1).read_bytes() == expected
    assert Path("log.txt").read_text().split() == ["earlier", "0", "1"]


def test_the_stored_code_is_what_ran_even_if_an_older_version_was_imported(monkeypatch):
    source = "def train(rules, seed, folder): return 'low_first'"
    Path("mine.py").write_text(source)
    monkeypatch.syspath_prepend(".")
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    monkeypatch.delitem(sys.modules, "mine", raising=False)
    old, times = importlib.import_module("mine"), os.stat("mine.py")
    try:
        # Python takes its bytecode for current, as the size and the time are the same.
        Path("mine.py").write_text(source.replace("low_first", "own_first"))
        os.utime("mine.py", ns=(times.st_atime_ns, times.st_mtime_ns))
        found = read_rows(experiments.run(TRAINING | {"games": 200}, "a", workers=1))
        assert sys.modules["mine"] is old
    finally:
        del sys.modules["mine"]
    wins = {
        n: experiments.compare("mini", [n], 200).matches[0].wins for n in ("own_first", "low_first")
    }
    assert int(found[0]["value"]) == wins["own_first"] != wins["low_first"]
    assert "own_first" in Path("a/inputs/modules/mine.py").read_text()


CELLS = """
import functools, types, torch
NAMES, CALLS, PLACE = ["counter", "random"], [], torch.tensor(0)
options = types.SimpleNamespace(suffix="")

@functools.cache
def pick(place): return NAMES[place]

def with_prefix(rules, seed, folder, prefix):
    CALLS.append(seed)
    return prefix + pick(int(PLACE)) + options.suffix

train = functools.partial(with_prefix, prefix="")
"""


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        ("NAMES", "NAMES = ['random']"),
        ("PLACE", "PLACE = torch.tensor(1)"),
        ("options", "options.suffix = ':epsilon=1'"),
        ("pick", "pick = functools.cache(lambda place: 'random')"),
        ("train", "train = functools.partial(with_prefix, prefix='random + ')"),
    ],
)
def test_a_notebooks_trainer_is_tied_to_the_cells_that_it_uses(name, cell, notebook):
    exec(CELLS, cells := vars(sys.modules["notebook"]))
    config = TRAINING | {"trainer": "notebook:train"}
    experiments.run(config, "a", workers=1)
    exec("UNUSED = 1", cells)
    experiments.run(config, "a", workers=1)
    exec(cell, cells)
    with pytest.raises(ValueError, match=f"`({name}|NAMES)` of notebook has (changed|gone)"):
        experiments.run(config, "a", workers=1)


def test_a_notebooks_annotated_class_may_move_within_its_cell(notebook):
    cell = """class Settings:
    name: str = "high_first"

def train(rules, seed, folder):
    return Settings.name"""
    exec(cell, cells := vars(sys.modules["notebook"]))
    config = TRAINING | {"trainer": "notebook:train"}
    experiments.run(config, "a", workers=1)
    done = shards_of("a")
    exec(f"# a new first line\n{cell}\nSettings.__annotations__", cells)
    experiments.run(config, "a", workers=1)
    assert shards_of("a") == done


@pytest.mark.filterwarnings("ignore:.* has no copy of")
@pytest.mark.parametrize(
    ("reading", "changed"),
    [
        ("bytes(np.memmap('data/name.txt', 'u1')).decode()", "data/name.txt"),
        ("ThreadPoolExecutor().submit(Path('data/name.txt').read_text).result()", "data/name.txt"),
        ("max(Path('data').glob('*.txt')).read_text()", "data/other.txt"),
        ("Path('.cache/name.txt').read_text()", ".cache/name.txt"),
        ("importlib.import_module('hel' + 'per').NAME", "helper.py"),
    ],
)
def test_a_change_is_noticed_however_the_trainer_reads(reading, changed, trainer):
    imports = (
        "import importlib, numpy as np\nfrom concurrent.futures import *\nfrom pathlib import *"
    )
    Path("mine.py").write_text(f"{imports}\ndef train(*_): return {reading}")
    shutil.copytree("data", ".cache")
    Path("helper.py").write_text("NAME = 'counter'")
    os.utime("data/name.txt", (2**32, 2**32))  # as after unpacking in another time zone
    before = experiments.run(TRAINING, "a", workers=1).read_bytes()
    assert experiments.run(TRAINING, "a", workers=1).read_bytes() == before
    Path(changed).write_text("NAME = 'random'" if changed == "helper.py" else "random")
    with pytest.raises(ValueError, match="has changed"):
        experiments.run(TRAINING, "a", workers=1)
    assert experiments.run(TRAINING, "b", workers=1).read_bytes() != before


@pytest.mark.filterwarnings("error")
def test_a_trainer_may_inspect_its_callers_and_change_the_current_folder():
    body = "linecache.clearcache(), inspect.stack(), os.chdir(folder)"
    source = f"import inspect, linecache, os\ndef train(r, s, folder):\n {body}\n return 'random'"
    Path("mine.py").write_text(source)
    assert experiments.run(TRAINING, "a", workers=1).is_file()
    assert not Path("a/war-env-reads.jsonl").exists()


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
