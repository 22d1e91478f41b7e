"""Match-ups on shared deals, played a span of the deals at a time.

In a match-up one agent plays against copies of another in all other seats. Its game `g` is deal
`g // players`, with the first agent in seat `g % players`.
"""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Sequence

import numpy as np

from war_env.engine.baselines.strategies import COUNTER, EXTERNAL
from war_env.engine.state import Array
from war_env.experiments.evaluation.stats.sums import COLUMNS, Sums, add_games
from war_env.experiments.evaluation.stats.tallies import Tally
from war_env.game.seeds import key_for
from war_env.policy.agent import Agent
from war_env.policy.composite import members_of
from war_env.policy.names import load_seats
from war_env.ruleset import Rules
from war_env.simulation import Results, Series, simulate_together
from war_env.support.threads import check_threads

MAX_MATCH_UPS = 240

Progress = Callable[[int, int], None]  # called with the work done and the total

_SHARD_COST = 400_000  # in games of the fastest kind: a few seconds
_SEARCH_COST = 2000  # of a seat
_STRATEGY_COSTS = {EXTERNAL: 60, COUNTER: 6}  # other baselines cost 1
# The fewest games that repay the overhead of `simulate`, for compiled and for Python agents.
_MIN_COMPILED_BATCH, _MIN_PYTHON_BATCH = 4096, 1024
_MAX_STORED_BYTES = 12_000_000  # roughly, for all shards, up to a million games a match-up
_MAX_CELLS = 1 << 21  # match-ups times deals that are in memory at once


def round_robin(count: int, players: int) -> list[tuple[int, int]]:
    """Return the pairs of `count` agents: in one order for two players, and in both for more."""
    pairing = itertools.combinations if players == 2 else itertools.permutations
    return list(pairing(range(count), 2))


def shard_size(rules: Rules, tables: Sequence[Sequence[Agent]]) -> int:
    """Return the deals in a shard. Results do not depend on it, but a run's stored shards do."""
    seated = [member for agent in itertools.chain(*tables) for member in members_of(agent)]
    searching = sum(share for agent, share in seated if agent.batch_limit < _MIN_PYTHON_BATCH)
    quick = [(agent, share) for agent, share in seated if agent.batch_limit >= _MIN_PYTHON_BATCH]
    quick_cost = sum(_STRATEGY_COSTS.get(agent.strategy, 1) * share for agent, share in quick)
    cost = round(_SEARCH_COST * searching + quick_cost)
    if rules.players > 2 or rules.prisoners:
        cost *= 4
    if any(agent.strategy == EXTERNAL for agent, _ in quick):
        fewest = _MIN_PYTHON_BATCH
    else:
        fewest = 1 if searching else _MIN_COMPILED_BATCH
    return max(_SHARD_COST // cost, fewest)


@dataclasses.dataclass(frozen=True)
class Matches:
    """The plan of some match-ups. Each of `pairs` holds two indices into `agents`."""

    rules: Rules
    agents: list[Agent]
    pairs: list[tuple[int, int]]
    games: int  # in each match-up
    seed: int
    stream: str = "evaluation"

    def __post_init__(self) -> None:
        if len(self.pairs) > MAX_MATCH_UPS:
            raise ValueError(f"{len(self.pairs)} match-ups are past the limit of {MAX_MATCH_UPS}")

    @property
    def deals(self) -> int:
        return -(-self.games // self.rules.players)

    @property
    def names(self) -> list[str]:
        """The agents' names, with a number added to a repeated one."""
        names = [agent.name for agent in self.agents]
        repeats = [names[:index].count(name) for index, name in enumerate(names)]
        return [f"{name} ({n + 1})" if n else name for name, n in zip(names, repeats, strict=True)]

    def table(self, pair: tuple[int, int], seat: int) -> list[Agent]:
        """Return the agent in each seat when the pair's first agent has `seat`."""
        return [self.agents[pair[other != seat]] for other in range(self.rules.players)]

    def shards(self) -> range:
        """Return the first deal of each shard."""
        size = shard_size(self.rules, [self.table(pair, 0) for pair in self.pairs])
        # A shard holds sums for every two match-ups, so many match-ups get few shards.
        stored = len(self.pairs) * (1000 + 6 * len(self.pairs))
        most = _MAX_STORED_BYTES * max(self.games, 10**6) // (stored * 10**6)
        return range(0, self.deals, max(size, -(-self.deals // most)))

    def play(
        self, first: int, threads: int | None, played: Callable[[int], None] = lambda games: None
    ) -> Sums:
        """Play the shard that starts at deal `first`."""
        stop, step = min(first + self.shards().step, self.deals), _MAX_CELLS // len(self.pairs)
        spans = (range(start, min(start + step, stop)) for start in range(first, stop, step))
        parts = (
            Sums.of(
                self.rules.players, (self._play_pair(p, span, threads, played) for p in self.pairs)
            )
            for span in spans
        )
        return functools.reduce(Sums.add, parts)

    def play_all(self, threads: int | None, progress: Progress | None = None) -> Sums:
        done = 0

        def played(games: int) -> None:
            nonlocal done
            done += games
            if progress:
                progress(done, self.games * len(self.pairs))

        shards = (self.play(first, threads, played) for first in self.shards())
        return functools.reduce(Sums.add, shards)

    def locate(self, index: int) -> tuple[list[Agent], int]:
        """Return the seating and the deal of a game, counting from 0 through the match-ups."""
        index, game = divmod(index, self.games)
        deal, seat = divmod(game, self.rules.players)
        return self.table(self.pairs[index], seat), deal

    def series(self, pair: tuple[int, int], deals: range) -> list[Series]:
        """Return one match-up's games on `deals`, for each seat of its first agent that has any."""
        players, key = self.rules.players, key_for(self.seed, self.stream)
        series = []
        for seat in range(players):
            count = min(deals.stop, -(-(self.games - seat) // players)) - deals.start
            if count > 0:
                table = load_seats(self.table(pair, seat), players, self.rules)
                series.append(Series(self.rules, table, count, key, deals.start))
        return series

    def _play_pair(
        self,
        pair: tuple[int, int],
        deals: range,
        threads: int | None,
        played: Callable[[int], None],
    ) -> tuple[Array, Tally]:
        by_seat = simulate_together(self.series(pair, deals), check_threads(threads))
        played(sum(map(len, by_seat)))
        return _columns(by_seat)


def _columns(by_seat: Sequence[Results]) -> tuple[Array, Tally]:
    """Return a match-up's columns for each deal, and its tally."""
    columns, tally = np.zeros((len(COLUMNS), len(by_seat[0]))), Tally()
    for seat, results in enumerate(by_seat):
        add_games(columns, results, seat)
        tally.add(Tally.of(results))
    return columns, tally


def play_together(plans: Sequence[Matches], threads: int) -> list[Sums]:
    """Play small plans of one match-up each, with all their games in flight at once."""
    series = [plan.series(plan.pairs[0], range(plan.deals)) for plan in plans]
    results = iter(simulate_together([*itertools.chain(*series)], threads))
    return [
        Sums.of(plan.rules.players, [_columns([next(results) for _ in own])])
        for plan, own in zip(plans, series, strict=True)
    ]
