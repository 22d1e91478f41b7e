"""A run folder's description and shards."""

import importlib.metadata
import json
import platform
import shlex
import sys
import zlib
from pathlib import Path

import tomli_w

import war_env
from war_env.experiments.configs.config import CONFIG_FILE, Config
from war_env.experiments.configs.entrants import with_folders
from war_env.experiments.configs.places import INDEX_FILE, INPUTS
from war_env.experiments.kinds.job import Stored
from war_env.experiments.report.files import MAX_STORED_BYTES
from war_env.experiments.runs.inputs import Inputs, relative
from war_env.experiments.runs.origin import Origin
from war_env.experiments.runs.task import Task
from war_env.support import files

FORMAT = 2
_RUN_FILE, _RUN_KIND = "run.json", "war-env run"
_PACKAGES = ["numpy", "numba", "scipy", "gymnasium", "pettingzoo", "torch", "sb3-contrib", "ray"]
_PACKAGES += ["optuna", "onnxruntime"]


def write_config(path: Path, config: Config) -> None:
    portable = with_folders(config, lambda name: relative(name, path.parent))
    files.write_text(path, tomli_w.dumps(portable.resolved()))


def write_description(folder: Path, inputs: Inputs, origin: Origin) -> None:
    """What is run, how, and with which versions. Refuses a folder whose work has another origin."""
    has_work = any(folder.glob("shards/*.json")) or any(
        map(Path.is_file, folder.glob("agents/**/*"))
    )
    found = {}
    if has_work and (folder / _RUN_FILE).exists():
        found = files.read_versioned_json(folder / _RUN_FILE, _RUN_KIND, FORMAT, MAX_STORED_BYTES)
        if not all(isinstance(found.get(key, {}), dict) for key in vars(origin)):
            raise ValueError(f"{folder / _RUN_FILE} is damaged; delete it, and run this again")
        origin.require_same(found, folder)
    is_kept = found and (folder / INPUTS / INDEX_FILE).exists()
    if not is_kept and inputs.plan.places.copies != folder.resolve():
        if not found or inputs.copies:  # which the index names as config.toml does
            write_config(folder / CONFIG_FILE, inputs.plan.config)
        inputs.store(folder)
    if found.get("format") == FORMAT:
        return
    versions = {"war-env": war_env.__version__, "python": platform.python_version()}
    for package in _PACKAGES:
        for installed in importlib.metadata.distributions(name=package):
            versions.setdefault(package, installed.version)
    program = Path(sys.argv[0]).name.replace("__main__.py", "war")
    record = {"kind": _RUN_KIND, "format": FORMAT}
    record |= {"command": shlex.join([program, *sys.argv[1:]]), "versions": versions}
    files.write_json(folder / _RUN_FILE, record | vars(origin))


def _shard_path(folder: Path, task: Task) -> Path:
    return folder / "shards" / f"{task.name}.json"


def _seal(task: Task, text: str) -> int:
    """A checksum of a shard's result, its origin, and the span of work that it stands for."""
    return zlib.crc32(f"{task.stamp} {task.name} {task.job.shards()} {text}".encode())


def write_shard(folder: Path, task: Task, result: Stored) -> None:
    (folder / "shards").mkdir(exist_ok=True)
    text = json.dumps(result, separators=(",", ":"))
    files.write_text(
        _shard_path(folder, task), f'{{"check":{_seal(task, text)},"result":\n{text}\n}}\n'
    )


def read_shard(folder: Path, task: Task) -> Stored | None:
    """None if it is missing, damaged or of another origin, and so has to be done."""
    try:
        head, text, _ = files.read_text(_shard_path(folder, task), MAX_STORED_BYTES).splitlines()
    except (FileNotFoundError, ValueError):
        return None
    return json.loads(text) if head == f'{{"check":{_seal(task, text)},"result":' else None


def shard_folder(folder: Path, task: Task) -> Path:
    """For the files that a task writes, such as a trained agent."""
    return folder / "agents" / task.name
