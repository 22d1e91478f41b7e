"""Running a config: it is checked first, and then carried out."""

from collections.abc import Callable
from pathlib import Path

from war_env.experiments.runs.config.reading import Overrides, Source
from war_env.experiments.runs.plan import planned
from war_env.support import checks, files
from war_env.support.threads import check_threads


def run(
    config: Source,
    out: files.PathLike,
    *,
    overrides: Overrides = (),
    workers: int | None = None,
    ray: str | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Path:
    """Run an experiment into a folder, or go on with it there. Returns the path of results.csv.

    That has one measurement a row: the swept keys, then agent, against, seed, measure, value, low,
    high and n. report.html lies beside it.

    Args:
        config: A TOML file, a run folder, the name of a study, or a dict. Its keys are `kind`
            ("tournament", "decisions", "statistics", "solve", "equilibrium", "training", "methods",
            "tuning", "league" or "task"), `preset`, `rules`, `agents`, `against`, `games`, `seed`,
            `sweep`, `cases`, `keep`, `title` and `description`; for an equilibrium `iterations`;
            for training `trainer`, `seeds`, `training` and `methods`; for tuning `ranges`,
            `trials`, `at_once`, `score` and `prune`; for a league `rounds` and `target`; and for a
            task `task`, `budget`, `track`, `method`, `fresh_seed`, `quick` and `exploit`. A run
            folder brings the code of its agents and trainer, which is run.
        out: A folder that is new, empty, or holds this same run.
        overrides: Keys to change, as a dict or a list of "key=value". Dots reach into tables.
        workers: Cores to use; by default all. They change no result.
        ray: "local" for a private Ray, or "auto" or "HOST:PORT" for your cluster. If this process
            is already connected to a Ray, it must be "auto" or that Ray's address. Ray chooses its
            network interface when it is imported. So "local" is refused after your own
            `import ray`, unless `RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER=0` was set before that.
        progress: Called with the shards done, and the number of those planned so far.

    Example:
        >>> from war_env import experiments
        >>> config = {"preset": "mini", "agents": ["counter"], "sweep": {"face_down": [0, 1]}}
        >>> results = experiments.run(config, "runs/face_down", overrides={"games": 100})
        >>> results.read_text().splitlines()[0]
        'face_down,agent,against,seed,measure,value,low,high,n'
    """
    if workers is not None:
        check_threads(workers, "workers")
    if ray is not None:
        checks.require_extra("ray", "cluster")
    whole_path, here = Path(out).absolute(), Path.cwd()
    with planned(config, overrides, whole_path) as plan:
        # Not before the config is checked, as these import the engine.
        from war_env.experiments.runs.execution import execute
        from war_env.experiments.runs.report.results import CSV_FILE

        moves = plan.places.copies or Path.cwd() != here
        execute(plan, whole_path if moves else Path(out), workers, ray, progress)
    return Path(out) / CSV_FILE
