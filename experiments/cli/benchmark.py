"""`war benchmark`"""

from pathlib import Path
from typing import Annotated

import typer

from war_env import experiments
from war_env.experiments import Contest, Figure
from war_env.experiments.benchmarks import DEFAULT_ROUNDS, GROUPS, SLOW_GROUPS
from war_env.experiments.cli import options
from war_env.experiments.cli.output import print_json, working
from war_env.experiments.evaluation.tables import Table, print_blocks

_VERDICTS = {True: "met", False: "MISSED", None: ""}


def command(
    groups: Annotated[
        list[str] | None,
        typer.Argument(
            help=f"Of {', '.join(GROUPS)}, or all. By default not {', '.join(SLOW_GROUPS)}."
        ),
    ] = None,
    c_baseline: Annotated[
        Path | None, typer.Option(help="A C program in place of ours; see docs/benchmarks.md.")
    ] = None,
    as_json: options.AsJson = False,
    against: Annotated[
        Path | None,
        typer.Option(
            metavar="FOLDER_OR_PYTHON", help="Take turns with the war-env that is installed there."
        ),
    ] = None,
    rounds: Annotated[
        int | None, options.count_option(f"Turns for each copy; by default {DEFAULT_ROUNDS}.")
    ] = None,
) -> None:
    """Measure speed and memory beside peers, in one run. Keep the machine idle."""
    if against:
        with working("benchmarks") as report:
            contests = experiments.benchmark_against(
                against,
                groups or [],
                rounds=DEFAULT_ROUNDS if rounds is None else rounds,
                c_baseline=c_baseline,
                progress=report,
            )
        _print_contests(contests, against, as_json)
        return
    if rounds is not None:
        raise ValueError("--rounds needs --against")
    with working("benchmarks") as report:
        figures = experiments.benchmark(groups or [], c_baseline=c_baseline, progress=report)
    if as_json:
        print_json([{**vars(figure), "met": figure.met} for figure in figures])
    else:
        header = ["what", "measured", "target", "", "detail"]
        rows = [_cells(figure) for figure in figures]
        print_blocks(Table("Benchmarks", header, rows, text_columns=5))


def _rounded(value: float | None, unit: str = "") -> str:
    return "" if value is None else f"{float(f'{value:.3g}'):,g}{unit}"


def _cells(figure: Figure) -> list[str]:
    bounds = {"at least": figure.at_least, "under": figure.under}
    target = "".join(f"{word} {_rounded(at, figure.unit)}" for word, at in bounds.items() if at)
    measured = _rounded(figure.value, figure.unit) or "skipped"
    return [figure.what, measured, target, _VERDICTS[figure.met], figure.detail]


def _print_contests(contests: list[Contest], against: Path, as_json: bool) -> None:
    if as_json:
        print_json([{**vars(each), "worse": each.worse, "met": each.met} for each in contests])
        return
    rows = [
        [
            *(each.what, _rounded(each.ours, each.unit), _rounded(each.theirs, each.unit)),
            *(_rounded(ratio) for ratio in (each.ratio, each.low, each.high, each.at_least)),
            "WORSE" if each.worse else _VERDICTS[each.met],
        ]
        for each in contests
    ]
    header = ["what", "this", "other", "ratio", "lowest", "highest", "target", ""]
    print_blocks(Table(f"Against {against}; over 1, this copy is better", header, rows))
