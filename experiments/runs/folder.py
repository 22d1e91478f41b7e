"""A run folder's config and shards."""

import json
import zlib
from pathlib import Path

import tomli_w

from war_env.experiments.configs.agent_resolver import with_folders
from war_env.experiments.configs.config import Config
from war_env.experiments.kinds.job import Stored
from war_env.experiments.report.files import MAX_STORED_BYTES
from war_env.experiments.runs.inputs import relative
from war_env.experiments.runs.task import Task
from war_env.support import files
from war_env.support.rundir import RunDir


def write_config(run: RunDir, name: str, config: Config) -> None:
    portable = with_folders(config, lambda agent: relative(agent, run.path))
    run.write(name, tomli_w.dumps(portable.resolved()).encode())


def _shard_name(task: Task) -> str:
    return f"shards/{task.name}.json"


def _seal(task: Task, text: str) -> int:
    """A checksum of a shard's result, its origin, and the span of work that it stands for."""
    return zlib.crc32(f"{task.stamp} {task.name} {task.job.shards()} {text}".encode())


def write_shard(run: RunDir, task: Task, result: Stored) -> None:
    text = json.dumps(result, separators=(",", ":"))
    sealed = f'{{"check":{_seal(task, text)},"result":\n{text}\n}}\n'
    run.write(_shard_name(task), sealed.encode(), mend=True)


def read_shard(run: RunDir, task: Task) -> Stored | None:
    """None if it is missing, damaged or of another origin, and so has to be done."""
    try:
        head, text, _ = files.read_text(run.path / _shard_name(task), MAX_STORED_BYTES).splitlines()
    except (FileNotFoundError, ValueError):
        return None
    return json.loads(text) if head == f'{{"check":{_seal(task, text)},"result":' else None


def shard_folder(run: RunDir, task: Task) -> Path:
    """For the files that a task writes, such as a trained agent."""
    return run.path / "agents" / task.name
