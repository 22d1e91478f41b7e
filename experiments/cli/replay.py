"""`war replay`, and the `--save-replay` of other commands."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import war_env
from war_env import ruleset
from war_env.choices import VIEWS
from war_env.experiments.cli import options
from war_env.experiments.cli.output import print_json, working
from war_env.game.cards import spell
from war_env.ruleset import Rules
from war_env.support import checks

if TYPE_CHECKING:
    from war_env.game.story import Event
    from war_env.policy.agent import Agent


def command(
    file: Annotated[Path, typer.Argument(help="A replay.")],
    gif: Annotated[
        Path | None, typer.Option(help="Write a GIF here instead of telling it.")
    ] = None,
    view: Annotated[
        str, typer.Option(help="What the GIF shows: table, counting or open.")
    ] = "counting",
    fps: Annotated[int, options.count_option("Battles a second in the GIF.")] = 4,
    as_json: options.AsJson = False,
) -> None:
    """Tell a saved game battle by battle, or make a GIF of it."""
    view = checks.one_of("view", view, VIEWS)
    from war_env.engine.state import SEES_ALL
    from war_env.render.telling import LEGEND, Teller, cards_line, seat_names, short_name

    game = war_env.load_replay(file)
    names, events = game.state.names, game.state.story.all_events(SEES_ALL)
    if gif:
        war_env.save_gif(game, gif, view, fps)
        print_json({"gif": str(gif)}) if as_json else print(checks.printable(str(gif)))
    elif as_json:
        result = {
            name: getattr(game, name)
            for name in ("over", "truncated", "winners", "battles", "wars")
        }
        head = {"rules": ruleset.to_fields(game.rules), "names": names or None, **result}
        _print_json_with_events(head, events)
    else:
        print(f"{ruleset.describe(game.rules)}; {LEGEND}")
        for seat, pile in enumerate(game.state.start.piles(0)):
            name = f" ({short_name(names[seat])})" if names else ""
            print(f"seat {seat}{name}: {spell(game.rules, pile)}")
        for line in Teller(game.state, SEES_ALL, names).lines(events):
            print(line)
        if not game.over:
            print("The game was saved before its end.")
        else:
            print(cards_line(seat_names(game.rules.players, names), game.state.states.counts(0)))


def _print_json_with_events(head: dict[str, Any], events: Iterable["Event"]) -> None:
    """Print one event at a time, since a long game has millions."""
    print(json.dumps(head, indent=2).removesuffix("\n}"), end=',\n  "events": [')
    for count, event in enumerate(events):
        print("," if count else "", json.dumps(vars(event)), sep="\n    ", end="")
    print("\n  ]\n}")


def save_game(
    rules: Rules,
    agents: list["Agent"],
    seed: int,
    deal: list[list[int]] | None,
    index: int,
    path: Path,
    as_json: bool,
) -> None:
    """Store one game of a run. An endless one is cut where the run found its cycle."""
    from war_env.simulation import play_until_cycle

    with working("game"):
        game, _ = play_until_cycle(rules, agents, seed, deal, index)
    war_env.save_replay(game, path)
    names = [agent.name for agent in agents]
    if as_json:
        print_json(
            {"replay": str(path), "agents": names, "battles": game.battles, "winners": game.winners}
        )
    else:
        print(checks.printable(f"Saved {' v '.join(names)}, {game.battles:,} battles, as {path}"))
