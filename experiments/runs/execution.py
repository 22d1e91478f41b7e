"""From a checked plan to a finished run folder, on this machine's cores or on Ray."""

import contextlib
import functools
import itertools
import os
import pickle
from collections.abc import Iterator
from pathlib import Path

from war_env.experiments.evaluation.measures.matches import Progress
from war_env.experiments.runs import provenance
from war_env.experiments.runs.config.places import INPUTS, MODULES, RUN
from war_env.experiments.runs.inputs import Inputs
from war_env.experiments.runs.kinds.job import Row, Stored
from war_env.experiments.runs.plan import Plan
from war_env.experiments.runs.report.page import write_page
from war_env.experiments.runs.report.results import write_results
from war_env.experiments.runs.shards import (
    Done,
    Failure,
    Shard,
    Workers,
    run_rounds,
    shard_folder,
    write_config,
)
from war_env.experiments.runs.workers import worker_pool
from war_env.support.modules import Module, importing
from war_env.support.reads import watching
from war_env.support.rundir import READS_LOG, RunDir
from war_env.support.threads import as_finished, check_threads

BEST = "best"  # the name of the config that a tuning leaves

_DIED = (
    "a training process died, perhaps for lack of memory; "
    "run this again to resume, with fewer --workers if it happens again"
)


def execute(
    plan: Plan, folder: Path, workers: int | None, ray: str | None, progress: Progress
) -> None:
    with RunDir.open(folder, RUN) as run:
        provenance.begin(run, inputs := Inputs(plan, folder))
        stamps = [provenance.stamp(run, point) for point in plan.points]
        with (
            _within_own_copies(run, plan),
            provenance.noting_changed_variables(plan),
            _workers(run, inputs, workers, ray) as at_work,
        ):
            rows = run_rounds(plan.jobs, stamps, run, at_work, progress)
        run.require_steady_inputs()
        _conclude(run, plan, rows)
        inputs.warn_of_uncopied(run)
        if plan.places.copies:
            provenance.warn_of_changes_since(plan.places.copies, run)


@contextlib.contextmanager
def _within_own_copies(run: RunDir, plan: Plan) -> Iterator[None]:
    """A rerun's code is to write nothing into the folder that it is repeated from."""
    source, own = plan.places.copies, run.path.absolute() / INPUTS / MODULES
    in_source = source is not None and Path.cwd() == source / INPUTS / MODULES
    is_whole = all(Path(own, name).exists() for name in plan.texts if os.path.exists(name))
    with contextlib.chdir(own if in_source and own.is_dir() and is_whole else Path.cwd()):
        yield


def _conclude(run: RunDir, plan: Plan, rows: list[Row]) -> None:
    rows = sorted([*rows, *plan.jobs[0].across(plan.points, rows)], key=lambda row: row["point"])
    for point, own in itertools.groupby(rows, lambda row: row["point"]):
        if best := plan.jobs[point].best_config(list(own)):
            name = BEST if len(plan.points) == 1 else f"{BEST}-point{point}"
            write_config(run, f"{name}.toml", best)
    write_results(run, plan.config, [point.labels for point in plan.points], rows)
    # Those that `war report` has added must not fall behind, as when fresh deals are added.
    write_page(run, vector=any(run.path.glob("plots/*.svg")))


@contextlib.contextmanager
def _workers(
    run: RunDir, inputs: Inputs, count: int | None, address: str | None
) -> Iterator[Workers]:
    if address is None:
        yield functools.partial(run_here, run, inputs.plan.modules, check_threads(count))
        return
    from war_env.experiments.runs.cluster import InputBundle, connected, run_on_ray

    with contextlib.ExitStack() as stack:
        # Only when there is work, and then once for all rounds.
        ray = functools.cache(lambda: stack.enter_context(connected(address, count)))
        bundle = functools.cache(lambda: ray().put(InputBundle.of(inputs)))
        yield lambda shards: run_on_ray(ray(), run, count, inputs, bundle(), shards)


def run_here(run: RunDir, modules: dict[str, Module], workers: int, shards: list[Shard]) -> Done:
    if workers == 1 or not any(shard.job.trains for shard in shards):
        for shard in shards:
            yield shard, shard.do(workers, shard_folder(run, shard))
        return
    import cloudpickle

    # As bytes, so that a shard that a worker cannot load gives its own error and no broken pool.
    parcels = [cloudpickle.dumps((shard, shard_folder(run, shard))) for shard in shards]
    in_worker = functools.partial(_in_worker, modules, run.path / READS_LOG)
    with worker_pool(min(workers, len(shards)), _DIED) as pool:
        for place, result in as_finished(pool, in_worker, parcels):
            yield shards[place], result


def _in_worker(modules: dict[str, Module], log: Path, parcel: bytes) -> Stored | Failure:
    shard: Shard
    with importing(modules), watching() as reads:
        reads.log_to(log)
        shard, folder = pickle.loads(parcel)
        return shard.do(1, folder)
