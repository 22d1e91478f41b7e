"""`war census`"""

from pathlib import Path
from typing import Annotated

import typer

import war_env
from war_env.experiments.cli import options
from war_env.experiments.cli.output import print_json, working
from war_env.experiments.evaluation.tables import print_blocks
from war_env.ruleset import Rules
from war_env.support import checks


@options.with_rules("mini")
def command(
    rules: Rules,
    agents: Annotated[
        list[str],
        typer.Argument(help="One for each seat, or one for all. They must be deterministic."),
    ],
    threads: options.Threads = None,
    as_json: options.AsJson = False,
    save_replay: Annotated[Path | None, typer.Option(help="Save the longest game here.")] = None,
) -> None:
    """Count wins and endless games over every deal of a small deck."""
    if save_replay:
        options.check_replay_options(save_replay)
    from war_env.experiments.evaluation.measures.census import census, census_blocks

    with working("deals") as report:
        found = census(rules, agents if agents[1:] else agents[0], threads, progress=report)
    if as_json:
        print_json(found.to_dict())
    else:
        print_blocks(*census_blocks(found))
    if save_replay:
        if found.longest is None:
            raise ValueError("no game ends, so there is no longest one to save")
        war_env.save_replay(found.longest, save_replay)
        if not as_json:
            print(checks.printable(f"Saved it as {save_replay}"))
