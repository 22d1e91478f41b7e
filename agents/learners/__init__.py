"""The learners of the tasks' baselines, besides our PPO. Each is a config's `trainer`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from war_env.agents.learners import train
from war_env.ruleset import Rules
from war_env.support.files import PathLike

__all__ = ["convolutional", "recurrent"]


def convolutional(
    rules: Rules | str | Sequence[Rules | str],
    seed: int,
    folder: PathLike,
    settings: Mapping[str, Any],
    report: train.Report | None = None,
) -> tuple[Path, train.Curve]:
    """Train a network that lines the two piles up and shares its weights over places and ranks.

    It learns by MaskablePPO, after any imitation, and needs the extras `train` and `onnx`.

    Args:
        rules: For two players, or a list of rule sets with one shape.
        seed: On one machine, a seed gives the same weights.
        folder: It becomes the agent's.
        settings: `opponent` ("random"), and those of `agents.train` that set the view ("cards"),
            the reward, imitation and PPO. `layers` is one width. Steps are rounded down to whole
            updates.
        report: Is told each point of the curve.

    Returns:
        The folder, and a curve: dicts of "steps", the mean "payoff" of the latest training games,
        and whom they were "against".

    Example:
        >>> from war_env.agents.learners import convolutional
        >>> folder, curve = convolutional("mini", 0, "lined_up", {"steps": 512, "n_envs": 8})
        >>> [point["steps"] for point in curve]
        [0, 512]
    """
    return train.run_training(rules, seed, folder, settings, report, remembers=False)


def recurrent(
    rules: Rules | str | Sequence[Rules | str],
    seed: int,
    folder: PathLike,
    settings: Mapping[str, Any],
    report: train.Report | None = None,
) -> tuple[Path, train.Curve]:
    """Train the network of `convolutional` on piles that it remembers from the history.

    Its state is a shift register of the rival's cards. That has no weights: what is learnt is
    what to do with the cards that it recalls.

    Args:
        rules, seed, folder, report: As for `convolutional`.
        settings: The same, but `view` is "table" and `history` 32 unless they are given.

    Returns:
        The folder, and a curve: dicts of "steps", the mean "payoff" of the latest training games,
        and whom they were "against".

    Example:
        >>> from war_env.agents.learners import recurrent
        >>> folder, curve = recurrent("mini", 0, "remembers", {"steps": 512, "n_envs": 8})
        >>> [point["steps"] for point in curve]
        [0, 512]
    """
    return train.run_training(rules, seed, folder, settings, report, remembers=True)
