"""Integer sums over the deals of some match-ups, and the estimates that follow from them."""

import dataclasses
import functools
import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from war_env.engine.state import CUT, DRAWN, WON, Array
from war_env.experiments.evaluation.stats import intervals
from war_env.experiments.evaluation.stats.intervals import Estimate
from war_env.experiments.evaluation.stats.tallies import Tally, endings_of
from war_env.game.game import payoff_table
from war_env.simulation import Results

# What is summed for each match-up and deal. `battles` are those of the finished games.
OUTCOME_COLUMNS = ("wins", "draws", "losses", "cut")
COLUMNS = ("games", *OUTCOME_COLUMNS, "finished", "payoff", "battles")
_ACROSS = ("wins", "payoff")  # compared between match-ups, for differences and ratings
_ARRAYS = ("totals", "within", "across")
_to_python_ints: Any = np.frompyfunc(int, 1, 1)  # which never overflow


def payoff_bounds(players: int) -> tuple[float, float]:
    return -1 / (players - 1), 1.0


def _payoff_unit(players: int) -> int:
    """Return the factor that makes every payoff an integer."""
    return math.lcm(*range(1, players + 1)) // players * (players - 1)


@functools.cache
def _columns_by_ending(players: int, seat: int) -> Array:
    """Return a seat's `COLUMNS`, except "battles", for each ending of a game."""
    outcome, sharers = np.divmod(np.arange(4 << 8), 1 << 8)
    shares = sharers >> seat & 1 == 1
    payoff = np.rint(payoff_table(players)[sharers % (1 << players), seat] * _payoff_unit(players))
    won, drawn, cut = (outcome == WON) & shares, (outcome == DRAWN) & shares, outcome >= CUT
    return np.array([np.ones_like(cut), won, drawn, ~(won | drawn | cut), cut, ~cut, payoff])


def add_games(columns: Array, results: Results, seat: int) -> None:
    """Add a game of `seat` to each of the first deals in `columns`."""
    endings, own = endings_of(results), columns[:, : len(results)]
    for column, values in zip(own, _columns_by_ending(results.rules.players, seat), strict=False):
        column += values[endings]
    own[-1] += results.battles * (endings < CUT << 8)


def _products(rows: Array) -> Array:
    """Return the dot product of every two rows, as a flat upper triangle."""
    # einsum, as BLAS would start threads that go on spinning beside the engine's.
    return np.concatenate([np.einsum("jd,d->j", rows[i:], row) for i, row in enumerate(rows)])


