"""The agent `search`: determinized rollouts that the baselines play."""

import numpy as np

from war_env import migrations
from war_env.agents.search.rollouts import value_actions
from war_env.engine.state import Array
from war_env.game.state_batch import StateBatch
from war_env.policy.agent import Valuer
from war_env.support import checks


@migrations.stored
class Search(Valuer):
    """Plays each legal action out in `rollouts` determinizations, and takes the best on average.

    `counter` makes the seat's later moves. The rivals are `counter` in half the rollouts, and else
    `random`. With `view="open"` it reads the hidden cards, and does not resample them.
    """

    name = "search"
    deterministic = False

    def __init__(self, rollouts: int = 8, view: str = "counting") -> None:
        self.rollouts = checks.whole_number("rollouts", rollouts, 1, 10_000)
        self.view = checks.one_of("view of search", view, ("counting", "open"))
        self.batch_limit = max(1, 512 // self.rollouts)

    def _values(self, states: StateBatch, rows: Array) -> Array:
        # These keep no history or landmarks, which lie at a row's end, and so take the fast path.
        sample, rollout = StateBatch(states.rules, 1), StateBatch(states.rules, 1)
        scratch = (sample.games, sample.cards, rollout.games, rollout.cards)
        values = np.empty((len(rows), states.rules.top_rank + 1))
        for start in range(0, len(rows), self.batch_limit):
            part = slice(start, start + self.batch_limit)
            value_actions(
                sample.rule_sets,
                states.games,
                states.cards,
                rows[part],
                self.rollouts,
                self.view == "open",
                *scratch,
                values[part],
            )
        return values

    def _why_not_analysable(self) -> str:
        return "its choices rest on random rollouts, whose probabilities are unknown"
