"""Pins the installed release in a new folder: python -m tests.released.record tests/stored/NAME

Run it from a folder that holds tests/ and nothing else, so that no checkout is imported instead.
"""

import contextlib
import gzip
import json
import pickle
import shutil
import sys
import tempfile
from pathlib import Path

from tests.released import pickles, probes, surface
from war_env import agents, experiments

RUNS = {
    "tournament": {"agents": ["counter", "low_first", "random"]},
    "statistics": {"kind": "statistics", "agents": ["high_first", "random"]},
}
TRAINING = {
    "steps": 2048,
    "checkpoint_steps": 512,
    "n_envs": 16,
    "n_steps": 16,
    "layers": [8],
    "opponents": ["self", "counter"],
    "eval_games": 20,
}


def write_json(path, data):
    lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in data.items())
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def stop_halfway(done, total, *_):
    if 2 * done >= total:
        raise KeyboardInterrupt


def record_unfinished(folder):
    for name, config in RUNS.items():
        config = config | {"preset": "mini", "games": 60, "sweep": {"face_down": [0, 1, 2, 3]}}
        with tempfile.TemporaryDirectory() as whole:
            shutil.copy(experiments.run(config, whole), folder / f"{name}.csv")
        with contextlib.suppress(KeyboardInterrupt):
            experiments.run(config, folder / name, workers=1, progress=stop_halfway)
    with contextlib.suppress(KeyboardInterrupt):
        agents.train("mini", folder / "training", 1, progress=stop_halfway, **TRAINING)
    shutil.rmtree(folder / "training" / "tensorboard")  # its files are named after the machine
    for lock in folder.rglob(".lock"):
        lock.unlink()


def record(folder):
    for part in ("pickles", "unfinished"):
        (folder / part).mkdir(parents=True)
    for kind, found in probes.PROBES.items():
        write_json(folder / f"{kind}.json", {n: probes.checksum(f()) for n, f in found.items()})
    sequels = {}
    for name in pickles.PICKLES:
        thing = pickles.make(name)
        stored = gzip.compress(pickle.dumps(thing, protocol=4), mtime=0)
        (folder / "pickles" / f"{name}.pickle.gz").write_bytes(stored)
        sequels[name] = pickles.go_on(name, thing)
    write_json(folder / "pickles.json", sequels)
    write_json(folder / "signatures.json", surface.signatures())
    write_json(folder / "flags.json", surface.flags() | {"env ids": surface.env_ids()})
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        keys = surface.json_keys()
    write_json(folder / "json_keys.json", keys)
    sys.argv = ["record"]  # run.json holds the command
    record_unfinished(folder / "unfinished")


if __name__ == "__main__":
    record(Path(sys.argv[1]).absolute())
