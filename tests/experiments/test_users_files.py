"""No command deletes or changes a file that it has not written."""

import contextlib
import errno
import os
import shutil
import tempfile
from pathlib import Path

import pytest
import torch
from hypothesis import example, given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

import war_env
from war_env import agents, experiments
from war_env.experiments.cli import app
from war_env.observation import layout

RULES = war_env.rules("mini")
CONFIG = """preset = "mini"
games = 4
agents = ["mine:Lowest"]
keep = ["table.txt"]
"""
LEAGUE = 'kind = "league"\nrounds = 1\ngames = 4\n[rules]\nranks = 3\nsuits = 2\n'
TINY = "--steps 64 --n-envs 4 --n-steps 8 --checkpoint-steps 32 --eval-games 2 --keep-checkpoints"
RESUMABLE = {
    "run": "run mine.toml --out out --workers 1",
    "league": "run league.toml --out out --workers 1",
    "train": f"train --preset mini {TINY} --out out",
    "exploit": "exploit high_first --preset mini --games 2 --rollouts 0 --out out",
}
OTHERS = [
    "run out",
    "report out",
    "train --resume out",
    "iterate --preset mini --decisions 1 --out out/expert.npz",
    "simulate --preset mini --save-replay out/game.json",
    "replay game.json --gif out/game.gif",
]
# The names that we write or once cleared away, and some that only look like them.
NAMES = [
    *("config.toml", "run.json", "results.csv", "results.json", "report.html", "best.toml"),
    *("inputs/data.csv", "inputs/index.json", "inputs/modules/mine.py", "inputs/net/weights.npz"),
    *("shards/point0-from0.json", "plots/win_rates_0.png", "tables/ranking.tex", "agents/notes"),
    *("agent.json", "weights.npz", "network.onnx", "network_0.npz", "response_0.npz"),
    *("training.json", "checkpoint.npz", "checkpoints/32/agent.json", "learning_curve.png"),
    *("exploit.json", "expert.npz", "expert.npz.work/checkpoint.npz", "game.gif", "game.json"),
    *("downloads/.big.iso.part", ".results.csv.0123abcd.part", ".lock", "tensorboard/log"),
]
CONTENTS = [b"", b"mine", b"{}", b"GIF89a", CONFIG.encode()]
FILES = st.dictionaries(st.sampled_from(NAMES), st.sampled_from(CONTENTS), min_size=1, max_size=6)


@pytest.fixture(autouse=True)
def _a_project(_in_an_empty_folder, monkeypatch):
    Path("mine.py").write_text("class Lowest:\n    act = lambda self, seen, masks: masks.argmax(1)")
    Path("mine.toml").write_text(CONFIG)
    Path("league.toml").write_text(LEAGUE)
    Path("table.txt").touch()
    war_env.save_replay(war_env.play_game(war_env.rules(ranks=2, suits=1), "random"), "game.json")
    plot = type("Plot", (), {"name": "win_rates_0", "files": {"png": b"png"}})
    plot.section = plot.description = ""
    monkeypatch.setattr("war_env.experiments.runs.report.page.draw_all", lambda *_: [plot])
    monkeypatch.setattr(
        "war_env.experiments.runs.report.plots.learning_curve_png", lambda *_: b"png"
    )


def war(command):
    """The error, if it is refused."""
    result = CliRunner().invoke(app, command)
    assert isinstance(result.exception, ValueError | OSError | None), result.exception
    return result.exception


def put(files):
    for name, content in files.items():
        Path("out", name).parent.mkdir(parents=True, exist_ok=True)
        Path("out", name).write_bytes(content)


def found(names):
    return {name: Path("out", name).read_bytes() for name in names if Path("out", name).exists()}


@settings(max_examples=6)
@example(dict.fromkeys(NAMES, b"mine"))
@example({"game.gif": b"GIF89a", "game.json": b"", "network.onnx": b"mine"})
@example({"config.toml": CONFIG.encode(), "inputs/data.csv": b"1", "results.csv": b"2"})
@given(FILES)
def test_any_files_in_a_folder_survive_every_command(files):
    shutil.rmtree("out", ignore_errors=True)
    put(files)
    for command in [*RESUMABLE.values(), *OTHERS]:
        war(command)
        assert found(files) == files, command
    for write in (
        lambda: agents.export(torch.nn.Linear(layout(RULES, "counting").size, 5), "out", RULES),
        lambda: war_env.save_replay(war_env.load_replay("game.json"), "out/game.json"),
    ):
        with contextlib.suppress(ValueError):
            write()
        assert found(files) == files


@pytest.mark.parametrize("name", RESUMABLE)
def test_files_that_are_put_into_a_folder_of_ours_survive_its_resuming(name):
    command = RESUMABLE[name]
    assert war(command) is None
    whole = shutil.copytree("out", Path(tempfile.mkdtemp(dir="."), "whole"))
    ours = {path.relative_to("out").as_posix() for path in Path("out").rglob("*")}
    put(strangers := dict.fromkeys({*NAMES} - ours - {"inputs/index.json"}, b"mine"))
    assert war(command) is None
    assert found(strangers) == strangers
    # A damaged shard or list is our own, and is mended. Any other edit is the user's work.
    for edited in sorted({*NAMES} & ours - {"shards/point0-from0.json"}):
        shutil.rmtree("out")
        shutil.copytree(whole, "out")
        put({edited: b"mine"})
        war(command)
        assert found([edited]) == {edited: b"mine"}


def test_a_users_folder_with_a_config_is_refused_with_the_command_that_runs_it():
    put(files := {"config.toml": CONFIG.encode(), "downloads/.big.iso.part": b"1"})
    assert "war run out/config.toml" in str(war("run out"))
    assert (found(files), len(list(Path("out").rglob("*")))) == (files, 3)


def test_an_edited_result_is_left_alone_and_its_run_goes_on_once_it_is_moved():
    expected = experiments.run("mine.toml", "out").read_bytes()
    put({"results.csv": expected + b"my notes"})
    with pytest.raises(ValueError, match=r"results.csv .* has been edited.*move it away"):
        experiments.run("mine.toml", "out")
    os.rename("out/results.csv", "out/notes.csv")
    assert experiments.run("mine.toml", "out").read_bytes() == expected


def test_a_run_needs_no_flock(monkeypatch):
    def flock(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr("fcntl.flock", flock)
    assert experiments.run("mine.toml", "out").is_file()
    assert not list(Path("out").glob(".*"))


@pytest.mark.parametrize("command", [["run", "mine.toml", "--out"], ["report"]])
def test_control_codes_in_a_folders_name_are_spelt_out(command):
    experiments.run("mine.toml", name := "a\x1b[2Jb")
    printed = CliRunner().invoke(app, [*command, name], color=True).output
    assert "a\\x1b[2Jb/report.html" in printed
    assert "\x1b" not in printed
