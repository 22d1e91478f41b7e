"""Random numbers (SplitMix64). Every game has its own, so nothing depends on its neighbours."""

import hashlib
from typing import Any

import numpy as np

from war_env.engine.compiler import inline, inner, kernel, stack_array, widen
from war_env.engine.state import Array, Record
from war_env.ruleset import MAX_CARDS, MAX_PLAYERS

_STEP = np.uint64(0x9E3779B97F4A7C15)
_FIRST = np.uint64(0xBF58476D1CE4E5B9)
_SECOND = np.uint64(0x94D049BB133111EB)

_MULTIPLIER = np.uint64(0xD1342543DE82EF95)

# The rolls that one battle can need.
COIN_ROLL, ORDER_ROLL, CAPTURE_ROLL, SEAT_ROLL = range(4)
PLAY_ROLL = 8  # plus the seat
AGENT_ROLL = 16  # plus whatever tells an agent's decisions apart
MIXTURE_ROLL = 16000  # plus a seat
_ROLLS_PER_BATTLE = 16384

COINS_PER_ROLL = 64


def stream_key(seed: int, stream: str) -> np.uint64:
    """What a seed stands for in one stream of games. Different streams share no games."""
    digest = hashlib.blake2b(f"{stream} {seed:x}".encode(), digest_size=8).digest()
    return np.uint64(int.from_bytes(digest, "little"))


@inline
def _nth(key: Any, index: Any) -> Any:
    bits = key + (index + np.uint64(1)) * _STEP
    bits = (bits ^ (bits >> np.uint64(30))) * _FIRST
    bits = (bits ^ (bits >> np.uint64(27))) * _SECOND
    return bits ^ (bits >> np.uint64(31))


@inline
def nth(key: np.uint64, index: int) -> np.uint64:
    """The number at `index` in the sequence of `key`."""
    return np.uint64(_nth(key, np.uint64(index)))


@inline
def below(bits: np.uint64, limit: int) -> int:
    return widen(((bits >> np.uint64(32)) * np.uint64(limit)) >> np.uint64(32))


@inline
def roll(dice: np.uint64, battle: int, purpose: int) -> np.uint64:
    """A strategy's roll. It uses nothing up, so asking an agent never changes a game."""
    return nth(dice, battle * _ROLLS_PER_BATTLE + purpose)


@inline
def rolls(dice: Any, battles: Any, purpose: int) -> Any:
    """`roll`, for the games in a fast path's lanes."""
    return _nth(dice, battles * _ROLLS_PER_BATTLE + purpose)


@inline
def decision_roll(game: Record) -> np.uint64:
    """The key to an agent's rolls for the decision at hand."""
    decision = (game.pot_left * 3 + game.phase) * MAX_PLAYERS + game.player
    return roll(game.strategy_dice, game.battles, AGENT_ROLL + decision)


@kernel
def roll_for_rows(games: Array, rows: Array, index: int, out: Array) -> None:
    """Roll number `index` of each row's decision."""
    for place in range(len(rows)):
        out[place] = nth(decision_roll(games[rows[place]]), index)


@inline
def fraction(bits: np.uint64) -> float:
    """From 0 up to, and never, 1."""
    return widen(bits >> np.uint64(11)) / (1 << 53)


@inline
def reroll(bits: np.uint64) -> np.uint64:
    """A cheap successor to a roll, good in the upper half that `below` reads."""
    return bits * _MULTIPLIER + _STEP


@inline
def coins(dice: np.uint64, battles: int) -> int:
    """One bit for each of 64 battles in a row, among them the one after `battles`."""
    return widen(roll(dice, battles & -COINS_PER_ROLL, COIN_ROLL))


@inline
def next_below(game: Record, limit: int) -> int:
    bits = nth(game.shuffle_dice, 0)
    game.shuffle_dice += _STEP
    return below(bits, limit)


@inner
def shuffle(game: Record, cards: Array, start: int, count: int) -> None:
    # All rolls first, as a compiler can make many of those at once.
    others = stack_array(MAX_CARDS, np.uint32)
    for turn in range(count - 1):
        others[turn] = below(nth(game.shuffle_dice, turn), count - turn)
    game.shuffle_dice += np.uint64(max(count - 1, 0)) * _STEP
    for turn in range(count - 1):
        here, there = start + count - 1 - turn, start + others[turn]
        cards[here], cards[there] = cards[there], cards[here]
