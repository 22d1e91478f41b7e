"""A run folder keeps its agents' code and files, and reruns from them."""

import json
import os
import shutil
import sys
import types
from pathlib import Path

import numpy as np
import pytest
import tomli_w

from tests.experiments.watching import read_rows, shards_of
from tests.support import ROOT, war
from war_env import experiments
from war_env.agents.networks.network import SHIPPED
from war_env.experiments.runs.cluster import InputBundle, pack
from war_env.experiments.runs.inputs import Inputs
from war_env.experiments.runs.plan import planned
from war_env.experiments.runs.shards import Shard

PROJECT = {
    "mine.py": """
import json, pathlib
import numpy as np
from lab.nets import best

class Net:
    def __init__(self, path, Power=1):
        self.weights = np.load(path) ** Power + np.load("bias.npy")
        self.weights *= json.loads((pathlib.Path(__file__).parent / "scale.json").read_text())

    def act(self, observations, masks):
        return best(masks, self.weights)

def train(rules, seed, folder, start):
    import late
    np.save(folder / "w.npy", np.roll(np.load(start), seed + late.SHIFT))
    return f"mine:Net:path={folder / 'w.npy'}"
""",
    "late.py": "SHIFT = 1",
    "unused.py": "",
    "scale.json": "2",
    "lab/__init__.py": "",
    "lab/nets.py": "from .inner.choice import best",
    "lab/inner/choice.py": "def best(masks, weights): return (masks * weights).argmax(1)",
    "mine.toml": """preset = "mini"
games = 60
keep = ["scale.json", "bias.npy", "b.npy", "weights/a.npy"]
agents = ["mine:Net:path=weights/a.npy", {"nets/old" = 1, "mine:Net:path=b.npy,Power=2" = 3}]
against = ["nets/old:epsilon=0.5"]
""",
    "train.toml": """preset = "mini"
games = 60
seeds = 1
keep = ["scale.json", "bias.npy", "b.npy", "weights/a.npy"]
trainer = "mine:train"
sweep.training.start = ["weights/a.npy", "b.npy"]
""",
}


@pytest.fixture(autouse=True)
def _a_project(_in_an_empty_folder, monkeypatch):
    monkeypatch.setattr("war_env.experiments.runs.report.page.draw_all", lambda results, vector: [])
    for name, text in (PROJECT | {"weights/notes.txt": ""}).items():
        Path("project", name).parent.mkdir(parents=True, exist_ok=True)
        Path("project", name).write_text(text)
    monkeypatch.chdir("project")
    shutil.copytree(SHIPPED / "mini", "nets/old")
    Path("nets/old/checkpoint.npz").touch()
    Path("nets/old/notes.txt").touch()
    for name, weights in {"weights/a": [1, 2, 5, 3, 4], "b": [5, 4, 1, 2, 3], "bias": 1}.items():
        np.save(name, weights)


def move_out_alone():
    os.chdir("..")
    shutil.copytree("project/out", "far/away")
    shutil.rmtree("project")
    os.chdir("far")


def test_a_folder_copied_alone_gives_the_same_results():
    expected = experiments.run("mine.toml", "out").read_bytes()
    assert {row["agent"] for row in read_rows("out/results.csv") if row["measure"] == "wins"} == {
        "mine:Net:path=weights/a.npy",
        "old + 3*mine:Net:path=b.npy,Power=2",
    }
    kept = {path.name for path in Path("out/inputs").rglob("*.*")}
    assert not kept & {"unused.py", "notes.txt", "checkpoint.npz"}
    move_out_alone()
    done = shards_of("away")
    assert experiments.run("away", "away").read_bytes() == expected
    assert shards_of("away") == done
    war("run", "away", "--out", "again")
    shutil.rmtree("away")
    assert Path("again/results.csv").read_bytes() == expected
    assert experiments.run("again", "third").read_bytes() == expected


