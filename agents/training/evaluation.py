"""Evaluating a network in training, on deals that serve nothing else."""

import itertools
from typing import Any

import numpy as np

from war_env.policy.agent import Agent
from war_env.ruleset import Rules
from war_env.simulation import simulate


def evaluate(agent: Agent, rule_sets: list[Rules], opponent: Agent, games: int) -> dict[str, Any]:
    """About `games` games against `opponent`, a share in each rule set and seat."""
    players = rule_sets[0].players
    each = -(-games // (players * len(rule_sets)))
    payoffs, outcomes = [], []
    for rules, seat in itertools.product(rule_sets, range(players)):
        table = [agent if other == seat else opponent for other in range(players)]
        results = simulate(rules, table, each, threads=1, first=seat * each, stream="validation")
        payoffs.append(results.payoffs[:, seat])
        outcomes.append(results.outcome)
    payoff, outcome = np.concatenate(payoffs), np.concatenate(outcomes)
    wins = int(np.count_nonzero((outcome == "won") & (payoff > 0)))
    return {
        "games": len(payoff),
        "wins": wins,
        "cut": int(np.isin(outcome, ("cut", "cycle")).sum()),
        "win_rate": wins / len(payoff),
        "payoff": float(payoff.mean()),
    }


def kept_point(curve: list[dict[str, Any]], keep: str) -> dict[str, Any]:
    """That of the checkpoint which becomes the agent. Of equally good ones, it is the latest."""
    return curve[-1] if keep == "last" else max(reversed(curve), key=lambda point: point["payoff"])
