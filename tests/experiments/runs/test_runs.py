import errno
import json
import os
import re
import shutil
from pathlib import Path

import pytest

from tests.experiments.watching import MANY_SHARDS, TINY_TRAINING, read_rows, shards_of, start_run
from tests.support import war, war_json
from war_env import agents, experiments
from war_env.agents.networks.network import SHIPPED
from war_env.experiments.runs.config.reading import study_names

SMALL = {"preset": "mini", "games": 300, "agents": ["counter", "low_first", "random"]}


def test_the_results_are_those_of_compare():
    rows = read_rows(experiments.run(SMALL, "out"))
    wins = [int(row["value"]) for row in rows if row["measure"] == "wins"]
    assert wins == [m.wins for m in experiments.compare("mini", SMALL["agents"], 300).matches]
    assert {"elo", "win_rate_difference"} < {row["measure"] for row in rows}
    assert "numba" in json.loads(Path("out/run.json").read_text())["versions"]


def test_workers_a_kill_and_the_folders_own_config_change_no_byte():
    Path("many.toml").write_text(MANY_SHARDS)
    expected = experiments.run("many.toml", "one", workers=1).read_bytes()
    assert experiments.run("one/config.toml", "two", workers=2).read_bytes() == expected

    with start_run("many.toml", "killed") as process:
        with pytest.raises(ValueError, match="in progress"):
            experiments.run("many.toml", "killed")
        process.kill()
    finished = shards_of("killed")
    assert len(finished) < len(shards_of("one"))
    assert experiments.run("many.toml", "killed").read_bytes() == expected
    assert finished.items() <= shards_of("killed").items()


def test_a_full_disk_loses_no_finished_shard_and_a_damaged_one_is_redone(monkeypatch):
    config = SMALL | {"sweep": {"face_down": [0, 1, 2]}}
    expected = experiments.run(config, "whole").read_bytes()

    def sync(_descriptor):
        if len(shards_of("out")) == 2:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(os, "fsync", sync)
        experiments.run(config, "out")
    kept, damaged = sorted(Path("out/shards").iterdir())
    written = kept.stat().st_mtime_ns
    damaged.write_text(damaged.read_text().replace('"deals":150', '"deals":151'))
    assert experiments.run(config, "out").read_bytes() == expected
    assert kept.stat().st_mtime_ns == written


def test_another_configs_folder_is_never_overwritten():
    before = experiments.run(SMALL, "out").read_bytes()
    with pytest.raises(ValueError, match="other settings"):
        experiments.run(SMALL, "out", overrides={"games": 10})
    assert Path("out/results.csv").read_bytes() == before


def test_an_agents_folder_leaves_no_path_in_the_results_and_may_not_change():
    results = []
    for home in map(Path, ("author", "reader/elsewhere")):
        for name in ("old/net", "new/net", "other"):
            shutil.copytree(SHIPPED / "mini", home / name)
        names = ["old/net", "new/net", "other:order=random"]
        (home / "mine.toml").write_text(f'preset = "mini"\ngames = 20\nagents = {names}')
        results.append(experiments.run(home / "mine.toml", home / "out").read_bytes())
    assert results[0] == results[1] == experiments.run("author/out", "again").read_bytes()
    assert {row["agent"] for row in read_rows("again/results.csv") if row["measure"] == "elo"} == {
        *names
    }
    assert '"../old/net"' in Path("author/out/config.toml").read_text()
    changed = agents.load("author/old/net")
    changed.layers[0][0, 0] += 1
    changed.save(Path("author/old/net"), {})
    with pytest.raises(ValueError, match="old/net has changed"):
        experiments.run("author/mine.toml", "author/out")


def test_a_folder_resumes_in_place_unless_a_users_module_has_changed():
    source = Path("mine.py")
    source.write_text("class Lowest:\n    act = lambda self, seen, masks: masks.argmax(1)\n")
    Path("mine.toml").write_text('preset = "mini"\nagents = ["mine:Lowest"]')
    war("run", "mine.toml", "--out", "out")
    assert war_json("run", "out")["results"] == "out/results.csv"
    source.write_text(source.read_text() + "Lowest.view = 'open'\n")
    assert "mine:Lowest has changed" in war("run", "out", check=False).stderr


def test_a_dry_run_lists_the_work_and_writes_nothing():
    assert len(war_json("run", "deck_size", "--dry-run")["work"]) == 10
    assert not os.listdir()


