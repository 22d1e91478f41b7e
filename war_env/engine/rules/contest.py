"""Who leads among face-up cards, and what starts a war. Only the fast paths bypass this."""

from typing import TypeAlias

from war_env.engine.compiler import inline
from war_env.engine.rules.seats import at_most_one
from war_env.engine.state import TWO, Record

# The cards turned so far: the best strength, the seats that have it, and those with the weakest.
Contest: TypeAlias = tuple[int, int, int]
NO_CARDS = (0, 0, 0)
FIRST, SECOND, BOTH = 1, 2, 3


@inline
def strength(rules: Record, rank: int) -> int:
    """A rank's place from the weakest (1) up. It also turns a strength back into a rank."""
    return rules.strength[rank]


@inline
def turn_up(rules: Record, contest: Contest, seat: int, rank: int) -> Contest:
    best, leaders, weakest = contest
    power = strength(rules, rank)
    leaders = leaders * (power <= best) | (power >= best) << seat
    if rules.weakest_beats_strongest:
        weakest |= (power == 1) << seat
    return max(best, power), leaders, weakest


@inline
def _after_upsets(rules: Record, best: int, leaders: int, weakest: int) -> int:
    """A joker is stronger than the strongest of the `ranks`, and rules an upset out."""
    return weakest if best == rules.ranks and weakest else leaders


@inline
def leaders_of(rules: Record, contest: Contest) -> int:
    best, leaders, weakest = contest
    if rules.weakest_beats_strongest:
        return _after_upsets(rules, best, leaders, weakest)
    return leaders


@inline
def duel(rules: Record, rank: int, other: int) -> int:
    """Who leads when two cards meet: FIRST, SECOND or BOTH."""
    return leaders_of(rules, turn_up(rules, turn_up(rules, NO_CARDS, 0, rank), 1, other))


@inline
def forces_war(rules: Record, rank: int) -> bool:
    """Whether turning this card starts a war, whatever else is turned."""
    return bool((rules.automatic_war != 0) & (rank == TWO))


@inline
def is_war(leaders: int, forced: bool) -> bool:
    return forced | (not at_most_one(leaders))
