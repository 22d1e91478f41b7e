"""`expert` and `master` play the same on any machine or back end. A stronger one is a new agent."""

import hashlib

import pytest

import war_env
from tests.released import probes
from tests.support import WITH_DECISIONS, python
from war_env import agents
from war_env.agents.master import storage

# Checksums of the weights, of the values and actions of `expert`, and of those of `master`.
PINNED = {
    "classic": ("ed29f275", "d02d1a61", "c874ed10"),
    "three_cards": ("ee3e68a2", "7bad1e08", "67f18f66"),
    "prisoners": ("bdf69657", "bc0ac1f9", "892a572f"),
    "peace": ("ed29f275", "4b50e51d", "feec1dcd"),
    "automatic": ("9b90c366", "c673ba3b", "bde71672"),
    "underdog": ("7b7e3660", "a725e5b5", "8aa65c33"),
    "three_player": ("7e9c47de", "156d8584", "2053d54d"),
    "four_player": ("eba3f0f9", "d8a1d58a", "55f72d96"),
    "mini": ("983add91", "ab731b43", "c75bfff1"),
    "secret": ("d90ddac7", "aef2879d", "7e8139d1"),
    "pyanitsa": ("d76fdaac", "2919f960", "28bb59e5"),
}


def played(name, preset, games=4, battles=50):
    """A checksum of an agent's exact values and actions, in games against itself."""
    agent, parts = agents.load(name), []
    for seed in range(games):
        game = war_env.Game(war_env.rules(preset, max_battles=battles), seed)
        while not game.over:
            parts.append([*agent.values(game).values(), action := agent.decide(game)])
            game.apply(action)
    return probes.checksum(parts)


def pins(preset):
    weights = hashlib.sha256(storage.of_preset(preset).weights.astype("<f4")).hexdigest()[:8]
    return weights, played("expert", preset), played("master", preset, games=1)


@pytest.mark.parametrize("preset", WITH_DECISIONS)
def test_expert_and_master_keep_their_play(preset):
    assert pins(preset) == PINNED[preset]


def test_expert_and_master_play_the_same_with_the_jit_off(tmp_path):
    """Without the JIT, the forward pass also runs without SIMD."""
    cases = [("expert", preset, 1, 28) for preset in ("underdog", "secret")]
    cases += [("expert", "prisoners", 1, 8), ("master:rollouts=1", "mini", 1, 3)]
    code = f"""if True:
        from tests.agents.master.test_pinned import played
        print(*(played(*case) for case in {cases}))"""
    strict = {"PYTHONWARNINGS": "error::RuntimeWarning", "WAR_ENV_CACHE": str(tmp_path)}
    assert python(code, NUMBA_DISABLE_JIT="1", **strict).split() == [played(*c) for c in cases]
