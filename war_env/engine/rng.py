"""A counter-based random number generator: each number is a hash of a key and an index.

The hash is SplitMix64 (Steele, Lea and Flood, "Fast splittable pseudorandom number generators",
2014). Each game has two keys of its own, so it never depends on threads or on the rest of a batch.
`game.shuffle_key` is the key for shuffles, and advances as it is used. `game.strategy_key` is the
key for strategies and agents, and never changes.
"""

import hashlib
from typing import Any

import numpy as np

from war_env.engine.compiler import inline, inner, kernel, stack_array, widen
from war_env.engine.state import Array, Record
from war_env.ruleset import MAX_CARDS, MAX_PLAYERS

_GAMMA = np.uint64(0x9E3779B97F4A7C15)
_MIX_1 = np.uint64(0xBF58476D1CE4E5B9)
_MIX_2 = np.uint64(0x94D049BB133111EB)

_LCG_MULTIPLIER = np.uint64(0xD1342543DE82EF95)

# The purposes for which one battle can need random bits.
FOR_COINS, FOR_ORDER, FOR_CAPTURE, FOR_SEAT = range(4)
FOR_PLAY = 8  # plus the seat
FOR_AGENT = 16  # plus whatever tells an agent's decisions apart
FOR_MIXTURE = 16000  # plus a seat
_PURPOSES = 16384
_BATTLE_GAMMA = np.uint64(_PURPOSES * int(_GAMMA) % (1 << 64))

COINS_PER_WORD = 64


def stream_key(seed: int, stream: str) -> np.uint64:
    """Derive the key of a named stream of games from a seed. Streams share no games."""
    digest = hashlib.blake2b(f"{stream} {seed:x}".encode(), digest_size=8).digest()
    return np.uint64(int.from_bytes(digest, "little"))


@inline
def _splitmix64(key: Any, index: Any) -> Any:
    bits = key + (index + np.uint64(1)) * _GAMMA
    bits = (bits ^ (bits >> np.uint64(30))) * _MIX_1
    bits = (bits ^ (bits >> np.uint64(27))) * _MIX_2
    return bits ^ (bits >> np.uint64(31))


@inline
def fold_in(key: np.uint64, index: int) -> np.uint64:
    """Return 64 random bits for a key and an index. They can serve as a new key."""
    return np.uint64(_splitmix64(key, np.uint64(index)))


@inline
def below(bits: np.uint64, limit: int) -> int:
    """Map the upper half of 64 random bits to an integer in [0, limit)."""
    return widen(((bits >> np.uint64(32)) * np.uint64(limit)) >> np.uint64(32))


@inline
def random_bits(key: np.uint64, battle: int, purpose: int) -> np.uint64:
    """Return the bits for one purpose in one battle.

    No state advances, so asking an agent for an action never changes a game.
    """
    return fold_in(key, battle * _PURPOSES + purpose)


@inline
def simd_battle_keys(keys: Any, battles: Any) -> Any:
    """Advance a vector of keys by a number of battles, which is work that all purposes share."""
    return keys + battles * _BATTLE_GAMMA


@inline
def simd_random_bits(battle_keys: Any, purpose: Any) -> Any:
    """Return `random_bits` with one game in each lane. The purpose is unsigned, or a vector."""
    return _splitmix64(battle_keys, purpose)


@inline
def decision_key(game: Record) -> np.uint64:
    """Return the key for an agent's random choices in the current decision."""
    decision = (game.pot_left * 3 + game.phase) * MAX_PLAYERS + game.player
    return random_bits(game.strategy_key, game.battles, FOR_AGENT + decision)


@kernel
def random_bits_for_rows(games: Array, rows: Array, index: int, out: Array) -> None:
    """Write the random bits at `index` of each row's decision key to `out`."""
    for place in range(len(rows)):
        out[place] = fold_in(decision_key(games[rows[place]]), index)


@inline
def fraction(bits: np.uint64) -> float:
    """Map 64 random bits to a float in [0, 1)."""
    return widen(bits >> np.uint64(11)) / (1 << 53)


@inline
def lcg_step(bits: np.uint64) -> np.uint64:
    """Take one step of a linear congruential generator, which is cheaper than a new hash.

    Only the upper half of the result, which `below` reads, is of good quality.
    """
    return bits * _LCG_MULTIPLIER + _GAMMA


@inline
def coins(key: np.uint64, battles: int) -> int:
    """Return a random bit for each of 64 battles in a row, among them the one after `battles`."""
    return widen(random_bits(key, battles & -COINS_PER_WORD, FOR_COINS))


@inline
def next_below(game: Record, limit: int) -> int:
    """Draw an integer in [0, limit), and advance the game's shuffle key."""
    bits = fold_in(game.shuffle_key, 0)
    game.shuffle_key += _GAMMA
    return below(bits, limit)


@inner
def shuffle(game: Record, cards: Array, start: int, count: int) -> None:
    """Shuffle `count` cards from `start` in place, by Fisher-Yates."""
    # The random numbers come first, in a loop that can be vectorised.
    others = stack_array(MAX_CARDS, np.uint32)
    for turn in range(count - 1):
        others[turn] = below(fold_in(game.shuffle_key, turn), count - turn)
    game.shuffle_key += np.uint64(max(count - 1, 0)) * _GAMMA
    for turn in range(count - 1):
        here, there = start + count - 1 - turn, start + others[turn]
        cards[here], cards[there] = cards[there], cards[here]
