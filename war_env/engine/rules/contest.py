"""Who leads among face-up cards, and what starts a war. All but the fast paths ask here."""

from typing import TypeAlias

from war_env.engine.compiler import inline
from war_env.engine.rules.seats import at_most_one
from war_env.engine.state import TWO, Record

# The cards turned so far: the best strength among them, and the seats that have it.
Contest: TypeAlias = tuple[int, int]
NO_CARDS = (0, 0)


@inline
def strength(rules: Record, rank: int) -> int:
    """A rank's place from the weakest (1) up. It also turns a strength back into a rank."""
    return (rank ^ rules.strength_flip) + rules.strength_shift


@inline
def turn_up(rules: Record, contest: Contest, seat: int, rank: int) -> Contest:
    best, leaders = contest
    power = strength(rules, rank)
    return max(best, power), leaders * (power <= best) | (power >= best) << seat


@inline
def leaders_of(rules: Record, contest: Contest) -> int:
    return contest[1]


@inline
def forces_war(rules: Record, rank: int) -> bool:
    """Whether turning this card starts a war, whatever else is turned."""
    return bool((rules.automatic_war != 0) & (rank == TWO))


@inline
def is_war(leaders: int, forced: bool) -> bool:
    return forced | (not at_most_one(leaders))