def test_the_copies_come_before_others_of_the_same_name(monkeypatch):
    expected = experiments.run("train.toml", "out", workers=1).read_bytes()
    move_out_alone()
    monkeypatch.syspath_prepend(".")
    Path("late.py").write_text("SHIFT = 2")
    np.save("b.npy", [1, 1, 1, 1, 9])
    monkeypatch.setitem(sys.modules, "mine", other := types.ModuleType("mine"))
    before = (os.getcwd(), [*sys.path])
    assert experiments.run("away", "again", workers=1).read_bytes() == expected
    assert (sys.modules["mine"], "late" in sys.modules) == (other, False)
    assert (os.getcwd(), sys.path) == before


@pytest.mark.parametrize("name", ["lab/inner/choice.py", "b.npy", "nets/old/agent.json"])
def test_a_changed_original_stops_its_run_but_no_rerun(name):
    expected = experiments.run("mine.toml", "out").read_bytes()
    with open(name, "ab") as file:
        file.write(b"\n")
    for source in ("mine.toml", "out"):
        with pytest.raises(ValueError, match=f"{Path(name).name} has changed"):
            experiments.run(source, "out")
    assert experiments.run("out", "again").read_bytes() == expected


def test_a_file_past_the_limit_stays_where_it_is(monkeypatch):
    monkeypatch.setattr("war_env.experiments.runs.inputs.MAX_BYTES", 10_000)
    with pytest.warns(UserWarning, match="has no copy of .*old"):
        expected = experiments.run("mine.toml", "out").read_bytes()
        assert experiments.run("out", "deeper/again").read_bytes() == expected
    assert not Path("out/inputs/files/old").exists()


ECHO = """
import json, pathlib

def train(rules, seed, folder, settings):
    (folder / "settings.json").write_text(json.dumps(settings))
    return pathlib.Path(settings["read"]).read_text() if "read" in settings else "random"
"""


def write_echo(keep=(), **training):
    Path("echo.py").write_text(ECHO)
    keys = {"preset": "mini", "games": 20, "seeds": 1, "trainer": "echo:train", "keep": keep}
    Path("echo.toml").write_text(tomli_w.dumps(keys | {"training": training}))


