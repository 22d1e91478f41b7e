"""The baselines' orders for two players, from cards that were never laid as a pot."""

from war_env.engine.baselines.strategies import (
    HIGH_FIRST,
    HOARDER,
    LATEST_FIRST,
    LOW_FIRST,
    OWN_LAST,
    RANDOM,
    SEAT_ORDER,
    arrange,
)
from war_env.engine.compiler import inline, shared
from war_env.engine.state import Array, Record


@inline
def swaps_of(strategy: int, side: int, tosses: int, higher: int) -> int:
    """For each of a row of battles: whether the second side's card goes first if `side` wins.

    `higher` are the battles in which that card is the higher.
    """
    if strategy == RANDOM:
        return tosses
    if strategy == HIGH_FIRST or strategy == HOARDER:
        return higher
    if strategy == LOW_FIRST:
        return ~higher
    if strategy == SEAT_ORDER:
        return 0
    return side - 1 if strategy == OWN_LAST else -side


@shared
def plan_war(rules: Record, game: Record, cards: Array, winner: int, side: int, count: int) -> None:
    """Order the plan, which holds the two sides' cards by turns. They have left their piles."""
    strategy = game.strategy[winner]
    if not SEAT_ORDER <= strategy <= LATEST_FIRST:
        arrange(rules, game, cards, strategy, winner, game.size[winner], count)
        return
    laid, layers = rules.pot_ranks_at, count >> 1
    for place in range(count):
        cards[laid + place] = cards[rules.plan_at + place]
    leader = swaps_of(strategy, side, 0, 0) & 1
    for layer in range(layers):
        first, gap = layer, layers
        if strategy == LATEST_FIRST:
            first, gap = count - 2 - 2 * layer, 1
        cards[rules.plan_at + first] = cards[laid + 2 * layer + leader]
        cards[rules.plan_at + first + gap] = cards[laid + 2 * layer + 1 - leader]
