"""The forecast, as the numbers of an observation."""

import numpy as np

from war_env.engine.compiler import inline, inner, widen
from war_env.engine.rules.contest import BOTH, FIRST, duel, strength
from war_env.engine.state import Array, Record
from war_env.engine.views import forecast as ahead

_HALVES = np.array([0, 0.5, 1], np.float32)


@inline
def write_forecast(rules: Record, sight: Record, seen: Array, out: Array) -> None:
    """All of the forecast but how the pot compares with the rivals' cards."""
    for place in range(sight.meeting_places):
        upper, lower = widen(seen[ahead.AT_MOST + place]), widen(seen[ahead.AT_LEAST + place])
        # An unknown card gives zeros, by a product and not by a branch.
        known = widen(upper > 0)
        at = sight.meets + place * rules.top_rank - 1
        out[at + strength(rules, upper + 1 - known)] = _HALVES[known]
        out[at + strength(rules, lower + 1 - known)] = _HALVES[known << (upper == lower)]
    # A war that reaches the first place covers it and the next, up to the deciding one.
    for place in range(min(seen[ahead.DECIDING_PLACE], sight.places)):
        out[sight.face_down + place] = 1
    if 0 <= seen[ahead.DECIDING_PLACE] < sight.places:
        out[sight.decides + seen[ahead.DECIDING_PLACE]] = 1
    out[sight.stake] = seen[ahead.STAKE] / (seen[ahead.STAKE] + 16)
    out[sight.next_pot] = rules.rank_share[seen[ahead.NEXT_HIGH]]
    out[sight.next_pot + 1] = rules.rank_share[seen[ahead.NEXT_LOW]]
    out[sight.lead] = rules.card_share[min(seen[ahead.LEAD], rules.deck_size)]


@inline
def _write_duels(
    rules: Record, out: Array, wins_at: int, ties_at: int, own: int, most: int, least: int
) -> None:
    """The strongest and the weakest card that may come count half each."""
    for rival in (most, least):
        leaders = duel(rules, strength(rules, own), strength(rules, rival))
        out[wins_at] += 0.5 * (leaders == FIRST)
        out[ties_at] += 0.5 * (leaders == BOTH)


@inner
def write_rivals(
    rules: Record, sight: Record, seen: Array, out: Array, high: int, low: int
) -> None:
    """`high` and `low` are the most and the least strength in the pot, or zeros."""
    for at in range(sight.places):
        most, least = widen(seen[ahead.AT_MOST + at]), widen(seen[ahead.AT_LEAST + at])
        out[sight.rival + at] = (most + least) / (2 * rules.top_rank)
        if most and high:
            _write_duels(rules, out, sight.high_wins + at, sight.high_ties + at, high, most, least)
            _write_duels(rules, out, sight.low_wins + at, sight.low_ties + at, low, most, least)
