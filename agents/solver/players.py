"""The agent `exact`."""

import sys
import time
from pathlib import Path
from typing import ClassVar

import numpy as np

from war_env import migrations
from war_env.agents.solver.graph import find
from war_env.agents.solver.space import Space, covered, fresh_deal, root_of
from war_env.agents.solver.tables import Tables, solve_space
from war_env.engine.state import Array
from war_env.game.state_batch import StateBatch
from war_env.policy.agent import Valuer, require_same_game
from war_env.ruleset import Rules
from war_env.support import checks, files

_TELL_EVERY = 30.0  # seconds
_LARGE = 10**7  # nodes; a smaller space waits only for the compiler


def default_cache() -> Path:
    return files.cache_folder() / "solved"


def _solve(space: Space) -> Tables:
    """Solve a space. The user has not asked for this work, so a long wait is explained."""
    told = time.monotonic()

    def tell(done: int, total: int, stage: str) -> None:
        nonlocal told
        if space.size > _LARGE and time.monotonic() - told > _TELL_EVERY:
            told = time.monotonic()
            print(
                f"war-env: {space.task()} for exact, {stage}: {done / total:.0%}", file=sys.stderr
            )

    return solve_space(space, default_cache(), tell)


@migrations.stored
class Exact(Valuer):
    """Takes the action with the best expected payoff against perfect play.

    Of two wins it takes the quicker. A given deal that no shuffle leads to is solved when it comes
    up.
    """

    _STATE: ClassVar = {"tables": "_tables"}

    name = "exact"
    thread_safe = False
    solves = True

    def __init__(self, view: str = "counting") -> None:
        self.view = checks.one_of("view of exact", view, ("counting", "open"))
        self._tables: dict[Rules, list[Tables]] = {}

    def _prepare(self, rules: Rules) -> None:
        rules = covered(rules)
        if rules not in self._tables:
            # With every card in sight, the cards in play are all that needs solving.
            fresh = [] if self.view == "open" else [Space(rules, fresh_deal(rules))]
            self._tables[rules] = [_solve(space) for space in fresh]

    def _look_up(self, states: StateBatch, rows: Array) -> list[tuple[Tables, Array, Array, Array]]:
        """Return each table that is needed, which of `rows` it holds, and their edges in it."""
        rules = covered(states.rules)
        solved, missing, found = self._tables[rules], np.arange(len(rows)), []
        for place in range(len(solved) + len(rows)):
            if place == len(solved):
                root = root_of(states, rows[missing[0]], self.view)
                fresh = fresh_deal(rules)
                # The whole deck in sight is a part of what `solve` keeps.
                is_whole = len(root.known) == sum(map(len, fresh.unseen)) == rules.deck_size
                space = Space(rules, fresh if is_whole else root)
                solved.append(_solve(space))
            own, actions = find(solved[place].space, states, rows[missing], self.view)
            found.append((solved[place], missing[own >= 0], own[own >= 0], actions[own >= 0]))
            missing = missing[own < 0]
            if not len(missing):
                break
        return found

    def _values(self, states: StateBatch, rows: Array) -> Array:
        values = np.empty((len(rows), states.rules.top_rank + 1))
        for tables, places, _, actions in self._look_up(states, rows) if len(rows) else ():
            values[places] = tables.action_values(actions)
        return values


@migrations.stored
class SolvedExact(Exact):
    """The agent `exact`, with tables that have been solved already."""

    _STATE: ClassVar = {"rules": "_rules"}

    def __init__(self, tables: Tables, view: str = "counting") -> None:
        super().__init__(view)
        self._rules = tables.space.rules
        self._tables[self._rules] = [tables]

    def _prepare(self, rules: Rules) -> None:
        require_same_game(self.name, self._rules, rules)