@functools.cache
def _triangle_indices(size: int) -> Array:
    """Return the index in `_products` of each two rows, as a matrix."""
    indices = np.zeros((size, size), np.intp)
    indices[np.triu_indices(size)] = np.arange(size * (size + 1) // 2)
    return np.maximum(indices, indices.T)


@dataclasses.dataclass
class Sums:
    """Sufficient statistics of match-ups on shared deals. Shards add up exactly, in any order."""

    players: int
    deals: int
    totals: Array  # for each match-up, the sum of each column
    within: Array  # for each match-up, the sums of products of two columns
    across: Array  # for each of _ACROSS, the sums of products of two match-ups
    tallies: list[Tally]

    @classmethod
    def of(cls, players: int, match_ups: Iterable[tuple[Array, Tally]]) -> "Sums":
        """Sum each match-up's columns, of shape (columns, deals), and keep its tally."""
        totals, within, kept, tallies = [], [], [], []
        for columns, tally in match_ups:
            totals.append(columns.sum(axis=1))
            within.append(_products(columns))
            kept.append(columns[[COLUMNS.index(name) for name in _ACROSS]])
            tallies.append(tally)
        across = [_products(rows) for rows in np.stack(kept, axis=1)]
        return cls(
            players,
            kept[0].shape[1],
            _to_python_ints(totals),
            _to_python_ints(within),
            _to_python_ints(across),
            tallies,
        )

    def add(self, other: "Sums") -> "Sums":
        self.deals += other.deals
        for name in _ARRAYS:
            setattr(self, name, getattr(self, name) + getattr(other, name))
        for own, others in zip(self.tallies, other.tallies, strict=True):
            own.add(others)
        return self

    def to_json(self) -> dict[str, Any]:
        arrays = {name: getattr(self, name).tolist() for name in _ARRAYS}
        return vars(self) | arrays | {"tallies": [tally.to_json() for tally in self.tallies]}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Sums":
        totals, within, across = (np.array(stored[name], object) for name in _ARRAYS)
        tallies = [Tally.from_json(tally) for tally in stored["tallies"]]
        return cls(stored["players"], stored["deals"], totals, within, across, tallies)

    @property
    def games(self) -> int:
        return self.count(0, "games")

    def count(self, index: int, column: str) -> int:
        return int(self.totals[index, COLUMNS.index(column)])

    def _covariance(self, column: str, one: Any, other: Any, per: str = "games") -> Any:
        """Return the cluster-robust covariance of two match-ups' means of a column.

        The clusters are deals, and the means are `per` another column. `one` and `other` may be
        arrays of indices.
        """
        own, unit, at = COLUMNS.index(column), COLUMNS.index(per), _triangle_indices(len(COLUMNS))
        if column in _ACROSS:
            product = self.across[
                _ACROSS.index(column), _triangle_indices(len(self.totals))[one, other]
            ]
        else:
            product = self.within[one, at[own, own]]
        first, second = self.totals[one, own], self.totals[other, own]
        count, with_unit = self.totals[one, unit], self.within[:, at[own, unit]]
        residuals = (
            product * count**2
            - (first * with_unit[other] + second * with_unit[one]) * count
            + first * second * self.within[one, at[unit, unit]]
        )
        return residuals * self.deals / (max(self.deals - 1, 1) * count**4)

    def share(self, index: int, column: str) -> Estimate:
        variance = self._covariance(column, index, index)
        return intervals.share_interval(self.count(index, column), self.games, variance, self.deals)

    def payoff(self, index: int) -> Estimate:
        unit = _payoff_unit(self.players)
        mean = self.count(index, "payoff") / (self.games * unit)
        variance = self._covariance("payoff", index, index) / unit**2
        return intervals.mean_interval(mean, variance, self.deals, payoff_bounds(self.players))

    def battles(self, index: int) -> Estimate:
        """Estimate the mean length of the finished games."""
        if not (finished := self.count(index, "finished")):
            return intervals.UNKNOWN
        column = COLUMNS.index("finished")
        # Deals without a finished game are no samples. This is Kish's effective sample size.
        samples = round(
            finished**2 / self.within[index, _triangle_indices(len(COLUMNS))[column, column]]
        )
        mean, longest = self.count(index, "battles") / finished, max(self.tallies[index].battles)
        variance = self._covariance("battles", index, index, per="finished")
        return intervals.length_interval(mean, variance, samples, longest)

    def win_difference(self, one: int, other: int) -> Estimate:
        """Estimate the difference of two match-ups' win rates, paired by deal."""
        return self._difference("wins", one, other, 1, 1.0)

    def payoff_difference(self, one: int, other: int) -> Estimate:
        """Estimate the difference of two match-ups' payoffs, paired by deal."""
        least, most = payoff_bounds(self.players)
        return self._difference("payoff", one, other, _payoff_unit(self.players), most - least)

    def _difference(self, column: str, one: int, other: int, unit: int, most: float) -> Estimate:
        variance = self._covariance(column, one, one) + self._covariance(column, other, other)
        variance -= 2 * self._covariance(column, one, other)
        difference = (self.count(one, column) - self.count(other, column)) / (self.games * unit)
        return intervals.mean_interval(difference, variance / unit**2, self.deals, (-most, most))

    def ratings(self, pairs: list[tuple[int, int]]) -> list[Estimate]:
        """Fit Elo ratings for two players. A draw or a cut game is half a point."""
        indices = np.arange(len(pairs))
        scores = np.array(
            [0.5 + self.count(p, "payoff") / (2 * self.games) for p in range(len(pairs))]
        )
        covariance = self._covariance("payoff", indices[:, None], indices).astype(float) / 4
        return intervals.elo_ratings(pairs, scores, covariance, self.games, self.deals)
