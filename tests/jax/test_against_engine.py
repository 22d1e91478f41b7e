"""From the same deals and actions, the JAX env plays the games of the PettingZoo env."""

import functools
import random

import jax
import numpy as np
import pytest

import war_env
import war_env.jax
from tests.support import SLOW, deck_of, python, random_legal, random_rules
from war_env.jax.game import FIELDS
from war_env.ruleset import DECLARED, NO_CUT

ROWS = 24


def some_deals(rules, rng):
    """Shuffles of the engine, and short or uneven piles, which bring up the rare endings."""
    deals = []
    for row in range(ROWS):
        cards = sorted(deck_of(rules), key=lambda rank: rng.random() + (row % 3 == 1) * rank / 9)
        if row % 4 == 0:
            deals.append(war_env.Game(rules, int(rng.integers(1 << 30))).state.start.piles(0))
            continue
        count = rng.integers(rules.players, min(len(cards), 7 * rules.players) + 1)
        ends = np.sort(rng.choice(np.arange(1, count), rules.players - 1, replace=False))
        deals.append([pile.tolist() for pile in np.split(rng.permutation(cards[:count]), ends)])
    return deals


def assert_same_games(rules, steps, seed=0, **options):
    """Returns how many of the games have ended."""
    env, rng = war_env.jax.make(rules, **options), np.random.default_rng(seed)
    deals, seats = some_deals(rules, rng), np.arange(rules.players)
    engines = [war_env.env(rules, **{"view": "cards"} | options) for _ in deals]
    for engine, deal in zip(engines, deals, strict=True):
        engine.reset(options={"deal": deal})
    padded = [[pile + [0] * (rules.deck_size - len(pile)) for pile in deal] for deal in deals]
    state = jax.jit(jax.vmap(env.init))(None, np.array(padded))
    step = jax.jit(jax.vmap(env.step))
    observe = jax.jit(jax.vmap(jax.vmap(env.observe, (None, 0)), (0, None)))
    # The engine's share of many battles is rounded from 64 bits.
    is_rounded = rules.at_limit == "most_cards" and rules.max_battles > 255
    compare = np.testing.assert_array_equal
    if is_rounded:
        compare = functools.partial(np.testing.assert_allclose, rtol=3e-7)
    playing = dict(enumerate(engines))
    for _ in range(steps):
        ours, seen = jax.device_get((state, observe(state, seats)))
        actions = random_legal(ours.legal_action_mask, rng)
        actions = np.where(
            rng.random(ROWS) < 0.2, rng.integers(env.num_actions, size=ROWS), actions
        )
        state = step(state, actions)
        after = jax.device_get(state)
        for row, engine in list(playing.items()):
            agents, player = engine.possible_agents, ours.current_player[row]
            theirs = [engine.observe(agent) for agent in agents]
            assert agents[player] == engine.agent_selection
            compare(seen[row], [own["observation"] for own in theirs])
            assert seen.dtype == ours.observation.dtype == theirs[0]["observation"].dtype
            assert (ours.observation[row] == seen[row, player]).all()
            if engine.terminations[agents[0]] or engine.truncations[agents[0]]:
                assert ours.legal_action_mask[row].all() and not after.rewards[row].any()
                del playing[row]
                continue
            assert (ours.legal_action_mask[row] == theirs[player]["action_mask"]).all()
            engine.step(int(actions[row]))
            assert after.illegal[row] == engine.infos[agents[player]]["illegal"]
            assert after.terminated[row] == engine.terminations[agents[0]]
            assert after.truncated[row] == engine.truncations[agents[0]]
            assert np.abs(after.rewards[row] - [*engine.rewards.values()]).max() < 1e-6
        if not playing:
            break
    return int((after.terminated | after.truncated).sum())


# Each preset is compiled once, so the views and rewards are spread over them.
OPTIONS = {
    "three_cards": {"view": "table", "history": 8},
    "prisoners": {"reward": "cards", "history": 3},
    "peace": {"view": "table", "reward": "cards", "max_battles": 30},
    "bettelmann": {"reward": "cards"},
    "three_player": {"dtype": "uint8", "history": 5},
    "mini": {"view": "table", "history": 32, "reward": "cards"},
    "secret": {"history": 6},
}


@pytest.mark.parametrize("preset", war_env.PRESETS)
def test_a_preset_plays_the_games_of_the_engine(preset):
    assert assert_same_games(war_env.rules(preset), 80, **OPTIONS.get(preset, {})) > 0


@SLOW
@pytest.mark.parametrize("preset", ["classic", "prisoners", "secret"])
def test_a_preset_plays_the_games_of_the_engine_with_xlas_default_optimisations(preset):
    test = test_a_preset_plays_the_games_of_the_engine.__name__
    python(f"from tests.jax.test_against_engine import {test}; {test}({preset!r})", XLA_FLAGS="")


def random_mix(seed):
    rng = random.Random(seed)
    fixed = {name: own.default for name, own in DECLARED.items() if name not in FIELDS}
    fixed["max_battles"] = rng.choice([3, 12, 40])
    fixed["winnings"] = rng.choice(["bottom"] * 5 + ["aside"])
    view = rng.choice(["table", "cards", "cards"])
    options = {
        "view": view,
        "dtype": rng.choice(["float32", "uint8"]) if view == "cards" else "float32",
        "history": rng.choice([0, 1, 4, 40]),
        "reward": rng.choice(["sparse", "cards"]),
        "terminal_cut": rng.choice([None, None, True, False]),
    }
    return random_rules(rng, most_suits=6, **fixed), options


@pytest.mark.parametrize(
    "seed", [pytest.param(seed, marks=() if seed in (1, 10) else SLOW) for seed in range(40)]
)
def test_a_random_mix_of_rules_plays_the_games_of_the_engine(seed):
    rules, options = random_mix(seed)
    assert assert_same_games(rules, 400, seed, **options) == ROWS


@SLOW
@pytest.mark.parametrize(
    "fields",
    [
        {"players": 8, "ranks": 64, "suits": 8, "secret_order": True, "max_battles": 4},
        {"ranks": 1, "suits": 127, "face_down": 16, "secret_order": True},
        {"ranks": 63, "suits": 2, "jokers": 1, "players": 7, "leftovers": "dealt"},
        {"at_limit": "most_cards", "max_battles": NO_CUT},
        {"at_limit": "most_cards", "max_battles": 2**30 + 2},
    ],
)
def test_the_largest_values_play_the_games_of_the_engine(fields):
    assert assert_same_games(war_env.rules(**fields), 60, history=128, reward="cards") > 0
