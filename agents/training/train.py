"""`train`: the checks before a training, and its folder."""

import functools
import inspect
import itertools
import shlex
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from war_env import ruleset
from war_env.agents.networks.base import NetworkAgent
from war_env.agents.networks.network import Network, load_network
from war_env.agents.training import provenance
from war_env.agents.training.config import SELF, Training, defaults_of, with_rule_sets
from war_env.agents.training.evaluation import kept_point
from war_env.agents.training.opponents import Opponents
from war_env.engine.baselines.strategies import RANDOM
from war_env.envs.config import rule_sets_of, share_rows
from war_env.game.seeds import check_seed
from war_env.observation import layout
from war_env.policy.agent import Agent
from war_env.policy.names import load_for
from war_env.ruleset import Rules
from war_env.support import checks, files, rundir
from war_env.support.memory import require_memory
from war_env.support.reads import Reads, watching
from war_env.support.rundir import ADVICE, FolderKind, RunDir

_FLOAT = 4
_PER_EVALUATED_GAME = 200

RECORD_FILE = "training.json"
TRAINING = FolderKind(
    RECORD_FILE,
    "war-env training run",
    2,
    old_files=(
        *("agent.json", "weights.npz", "checkpoint.npz", "learning_curve.png"),
        *("checkpoints/*/agent.json", "checkpoints/*/weights.npz"),
    ),
)

# Called after each checkpoint with the decisions done, those planned, and the curve so far.
Progress = Callable[[int, int, list[dict[str, Any]]], None]
Function = TypeVar("Function", bound=Callable[..., Any])
# The opponents, the teacher and the `eval_opponent`.
OtherAgents = tuple[Opponents, Agent | None, Agent]


def require_room(rules: Rules, training: Training) -> None:
    """Raises, naming the settings behind the largest part."""
    inputs, actions = layout(rules, training.view, training.history).size, rules.top_rank + 1
    widths = [inputs, *training.layers, actions]
    weights = sum((before + 1) * after for before, after in itertools.pairwise(widths))
    decisions = max(
        training.n_envs * training.n_steps, min(training.checkpoint_steps, training.imitate)
    )
    rows = max(training.batch_size * bool(training.steps), training.n_envs)
    frozen = 2 + training.pool_size * any(SELF in name for name in training.opponents)
    parts = {
        # The buffer, and the copies that shuffling makes.
        "n_envs, n_steps or checkpoint_steps": 3 * _FLOAT * decisions * (inputs + actions + 6),
        # The activations of the actor and the critic, and the gradients of a layer.
        "batch_size or layers": 2 * _FLOAT * rows * (sum(widths) + max(training.layers)),
        # Both networks with gradients and Adam's two moments, and the frozen actors.
        "layers or pool_size": _FLOAT * weights * (2 * 4 + 2 * frozen),
        "eval_games": _PER_EVALUATED_GAME * training.eval_games,
    }
    require_memory(
        "this training", sum(parts.values()), f"lower {max(parts, key=parts.__getitem__)}"
    )


class TrainingRecord(NamedTuple):
    rules: Rules
    training: Training
    seed: int
    curve: list[dict[str, Any]]


def read_record(folder: Path) -> TrainingRecord:
    stored = rundir.read_record(folder, TRAINING)
    try:
        return TrainingRecord(*provenance.setup_from_json(stored), list(stored["curve"]))
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{folder / RECORD_FILE} is damaged ({error}); {ADVICE}") from None


def command_for(rules: Rules, training: Training, seed: int) -> str:
    """The `war train` that makes this run."""
    return command_line("train", rules, seed=seed, **training.chosen())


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


def prepare(rules: Rules, training: Training) -> OtherAgents:
    """The other agents of a run. Raises if it could not be carried out."""
    rule_sets = training.rule_sets(rules)
    for own in rule_sets:
        if not own.has_decisions:
            raise ValueError(
                f"{ruleset.describe(own)} has no decisions, so there is nothing to learn"
            )
    if len(rule_sets) > 1 and training.view != "cards":
        raise ValueError("several rule sets need view='cards', which shows a network the rules")
    share_rows([layout(own, training.view) for own in rule_sets], training.n_envs)
    if list(ends := (*training.extended_from, training.steps)) != sorted(set(ends)):
        raise ValueError("extended_from must rise, and stay below steps")
    if not (training.steps or training.imitate):
        raise ValueError("steps and imitate are both 0, so there is nothing to do")
    if training.trainer == "ppo" and training.network != "mlp":
        _require_two_piles(rule_sets, training)
    for module in ("sb3_contrib" if training.trainer == "ppo" else "torch", "tensorboard"):
        checks.require_extra(module, "train")
    for module in ("onnx", "onnxruntime", "onnxscript") if training.network != "mlp" else ():
        checks.require_extra(module, "onnx")
    require_room(rules, training)
    other_agents = load_other_agents(rules, training)
    if training.trainer == "fast_ppo":
        from war_env.agents.training.loop import TrainingLoop  # which imports torch

        # Its learner checks the network and the device.
        untrained = TrainingLoop(rules, training, 0, *other_agents).kept
        if ":" in training.network:  # the user's, which must not prove unfit for export at the end
            with tempfile.TemporaryDirectory() as folder:
                untrained.save(Path(folder), {})
    return other_agents


def load_other_agents(rules: Rules, training: Training) -> OtherAgents:
    rule_sets = training.rule_sets(rules)
    teacher = load_for(training.teacher, rule_sets) if training.imitate else None
    if teacher is not None and teacher.strategy == RANDOM:
        raise ValueError("teacher must be an agent with something to teach, not random")
    if teacher is not None and teacher.stateful:
        raise ValueError(
            f"teacher {teacher.name} remembers its own games, so it cannot rate the moves of others"
        )
    if teacher is not None and teacher.history > training.history:
        raise ValueError(f"this teacher needs history={teacher.history}")
    opponents = Opponents.named(rule_sets, training)
    return opponents, teacher, load_for(training.eval_opponent, rule_sets)


