"""Every number of the forecast, against its plain version."""

import collections
import random

import numpy as np
import pytest

import war_env
from tests.reference_forecast import forecast
from tests.support import random_legal, random_rules
from war_env.engine.compiler import HAS_SIMD
from war_env.engine.state import encode_rules
from war_env.game import state_batch
from war_env.ruleset import DECLARED

FIRST_FIELDS_ONLY = {name: own.default for name, own in DECLARED.items() if not own.always_stored}


def cases(rng, **fixed):
    for count in range(40):
        sizes = {"max_battles": 300, "face_down": rng.choice([0, 1, 1, 2, 3, 7])}
        if count % 2:  # decks of the size that vector instructions observe
            sizes |= {"ranks": rng.randint(9, 15), "suits": 4}
        yield random_rules(rng, winnings="bottom", **FIRST_FIELDS_ONLY | sizes | fixed)


def compare(batch, rng, filled):
    """Play on, and now and then look at every game from some seat, in turn or not."""
    rules, games, rows = batch.rules, batch.games, np.arange(batch.size)
    for _ in range(12):
        for _ in range(rng.integers(1, 12)):
            batch.step(random_legal(batch.observe()[1], rng))
        seats = rng.integers(rules.players, size=batch.size)
        for observation in games.states.observe(rows, games.layout, seats)[0]:
            seen = war_env.decode(observation, rules)
            piles = [p[:size].tolist() for p, size in zip(seen.piles, seen.pile_sizes, strict=True)]
            pot = (np.flatnonzero(seen.pot) + 1).tolist()
            for name, expected in forecast(rules, piles, pot).items():
                found = getattr(seen, name)
                assert np.shape(found) == np.shape(expected)
                assert np.abs(found - np.array(expected)).max() < 1e-6, (name, rules, piles, pot)
                filled[name] += bool(np.any(expected))


@pytest.mark.parametrize("path", ["fast", "general for two", "general for any"])
def test_the_forecast_is_that_of_the_reference(path, monkeypatch):
    fast, filled, uses_simd = path == "fast", collections.Counter(), 0
    if fast and not HAS_SIMD:
        pytest.skip("there is no SIMD with the JIT off")
    monkeypatch.setattr(
        state_batch, "encode_rules", lambda *given: encode_rules(*given, allow_quick=fast)
    )
    fixed = {} if path == "general for any" else {"players": 2, "prisoners": False}
    for rules in [war_env.rules(), *cases(random.Random(path), **fixed)]:
        batch = war_env.Batch(rules, 5, stream="evaluation")
        uses_simd += batch.games.states.rule_record["uses_simd"] > 0
        compare(batch, np.random.default_rng(0), filled)
    assert uses_simd > 20 if fast else uses_simd == 0
    assert min(filled.values()) > 50, filled


def test_the_reference_has_all_85_numbers_of_classic():
    fields = forecast(war_env.rules(), [[5, 9], [5, 2, 7]], [3, 8])
    assert sum(np.size(values) for values in fields.values()) == 85
    assert fields["decides"] == [True, False, False, False, False, False]
    assert fields["high_wins"][0] == 1 and fields["low_wins"][0] == 0
