"""How other packages call an agent. Its hooks have underscores, to keep them from users' view."""

from war_env.engine.state import Array
from war_env.game.state_batch import StateBatch
from war_env.policy.agent import Agent
from war_env.ruleset import Rules


def prepare(agent: Agent, rules: Rules) -> None:
    agent._prepare(rules)


def choose(agent: Agent, states: StateBatch, rows: Array) -> Array:
    return agent._choose(states, rows)


def values(agent: Agent, states: StateBatch, rows: Array) -> Array:
    return agent._values(states, rows)


def probabilities(agent: Agent, states: StateBatch, rows: Array) -> Array:
    return agent._probabilities(states, rows)


def why_not_analysable(agent: Agent) -> str | None:
    return agent._why_not_analysable()


def forget(agent: Agent, episodes: Array) -> None:
    agent._forget(episodes)
