"""Observing and ordering: with vector instructions if the compiler has them, else without."""

from war_env.engine.compiler import HAS_LANES, inline, kernel
from war_env.engine.rules.knowledge import conceal_order, resume_order
from war_env.engine.state import Array, Record
from war_env.engine.views.observe import knower_for

if HAS_LANES:
    from war_env.engine.fast.observe import quick_observe as observe
    from war_env.engine.fast.order import quick_order
else:
    from war_env.engine.views.observe import observe

    @inline
    def quick_order(rules: Record, game: Record, cards: Array, rank: int) -> bool:
        return False


__all__ = ["observe_one", "observe_rows", "quick_order"]


@inline
def observe_one(
    rules: Record, game: Record, cards: Array, seat: int, sight: Record, out: Array, mask: Array
) -> None:
    concealed = conceal_order(rules, game, cards, knower_for(sight, seat))
    observe(rules, game, cards, seat, sight, out, mask)
    resume_order(rules, game, cards, concealed)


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
) -> None:
    """Observe the games in `rows`, or one after another if `rows` is empty."""
    rules, sight = rule_sets[0], sights[0]
    for index in range(len(seats)):
        row = rows[index] if len(rows) else index
        out, mask = observations[index], masks[index]
        observe_one(rules, games[row], cards[row], seats[index], sight, out, mask)
