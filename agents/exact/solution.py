"""`solve`, and what it returns."""

import dataclasses
from pathlib import Path

import numpy as np

from war_env.agents.exact.players import Exact, SolvedExact, default_cache
from war_env.agents.exact.space import Space, covered, fresh_deal
from war_env.agents.exact.tables import Tables, solve_space
from war_env.game.deals import Deal
from war_env.game.game import Game
from war_env.game.positions import FIRST_ROW
from war_env.policy import asking
from war_env.policy.agent import Agent
from war_env.ruleset import Rules
from war_env.support import files, moved


@moved.stored
@dataclasses.dataclass(frozen=True)
class Solution:
    """A solved deck. Its numbers are for perfect play with every card in sight."""

    rules: Rules
    positions: int  # between battles, with all cards known
    deals: int
    won: int  # by seat 0
    drawn: int  # or endless
    lost: int
    longest_win: int  # in battles, from a deal, against the longest defence
    decisions: int  # that can arise from a deal
    decisive: int  # those in which the choice changes the result
    _tables: Tables = dataclasses.field(repr=False, compare=False)

    @property
    def agent(self) -> Agent:
        """The agent `exact`."""
        return SolvedExact(self._tables)

    def value(self, deal: Deal) -> int:
        """+1, 0 or -1 for seat 0."""
        return deal_result(SolvedExact(self._tables, "open"), self.rules, deal)[0]


def deal_result(agent: Exact, rules: Rules, deal: Deal) -> tuple[int, int | None]:
    """The value of a deal for seat 0, and in how many battles a win is forced."""
    game = Game(covered(rules), deal=deal)
    if game.over:
        value = round(game.payoffs[0])
        return value, game.battles if value else None
    asking.prepare(agent, rules)
    tables, _, edges, _ = agent._look_up(game.course.positions, FIRST_ROW)[-1]
    score = int(tables.scores[edges[0] >> 1])
    value = int(np.sign(score)) * (-1 if game.player else 1)
    return value, game.battles + abs(score) - 1 if value else None


def solve(rules: Rules | str, cache: bool | files.PathLike = True) -> Solution:
    """Solve two-player War on a small deck. `max_battles` is ignored, and endless play is worth 0.

    The tables are kept in the user's cache, in the folder `cache`, or with False not at all.
    """
    space = Space(covered(rules), fresh_deal(covered(rules)))
    folder = default_cache() if cache is True else None if cache is False else Path(cache)
    tables = solve_space(space, folder)
    return Solution(space.rules, *tables.summary.tolist(), tables)  # type: ignore[call-arg]
