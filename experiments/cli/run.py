"""`war run` and `war report`"""

from pathlib import Path
from typing import Annotated

import typer

from war_env import experiments, ruleset
from war_env.experiments.cli import options
from war_env.experiments.cli.output import print_json, working
from war_env.experiments.runs.folder import CONFIG_FILE
from war_env.experiments.runs.runner import Plan, make_plan
from war_env.experiments.tables import print_table


def command(
    config: Annotated[str, typer.Argument(help="A TOML file, a run folder, or a study's name.")],
    out: Annotated[
        Path | None, typer.Option(help="By default runs/NAME, or the given run folder.")
    ] = None,
    workers: Annotated[int | None, options.count_option("Cores to use; by default all.")] = None,
    overrides: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Change a key of the config."),
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check it and list the work.")] = False,
    ray: Annotated[str | None, typer.Option(help="'local', or a Ray cluster's address.")] = None,
    as_json: options.AsJson = False,
) -> None:
    """Run an experiment from a config. The same command goes on with a run that was stopped."""
    if dry_run:
        with working("checking"):
            plan = make_plan(config, overrides or [])
        _list_work(plan, as_json)
        return
    is_run_folder = (Path(config) / CONFIG_FILE).is_file()
    folder = out or (Path(config) if is_run_folder else Path("runs", Path(config).stem))
    with working("shards") as report:
        results = experiments.run(
            config, folder, overrides=overrides or [], workers=workers, ray=ray, progress=report
        )
    written = {"results": str(results), "report": str(folder / "report.html")}
    if as_json:
        print_json(written)
    else:
        print(*written.values(), sep="\n")


def _list_work(plan: Plan, as_json: bool) -> None:
    work = [
        {
            **point.labels,
            "rules": ruleset.describe(point.rules),
            "work": job.describe(),
            "shards": len(job.shards()),
        }
        for point, job in zip(plan.points, plan.jobs, strict=True)
    ]
    if as_json:
        print_json({"config": plan.config.resolved(), "work": work})
    else:
        rows = [list(map(str, line.values())) for line in work]
        print_table(plan.config.title, list(work[0]), rows, len(work[0]) - 1)


def report_command(run: Annotated[Path, typer.Argument(help="A run folder.")]) -> None:
    """Draw a run's report and plots again, from its stored results."""
    print(experiments.write_report(run))
