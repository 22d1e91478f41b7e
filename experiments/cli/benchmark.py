"""`war benchmark`"""

from pathlib import Path
from typing import Annotated

import typer

from war_env import checks
from war_env.experiments.benchmarks import GROUPS, SLOW_GROUPS, run_group
from war_env.experiments.benchmarks.against import Contest, Copy, take_turns
from war_env.experiments.benchmarks.timing import rounded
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
    against: Annotated[
        Path | None,
        typer.Option(
            metavar="FOLDER_OR_PYTHON", help="Take turns with the war-env that is installed there."
        ),
    ] = None,
    rounds: Annotated[
        int | None, options.count_option("Turns for each copy; by default 4.")
    ] = None,
) -> None:
    """Measure speed and memory beside peers, in one run. Keep the machine idle."""
    chosen = [checks.one_of("benchmark", group, [*GROUPS, "all"]) for group in groups or []]
    chosen = (
        list(GROUPS) if "all" in chosen else chosen or [g for g in GROUPS if g not in SLOW_GROUPS]
    )
    if c_baseline and not c_baseline.is_file():
        raise ValueError(f"--c-baseline: there is no file {c_baseline}")
    if against:
        rounds = checks.whole_number("--rounds", 4 if rounds is None else rounds, 1)
        copies = Copy.this(), Copy.at(against)
        contests: list[Contest] = []
        with working("benchmarks") as report:
            for done, group in enumerate(chosen):
                report(done, len(chosen), group)
                contests += take_turns(group, *copies, rounds, c_baseline)
        _print_contests(contests, against, as_json)
        return
    if rounds is not None:
        raise ValueError("--rounds needs --against")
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


def _print_contests(contests: list[Contest], against: Path, as_json: bool) -> None:
    if as_json:
        print_json([{**vars(contest), "worse": contest.worse} for contest in contests])
        return
    rows = [
        [
            *(each.what, rounded(each.ours, each.unit), rounded(each.theirs, each.unit)),
            *(rounded(ratio) for ratio in (each.ratio, each.low, each.high)),
            "WORSE" if each.worse else "",
        ]
        for each in contests
    ]
    header = ["what", "this", "other", "ratio", "lowest", "highest", ""]
    print_table(f"Against {against}; over 1, this copy is better", header, rows, 1)
