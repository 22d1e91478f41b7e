"""`play_series` for TOGETHER games at once, none played from outside. It needs `HAS_RUNS`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from war_env.engine.baselines.strategies import RANDOM
from war_env.engine.compiler import kernel, lowest_bit
from war_env.engine.drivers.play import BATTLES_PER_CALL, FINISHED, play_fast, play_plainly
from war_env.engine.drivers.series import note_result, start_game
from war_env.engine.fast.prisoners import CAMP, enter_camp, leave_camp, play_in_camp
from war_env.engine.fast.run_games import HALL, enter_hall, leave_hall
from war_env.engine.fast.runs import play_runs
from war_env.engine.fast.simd_games import TOGETHER
from war_env.engine.state import Array, Record, aligned_zeros

_STRETCH = 1024  # battles of a game that has no seat, before it tries for one again


def _series(name: str, enter: Any, play: Any, leave: Any) -> Callable[..., int]:
    """Games `enter` a venue, `play` there together, and `leave` it for an unusual battle."""

    def play_series(
        rule_sets: Array,
        all_settings: Array,
        games: Array,
        cards: Array,
        playing: Array,
        venues: Array,
        stream: np.uint64,
        given: Array,
        first: int,
        started: int,
        results: Array,
        counts: Array,
    ) -> int:
        rules, settings, venue, budget = rule_sets[0], all_settings[0], venues[0], BATTLES_PER_CALL
        waiting = (1 << TOGETHER) - 1 & ~venue.seated
        while (waiting or venue.seated) and budget > 0:
            waiting |= play(rules, venue, games, cards) if venue.seated else 0
            budget -= TOGETHER
            while waiting and budget > 0:
                row = lowest_bit(waiting)
                game, own_cards = games[row], cards[row]
                if venue.seated >> row & 1:
                    leave(rules, venue, row, game, own_cards)
                elif playing[row] >= 0:
                    budget += game.battles
                    play_fast(rules, game, own_cards, game.battles + _STRETCH)
                    budget -= game.battles + 1
                is_busy = playing[row] >= 0
                if is_busy and play_plainly(rules, game, own_cards, game.battles + 1) == FINISHED:
                    note_result(rules, game, results, counts, playing[row])
                    playing[row] = -1
                if playing[row] < 0 and started < len(results):
                    start_game(rules, settings, game, own_cards, stream, given, first, started)
                    playing[row], started = started, started + 1
                if playing[row] >= 0:
                    enter(rules, venue, row, game, own_cards)
                if playing[row] < 0 or venue.seated >> row & 1:
                    waiting &= waiting - 1
        return started

    play_series.__name__ = play_series.__qualname__ = name
    return kernel(play_series)


series_in_runs = _series("series_in_runs", enter_hall, play_runs, leave_hall)
series_in_camp = _series("series_in_camp", enter_camp, play_in_camp, leave_camp)


def series_for(rules: Record, settings: Record) -> tuple[Callable[..., int], Array] | None:
    """The kernel that can play these rules and seats, and its venue."""
    if rules["in_runs"]:
        return series_in_runs, aligned_zeros(1, HALL)
    if rules["in_camp"] and (settings["strategy"][: settings["first"][-1]] == RANDOM).all():
        return series_in_camp, aligned_zeros(1, CAMP)
    return None
