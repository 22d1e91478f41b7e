"""Evaluating a network in training, on deals that serve nothing else."""

import functools
import itertools
from typing import Any

import numpy as np

from war_env.agents.solver.tree.response import (
    exploitability_on_tree,
    why_no_probabilities,
    why_not_exact,
)
from war_env.engine.state import Array
from war_env.policy.agent import Agent
from war_env.policy.baselines import Baseline
from war_env.ruleset import Rules
from war_env.simulation import simulate

_MOST_CARDS = 12  # of a deck whose tree is worth the moment that it takes to size it


def evaluate(agent: Agent, rule_sets: list[Rules], opponent: Agent, games: int) -> dict[str, Any]:
    """About `games` games against `opponent`, a share in each rule set and seat.

    In a small game with secret orders the point also has the exact "exploitability", unless the
    agent is recurrent, for which that takes minutes.
    """
    players = rule_sets[0].players
    each = -(-games // (players * len(rule_sets)))
    payoffs, outcomes = [], []
    for rules, seat in itertools.product(rule_sets, range(players)):
        table = [agent if other == seat else opponent for other in range(players)]
        results = simulate(rules, table, each, threads=1, first=seat * each, stream="validation")
        payoffs.append(results.payoffs[:, seat])
        outcomes.append(results.outcome)
    payoff, outcome = np.concatenate(payoffs), np.concatenate(outcomes)
    point = summarize(payoff, np.isin(outcome, ("cut", "cycle")))
    if (
        len(rule_sets) == 1
        and _has_small_tree(rule_sets[0])
        and not (agent.stateful or why_no_probabilities(agent))
    ):
        point["exploitability"] = exploitability_on_tree(rule_sets[0], agent)
    return point


@functools.lru_cache(maxsize=16)
def _has_small_tree(rules: Rules) -> bool:
    is_small = rules.secret_order and rules.deck_size <= _MOST_CARDS
    return is_small and not why_not_exact(rules, Baseline("random"))


def summarize(payoffs: Array, are_cut: Array) -> dict[str, Any]:
    """A point of a learning curve, from one seat's payoff in each of some games."""
    games, wins = len(payoffs), int(np.count_nonzero((payoffs > 0) & ~are_cut))
    return {
        "games": games,
        "wins": wins,
        "cut": int(are_cut.sum()),
        "win_rate": wins / games if games else 0.0,
        "payoff": float(payoffs.mean()) if games else 0.0,
    }


def kept_point(curve: list[dict[str, Any]], keep: str) -> dict[str, Any]:
    """That of the checkpoint which becomes the agent. Of equally good ones, it is the latest."""
    return curve[-1] if keep == "last" else max(reversed(curve), key=lambda point: point["payoff"])
