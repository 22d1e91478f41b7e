"""`solve`, and what it returns."""

import dataclasses
from pathlib import Path
from typing import ClassVar

from war_env import migrations
from war_env.agents.solver.line import Line, deal_result, line_of
from war_env.agents.solver.players import SolvedExact, default_cache
from war_env.agents.solver.space import Space, fresh_deal, without_early_cut
from war_env.agents.solver.stages import Progress
from war_env.agents.solver.tables import Tables, solve_space
from war_env.game.deals import Deal
from war_env.policy.agent import Agent
from war_env.ruleset import Rules
from war_env.support import files


@migrations.stored
@dataclasses.dataclass(frozen=True)
class Solution(migrations.ExplicitState):
    """A solved deck, from `solve`. Its numbers are for perfect play with every card in sight.

    Args:
        rules: The rules that were solved. No game is cut.
        positions: The number of positions between battles, with all cards known.
        deals: The number of different deals.
        won, drawn, lost: The deals that seat 0 wins, that are drawn or endless, and that it loses.
            With an odd deck and `leftovers="dealt"`, seat 0 has one card more, so `won` and `lost`
            differ.
        longest_win: The most battles that a win takes, if the loser holds out as long as possible.
        decisions: The number of decisions that can arise from any deal.
        decisive: The number of those in which the choice changes the result.

    Example:
        >>> solution = war_env.agents.solve(war_env.rules(ranks=3, suits=2))
        >>> solution.deals, solution.won, solution.drawn, solution.lost
        (90, 29, 32, 29)
    """

    _STATE: ClassVar = {"tables": "_tables"}

    rules: Rules
    positions: int
    deals: int
    won: int
    drawn: int
    lost: int
    longest_win: int
    decisions: int
    decisive: int
    _tables: Tables = dataclasses.field(repr=False, compare=False)

    @property
    def agent(self) -> Agent:
        """The agent `exact`."""
        return SolvedExact(self._tables)

    def value(self, deal: Deal) -> int:
        """What a deal is worth to seat 0: +1, 0 or -1.

        Args:
            deal: See `war_env.read_deal`.

        Example:
            >>> war_env.agents.solve("mini").value("A A K K / Q Q J J")
            1
        """
        return deal_result(SolvedExact(self._tables, "open"), self.rules, deal)[0]

    def line(self, deal: Deal) -> Line:
        """How a deal goes under perfect play, as a `Line`.

        Args:
            deal: See `war_env.read_deal`.

        Example:
            >>> war_env.agents.solve("mini").line("A A K K / Q Q J J").battles
            4
        """
        return line_of(SolvedExact(self._tables, "open"), self.rules, deal)


def solve(
    rules: Rules | str, cache: bool | files.PathLike = True, *, progress: Progress | None = None
) -> Solution:
    """Solve two-player War on a deck of about sixteen cards at most; returns a `Solution`.

    Args:
        rules: With two players, `winnings="bottom"`, and no prisoners, restarts, `secret_order`,
            `at_limit="most_cards"` or `max_battles` below its default. Endless play is worth 0.
            Other rules, and a deck that would not fit in memory, are refused at once.
        cache: A folder to keep the tables in, in place of the user's cache. With False they are
            not kept. A solve that was stopped continues from what has been kept.
        progress: Called now and then with the work done, its total, and the name of the stage.

    Example:
        >>> war_env.agents.solve("mini").longest_win
        43
    """
    rules = without_early_cut(rules)
    space = Space(rules, fresh_deal(rules))
    folder = default_cache() if cache is True else None if cache is False else Path(cache)
    tables = solve_space(space, folder, progress)
    return Solution(space.rules, *tables.summary.tolist(), tables)  # type: ignore[call-arg]
