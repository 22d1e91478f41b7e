"""A run of many small shards, and ways to watch it from outside."""

import csv
import subprocess
import time
from pathlib import Path

from tests.support import WAR

MANY_SHARDS = """preset = "prisoners"
games = 30000
agents = ["counter", "hoarder", "random"]

[rules]
max_battles = 25

[sweep]
ranks = [4, 6, 8, 10, 13]
"""
TINY_TRAINING = {
    "kind": "training",
    "preset": "mini",
    "games": 50,
    "seeds": 2,
    "training": {"steps": 1024, "n_envs": 32, "n_steps": 16, "eval_games": 10},
}


def read_rows(results):
    with open(results, newline="") as file:
        return list(csv.DictReader(file))


def shards_of(folder):
    return {path.name: path.stat().st_mtime_ns for path in Path(folder).glob("shards/*.json")}


def start_run(config, folder, *options, **popen):
    """Returns once the first shard is stored."""
    process = subprocess.Popen([*WAR, "run", config, "--out", folder, *options], **popen)
    while not shards_of(folder):
        assert process.poll() is None
        time.sleep(0.005)
    return process
