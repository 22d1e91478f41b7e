"""The exploitability of an agent, by a best response with perfect recall."""

import copy
import functools

import numpy as np

from war_env.agents.networks.base import Tunable
from war_env.agents.solver.stages import Progress
from war_env.agents.solver.tree.choices import plan_of
from war_env.agents.solver.tree.sequences import Tree, survey, tree_of
from war_env.engine.baselines.strategies import LATEST_FIRST, SEAT_ORDER
from war_env.engine.state import Array
from war_env.policy import asking
from war_env.policy.agent import Agent
from war_env.policy.baselines import Baseline
from war_env.policy.composite import leaves_of, possible_members
from war_env.ruleset import Rules

_DIGITS = 12  # the sums' rounding errors lie beyond them
_MOST_CARDS = 12  # of a deck whose tree is worth the second that it takes to size it


def _reads_as_laid(agent: Agent) -> bool:
    return any(SEAT_ORDER <= part.strategy <= LATEST_FIRST for part in leaves_of(agent))


def why_no_probabilities(agent: Agent) -> str | None:
    """Why an agent's strategy cannot be written down on the tree, if it cannot."""
    for part in leaves_of(agent):
        # The tree has the past, so a memory does no harm, unless it is in a user's own code.
        forgetful = copy.copy(part)
        forgetful.history, forgetful.stateful = 0, part.stateful and not isinstance(part, Tunable)
        if forgetful.stateful:
            return "it keeps a state of its own, so its probabilities are unknown"
        if reason := asking.why_not_analysable(forgetful):
            return reason
    return None


def require_exact(rules: Rules, agent: Agent) -> None:
    """Raise, before any work, unless `exploitability_on_tree` can measure this agent."""
    survey(rules, _reads_as_laid(agent))
    if reason := why_no_probabilities(agent):
        raise ValueError(
            f"there is no exact best response to {agent.name}: {reason}; "
            "`war exploit` gives a lower bound"
        )


def why_not_exact(rules: Rules, agent: Agent) -> str | None:
    """Why `exploitability_on_tree` would refuse, or None."""
    try:
        require_exact(rules, agent)
    except ValueError as error:
        return str(error)
    return None


def exploitability_of_plans(tree: Tree, plans: dict[int, Array]) -> float:
    """Return the mean of what a best response wins from the plan of each seat."""
    total = sum(tree.best_response_value(1 - seat, plan) for seat, plan in plans.items())
    return max(0.0, round(total / len(plans), _DIGITS))


def exploitability_on_tree(rules: Rules, agent: Agent, progress: Progress | None = None) -> float:
    require_exact(rules, agent)
    asking.prepare(agent, rules)
    tree = tree_of(rules, _reads_as_laid(agent))
    differ = tree.is_uneven or any(part.seats_differ for part in leaves_of(agent))

    def plan(seat: int) -> Array:
        def report(done: int, total: int) -> None:
            if progress:
                progress(done, total, f"batches (asking {agent.name} in seat {seat})")

        # The plan of a mixture is the mixture of its members' plans.
        members = possible_members(agent)
        plans = (chance * plan_of(tree, member, seat, report) for member, chance in members)
        return functools.reduce(np.add, plans)

    return exploitability_of_plans(tree, {seat: plan(seat) for seat in range(1 + differ)})


@functools.lru_cache(maxsize=16)
def _has_small_tree(rules: Rules) -> bool:
    is_small = rules.secret_order and rules.deck_size <= _MOST_CARDS
    return is_small and not why_not_exact(rules, Baseline("random"))


def exploitability_if_quick(rules: Rules, agent: Agent) -> dict[str, float]:
    """Return the "exploitability" for a curve, or nothing. A recurrent agent would take minutes."""
    if not _has_small_tree(rules) or agent.stateful or why_not_exact(rules, agent):
        return {}
    return {"exploitability": exploitability_on_tree(rules, agent)}
