"""What has a version with vector instructions: that if the compiler has them, else the general."""

import numpy as np

from war_env.engine.compiler import HAS_LANES, inline, kernel, shared, stack_array
from war_env.engine.rules.knowledge import conceal_order, resume_order
from war_env.engine.state import Array, Record
from war_env.engine.views.observe import knower_for
from war_env.engine.views.whole_numbers import MAX_SIZE, unscale

if HAS_LANES:
    from war_env.engine.fast.network import quick_layer as apply_layer
    from war_env.engine.fast.observe import observe, quick_observe, quick_whole_numbers
    from war_env.engine.fast.order import quick_order
else:
    from war_env.engine.baselines.network import apply_layer
    from war_env.engine.views.observe import observe

    @inline
    def quick_order(rules: Record, game: Record, cards: Array, rank: int) -> bool:
        return False

    @inline
    def quick_observe(
        rules: Record, game: Record, cards: Array, seat: int, sight: Record, out: Array, mask: Array
    ) -> bool:
        return False

    quick_whole_numbers = quick_observe


__all__ = [
    "apply_layer",
    "observe_any",
    "observe_one",
    "observe_quickly",
    "observe_rows",
    "observe_rows_whole",
    "quick_order",
]


@shared
def observe_any(
    rules: Record, game: Record, cards: Array, seat: int, sight: Record, out: Array, mask: Array
) -> None:
    concealed = conceal_order(rules, game, cards, knower_for(sight, seat))
    observe(rules, game, cards, seat, sight, out, mask)
    resume_order(rules, game, cards, concealed)


@shared
def observe_quickly(
    rules: Record, game: Record, cards: Array, seat: int, sight: Record, out: Array, mask: Array
) -> bool:
    return quick_observe(rules, game, cards, seat, sight, out, mask)


@inline
def observe_one(
    rules: Record, game: Record, cards: Array, seat: int, sight: Record, out: Array, mask: Array
) -> None:
    if not observe_quickly(rules, game, cards, seat, sight, out, mask):
        observe_any(rules, game, cards, seat, sight, out, mask)


@kernel
def observe_rows(
    rule_sets: Array,
    games: Array,
    cards: Array,
    rows: Array,
    seats: Array,
    sights: Array,
    observations: Array,
    masks: Array,
    start: int,
    stop: int,
) -> None:
    """Fill the outputs from `start` to `stop`: with the games in `rows`, or if none, their own."""
    rules, sight = rule_sets[0], sights[0]
    for index in range(start, stop):
        row = rows[index] if len(rows) else index
        out, mask = observations[index], masks[index]
        observe_one(rules, games[row], cards[row], seats[index], sight, out, mask)


@kernel
def observe_rows_whole(
    rule_sets: Array,
    games: Array,
    cards: Array,
    rows: Array,
    seats: Array,
    sights: Array,
    observations: Array,
    masks: Array,
    start: int,
    stop: int,
) -> None:
    """`observe_rows` as bytes."""
    rules, sight, shares = rule_sets[0], sights[0], stack_array(MAX_SIZE, np.float32)
    for index in range(start, stop):
        row = rows[index] if len(rows) else index
        game, seat, out, mask = games[row], seats[index], observations[index], masks[index]
        if not quick_whole_numbers(rules, game, cards[row], seat, sight, out, mask):
            observe_any(rules, game, cards[row], seat, sight, shares, mask)
            unscale(rules, game, sight, shares, out)
