"""What a learning curve is read against: where it began, and what the baselines get."""

from typing import Any

from war_env.agents.training.config import Training
from war_env.agents.training.evaluation import evaluate
from war_env.agents.training.train import OtherAgents
from war_env.policy.agent import Agent
from war_env.policy.names import load_for
from war_env.ruleset import Rules

BASELINES = ("counter", "high_first", "random")


def references(
    rules: Rules, training: Training, seed: int, other_agents: OtherAgents
) -> dict[str, Any]:
    """The points of a run's untrained network, as "start", and of each of the "baselines", on the
    deals and against the opponent of its curve. They are played apart from the training."""
    from war_env.agents.training.loop import TrainingLoop  # imports torch

    untrained = TrainingLoop(rules, training, seed, *other_agents).kept
    rule_sets, (*_, eval_opponent) = training.rule_sets(rules), other_agents
    start = evaluate(untrained, rule_sets, eval_opponent, training.eval_games)
    others = baselines(rule_sets, eval_opponent, training.eval_games)
    return {"start": {"steps": 0, **start}, "baselines": others}


def baselines(
    rule_sets: list[Rules], eval_opponent: Agent, games: int
) -> dict[str, dict[str, Any]]:
    return {
        name: evaluate(load_for(name, rule_sets), rule_sets, eval_opponent, games)
        for name in BASELINES
    }
