"""Benchmarks of speed and memory, measured beside peers in the same run."""

import importlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from war_env.experiments.benchmarks import baseline
from war_env.experiments.benchmarks.against import Contest, Copy, take_turns
from war_env.experiments.benchmarks.timing import Figure
from war_env.support import checks

if TYPE_CHECKING:
    from war_env.support.files import PathLike

GROUPS = {
    "simulate": "engine.simulate_speed",
    "startup": "waiting.startup",
    "envs": "envs.loops",
    "vector": "envs.vector",
    "task_envs": "envs.task_envs",
    "opponents": "envs.against_trained",
    "round_robin": "costs.round_robin",
    "replays": "costs.replays",
    "agents": "players.agent_speed",
    "master": "players.master_speed",
    "exported": "exported.exported_speed",
    "solve": "exact.solve_speed",
    "training": "players.training_speed",
    "fast_ppo": "learning.fast_ppo",
    "jax": "jax_env.jax_speed",
    "solve_large": "exact.solve_large",
    "solve_sixteen": "exact.solve_sixteen",
    "secret_small": "exact.secret_small",
    "census": "exact.census_speed",
    "exploit": "players.exploit_speed",
    "evaluate": "scores.evaluate_speed",
    "run": "engine.long_run",
    "round_robin_large": "costs.large_round_robin",
    "tuning": "costs.tuning",
}
SLOW_GROUPS = (
    "fast_ppo",
    "jax",
    "solve_large",
    "solve_sixteen",
    "secret_small",
    "census",
    "exploit",
    "evaluate",
    "run",
    "round_robin_large",
    "tuning",
)
DEFAULT_ROUNDS = 4

Progress = Callable[[int, int, str], None]


def benchmark(
    groups: Sequence[str] = (),
    *,
    c_baseline: "PathLike | None" = None,
    progress: Progress | None = None,
) -> list[Figure]:
    """Measure speed and memory, beside peers in the same run. Keep the machine idle.

    Args:
        groups: Of "simulate", "startup", "envs", "vector", "task_envs", "opponents",
            "round_robin", "replays", "agents", "master", "exported", "solve" and "training", which
            are the default and take about five minutes; the slower "fast_ppo", "jax",
            "solve_large", "solve_sixteen", "secret_small", "census", "exploit", "evaluate", "run",
            "round_robin_large" and "tuning"; or "all".
        c_baseline: A C program, as source or binary, for "simulate" to be compared with in place
            of ours. It gets a number of games, and prints its battles a second first.
        progress: Called before each group with the number done, that of all, and its name.

    Example:
        >>> from war_env import experiments
        >>> [figure.what for figure in experiments.benchmark(["opponents"])]  # doctest: +SKIP
        ['make_vec against trained / against random']
    """
    peer, figures = _check_peer(c_baseline), []
    for group in _each(groups, progress):
        module, _, name = GROUPS[group].partition(".")
        measure = getattr(importlib.import_module(f"{__name__}.{module}"), name)
        figures.extend(measure(peer) if group == "simulate" else measure())
    return figures


def benchmark_against(
    other: "PathLike",
    groups: Sequence[str] = (),
    *,
    rounds: int = DEFAULT_ROUNDS,
    c_baseline: "PathLike | None" = None,
    progress: Progress | None = None,
) -> list[Contest]:
    """Take turns at `benchmark` with another installed war-env, in new processes.

    Each copy runs its own benchmarks against the same C program, and they take turns at going
    first. Each `Contest` has the median ratio, and the lowest and highest to show the noise. A
    group that the other copy lacks is measured only in this one.

    Args:
        other: Its Python, its virtual environment, or the folder of `pip install --target`.
        groups, c_baseline, progress: As for `benchmark`.
        rounds: Turns for each copy, at each group.

    Example:
        >>> from war_env import experiments
        >>> contests = experiments.benchmark_against("../old/.venv", ["envs"])  # doctest: +SKIP
        >>> [contest.what for contest in contests if contest.worse]  # doctest: +SKIP
        []
    """
    rounds, peer = checks.whole_number("rounds", rounds, 1), _check_peer(c_baseline)
    ours, theirs = Copy.this(), Copy.at(Path(other))
    contests: list[Contest] = []
    for group in _each(groups, progress):
        if group == "simulate":
            with baseline.built(peer) as built:  # the same program for both
                contests += take_turns(group, ours, theirs, rounds, built.program)
        else:
            contests += take_turns(group, ours, theirs, rounds, None)
    return contests


def _check_peer(c_baseline: "PathLike | None") -> Path | None:
    if c_baseline and not Path(c_baseline).is_file():
        raise ValueError(f"--c-baseline: there is no file {c_baseline}")
    return Path(c_baseline) if c_baseline else None


def _each(groups: Sequence[str], progress: Progress | None) -> Iterator[str]:
    given = [groups] if isinstance(groups, str) else groups
    chosen = [checks.one_of("benchmark", group, [*GROUPS, "all"]) for group in given]
    usual = [group for group in GROUPS if group not in SLOW_GROUPS]
    chosen = list(GROUPS) if "all" in chosen else chosen or usual
    for done, group in enumerate(chosen):
        if progress:
            progress(done, len(chosen), group)
        yield group
