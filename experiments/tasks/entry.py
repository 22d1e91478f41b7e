"""Who may enter a task: an agent that wants no more than its view, and plays its rules."""

from collections.abc import Iterator

from war_env import ruleset
from war_env.agents.network.base import NetworkAgent
from war_env.agents.search.lookahead import Lookahead
from war_env.experiments.tasks.task import Task, held_out, require_within_view
from war_env.policy.agent import Agent
from war_env.policy.composite import Blend, agents_in
from war_env.policy.names import AgentLike, load, load_for
from war_env.policy.searchers import SearcherAgent
from war_env.ruleset import Rules


def admit(agent: AgentLike, task: Task) -> Agent:
    """The agent, ready to play; or a ValueError that says why it may not."""
    loaded = load(agent)
    for part in _parts(loaded):
        # A searcher reads the game that it is handed, and has asked for no history.
        history = 0 if isinstance(part, SearcherAgent) else part.history
        require_within_view(task, f"agent {loaded.name}", part.view, history)
    for rules in _trained_on(loaded):
        if any(ruleset.same_game(rules, other) for other in held_out(task)):
            raise ValueError(
                f"agent {loaded.name} was trained on {ruleset.describe(rules)}, which the "
                f"task {task.id} holds out"
            )
    try:
        return load_for(loaded, task.test_rules)
    except ValueError as error:
        raise ValueError(f"the task {task.id} cannot be played: {error}") from None


def _parts(agent: Agent) -> Iterator[Agent]:
    if isinstance(agent, Blend):
        for member in agents_in(agent):
            yield from _parts(member)
    else:
        yield agent


def _trained_on(agent: Agent) -> Iterator[Rules]:
    """The rule sets of every network in it."""
    for part in _parts(agent):
        if isinstance(part, NetworkAgent):
            yield from (part.rules, *part.also_rules)
        elif isinstance(part, Lookahead):
            yield from (*_trained_on(part.own), *_trained_on(part.opponent))
