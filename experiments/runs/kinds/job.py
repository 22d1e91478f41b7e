"""What a kind of experiment provides: its work, its rows and its tables."""

import abc
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from war_env.experiments.evaluation.stats.intervals import Estimate
from war_env.experiments.evaluation.stats.tallies import Tally
from war_env.experiments.runs.config.agent_resolver import AgentResolver
from war_env.experiments.runs.config.keys import Config
from war_env.experiments.runs.config.sweeps import Point

Stored = dict[str, Any]  # a shard's result, as JSON holds it
Row = dict[str, Any]

LEARNER = "learner"  # the method that a run trains itself


class ShardError(Exception):
    """Fails one shard, and lets the others finish. It has a line for people, then a traceback."""


class TableSpec(NamedTuple):
    """A table of the report, with a line for each row of its first measure."""

    title: str
    unit: str  # what the rows' `n` counts
    measures: Sequence[str]


PERIODS = TableSpec(
    "Periods of endless games", "games", ["period_median", "period_min", "period_max", "cycles"]
)


class Job(abc.ABC):
    """One round of the work at one point of a sweep. Its shards may be done in any order, and on
    other machines, so it must pickle."""

    tables: ClassVar[Sequence[TableSpec]] = ()
    ranks: ClassVar[bool] = False  # the report opens with a ranking, else with the first table
    blames: ClassVar[str] = ""  # the key that is named if the work is refused; else the kind
    shard_word: str = "from"  # stands before a shard's number in its name
    trains: bool = False  # it seeds global generators, so threads cannot share it
    shards_to_come: int = 0  # at most, in the rounds after this one, if that is known

    @abc.abstractmethod
    def __init__(self, point: Point, resolver: AgentResolver) -> None:
        """The first round. Raises if any of it would be refused, before any is begun."""

    @abc.abstractmethod
    def shards(self) -> range: ...

    @abc.abstractmethod
    def describe(self) -> str: ...

    @abc.abstractmethod
    def run(self, shard: int, threads: int, folder: Path) -> Stored:
        """Do one shard. `folder` is its own, and need not exist."""

    @abc.abstractmethod
    def rows(self, results: Iterable[Stored]) -> Iterator[Row]:
        """The measurements, from the result of every shard in order."""

    def next_round(self, results: Iterable[Stored], folders: Sequence[Path]) -> "Job | None":
        """More work, planned from every shard's result and folder, or None at the end.

        A resumed run plans its rounds again, so the same results must give the same round.
        """
        return None

    def instead(self, shard: int, error: str, alone: bool) -> Stored | None:
        """What to store for a shard that raised a `ShardError`; None ends the run after this round.

        `alone` says that no shard of the round has a result.
        """
        return None

    @classmethod
    def across(cls, points: Sequence[Point], rows: Sequence[Row]) -> Iterator[Row]:
        """Derive more rows from those of all points. Each new row names its "point"."""
        return iter(())

    def best_config(self, rows: Sequence[Row]) -> Config | None:
        """What to run next, going by the rows of this point."""
        return None

    def leave_agent(self, folder: Path) -> None:
        """Store the agent that is this point's result, if this round has made one."""
        return None


def row(
    measure: str, value: Any, n: int | None, agent: str = "", against: str = "", **more: Any
) -> Row:
    value, low, high = value if isinstance(value, Estimate) else (value, None, None)
    names = {"agent": agent, "against": against, "measure": measure}
    return {**names, "value": value, "low": low, "high": high, "n": n, **more}


def histogram_rows(tally: Tally, agent: str, against: str = "") -> Iterator[Row]:
    """Rows whose value is a list go to the report alone."""
    for name in ("battles", "periods"):
        if histogram := getattr(tally, name):
            yield row(f"{name}_histogram", sorted(histogram.items()), tally.games, agent, against)
