"""Benchmarks of starting up. Each is the whole life of a new process."""

import statistics
import tempfile
from collections.abc import Iterator

from war_env.experiments.benchmarks.timing import Figure, in_new_process, run_python, seconds

_FIRST_STEP = """
import gymnasium, war_env
env = gymnasium.make("war/Classic-v0")
env.step(int(env.reset(seed=0)[1]["action_mask"].argmax()))
"""


def _war(arguments: str, **variables: str) -> float:
    return seconds(lambda: run_python("-m", "war_env", *arguments.split(), **variables))


def help_speed() -> Iterator[Figure]:
    for arguments in ("--help", "train --help"):  # the command with the most options
        took = statistics.median(_war(arguments) for _ in range(5))
        yield Figure(f"war {arguments}", took, " s", under=0.4)


def startup() -> Iterator[Figure]:
    yield from help_speed()
    with tempfile.TemporaryDirectory() as cache:
        took = in_new_process(_FIRST_STEP, WAR_ENV_CACHE=cache)[0]
    yield Figure("first step of a Gymnasium env, compiling", took, " s", under=7)
    with tempfile.TemporaryDirectory() as cache:
        cold = _war("compare --games 2", WAR_ENV_CACHE=cache)
        warm = min(_war("simulate --games 1", WAR_ENV_CACHE=cache) for _ in range(3))
        whole = _war("compare", WAR_ENV_CACHE=cache)
    yield Figure("first ever run, compiling", cold, " s", under=20, detail="war compare --games 2")
    yield Figure("first game of a later run", warm, " s", under=2, detail="war simulate --games 1")
    yield Figure("war compare, warm", whole, " s", under=10)
