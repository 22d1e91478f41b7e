"""A training run and its folder."""

import dataclasses
import shlex
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from war_env import checks, files, ruleset
from war_env.agent import Agent, Valuer
from war_env.agents.network import Network, load_network
from war_env.agents.training.config import Training
from war_env.agents.training.opponents import Pool
from war_env.folders import claim
from war_env.memory import require_memory
from war_env.observation import layout
from war_env.policy import load_seats
from war_env.ruleset import Rules
from war_env.seeds import check_seed

FORMAT = 1
RECORD_FILE = "training.json"
_KIND = "war-env training run"
_MAX_RECORD_BYTES = 64 << 20

# Called after each checkpoint with the decisions done, those planned, and the curve so far.
Progress = Callable[[int, int, list[dict[str, Any]]], None]
Cast = tuple[Pool, Valuer | None, Agent]  # opponents, teacher, and the judge of the best network


def read_record(folder: Path) -> tuple[Rules, Training, int, list[dict[str, Any]]]:
    """The rules, settings, seed and learning curve of the run in a folder."""
    stored = files.read_versioned_json(folder / RECORD_FILE, _KIND, FORMAT, _MAX_RECORD_BYTES)
    try:
        rules, training = ruleset.from_fields(stored["rules"]), Training.parse(stored["settings"])
        return rules, training, check_seed(stored["seed"]), list(stored["curve"])
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{folder / RECORD_FILE} is damaged ({error})") from None


def best_point(curve: list[dict[str, Any]]) -> dict[str, Any]:
    return max(reversed(curve), key=lambda point: point["payoff"])


def command_for(rules: Rules, training: Training, seed: int) -> str:
    """The `war train` that makes this run."""
    return command_line("train", rules, seed=seed, **training.model_dump(exclude_defaults=True))


def command_line(command: str, rules: Rules, arguments: Sequence[str] = (), **options: Any) -> str:
    preset = ruleset.nearest_preset(rules)
    words = ["war", command, *arguments, "--preset", preset]
    for name, value in (ruleset.differences(rules, ruleset.PRESETS[preset]) | options).items():
        option = name.replace("_", "-")
        if isinstance(value, bool):
            words.append(f"--{option}" if value else f"--no-{option}")
        else:
            for each in value if isinstance(value, tuple) else [value]:
                words += [f"--{option}", str(each)]
    return shlex.join(words)


def prepare(rules: Rules, training: Training) -> Cast:
    """The other agents of a run. Raises if it could not be carried out."""
    if not rules.has_decisions:
        raise ValueError(
            f"{ruleset.describe(rules)} has no decisions, so there is nothing to learn"
        )
    if not (training.steps or training.imitate):
        raise ValueError("steps and imitate are both 0, so there is nothing to do")
    for module in ("sb3_contrib", "tensorboard"):
        checks.require_extra(module, "train")
    kept = max(training.n_envs * training.n_steps, min(training.checkpoint_steps, training.imitate))
    require_memory("this training", 12 * kept * layout(rules, training.view, training.history).size)
    teacher = load_seats(training.teacher, 1, rules)[0] if training.imitate else None
    if teacher is not None and not isinstance(teacher, Valuer):
        raise ValueError(f"teacher must be search, exact or a trained agent, not {teacher.name}")
    if teacher is not None and teacher.history > training.history:
        raise ValueError(f"this teacher needs history={teacher.history}")
    return Pool(rules, training), teacher, load_seats(training.eval_opponent, 1, rules)[0]


def train(
    rules: Rules | str,
    out: files.PathLike,
    seed: int = 0,
    *,
    progress: Progress | None = None,
    **settings: Any,
) -> Network:
    """Train an agent into the folder `out`, or go on with this same run if it is there.

    `settings` are those of docs/training.md. Returns the best network, which `out` loads as.
    """
    rules, training = ruleset.rules(rules), Training.parse(settings)
    return carry_out(
        rules, training, check_seed(seed), prepare(rules, training), Path(out), progress
    )


def carry_out(
    rules: Rules, training: Training, seed: int, cast: Cast, folder: Path, progress: Progress | None
) -> Network:
    made_by = {
        "seed": seed,
        "settings": training.model_dump(mode="json"),
        "command": command_for(rules, training, seed),
    }

    def write_record(curve: list[dict[str, Any]]) -> None:
        record = {"kind": _KIND, "format": FORMAT, "rules": dataclasses.asdict(rules)}
        files.write_json(folder / RECORD_FILE, {**record, **made_by, "curve": curve})

    from war_env.agents.training.loop import Trainer

    with claim(folder, RECORD_FILE, lambda _: read_record(folder)[:3] == (rules, training, seed)):
        if not (folder / RECORD_FILE).exists():
            write_record([])
        trainer = Trainer(rules, training, seed, *cast)

        def store() -> None:
            trainer.best.save(folder, {**made_by, "validation": best_point(trainer.curve)})
            write_record(trainer.curve)

        def after_leg(done: int, total: int) -> None:
            store()
            if progress:
                progress(done, total, trainer.curve)

        trainer.run(folder, after_leg)
        store()  # a kill may have come between the last checkpoint and its agent
    return load_network(folder)
