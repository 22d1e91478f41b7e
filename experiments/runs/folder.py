"""The files of a run folder."""

import csv
import importlib.metadata
import io
import json
import math
import os
import platform
import shlex
import sys
import zlib
from pathlib import Path
from typing import Any

import tomli_w

import war_env
from war_env import files
from war_env.experiments.configs.config import Config, with_folders
from war_env.experiments.kinds.job import Row, Stored, Task
from war_env.experiments.runs.origin import Origin
from war_env.experiments.tables import json_ready

FORMAT, _RUN_FORMAT = 1, 2
CONFIG_FILE, RESULTS_FILE = "config.toml", "results.json"
_RUN_FILE, _RUN_KIND = "run.json", "war-env run"
_KIND = "war-env results"
_MAX_STORED_BYTES = 512 << 20
_COLUMNS = ("agent", "against", "seed", "measure", "value", "low", "high", "n")
_PACKAGES = ("numpy", "numba", "scipy", "gymnasium", "pettingzoo", "torch", "sb3-contrib", "ray")


def _relative(name: str, folder: Path) -> str:
    try:
        return os.path.relpath(name, folder.resolve()) if os.path.isabs(name) else name
    except ValueError:  # on Windows, no relative path leads to another drive
        return name


def write_description(folder: Path, config: Config, origin: Origin) -> None:
    """What is run, how, and with which versions. Refuses a folder whose work has another origin."""
    if not (folder / CONFIG_FILE).exists():
        portable = with_folders(config, lambda name: _relative(name, folder)).resolved()
        files.write_text(folder / CONFIG_FILE, tomli_w.dumps(portable))
    has_work = any(folder.glob("shards/*.json")) or any(folder.glob("agents/*"))
    if has_work and (folder / _RUN_FILE).exists():
        found = files.read_versioned_json(
            folder / _RUN_FILE, _RUN_KIND, _RUN_FORMAT, _MAX_STORED_BYTES
        )
        if not all(isinstance(found.get(key, {}), dict) for key in vars(origin)):
            raise ValueError(f"{folder / _RUN_FILE} is damaged; delete it, and run this again")
        origin.require_same(found, folder)
        if found["format"] == _RUN_FORMAT:
            return
    versions = {"war-env": war_env.__version__, "python": platform.python_version()}
    for package in _PACKAGES:
        for installed in importlib.metadata.distributions(name=package):
            versions.setdefault(package, installed.version)
    program = Path(sys.argv[0]).name.replace("__main__.py", "war")
    record = {"kind": _RUN_KIND, "format": _RUN_FORMAT}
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
        head, text, _ = files.read_text(_shard_path(folder, task), _MAX_STORED_BYTES).splitlines()
    except (FileNotFoundError, ValueError):
        return None
    return json.loads(text) if head == f'{{"check":{_seal(task, text)},"result":' else None


def _cell(value: Any) -> str:
    if isinstance(value, float):
        # Eight decimals hide the last bits, in which versions of scipy may differ.
        return f"{round(value, 8) + 0.0:.12g}" if math.isfinite(value) else ""
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"  # or a spreadsheet would take it for a formula
    return "" if value is None else str(value)


def write_results(
    folder: Path, config: Config, labels: list[dict[str, str]], rows: list[Row]
) -> None:
    """results.csv, and results.json, which also has the histograms and curves for the report."""
    text = io.StringIO()
    table = csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_MINIMAL)
    table.writerow([*labels[0], *_COLUMNS])
    for row in rows:
        if not isinstance(row["value"], list):
            cells = [*labels[row["point"]].values(), *(row.get(column) for column in _COLUMNS)]
            table.writerow([_cell(cell).replace("\r", " ") for cell in cells])
    files.write_text(folder / "results.csv", text.getvalue())
    about = {"title": config.title, "description": config.description, "points": labels}
    stored = {"kind": _KIND, "format": FORMAT, **about, "rows": rows}
    files.write_text(folder / RESULTS_FILE, json.dumps(json_ready(stored), separators=(",", ":")))


def read_results(folder: Path) -> dict[str, Any]:
    if not (folder / RESULTS_FILE).is_file():
        unfinished = (folder / CONFIG_FILE).is_file()
        advice = f"finish it with: war run {folder}" if unfinished else "it is no run folder"
        raise ValueError(f"{folder} has no {RESULTS_FILE}; {advice}")
    return files.read_versioned_json(folder / RESULTS_FILE, _KIND, FORMAT, _MAX_STORED_BYTES)
