"""The loop over a vector env, and what a network as the opponent costs it.

`--against` runs this file with other copies of war-env, so it keeps to what release 0.1.0 has.
"""

import functools
from collections.abc import Iterator
from typing import Any

import gymnasium

from war_env.experiments.benchmarks.timing import Figure, Work, rate, ratio

BATCH = 1024
_INTO_THE_GAME = 150  # steps before timing, so that games are at all stages


def vector_step(size: int = BATCH, **options: Any) -> Work:
    envs = gymnasium.make_vec("war/Classic-v0", size, **options)
    info = envs.reset(seed=0)[1]

    def work() -> int:
        nonlocal info
        info = envs.step(info["action_mask"].argmax(axis=1))[4]
        return size

    for _ in range(_INTO_THE_GAME):
        work()
    return work


def against_trained() -> Iterator[Figure]:
    trained, random = vector_step(opponent="trained"), functools.partial(rate, vector_step())
    what = "make_vec against trained / against random"
    yield ratio(what, trained, random, "steps", at_least=0.18)
