"""kind = "tuning": a search among a trainer's settings, scored on validation deals."""

import copy
import math
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from war_env import ruleset
from war_env.agents.training.config import TRAINERS, Training
from war_env.experiments.evaluation.stats.intervals import Estimate
from war_env.experiments.evaluation.stats.sums import Sums
from war_env.experiments.runs.config.agent_resolver import AgentResolver
from war_env.experiments.runs.config.keys import Config
from war_env.experiments.runs.config.sweeps import Point, label_of
from war_env.experiments.runs.config.toml import flatten, with_key
from war_env.experiments.runs.kinds.evaluators import HeldOutMatches
from war_env.experiments.runs.kinds.job import Job, Row, ShardError, Stored, TableSpec, row
from war_env.experiments.runs.kinds.ranges import NumberRange, Range, read_ranges, typed
from war_env.experiments.runs.kinds.registry import SCORES, TrainingConfig, TuningConfig
from war_env.experiments.runs.kinds.trainers import Curve, Trainer, blamed_on, make_trainer, thinned
from war_env.experiments.runs.kinds.trials import Draw, MedianPruner, TrialLog, TrialSampler
from war_env.support import checks

_COLUMNS = [f"validation_{measure}" for measure in (*SCORES, "cut_rate")]
_FIRST_TRIALS = 4  # if so many fail before any succeeds, the cause is hardly in their settings


class _Pruned(BaseException):
    """Passes through a trainer's `except Exception`."""


class _Unlogged(BaseException):
    """Carries our own OSError through a trainer, so that a full disk fails no trial."""


class _Reports:
    """The curve that a trial's first seed reports, which goes on after a kill."""

    def __init__(self, log: TrialLog, pruner: MedianPruner) -> None:
        self.curve: Curve = []
        self._log, self._pruner, self._best, self._known_steps = log, pruner, -math.inf, -math.inf

    def replay(self) -> None:
        for steps, value in self._log.earlier:
            self._known_steps = steps
            self._note_and_prune(steps, value)

    def add(self, steps: float, value: float) -> None:
        if steps <= self._known_steps:  # it resumed from before its last report
            return
        self._known_steps = -math.inf
        try:
            self._log.add(steps, value)
        except OSError as error:
            raise _Unlogged(error) from None
        self._note_and_prune(steps, value)

    def _note_and_prune(self, steps: float, value: float) -> None:
        self.curve.append({"steps": steps, "value": value})
        self._best = max(self._best, value)
        if self._pruner.should_prune(steps, self._best):
            raise _Pruned


