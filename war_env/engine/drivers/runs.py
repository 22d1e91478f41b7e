"""`play_series` for SIMD_WIDTH games at once, with SIMD. It needs `HAS_AVX2`.

All seats must be baselines.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from war_env.engine.baselines.strategies import RANDOM
from war_env.engine.compiler import kernel, lowest_bit
from war_env.engine.drivers.play import BATTLES_PER_CALL, FINISHED, play_fast, play_general
from war_env.engine.drivers.series import record_result, start_game
from war_env.engine.fast.prisoners import (
    SIMD_PRISONER_GAMES,
    load_prisoner_game,
    play_prisoner_battles,
    store_prisoner_game,
)
from war_env.engine.fast.run_games import SIMD_GAMES, load_game, store_game
from war_env.engine.fast.runs import play_runs
from war_env.engine.fast.simd_games import SIMD_WIDTH
from war_env.engine.state import Array, Record, aligned_zeros

_SCALAR_BATTLES = 1024  # played in a game that could not be loaded, before the next try


def _series(name: str, load: Any, play: Any, store: Any) -> Callable[..., int]:
    """Build a kernel from three functions on a record that holds one game in each lane.

    `load` moves a game into the record if it can, `play` advances all games there, and `store`
    moves a game back so that the general path can play an unusual battle.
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
                game, own_cards = games[row], cards[row]
                if simd.seated >> row & 1:
                    store(rules, simd, row, game, own_cards)
                elif playing[row] >= 0:
                    budget += game.battles
                    play_fast(rules, game, own_cards, game.battles + _SCALAR_BATTLES)
                    budget -= game.battles + 1
                is_busy = playing[row] >= 0
                if is_busy and play_general(rules, game, own_cards, game.battles + 1) == FINISHED:
                    record_result(rules, game, results, counts, playing[row])
                    playing[row] = -1
                if playing[row] < 0 and started < len(results):
                    start_game(rules, settings, game, own_cards, stream, given, first, started)
                    playing[row], started = started, started + 1
                if playing[row] >= 0:
                    load(rules, simd, row, game, own_cards)
                if playing[row] < 0 or simd.seated >> row & 1:
                    waiting &= waiting - 1
        return started

    play_series.__name__ = play_series.__qualname__ = name
    return kernel(play_series)


play_series_runs = _series("play_series_runs", load_game, play_runs, store_game)
play_series_prisoners = _series(
    "play_series_prisoners", load_prisoner_game, play_prisoner_battles, store_prisoner_game
)


def series_for(rules: Record, settings: Record) -> tuple[Callable[..., int], Array] | None:
    """Return the kernel for these rules and seats, and its SIMD record; or None."""
    if rules["simd_runs"]:
        return play_series_runs, aligned_zeros(1, SIMD_GAMES)
    if rules["simd_prisoners"] and (settings["strategy"][: settings["first"][-1]] == RANDOM).all():
        return play_series_prisoners, aligned_zeros(1, SIMD_PRISONER_GAMES)
    return None
