"""Dispatch between the SIMD and the general code for observing, ordering and networks."""

import functools
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from war_env.engine.compiler import HAS_SIMD, inline, kernel, shared, stack_array
from war_env.engine.rules.knowledge import conceal_order, resume_order
from war_env.engine.state import Array, Record
from war_env.engine.views.observe import FIELD_NAMES, knowing_seat, observe
from war_env.engine.views.whole_numbers import MAX_SIZE, unscale

if HAS_SIMD:
    from war_env.engine.compiler.simd import assumption
    from war_env.engine.fast.network import simd_layer as apply_layer
    from war_env.engine.fast.observe import simd_observe, simd_whole_numbers
    from war_env.engine.fast.order import order_rows, play_rows, prefetch_row
else:
    from war_env.engine.baselines.network import apply_layer

    # Their callers ask HAS_SIMD too.
    order_rows = play_rows = prefetch_row = None  # type: ignore[assignment]

__all__ = [
    "apply_layer",
    "observe_any",
    "observe_one",
    "observe_simd",
    "observer",
    "order_rows",
    "play_rows",
    "shape_of",
]

Shape: TypeAlias = tuple[tuple[tuple[str, int], ...], ...]  # fields of the rules, and of a layout
_AHEAD = 3  # rows
_SHAPING = (
    *("players", "prisoners", "secret_order", "deck_size", "top_rank", "at_limit"),
    *("prisoners_at", "pot_ranks_at", "pot_seats_at", "pot_marks_at", "joined_at"),
)


@shared
def observe_any(
    rules: Record, game: Record, cards: Array, seat: int, layout: Record, out: Array, mask: Array
) -> None:
    concealed = conceal_order(rules, game, cards, knowing_seat(layout, seat))
    observe(rules, game, cards, seat, layout, out, mask)
    resume_order(rules, game, cards, concealed)


@inline
def _any_floats(
    rules: Record,
    game: Record,
    cards: Array,
    seat: int,
    layout: Record,
    out: Array,
    mask: Array,
    _has_margin: bool,
) -> None:
    observe_any(rules, game, cards, seat, layout, out, mask)


@inline
def _any_whole_numbers(
    rules: Record,
    game: Record,
    cards: Array,
    seat: int,
    layout: Record,
    out: Array,
    mask: Array,
    _has_margin: bool,
) -> None:
    shares = stack_array(MAX_SIZE, np.float32)
    observe_any(rules, game, cards, seat, layout, shares, mask)
    unscale(rules, game, layout, shares, out)


@shared
def observe_simd(
    rules: Record, game: Record, cards: Array, seat: int, layout: Record, out: Array, mask: Array
) -> None:
    simd_observe(rules, game, cards, seat, layout, out, mask, False)


@inline
def observe_one(
    rules: Record, game: Record, cards: Array, seat: int, layout: Record, out: Array, mask: Array
) -> None:
    if HAS_SIMD and rules.uses_simd:
        observe_simd(rules, game, cards, seat, layout, out, mask)
    else:
        observe_any(rules, game, cards, seat, layout, out, mask)


@inline
def _assume_nothing(_record: Record) -> None:
    pass


def shape_of(rule_sets: Array, layouts: Array) -> Shape:
    """Return the numbers that say where an observer finds the cards, and where its fields lie."""
    rules, layout = rule_sets[0], layouts[0]
    return (
        tuple((name, int(rules[name])) for name in _SHAPING),
        tuple(
            (name, int(layout[name]))
            for name in ("shows", "places", "size", "history", "counts_end", *FIELD_NAMES)
        ),
    )


@functools.cache
def observer(uses_simd: bool, as_floats: bool, shape: Shape | None = None) -> Callable[..., None]:
    """Make the kernel that observes rows. Each is compiled by itself, when it is first called.

    With a `shape`, the same source is compiled with those numbers as constants, for no other.
    """
    observe_game: Callable[..., None] = _any_floats if as_floats else _any_whole_numbers
    assume_rules = assume_layout = _assume_nothing
    if HAS_SIMD and uses_simd:
        observe_game = simd_observe if as_floats else simd_whole_numbers
    if HAS_SIMD and shape:
        assume_rules, assume_layout = map(assumption, shape)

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
        """Fill the outputs from `start` to `stop`, with the games in `rows` or else their own."""
        rules, layout = rule_sets[0], layouts[0]
        assume_rules(rules)
        assume_layout(layout)
        for index in range(start, stop):
            row = rows[index] if len(rows) else index
            if HAS_SIMD and uses_simd:
                prefetch_row(rules, games, cards, row + _AHEAD)
            out, mask, has_margin = observations[index], masks[index], 0 < row < len(games) - 1
            observe_game(rules, games[row], cards[row], seats[index], layout, out, mask, has_margin)

    observe_rows.__qualname__ += f" {uses_simd} {as_floats} {shape}"  # for the cache
    return kernel(unroll=bool(shape))(observe_rows)
