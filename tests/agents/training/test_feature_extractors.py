import numpy as np
import pytest
import torch

import war_env
from war_env.agents.training.aligned import (
    AHEAD,
    BEHIND,
    PLACES,
    FeatureExtractor,
    RecurrentFeatureExtractor,
)
from war_env.observation import layout

CLASSIC = war_env.rules("classic")


def decisions(seed, count=150):
    """A game at each of seat 0's decisions, under random play."""
    game, rng = war_env.Game(CLASSIC, seed), np.random.default_rng(seed)
    while not game.over and count:
        if game.player == 0:
            count -= 1
            yield game
        game.apply(int(rng.choice(game.legal_actions())))


def shown(game, view, history=0):
    return torch.from_numpy(game.observe(0, view, history))[None]


def known_windows(game):
    """Each pile's known ranks around seat 0's next free place, and 0 for the rest."""
    seen = war_env.decode(game.observe(0, "cards"), CLASSIC, "cards")
    end = len(game.piles[0])
    return [
        [pile[at] if unseen <= at < len(pile) else 0 for at in range(end - BEHIND, end + AHEAD)]
        for pile, unseen in zip(game.piles, seen.unseen_sizes, strict=True)
    ]


def windows(read):
    return read[0, : 2 * PLACES].reshape(2, PLACES).int().tolist()


@pytest.mark.parametrize("view", ["cards", "counting"])
def test_the_window_has_the_known_cards_around_my_next_place(view):
    extractor, met = FeatureExtractor(layout(CLASSIC, view)), 0
    for game in decisions(seed=1):
        read, _ = extractor(shown(game, view), None)
        assert read.shape == (1, extractor.size)
        assert windows(read) == known_windows(game)
        met += windows(read)[1][BEHIND] > 0
    assert met > 10


def recalled(history, keeps_state):
    """For each decision of a few games, what it recalls of the windows, and the truth."""
    extractor = RecurrentFeatureExtractor(layout(CLASSIC, "table", history))
    for seed in range(3):
        state = extractor.initial_state(1)
        for game in decisions(seed):
            read, later = extractor(shown(game, "table", history), state)
            state = later if keeps_state else state
            yield windows(read), known_windows(game)


def test_the_register_recalls_the_cards_that_the_table_does_not_show():
    pairs = list(recalled(64, keeps_state=True))
    assert all(found == true for found, true in pairs)
    assert sum(true[1][BEHIND] > 0 for _, true in pairs) > 50


def test_it_is_the_state_that_recalls_what_has_left_the_history():
    def share_right(keeps_state):
        pairs = [(f[1][BEHIND], t[1][BEHIND]) for f, t in recalled(32, keeps_state)]
        return np.mean([found == true for found, true in pairs if true])

    assert share_right(keeps_state=True) > 0.95
    assert share_right(keeps_state=False) < 0.5
