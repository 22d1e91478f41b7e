"""The unit of work that is handed to a worker, and stored."""

import dataclasses
from collections.abc import Callable, Iterator

from war_env.experiments.kinds.job import Job, Stored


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


# Does tasks somewhere, and yields each with its result, in any order.
Workers = Callable[[list[Task]], Iterator[tuple[Task, Stored]]]
