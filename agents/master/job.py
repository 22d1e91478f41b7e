"""`iterate`, which makes a network for `expert` and `master`."""

import os
from collections.abc import Callable
from pathlib import Path

from war_env import ruleset
from war_env.agents.master import learning, storage
from war_env.agents.master.players import Expert
from war_env.agents.training.job import command_line
from war_env.game.seeds import check_seed
from war_env.policy.agent import Agent
from war_env.ruleset import Rules
from war_env.support import checks


def iterate(
    rules: Rules | str,
    out: str | os.PathLike[str],
    decisions: int = 1_000_000,
    start: str | os.PathLike[str] | None = None,
    learning_rate: float = 0.002,
    seed: int = 0,
    progress: Callable[[int, int], object] | None = None,
) -> Agent:
    """Make a network for `expert` and `master` by policy iteration. It needs no torch.

    The network plays itself, guides the search, and learns what the search finds. Returns it as an
    agent; by name it is "expert:weights=FILE", and its search "master:weights=FILE".

    Args:
        rules: A preset's name, or `Rules`.
        out: The file to write. It may replace only one of its own kind.
        decisions: How many are searched and learnt from, rounded up to a multiple of 512.
        start: Such a file, or a preset for its shipped network, to go on from under these or
            other rules. By default it starts from random weights.
        learning_rate: At the start; it falls to zero.
        seed: Which first weights, deals and dice.
        progress: Called with the decisions done, and their total.

    Example:
        >>> expert = war_env.agents.iterate("mini", "mine.npz", decisions=1024)
        >>> expert.decide(war_env.Game("mini", deal=[[4, 1], [2, 3]])) in (2, 4)
        True
    """
    rules, target, seed = ruleset.rules(rules), Path(out).expanduser(), check_seed(seed)
    steps = -(-checks.whole_number("decisions", decisions, 1, 10**12) // learning.BATCH)
    rate = checks.number("learning_rate", learning_rate, 0, 0.1)
    if not rules.has_decisions:
        raise ValueError(
            f"{ruleset.describe(rules)} has no decisions, so there is nothing to learn"
        )
    storage.require_fit(rules)
    _check_target(target)
    weights = learning.untrained(seed)
    commands: list[str] = []
    if start is not None:
        _, earlier, commands = _read_start(os.fspath(start))
        weights[:] = earlier
    for step in learning.improve(rules, weights, steps, rate, seed):
        if progress:
            progress(step * learning.BATCH, steps * learning.BATCH)
    settings = {"decisions": decisions, "learning_rate": rate, "seed": seed}
    paths = {"start": start, "out": out} if start else {"out": out}
    command = command_line("iterate", rules, (), **settings, **paths)
    storage.write(target, storage.Stored(rules, weights, [*commands, command]))
    return Expert(str(target))


def _read_start(start: str) -> storage.Stored:
    is_shipped = start in ruleset.PRESETS and ruleset.PRESETS[start].has_decisions
    return storage.of_preset(start) if is_shipped else storage.read(Path(start).expanduser())


def _check_target(target: Path) -> None:
    if target.is_dir() or not os.access(target.parent, os.W_OK):
        raise ValueError(f"cannot write {target}: it must be a file in a folder that you can write")
    if target.exists():
        try:
            storage.read(target)
        except ValueError:
            raise ValueError(f"{target} exists and is no network, so it is left alone") from None
