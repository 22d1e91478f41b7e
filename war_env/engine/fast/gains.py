"""The counter against one rival, with what each card gains against each other read from a table."""

import numpy as np

from war_env.engine.baselines.counter import (
    MIN_GAIN,
    WINDOW,
    against_one,
    gain_of,
    improve_plan,
)
from war_env.engine.baselines.strategies import sort_plan
from war_env.engine.compiler import inline, kernel, shared, stack_array, unsigned, widen
from war_env.engine.rules.piles import card_at
from war_env.engine.state import NUMBER_LANES, Array, Record

_CELLS = WINDOW * WINDOW


@kernel
def tabulate_gains(rule_sets: Array, games: Array, cards: Array) -> None:
    """Fill `rules.gains`, for rules that `can_tabulate`. The game's cards are not read."""
    rules = rule_sets[0]
    for rival in range(rules.top_rank + 1):
        for rank in range(1, rules.top_rank + 1):
            gain = gain_of(rules, games[0], cards[0], rank, against_one(rules, rival))
            rules.gains[rival * NUMBER_LANES + rank] = gain


@inline
def row_for(card: int, place: int, size: int, unseen: int, memory: int) -> int:
    """Return the table's row for the rival's `card` at a place, or 0 if it is not recalled."""
    first = min(max(unseen, size - memory), size)
    return card * NUMBER_LANES * widen(unsigned(place - first) < unsigned(size - first))


@inline
def lower_first(rules: Record, card0: int, card1: int, near: int, far: int) -> bool:
    """Whether the counter puts the lower of two cards first, at the places of these rows."""
    high, low = max(card0, card1), min(card0, card1)
    gain = rules.gains[near + low] + rules.gains[far + high]
    gain -= rules.gains[near + high] + rules.gains[far + low]
    return bool(-gain <= MIN_GAIN if rules.low_wins else gain > MIN_GAIN)


@shared
def plan_against_one(rules: Record, game: Record, cards: Array, seat: int, count: int) -> None:
    """Order the plan as the counter does. The rival must have cards left."""
    sort_plan(rules, cards, count, not rules.low_wins)
    count, rival = min(count, WINDOW), 1 - seat
    gains = stack_array(_CELLS, np.float64)
    for index in range(count):
        place = game.size[seat] + index
        card = card_at(rules, game, cards, rival, place)
        row = row_for(card, place, game.size[rival], game.unseen[rival], game.memory[seat])
        for own in range(count):
            gains[index * count + own] = rules.gains[row + cards[rules.plan_at + own]]
    improve_plan(rules, cards, gains, count)
