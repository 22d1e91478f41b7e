"""Evaluating a network in training, on deals that serve nothing else."""

import itertools
from typing import Any

import numpy as np

from war_env.agents.solver.tree.response import exploitability_if_quick
from war_env.engine.state import Array
from war_env.policy.agent import Agent
from war_env.ruleset import Rules
from war_env.simulation import simulate


def evaluate(agent: Agent, rule_sets: list[Rules], opponent: Agent, games: int) -> dict[str, Any]:
    """About `games` games against `opponent`, a share in each rule set and seat.

    In a small game with secret orders the point also has the exact "exploitability".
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
    exact = exploitability_if_quick(rule_sets[0], agent) if len(rule_sets) == 1 else {}
    return summarize(payoff, np.isin(outcome, ("cut", "cycle"))) | exact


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
    """Choose the curve's point whose checkpoint becomes the agent.

    The best is the least exploitable if all have that measure, and else the one with the highest
    payoff. Of equally good ones, the latest is chosen.
    """
    if keep == "last":
        return curve[-1]
    if all("exploitability" in point for point in curve):
        return min(reversed(curve), key=lambda point: point["exploitability"])
    return max(reversed(curve), key=lambda point: point["payoff"])
