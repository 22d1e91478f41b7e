"""`war play`"""

import functools
import inspect
from pathlib import Path
from typing import Annotated, Any

import typer

from war_env.choices import VIEWS
from war_env.experiments.cli import options
from war_env.ruleset import Rules
from war_env.support import checks


def _or_casino(play: options.Command) -> options.Command:
    """Let the command play Casino War for `--preset casino`, which takes no rule of War."""

    @functools.wraps(play)
    def wrapper(**given: Any) -> None:
        if checks.plain_name(given["preset"] or "") != "casino":
            return play(**given)
        for name, option in inspect.signature(play).parameters.items():
            if name not in ("preset", "seed", "view") and given[name] not in (option.default, []):
                raise ValueError(
                    f"Casino War takes no --{name.replace('_', '-')}; "
                    "for its own options, see war casino --help"
                )
        from war_env.casino.table import Table as CasinoTable
        from war_env.experiments.cli.play_casino import play_casino

        return play_casino(CasinoTable(), given["seed"], given["view"])

    return wrapper


@_or_casino
@options.with_rules()
def command(
    rules: Rules,
    against: Annotated[
        list[str] | None,
        typer.Option(
            help="An agent, human or human:NAME; repeat it for each other seat. [default: counter]"
        ),
    ] = None,
    name: Annotated[str | None, typer.Option(help="Yours.")] = None,
    seat: Annotated[int, options.count_option("Yours.")] = 0,
    view: Annotated[
        str, typer.Option(help="What you see: table (remember the rest), counting or open.")
    ] = "counting",
    turn_cards: Annotated[
        bool | None,
        typer.Option(
            help="Wait for a key before each battle. [default: in games without decisions]",
            show_default=False,
        ),
    ] = None,
    seed: Annotated[int | None, options.count_option("Which deal; by default a new one.")] = None,
    deal: options.DealText = None,
    hand_to: Annotated[str, typer.Option(help="The agent that goes on for you.")] = "search",
    save: Annotated[Path | None, typer.Option(help="Save the replay here without asking.")] = None,
) -> None:
    """Play in the terminal, one key for each decision. --preset casino is Casino War."""
    seat = checks.whole_number("seat", seat, 0, rules.players - 1)
    view = checks.one_of("view", view, VIEWS)
    if save:
        options.check_replay_options(save)
        if save.exists():  # a game that a person has played cannot be made again
            raise ValueError(f"{save} holds an earlier game; choose another --save")
    from war_env.experiments.cli.play_game import play_game

    play_game(
        rules,
        against=against or ["counter"],
        name=name or "",
        seat=seat,
        view=view,
        turn_cards=turn_cards,
        seed=seed,
        deal=deal,
        hand_to=hand_to,
        save=save,
    )
