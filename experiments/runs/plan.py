"""All of a config checked, down to its agents, before any work is begun."""

import contextlib
import dataclasses
import functools
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from war_env import ruleset
from war_env.agents.inputs import texts_in
from war_env.experiments.evaluation.tasks.task import is_drawn
from war_env.experiments.runs.config.agent_resolver import AgentResolver
from war_env.experiments.runs.config.keys import CONFIG_FILE, Config
from war_env.experiments.runs.config.places import RUN, Places
from war_env.experiments.runs.config.reading import (
    Overrides,
    Source,
    find_config,
    places_of,
    read_config,
)
from war_env.experiments.runs.config.sweeps import Point, points
from war_env.experiments.runs.config.toml import read_toml
from war_env.experiments.runs.kinds.registry import KINDS, TaskConfig, parse_config
from war_env.support.modules import Module, importing, named_in, users_modules
from war_env.support.reads import Reads, watching
from war_env.support.rundir import read_record

if TYPE_CHECKING:
    from war_env.experiments.runs.kinds.job import Job

MAX_SHARDS = 100_000


@dataclasses.dataclass(frozen=True)
class Plan:
    config: Config
    points: list[Point]
    jobs: list["Job"]  # the first round of each point
    resolver: AgentResolver
    places: Places
    modules: dict[str, Module]  # the user's own
    kept: dict[str, Path]  # the config's `keep`
    texts: list[str]  # the values in its tables and lists, any of which may name a file
    reads: Reads


@contextlib.contextmanager
def planned(source: Source, overrides: Overrides = (), out: Path | None = None) -> Iterator[Plan]:
    """Plan a run. In this context the config's modules import and its relative paths resolve."""
    places = places_of(source, out)
    config = read_config(source, overrides, functools.partial(_parse_for, out), places)
    where = "config" if isinstance(source, Mapping) else find_config(source)
    named = named_in(config.model_dump(exclude={"title", "description", "training", "ranges"}))
    named += named_in(config.model_dump(include={"training", "ranges"}), perhaps=True)
    modules = users_modules(named, places.roots, bool(places.copies))
    keys = config.model_dump(exclude={"rules", "keep"}).values()
    texts = texts_in([value for value in keys if not isinstance(value, str)])
    with contextlib.ExitStack() as stack:
        stack.enter_context(importing(modules))
        try:
            stack.enter_context(contextlib.chdir(places.working_folder(texts, config.keep)))
            reads = stack.enter_context(watching())
            found, kept = points(config), {name: places.kept(name) for name in config.keep}
            if out and _was_begun_before_format_3(out):
                found = [dataclasses.replace(own, begun_before_format_3=True) for own in found]
            resolver = AgentResolver((point.config for point in found), places)
            resolver.check_names()
            jobs = [_job(point, resolver) for point in found]
            shards = sum(len(job.shards()) for job in jobs)
            if shards > MAX_SHARDS:
                raise ValueError(
                    f"games: {shards:,} shards of work are past the limit of {MAX_SHARDS:,}"
                )
        except ValueError as error:
            raise ValueError(f"{where}: {error}") from None
        yield Plan(config, found, jobs, resolver, places, modules, kept, texts, reads)


def _parse_for(out: Path | None, data: dict[str, Any]) -> Config:
    """A run folder keeps its seed of fresh deals, unless it is given another number."""
    config, given = parse_config(data), data.get("fresh_seed")
    if out and isinstance(config, TaskConfig) and (given is None or is_drawn(given)):
        with contextlib.suppress(ValueError, OSError, KeyError):
            return parse_config(data | {"fresh_seed": read_toml(out / CONFIG_FILE)["fresh_seed"]})
    return config


def _was_begun_before_format_3(out: Path) -> bool:
    with contextlib.suppress(ValueError, OSError):  # opening the folder will say what is wrong
        record = read_record(out, RUN)
        begun_in: int = record.get("begun_in_format") or record["format"]
        return begun_in < 3
    return False


def make_plan(source: Source, overrides: Overrides = ()) -> Plan:
    with planned(source, overrides) as plan:
        return plan


def _job(point: Point, resolver: AgentResolver) -> "Job":
    kind = KINDS[point.config.kind].job
    try:
        return kind(point, resolver)
    except ValueError as error:
        at = "".join(f" at {name} = {value}" for name, value in point.labels.items())
        raise ValueError(f"{kind.blames or point.config.kind}{at}: {error}") from None


def dry_run(config: Source, *, overrides: Overrides = ()) -> dict[str, Any]:
    """Check a config as `run` would, and list its work. Nothing is played or written.

    Args:
        config: A TOML file, a run folder, the name of a study, or a dict of the same keys.
        overrides: Keys to change, as for `run`.

    Returns:
        "config", with every default filled in, and "work": for each point of the sweep its swept
        keys, and its "rules", "work" and "shards".

    Example:
        >>> from war_env import experiments
        >>> config = {"agents": ["counter"], "games": 500, "sweep": {"face_down": [1, 3]}}
        >>> [(each["face_down"], each["work"]) for each in experiments.dry_run(config)["work"]]
        [('1', '1 x 500 games'), ('3', '1 x 500 games')]
    """
    plan = make_plan(config, overrides)
    work = [
        {
            **point.labels,
            "rules": ruleset.describe(point.rules),
            "work": job.describe(),
            "shards": len(job.shards()),
        }
        for point, job in zip(plan.points, plan.jobs, strict=True)
    ]
    return {"config": plan.config.resolved(), "work": work}
