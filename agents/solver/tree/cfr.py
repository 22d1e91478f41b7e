"""CFR+ on the public tree, and its average strategy as an agent.

See Tammelin, 2014, "Solving Large Imperfect Information Games Using CFR+". Iteration t has the
weight t * t in the average, as in Brown and Sandholm, 2019, "Solving Imperfect-Information Games
via Discounted Regret Minimization".
"""

from collections.abc import Iterator

import numpy as np

from war_env.agents.solver.graph import ranges
from war_env.agents.solver.tree.choices import choices
from war_env.agents.solver.tree.sequences import Decisions, Tree
from war_env.agents.solver.tree.table import TabularAgent, find_keys, history_for, keys_of
from war_env.engine.compiler import kernel
from war_env.engine.state import Array

_ROUNDING = 1e-15  # a smaller regret is noise, which would break ties between equal orders
_AS_RANDOM = 1e-5  # probabilities so close to those of a random order are not stored


@kernel
def _update_regrets(decisions: Decisions, values: Array, regrets: Array) -> None:
    """Back up the values of regret matching, and add to each order what it would have gained."""
    for decision in range(len(decisions.node) - 1, -1, -1):
        orders = decisions.orders[decision]
        for hand in range(decisions.hands[decision]):
            start = decisions.start[decision] + hand * orders
            total = weighted = plain = 0.0
            for at in range(start, start + orders):
                total += regrets[at]
                weighted += regrets[at] * values[at]
                plain += values[at]
            value = weighted / total if total else plain / orders
            for at in range(start, start + orders):
                regret = regrets[at] + values[at] - value
                regrets[at] = regret if regret > _ROUNDING else 0.0
            values[decisions.before[decision] + hand] += value


class CfrPlus:
    """The solver. Its `state` is all that it needs to go on, as arrays by name."""

    def __init__(self, tree: Tree, state: dict[str, Array] | None = None) -> None:
        self.tree = tree
        self.state = state or {"iterations": np.zeros((), np.int64)} | {
            f"{name}_{seat}": np.zeros(tree.sequences[seat])
            for name in ("regrets", "average")
            for seat in range(2)
        }

    def iterate_to(self, iterations: int) -> None:
        tree, state = self.tree, self.state
        plans = [tree.plan(seat, state[f"regrets_{seat}"]) for seat in range(2)]
        while state["iterations"] < iterations:
            state["iterations"] += 1
            for seat in range(2):  # in turn, so that seat 1 meets the new strategy of seat 0
                regrets = state[f"regrets_{seat}"]
                state[f"average_{seat}"] += float(state["iterations"]) ** 2 * plans[seat]
                _update_regrets(tree.decisions[seat], tree.payoffs(seat, plans[1 - seat]), regrets)
                plans[seat] = tree.plan(seat, regrets)

    def average(self, seat: int) -> Array:
        """Return the realization plan of a seat's average strategy."""
        return self.tree.plan(seat, self.state[f"average_{seat}"])

    def agent(self) -> TabularAgent:
        """Return the average strategy, as far as an agent can tell its information states apart.

        An agent is not told its seat, nor who laid which card in an earlier war. It plays the mean
        over such states, each weighted by the probability that its own orders lead there.
        """
        batches = [batch for seat in range(2) for batch in self._reach_of_actions(seat)]
        no_keys, actions = np.empty(0, np.uint64), self.tree.rules.top_rank + 1
        stored = np.unique(np.concatenate([no_keys, *(keys[new] for keys, _, new in batches)]))
        total = np.zeros((len(stored), actions))
        for keys, reach, _ in batches:
            rows, places = find_keys(stored, keys)
            np.add.at(total, places, reach[rows])
        chances = total / total.sum(axis=1, keepdims=True)
        return TabularAgent(self.tree.rules, stored, chances.astype(np.float32))

    def _reach_of_actions(self, seat: int) -> Iterator[tuple[Array, Array, Array]]:
        """Yield batches of a seat's choices: their keys, the probability that it takes each
        action, and whether that differs from a random order. At most choices it does not."""
        tree, plan = self.tree, self.average(seat)
        decisions = np.arange(len(tree.decisions[seat].node))
        for states, starts, sizes in choices(tree, seat, decisions, history_for(tree.rules)):
            action_of, orders = np.repeat(np.arange(sizes.size), sizes.ravel()), sizes.sum(axis=1)
            reach = np.bincount(action_of, plan[ranges(starts, orders)], sizes.size)
            reach = reach.reshape(sizes.shape).astype(np.float32)
            total = reach.sum(axis=1, keepdims=True)
            differs = abs(reach - total * sizes / orders[:, None]) > _AS_RANDOM * total
            yield keys_of(states, np.arange(len(states))), reach, differs.any(axis=1)
