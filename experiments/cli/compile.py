"""`war compile`"""

from typing import Annotated

import typer

from war_env.experiments.cli.output import working
from war_env.support import checks


def command(
    workers: Annotated[
        int | None, typer.Option(min=1, help="Processes; by default one for each core.")
    ] = None,
) -> None:
    """Fill the cache of compiled code, so that no later run waits."""
    from war_env.experiments.runs.compiling import compile_all

    with working("compiling") as report:
        folder = compile_all(workers, report)
    print(checks.printable(f"All is compiled, in {folder}"))
