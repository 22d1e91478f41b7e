"""`war compare`"""

from typing import Annotated

import typer

from war_env.experiments.cli import options
from war_env.experiments.cli.output import print_json, working
from war_env.experiments.cli.replay import save_game
from war_env.experiments.measures.sizes import COMPARISON_GAMES
from war_env.ruleset import Rules
from war_env.support import checks


@options.with_rules()
def command(
    rules: Rules,
    agents: Annotated[
        list[str] | None,
        typer.Argument(
            help="Names, folders or module:Class. By default the baselines and trained."
        ),
    ] = None,
    games: Annotated[int, options.count_option("Games in each row.")] = COMPARISON_GAMES,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    as_json: options.AsJson = False,
    save_replay: options.SaveReplay = None,
    index: Annotated[int, options.count_option("A game, counting from 0 down the rows.")] = 0,
) -> None:
    """Play a round robin on shared deals, with the seats rotated."""
    options.check_replay_options(save_replay, index)
    from war_env.experiments.measures import comparison

    if save_replay:
        with working("games"):
            matches = comparison.plan(rules, agents, games, seed)
        checks.whole_number("--index", index, 0, games * len(matches.pairs) - 1)
        table, deal = matches.locate(index)
        save_game(rules, table, seed, None, deal, save_replay, as_json)
        return
    with working("games") as report:
        result = comparison.compare(rules, agents, games, seed, threads, progress=report)
    print_json(result.to_dict()) if as_json else comparison.print_comparison(result)