def test_a_file_that_a_setting_names_is_hashed_and_not_copied(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    (secret := tmp_path / ".netrc").write_text("password hunter2")
    write_echo(credentials="~/.netrc", start="b.npy")
    with pytest.warns(UserWarning, match=r"no copy of ~/.netrc, b.npy, .*`keep`") as lines:
        experiments.run("echo.toml", "out", workers=1)
    stored = [path for path in Path("out").rglob("*") if path.is_file()]
    assert len(lines) == 1
    assert not [path for path in stored if b"hunter2" in path.read_bytes() or path.name == "b.npy"]
    secret.write_text("password other")
    with pytest.raises(ValueError, match=r"^~/.netrc has changed"):
        experiments.run("echo.toml", "out", workers=1)


def test_copies_keep_their_modes():
    write_echo(keep=["b.npy", "weights"])
    modes = {"b.npy": 0o600, "weights": 0o700, "echo.py": 0o640}
    for name, mode in modes.items():
        os.chmod(name, mode)
    experiments.run("echo.toml", "out", workers=1)
    assert {n: os.stat(f"out/inputs/modules/{n}").st_mode & 0o777 for n in modes} == modes


@pytest.mark.filterwarnings("ignore:.*has no copy of")
@pytest.mark.parametrize("keep", [[], ["ppo/name.txt"]])
def test_settings_arrive_as_written_and_their_paths_work_in_a_rerun_too(keep):
    settings = {"algo": "ppo", "path": "ppo", "read": "ppo/name.txt", "teacher": "nets/old"}
    write_echo(keep, **settings)
    Path("ppo").mkdir()
    Path("ppo/name.txt").write_text("nets/old")
    os.chdir("..")
    expected = experiments.run("project/echo.toml", "out", workers=1).read_bytes()
    if keep:
        shutil.rmtree("project")
    assert experiments.run("out", "again", workers=1).read_bytes() == expected
    for folder in ("out", "again"):
        assert json.loads(Path(folder, "agents/point0-seed0/settings.json").read_text()) == settings


def test_a_setting_that_only_looks_like_a_module_copies_none():
    Path("db.py").write_text("PASSWORD = 'hunter2'")
    write_echo(store="db:runs", network="lab.nets:best")
    experiments.run("echo.toml", "out", workers=1)
    copied = {path.name for path in Path("out/inputs").rglob("*.py")}
    assert copied == {"echo.py", "__init__.py", "nets.py", "choice.py"}


LISTING = """
import os

class Lowest:
    def __init__(self, unit):
        self.names = os.listdir("weights")

    def act(self, observations, masks):
        return masks.argmax(1)
"""


def test_a_listed_folder_and_a_setting_with_a_colon_are_no_obstacle():
    Path("listing.py").write_text(LISTING)
    config = {"preset": "mini", "games": 4, "agents": ["listing:Lowest:unit=time:steps"]}
    assert experiments.run(config, "out").is_file()
    with planned(config) as plan:
        assert [*InputBundle.of(Inputs(plan, Path("out"))).contents] == ["modules/listing.py"]


def test_a_rerun_writes_nothing_into_the_folder_that_it_repeats():
    write_echo(keep=["b.npy"])
    Path("echo.py").write_text("def train(*_): return open('log', 'w').close() or 'random'")
    experiments.run("echo.toml", "out", workers=1)
    before = sorted(Path("out").rglob("*"))
    experiments.run("out", "again", workers=1)
    assert sorted(Path("out").rglob("*")) == before


@pytest.mark.filterwarnings("ignore:.*has no copy of")
def test_a_rerun_says_which_uncopied_file_has_changed():
    write_echo(start="b.npy")
    experiments.run("echo.toml", "out", workers=1)
    np.save("b.npy", [0])
    with pytest.warns(UserWarning, match="b.npy has changed since the run in"):
        experiments.run("out", "again", workers=1)


def test_files_in_two_folders_are_refused():
    write_echo(one="b.npy", other="outer.txt")
    os.chdir("..")
    Path("outer.txt").touch()
    with pytest.raises(ValueError, match=r"outer.txt lies in .* runs in one folder"):
        experiments.dry_run("project/echo.toml")


def test_a_worker_without_this_disk_gets_all_that_a_task_reads():
    with planned("train.toml") as plan:
        shard, inputs = Shard(0, 0, plan.jobs[0], 0, ""), Inputs(plan, Path("out"))
        expected, parcel, bundle = (
            shard.do(1, Path("a")),
            pack(shard, inputs),
            InputBundle.of(inputs),
        )
    os.chdir("..")
    shutil.rmtree("project")
    with bundle.unpacked(parcel) as arrived:
        assert arrived.do(1, Path("a")) == expected
    assert "sums" in expected


def test_a_sweep_reaches_the_settings_of_classes_folders_and_members():
    sweep = {"sweep.mine:Net.Power": [3], "sweep.Net.path": ["b.npy"], "sweep.old.epsilon": [0.1]}
    rows = read_rows(experiments.run("mine.toml", "out", overrides=sweep))
    assert {(row["agent"], row["against"]) for row in rows if row["measure"] == "wins"} == {
        ("mine:Net:path=b.npy,Power=3", "old:epsilon=0.1"),
        ("old:epsilon=0.1 + 3*mine:Net:path=b.npy,Power=3", "old:epsilon=0.1"),
    }


@pytest.mark.parametrize(
    ("keep", "message"), [("absent.json", "no file or folder"), ("../x", "must lie within")]
)
def test_a_wrong_file_to_keep_is_refused(keep, message):
    with pytest.raises(ValueError, match=f"keep: .*{message}"):
        experiments.dry_run("mine.toml", overrides={"keep": keep})


def test_a_stored_folder_reruns_from_its_copies():
    stored = shutil.copytree(ROOT / "tests" / "stored" / "format_2" / "run_with_inputs", "../old")
    expected, done = Path(stored, "results.csv").read_bytes(), shards_of(stored)
    resumed = experiments.run(stored, stored).read_bytes()
    assert resumed.startswith(expected)  # later versions measure more
    assert shards_of(stored) == done
    assert experiments.run(stored, "again").read_bytes() == resumed
