"""`war compare`"""

from typing import Annotated

import typer

from war_env import checks
from war_env.experiments.cli import options
from war_env.experiments.cli.output import print_json, working
from war_env.experiments.cli.replay import save_game
from war_env.experiments.measures import comparison
from war_env.ruleset import Rules


@options.with_rules()
def command(
    rules: Rules,
    agents: Annotated[
        list[str] | None,
        typer.Argument(
            help="Names, folders or module:Class. By default the baselines and trained."
        ),
    ] = None,
    games: Annotated[int, options.count_option("Games in each row.")] = comparison.DEFAULT_GAMES,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    as_json: options.AsJson = False,
    save_replay: options.SaveReplay = None,
    index: Annotated[int, options.count_option("A game, counting from 0 down the rows.")] = 0,
) -> None:
    """Play a round robin on shared deals, with the seats rotated."""
    options.check_replay_options(save_replay, index)
    with working("games") as report:
        matches = comparison.plan(rules, agents, games, seed)
    total, done = games * len(matches.pairs), 0
    if save_replay:
        row, game = divmod(checks.whole_number("--index", index, 0, total - 1), games)
        deal, seat = divmod(game, rules.players)
        save_game(
            rules, matches.table(matches.pairs[row], seat), seed, None, deal, save_replay, as_json
        )
        return

    def played(count: int) -> None:
        nonlocal done
        done += count
        report(done, total)

    with working("games") as report:
        result = comparison.play_all(matches, threads, played)
    if as_json:
        print_json(result.to_dict())
    else:
        result._print()