def _require_two_piles(rule_sets: list[Rules], training: Training) -> None:
    """What the networks of `aligned.py` need, checked here so as not to wait for torch."""
    name, remembers = f"the network {training.network}", training.network == "recurrent"
    for rules in rule_sets:
        if rules.players != 2 or rules.prisoners or rules.winnings != "bottom":
            raise ValueError(
                f"{name} lines up two piles: it needs players=2, winnings=bottom and no prisoners"
            )
        if remembers and rules.secret_order:
            raise ValueError(f"{name} remembers the rival's order, which secret_order hides")
    if remembers and not training.history:
        raise ValueError(f"{name} remembers what `history` shows, so that must be at least 1")
    if not remembers and training.view == "table":
        raise ValueError("the view table shows no piles; with a history, `recurrent` learns there")
    if len(training.layers) != 1:
        raise ValueError(f"layers: {name} has one dense layer, so give one width")


def _listing_settings(function: Function) -> Function:
    lines = (
        f"{' ' * 8}{name}: {field.description} Default: {defaults_of(name, repr)}.\n"
        for name, field in Training.model_fields.items()
    )
    text = inspect.cleandoc(function.__doc__ or "")
    function.__doc__ = text.replace("\nExample:", "".join(lines) + "\nExample:")
    return function


@_listing_settings
def train(
    rules: Rules | str | Sequence[Rules | str],
    out: files.PathLike,
    seed: int = 0,
    *,
    progress: Progress | None = None,
    verbose: bool = False,
    **settings: Any,
) -> NetworkAgent:
    """Train a network with MaskablePPO or `fast_ppo`, and return it as an agent.

    It needs the `train` extra, and for any network but `mlp` the `onnx` extra too.

    Args:
        rules: `Rules`, or a preset's name. With view="cards" it may be a list of rules whose
            observations have the same shape.
        out: The folder to save the agent in. If the same run is already there, it continues, and
            more `steps` extend it.
        seed: The seed of the deals and of the first weights.
        progress: Called after each checkpoint with the decisions done, those planned, and the
            learning curve so far.
        verbose: Print the speed, the time left and each validation result to standard error.
        **settings: Any of these:

    Example:
        >>> quick = {"steps": 64, "n_envs": 4, "n_steps": 16, "batch_size": 64, "eval_games": 10}
        >>> agent = war_env.agents.train("mini", "my_agent", **quick)
        >>> len(war_env.simulate("mini", [agent, "my_agent"], games=10))
        10
    """
    rule_sets = rule_sets_of(rules)
    rules, training = rule_sets[0], with_rule_sets(rule_sets, Training.parse(settings))
    seed, verbose = check_seed(seed), checks.flag("verbose", verbose)
    with watching() as reads:
        setup = rules, training, seed, prepare(rules, training)
        return run_training(*setup, Path(out), progress, reads, verbose=verbose)


def run_training(
    rules: Rules,
    training: Training,
    seed: int,
    other_agents: tuple[Opponents, Agent | None, Agent | None],
    folder: Path,
    progress: Progress | None,
    reads: Reads,
    agent_folder: Path | None = None,
    verbose: bool = False,
) -> NetworkAgent:
    """An `agent_folder` gets the agent and the log, and then `folder` is deleted at the end."""
    from war_env.agents.training.loop import CHECKPOINT_FILE, DivergedError, TrainingLoop

    with RunDir.open(folder, TRAINING, temporary=bool(agent_folder)) as run:
        curve: list[dict[str, Any]] = []
        if run.record:
            old_rules, old_training, old_seed, curve = read_record(folder)
            training = provenance.extending(old_training, training)
            old_setup = (old_rules, old_training, old_seed)
            if changes := provenance.changes(old_setup, (rules, training, seed)):
                raise ValueError(f"{folder} holds a run with other settings ({changes}); {ADVICE}")
        made_by = {
            "seed": seed,
            "settings": training.model_dump(mode="json"),
            "command": command_for(rules, training, seed),
        }
        record = provenance.setup_to_json(rules, training, seed) | made_by
        now = provenance.fingerprint_of(rules, training)
        has_work = bool(curve) or (folder / CHECKPOINT_FILE).exists()
        migrate = functools.partial(provenance.old_fingerprint, rules=rules, now=now)
        run.begin(record | {"curve": curve}, now, reads, has_work, migrate)
        loop = TrainingLoop(rules, training, seed, *other_agents)

        def store_agent() -> None:
            account = {**made_by, "validation": kept_point(loop.curve, training.keep)}
            if agent_folder:
                loop.kept.save(agent_folder, account)
                return
            with run.staged() as stage:
                loop.kept.save(stage, account)

        def after_segment(done: int, total: int) -> None:
            # A run that has lost its checkpoint keeps its agent until it has caught up.
            if len(loop.curve) >= len(curve):
                if isinstance(loop.kept, Network):  # an export would take seconds
                    store_agent()
                run.save_record(record | {"curve": loop.curve})
            if progress:
                progress(done, total, loop.curve)

        try:
            loop.run(run, after_segment, log_folder=agent_folder, verbose=verbose)
        except DivergedError:
            if len(loop.curve) >= max(len(curve), 1):
                store_agent()
            raise
        run.require_steady_inputs()
        store_agent()
        run.save_record(record | {"curve": loop.curve})  # a kill may have come just before it
    return load_network(agent_folder or folder)
