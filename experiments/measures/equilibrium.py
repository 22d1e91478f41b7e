"""What secrets do to a small game: its equilibrium, and what becomes of play that ignores them."""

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

Chances = dict[int, float]  # by action
Strategy = dict[str, Chances]  # by information state

CFR = "cfr"
MAX_STATES = 500_000
MAX_VISITS = 10**9  # states times iterations: half an hour or so, which a stop would lose
_MAX_MOVES = 200  # in one game
_PROBES = 300
_TIE = 1e-9
_MIXES_BELOW = 0.95  # the chance of the likeliest action


@dataclasses.dataclass(frozen=True)
class SmallGame:
    rules: Rules
    agents: Sequence[Agent]
    iterations: int
    states: float  # an estimate

    @classmethod
    def plan(cls, rules: Rules, agents: Sequence[Agent], iterations: int) -> "SmallGame":
        """Raises if any part of it would be refused, before any is begun."""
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
        import pyspiel

        game, policies = self._load()
        survey = _Survey(policies)
        survey.value(game.new_initial_state())
        cached = pyspiel.convert_to_cached_tree(game)
        solver = pyspiel.CFRPlusSolver(cached)
        for _ in range(self.iterations):
            solver.evaluate_and_update_policy()
        cfr = {k: dict(own) for k, own in solver.tabular_average_policy().policy_table().items()}
        strategies = [
            ("public optimum", _best_of(survey.worth, share_ties=False)),
            ("public optimum, ties at random", _best_of(survey.worth, share_ties=True)),
            (CFR, cfr),
            (f"{CFR}, likeliest action", _best_of(cfr, share_ties=False)),
            *zip((agent.name for agent in self.agents), survey.strategies, strict=True),
        ]

        def exploitability(strategy: Strategy) -> float:
            table = pyspiel.TabularPolicy({k: list(own.items()) for k, own in strategy.items()})
            return max(0.0, round(pyspiel.exploitability(cached, table), 9))

        met = np.array(list(_decisions(cached.new_initial_state(), cfr, 1.0)))
        return {
            "exploitability": [(name, exploitability(own)) for name, own in strategies],
            "mixing": float(np.average(met[:, 1], weights=met[:, 0])),
            "first_pots": list(self._first_pots(game, cfr)),
        }

    def _first_pots(self, game: Any, strategy: Strategy) -> Iterator[tuple[str, float]]:
        """For each first battle that seat 0 wins outright, its chance of the higher rank first."""
        root = tree.root(self.rules)
        for own in root.actions:
            for other in tree.child(root, own).actions:
                node = tree.child(tree.child(root, own), other)
                if (node.count("phase"), node.player, node.count("wars")) == (ORDER, 0, 0):
                    state = game.new_initial_state().child(own).child(other)
                    pot = f"{face(self.rules, own)} over {face(self.rules, other)}"
                    yield pot, strategy[state.information_state_string()][max(own, other)]


def _too_large(size: str) -> ValueError:
    return ValueError(
        f"this game's tree has {size}, and CFR takes {MAX_STATES:,} states in games of "
        f"{_MAX_MOVES} moves; lower max_battles, or use `war exploit`, which takes any game"
    )


def _estimate_states(rules: Rules) -> float:
    """By Knuth's method: each random descent stands for a tree that branches as it does."""
    dice, total = random.Random(0), 0.0
    for _ in range(_PROBES):
        node, width = tree.root(rules), 1.0
        while not node.over and total <= 1000 * MAX_STATES:
            width *= len(node.actions)
            node, total = tree.child(node, dice.choice(node.actions)), total + width / _PROBES
    if total > MAX_STATES:
        raise _too_large(f"{'over' if total > 1000 * MAX_STATES else 'about'} {total:.0e} states")
    return float(f"{total:.2g}")


class _Survey:
    """One walk of the tree, by backward induction as if nothing were secret."""

    def __init__(self, policies: Sequence[Any]) -> None:
        self._policies, self._states = policies, 0
        self.worth: Strategy = {}  # of each action, summed over the states that look alike
        self.strategies: list[Strategy] = [{} for _ in policies]

    def value(self, state: Any) -> float:
        """For seat 0."""
        self._states += 1
        if self._states > MAX_STATES or state.move_number() > _MAX_MOVES:  # the estimate was low
            raise _too_large("more states or longer games")
        if state.is_terminal():
            return float(state.returns()[0])
        if state.is_chance_node():
            return float(sum(p * self.value(state.child(a)) for a, p in state.chance_outcomes()))
        sign, key = 1 - 2 * state.current_player(), state.information_state_string()
        values = {a: sign * self.value(state.child(a)) for a in state.legal_actions()}
        if key not in self.worth:
            for strategy, policy in zip(self.strategies, self._policies, strict=True):
                strategy[key] = policy.action_probabilities(state)
        self.worth[key] = {a: self.worth.get(key, {}).get(a, 0) + v for a, v in values.items()}
        return float(sign * max(values.values()))


def _best_of(worth: Strategy, share_ties: bool) -> Strategy:
    """Of equal actions the highest, or each as often."""
    strategy = {}
    for key, own in worth.items():
        best = [action for action, value in own.items() if value > max(own.values()) - _TIE]
        chosen = best if share_ties else [max(best)]
        strategy[key] = {action: (action in chosen) / len(chosen) for action in own}
    return strategy


def _decisions(state: Any, strategy: Strategy, reach: float) -> Iterator[tuple[float, bool]]:
    """The chance of each decision if both seats follow a strategy, and whether it mixes there."""
    if state.is_chance_node():
        chances = dict(state.chance_outcomes())
    elif state.is_terminal():
        return
    else:
        chances = strategy[state.information_state_string()]
        yield reach, max(chances.values()) < _MIXES_BELOW
    for action, chance in chances.items():
        yield from _decisions(state.child(action), strategy, reach * chance)
