"""`war run` and `war report`"""

import shlex
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from war_env import experiments
from war_env.experiments.cli import options
from war_env.experiments.cli.output import print_json, working
from war_env.experiments.evaluation.tables import Table, one_line, print_blocks


def command(
    config: Annotated[str, typer.Argument(help="A TOML file, a run folder, or a study's name.")],
    out: Annotated[
        Path | None, typer.Option(help="By default runs/NAME, or the given run folder.")
    ] = None,
    workers: options.Workers = None,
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
            plan = experiments.dry_run(config, overrides=overrides or [])
        print_json(plan) if as_json else _print_work(plan["config"]["title"], plan["work"])
        return
    from war_env.experiments.runs.config.keys import CONFIG_FILE
    from war_env.experiments.runs.config.places import RUN

    is_run_folder = (own := Path(config, CONFIG_FILE)).is_file()
    is_its_own_out = is_run_folder and (out or Path(config)).resolve() == Path(config).resolve()
    if is_its_own_out and not Path(config, RUN.marker).is_file():
        raise ValueError(
            f"{config} is a folder of yours and not of a run, so nothing is written there; "
            f"run its config with: war run {shlex.quote(str(own))}"
        )
    folder = out or (Path(config) if is_run_folder else Path("runs", Path(config).stem))
    with working("shards") as report:
        results = experiments.run(
            config, folder, overrides=overrides or [], workers=workers, ray=ray, progress=report
        )
    from war_env.experiments.runs.execution import BEST
    from war_env.experiments.runs.report.results import PAGE_FILE
    from war_env.experiments.runs.shards import RESULT
    from war_env.policy.registry import DESCRIPTION_FILE

    written = {"results": str(results), "report": str(folder / PAGE_FILE)}
    written |= {path.stem: str(path) for path in sorted(folder.glob(f"{BEST}*.toml"))}
    written |= {path.name: str(path) for path in sorted(folder.glob(f"{RESULT}*"))}
    written |= {"agent": str(folder)} if (folder / DESCRIPTION_FILE).is_file() else {}
    if as_json:
        print_json(written)
    else:
        _print_scores(folder)
        print(*map(one_line, written.values()), sep="\n")


def _print_scores(folder: Path) -> None:
    """Show a task's scores on standard error, since scripts read the paths from standard output."""
    from war_env.experiments.evaluation.tasks.leaderboard import score_table
    from war_env.experiments.runs.report.results import StoredResults, read_results
    from war_env.experiments.runs.report.scores import entries_of, with_published

    for task, entries in with_published(entries_of(StoredResults(read_results(folder)))).items():
        print(score_table(f"Scores on {task}", entries).to_text(), end="\n\n", file=sys.stderr)


def _print_work(title: str, work: list[dict[str, Any]]) -> None:
    rows = [list(map(str, line.values())) for line in work]
    print_blocks(Table(title, list(work[0]), rows, len(work[0]) - 1))


def report_command(run: Annotated[Path, typer.Argument(help="A run folder.")]) -> None:
    """Draw a run's report again. Its plots also come as SVG and PDF, and its tables as LaTeX."""
    print(one_line(str(experiments.write_report(run))))
