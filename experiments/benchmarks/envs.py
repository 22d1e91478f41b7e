"""Benchmarks of the envs. Every loop reads its mask, and takes the first legal action."""

import functools
import importlib.util
from collections.abc import Iterator
from typing import Any

import gymnasium

import war_env
from war_env.experiments.benchmarks import baseline, peers
from war_env.experiments.benchmarks.timing import Figure, Work, in_new_process, rate, ratio

_ID = "war/Classic-v0"
BATCH = 1024
_HUGE_BATCH = 65_536
_INTO_THE_GAME = 150  # steps before timing, so that games are at all stages
_UINT8: dict[str, Any] = {"view": "cards", "dtype": "uint8"}
_THREADED_BATCH = 8192
_STEPS_OF_C = 1000  # in a round

# The env of each task, with the share of the C program's speed that it should reach.
_AGAINST_C: dict[str, tuple[dict[str, Any], float]] = {
    "cards as bytes": (_UINT8, 0.6),
    "cards as floats": ({"view": "cards"}, 0.65),
    "counting": ({}, 0.45),
    "table with history=32": ({"view": "table", "history": 32}, 0.5),
    "prisoners": ({"preset": "prisoners"}, 0.2),
    "secret": ({"preset": "secret"}, 0.25),
}

_AGAINST_PGX = """
from war_env.experiments.benchmarks import envs, peers, timing
peers.keep_to_one_core()
ours, peer = envs.vector_step(**{options!r}), peers.pgx_step({game!r}, envs.BATCH)
result = vars(timing.ratio("", ours, lambda: timing.rate(peer), "steps"))
"""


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


def vector_step(size: int = BATCH, **options: Any) -> Work:
    envs = gymnasium.make_vec(_ID, size, **options)
    info = envs.reset(seed=0)[1]

    def work() -> int:
        nonlocal info
        info = envs.step(info["action_mask"].argmax(axis=1))[4]
        return size

    for _ in range(_INTO_THE_GAME):
        work()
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


def _against_openspiel(what: str, work: Work, game: str) -> Figure:
    what += f" / OpenSpiel {game}"
    if not importlib.util.find_spec("pyspiel"):
        return Figure(what, None, "x", 1, detail="the peer needs the openspiel extra")
    peer = functools.partial(rate, peers.openspiel_steps(game))
    return ratio(what, work, peer, "steps", at_least=1)


def _against_pgx(what: str, game: str, at_least: float, **options: Any) -> Figure:
    """Time our env against Pgx in a new process, where JAX can still be held to one thread."""
    what += f" / Pgx {game}"
    if not importlib.util.find_spec("pgx"):
        return Figure(what, None, "x", at_least, detail="the peer needs: pip install pgx")
    code = _AGAINST_PGX.format(game=game, options=options)
    found = in_new_process(code, **peers.JAX_ON_ONE_THREAD)[2]
    return Figure(what, found["value"], "x", at_least, detail=found["detail"])


def loops() -> Iterator[Figure]:
    aec = _aec_episode(war_env.env())
    yield _against_tictactoe("AEC loop", aec, 14)
    yield _against_openspiel("AEC loop", aec, "leduc_poker")
    cart_pole = functools.partial(rate, _gymnasium_steps("CartPole-v1"))
    yield ratio(
        "Gymnasium env / CartPole-v1", _gymnasium_steps(_ID), cart_pole, "steps", at_least=1
    )


def vector() -> Iterator[Figure]:
    work = vector_step()
    yield _against_tictactoe("make_vec, 1,024 envs", work, 300)
    yield _against_tictactoe("make_vec, copy=False", vector_step(copy=False), 300)
    yield _against_tictactoe("make_vec as uint8", vector_step(**_UINT8), 500)
    reused = vector_step(**_UINT8, copy=False)
    yield _against_tictactoe("make_vec as uint8, copy=False", reused, 500)
    own_rate, huge = functools.partial(rate, work), vector_step(_HUGE_BATCH)
    yield ratio("speed at 65,536 envs / at 1,024", huge, own_rate, "steps", at_least=0.5)
    cards = vector_step(view="cards")
    yield ratio("make_vec under cards / under counting", cards, own_rate, "steps", at_least=1)
    code = f"from {vector_step.__module__} import vector_step; vector_step({{}})"
    one, many = (in_new_process(code.format(size))[1] for size in (1, _HUGE_BATCH))
    yield Figure("memory of 65,536 envs, over one", many and one and many - one, " MB", under=300)
    yield _against_pgx("make_vec, 1,024 envs", "leduc_holdem", 2)
    yield _against_pgx("make_vec as uint8", "tic_tac_toe", 1, **_UINT8)
    yield _against_pgx("make_vec as uint8, copy=False", "tic_tac_toe", 1, **_UINT8, copy=False)


def task_envs() -> Iterator[Figure]:
    """The env in bytes is held against the C program's bytes, and all others against its floats."""
    with baseline.built(None, baseline.VECTOR_STEP) as peer:
        for name, (options, target) in _AGAINST_C.items():
            what = f"make_vec, {name} / C"
            if peer.program:
                peer_rate = functools.partial(peer.rate, _STEPS_OF_C, int("dtype" not in options))
                work = vector_step(copy=False, **options)
                yield ratio(what, work, peer_rate, "steps", at_least=target)
            else:
                yield Figure(what, None, "x", target, detail=peer.why_missing)
    one, two = (vector_step(_THREADED_BATCH, copy=False, threads=count) for count in (1, 2))
    what = "make_vec, 8,192 envs, two threads / one"
    yield ratio(what, two, functools.partial(rate, one), "steps", at_least=1.7)


def against_trained() -> Iterator[Figure]:
    trained, random = vector_step(opponent="trained"), functools.partial(rate, vector_step())
    what = "make_vec against trained / against random"
    yield ratio(what, trained, random, "steps", at_least=0.18)
