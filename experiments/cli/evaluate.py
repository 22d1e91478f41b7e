"""`war evaluate`"""

from typing import Annotated

import typer

from war_env.experiments.cli import options
from war_env.experiments.cli.output import print_json, working
from war_env.experiments.evaluation.tables import print_blocks
from war_env.experiments.evaluation.tasks import registry
from war_env.experiments.evaluation.tasks.task import check_fresh_seed

_NAMES = ", ".join(dict.fromkeys(task.name for task in registry.TASKS))


def command(
    agent: Annotated[str, typer.Argument(help="A name, folder, module:Class or mixture.")],
    task: Annotated[
        str, typer.Option(help=f"One of {_NAMES}; or with its version, as in cards-v1.")
    ] = "classic",
    seed: Annotated[
        str | None,
        typer.Option(
            metavar="N",
            help="Score it on fresh deals too, and flag a gap. 'random' draws a seed.",
        ),
    ] = None,
    quick: Annotated[
        bool, typer.Option("--quick", help="A check on a few of the games; not to be reported.")
    ] = False,
    exploit: Annotated[
        bool, typer.Option(help="On secret, also find how much can be won from the agent.")
    ] = True,
    controls: Annotated[
        bool,
        typer.Option(
            help="Also score it on the task's deals if there is a seed, and with forget=true if it "
            "is recurrent."
        ),
    ] = True,
    threads: options.Threads = None,
    as_json: options.AsJson = False,
) -> None:
    """Score an agent on a frozen task: by its wins against a ladder, or its exploitability."""
    chosen, fresh_seed = registry.task(task), check_fresh_seed(seed)
    from war_env.experiments.evaluation.tasks.result import evaluation_blocks
    from war_env.experiments.evaluation.tasks.scoring import evaluate

    with working("evaluating") as report:
        found = evaluate(
            agent,
            chosen,
            seed=fresh_seed,
            quick=quick,
            exploit=exploit,
            controls=controls,
            threads=threads,
            progress=report,
        )
    if as_json:
        print_json(found.to_dict())
    else:
        print_blocks(*evaluation_blocks(found))
