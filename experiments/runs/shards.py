"""Shards, the units of a run's work: their files, and the one loop that runs them in rounds."""

import dataclasses
import hashlib
import json
import warnings
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import tomli_w

from war_env.experiments.evaluation.measures.matches import Progress
from war_env.experiments.runs.config.agent_resolver import with_folders
from war_env.experiments.runs.config.keys import Config
from war_env.experiments.runs.inputs import relative
from war_env.experiments.runs.kinds.job import Job, Row, ShardError, Stored
from war_env.experiments.runs.report.results import MAX_STORED_BYTES
from war_env.support import checks, files
from war_env.support.rundir import RunDir

RESULT = "agent-point"  # in a sweep; else the run folder itself becomes the agent that it makes


class Failure(NamedTuple):
    line: str
    details: str


@dataclasses.dataclass(frozen=True)
class Shard:
    """One unit of work, in one round of one point of the sweep."""

    point: int
    round: int
    job: Job
    number: int
    stamp: str  # of all that the round was planned from

    @property
    def name(self) -> str:
        later = f"-round{self.round}" if self.round else ""
        return f"point{self.point}{later}-{self.job.shard_word}{self.number}"

    def do(self, threads: int, folder: Path) -> Stored | Failure:
        try:
            return self.job.run(self.number, threads, folder)
        except ShardError as error:
            return Failure(*error.args)


Done = Iterator[tuple[Shard, Stored | Failure]]  # in any order
Workers = Callable[[list[Shard]], Done]


def write_config(run: RunDir, name: str, config: Config) -> None:
    portable = with_folders(config, lambda agent: relative(agent, run.path))
    run.write(name, tomli_w.dumps(portable.resolved()).encode())


def _shard_name(shard: Shard) -> str:
    return f"shards/{shard.name}.json"


def _checksum(shard: Shard, text: str) -> int:
    """A checksum of a shard's result, its origin, and the span of work that it stands for."""
    return zlib.crc32(f"{shard.stamp} {shard.name} {shard.job.shards()} {text}".encode())


def write_shard(run: RunDir, shard: Shard, result: Stored) -> None:
    text = json.dumps(result, separators=(",", ":"))
    checked = f'{{"check":{_checksum(shard, text)},"result":\n{text}\n}}\n'
    run.write(_shard_name(shard), checked.encode(), mend=True)


def read_shard(run: RunDir, shard: Shard) -> Stored | None:
    """Read a shard's result, or return None if it is missing, damaged or of another origin."""
    try:
        head, text, _ = files.read_text(
            run.path / _shard_name(shard), MAX_STORED_BYTES
        ).splitlines()
    except (FileNotFoundError, ValueError):
        return None
    return json.loads(text) if head == f'{{"check":{_checksum(shard, text)},"result":' else None


def shard_folder(run: RunDir, shard: Shard) -> Path:
    """Return the folder for the files that a shard writes, such as a trained agent."""
    return run.path / "agents" / shard.name


def run_rounds(
    jobs: list[Job], stamps: list[str], run: RunDir, workers: Workers, progress: Progress
) -> list[Row]:
    """Do what `run` lacks of each point's job, and of the rounds that follow from it.

    All points take a round together, so that the workers are shared among them.
    """
    rounds = [_shards(point, 0, job, stamps[point]) for point, job in enumerate(jobs)]
    rows: list[Row] = []
    total = 0
    while rounds:
        missing = [shard for shards in rounds for shard in shards if read_shard(run, shard) is None]
        total += sum(map(len, rounds))
        done, to_come = total - len(missing), sum(shards[0].job.shards_to_come for shards in rounds)
        progress(done, total + to_come)
        failures = {}
        for shard, result in workers(missing) if missing else ():
            if isinstance(result, Failure):
                failures[shard.name] = result
            else:
                write_shard(run, shard, result)
            done += 1
            progress(done, total + to_come)
        _settle(run, rounds, failures)
        for shards in rounds:
            found = shards[0].job.rows(_results(run, shards))
            rows += ({"point": shards[0].point, **row} for row in found)
            own = f"{RESULT}{shards[0].point}" if len(jobs) > 1 else ""
            with run.staged() as stage:
                shards[0].job.leave_agent(stage / own)
        rounds = [following for shards in rounds if (following := _next_round(run, shards))]
    return sorted(rows, key=lambda row: row["point"])


def _settle(run: RunDir, rounds: list[list[Shard]], failures: dict[str, Failure]) -> None:
    """Store what stands in for each failed shard, or raise the first that nothing does."""
    fatal = []
    for shards in rounds:
        failed = [shard for shard in shards if shard.name in failures]
        for shard in failed:
            line = failures[shard.name].line
            if (result := shard.job.instead(shard.number, line, failed == shards)) is None:
                fatal.append(shard.name)
            else:
                write_shard(run, shard, result)
                warnings.warn(f"{shard.name}: {line}", checks.WarWarning, stacklevel=2)
    if fatal:
        more = f"; so did {len(fatal) - 1} more" if len(fatal) > 1 else ""
        error = ValueError(f"{fatal[0]}: {failures[fatal[0]].line}{more}; all other work is kept")
        error.add_note(failures[fatal[0]].details)
        raise error


def _shards(point: int, round: int, job: Job, stamp: str) -> list[Shard]:
    return [Shard(point, round, job, number, stamp) for number in job.shards()]


def _results(run: RunDir, shards: list[Shard]) -> Iterator[Stored]:
    """Read one at a time, so that memory does not grow with the run."""
    for shard in shards:
        if (result := read_shard(run, shard)) is None:
            raise OSError(f"{shard.name} has gone from {run.path}; run this again to resume")
        yield result


def _next_round(run: RunDir, shards: list[Shard]) -> list[Shard]:
    first, folders = shards[0], [shard_folder(run, shard) for shard in shards]
    job = first.job.next_round(_results(run, shards), folders)
    if job is None:
        return []
    # If a shard is redone with another result, the rounds that followed from it are redone too.
    stamp = hashlib.sha256(first.stamp.encode())
    for result in _results(run, shards):
        stamp.update(json.dumps(result).encode())
    return _shards(first.point, first.round + 1, job, stamp.hexdigest())
