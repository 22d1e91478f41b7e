"""What a run's work comes from, so that it is never taken for that of another config or agent."""

import contextlib
import importlib.metadata
import json
import platform
import shlex
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tomli_w

import war_env
from war_env.agents.code_checksums import code_checksums
from war_env.agents.fingerprint import Participant, fingerprint
from war_env.experiments.runs.config.agent_resolver import anywhere
from war_env.experiments.runs.config.keys import CONFIG_FILE, Config
from war_env.experiments.runs.config.places import INPUTS, RUN, read_index
from war_env.experiments.runs.config.reading import places_of, read_config
from war_env.experiments.runs.config.sweeps import Point
from war_env.experiments.runs.config.toml import flatten, read_toml
from war_env.experiments.runs.inputs import Inputs
from war_env.experiments.runs.kinds.registry import parse_config
from war_env.experiments.runs.kinds.trainers import REPORTS_LOG
from war_env.experiments.runs.plan import Plan
from war_env.experiments.runs.shards import write_config
from war_env.policy.registry import DESCRIPTION_FILE
from war_env.ruleset import Rules
from war_env.support import checks, files
from war_env.support.reads import read_log
from war_env.support.rundir import ADVICE, READS_LOG, Fingerprint, Record, RunDir, read_record

_PACKAGES = ["numpy", "numba", "scipy", "gymnasium", "pettingzoo", "torch", "sb3-contrib", "ray"]
_PACKAGES += ["optuna", "onnxruntime"]


def begin(run: RunDir, inputs: Inputs) -> None:
    """Record what is run, and copy its inputs. Refuses a folder whose work has another origin."""
    plan, folder = inputs.plan, run.path
    config = anywhere(plan.config).without_later_keys()
    keys = config.chosen()
    left = (path for path in folder.glob("agents/**/*") if path.name != REPORTS_LOG)
    has_work = any(folder.glob("shards/*.json")) or any(map(Path.is_file, left))
    if (path := folder / CONFIG_FILE).is_file():
        stored = anywhere(read_config(path, (), parse_config, places_of(path, None)))
        if changed := _changes(stored.without_later_keys(), config):
            raise ValueError(f"{folder} holds a run with other settings ({changed}); {ADVICE}")
    record = _how_it_is_run() | {"config": keys}
    if has_work and (old := run.record):
        if changed := _changes(parse_config(old.get("config", keys)), parse_config(keys)):
            raise ValueError(
                f"the config has changed since the run in {folder} ({changed}); "
                f"undo that, or {ADVICE}"
            )
        record |= {key: old[key] for key in (*record, "sealed_with") if key in old}
        record["begun_in_format"] = old.get("begun_in_format", old["format"])
        if old["format"] == 2:
            record["sealed_with"] = [old.get("agents"), old.get("play")]
    now = _fingerprint(inputs)
    run.begin(record, now, plan.reads, has_work, lambda old: _old_fingerprint(old, folder, now))
    if not path.exists() or not (has_work and read_index(folder)):
        is_own_source = plan.places.copies == folder.resolve()
        if not path.exists() or (run.owns(CONFIG_FILE) and not is_own_source):
            write_config(run, CONFIG_FILE, plan.config)
        if not is_own_source:
            inputs.store(run)
    if plan.config.later_keys and run.owns(CONFIG_FILE):
        _store_later_keys(run, plan.config)


def _store_later_keys(run: RunDir, config: Config) -> None:
    """The other keys stay as they are written, with their paths."""
    stored, now = read_toml(run.path / CONFIG_FILE), config.resolved()
    keys = (*config.later_keys, "cases")
    changed = {key: now.get(key) for key in keys if stored.get(key) != now.get(key)}
    if changed:
        kept = {key: value for key, value in (stored | changed).items() if value is not None}
        run.write(CONFIG_FILE, tomli_w.dumps(kept).encode())


@contextlib.contextmanager
def noting_changed_variables(plan: Plan) -> Iterator[None]:
    """A notebook's variable that the work changes, such as a list of results, is no input."""
    configs = [point.config for point in plan.points]
    names = [name for own in configs for name in (*own.agent_names(), getattr(own, "trainer", ""))]
    before = code_checksums(names)
    try:
        yield
    finally:
        for name, checksum in code_checksums(names).items():
            if name.startswith("`") and checksum != before.get(name):
                plan.reads.note_written(name)


def warn_of_changes_since(source: Path, run: RunDir) -> None:
    """A rerun is meant to read what the run in `source` has read."""
    with contextlib.suppress(ValueError, KeyError):
        earlier = read_record(source, RUN)["fingerprint"]["files"]
        earlier |= dict(read_log(source / READS_LOG)[0])
        for name, checksum in run.inputs():
            if earlier.get(name, checksum) != checksum:
                message = f"{name} has changed since the run in {source}, so this one may differ"
                warnings.warn(message, checks.WarWarning, stacklevel=2)


def stamp(run: RunDir, point: Point) -> str:
    """Hash all that a point's work depends on. The checksum of each of its shards covers this."""
    assert run.record
    read = run.record.get("sealed_with", [run.fingerprint.files, run.fingerprint.play])
    fresh_seed = getattr(point.config, "fresh_seed", None)
    later = [] if fresh_seed is None else [fresh_seed]
    text = json.dumps([run.record["config"], *read, point.labels, *later], sort_keys=True)
    return files.checksum(text.encode())


def _changes(before: Config, after: Config) -> str:
    """Describe how two configs differ, or return an empty text if they do not."""
    old, new = flatten(before.resolved()), flatten(after.resolved())

    def shown(values: dict[str, Any], key: str) -> str:
        return checks.shown(values[key]) if key in values else "not set"

    changed = [key for key in old | new if old.get(key) != new.get(key)]
    return "; ".join(f"{key} was {shown(old, key)}, is {shown(new, key)}" for key in changed[:5])


def _how_it_is_run() -> Record:
    versions = {"war-env": war_env.__version__, "python": platform.python_version()}
    for package in _PACKAGES:
        for installed in importlib.metadata.distributions(name=package):
            versions.setdefault(package, installed.version)
    program = Path(sys.argv[0]).name.replace("__main__.py", "war")
    return {"command": shlex.join([program, *sys.argv[1:]]), "versions": versions}


def _fingerprint(inputs: Inputs) -> Fingerprint:
    plan = inputs.plan
    played: dict[str, set[Rules]] = {}
    for point in plan.points:
        for name in point.config.agent_names():
            played.setdefault(name, set()).add(point.rules)
    participants = {
        agent.name: Participant(plan.resolver.locate(name), agent, sorted(played[name], key=repr))
        for name, agent in zip(played, plan.resolver.load([*played]), strict=True)
    }
    trainers = {getattr(point.config, "trainer", "") for point in plan.points}
    return fingerprint(participants, sorted(t for t in trainers if ":" in t), inputs.checksums())


def _old_fingerprint(record: Record, folder: Path, now: Fingerprint) -> Fingerprint:
    """Convert a fingerprint of format 1 or 2, which covered whole folders and not `keep`."""
    old = dict(record.get("agents", {}))
    found = {
        name: checksum
        for name, checksum in old.items()
        if name in now.files or Path(name).with_name(DESCRIPTION_FILE).as_posix() not in old
    }
    for place in (read_index(folder) or {}).get("beside_modules", ()):
        if (name := place.partition("/")[2]) in now.files and (folder / INPUTS / place).is_file():
            found[name] = files.checksum(folder / INPUTS / place)
    return Fingerprint(found, dict(record.get("play", {})))
