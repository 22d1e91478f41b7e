"""From a checked plan to a finished run folder."""

import contextlib
import functools
import itertools
from collections.abc import Iterator
from pathlib import Path

from war_env.experiments.configs.config import CONFIG_FILE, Config
from war_env.experiments.configs.entrants import anywhere
from war_env.experiments.configs.reading import places_of, read_config
from war_env.experiments.kinds import parse_config
from war_env.experiments.kinds.job import Row
from war_env.experiments.measures.matches import Progress
from war_env.experiments.report import write_report
from war_env.experiments.report.files import write_results
from war_env.experiments.runs.folder import write_config, write_description
from war_env.experiments.runs.inputs import Inputs
from war_env.experiments.runs.local import run_here
from war_env.experiments.runs.origin import Origin, changes
from war_env.experiments.runs.plan import Plan
from war_env.experiments.runs.rounds import run_rounds
from war_env.experiments.runs.task import Workers
from war_env.support.folders import claim
from war_env.support.threads import check_threads

BEST = "best"  # the name of the config that a tuning leaves


def carry_out(
    plan: Plan, folder: Path, workers: int | None, ray: str | None, progress: Progress
) -> None:
    with claim(folder, CONFIG_FILE, functools.partial(_is_this_run, plan.config)):
        inputs = Inputs.of(plan, folder)
        origin = Origin.of(inputs)
        write_description(folder, inputs, origin)
        stamps = [origin.stamp(point) for point in plan.points]
        with _workers(folder, inputs, workers, ray) as at_work:
            rows = run_rounds(plan.jobs, stamps, folder, at_work, progress)
        _conclude(folder, plan, rows)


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
    write_report(folder, vector=False)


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
