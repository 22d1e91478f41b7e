"""The Nash equilibrium of a small game that the public tree does not cover, as with prisoners.

The solver is OpenSpiel's CFR+ (Tammelin, 2014, "Solving Large Imperfect Information Games Using
CFR+").
"""

import dataclasses
import random
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from war_env.engine.state import ORDER
from war_env.game import tree
from war_env.game.cards import face
from war_env.policy.agent import Agent
from war_env.ruleset import Rules
from war_env.support import checks

Probabilities = dict[int, float]  # by action
Strategy = dict[str, Probabilities]  # by information state

CFR, LIKELIEST = "cfr", "cfr, likeliest action"
OPTIMUM, OPTIMUM_AT_RANDOM = "public optimum", "public optimum, ties at random"
MAX_STATES = 500_000
MAX_VISITS = 10**9  # states times iterations: half an hour or so, which a stop would lose
_MAX_MOVES = 200  # in one game
_PROBES = 300
TIE_TOLERANCE = 1e-9
PURE_PROBABILITY = 0.95  # a decision is mixed if its likeliest action has less


@dataclasses.dataclass(frozen=True)
class SmallGame:
    """The plan to solve a game by CFR+, and to compare some agents with its equilibrium."""

    rules: Rules
    agents: Sequence[Agent]
    iterations: int
    states: float  # an estimate

    @classmethod
    def plan(cls, rules: Rules, agents: Sequence[Agent], iterations: int) -> "SmallGame":
        """Raise before any work if a part of it would be refused."""
        checks.require_extra("pyspiel", "openspiel")
        if rules.players != 2:
            raise ValueError(f"CFR finds equilibria for 2 players, not {rules.players}")
        planned = cls(rules, agents, iterations, _estimate_states(rules))
        if planned.states * iterations > MAX_VISITS:
            raise ValueError(
                f"{planned.describe()} are past the limit of {MAX_VISITS:,} visits to a state; "
                f"ask for at most {MAX_VISITS // planned.states:,.0f}, or lower max_battles"
            )
        planned._load()
        return planned

    def describe(self) -> str:
        return f"{self.iterations:,} iterations of CFR+ on about {self.states:,.0f} states"

    def _load(self) -> tuple[Any, list[Any]]:
        from war_env.envs.openspiel import as_policy
        from war_env.envs.openspiel.their_policies import game_of

        game = game_of(self.rules)
        return game, [as_policy(game, agent) for agent in self.agents]

    def solve(self) -> dict[str, Any]:
        """Return each strategy's exploitability, the share of mixed decisions, and first pots."""
        import pyspiel

        game, policies = self._load()
        induction = _BackwardInduction(policies)
        induction.value(game.new_initial_state())
        cached = pyspiel.convert_to_cached_tree(game)
        solver = pyspiel.CFRPlusSolver(cached)
        for _ in range(self.iterations):
            solver.evaluate_and_update_policy()
        cfr = {k: dict(own) for k, own in solver.tabular_average_policy().policy_table().items()}
        strategies = [
            (OPTIMUM, _greedy(induction.action_values, share_ties=False)),
            (OPTIMUM_AT_RANDOM, _greedy(induction.action_values, share_ties=True)),
            (CFR, cfr),
            (LIKELIEST, _greedy(cfr, share_ties=False)),
            *zip((agent.name for agent in self.agents), induction.strategies, strict=True),
        ]

        def exploitability(strategy: Strategy) -> float:
            table = pyspiel.TabularPolicy({k: list(own.items()) for k, own in strategy.items()})
            return max(0.0, round(pyspiel.exploitability(cached, table), 9))

        reach, is_mixed = np.array(list(_decisions(cached.new_initial_state(), cfr, 1.0))).T
        return {
            "exploitability": [(name, exploitability(own)) for name, own in strategies],
            "mixing": float(np.average(is_mixed, weights=reach)),
            "first_pots": list(self._first_pots(game, cfr)),
        }

    def _first_pots(self, game: Any, strategy: Strategy) -> Iterator[tuple[str, float]]:
        """Yield each first pot of seat 0, and the probability of the higher rank first."""
        root = tree.root(self.rules)
        for own in root.actions:
            for other in tree.child(root, own).actions:
                node = tree.child(tree.child(root, own), other)
                if (node.count("phase"), node.player, node.count("wars")) == (ORDER, 0, 0):
                    state = game.new_initial_state().child(own).child(other)
                    pot = first_pot(self.rules, own, other)
                    yield pot, strategy[state.information_state_string()][max(own, other)]


