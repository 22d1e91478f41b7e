"""Whom a learner meets: a fixed agent, or a mixture that may include its own past."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from war_env.agents.networks.network import Network
from war_env.agents.training.config import SELF, Training
from war_env.engine.state import Array
from war_env.game.state_batch import StateBatch
from war_env.policy import asking
from war_env.policy.agent import Agent
from war_env.policy.composite import Mixture
from war_env.policy.names import load_for
from war_env.policy.spec import parts_of, spelt
from war_env.ruleset import Rules


class _EqualShares(Agent):
    """Each group plays an equal share of the games, and its members share theirs."""

    name = "pool"
    deterministic = thread_safe = False

    def __init__(self, groups: Sequence[Sequence[Agent]], history: int) -> None:
        self._groups, self.history = groups, history

    def _choose(self, states: StateBatch, rows: Array) -> Array:
        bits = states.games["strategy_key"][rows]
        bits, groups = np.divmod(bits, np.uint64(len(self._groups)))
        actions = np.empty(len(rows), np.int64)
        for index, members in enumerate(self._groups):
            for place, member in enumerate(members):
                its = (groups == index) & (bits % np.uint64(len(members)) == place)
                if its.any():
                    actions[its] = asking.choose(member, states, rows[its])
        return actions


class Opponents:
    """All entries of `opponents`, as the members of one mixture."""

    def __init__(self, rule_sets: list[Rules], training: Training) -> None:
        self._parts = [part for name in training.opponents for part in parts_of(name)]
        if any(part.base == SELF and part.settings for part in self._parts):
            raise ValueError(f"opponents: {SELF} takes no settings")
        self._fixed = [
            None if part.base == SELF else load_for(spelt([part._replace(weight=1)]), rule_sets)
            for part in self._parts
        ]
        self._history = max([training.history, *(own.history for own in self._fixed if own)])
        self._is_plain_list = len(self._parts) == len(training.opponents) and all(
            part.weight == 1 and not (own and own.stateful)
            for part, own in zip(self._parts, self._fixed, strict=True)
        )
        self.kept = training.pool_size if None in self._fixed else 0
        self.agent(deque())  # which checks the weights

    def agent(self, past: deque[Network]) -> Agent:
        """It follows `past` as that grows."""
        if len(self._fixed) == 1 and self._fixed[0]:
            return self._fixed[0]
        if self._is_plain_list:  # drawn as it always was, so that a seed's weights stay the same
            return _EqualShares([[own] if own else past for own in self._fixed], self._history)
        selves = _EqualShares([past], self._history)
        members = zip(self._fixed, self._parts, strict=True)
        return Mixture([(own or selves, part.weight) for own, part in members])
