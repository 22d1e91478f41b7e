"""`war compare`"""

from typing import Annotated

import typer

from war_env.experiments.cli import options
from war_env.experiments.cli.output import print_json, working
from war_env.experiments.cli.replay import save_game
from war_env.experiments.evaluation.measures.sizes import COMPARISON_GAMES
from war_env.experiments.evaluation.tables import print_blocks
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
    games: Annotated[int, options.count_option("Games in each match-up.")] = COMPARISON_GAMES,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    match_ups: Annotated[
        bool, typer.Option("--match-ups", help="Also list every match-up, and shorten nothing.")
    ] = False,
    latex: Annotated[bool, typer.Option("--latex", help="Print the tables as LaTeX.")] = False,
    as_json: options.AsJson = False,
    save_replay: options.SaveReplay = None,
    index: Annotated[int, options.count_option("A game, from 0 through the match-ups.")] = 0,
) -> None:
    """Play a round robin on shared deals, with the seats rotated."""
    options.check_replay_options(save_replay, index)
    if latex and as_json:
        raise ValueError("choose one of --latex and --json")
    if save_replay and (latex or match_ups):
        raise ValueError("--save-replay plays one game, so it has no --match-ups or --latex")
    from war_env.experiments.evaluation.measures import comparison

    if save_replay:
        with working("games"):
            matches = comparison.plan(rules, agents, games, seed)
        checks.whole_number("--index", index, 0, games * len(matches.pairs) - 1)
        table, deal = matches.locate(index)
        save_game(rules, table, seed, None, deal, save_replay, as_json)
        return
    with working("games") as report:
        result = comparison.compare(rules, agents, games, seed, threads, progress=report)
    if as_json:
        print_json(result.to_dict())
    elif latex:
        print(result.to_latex(match_ups), end="")
    else:
        print_blocks(*comparison.comparison_blocks(result, match_ups))
