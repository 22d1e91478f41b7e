"""A trainer held to a task: its rules, its view and its budget of decisions."""

from typing import Any

from war_env import ruleset
from war_env.agents.training.config import Training, plan_legs, with_rule_sets
from war_env.experiments.configs.agent_resolver import Entrants
from war_env.experiments.configs.kind_keys import OURS
from war_env.experiments.configs.task_keys import TaskConfig
from war_env.experiments.kinds.trainers import OurTrainer, Trainer, UsersTrainer
from war_env.experiments.tasks.task import Task, require_within_view
from war_env.support import checks

_SET_BY_THE_TASK = {"view", "history", "steps", "imitate"}


def trainer_for(task: Task, config: TaskConfig, entrants: Entrants) -> Trainer:
    """Raises if its settings ask for more than the task gives."""
    budget = task.budgets[config.budget]
    given: dict[str, Any] = {}
    others: dict[str, Any] = {}
    for key, value in config.training.items():
        (given if checks.plain_name(key) in _SET_BY_THE_TASK else others)[key] = value
    asked = Training.parse(given).model_dump(include=_SET_BY_THE_TASK, exclude_unset=True)
    spent = asked.get("steps", 0) + asked.get("imitate", 0)
    if spent > budget:
        raise ValueError(f"{spent:,} steps are past the {config.budget} budget of {budget:,}")
    offered = {"view": task.view, "history": task.history, "steps": budget - spent}
    own = offered | asked
    require_within_view(task, "it", own["view"], own["history"])
    if config.trainer == OURS:
        return OurTrainer(task.training_rules[0], _ours(task, others | own, budget), entrants)
    settings, rules = entrants.locate_settings(others) | asked, task.env_settings["preset"]
    return UsersTrainer(config.trainer, rules, settings, offered, {"task": task})


def _ours(task: Task, settings: dict[str, Any], budget: int) -> Training:
    training = Training.parse(settings)
    if training.extended_from:
        raise ValueError("extended_from is for a run of `war train` that was made longer")
    for rules in training.rule_sets(task.training_rules[0]):
        if rules not in task.training_rules:
            raise ValueError(f"the task {task.id} does not train on {ruleset.describe(rules)}")
    if "also_rules" not in training.model_fields_set:
        training = with_rule_sets(list(task.training_rules), training)
    # A run rounds up to whole checkpoints, so those that would overdraw the budget are left out.
    while sum(legs * size for _, legs, size in plan_legs(training)) > budget:
        stage, legs, size = plan_legs(training)[-1]
        key, unit = ("steps", training.n_steps) if stage == "ppo" else ("imitate", 1)
        fewer = (legs - 1) * size or size - unit * training.n_envs
        training = training.model_copy(update={key: fewer})
    return training
