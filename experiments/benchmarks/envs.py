"""Benchmarks of the envs. Every loop reads its mask, and takes the first legal action."""

import functools
import importlib.util
from collections.abc import Iterator
from typing import Any

import gymnasium

import war_env
from war_env.experiments.benchmarks.timing import Figure, Work, in_new_process, rate, ratio

_ID = "war/Classic-v0"
_BATCH, _HUGE_BATCH = 1024, 65_536
_INTO_THE_GAME = 150  # steps before timing, so that games are at all stages


def _aec_episode(env: Any) -> Work:
    env.reset(seed=0)

    def work() -> int:
        env.reset()
        steps = 0
        for _ in env.agent_iter(1000):
            observation, _, terminated, truncated, _ = env.last()
            env.step(None if terminated or truncated else int(observation["action_mask"].argmax()))
            steps += 1
        return steps

    return work


def _gymnasium_steps(name: str) -> Work:
    env = gymnasium.make(name)
    info = env.reset(seed=0)[1]

    def work() -> int:
        nonlocal info
        for step in range(500):
            action = int(info["action_mask"].argmax()) if "action_mask" in info else step & 1
            _, _, terminated, truncated, info = env.step(action)
            if terminated or truncated:
                info = env.reset()[1]
        return 500

    return work


def _vector_step(size: int, view: str = "counting") -> Work:
    envs = gymnasium.make_vec(_ID, size, view=view)
    info = envs.reset(seed=0)[1]

    def work() -> int:
        nonlocal info
        info = envs.step(info["action_mask"].argmax(axis=1))[4]
        return size

    for _ in range(_INTO_THE_GAME):
        work()
    return work


def _pgx_step(size: int) -> Work:
    import jax
    import pgx
    from pgx.experimental import auto_reset

    env = pgx.make("leduc_holdem")
    keys = jax.random.split(jax.random.PRNGKey(0), size)
    state = jax.jit(jax.vmap(env.init))(keys)

    def one_step(state: Any, key: Any) -> Any:
        key, own = jax.random.split(key)
        return auto_reset(env.step, env.init)(state, state.legal_action_mask.argmax(), own), key

    step = jax.jit(jax.vmap(one_step))

    def work() -> int:
        nonlocal state, keys
        state, keys = step(state, keys)
        state.observation.block_until_ready()
        return size

    return work


def _against_tictactoe(what: str, work: Work, at_least: float) -> Figure:
    what += " / tictactoe_v3"
    if not importlib.util.find_spec("pygame"):
        return Figure(what, None, "x", at_least, detail="the peer needs the render extra")
    from pettingzoo.classic.tictactoe import tictactoe

    return ratio(
        what,
        work,
        functools.partial(rate, _aec_episode(tictactoe.env())),
        "steps",
        at_least=at_least,
    )


def loops() -> Iterator[Figure]:
    yield _against_tictactoe("AEC loop", _aec_episode(war_env.env()), 5)
    cart_pole = functools.partial(rate, _gymnasium_steps("CartPole-v1"))
    yield ratio(
        "Gymnasium env / CartPole-v1", _gymnasium_steps(_ID), cart_pole, "steps", at_least=1
    )


def vector() -> Iterator[Figure]:
    work = _vector_step(_BATCH)
    yield _against_tictactoe("make_vec, 1,024 envs", work, 250)
    own_rate, huge = functools.partial(rate, work), _vector_step(_HUGE_BATCH)
    yield ratio("speed at 65,536 envs / at 1,024", huge, own_rate, "steps", at_least=0.5)
    cards = _vector_step(_BATCH, "cards")
    yield ratio("make_vec under cards / under counting", cards, own_rate, "steps", at_least=1)
    code = f"from {__name__} import _vector_step; _vector_step({{}})"
    one, many = (in_new_process(code.format(size))[1] for size in (1, _HUGE_BATCH))
    yield Figure("memory of 65,536 envs, over one", many and one and many - one, " MB", under=300)
    what = "make_vec, 1,024 envs / Pgx leduc_holdem"
    if importlib.util.find_spec("pgx"):
        yield ratio(what, work, functools.partial(rate, _pgx_step(_BATCH)), "steps", at_least=2)
    else:
        yield Figure(what, None, "x", 2, detail="the peer needs: pip install pgx")
