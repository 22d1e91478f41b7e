"""Match-ups on shared deals: playing a span of the deals, and reading the sums.

In a match-up one agent meets a table of another. Its game `g` is deal `g // players`, with the
first agent in seat `g % players`.
"""

import dataclasses
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from war_env.agent import Agent
from war_env.engine.state import CUT, DRAWN, WON, Array
from war_env.engine.strategies import COUNTER, EXTERNAL
from war_env.experiments.intervals import Estimate, elo_ratings, mean_interval, share_interval
from war_env.experiments.tallies import Tally
from war_env.game import payoff_table
from war_env.ruleset import Rules
from war_env.simulation import simulate

MAX_GAMES = 10**12
MAX_MATCH_UPS = 240

# What is summed for each match-up and deal.
SHARES = ("wins", "draws", "losses", "cut")
_COLUMNS = (*SHARES, "payoff", "battles")
_PAYOFF_UNIT = 840  # times players - 1, it makes every payoff a whole number
_SHARD_COST = 400_000  # in games of the fastest kind: a few seconds


def round_robin(count: int, players: int) -> list[tuple[int, int]]:
    """With two players a pair meets once. With more, each also faces a table of the other."""
    pairing = itertools.combinations if players == 2 else itertools.permutations
    return list(pairing(range(count), 2))


