"""`war simulate`"""

import dataclasses
from typing import Annotated, Any

import typer

from war_env import checks, ruleset
from war_env.experiments.cli import options
from war_env.experiments.cli.output import print_json, working
from war_env.experiments.cli.replay import save_game
from war_env.experiments.measures.matches import MAX_GAMES
from war_env.experiments.measures.series import Series, summarise
from war_env.experiments.stats.tallies import Tally
from war_env.experiments.tables import interval_text, percent_text, print_table
from war_env.ruleset import Rules


@options.with_rules()
def command(
    rules: Rules,
    agents: Annotated[
        list[str] | None,
        typer.Argument(help="One for each seat, or one for all. By default random."),
    ] = None,
    games: Annotated[int, options.count_option("How many.")] = 10_000,
    seed: options.Seed = 0,
    deal: options.DealText = None,
    threads: options.Threads = None,
    as_json: options.AsJson = False,
    save_replay: options.SaveReplay = None,
    index: Annotated[int, options.count_option("A game, counting from 0.")] = 0,
) -> None:
    """Play games in fixed seats, for statistics of length, wars and cycles."""
    options.check_replay_options(save_replay, index)
    games, piles = (
        checks.whole_number("games", games, 1, MAX_GAMES),
        options.given_deal(deal, rules),
    )
    with working("games"):
        series = Series.plan(rules, agents or [], games, seed, piles)
    if save_replay:
        checks.whole_number("--index", index, 0, games - 1)
        save_game(rules, series.agents, seed, piles, index, save_replay, as_json)
        return
    tally = Tally()
    with working("games") as report:
        for first in series.shards():
            tally.add(series.play(first, threads))
            report(tally.games, games)
    names, summary = [agent.name for agent in series.agents], summarise(tally, rules.players)
    if as_json:
        print_json({"rules": dataclasses.asdict(rules), "agents": names, "seed": seed, **summary})
    else:
        _print(
            f"{ruleset.describe(rules)}: {' v '.join(names)}, {games:,} games, seed {seed}", summary
        )


def _print(title: str, summary: dict[str, Any]) -> None:
    outcomes = [
        [name.replace("_", " "), f"{count:,}", percent_text(summary["rates"][name])]
        for name, count in summary["outcomes"].items()
    ]
    print_table(title, ["outcome", "games", "% (95%)"], outcomes, 1)
    columns = ["min", "median", "p90", "p99", "max"]
    lengths = [
        [
            name,
            interval_text(summary[name]["mean"], ",.1f") if "mean" in summary[name] else "",
            *(f"{summary[name][key]:,}" if key in summary[name] else "" for key in columns),
        ]
        for name in ("battles", "wars", "period")
        if summary[name] and (summary["finished"] or name == "period")
    ]
    title = f"\nLengths of the {summary['finished']:,} finished games" + ", and of cycles" * bool(
        summary["period"]
    )
    print_table(title, ["", "mean (95%)", *columns], lengths, 1)
