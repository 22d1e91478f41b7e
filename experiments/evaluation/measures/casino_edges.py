"""Monte Carlo estimates of Casino War's house edges."""

from collections.abc import Callable

from war_env.casino.defaults import DECKS, TIE_PAYS
from war_env.casino.edges import house_edges, simulate_bet
from war_env.experiments.evaluation.measures.sizes import CASINO_HANDS, MAX_GAMES
from war_env.experiments.evaluation.stats.intervals import Estimate, mean_of_sums
from war_env.support import checks


def casino_edges(
    decks: int = DECKS,
    tie_pays: int = TIE_PAYS,
    hands: int = CASINO_HANDS,
    seed: int = 0,
    *,
    progress: Callable[[int, int], None] | None = None,
) -> dict[str, Estimate]:
    """Each bet of `war_env.casino.house_edges`, simulated: the loss in percent, with its interval.

    Args:
        decks: The number of decks in the shoe.
        tie_pays: The tie bet pays this to 1.
        hands: The number of hands for each bet, each the first of a fresh shoe.
        seed: The seed of the shuffles.
        progress: Called now and then with the hands played and those planned.

    Example:
        >>> from war_env import casino, experiments
        >>> edge = experiments.casino_edges(hands=10_000)["war"]
        >>> edge.low < casino.house_edges()["war"] < edge.high
        True
    """
    bets, hands = house_edges(decks, tie_pays), checks.whole_number("hands", hands, 2, MAX_GAMES)
    edges: dict[str, Estimate] = {}
    for bet in bets:
        count, total, squares = 0, 0.0, 0.0
        for results in simulate_bet(bet, decks, tie_pays, hands, seed):
            losses = -100 * results
            count += len(losses)
            total += float(losses.sum())
            squares += float((losses**2).sum())
            if progress:
                progress(len(edges) * hands + count, len(bets) * hands)
        bounds = (-100.0 * tie_pays, 100.0) if bet == "tie_bet" else (-200.0, 200.0)
        edges[bet] = mean_of_sums(count, total, squares, bounds)
    return edges