def shard_size(rules: Rules, tables: Sequence[Sequence[Agent]]) -> int:
    """Deals in a piece of work. Results do not depend on it, but a run's stored pieces do."""
    cost, least = 0, 1
    for agent in itertools.chain(*tables):
        searches = agent.batch_limit < 1024
        cost += 2000 if searches else {EXTERNAL: 60, COUNTER: 6}.get(agent.strategy, 1)
        # Agents that are called from Python need many games at a time to be quick.
        least = max(least, 1024 if agent.strategy == EXTERNAL and not searches else 1)
    plain = rules.players == 2 and not rules.prisoners
    return max(_SHARD_COST // (cost * (1 if plain else 4)), least)


@dataclasses.dataclass(frozen=True)
class Matches:
    rules: Rules
    agents: list[Agent]
    pairs: list[tuple[int, int]]
    games: int  # in each match-up
    seed: int

    def __post_init__(self) -> None:
        if len(self.pairs) > MAX_MATCH_UPS:
            raise ValueError(f"{len(self.pairs)} match-ups are past the limit of {MAX_MATCH_UPS}")

    @property
    def deals(self) -> int:
        return -(-self.games // self.rules.players)

    def table(self, pair: tuple[int, int], seat: int) -> list[Agent]:
        return [self.agents[pair[other != seat]] for other in range(self.rules.players)]

    def shards(self) -> range:
        """The first deal of each."""
        return range(0, self.deals, shard_size(self.rules, [self.table(p, 0) for p in self.pairs]))

    def play(
        self, first: int, threads: int | None, played: Callable[[int], None] = lambda games: None
    ) -> "Sums":
        """The shard that starts at deal `first`."""
        players, stop = self.rules.players, min(first + self.shards().step, self.deals)
        by_deal = np.zeros((1 + len(self.pairs) * len(_COLUMNS), stop - first))
        tallies = [Tally() for _ in self.pairs]
        for seat in range(players):
            count = min(stop, -(-(self.games - seat) // players)) - first
            if count <= 0:
                continue
            by_deal[0, :count] += 1
            for place, pair in enumerate(self.pairs):
                table = self.table(pair, seat)
                results = simulate(
                    self.rules, table, count, self.seed, threads=threads, first=first
                )
                tallies[place].add(Tally.of(results))
                rows = by_deal[_row(place, "wins") : _row(place + 1, "wins"), :count]
                ending = (
                    results._games["outcome"].astype(np.intp) << players | results._games["sharers"]
                )
                for row, values in zip(rows, _by_ending(players, seat), strict=False):
                    row += values[ending]
                rows[-1] += results.battles
                played(count)
        # einsum, as BLAS would start threads that go on spinning beside the engine's.
        products = np.einsum("id,jd->ij", by_deal, by_deal)
        whole = np.frompyfunc(int, 1, 1)
        return Sums(players, stop - first, whole(by_deal.sum(axis=1)), whole(products), tallies)


def _row(place: int, column: str) -> int:
    return 1 + place * len(_COLUMNS) + _COLUMNS.index(column)


def _by_ending(players: int, seat: int) -> list[Array]:
    """A seat's columns but the last, for each outcome and set of sharers."""
    outcome, sharers = np.divmod(np.arange(4 << players), 1 << players)
    shares = sharers >> seat & 1 == 1
    payoff = np.rint(payoff_table(players)[sharers, seat] * _PAYOFF_UNIT * (players - 1))
    won, drawn, cut = (outcome == WON) & shares, (outcome == DRAWN) & shares, outcome >= CUT
    return [won, drawn, ~(won | drawn | cut), cut, payoff]


@dataclasses.dataclass
class Sums:
    """Over deals: the sums of every column, and of the product of every two. Row 0 is games."""

    players: int
    deals: int
    totals: Array
    products: Array
    tallies: list[Tally]

    def add(self, other: "Sums") -> "Sums":
        self.deals += other.deals
        self.totals += other.totals
        self.products += other.products
        for own, others in zip(self.tallies, other.tallies, strict=True):
            own.add(others)
        return self

    def to_json(self) -> dict[str, Any]:
        arrays = {"totals": self.totals.tolist(), "products": self.products.tolist()}
        return vars(self) | arrays | {"tallies": [tally.to_json() for tally in self.tallies]}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Sums":
        totals, products = (np.array(stored[name], object) for name in ("totals", "products"))
        tallies = [Tally.from_json(tally) for tally in stored["tallies"]]
        return cls(stored["players"], stored["deals"], totals, products, tallies)

    @property
    def games(self) -> int:
        return int(self.totals[0])

    def count(self, place: int, column: str) -> int:
        return int(self.totals[_row(place, column)])

    def _covariance(self, first: int, second: int) -> float:
        """Of two rows' means per game, with deals as clusters."""
        games, totals, products = self.games, self.totals, self.products
        residuals = (
            products[first, second] * games**2
            - (totals[first] * products[0, second] + totals[second] * products[0, first]) * games
            + totals[first] * totals[second] * products[0, 0]
        )
        return float(residuals * self.deals / (max(self.deals - 1, 1) * games**4))

    def share(self, place: int, column: str) -> Estimate:
        row = _row(place, column)
        return share_interval(self.totals[row], self.games, self._covariance(row, row), self.deals)

    def mean(self, place: int, column: str) -> Estimate:
        row = _row(place, column)
        unit = _PAYOFF_UNIT * (self.players - 1) if column == "payoff" else 1
        bounds = (-1 / (self.players - 1), 1.0) if column == "payoff" else (1.0, np.inf)
        mean, variance = (
            self.totals[row] / (self.games * unit),
            self._covariance(row, row) / unit**2,
        )
        return mean_interval(mean, variance, self.deals, bounds)

    def win_difference(self, place: int, other_place: int) -> Estimate:
        """Between two match-ups, deal by deal."""
        own, other = _row(place, "wins"), _row(other_place, "wins")
        variance = self._covariance(own, own) + self._covariance(other, other)
        variance += 1 / self.games**2 - 2 * self._covariance(own, other)
        difference = (self.totals[own] - self.totals[other]) / self.games
        return mean_interval(difference, variance, self.deals, (-1.0, 1.0))

    def ratings(self, pairs: list[tuple[int, int]]) -> list[Estimate]:
        """For two players. A draw or a cut game is half a point."""
        rows = [_row(place, "payoff") for place in range(len(pairs))]
        unit = 2 * _PAYOFF_UNIT
        scores = np.array([0.5 + self.totals[row] / (self.games * unit) for row in rows])
        covariance = np.array([[self._covariance(a, b) for b in rows] for a in rows]) / unit**2
        return elo_ratings(pairs, scores, covariance, self.games, self.deals)
