"""From a config to a finished run folder."""

import contextlib
import functools
import itertools
from collections.abc import Iterator
from pathlib import Path

from war_env.experiments.configs.config import CONFIG_FILE, Config
from war_env.experiments.configs.entrants import anywhere
from war_env.experiments.configs.reading import Overrides, Source, places_of, read_config
from war_env.experiments.kinds import parse_config
from war_env.experiments.kinds.job import Row
from war_env.experiments.measures.matches import Progress
from war_env.experiments.report import write_report
from war_env.experiments.report.files import CSV_FILE, write_results
from war_env.experiments.runs.folder import write_config, write_description
from war_env.experiments.runs.inputs import Inputs
from war_env.experiments.runs.local import run_here
from war_env.experiments.runs.origin import Origin, changes
from war_env.experiments.runs.plan import Plan, planned
from war_env.experiments.runs.rounds import run_rounds
from war_env.experiments.runs.task import Workers
from war_env.support import checks, files
from war_env.support.folders import claim
from war_env.support.threads import MAX_THREADS, check_threads

BEST = "best"  # the name of the config that a tuning leaves


def run(
    config: Source,
    out: files.PathLike,
    *,
    overrides: Overrides = (),
    workers: int | None = None,
    ray: str | None = None,
    progress: Progress = lambda done, total: None,
) -> Path:
    """Run an experiment into a folder, or go on with it there. Returns the path of results.csv.

    That has one measurement a row: the swept keys, then agent, against, seed, measure, value, low,
    high and n. report.html lies beside it.

    Args:
        config: A TOML file, a run folder, the name of a study, or a dict. Its keys are `kind`
            ("tournament", "statistics", "solve", "training", "methods" or "tuning"), `preset`,
            `rules`, `agents`, `against`, `games`, `seed`, `sweep`, `cases`, `keep`, `title` and
            `description`; for training `trainer`, `seeds`, `training` and `methods`; and for
            tuning `ranges`, `trials`, `at_once`, `score` and `prune`. A run folder brings the code
            of its agents and trainer, which is run.
        out: A folder that is new, empty, or holds this same run.
        overrides: Keys to change, as a dict or a list of "key=value". Dots reach into tables.
        workers: Cores to use; by default all. They change no result.
        ray: "local" for a private Ray, or "auto" or "HOST:PORT" for your cluster.
        progress: Called with the shards done, and the number of those planned so far.

    Example:
        >>> from war_env import experiments
        >>> config = {"preset": "mini", "agents": ["counter"], "sweep": {"face_down": [0, 1]}}
        >>> results = experiments.run(config, "runs/face_down", overrides={"games": 100})
        >>> results.read_text().splitlines()[0]
        'face_down,agent,against,seed,measure,value,low,high,n'
    """
    if workers is not None:
        checks.whole_number("workers", workers, 1, MAX_THREADS)
    if ray is not None:
        checks.require_extra("ray", "cluster")
    whole_path = Path(out).absolute()
    with planned(config, overrides, whole_path) as plan:
        folder = whole_path if plan.places.working_folder else Path(out)
        with claim(folder, CONFIG_FILE, functools.partial(_is_this_run, plan.config)):
            inputs = Inputs.of(plan, folder)
            origin = Origin.of(inputs)
            write_description(folder, inputs, origin)
            stamps = [origin.stamp(point) for point in plan.points]
            with _workers(folder, inputs, workers, ray) as at_work:
                rows = run_rounds(plan.jobs, stamps, folder, at_work, progress)
            _conclude(folder, plan, rows)
    return Path(out) / CSV_FILE


def _is_this_run(config: Config, path: Path) -> bool:
    stored = read_config(path, (), parse_config, places_of(path, None))
    if changed := changes(anywhere(stored), anywhere(config)):
        raise ValueError(
            f"{path.parent} holds a run with other settings ({changed}); choose another --out"
        )
    return True


def _conclude(folder: Path, plan: Plan, rows: list[Row]) -> None:
    rows = sorted([*rows, *plan.jobs[0].across(plan.points, rows)], key=lambda row: row["point"])
    for point, own in itertools.groupby(rows, lambda row: row["point"]):
        if best := plan.jobs[point].best_config(list(own)):
            name = BEST if len(plan.points) == 1 else f"{BEST}-point{point}"
            write_config(folder / f"{name}.toml", best)
    write_results(folder, plan.config, [point.labels for point in plan.points], rows)
    write_report(folder)


@contextlib.contextmanager
def _workers(
    folder: Path, inputs: Inputs, count: int | None, address: str | None
) -> Iterator[Workers]:
    if address is None:
        yield functools.partial(run_here, folder, check_threads(count))
        return
    from war_env.experiments.runs.cluster import connected, run_on_ray
    from war_env.experiments.runs.luggage import Luggage

    with contextlib.ExitStack() as stack:
        # Only when there is work, and then once for all rounds.
        ray = functools.cache(lambda: stack.enter_context(connected(address, count)))
        luggage = functools.cache(lambda: ray().put(Luggage.of(inputs)))
        yield lambda tasks: run_on_ray(ray(), folder, count, inputs, luggage(), tasks)
