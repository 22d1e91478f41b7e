"""A trainer held to a task: its rules, its view and its budget of decisions."""

from typing import Any

from war_env import ruleset
from war_env.agents.training.config import Training, plan_legs, with_rule_sets
from war_env.experiments.configs.entrants import Entrants
from war_env.experiments.configs.task_keys import TaskConfig
from war_env.experiments.configs.training_keys import OURS
from war_env.experiments.kinds.trainers import OurTrainer, Trainer, UsersTrainer
from war_env.experiments.tasks.task import Task, require_within_view

_SET_BY_THE_TASK = ("view", "history", "steps", "imitate")


def trainer_for(task: Task, config: TaskConfig, entrants: Entrants) -> Trainer:
    """Raises if its settings ask for more than the task gives."""
    budget = task.budgets[config.budget]
    given = {key: config.training[key] for key in _SET_BY_THE_TASK if key in config.training}
    asked = Training.parse({"view": task.view, "history": task.history, "steps": 0} | given)
    require_within_view(task, "it", asked.view, asked.history)
    if asked.steps + asked.imitate > budget:
        raise ValueError(
            f"{asked.steps + asked.imitate:,} steps are past the {config.budget} budget of "
            f"{budget:,}"
        )
    steps = asked.steps if "steps" in given else budget - asked.imitate
    own = {"view": asked.view, "history": asked.history, "steps": steps}
    if config.trainer == OURS:
        training = _ours(task, config.training | own, budget)
        return OurTrainer(task.training_rules[0], training, entrants)
    settings = config.training | {key: own[key] for key in own.keys() & given}
    located, rules = entrants.locate_settings("", settings), task.env_settings["preset"]
    return UsersTrainer(config.trainer, rules, located, own, {"task": task})


def _ours(task: Task, settings: dict[str, Any], budget: int) -> Training:
    training = Training.parse(settings)
    if training.extended_from:
        raise ValueError("extended_from is for a run of `war train` that was made longer")
    for rules in training.rule_sets(task.training_rules[0]):
        if rules not in task.training_rules:
            raise ValueError(f"the task {task.id} does not train on {ruleset.describe(rules)}")
    if "also_rules" not in settings:
        training = with_rule_sets(list(task.training_rules), training)
    # A run rounds up to whole checkpoints, so those that would overdraw the budget are left out.
    while sum(legs * size for _, legs, size in plan_legs(training)) > budget:
        stage, legs, size = plan_legs(training)[-1]
        key, unit = ("steps", training.n_steps) if stage == "ppo" else ("imitate", 1)
        fewer = (legs - 1) * size or size - unit * training.n_envs
        training = training.model_copy(update={key: fewer})
    return training
