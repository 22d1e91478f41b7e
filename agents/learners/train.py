"""From a config's settings to an agent's folder. All is checked before torch is loaded."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import war_env
from war_env.agents.networks.exporting import export, require_room
from war_env.agents.training.config import Training, with_rule_sets
from war_env.agents.training.evaluation import evaluate
from war_env.agents.training.train import prepare
from war_env.envs.config import rule_sets_of
from war_env.observation import layout
from war_env.policy.names import load_for
from war_env.ruleset import Rules
from war_env.support import checks, files

Point = dict[str, Any]
Report = Callable[[Point], None]
Curve = list[Point]

DEFAULTS: dict[str, Any] = {"reward": "cards", "layers": [32], "learning_rate": 3e-3}
_AS_IN_PPO = (
    *("steps", "view", "history", "imitate", "teacher", "n_envs", "n_steps", "batch_size"),
    *("n_epochs", "gamma", "gae_lambda", "clip_range", "ent_coef", "threads"),
)
_KEYS = (*DEFAULTS, *_AS_IN_PPO, "opponent")
_UNTRAINED = "random:epsilon=1"  # the network's first logits are all zero


def run_training(
    rules: Rules | str | Sequence[Rules | str],
    seed: int,
    folder: files.PathLike,
    settings: Mapping[str, Any],
    report: Report | None,
    remembers: bool,
) -> tuple[Path, Curve]:
    rule_sets = rule_sets_of(rules)
    given = {checks.one_of("setting", key, _KEYS): value for key, value in settings.items()}
    opponent = given.pop("opponent", "random")
    shown = {"view": "table", "history": 32} if remembers else {"view": "cards"}
    training = Training.parse(DEFAULTS | shown | given)
    _require_fit(rule_sets, training, remembers)
    _, teacher, _ = prepare(rule_sets[0], with_rule_sets(rule_sets, training))
    checks.require_extra("sb3_contrib", "train")
    for module in ("onnx", "onnxruntime", "onnxscript"):
        checks.require_extra(module, "onnx")
    shown = training.model_dump(include={"view", "history"})
    seen = layout(rule_sets[0], **shown)
    require_room(Path(folder).expanduser(), seen, rule_sets[1:], "masked")
    env: Any = war_env.sb3_vec_env(
        rule_sets, training.n_envs, opponent, seed, reward=training.reward, **shown
    )

    from war_env.agents.learners import fitting
    from war_env.agents.training import aligned as network

    curve: Curve = []

    def note(steps: int, payoff: float) -> None:
        curve.append({"steps": steps, "payoff": payoff, "against": opponent})
        if report:
            report(curve[-1])

    untrained, eval_opponent = (load_for(own, rule_sets) for own in (_UNTRAINED, opponent))
    note(0, evaluate(untrained, rule_sets, eval_opponent, training.eval_games)["payoff"])
    extractor = (network.RecurrentFeatureExtractor if remembers else network.FeatureExtractor)(seen)
    actor = fitting.fit(env, extractor, training, teacher, seed, note)
    player = (network.RecurrentPlayer if remembers else network.Player)(extractor, actor)
    export(player, folder, rule_sets, **shown, dtype="float32")
    return Path(folder), curve


def _require_fit(rule_sets: list[Rules], training: Training, remembers: bool) -> None:
    for rules in rule_sets:
        if rules.players != 2 or rules.prisoners or rules.winnings != "bottom":
            raise ValueError(
                "it lines up two piles, so it needs players=2, winnings=bottom and no prisoners"
            )
        if remembers and rules.secret_order:
            raise ValueError("it remembers the rival's order, which secret_order hides")
    if remembers and not training.history:
        raise ValueError("it remembers what `history` shows, so that must be at least 1")
    if not remembers and training.view == "table":
        raise ValueError("the view table shows no piles; with a history, `recurrent` learns there")
    if len(training.layers) != 1:
        raise ValueError("layers: it has one dense layer, so give one width")
    update, stages = training.n_envs * training.n_steps, {training.steps, training.imitate} - {0}
    if min(stages, default=0) < update:
        raise ValueError(f"steps or imitate is less than one update: n_envs * n_steps = {update:,}")
