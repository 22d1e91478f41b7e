"""Work that a release is stopped in, and the user's files that it reads.

Each sample is a folder like a user's project: those files, the stopped work in `out/`, and in
`finished.*` what the release gives when it is not stopped. A league stores the whole path of each
opponent, so record in a folder whose path may be published.
"""

import contextlib
import functools
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
import tomli_w

import war_env
from war_env import agents, experiments

SMALL = {"ranks": 3, "suits": 2, "max_battles": 60}
TINY_PPO = {"n_envs": 16, "n_steps": 16, "layers": [8], "eval_games": 20, "checkpoint_steps": 256}

PLAYER = '''import json

import numpy as np
from stored_helper import best_legal


class Net:
    """It opens its weights and a file in `keep` by bare names, and one that a setting names."""

    deterministic = True

    def __init__(self, path):
        with open("bonus.json") as file:
            self.scores = np.load("w.npy") + np.load(path) + json.load(file)

    def act(self, observations, masks):
        return best_legal(self.scores, masks)
'''
HELPER = """import numpy as np


def best_legal(scores, masks):
    return np.where(masks, scores[: masks.shape[1]], -np.inf).argmax(axis=1)
"""
OPPONENT = """import numpy as np


class Net:
    deterministic = True

    def __init__(self, path):
        self.scores = np.load(path)

    def act(self, observations, masks):
        return np.where(masks, self.scores[: masks.shape[1]], -np.inf).argmax(axis=1)
"""
TRAINER = """from pathlib import Path


def train(rules, seed, folder, settings):
    print(f"training {folder.name}")
    names = Path(settings["table"]).read_text().split()
    (folder / "notes.txt").write_text(f"seed {seed}")
    return names[seed % len(names)], [(0, 0.0), (10, seed / 10)]


def tune(rules, seed, folder, settings, report):
    print(f"training {folder.name}")
    for step in range(1, 4):
        report(step, step * (1 - settings["noise"]))
    return f"counter:memory={settings['memory']},epsilon={settings['noise']}"
"""
MODULES = ["stored_player", "stored_helper", "stored_opponent", "stored_trainer"]


def write_player():
    Path("stored_player.py").write_text(PLAYER)
    Path("stored_helper.py").write_text(HELPER)
    Path("bonus.json").write_text("[0, 0, 4, 0, 0]\n")
    np.save("w.npy", np.array([0.0, 3, 0, 0, 1]))
    Path("data").mkdir()
    np.save("data/more.npy", np.array([0.0, 0, 0, 2, 0]))
    Path("net").mkdir()
    for name in ("agent.json", "weights.npz"):
        shutil.copy(Path(__file__).parents[1] / "stored" / "format_1" / "agent" / name, "net")


def write_opponent():
    Path("stored_opponent.py").write_text(OPPONENT)
    np.save("w.npy", np.array([0.0, 2, 3, 1, 0]))


def write_trainer():
    Path("stored_trainer.py").write_text(TRAINER)
    Path("data").mkdir()
    Path("data/names.txt").write_text("high_first\ncounter\nlow_first\n")


OWN_TRAINER = {"trainer": "stored_trainer:train", "training": {"table": "data/names.txt"}}
OWN_OPPONENT = "stored_opponent:Net:path=w.npy"
MINI = {"preset": "mini", "games": 40}

