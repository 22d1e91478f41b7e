"""Seats, and sets of them: one bit for each."""

from war_env.engine.compiler import inline
from war_env.engine.state import Record


@inline
def has(seats: int, seat: int) -> bool:
    return seats >> seat & 1 == 1


@inline
def at_most_one(seats: int) -> bool:
    return seats & (seats - 1) == 0


@inline
def everyone(rules: Record) -> int:
    return (1 << rules.players) - 1


@inline
def clockwise(rules: Record, seat: int, steps: int) -> int:
    return seat + steps - (rules.players if seat + steps >= rules.players else 0)


@inline
def steps_from(rules: Record, seat: int, other: int) -> int:
    """How far clockwise from `seat` the `other` sits."""
    return clockwise(rules, other, rules.players - seat)