def test_statistics_and_solving():
    base = {"preset": "mini", "agents": ["random"], "sweep": {"ranks": [3, 4]}}
    rows = read_rows(experiments.run(base | {"kind": "solve"}, "solve"))
    found = [float(row["value"]) for row in rows if row["measure"] == "exploitability"]
    assert found == pytest.approx([0.228307, 0.422457], abs=1e-6)
    rows = read_rows(experiments.run(base | {"kind": "statistics", "games": 99}, "statistics"))
    counts = ("seat_0_wins", "seat_1_wins", "draws", "cut", "cycles")
    assert sum(int(row["value"]) for row in rows if row["measure"] in counts) == 2 * 99


def test_training_over_seeds_gives_the_same_results_in_other_processes(capfd):
    here = experiments.run(TINY_TRAINING, "here", workers=1)
    assert experiments.run(TINY_TRAINING, "apart", workers=2).read_bytes() == here.read_bytes()
    rates = [
        float(row["value"]) for row in read_rows(here) if row["measure"].startswith("win_rate")
    ]
    assert rates[2] == pytest.approx(sum(rates[:2]) / 2)
    match = experiments.compare("mini", [agents.load("apart/agents/point0-seed1")], 50).matches[0]
    assert match.win_rate.value == rates[1]
    assert Path("here/plots/learning_curves.png").is_file()
    assert "Warning" not in capfd.readouterr().err


SHRUNK = {
    "memory": {"seeds": 1, "training.steps": 512, "training.n_envs": 8, "training.eval_games": 2},
    "tune_ppo": {"trials": 1, "training.steps": 512, "training.n_envs": 8},
    "endless": {"max_battles": 5000},
    "deck_size": {"sweep.ranks": [2, 4, 5]},
    "league": {"ranks": 3},
    "secrecy_small": {"rules.ranks": 2, "sweep.max_battles": [1, 2], "games": 2000},
    "mixing_long": {"seeds": 1, "training.steps": 128, "training.n_envs": 8},
    "mixing_league": {"rounds": 1, "training.steps": 128, "training.n_envs": 8},
    "mixing_solved": {"rules.ranks": 3, "iterations": 2, "agents": ["random", "counter"]},
}
# These play no games, and give so many exact figures.
EXACT_FIGURES = {"secrecy_small": 16, "mixing_long": 1, "mixing_solved": 6}


# A task takes no `games`, so the baselines and the suite are run with the tests of the tasks.
@pytest.mark.parametrize(
    "study", [n for n in study_names() if not n.startswith(("baselines_", "suite"))]
)
def test_every_study_runs_shrunk(study):
    games = {} if study in EXACT_FIGURES else {"games": 4}
    results = experiments.run(study, "out", overrides=games | SHRUNK.get(study, {}), workers=1)
    rates = ("win_rate", "validation_win_rate")
    if study in EXACT_FIGURES:
        measures = [row["measure"] for row in read_rows(results)]
        assert measures.count("exploitability") == EXACT_FIGURES[study]
    else:
        assert {row["n"] for row in read_rows(results) if row["measure"] in rates} == {"4"}


def test_users_text_stays_text():
    names = ["=HYPERLINK(1)", "<script>alert(1)</script> $x^$"]
    cases = [{"name": name, "face_down": place} for place, name in enumerate(names)]
    results = experiments.run(SMALL | {"title": names[1], "cases": cases}, "out")
    assert {row["case"] for row in read_rows(results)} == {"'" + names[0], names[1]}
    page = Path("out/report.html").read_text()
    assert "<script" not in page
    assert "&lt;script&gt;alert(1)" in page


def test_the_report_needs_no_other_file_and_is_redrawn_from_the_results():
    experiments.run(SMALL | {"sweep": {"suits": [2, 3, 4]}}, "out")
    page = Path("out/report.html").read_text()
    assert all(link.startswith("data:") for link in re.findall(r'(?:src|href)="([^"]*)"', page))
    assert all(
        f"<h2>{part}</h2>" in page
        for part in ("Over the sweep", "Who beats whom", "Length of games")
    )
    for path in [Path("out/report.html"), *Path("out/shards").iterdir()]:
        path.unlink()
    war("report", "out")
    assert Path("out/report.html").read_text() == page
