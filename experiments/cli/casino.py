"""`war casino`"""

from typing import Annotated

from war_env.casino.edges import house_edges, simulate_bet
from war_env.experiments.cli import options
from war_env.experiments.cli.output import print_json, working
from war_env.experiments.measures.matches import MAX_GAMES
from war_env.experiments.stats.intervals import Estimate, mean_of_sums
from war_env.experiments.tables import interval_text, print_table
from war_env.support import checks

_NAMES = {
    "war_with_bonus": "war, with tie bonus",
    "war": "war, no bonus",
    "surrender": "always surrender",
    "tie_bet": "tie bet",
}


def command(
    decks: Annotated[int, options.count_option("In the shoe.")] = 6,
    tie_pays: Annotated[int, options.count_option("The tie bet pays this to 1.")] = 10,
    hands: Annotated[int, options.count_option("Simulated for each row.")] = 2_000_000,
    seed: options.Seed = 0,
    as_json: options.AsJson = False,
) -> None:
    """Show Casino War's exact house edges beside simulated ones."""
    exact, hands = house_edges(decks, tie_pays), checks.whole_number("hands", hands, 2, MAX_GAMES)
    simulated: dict[str, Estimate] = {}
    with working("hands") as report:
        for bet in exact:
            count, total, squares = 0, 0.0, 0.0
            for results in simulate_bet(bet, decks, tie_pays, hands, seed):
                losses = -100 * results
                count, total, squares = (
                    count + len(losses),
                    total + losses.sum(),
                    squares + (losses**2).sum(),
                )
                report(len(simulated) * hands + count, len(exact) * hands)
            bounds = (-100.0 * tie_pays, 100.0) if bet == "tie_bet" else (-200.0, 200.0)
            simulated[bet] = mean_of_sums(count, float(total), float(squares), bounds)
    if as_json:
        print_json(
            {"decks": decks, "hands": hands, "seed": seed, "exact": exact, "simulated": simulated}
        )
        return
    rows = [
        [_NAMES[bet], f"{exact[bet]:.4f}", interval_text(simulated[bet], ".4f")] for bet in exact
    ]
    title = f"House edge in percent; decks: {decks}; the first hand of {hands:,} shoes, seed {seed}"
    print_table(title, ["bet", "exact", "simulated (95%)"], rows, 1)
