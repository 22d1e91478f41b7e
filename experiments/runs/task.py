"""The unit of work that is handed to a worker, and stored."""

import dataclasses
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from war_env.experiments.kinds.job import Job, ShardError, Stored


class Failure(NamedTuple):
    line: str
    details: str


@dataclasses.dataclass(frozen=True)
class Task:
    """One shard of one round of one point."""

    point: int
    round: int
    job: Job
    shard: int
    stamp: str  # of all that the round was planned from

    @property
    def name(self) -> str:
        later = f"-round{self.round}" if self.round else ""
        return f"point{self.point}{later}-{self.job.shard_word}{self.shard}"

    def do(self, threads: int, folder: Path) -> Stored | Failure:
        try:
            return self.job.run(self.shard, threads, folder)
        except ShardError as error:
            return Failure(*error.args)


Done = Iterator[tuple[Task, Stored | Failure]]  # in any order
Workers = Callable[[list[Task]], Done]
