"""The benchmark of the JAX env, beside Pgx."""

import functools
import importlib.util
import time
from collections.abc import Iterator

from war_env.experiments.benchmarks import peers
from war_env.experiments.benchmarks.timing import Figure, in_new_process, rate, ratio

_BATCH = 1024
_INTO_THE_GAME = 300  # steps before timing, so that games are at all stages, and some end
# Each preset, with its peer and the share of that peer's speed that it should reach.
_PEERS = {
    "classic": ("leduc_holdem", 0.8),
    "secret": ("classic", 0.25),
    "prisoners": ("classic", 0.25),
}
_IN_A_NEW_PROCESS = """
from war_env.experiments.benchmarks import jax_env, peers
peers.keep_to_one_core()
result = [vars(figure) for figure in jax_env.measure()]
"""


def jax_speed() -> Iterator[Figure]:
    """In a new process, where JAX can still be held to one thread, and has no cache."""
    if not importlib.util.find_spec("pgx"):
        yield Figure("JAX env", None, "x", detail="it needs the jax extra, and: pip install pgx")
        return
    variables = peers.JAX_ON_ONE_THREAD | {"JAX_ENABLE_COMPILATION_CACHE": "false"}
    for fields in in_new_process(_IN_A_NEW_PROCESS, **variables)[2]:
        yield Figure(**fields)


def measure() -> Iterator[Figure]:
    from war_env.jax import auto_reset, make

    works = {"leduc_holdem": peers.pgx_step("leduc_holdem", _BATCH)}
    for preset, (peer, at_least) in _PEERS.items():
        works[preset] = work = peers.jax_step(make(preset), auto_reset, _BATCH)
        started = time.process_time()
        work()
        yield Figure(
            f"JAX {preset}, compiling a step", time.process_time() - started, " s", under=10
        )
        for _ in range(_INTO_THE_GAME):
            work()
        what = f"JAX {preset} / {peer if peer in _PEERS else f'Pgx {peer}'}"
        yield ratio(what, work, functools.partial(rate, works[peer]), "steps", at_least=at_least)
