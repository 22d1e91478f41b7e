"""Filling the cache of compiled code, by using every part of the package once."""

import contextlib
import errno
import functools
import io
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium

import war_env
from war_env import agents
from war_env.agents.search.lookahead import Lookahead
from war_env.agents.solver.tree.cfr import CfrPlus
from war_env.agents.solver.tree.sequences import tree_of
from war_env.engine.compiler import HAS_SIMD, kernel_cache
from war_env.envs.registration import CASINO_ID
from war_env.experiments.evaluation.measures.casino_edges import casino_edges
from war_env.experiments.evaluation.measures.census import census
from war_env.experiments.runs.workers import worker_pool
from war_env.game.state_batch import COMMON_VIEWS
from war_env.policy.registry import AGENTS
from war_env.support import files
from war_env.support.threads import as_finished, check_threads

_SMALL = war_env.rules(ranks=3, suits=2)
_SHORT_SECRET = war_env.rules(_SMALL, secret_order=True, max_battles=7, at_limit="most_cards")
_MANY = 100  # games, which `simulate` plays by other kernels than a few
_DIED = "a compiling process died, perhaps for lack of memory; try fewer --workers"


def _games() -> None:
    for preset in ("classic", "secret", "prisoners", "mini"):
        war_env.simulate(preset, "random", _MANY, threads=1)
        played = war_env.play_game(preset, "random")
        _ = played.payoffs, list(war_env.tell(played))
        game = war_env.Game(preset)
        game.apply(game.legal_actions()[0])
        game.resample(0).observe(0)
        game.events_for(0)
    war_env.simulate("three_player", "random", _MANY, threads=1)
    war_env.simulate("classic", "counter + random", _MANY, threads=1)
    for agent in ("counter:epsilon=0.5 + random", "trained"):
        war_env.simulate("classic", agent, 1)


def _envs() -> None:
    env = gymnasium.make("war/Secret-v0", reward="cards", render_mode="ansi")
    env.reset(seed=0)
    env.step(0)
    env.render()
    as_bytes = {"view": "cards", "dtype": "uint8"}
    cases: list[tuple[str, dict[str, Any]]] = [
        *((preset, {"view": view, "history": history}) for preset, view, history in COMMON_VIEWS),
        *((preset, own) for preset in ("classic", "four_player", "mini") for own in ({}, as_bytes)),
        ("classic", {"strict": True, "opponent": "trained"}),
    ]
    for preset, options in cases:
        batch = war_env.Batch(preset, 2, **options)
        batch.step(batch.observe()[1].argmax(axis=1))


def _agents() -> None:
    game = war_env.Game("classic")
    for name in [*(name for name in AGENTS if name != "exact"), "counter + random"]:
        agents.load(name).decide(game)
        agents.load(name).values(game)
    Lookahead(agents.load("counter"), agents.load("trained")).decide(game)
    with tempfile.TemporaryDirectory() as folder:
        agents.iterate("mini", Path(folder, "network.npz"), decisions=1)


def _solver() -> None:
    agents.solve(_SMALL, cache=False)
    war_env.simulate(_SMALL, ["exact", agents.best_response(_SMALL, "random")], 1)
    agents.exploitability(_SMALL, "high_first + low_first")
    agents.expectation(_SMALL, "random")
    agents.solve_deal(_SMALL, "A K Q / K Q A")
    census(_SMALL, "high_first")


def _secrets() -> None:
    solver = CfrPlus(tree_of(_SHORT_SECRET, False))
    solver.iterate_to(1)
    for agent in (solver.agent(), "high_first"):
        agents.exploitability(_SHORT_SECRET, agent)
    table = [agents.reader("expert", "expert"), agents.load("expert")]
    war_env.simulate(war_env.rules("secret", max_battles=60), table)


def _casino() -> None:
    casino_edges(hands=10)
    env = gymnasium.make(CASINO_ID)
    env.reset(seed=0)
    env.step(0)


PARTS = {
    "the solver": _solver,
    "games": _games,
    "agents": _agents,
    "secret orders": _secrets,
    "envs": _envs,
    "Casino War": _casino,
}


def _unwritable(folder: Path, error: OSError) -> OSError:
    reason = f"cannot write to the cache {folder}: {error.strerror}"
    return OSError(f"{reason}. Name another folder in WAR_ENV_CACHE")


def _compile_part(folder: Path, name: str) -> OSError | None:
    """Compile one part in a worker, and return why its code was not kept, if it was not."""
    if files.cache_folder() != folder:  # without a home, each process has a temporary one
        return OSError(errno.ENOENT, "it lasts only as long as this process")
    with contextlib.redirect_stderr(io.StringIO()):  # each process would say that it compiles
        PARTS[name]()
    return next(iter(kernel_cache.failed_saves), None)


def compile_all(
    workers: int | None = None, progress: Callable[[int, int, str], None] | None = None
) -> Path:
    """Compile now whatever would be compiled on first use, and return the folder of the cache.

    Args:
        workers: How many processes; by default one for each core.
        progress: Called after each part with the number done, that of all, and its name.

    Example:
        >>> from war_env import experiments
        >>> experiments.compile_all().name  # doctest: +SKIP
        'war-env'
    """
    if not HAS_SIMD:
        raise ValueError("nothing is compiled while NUMBA_DISABLE_JIT is set; unset it")
    workers, folder = check_threads(workers, "workers"), files.cache_folder()
    try:
        (folder / "kernels").mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder / "kernels").close()
    except OSError as error:
        raise _unwritable(folder, error) from None
    names, job = list(PARTS), functools.partial(_compile_part, folder)
    with worker_pool(min(workers, len(names)), _DIED) as pool:
        for done, (place, failure) in enumerate(as_finished(pool, job, names), 1):
            if failure:
                raise _unwritable(folder, failure)
            if progress:
                progress(done, len(names), names[place])
    return folder
