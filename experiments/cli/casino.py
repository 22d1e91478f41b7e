"""`war casino`"""

from typing import Annotated

import typer

from war_env.casino.defaults import DECKS, TIE_PAYS
from war_env.experiments.cli import options
from war_env.experiments.cli.output import print_json, working
from war_env.experiments.evaluation.measures.sizes import CASINO_HANDS
from war_env.experiments.evaluation.tables import Table, interval_text, print_blocks

_NAMES = {
    "war_with_bonus": "war, with tie bonus",
    "war": "war, no bonus",
    "surrender": "always surrender",
    "tie_bet": "tie bet",
}


def command(
    context: typer.Context,
    decks: Annotated[int, options.count_option("In the shoe.")] = DECKS,
    tie_pays: Annotated[int, options.count_option("The tie bet pays this to 1.")] = TIE_PAYS,
    hands: Annotated[int, options.count_option("Simulated for each row.")] = CASINO_HANDS,
    seed: options.Seed = 0,
    as_json: options.AsJson = False,
    play: Annotated[
        bool, typer.Option("--play", help="Play a shoe; a new one unless --seed is given.")
    ] = False,
) -> None:
    """Show Casino War's exact and simulated house edges, or play it."""
    from war_env.casino.edges import house_edges
    from war_env.casino.table import Table as CasinoTable
    from war_env.experiments.cli.play_casino import play_casino
    from war_env.experiments.evaluation.measures.casino_edges import casino_edges

    if play:
        typed = options.typed(context)
        if typed & {"hands", "as_json"}:
            raise ValueError("--play takes neither --hands nor --json")
        play_casino(CasinoTable(decks, tie_pays), seed if "seed" in typed else None)
        return
    exact = house_edges(decks, tie_pays)
    with working("hands") as report:
        simulated = casino_edges(decks, tie_pays, hands, seed, progress=report)
    if as_json:
        print_json(
            {"decks": decks, "hands": hands, "seed": seed, "exact": exact, "simulated": simulated}
        )
        return
    rows = [
        [_NAMES[bet], f"{exact[bet]:.4f}", interval_text(simulated[bet], ".4f")] for bet in exact
    ]
    title = f"House edge in percent; decks: {decks}; the first hand of {hands:,} shoes, seed {seed}"
    print_blocks(Table(title, ["bet", "exact", "simulated (95%)"], rows))