# For each run: what writes the user's files, its config, and the shards after which it is stopped.
RUNS = {
    "run_with_inputs": (
        write_player,
        MINI
        | {"agents": ["stored_player:Net:path=data/more.npy", "net"], "against": ["random"]}
        | {"keep": ["bonus.json"], "sweep": {"max_battles": [20, 30, 40, 50]}},
        2,
    ),
    "run_of_own_trainer": (write_trainer, MINI | OWN_TRAINER | {"seeds": 3}, 2),
    "run_of_ppo": (
        None,
        MINI | {"trainer": "ppo", "seeds": 2, "training": TINY_PPO | {"steps": 256}},
        1,
    ),
    "run_of_task": (
        write_trainer,
        OWN_TRAINER | {"task": "secret-v1", "seeds": 2, "quick": True, "exploit": False},
        1,
    ),
    "run_of_solve": (
        None,
        {"kind": "solve", "rules": SMALL, "agents": ["random", "counter", "low_first"]},
        2,
    ),
    "tuning": (
        write_trainer,
        MINI
        | {"trainer": "stored_trainer:tune", "trials": 12, "at_once": 4}
        | {"ranges": {"noise": {"low": 0.0, "high": 0.9}, "memory": [1, 2, 4]}},
        6,
    ),
    "exact_league": (
        None,
        {"kind": "league", "rules": SMALL, "games": 40, "agents": ["low_first"]},
        2,
    ),
    "league_of_ppo": (
        None,
        MINI | {"agents": ["own_first"], "rounds": 2, "training": TINY_PPO | {"steps": 256}},
        2,
    ),
}
# For each training: what writes the user's files, and its settings. It is stopped halfway.
TRAININGS = {
    "training": (None, TINY_PPO | {"steps": 1024, "opponents": ["self", "counter"]}),
    "training_against_own_agent": (
        write_opponent,
        TINY_PPO | {"steps": 1024, "opponents": [OWN_OPPONENT]},
    ),
}
# The settings of trainings of 0.3.0 whose checkpoints hold other networks than a dense one.
SMALL_RUN = TINY_PPO | {"steps": 1024, "opponents": ["self"], "pool_size": 2}
GRU = {"trainer": "fast_ppo", "network": "gru", "layers": [8, 8], "magnet": 0.1, "magnet_rate": 0.1}
GRU |= {"gamma": 0.99, "vf_coef": 5.0}
TORCH_TRAININGS = {
    "training_of_gru": SMALL_RUN | GRU,
    "training_of_convolutional": SMALL_RUN | {"network": "convolutional", "view": "cards"},
}
# For each exploit: what writes the user's files, its arguments, and the stage it is stopped in.
EXPLOITS = {
    "exploit": (None, {"agent": "high_first", "rollouts": 1}, "games (evaluation"),
    "exploit_of_own_agent": (
        write_opponent,
        {"agent": OWN_OPPONENT, "rollouts": 0},
        "games (evaluation",
    ),
    "exploit_with_training": (
        None,
        {"agent": "high_first", "rollouts": 0, "train": 140_000},
        "steps of training",
    ),
}


def run(progress, out="out"):
    return experiments.run("config.toml", out, workers=1, progress=progress)


def train(name, progress, out="out"):
    return agents.train("mini", out, 1, progress=progress, **TRAININGS[name][1])


def exploit(name, progress, out="out"):
    rules, arguments = war_env.rules(**SMALL), EXPLOITS[name][1]
    return experiments.exploit(rules, games=200, out=out, progress=progress, **arguments)


def solve(progress, cache="out"):
    return agents.solve(war_env.rules(ranks=3, suits=2), cache=cache, progress=progress)


def read_solution(solution):
    counts = ["positions", "deals", "won", "drawn", "lost", "longest_win", "decisions", "decisive"]
    return {count: getattr(solution, count) for count in counts}


def forget_modules():
    for module in MODULES:
        sys.modules.pop(module, None)


def ignore(*_):
    pass


def stop(work, is_time):
    def progress(*report):
        if is_time(*report):
            raise KeyboardInterrupt

    try:
        work(progress)
    except KeyboardInterrupt:
        return
    raise AssertionError("it was never stopped")


@contextlib.contextmanager
def project(folder, write_files):
    """Work in a new folder. Gives a place outside it for the same work done whole."""
    folder.mkdir(parents=True)
    with contextlib.chdir(folder), tempfile.TemporaryDirectory() as whole:
        if write_files:
            write_files()
        yield Path(whole, "out")
    forget_modules()


def write_finished(data):
    Path("finished.json").write_text(json.dumps(data, indent=1) + "\n")


def record(home):
    for name, (write_files, config, shards) in RUNS.items():
        with project(home / name, write_files) as whole:
            Path("config.toml").write_text(tomli_w.dumps(config))
            shutil.copy(run(ignore, whole), "finished.csv")
            stop(run, lambda done, total, shards=shards: shards <= done < total)
    for name, (write_files, _) in TRAININGS.items():
        with project(home / name, write_files) as whole:
            train(name, ignore, whole)
            write_finished(json.loads((whole / "training.json").read_text())["curve"])
            shutil.copy(whole / "weights.npz", "finished.npz")
            stop(functools.partial(train, name), lambda done, total, _: 2 * done >= total)
    for name, (write_files, _, stage) in EXPLOITS.items():
        with project(home / name, write_files) as whole:
            write_finished(exploit(name, ignore, whole).to_dict() | {"saved": "out"})
            stop(functools.partial(exploit, name), lambda *told, stage=stage: stage in told[2])
    with project(home / "solve", None) as whole:
        reports = []
        write_finished(read_solution(solve(lambda *report: reports.append(report), whole)))
        stop(solve, lambda *report: report == reports[len(reports) // 2])
    with mock.patch.dict(os.environ, MINARI_DATASETS_PATH=str(home / "dataset")):
        experiments.write_dataset("mini", "counter", 3, opponent="high_first")
    for log in [*home.rglob("events.out.tfevents.*")]:  # which is named after the machine
        log.rename(log.with_name("events.out.tfevents.0.host"))
    for compiled in [*home.rglob("__pycache__")]:
        shutil.rmtree(compiled)
