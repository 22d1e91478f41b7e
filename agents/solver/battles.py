"""Every way in which one battle can go. The engine fights each once, and the solver looks them up.

A battle depends only on the sizes of the piles and on the cards that it turns, so there are far
fewer of them than there are positions.
"""

from typing import NamedTuple

import numpy as np

from war_env.agents.solver.orders import ROW
from war_env.agents.solver.space import ADVICE, Space
from war_env.engine.compiler import inline, kernel, stack_array, widen
from war_env.engine.rules.blanks import copy_game, turn
from war_env.engine.rules.dealing import clear_table
from war_env.engine.rules.phases import resolve_battle
from war_env.engine.rules.piles import card_at, put
from war_env.engine.state import FIGHT, ORDER, Array, Record
from war_env.game.state_batch import StateBatch
from war_env.ruleset import MAX_ACTIONS
from war_env.support.memory import require_memory

STALEMATE = 0
_FORKS_PER_CALL = 1 << 16


class Battles(NamedTuple):
    """A tree for each size of seat 1's pile. A fork is the seat whose next card is turned, and
    then for each rank the next fork, STALEMATE, or an `ending`."""

    roots: Array
    forks: Array


class Wins(NamedTuple):
    """The battles that seat 0 wins, to be played backwards."""

    starts: Array  # by the cards left to seat 1, and by the pot's multiset
    laid: Array  # how many cards came off seat 1's pile; those cards; and seat 0's


@inline
def ending(code: int) -> tuple[int, int, int]:
    """Decode a battle's result: its winner, and how many cards seats 0 and 1 have laid."""
    return ~code & 1, ~code >> 1 & ROW - 1, ~code >> 6


@inline
def _fight(rules: Record, games: Array, cards: Array, depth: int) -> int:
    """Fight row 0 in row 1, with `depth` cards turned. Returns how many of those were seat 1's."""
    games[0].turned = depth
    copy_game(rules, games, cards, 0, games[1:], cards[1:], 0)
    resolve_battle(rules, games[1], cards[1])
    shown = 0
    for place in range(games[0].size[1]):
        shown += card_at(rules, games[0], cards[1], 1, place) > 0
    return shown


@kernel
def set_table(rules: Record, games: Array, cards: Array, first: int, second: int) -> None:
    """Make row 0 a battle between piles of so many blank cards."""
    game = games[0]
    clear_table(rules, game)
    game.phase, game.blind, game.known_mix = FIGHT, True, 0
    for seat in range(2):
        game.top[seat] = game.size[seat] = 0
        for _ in range(second if seat else first):
            put(rules, game, cards[0], seat, 0)
        game.unseen[seat] = game.size[seat]


@kernel
def fight_forks(
    rules: Record, games: Array, cards: Array, most: Array, paths: Array, forks: Array
) -> None:
    """Turn one more card after each of `paths`. A battle that is not over gets a 1 for its fork."""
    depth, game, trial = paths.shape[1], games[0], games[1]
    left = stack_array(MAX_ACTIONS, np.int64)
    for fork in range(len(paths)):
        for rank in range(len(most)):
            left[rank] = most[rank]
        game.turned = 0
        for place in range(depth):
            turn(rules, game, cards[0], widen(paths[fork, place]))
            left[paths[fork, place]] -= 1
        shown = _fight(rules, games, cards, depth)
        for rank in range(1, len(most)):
            if left[rank]:
                game.turned = depth
                turn(rules, game, cards[0], rank)
                forks[fork, 0] = _fight(rules, games, cards, depth + 1) - shown
                if trial.wants_card:
                    forks[fork, rank] = 1
                elif trial.phase == ORDER:
                    first, second = game.size[0] - trial.size[0], game.size[1] - trial.size[1]
                    forks[fork, rank] = ~(trial.player | first << 1 | second << 6)


def list_battles(space: Space) -> tuple[Battles, Wins]:
    """Have the engine fight every possible battle, one turned card at a time."""
    scratch = StateBatch(space.rules, 2)
    state = (scratch.rule_record, scratch.games, scratch.cards)
    roots, count = np.zeros(space.cards, np.int64), 1  # no fork has the number of STALEMATE
    levels, keys, laid = [np.zeros((1, len(space.most)), np.int32)], [], []
    for split in range(1, space.cards):
        set_table(*state, space.cards - split, split)
        roots[split] = count
        paths = seats = np.zeros((1, 0), np.uint8)  # the cards turned so far, and whose they are
        while len(paths):
            require_memory(space.task(), len(paths) * len(space.most) * 8 * ROW, ADVICE)
            forks = np.zeros((len(paths), len(space.most)), np.int32)
            for start in range(0, len(paths), _FORKS_PER_CALL):
                part = slice(start, start + _FORKS_PER_CALL)
                fight_forks(*state, space.most, paths[part], forks[part])
            levels.append(forks)
            count += len(forks)

            won = _turn_next(paths, seats, forks, (forks < 0) & (~forks & 1 == 0))
            given, pots = won[1].sum(axis=1, dtype=np.int64), space.index.unit[won[0]].sum(axis=1)
            keys.append((split - given) * len(space.index.counts) + pots)
            by_seat = np.take_along_axis(won[0], np.argsort(1 - won[1], axis=1, kind="stable"), 1)
            rows = np.column_stack([given.astype(np.uint8), by_seat])
            laid.append(np.pad(rows, ((0, 0), (0, space.cards + 1 - rows.shape[1]))))

            goes_on = (forks > 0) & (np.arange(len(space.most)) > 0)
            paths, seats = _turn_next(paths, seats, forks, goes_on)
            forks[goes_on] = count + np.arange(len(paths))
    shape, key = (space.cards, len(space.index.counts)), np.concatenate(keys)
    starts = np.pad(np.cumsum(np.bincount(key, minlength=shape[0] * shape[1])), (1, 0))
    wins = Wins(starts, np.concatenate(laid)[np.argsort(key, kind="stable")])
    return Battles(roots, np.concatenate(levels)), wins


def _turn_next(paths: Array, seats: Array, forks: Array, chosen: Array) -> tuple[Array, Array]:
    """Extend the paths by each `chosen` rank, and return them with the seats of their cards."""
    fork, rank = np.nonzero(chosen)
    longer = np.column_stack([paths[fork], rank.astype(np.uint8)])
    return longer, np.column_stack([seats[fork], forks[fork, 0].astype(np.uint8)])
