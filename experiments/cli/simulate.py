"""`war simulate`"""

from typing import Annotated

import typer

from war_env.experiments.cli import options
from war_env.experiments.cli.output import print_json, working
from war_env.experiments.cli.replay import save_game
from war_env.experiments.evaluation.measures.sizes import STATISTICS_GAMES
from war_env.experiments.evaluation.tables import print_blocks
from war_env.ruleset import Rules
from war_env.support import checks


@options.with_rules()
def command(
    rules: Rules,
    agents: Annotated[
        list[str] | None,
        typer.Argument(help="One for each seat, or one for all. By default random."),
    ] = None,
    games: Annotated[int, options.count_option("How many.")] = STATISTICS_GAMES,
    seed: options.Seed = 0,
    deal: options.DealText = None,
    threads: options.Threads = None,
    as_json: options.AsJson = False,
    save_replay: options.SaveReplay = None,
    index: Annotated[int, options.count_option("A game, counting from 0.")] = 0,
) -> None:
    """Play in fixed seats, and show lengths, wars and cycles."""
    options.check_replay_options(save_replay, index)
    from war_env.experiments.evaluation.measures.game_statistics import (
        SeriesPlan,
        game_statistics,
        statistics_blocks,
    )

    piles = options.given_deal(deal, rules)
    if save_replay:
        with working("games"):
            series = SeriesPlan.plan(rules, agents or [], games, seed, piles)
        checks.whole_number("--index", index, 0, games - 1)
        save_game(rules, series.agents, seed, piles, index, save_replay, as_json)
        return
    with working("games") as report:
        found = game_statistics(rules, agents or [], games, seed, piles, threads, progress=report)
    if as_json:
        print_json(found.to_dict())
    else:
        print_blocks(*statistics_blocks(found))
