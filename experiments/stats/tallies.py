"""What is kept of many games. It is all whole numbers, so sums are the same in any order."""

import dataclasses
from collections import Counter
from typing import Any

import numpy as np

from war_env.engine.state import CUT, CYCLE, DRAWN, WON, Array
from war_env.experiments.stats.intervals import UNKNOWN, Estimate, length_interval, variance_of_mean
from war_env.simulation import Results, records_of

_DENSE = 1 << 20


def _histogram(values: Array) -> Counter[int]:
    if len(values) and values.max() < _DENSE:
        counts = np.bincount(values)
        seen = np.flatnonzero(counts)
        return Counter(dict(zip(seen.tolist(), counts[seen].tolist(), strict=True)))
    return Counter(values.tolist())


def mean_of(histogram: Counter[int]) -> Estimate:
    if not histogram:
        return UNKNOWN
    count = histogram.total()
    total, squares = (sum(value**power * n for value, n in histogram.items()) for power in (1, 2))
    variance = variance_of_mean(count, total, squares)
    return length_interval(total / count, variance, count, max(histogram))


def endings_of(results: Results) -> Array:
    """For each game, its outcome times 256, plus a bit for each seat that has a share in it."""
    return records_of(results)["outcome"].astype(np.intp) << 8 | records_of(results)["sharers"]


def quantile_of(histogram: Counter[int], share: float) -> int | None:
    if not histogram:
        return None
    values = sorted(histogram)
    reached = np.cumsum([histogram[value] for value in values])
    return values[int(np.searchsorted(reached, share * reached[-1]))]


@dataclasses.dataclass
class Tally:
    """Games by how they ended, and the finished ones by their lengths.

    The length of a cut game only tells of the limit, or of when its cycle was noticed.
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
        return {name: quantile_of(self.periods, share) for name, share in shares.items()}

    def length_quantiles(self) -> dict[str, int | None]:
        shares = {"min": 0, "median": 0.5, "p90": 0.9, "p99": 0.99, "max": 1}
        return {name: quantile_of(self.battles, share) for name, share in shares.items()}