class Tuning(Job):
    """A shard is one trial, and a round is `at_once` of them, drawn from all earlier rounds."""

    tables = (
        TableSpec("Best trial", "", ["best_settings", "best_score"]),
        TableSpec("Trials, on validation deals", "games", ["state", "settings", *_COLUMNS]),
    )
    shard_word, trains = "trial", True

    def __init__(self, point: Point, resolver: AgentResolver) -> None:
        assert isinstance(point.config, TuningConfig)
        checks.require_extra("optuna", "tune")
        self.rules, self.config, self.resolver = point.rules, point.config, resolver
        self.ranges = {k: self._checked(k, v) for k, v in read_ranges(self.config.ranges).items()}
        if not self.ranges:
            raise ValueError("give [ranges], as in learning_rate = {low = 1e-4, high = 1e-2}")
        # Each end and choice is tried on the trainer, so that a wrong one is refused at once.
        ends = {
            key: [values.low, values.high]
            if isinstance(values, NumberRange)
            else range(len(values))
            for key, values in self.ranges.items()
        }
        for key in ends:
            for end in ends[key]:
                self._trainer({other: own[0] for other, own in ends.items()} | {key: end})
        self.validation = HeldOutMatches(point, resolver, "validation")
        self.search = TrialSampler(self.ranges, self.config.seed)  # shared by all rounds
        self._plan()

    def _checked(self, key: str, values: Range) -> Range:
        if checks.plain_name(key) in map(checks.plain_name, flatten(self.config.training)):
            raise ValueError(f"{key} has a range, and a value under [training] as well")
        if not isinstance(values, NumberRange):
            return values
        declared = Training.model_fields if self.config.trainer in TRAINERS else {}
        field = declared.get(checks.plain_name(key))
        try:
            return typed(values, field and field.annotation)
        except ValueError as error:
            raise ValueError(f"ranges.{key}: {error}") from None

    def _plan(self) -> None:
        self.first = len(self.search.trials)
        self.draws = self.search.ask(min(self.config.at_once, self.config.trials - self.first))
        self.pruner = self.search.pruner() if self.config.prune else MedianPruner([])
        self.trainers: list[Trainer | str] = []
        for draw in self.draws:
            try:
                self.trainers.append(self._trainer(draw))
            except ValueError as error:  # settings that are refused together
                self.trainers.append(str(error))

    def _values(self, draw: Draw) -> dict[str, Any]:
        ranges = self.ranges.items()
        return {k: draw[k] if isinstance(v, NumberRange) else v[draw[k]] for k, v in ranges}

    def _settings(self, draw: Draw) -> dict[str, Any]:
        settings = self.config.training
        for key, value in self._values(draw).items():
            settings = with_key(settings, key, value)
        return dict(settings)

    def _trainer(self, draw: Draw) -> Trainer:
        return make_trainer(self.config.trainer, self.rules, self._settings(draw), self.resolver)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"resolver": None, "search": None}  # workers plan nothing

    def shards(self) -> range:
        return range(self.first, self.first + len(self.draws))

    def describe(self) -> str:
        trials, seeds, games = self.config.trials, self.config.seeds, self.config.games
        return f"{trials} trials of {seeds} seeds, with {games:,} validation games a match-up"

    def run(self, shard: int, threads: int, folder: Path) -> Stored:
        draw, trainer = self.draws[shard - self.first], self.trainers[shard - self.first]
        if isinstance(trainer, str):
            raise ShardError(trainer, "")
        reports, first = _Reports(TrialLog(folder, draw), self.pruner), self.config.seed
        sums, curves = [], []
        try:
            reports.replay()
            for seed in range(first, first + self.config.seeds):
                report = reports.add if seed == first else lambda steps, value: None
                agent, curve = trainer.train(seed, folder / f"seed{seed}", report)
                with blamed_on("the trained agent"):
                    sums.append(self.validation.play_trained(agent, curve, threads, folder)["sums"])
                curves.append([point for point in curve if "value" in point])
        except _Pruned:
            return {"state": "pruned", "draw": draw, "curve": thinned(reports.curve)}
        except _Unlogged as carrier:
            raise carrier.args[0] from None
        found = {"state": "complete", "draw": draw, "curve": thinned(reports.curve or curves[0])}
        return found | {"sums": sums, "score": self._mean(sums, self.config.score).value}

    def instead(self, shard: int, error: str, alone: bool) -> Stored | None:
        is_enough = self.shards().stop >= min(_FIRST_TRIALS, self.config.trials)
        if alone and is_enough and all(each["state"] == "failed" for each in self.search.trials):
            return None
        draw = self.draws[shard - self.first]
        return {"state": "failed", "draw": draw, "curve": [], "error": error}

    def _mean(self, sums: list[Stored], measure: str) -> Estimate:
        """Average over seeds and opponents. They share deals, so the ends are averaged too."""
        played = [m for own in sums for m in self.validation.match_ups("", Sums.from_json(own))]
        return Estimate(*np.mean([getattr(match, measure) for match in played], axis=0).tolist())

    def _in_words(self, draw: Draw) -> str:
        values = self._values(draw).items()
        return ", ".join(
            f"{k}={f'{v:.4g}' if type(v) is float else label_of(v)}" for k, v in values
        )

    def rows(self, results: Iterable[Stored]) -> Iterator[Row]:
        trials = [*self.search.trials[: self.first], *results]
        games = self.config.games * self.config.seeds * len(self.validation.opponents)
        for number in self.shards():
            trial, name = trials[number], f"trial {number}"
            yield row("state", trial["state"], games * ("sums" in trial), name)
            yield row("settings", self._in_words(trial["draw"]), None, name)
            for key, value in self._values(trial["draw"]).items():
                span = self.ranges[key]
                scale = "choice" if isinstance(span, list) else "log" if span.log else "linear"
                shown = value if type(value) in (int, float) else label_of(value)
                yield row(f"training.{key}", shown, None, name, scale=scale)
            for column in _COLUMNS if "sums" in trial else ():
                mean = self._mean(trial["sums"], column.removeprefix("validation_"))
                yield row(column, mean, games, name)
            if trial["curve"]:
                yield row("trial_curve", trial["curve"], None, name)
        if len(trials) == self.config.trials:
            number = max(range(len(trials)), key=lambda n: trials[n].get("score", -math.inf))
            best, name = trials[number], f"trial {number}"
            yield row("best_settings", self._in_words(best["draw"]), None, name)
            score = self._mean(best["sums"], self.config.score)
            more: Row = {"score": self.config.score, "settings": self._settings(best["draw"])}
            yield row("best_score", score, games, name, **more)

    def next_round(self, results: Iterable[Stored], folders: Sequence[Path]) -> Job | None:
        if self.shards().stop == self.config.trials:
            return None
        assert len(self.search.trials) == self.first, "a round is told to the study only once"
        for trial in results:
            self.search.tell(trial)
        following = copy.copy(self)
        following.resolver, following.search = self.resolver, self.search
        following._plan()
        return following

    def best_config(self, rows: Sequence[Row]) -> Config:
        """A training with the best settings, on seeds that had no part in choosing them."""
        (best,) = (each for each in rows if each["measure"] == "best_score")
        config, preset = self.config, ruleset.nearest_preset(self.rules)
        keys = config.model_dump(include={"games", "against", "trainer", "keep"})
        keys |= {
            "preset": preset,
            "rules": ruleset.differences(self.rules, ruleset.PRESETS[preset]),
        }
        keys |= {"title": f"{config.title[:160]}: the settings of {best['agent']}"}
        keys |= {"kind": "training", "seed": (config.seed + config.seeds) % 2**63}
        return TrainingConfig.parse(keys | {"training": best["settings"]})
