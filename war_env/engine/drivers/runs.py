"""`play_series` for SIMD_WIDTH games at once, with SIMD. It needs `HAS_AVX2`.

All seats must be baselines.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from war_env.engine.baselines.strategies import COUNTER, RANDOM
from war_env.engine.compiler import inline, kernel, lowest_bit
from war_env.engine.drivers.play import BATTLES_PER_CALL, FINISHED, fast_limit, play_general
from war_env.engine.drivers.series import record_result, start_game
from war_env.engine.fast.battles import crowd_battles, fast_battles
from war_env.engine.fast.prisoners import (
    SIMD_PRISONER_GAMES,
    load_prisoner_game,
    play_prisoner_battles,
    store_prisoner_game,
)
from war_env.engine.fast.run_games import SIMD_GAMES, load_game, store_game
from war_env.engine.fast.runs import play_runs
from war_env.engine.fast.simd_games import SIMD_WIDTH
from war_env.engine.state import CARD_LANES, Array, Record, aligned_zeros

_SCALAR_BATTLES = 1024  # played in a game that could not be loaded, before the next try
# Decks of up to 32 cards gain less from lanes, and only long jobs make up for compiling them.
_LEAST_GAMES_OF_A_SMALL_DECK = 10_000


@inline
def _no_battles(rules: Record, game: Record, cards: Array, until: int) -> None:
    pass


def _series(name: str, load: Any, play: Any, store: Any, scalar: Any) -> Callable[..., int]:
    """Build a kernel from three functions on a record that holds one game in each lane.

    `load` moves a game into the record if it can, `play` advances all games there, and `store`
    moves a game back so that the general path can play an unusual battle. `scalar` is the fast path
    for games that cannot be loaded; each kernel compiles only the one that it needs.
    """

    def play_series(
        rule_sets: Array,
        all_settings: Array,
        games: Array,
        cards: Array,
        playing: Array,
        simd_games: Array,
        stream: np.uint64,
        given: Array,
        first: int,
        started: int,
        results: Array,
        counts: Array,
    ) -> int:
        rules, settings, simd, budget = (
            rule_sets[0],
            all_settings[0],
            simd_games[0],
            BATTLES_PER_CALL,
        )
        waiting = (1 << SIMD_WIDTH) - 1 & ~simd.seated
        while (waiting or simd.seated) and budget > 0:
            waiting |= play(rules, simd, games, cards) if simd.seated else 0
            budget -= SIMD_WIDTH
            while waiting and budget > 0:
                row = lowest_bit(waiting)
                game, own = games[row], cards[row]
                if simd.seated >> row & 1:
                    store(rules, simd, row, game, own)
                elif playing[row] >= 0:
                    budget += game.battles
                    until = fast_limit(rules, game, game.battles + _SCALAR_BATTLES)
                    scalar(rules, game, own, until)
                    budget -= game.battles + 1
                index, is_replay = playing[row], False
                if index >= 0 and play_general(rules, game, own, game.battles + 1) == FINISHED:
                    is_replay = not record_result(rules, game, results, counts, index)
                    playing[row] = -1
                if is_replay or (playing[row] < 0 and started < len(results)):
                    index = playing[row] = index if is_replay else started
                    start_game(rules, settings, game, own, stream, given, first, index, is_replay)
                    started += not is_replay
                if playing[row] >= 0:
                    load(rules, simd, row, game, own)
                if playing[row] < 0 or simd.seated >> row & 1:
                    waiting &= waiting - 1
        return started

    play_series.__name__ = play_series.__qualname__ = name
    return kernel(play_series)


_RUNS = load_game, play_runs, store_game
_PRISONERS = load_prisoner_game, play_prisoner_battles, store_prisoner_game
play_series_runs = _series("play_series_runs", *_RUNS, _no_battles)
play_series_crowds = _series("play_series_crowds", *_RUNS, crowd_battles)
play_series_mixtures = _series("play_series_mixtures", *_RUNS, fast_battles)
play_series_prisoners = _series("play_series_prisoners", *_PRISONERS, _no_battles)


def series_for(
    rules: Record, settings: Record, games: int
) -> tuple[Callable[..., int], Array] | None:
    """Return the kernel for so many games with these rules and seats, and its record; or None."""
    if games < (SIMD_WIDTH if rules["ring"] == CARD_LANES else _LEAST_GAMES_OF_A_SMALL_DECK):
        return None
    strategies = settings["strategy"][: settings["first"][-1]]
    if rules["simd_prisoners"] and (strategies == RANDOM).all():
        return play_series_prisoners, aligned_zeros(1, SIMD_PRISONER_GAMES)
    if not rules["simd_runs"]:
        return None
    if rules["crowd"]:
        return play_series_crowds, aligned_zeros(1, SIMD_GAMES)
    if COUNTER not in strategies:
        return play_series_runs, aligned_zeros(1, SIMD_GAMES)
    return (play_series_mixtures, aligned_zeros(1, SIMD_GAMES)) if settings["mixed"] else None
