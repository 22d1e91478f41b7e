"""The agents that the engine plays itself."""

import numpy as np

from war_env import migrations
from war_env.engine.baselines import strategies
from war_env.engine.baselines.values import value_rows
from war_env.engine.state import ORDER, Array
from war_env.game.state_batch import StateBatch
from war_env.observation import decode, layout
from war_env.policy.agent import Agent
from war_env.ruleset import MAX_CARDS
from war_env.support import checks


@migrations.stored
class Baseline(Agent):
    """One of the compiled strategies."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.strategy = getattr(strategies, name.upper())
        self.deterministic = self.strategy != strategies.RANDOM
        self.seats_differ = self.strategy == strategies.SEAT_ORDER
        self.view = "counting" if self.strategy == strategies.COUNTER else "table"

    def _choose(self, states: StateBatch, rows: Array) -> Array:
        actions = np.empty(len(rows), np.int64)
        strategies.choose_rows(
            states.rule_record,
            states.games,
            states.cards,
            rows,
            self.strategy,
            self.memory,
            actions,
        )
        return actions

    def _probabilities(self, states: StateBatch, rows: Array) -> Array:
        if self.deterministic:
            return super()._probabilities(states, rows)
        # Each card is as likely to be next, as is each pick or capture.
        observations, masks = states.observe(rows, layout(states.rules, "table"))
        pot = np.pad(decode(observations, states.rules, "table").pot, ((0, 0), (1, 0)))
        weights = np.where(states.games["phase"][rows, None] == ORDER, pot, masks)
        return np.asarray(weights / weights.sum(axis=1, keepdims=True))

    def _why_not_analysable(self) -> str | None:
        return None


@migrations.stored
class Counter(Baseline):
    """The card counter, which recalls only the last `memory` cards under each pile."""

    def __init__(self, memory: int = MAX_CARDS) -> None:
        super().__init__("counter")
        self.memory = min(checks.whole_number("memory", memory, 0), MAX_CARDS)

    def _values(self, states: StateBatch, rows: Array) -> Array:
        values = np.empty((len(rows), states.rules.top_rank + 1))
        value_rows(states.rule_sets, states.games, states.cards, rows, self.memory, values)
        return values
