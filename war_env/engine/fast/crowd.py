"""The fast path for more than two players: ordinary battles, without a pot.

It stops before anything else, which the general path then plays. Both give the same games.
"""

import numpy as np

from war_env.engine.baselines.strategies import EXTERNAL, LATEST_FIRST, SEAT_ORDER, arrange
from war_env.engine.compiler import inline, lowest_bit, shared, stack_array
from war_env.engine.rules.contest import NO_CARDS, forces_war, is_war, leaders_of, turn_up
from war_env.engine.rules.piles import card_at, put_planned
from war_env.engine.state import Array, Record
from war_env.ruleset import MAX_PLAYERS


@inline
def _drop_top(rules: Record, game: Record, seat: int, count: int) -> None:
    game.top[seat] = (game.top[seat] + count) & (rules.ring - 1)
    game.size[seat] -= count
    game.unseen[seat] = max(game.unseen[seat] - count, 0)


@inline
def _plain_battle(rules: Record, game: Record, cards: Array, seats: Array, count: int) -> bool:
    """Returns whether it was played, and all are still in."""
    contest, forced = NO_CARDS, False
    for index in range(count):
        rank = cards[rules.plan_at + index] = card_at(rules, game, cards, seats[index], 0)
        contest = turn_up(rules, contest, seats[index], rank)
        forced |= forces_war(rules, rank)
    leaders = leaders_of(rules, contest)
    winner = lowest_bit(leaders)
    strategy = game.strategy[winner]
    if is_war(leaders, forced) or SEAT_ORDER <= strategy <= LATEST_FIRST:
        return False
    all_in = True
    for index in range(count):
        _drop_top(rules, game, seats[index], 1)
        all_in &= game.size[seats[index]] > 0
    game.battles += 1
    arrange(rules, game, cards, strategy, winner, game.size[winner], count)
    put_planned(rules, game, cards, winner, count)
    return all_in


@shared
def crowd_battles(rules: Record, game: Record, cards: Array, until: int) -> None:
    """Between battles: play on while they are ordinary and all stay in, up to number `until`."""
    seats, count = stack_array(MAX_PLAYERS, np.int64), 0
    for seat in range(rules.players):
        if game.size[seat]:
            if game.strategy[seat] == EXTERNAL:
                return
            seats[count], count = seat, count + 1
    if count < 2 or game.learner >= 0:
        return
    while game.battles < until and _plain_battle(rules, game, cards, seats, count):
        pass
