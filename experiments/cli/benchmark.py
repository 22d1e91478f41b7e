"""`war benchmark`"""

from pathlib import Path
from typing import Annotated

import typer

from war_env import checks
from war_env.experiments.benchmarks import GROUPS, SLOW_GROUPS, run_group
from war_env.experiments.cli import options
from war_env.experiments.cli.output import print_json, working
from war_env.experiments.tables import print_table


def command(
    groups: Annotated[
        list[str] | None,
        typer.Argument(
            help=f"Of {', '.join(GROUPS)}, or all. By default not {', '.join(SLOW_GROUPS)}."
        ),
    ] = None,
    c_baseline: Annotated[
        Path | None, typer.Option(help="A C program to compare with; see docs/benchmarks.md.")
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Measure speed and memory beside peers, in one run. Keep the machine idle."""
    chosen = [checks.one_of("benchmark", group, [*GROUPS, "all"]) for group in groups or []]
    chosen = (
        list(GROUPS) if "all" in chosen else chosen or [g for g in GROUPS if g not in SLOW_GROUPS]
    )
    if c_baseline and not c_baseline.is_file():
        raise ValueError(f"--c-baseline: there is no file {c_baseline}")
    figures = []
    with working("benchmarks") as report:
        for done, group in enumerate(chosen):
            report(done, len(chosen), group)
            figures += run_group(group, c_baseline)
    if as_json:
        print_json([{**vars(figure), "met": figure.met} for figure in figures])
    else:
        rows = [figure.cells() for figure in figures]
        print_table("Benchmarks", ["what", "measured", "target", "", "detail"], rows, 5)
