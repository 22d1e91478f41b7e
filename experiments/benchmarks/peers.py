"""Other libraries' games, stepped as ours are: observe, take the first legal action, and reset."""

import contextlib
import os
import random
from typing import Any

from war_env.experiments.benchmarks.timing import Work

# JAX reads these once, as it starts.
JAX_ON_ONE_THREAD = {
    "JAX_PLATFORMS": "cpu",
    "JAX_CPU_ENABLE_ASYNC_DISPATCH": "false",
    "XLA_FLAGS": "--xla_cpu_multi_thread_eigen=false intra_op_parallelism_threads=1",
}


def keep_to_one_core() -> None:
    """Also the threads that start later. XLA sizes its pools by the cores that it may use."""
    with contextlib.suppress(AttributeError):  # only Linux can
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


def openspiel_steps(name: str) -> Work:
    """Its deals are chance nodes, which are no steps. They must be uniform."""
    import pyspiel

    game, rng = pyspiel.load_game(name), random.Random(0)

    def work() -> int:
        steps = 0
        for _ in range(100):
            state = game.new_initial_state()
            while not state.is_terminal():
                if state.is_chance_node():
                    state.apply_action(rng.choice(state.legal_actions()))
                else:
                    state.observation_tensor()
                    state.apply_action(state.legal_actions_mask().index(1))
                    steps += 1
            state.returns()
        return steps

    return work


def pgx_step(name: str, size: int) -> Work:
    import pgx
    from pgx.experimental import auto_reset

    return jax_step(pgx.make(name), auto_reset, size)


def jax_step(env: Any, auto_reset: Any, size: int) -> Work:
    """Of any env with Pgx's interface. The choice of the actions is compiled into the step. A game
    without cards needs no new random keys, and is spared their cost."""
    import jax

    keys = jax.random.split(jax.random.PRNGKey(0), size)
    state = jax.jit(jax.vmap(env.init))(keys)

    def one_step(state: Any, key: Any) -> Any:
        key, own = (key, key) if env.id == "tic_tac_toe" else jax.random.split(key)
        return auto_reset(env.step, env.init)(state, state.legal_action_mask.argmax(), own), key

    step = jax.jit(jax.vmap(one_step))

    def work() -> int:
        nonlocal state, keys
        state, keys = step(state, keys)
        state.observation.block_until_ready()
        return size

    return work
