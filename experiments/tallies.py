"""What is kept of many games. It is all whole numbers, so sums are the same in any order."""

import dataclasses
from collections import Counter
from typing import Any

import numpy as np

from war_env.engine.state import CUT, CYCLE, DRAWN, WON, Array
from war_env.experiments.intervals import Estimate, mean_of_sums
from war_env.simulation import Results

_DENSE = 1 << 20


def _histogram(values: Array) -> Counter[int]:
    if len(values) and values.max() < _DENSE:
        counts = np.bincount(values)
        seen = np.flatnonzero(counts)
        return Counter(dict(zip(seen.tolist(), counts[seen].tolist(), strict=True)))
    return Counter(values.tolist())


def mean_of(histogram: Counter[int]) -> Estimate:
    sums = (sum(value**power * count for value, count in histogram.items()) for power in (1, 2))
    return mean_of_sums(histogram.total(), *sums)


def quantile_of(histogram: Counter[int], share: float) -> int:
    values = sorted(histogram)
    reached = np.cumsum([histogram[value] for value in values])
    return values[int(np.searchsorted(reached, share * reached[-1]))]


@dataclasses.dataclass
class Tally:
    """Games by how they ended, and by their lengths."""

    endings: Counter[int] = dataclasses.field(default_factory=Counter)  # outcome * 256 + sharers
    battles: Counter[int] = dataclasses.field(default_factory=Counter)
    wars: Counter[int] = dataclasses.field(default_factory=Counter)
    periods: Counter[int] = dataclasses.field(default_factory=Counter)

    @classmethod
    def of(cls, results: Results) -> "Tally":
        games = results._games
        endings = games["outcome"].astype(np.int64) * 256 + games["sharers"]
        periods = results.period[games["outcome"] == CYCLE]
        return cls(*map(_histogram, (endings, results.battles, results.wars, periods)))

    def add(self, other: "Tally") -> None:
        for name, histogram in vars(self).items():
            histogram.update(getattr(other, name))

    def to_json(self) -> dict[str, Any]:
        return {name: list(histogram.items()) for name, histogram in vars(self).items()}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Tally":
        return cls(**{name: Counter(dict(pairs)) for name, pairs in stored.items()})

    @property
    def games(self) -> int:
        return self.endings.total()

    def count(self, outcome: int) -> int:
        return sum(count for ending, count in self.endings.items() if ending >> 8 == outcome)

    def outcomes(self, players: int) -> dict[str, int]:
        wins = {
            f"seat_{seat}_wins": self.endings[WON * 256 + (1 << seat)] for seat in range(players)
        }
        others = {"draws": DRAWN, "cut": CUT, "cycles": CYCLE}
        return wins | {name: self.count(outcome) for name, outcome in others.items()}

    def length_quantiles(self) -> dict[str, int]:
        shares = {"min": 0, "median": 0.5, "p90": 0.9, "p99": 0.99, "max": 1}
        return {name: quantile_of(self.battles, share) for name, share in shares.items()}
