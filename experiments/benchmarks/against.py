"""Taking turns with another installed war-env. Each copy runs its own benchmarks."""

import dataclasses
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from war_env import migrations
from war_env.experiments.benchmarks.timing import Figure

TOLERANCE = 0.05
# The targets that are a multiple of what a release measures.
_GAINS = {"0.1.0": {"search v random, one core": 2}}

_DESCRIBE = """
import json, war_env
from war_env.experiments.benchmarks import GROUPS
print(json.dumps([war_env.__version__, list(GROUPS)]))
"""


@dataclasses.dataclass(frozen=True)
class Copy:
    """An installed war-env."""

    python: str
    search_path: tuple[str, ...]

    @classmethod
    def this(cls) -> "Copy":
        given = os.environ.get("PYTHONPATH", "").split(os.pathsep)
        return cls(sys.executable, tuple(map(os.path.abspath, filter(None, given))))

    @classmethod
    def at(cls, place: Path) -> "Copy":
        """A Python, its virtual environment, or a folder that `pip install --target` filled."""
        place = place.absolute()  # not resolved, as an environment's Python is a link
        for python in (place, place / "bin" / "python", place / "Scripts" / "python.exe"):
            if python.is_file() and os.access(python, os.X_OK):
                return cls(str(python), ())
        if not (place / "war_env" / "experiments").is_dir():
            raise ValueError(
                f"--against: {place} is no Python and holds no installed war-env; "
                "make one with: pip install --no-deps --target FOLDER CHECKOUT"
            )
        return cls(sys.executable, (str(place),))

    def _ask(self, *arguments: str) -> Any:
        variables = os.environ | {"PYTHONPATH": os.pathsep.join(self.search_path)}
        with tempfile.TemporaryDirectory() as empty:  # so that no checkout is imported instead
            done = subprocess.run(
                [self.python, *arguments], cwd=empty, env=variables, capture_output=True, text=True
            )
        if done.returncode or not done.stdout:
            cause = done.stderr.strip().rpartition("\n")[2]
            raise OSError(
                f"a benchmark failed with {' '.join((self.python, *self.search_path))}: {cause}"
            )
        return json.loads(done.stdout)

    def version_and_groups(self) -> Any:
        return self._ask("-c", _DESCRIBE)

    def measure(self, group: str, c_baseline: Path | None) -> dict[str, Figure]:
        peer = ["--c-baseline", str(c_baseline.absolute())] if c_baseline else []
        found = self._ask("-m", "war_env", "benchmark", group, "--json", *peer)
        fields = [field.name for field in dataclasses.fields(Figure)]
        return {each["what"]: Figure(*(each[name] for name in fields)) for each in found}


@migrations.stored
@dataclasses.dataclass(frozen=True)
class Contest:
    """One figure of `benchmark_against`: this copy's beside that of the other.

    Args:
        what, unit: As in a `Figure`.
        ours, theirs: The medians of the rounds, or None for a copy that lacks the figure.
        ratio: The median of the rounds' ratios, turned so that over 1 ours is better.
        low, high: The lowest and highest of those.
        at_least: The target for the ratio, if there is one against that release.

    Example:
        >>> from war_env import experiments
        >>> experiments.Contest("first game", " s", 1.5, 1.2, ratio=0.8, low=0.7, high=0.9).worse
        True
    """

    what: str
    unit: str
    ours: float | None
    theirs: float | None
    ratio: float | None
    low: float | None
    high: float | None
    at_least: float | None = None

    @property
    def met(self) -> bool | None:
        """Whether the ratio meets its target; None without either."""
        return Figure(self.what, self.ratio, "x", self.at_least).met

    @property
    def worse(self) -> bool | None:
        """Whether ours is worse by more than 5%; None without a ratio."""
        return None if self.ratio is None else self.ratio < 1 - TOLERANCE


def contest_of(ours: list[Figure], theirs: list[Figure], at_least: float | None = None) -> Contest:
    first = ours[0]
    own, other = ([f.value for f in side if f.value is not None] for side in (ours, theirs))
    more_is_better = first.at_least is not None or first.unit.endswith("/s")
    pairs = zip(*((own, other) if more_is_better else (other, own)), strict=False)
    ratios = [top / bottom for top, bottom in pairs if bottom]
    medians = (statistics.median(values) if values else None for values in (own, other, ratios))
    our_median, their_median, ratio = medians
    low, high = min(ratios, default=None), max(ratios, default=None)
    return Contest(first.what, first.unit, our_median, their_median, ratio, low, high, at_least)


def take_turns(
    group: str, ours: Copy, theirs: Copy, rounds: int, c_baseline: Path | None
) -> Iterator[Contest]:
    """Measure a group in both copies, or only in ours if the other lacks it.

    The copies alternate in going first, so that a drift in the machine's speed affects both.
    """
    own: list[dict[str, Figure]] = []
    other: list[dict[str, Figure]] = []
    version, groups = theirs.version_and_groups()
    sides = [(ours, own), (theirs, other)] if group in groups else [(ours, own)]
    for _ in range(rounds):
        for copy, found in sides:
            found.append(copy.measure(group, c_baseline))
        sides.reverse()
    for what in own[0]:
        mine, others = ([each[what] for each in side if what in each] for side in (own, other))
        yield contest_of(mine, others, _GAINS.get(version, {}).get(what))