def first_pot(rules: Rules, own: int, other: int) -> str:
    return f"{face(rules, own)} over {face(rules, other)}"


def _too_large(size: str) -> ValueError:
    return ValueError(
        f"this game's tree has {size}, and CFR takes {MAX_STATES:,} states in games of "
        f"{_MAX_MOVES} moves; lower max_battles, or use `war exploit`, which takes any game"
    )


def _estimate_states(rules: Rules) -> float:
    """Estimate the tree's size from random descents.

    See Knuth, 1975, "Estimating the Efficiency of Backtrack Programs".
    """
    rng, total = random.Random(0), 0.0
    for _ in range(_PROBES):
        node, width = tree.root(rules), 1.0
        while not node.over and total <= 1000 * MAX_STATES:
            width *= len(node.actions)
            node, total = tree.child(node, rng.choice(node.actions)), total + width / _PROBES
    if total > MAX_STATES:
        raise _too_large(f"{'over' if total > 1000 * MAX_STATES else 'about'} {total:.0e} states")
    return float(f"{total:.2g}")


class _BackwardInduction:
    """Solves the tree as if nothing were secret, and tabulates the policies on the way."""

    def __init__(self, policies: Sequence[Any]) -> None:
        self._policies, self._states = policies, 0
        self.action_values: Strategy = {}  # summed over each information state
        self.strategies: list[Strategy] = [{} for _ in policies]

    def value(self, state: Any) -> float:
        """Return the state's value for seat 0."""
        self._states += 1
        if self._states > MAX_STATES or state.move_number() > _MAX_MOVES:  # underestimated
            raise _too_large("more states or longer games")
        if state.is_terminal():
            return float(state.returns()[0])
        if state.is_chance_node():
            return float(sum(p * self.value(state.child(a)) for a, p in state.chance_outcomes()))
        sign, key = 1 - 2 * state.current_player(), state.information_state_string()
        values = {a: sign * self.value(state.child(a)) for a in state.legal_actions()}
        if key not in self.action_values:
            for strategy, policy in zip(self.strategies, self._policies, strict=True):
                strategy[key] = policy.action_probabilities(state)
        self.action_values[key] = {
            a: self.action_values.get(key, {}).get(a, 0) + v for a, v in values.items()
        }
        return float(sign * max(values.values()))


def _greedy(action_values: Strategy, share_ties: bool) -> Strategy:
    """Return the greedy strategy. Ties go to the highest action, or are shared equally."""
    strategy = {}
    for key, own in action_values.items():
        best = [
            action for action, value in own.items() if value > max(own.values()) - TIE_TOLERANCE
        ]
        chosen = best if share_ties else [max(best)]
        strategy[key] = {action: (action in chosen) / len(chosen) for action in own}
    return strategy


def _decisions(state: Any, strategy: Strategy, reach: float) -> Iterator[tuple[float, bool]]:
    """Yield each decision's reach probability in self-play, and whether it is mixed."""
    if state.is_chance_node():
        probabilities = dict(state.chance_outcomes())
    elif state.is_terminal():
        return
    else:
        probabilities = strategy[state.information_state_string()]
        yield reach, max(probabilities.values()) < PURE_PROBABILITY
    for action, probability in probabilities.items():
        yield from _decisions(state.child(action), strategy, reach * probability)
