"""Histograms of many games. They hold only integers, so they add up the same in any order."""

import dataclasses
from collections import Counter
from typing import Any

import numpy as np

from war_env.engine.state import CUT, CYCLE, DRAWN, WON, Array
from war_env.experiments.evaluation.stats.intervals import (
    UNKNOWN,
    Estimate,
    length_interval,
    variance_of_mean,
)
from war_env.simulation import Results, records_of

_MAX_BINCOUNT = 1 << 20


def _histogram(values: Array) -> Counter[int]:
    if len(values) and values.max() < _MAX_BINCOUNT:
        counts = np.bincount(values)
        seen = np.flatnonzero(counts)
        return Counter(dict(zip(seen.tolist(), counts[seen].tolist(), strict=True)))
    return Counter(values.tolist())


def mean_of(histogram: Counter[int]) -> Estimate:
    """Estimate the mean of a histogram of battles or wars."""
    if not histogram:
        return UNKNOWN
    count = histogram.total()
    total, squares = (sum(value**power * n for value, n in histogram.items()) for power in (1, 2))
    variance = variance_of_mean(count, total, squares)
    return length_interval(total / count, variance, count, max(histogram))


def endings_of(results: Results) -> Array:
    """Return each game's outcome times 256, plus a bit for each seat that won or drew."""
    return records_of(results)["outcome"].astype(np.intp) << 8 | records_of(results)["sharers"]


def _quantile(histogram: Counter[int], share: float) -> int | None:
    if not histogram:
        return None
    values = sorted(histogram)
    reached = np.cumsum([histogram[value] for value in values])
    return values[int(np.searchsorted(reached, share * reached[-1]))]


@dataclasses.dataclass
class Tally:
    """Counts of games by their ending, and of the finished ones by their lengths.

    A cut game's length is left out, since it only shows the limit or when its cycle was found.
    """

    endings: Counter[int] = dataclasses.field(default_factory=Counter)  # see `endings_of`
    battles: Counter[int] = dataclasses.field(default_factory=Counter)
    wars: Counter[int] = dataclasses.field(default_factory=Counter)
    periods: Counter[int] = dataclasses.field(default_factory=Counter)

    @classmethod
    def of(cls, results: Results) -> "Tally":
        endings, battles, wars = endings_of(results), results.battles, results.wars
        cut = endings >= CUT << 8
        if cut.any():
            battles, wars = battles[~cut], wars[~cut]
        periods = results.period[endings >= CYCLE << 8]
        return cls(*map(_histogram, (endings, battles, wars, periods)))

    def add(self, other: "Tally") -> None:
        for name, histogram in vars(self).items():
            histogram.update(getattr(other, name))

    def to_json(self) -> dict[str, Any]:
        return {name: [[*counts], [*counts.values()]] for name, counts in vars(self).items()}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Tally":
        return cls(
            **{name: Counter(dict(zip(*lists, strict=True))) for name, lists in stored.items()}
        )

    @property
    def games(self) -> int:
        return self.endings.total()

    @property
    def finished(self) -> int:
        return self.battles.total()

    def count(self, outcome: int) -> int:
        return sum(count for ending, count in self.endings.items() if ending >> 8 == outcome)

    def outcomes(self, players: int) -> dict[str, int]:
        wins = {
            f"seat_{seat}_wins": self.endings[WON * 256 + (1 << seat)] for seat in range(players)
        }
        others = {"draws": DRAWN, "cut": CUT, "cycles": CYCLE}
        return wins | {name: self.count(outcome) for name, outcome in others.items()}

    def period_quantiles(self) -> dict[str, int | None]:
        shares = {"min": 0, "median": 0.5, "max": 1} if self.periods else {}
        return {name: _quantile(self.periods, share) for name, share in shares.items()}

    def length_quantiles(self) -> dict[str, int | None]:
        shares = {"min": 0, "median": 0.5, "p90": 0.9, "p99": 0.99, "max": 1}
        return {name: _quantile(self.battles, share) for name, share in shares.items()}
