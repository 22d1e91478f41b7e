"""The published scores: one file for each task in scores/, with its floors and its baselines."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal

import pydantic

from war_env.experiments.evaluation.stats.intervals import Estimate
from war_env.experiments.evaluation.tasks.task import UNVERIFIED
from war_env.support import files

SCORES = Path(__file__).parent / "scores"
# The agents that every score is read against, and what tables call each.
REFERENCES = {
    "random": "floor: random play",
    "fixed order": "floor: the best fixed order",
    "ceiling": "ceiling",
}

_KIND, _FORMAT, _MAX_BYTES = "war-env scores", 1, 1 << 20

Points = list[tuple[int, float, float, float]]  # steps, a value, and the ends of its interval


class Entry(pydantic.BaseModel):
    """A method's result on one task, which is a line in a table of scores.

    Scores and win rates are in percent. On an exact task, a score is the exploitability.
    """

    model_config = pydantic.ConfigDict(frozen=True, extra="forbid")

    task: str
    name: str
    role: Literal["method", "random", "fixed order", "ceiling"] = "method"
    track: Literal["scratch", "open"] | None = None
    budget: str = UNVERIFIED
    steps: int | None = None  # the most that any seed has reported
    config: str = ""  # the shipped one that makes it, which only a published method has
    quick: bool = False
    score: Estimate  # the mean over seeds
    iqm: Estimate | None = None
    seeds: int | None = None
    seed_scores: list[float] = []
    seed_range: tuple[float, float] | None = None
    games: int | None = None  # of all seeds
    cut: int | None = None
    rungs: dict[str, Estimate] = {}  # interquartile means over seeds
    by_rules: dict[str, Estimate] = {}
    controls: dict[str, Estimate] = {}
    fresh_seed: int | None = None
    flagged: bool = False
    bounds: list[Estimate] = []  # the best exploiter's payoff against each seed
    checkpoints: Points = []  # quick scores on the way
    curve: Points = []  # the learning curve, on validation deals
    curve_measure: str = ""

    @property
    def key(self) -> tuple[Any, ...]:
        """What tells it from the other entries of its task."""
        return (self.role,) if self.role in REFERENCES else (self.name, self.track, self.budget)


def read_scores(path: Path) -> list[Entry]:
    stored = files.read_versioned_json(path, _KIND, _FORMAT, _MAX_BYTES)
    return [Entry(task=stored["task"], **entry) for entry in stored["entries"]]


def published(task: str) -> list[Entry]:
    """Return what the package has on a task, by its id. That may be nothing."""
    path = SCORES / f"{task}.json"
    return read_scores(path) if path.is_file() else []


def references(task: str) -> list[Entry]:
    """Return the floors and the ceiling of a task."""
    return [entry for entry in published(task) if entry.role in REFERENCES]


def publish(entries: Iterable[Entry]) -> None:
    """Add each entry to its task's file, in place of any with the same key."""
    for entry in entries:
        merged = {own.key: own for own in (*published(entry.task), entry)}.values()
        text = ",\n".join(map(_entry_text, sorted(merged, key=lambda own: own.role == "method")))
        head = f'"kind": "{_KIND}", "format": {_FORMAT}, "task": "{entry.task}"'
        files.write_text(SCORES / f"{entry.task}.json", f'{{{head}, "entries": [\n{text}\n]}}\n')


def _entry_text(entry: Entry) -> str:
    """Write a field on each line and six digits for each number, so that a diff is readable."""
    whole = entry.model_dump_json(exclude_defaults=True, exclude={"task"})
    fields = json.loads(whole, parse_float=lambda number: float(f"{float(number):.6g}"))
    return "{\n" + ",\n".join(f' "{key}": {json.dumps(own)}' for key, own in fields.items()) + "\n}"
