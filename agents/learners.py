"""The learners of the tasks' baselines, besides our PPO. Each is a config's `trainer`."""

import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from war_env.agents.networks.exporting import require_room
from war_env.agents.training.config import Training, with_rule_sets
from war_env.agents.training.evaluation import evaluate
from war_env.agents.training.opponents import Opponents
from war_env.agents.training.train import prepare, run_training
from war_env.envs.config import rule_sets_of
from war_env.game.seeds import check_seed
from war_env.observation import layout
from war_env.policy.names import load_for
from war_env.ruleset import Rules
from war_env.support import checks
from war_env.support.files import PathLike
from war_env.support.reads import watching

__all__ = ["convolutional", "recurrent"]

Point = dict[str, Any]
Report = Callable[[Point], None]

_DEFAULTS = {"reward": "cards", "layers": [32], "learning_rate": 3e-3}
_KEYS = (
    *_DEFAULTS,
    *("opponent", "steps", "view", "history", "imitate", "teacher", "n_envs", "n_steps"),
    *("batch_size", "n_epochs", "gamma", "gae_lambda", "clip_range", "ent_coef", "threads"),
)
_UPDATES_A_SEGMENT = 8
_UNTRAINED = "random:epsilon=1"  # the network's first logits are all zero


def convolutional(
    rules: Rules | str | Sequence[Rules | str],
    seed: int,
    folder: PathLike,
    settings: Mapping[str, Any],
    report: Report | None = None,
) -> tuple[Path, list[Point]]:
    """Train a network that lines the two piles up and shares its weights over places and ranks.

    It learns by MaskablePPO, after any imitation, and needs the extras `train` and `onnx`.

    Args:
        rules: For two players, or a list of rule sets with one shape.
        seed: On one machine, a seed gives the same weights.
        folder: It becomes the agent's. After a kill, the same call goes on from the checkpoint
            in its subfolder `training.work`.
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
    return _train(rules, seed, folder, settings, report, network="convolutional", view="cards")


def recurrent(
    rules: Rules | str | Sequence[Rules | str],
    seed: int,
    folder: PathLike,
    settings: Mapping[str, Any],
    report: Report | None = None,
) -> tuple[Path, list[Point]]:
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
    shown = {"view": "table", "history": 32}
    return _train(rules, seed, folder, settings, report, network="recurrent", **shown)


# What each needs to be shown and is given, so that a config can be refused before it trains.
vars(convolutional).update(view="cards")
vars(recurrent).update(view="table", history=1, track="open")


def _train(
    rules: Rules | str | Sequence[Rules | str],
    seed: int,
    folder: PathLike,
    settings: Mapping[str, Any],
    report: Report | None,
    **defaults: Any,
) -> tuple[Path, list[Point]]:
    """Train as `agents.train` does, in a folder that may hold other files or an earlier agent."""
    rule_sets, home = rule_sets_of(rules), Path(folder).expanduser()
    given = {checks.one_of("setting", key, _KEYS): value for key, value in settings.items()}
    opponent = given.pop("opponent", "random")
    # A checkpoint is tied to its opponent's name, so against an object it cannot be resumed.
    is_named = isinstance(opponent, str | Path)
    names = {"opponents": opponent} if is_named else {}
    training = with_rule_sets(rule_sets, _training(defaults | given | names))
    curve: list[Point] = []

    def note(done: int, total: int, points: list[Point]) -> None:
        for point in [own for own in (start, *points) if own["games"]][len(curve) :]:
            curve.append({"steps": point["steps"], "payoff": point["payoff"], "against": opponent})
            if report:
                report(curve[-1])

    with watching() as reads, tempfile.TemporaryDirectory() as scratch:
        _, teacher, _ = prepare(rule_sets[0], training)
        rival, untrained = (load_for(own, rule_sets) for own in (opponent, _UNTRAINED))
        seen = layout(rule_sets[0], training.view, training.history)
        require_room(home, seen, rule_sets[1:], "masked")
        start = {"steps": 0, **evaluate(untrained, rule_sets, rival, training.eval_games)}
        note(0, 0, [])
        # No eval_opponent: the last weights are kept, and validating would double the time.
        setup = rule_sets[0], training, check_seed(seed), (Opponents([(rival, 1)]), teacher, None)
        work = (home if is_named else Path(scratch)) / "training.work"
        run_training(*setup, work, note, reads, agent_folder=home)
    return Path(folder), curve


def _training(settings: dict[str, Any]) -> Training:
    """Parse the settings, and round the steps down to whole updates."""
    training = Training.parse(_DEFAULTS | settings | {"keep": "last"})
    update = training.n_envs * training.n_steps
    if min({training.steps, training.imitate} - {0}, default=0) < update:
        raise ValueError(f"steps or imitate is less than one update: n_envs * n_steps = {update:,}")
    whole = {key: getattr(training, key) // update * update for key in ("steps", "imitate")}
    return training.model_copy(update=whole | {"checkpoint_steps": _UPDATES_A_SEGMENT * update})
