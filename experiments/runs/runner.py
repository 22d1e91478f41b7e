"""From a config to a finished run folder."""

import dataclasses
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from war_env import checks, files
from war_env.experiments.configs.config import Config, find_config, read_config
from war_env.experiments.configs.entrants import Entrants
from war_env.experiments.configs.sweeps import Point, points
from war_env.experiments.kinds.job import JOBS, Job, Stored, Task
from war_env.experiments.report import write_report
from war_env.experiments.runs import folder as stored
from war_env.experiments.runs.local import run_here
from war_env.experiments.runs.origin import Origin, changes
from war_env.folders import claim
from war_env.threads import MAX_THREADS, check_threads

MAX_SHARDS = 100_000

Source = files.PathLike | Mapping[str, Any]
Overrides = Mapping[str, Any] | Sequence[str]


@dataclasses.dataclass(frozen=True)
class Plan:
    config: Config
    points: list[Point]
    jobs: list[Job]
    entrants: Entrants

    def tasks(self, point: int, origin: Origin) -> list[Task]:
        job, stamp = self.jobs[point], origin.stamp(self.points[point])
        return [Task(point, job, shard, stamp) for shard in job.shards()]


def make_plan(source: Source, overrides: Overrides = ()) -> Plan:
    """Check all of a config, down to its agents, without starting any work."""
    config = read_config(source, overrides)
    where = "config" if isinstance(source, Mapping) else find_config(source)
    try:
        if config.against and config.kind in ("statistics", "solve"):
            raise ValueError(f'against: kind = "{config.kind}" has no use for it')
        if config.agents and config.kind == "training":
            raise ValueError('agents: with kind = "training", name the opponents in `against`')
        found = points(config)
        entrants = Entrants(found)
        jobs = [_job(config, point, entrants) for point in found]
        shards = sum(len(job.shards()) for job in jobs)
        if shards > MAX_SHARDS:
            raise ValueError(
                f"games: {shards:,} shards of work are past the limit of {MAX_SHARDS:,}"
            )
        return Plan(config, found, jobs, entrants)
    except ValueError as error:
        raise ValueError(f"{where}: {error}") from None


def _job(config: Config, point: Point, entrants: Entrants) -> Job:
    try:
        return JOBS[config.kind](config, point, entrants)
    except ValueError as error:
        key = config.kind if config.kind in ("training", "solve") else "agents"
        at = "".join(f" at {name} = {value}" for name, value in point.labels.items())
        raise ValueError(f"{key}{at}: {error}") from None


def run(
    config: Source,
    out: files.PathLike,
    *,
    overrides: Overrides = (),
    workers: int | None = None,
    ray: str | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Path:
    """Run a config into the folder `out`, or resume it there. Returns the path of results.csv.

    `config` is a file, the name of a study, or a dict. `ray` is "local" or a cluster's address.
    """
    if workers is not None:
        checks.whole_number("workers", workers, 1, MAX_THREADS)
    if ray is not None:
        checks.require_extra("ray", "cluster")
    plan, folder = make_plan(config, overrides), Path(out)

    def is_this_run(path: Path) -> bool:
        if changed := changes(read_config(path), plan.config):
            raise ValueError(
                f"{folder} holds a run with other settings ({changed}); choose another --out"
            )
        return True

    with claim(folder, stored.CONFIG_FILE, is_this_run):
        origin = Origin.of(plan.config, plan.points, plan.entrants)
        stored.write_description(folder, plan.config, origin)
        by_point = [plan.tasks(point, origin) for point in range(len(plan.jobs))]
        tasks = [task for own in by_point for task in own]
        missing = [task for task in tasks if stored.read_shard(folder, task) is None]
        done = len(tasks) - len(missing)
        progress(done, len(tasks))
        for task, result in _do(missing, folder, workers, ray) if missing else ():
            stored.write_shard(folder, task, result)
            done += 1
            progress(done, len(tasks))
        rows = [
            {"point": point, **row}
            for point, job in enumerate(plan.jobs)
            for row in job.rows(stored.read_shard(folder, task) or {} for task in by_point[point])
        ]
        stored.write_results(folder, plan.config, [point.labels for point in plan.points], rows)
        write_report(folder)
    return folder / "results.csv"


def _do(
    tasks: list[Task], folder: Path, workers: int | None, ray: str | None
) -> Iterator[tuple[Task, Stored]]:
    if ray is None:
        return run_here(tasks, folder, check_threads(workers), tasks[0].job.trains)
    from war_env.experiments.runs.cluster import run_on_ray

    return run_on_ray(tasks, folder, workers, ray)
