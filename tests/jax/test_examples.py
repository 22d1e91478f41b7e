"""The two examples and the benchmark, in full. Each spends most of a minute or more."""

import re
import runpy

import jax
import numpy as np

from tests.support import ROOT, SLOW, python
from war_env import experiments

pytestmark = SLOW


def output_of(example):
    code = f"import runpy; runpy.run_path({str(example)!r}, run_name='__main__')"
    return python(code, XLA_FLAGS="")


def lower_bounds(output):
    return [float(low) for low in re.findall(r"won \S+ \((\S+)% to", output)]


def test_the_ppo_example_beats_random_with_each_seed_and_ends_with_a_score():
    output = output_of(ROOT / "docs" / "examples" / "jax_ppo.py")
    assert [low > 70 for low in lower_bounds(output)] == [True, True]
    assert output.splitlines()[-1].startswith("Score on cards-v1: ")


def test_the_mctx_example_wins_most_games_against_random():
    (low,) = lower_bounds(output_of(ROOT / "docs" / "examples" / "jax_mctx.py"))
    assert low > 50


def test_the_mctx_example_decides_alike_however_the_unseen_cards_lie():
    example = runpy.run_path(str(ROOT / "docs" / "examples" / "jax_mctx.py"))
    search, init = jax.jit(example["search"]), jax.jit(jax.vmap(example["env"].init))
    rng, rest = np.random.default_rng(0), np.tile([1, 1, 2, 3, 3, 4], (32, 1))
    actions = []
    for _ in range(2):
        deals = np.insert(rng.permuted(rest, axis=1).reshape(-1, 2, 3), 0, [4, 2], axis=2)
        actions.append(search(init(None, deals), jax.random.key(0)).tolist())
    assert actions[0] == actions[1] and set(actions[0]) == {2, 4}


def test_the_benchmark_measures_each_preset():
    assert [figure.value > 0 for figure in experiments.benchmark(["jax"])] == [True] * 6
