"""Neither an observation nor `resample` tells anything that a seat does not know."""

import collections

import jax
import numpy as np
import pytest
from scipy.stats import chisquare

import war_env
import war_env.jax
from tests.support import SLOW, random_legal

ROWS = 64
# All kinds of secret at once: unseen cards, one out of play, packets and picks.
SECRETS = war_env.jax.make("prisoners", ranks=5, suits=5, secret_order=True, history=12)
COLOURS = war_env.jax.make("secret", ranks=6, split="colours", reward="cards")


def permuted(state, seat, rng):
    """One state, with other values for all that `seat` does not know."""
    game, rules = jax.tree.map(np.array, state._game), state._rules
    spans = [(owner, slice(size)) for owner, size in enumerate(game.unseen_sizes)]
    if rules.split == "random":
        pool = rng.permutation(np.arange(1, rules.top_rank + 1).repeat(game.unseen))
        for span, cards in zip(spans, np.split(pool, game.unseen_sizes.cumsum()), strict=False):
            game.piles[span] = cards
    for owner in set(range(rules.players)) - {seat}:
        below = game.below[owner]
        spans += [(owner, slice(at, at + below[at] + 1)) for at in np.flatnonzero(below)]
        if rules.prisoners and game.picks[owner]:
            game.picks[owner] = rng.choice(np.flatnonzero(game.prisoners[owner])) + 1
    for span in spans:
        rng.shuffle(game.piles[span])
    for owner in set(range(rules.players)) - {seat} if game.history is not None else ():
        known = game.piles[owner, game.unseen_sizes[owner] : game.sizes[owner]][::-1]
        entries = np.flatnonzero(game.history_seats == owner + 1)[: len(known)]
        game.history[entries] = known[: len(entries)]
    return state.replace(_game=game)


def rows_of(states):
    states = jax.device_get(states)
    return [jax.tree.map(lambda leaf, row=row: leaf[row], states) for row in range(ROWS)]


@pytest.mark.parametrize(
    "env", [SECRETS, pytest.param(COLOURS, marks=SLOW)], ids=["secrets", "colours"]
)
def test_permuting_what_is_hidden_changes_no_observation_and_no_resampled_state(env):
    @jax.jit
    @jax.vmap
    def look(state, seat, key):
        world = env.resample(state, key, seat)
        return env.observe(state, seat), world, env.observe(world, seat)

    rng, keys = np.random.default_rng(0), jax.random.split(jax.random.key(0), ROWS)
    step, seats = jax.jit(jax.vmap(env.step)), np.arange(ROWS) % env.num_players
    states, changed, mid_order = jax.jit(jax.vmap(env.init))(keys), 0, 0
    for number in range(36):
        later = step(states, random_legal(np.asarray(states.legal_action_mask), rng))
        seen, worlds, seen_in_worlds = found = jax.device_get(look(states, seats, keys))
        np.testing.assert_array_equal(seen, seen_in_worlds)

        # A rival's step within a secret order leaves no trace.
        is_secret = np.asarray((later._game.ordered > 0) & (states._game.phase == 2))
        is_secret = is_secret & (np.asarray(states.current_player) != seats)
        for own, other in zip(
            *map(jax.tree.leaves, (found, look(later, seats, keys))), strict=True
        ):
            np.testing.assert_array_equal(own[is_secret], np.asarray(other)[is_secret])
        mid_order += is_secret.sum()

        if number % 5 == 0:
            twins = [permuted(*own, rng) for own in zip(rows_of(states), seats, strict=True)]
            twins = jax.tree.map(lambda *leaves: np.stack(leaves), *twins)
            changed += (twins._game.piles != states._game.piles).any((1, 2)).sum()
            jax.tree.map(np.testing.assert_array_equal, look(twins, seats, keys), found)
            assert (worlds._game.piles != states._game.piles).any()
        states = later
    assert changed > 2 * ROWS and mid_order > 20


def assert_equally_frequent(outcomes, expected):
    counts = collections.Counter(map(tuple, np.asarray(outcomes).tolist()))
    assert counts.keys() == expected.keys()
    table = [(counts[own], expected[own] * len(outcomes)) for own in counts]
    assert chisquare(*zip(*table, strict=True)).pvalue > 0.001


def test_resample_draws_unseen_cards_packets_and_picks_evenly():
    env, count = SECRETS, 6000
    state = env.init(None, deal=[[5, 5, 1], [1, 3, 1], [2, 4, 1]])
    for action in (1, 5):  # seat 0 captures a 1, and puts a 5 and then a 2 under
        state = env.step(state, action)
    assert war_env.decode(state.observation, env.rules, "cards").phase.tolist() == [1, 0, 0]
    # Seat 1 gets a prisoner, so that it is asked after seat 0 has picked.
    game = state._game
    game = game._replace(prisoners=game.prisoners.at[1, 2].set(1), unseen=game.unseen.at[2].add(-1))
    state = env.step(state.replace(_game=game), 1)
    assert state.current_player == 1

    keys = jax.random.split(jax.random.key(0), count)
    worlds = jax.jit(jax.vmap(lambda key: env.resample(state, key)._game))(keys)
    assert_equally_frequent(worlds.piles[:, 0, 2:4], {(5, 2): 0.5, (2, 5): 0.5})
    assert_equally_frequent(worlds.picks, {(0, 0, 0): 0.5, (1, 0, 0): 0.5})
    np.testing.assert_array_equal(worlds.history[:, :2], worlds.piles[:, 0, 3:1:-1])
    left = {1: 4, 2: 4, 3: 4, 4: 5, 5: 4}
    pairs = {(a, b): left[a] * (left[b] - (a == b)) / (21 * 20) for a in left for b in left}
    assert_equally_frequent(worlds.piles[:, (0, 2), (0, 1)], pairs)
