"""Dispatch between the SIMD and the general code for observing, ordering and networks."""

import numpy as np

from war_env.engine.compiler import HAS_SIMD, inline, kernel, shared, stack_array
from war_env.engine.rules.knowledge import conceal_order, resume_order
from war_env.engine.state import Array, Record
from war_env.engine.views.observe import knowing_seat
from war_env.engine.views.whole_numbers import MAX_SIZE, unscale

if HAS_SIMD:
    from war_env.engine.fast.network import simd_layer as apply_layer
    from war_env.engine.fast.observe import observe, simd_observe, simd_whole_numbers
    from war_env.engine.fast.order import simd_order
else:
    from war_env.engine.baselines.network import apply_layer
    from war_env.engine.views.observe import observe

    @inline
    def simd_order(rules: Record, game: Record, cards: Array, rank: int) -> bool:
        return False

    @inline
    def simd_observe(
        rules: Record,
        game: Record,
        cards: Array,
        seat: int,
        layout: Record,
        out: Array,
        mask: Array,
    ) -> bool:
        return False

    simd_whole_numbers = simd_observe


__all__ = [
    "apply_layer",
    "observe_any",
    "observe_one",
    "observe_rows",
    "observe_rows_whole",
    "simd_order",
    "try_observe_simd",
]


@shared
def observe_any(
    rules: Record, game: Record, cards: Array, seat: int, layout: Record, out: Array, mask: Array
) -> None:
    concealed = conceal_order(rules, game, cards, knowing_seat(layout, seat))
    observe(rules, game, cards, seat, layout, out, mask)
    resume_order(rules, game, cards, concealed)


@shared
def try_observe_simd(
    rules: Record, game: Record, cards: Array, seat: int, layout: Record, out: Array, mask: Array
) -> bool:
    return simd_observe(rules, game, cards, seat, layout, out, mask)


@inline
def observe_one(
    rules: Record, game: Record, cards: Array, seat: int, layout: Record, out: Array, mask: Array
) -> None:
    if not try_observe_simd(rules, game, cards, seat, layout, out, mask):
        observe_any(rules, game, cards, seat, layout, out, mask)


@kernel
def observe_rows(
    rule_sets: Array,
    games: Array,
    cards: Array,
    rows: Array,
    seats: Array,
    layouts: Array,
    observations: Array,
    masks: Array,
    start: int,
    stop: int,
) -> None:
    """Fill the outputs from `start` to `stop`: with the games in `rows`, or if none, their own."""
    rules, layout = rule_sets[0], layouts[0]
    for index in range(start, stop):
        row = rows[index] if len(rows) else index
        out, mask = observations[index], masks[index]
        observe_one(rules, games[row], cards[row], seats[index], layout, out, mask)


@kernel
def observe_rows_whole(
    rule_sets: Array,
    games: Array,
    cards: Array,
    rows: Array,
    seats: Array,
    layouts: Array,
    observations: Array,
    masks: Array,
    start: int,
    stop: int,
) -> None:
    """Do as `observe_rows` does, with observations as bytes."""
    rules, layout, shares = rule_sets[0], layouts[0], stack_array(MAX_SIZE, np.float32)
    for index in range(start, stop):
        row = rows[index] if len(rows) else index
        game, seat, out, mask = games[row], seats[index], observations[index], masks[index]
        if not simd_whole_numbers(rules, game, cards[row], seat, layout, out, mask):
            observe_any(rules, game, cards[row], seat, layout, shares, mask)
            unscale(rules, game, layout, shares, out)
