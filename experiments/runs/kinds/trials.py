"""A tuning's trials: which settings to try next, when to prune one, and what each has reported.

Sampling and pruning go by the shards of earlier rounds alone, so they are the same after a kill,
and with any number of workers.
"""

import collections
import contextlib
import json
import math
import uuid
import zlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from war_env.experiments.runs.kinds.job import Stored
from war_env.experiments.runs.kinds.ranges import NumberRange, Range
from war_env.support import files

Draw = dict[str, Any]  # for each range a number, or the place of a choice

_RANDOM_TRIALS = 8  # before the sampler has enough to learn from
_REDRAWS = 8  # at most, of settings that are likely to fail
_WHOLE_TRIALS = 3  # before any is pruned
_MOST_CURVES = 64  # in the median, so that a late trial costs no more than an early one
_WARM_UP = 1 / 3  # of a training, in which its curve is mostly noise

FORMAT = 1
LOG_FILE = "reports.log"
_KIND = "war-env trial"


class MedianPruner:
    """The median stopping rule (Golovin et al., 2017), for curves that need not share their steps.

    It is small and needs no study, so it travels to the workers with each trial.
    """

    def __init__(self, curves: Sequence[np.ndarray]) -> None:
        """Each curve is that of a complete trial: a row of rising steps, and a row of values."""
        if len(curves) > _MOST_CURVES:
            curves = [curves[n * len(curves) // _MOST_CURVES] for n in range(_MOST_CURVES)]
        firsts, self._ends = (np.array([curve[0, at] for curve in curves]) for at in (0, -1))
        self._starts = np.maximum(firsts, self._ends * _WARM_UP)
        # The curves are laid end to end, so that one call interpolates them all.
        width = self._ends.max(initial=0) - firsts.min(initial=0)
        self._shifts = 2 * width * np.arange(len(curves))
        shifted = [(x + by, y) for (x, y), by in zip(curves, self._shifts, strict=True)]
        self._steps, self._values = np.hstack([np.empty((2, 0)), *shifted])

    def should_prune(self, steps: float, best: float) -> bool:
        """Whether the `best` value so far is below the median of the curves at these steps."""
        # At the end of a curve, nothing is left to save.
        shifts = self._shifts[(self._starts <= steps) & (steps < self._ends)]
        if len(shifts) < _WHOLE_TRIALS:
            return False
        return bool(best < np.median(np.interp(steps + shifts, self._steps, self._values)))


class TrialSampler:
    """One Optuna study with the TPE sampler (Bergstra et al., 2011), which is told each shard."""

    def __init__(self, ranges: Mapping[str, Range], seed: int) -> None:
        self.trials: list[Stored] = []
        self._ranges, self._seed = ranges, seed
        self._curves: list[np.ndarray] = []
        self._points: list[list[float]] = []
        self._tried: set[tuple[Any, ...]] = set()
        self._size = math.prod(map(_size, ranges.values()))
        with _quiet_optuna() as optuna:
            self._space = {key: _distribution(optuna, values) for key, values in ranges.items()}
            self._study = optuna.create_study(direction="maximize")

    def tell(self, trial: Stored) -> None:
        """Add the next trial, as its shard has it."""
        self.trials.append(trial)
        self._tried.add(self._key(trial["draw"]))
        self._points.append(self._point(trial["draw"]))
        curve = trial["curve"]
        with _quiet_optuna() as optuna:
            if trial["state"] == "complete":
                ending = {"value": trial["score"]}
            else:
                # TPE ignores a failed trial, but ranks one that is pruned with no value last.
                last = {len(curve): curve[-1]["value"]} if curve else {}
                ending = {"state": optuna.trial.TrialState.PRUNED, "intermediate_values": last}
            self._study.add_trial(
                optuna.create_trial(params=trial["draw"], distributions=self._space, **ending)
            )
        if trial["state"] == "complete" and curve:
            self._curves.append(np.array(sorted((p["steps"], p["value"]) for p in curve), float).T)

    def ask(self, count: int) -> list[Draw]:
        """The settings of the next round. None is a repeat while another is untried."""
        seed = int(np.random.SeedSequence([self._seed, len(self.trials)]).generate_state(1)[0])
        study, rng, taken = self._study, np.random.default_rng(seed), set(self._tried)
        with _quiet_optuna() as optuna:
            tpe = optuna.samplers.TPESampler(seed=seed, n_startup_trials=_RANDOM_TRIALS)
            uniform, running = optuna.samplers.RandomSampler(seed), []
            for _ in range(count):
                study.sampler = tpe
                trial = study.ask(self._space)
                study.sampler = uniform  # TPE would offer much the same again
                for _ in range(_REDRAWS):
                    if not self._is_nearest_to_a_failure(trial.params):
                        break
                    study.tell(trial, state=optuna.trial.TrialState.FAIL)
                    trial = study.ask(self._space)
                if self._key(trial.params) in taken and len(taken) < self._size:
                    study.tell(trial, state=optuna.trial.TrialState.FAIL)
                    study.enqueue_trial(self._nearest_untried(trial.params, taken, rng))
                    trial = study.ask(self._space)
                taken.add(self._key(trial.params))
                running.append(trial)
            # These are withdrawn, since what counts is the draw that each shard records.
            for trial in running:
                study.tell(trial, state=optuna.trial.TrialState.FAIL)
        return [trial.params for trial in running]

    def pruner(self) -> MedianPruner:
        """Make the pruner for the next round."""
        return MedianPruner(self._curves)

    def _key(self, draw: Draw) -> tuple[Any, ...]:
        return tuple(draw[key] for key in self._ranges)

    def _point(self, draw: Draw) -> list[float]:
        return [_coordinate(values, draw[key]) for key, values in self._ranges.items()]

    def _is_nearest_to_a_failure(self, draw: Draw) -> bool:
        """TPE alone fails 40% of the time where the best settings lie beside those that fail."""
        failed = [trial["state"] == "failed" for trial in self.trials]
        if len(failed) < _RANDOM_TRIALS or not any(failed):
            return False
        distances = np.minimum(abs(np.array(self._points) - self._point(draw)), 1).sum(axis=1)
        return bool(failed[distances.argmin()])

    def _nearest_untried(
        self, draw: Draw, taken: set[tuple[Any, ...]], rng: np.random.Generator
    ) -> Draw:
        """Find the nearest untried draw breadth first, changing one setting in each step."""
        queue, seen = collections.deque([draw]), {self._key(draw)}
        while queue:
            at = queue.popleft()
            others = [
                at | {key: value}
                for key, values in self._ranges.items()
                for value in _neighbours(values, at[key])
            ]
            for other in (others[place] for place in rng.permutation(len(others))):
                if (key := self._key(other)) not in taken:
                    return other
                if key not in seen:
                    seen.add(key)
                    queue.append(other)
        return draw


def _size(values: Range) -> float:
    if not isinstance(values, NumberRange):
        return float(len(values))
    return float(values.high - values.low + 1) if values.type == "int" else math.inf


def _coordinate(values: Range, value: Any) -> float:
    """Place a value from 0 to 1 along its range. Different choices are at least 1 apart."""
    if not isinstance(values, NumberRange):
        return float(value)
    low, at, high = map(math.log if values.log else float, (values.low, value, values.high))
    return (at - low) / (high - low or 1)


def _neighbours(values: Range, value: Any) -> Sequence[Any]:
    if not isinstance(values, NumberRange):
        return range(len(values))
    beside = (value - 1, value + 1) if values.type == "int" else ()
    return [other for other in beside if values.low <= other <= values.high]


@contextlib.contextmanager
def _quiet_optuna() -> Iterator[Any]:
    import optuna

    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        yield optuna
    finally:
        optuna.logging.set_verbosity(verbosity)


def _distribution(optuna: Any, values: Range) -> Any:
    kinds = optuna.distributions
    if not isinstance(values, NumberRange):
        return kinds.CategoricalDistribution(range(len(values)))  # it takes no lists as choices
    kind = kinds.IntDistribution if values.type == "int" else kinds.FloatDistribution
    return kind(values.low, values.high, log=values.log)


class TrialLog:
    """Each line is a checksum and JSON: first the trial's draw, then `[steps, value]` pairs.

    `earlier` has the pairs of an attempt that was killed. Checkpoints count only together with a
    sound log of the same draw, so any others are moved aside, and the trial begins anew.
    """

    def __init__(self, folder: Path, draw: Mapping[str, Any]) -> None:
        self._path = folder.absolute() / LOG_FILE  # a trainer may change the working folder
        head, entries = {"kind": _KIND, "format": FORMAT, "draw": draw}, _read(self._path)
        folder.mkdir(parents=True, exist_ok=True)
        if entries[:1] != [head]:
            entries, aside = [head], folder / f"abandoned-{uuid.uuid4().hex[:8]}"
            for path in [*folder.glob("seed*"), *folder.glob(LOG_FILE)]:
                aside.mkdir(exist_ok=True)
                path.rename(aside / path.name)
        self.earlier: list[list[float]] = entries[1:]
        with files.atomic(self._path) as file:
            file.writelines(map(_line, entries))

    def add(self, steps: float, value: float) -> None:
        try:
            with open(self._path, "ab") as file:
                file.write(_line([steps, value]))
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(self._path)) from None


def _line(entry: Any) -> bytes:
    text = json.dumps(entry).encode()
    return b"%08x %s\n" % (zlib.crc32(text), text)


def _read(path: Path) -> list[Any]:
    """Read a log, or nothing if it is missing or damaged. An unfinished last line is dropped."""
    lines = path.read_bytes().split(b"\n")[:-1] if path.is_file() else []
    if any(line[:9] != b"%08x " % zlib.crc32(line[9:]) for line in lines):
        return []
    return [json.loads(line[9:]) for line in lines]
