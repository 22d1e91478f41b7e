"""Run by .ci/run with NUMBA_BOUNDSCHECK=1, as kernels otherwise check no index."""

import random
import resource

import numba
import numpy as np
import pytest

import war_env
from tests.support import BASELINES, VIEWS, random_legal, random_rules
from war_env.engine.rules.phases import write_mask

pytestmark = pytest.mark.skipif(not numba.config.BOUNDSCHECK, reason="needs NUMBA_BOUNDSCHECK=1")


def test_bounds_are_really_checked():
    rows = war_env.Game().state.states
    with pytest.raises(IndexError):
        write_mask(rows.rule_record, rows.games[0], rows.cards[0], 0, np.zeros(3, np.int8))


def assert_no_card_is_lost(batch):
    rules, rows = batch.rules, batch.games.states
    places = sum(rows.games[part].sum(axis=1) for part in ("size", "won", "prisoners"))
    counted, dealt = (
        places + rows.games["pot_left"],
        rules.deck_size - rules.deck_size % rules.players * (rules.leftovers == "out"),
    )
    # Only a restart leaves cards out, and fewer than one for each player.
    restarts = rows.games["shuffles"] * (rules.out_of_cards == "restart")
    assert (counted <= dealt).all()
    assert (counted >= dealt - restarts * (rules.players - 1)).all()


def test_ten_million_steps_over_random_rules():
    rng, numbers, peaks = random.Random(0), np.random.default_rng(0), []
    for seed in range(400):
        large = {"most_ranks": 63, "most_suits": 8} if seed % 25 == 0 else {"most_ranks": 13}
        rules = random_rules(rng, most_players=8, max_battles=rng.choice([20, 500]), **large)
        batch = war_env.Batch(
            rules,
            100,
            seed,
            view=rng.choice(VIEWS),
            history=rng.choice([0, 0, 7]),
            reward=rng.choice(["sparse", "cards"]),
            opponent=rng.choice([None, rng.choice(BASELINES)]),
            autoreset=rng.choice(["same_step", "next_step"]),
        )
        masks = batch.observe()[1]
        for _ in range(250):
            anything = numbers.integers(rules.top_rank + 1, size=100)
            step = batch.step(np.where(anything % 3, random_legal(masks, numbers), anything))
            masks = step.masks
            assert_no_card_is_lost(batch)
        assert 0 <= step.observations.min() <= step.observations.max() <= 1
        peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
    assert peaks[-1] < 1.1 * peaks[100]
