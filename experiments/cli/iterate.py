"""`war iterate`"""

from pathlib import Path
from typing import Annotated

import typer

from war_env import agents
from war_env.experiments.cli import options
from war_env.experiments.cli.output import print_json, working
from war_env.ruleset import Rules
from war_env.support import checks


@options.with_rules()
def command(
    rules: Rules,
    out: Annotated[Path, typer.Option(help="The network's file.")] = Path("expert.npz"),
    decisions: Annotated[int, options.count_option("How many to learn from.")] = 1_000_000,
    start: Annotated[
        str | None, typer.Option(help="Go on from this file, or from a preset's network.")
    ] = None,
    learning_rate: Annotated[float, typer.Option(help="At the start; it falls to zero.")] = 0.002,
    seed: options.Seed = 0,
    as_json: options.AsJson = False,
) -> None:
    """Make a network for expert and master. The same command goes on if it is stopped."""
    from war_env.agents.training.train import command_line

    with working(f"iterating {out}") as report:
        agents.iterate(rules, out, decisions, start, learning_rate, seed, report)
    names = {name: f"{name}:weights={out}" for name in ("expert", "master")}
    if as_json:
        print_json(names)
        return
    again = command_line("compare", rules, [names["expert"], "counter", "random"])
    print(checks.printable(f"It plays as {' and '.join(names.values())}. Measure it:\n  {again}"))
