"""The `cards` view as bytes: its whole numbers, before they are scaled to shares."""

from war_env.engine.compiler import inline, widen
from war_env.engine.state import MOST_CARDS, Array, Record

HIGHEST = 255
MAX_SIZE = 1 << 14  # more numbers than any table with HIGHEST cards shows


@inline
def battles_left(rules: Record, game: Record) -> int:
    return min(rules.max_battles - game.battles, HIGHEST) * (rules.at_limit == MOST_CARDS)


@inline
def unscale(rules: Record, game: Record, layout: Record, shares: Array, out: Array) -> None:
    start = 0
    for field in range(layout.field_count):
        for index in range(start, layout.field_stops[field]):
            out[index] = widen(shares[index] * layout.field_units[field] + 0.5)
        start = layout.field_stops[field]
    out[layout.battles_left] = battles_left(rules, game)
