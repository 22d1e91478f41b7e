"""`war evaluate`"""

from typing import Annotated

import typer

from war_env.experiments.cli import options
from war_env.experiments.cli.output import print_json, working
from war_env.experiments.evaluation.tables import print_blocks
from war_env.experiments.evaluation.tasks import registry

_NAMES = ", ".join(dict.fromkeys(task.name for task in registry.TASKS))


def command(
    agent: Annotated[str, typer.Argument(help="A name, folder, module:Class or mixture.")],
    task: Annotated[
        str, typer.Option(help=f"One of {_NAMES}; or with its version, as in cards-v1.")
    ] = "classic",
    quick: Annotated[
        bool, typer.Option("--quick", help="A check on a few of the games; not to be reported.")
    ] = False,
    exploit: Annotated[
        bool, typer.Option(help="On secret, also find how much can be won from the agent.")
    ] = True,
    threads: options.Threads = None,
    as_json: options.AsJson = False,
) -> None:
    """Score an agent on a frozen task: by its wins against a ladder, or its exploitability."""
    chosen = registry.task(task)
    from war_env.experiments.evaluation.tasks.ladder import evaluate
    from war_env.experiments.evaluation.tasks.result import evaluation_blocks

    with working("evaluating") as report:
        found = evaluate(
            agent, chosen, quick=quick, exploit=exploit, threads=threads, progress=report
        )
    if as_json:
        print_json(found.to_dict())
    else:
        print_blocks(*evaluation_blocks(found))
