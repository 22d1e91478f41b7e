"""The evaluators of the kind `task`, which hold agents and trainers to the terms of a task."""

import dataclasses
import itertools
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from war_env import ruleset
from war_env.agents.fingerprint import Participant, fingerprint
from war_env.agents.inputs import is_agent_folder
from war_env.agents.training.config import TRAINERS, Training, with_rule_sets, within_budget
from war_env.choices import MAX_HISTORY, VIEWS
from war_env.experiments.evaluation.stats.intervals import interquartile_mean, mean_over_seeds
from war_env.experiments.evaluation.tasks import registry, tracks
from war_env.experiments.evaluation.tasks.ladder import LadderEvaluation, admit
from war_env.experiments.evaluation.tasks.result import FLAG, Evaluation
from war_env.experiments.evaluation.tasks.scoring import Scoring
from war_env.experiments.evaluation.tasks.task import (
    FRESH,
    OPEN,
    SCRATCH,
    TRACKS,
    UNVERIFIED,
    require_within_view,
)
from war_env.experiments.runs.config.agent_resolver import AgentResolver
from war_env.experiments.runs.config.sweeps import Point
from war_env.experiments.runs.kinds.evaluators import Evaluator, Methods, Named, rows_over_seeds
from war_env.experiments.runs.kinds.job import LEARNER, Row, Stored, row
from war_env.experiments.runs.kinds.registry import TaskConfig, with_trainer
from war_env.experiments.runs.kinds.tournament import match_rows
from war_env.experiments.runs.kinds.trainers import (
    Curve,
    OurTrainer,
    Trainer,
    UsersTrainer,
    thinned,
)
from war_env.policy.agent import Agent
from war_env.support import checks
from war_env.support.reads import Reads
from war_env.support.rundir import Fingerprint

_SET_BY_THE_TASK = {"view", "history", "steps", "imitate"}
_MAX_CHECKPOINTS = 8  # that are scored
_NO_PART_OF_A_NAME = ("task", "budget", "track", "method")  # tables have places for these


class TaskLadder:
    """Every agent gets the task's score, and a seed is trained within the task's budget."""

    word, bounds = "score", (0.0, 100.0)  # what its rows call a score, and the range of one

    def __init__(self, point: Point, resolver: AgentResolver) -> None:
        assert isinstance(point.config, TaskConfig)
        self.point, self.config, self.task = point, point.config, registry.task(point.config.task)
        self.scoring = Scoring(self.task, self.config.quick, self.config.exploit)
        self.ladder = LadderEvaluation(self.task, self.config.quick, self.config.exploit)
        self.budget = self.task.budgets[self.config.budget]
        # It stands in `against`, so that no score is seen without its task's version.
        self.label = f"{self.task.id} (quick)" if self.config.quick else self.task.id

    def describe(self) -> str:
        fresh = "" if self.config.fresh_seed is None else ", and as many on fresh deals"
        return f"{sum(self.ladder.games):,} games each on {self.task.id}{fresh}"

    def make_trainer(self, resolver: AgentResolver) -> Trainer:
        try:
            return self._trainer(resolver)
        except ValueError as error:
            raise ValueError(f"training: {error}") from None

    def _trainer(self, resolver: AgentResolver) -> Trainer:
        task, config, budget = self.task, self.config, self.budget
        given: dict[str, Any] = {}
        others: dict[str, Any] = {}
        for key, value in config.training.items():
            (given if checks.plain_name(key) in _SET_BY_THE_TASK else others)[key] = value
        asked = Training.parse(given).model_dump(include=_SET_BY_THE_TASK, exclude_unset=True)
        spent = asked.get("steps", 0) + asked.get("imitate", 0)
        if spent > budget:
            raise ValueError(f"{spent:,} steps are past the {config.budget} budget of {budget:,}")
        offered = {"view": task.view, "history": task.history, "steps": budget - spent}
        own = offered | asked
        require_within_view(task, "it", own["view"], own["history"])
        if config.trainer in TRAINERS:
            training = self._fitted(Training.parse(with_trainer(others | own, config.trainer)))
            self._require_track("it", tracks.why_training_is_open(dict(training)))
            return OurTrainer(task.training_rules[0], training, resolver)
        settings, rules = resolver.locate_settings(others) | asked, task.env_settings["preset"]
        trainer = UsersTrainer(config.trainer, rules, settings, offered, {"task": task})
        self._require_track("it", tracks.why_training_is_open(asked))
        self._check_declarations(trainer)
        return trainer

    def _check_declarations(self, trainer: UsersTrainer) -> None:
        """A trainer's function may have the attributes `view`, `history` and `track`."""
        who, function = f"the trainer {trainer.name}", trainer.function
        track = getattr(function, "track", None)
        if track and checks.one_of(f"track of {trainer.name}", track, TRACKS) == OPEN:
            self._require_track(who, "it declares so itself")
        view = checks.one_of(f"view of {trainer.name}", getattr(function, "view", VIEWS[0]), VIEWS)
        history = getattr(function, "history", 0)
        history = checks.whole_number(f"the history of {trainer.name}", history, 0, MAX_HISTORY)
        require_within_view(self.task, who, view, history)
        is_known = hasattr(function, "view") or trainer.is_told("view", "task")
        if not (is_known or self.task.view == Agent.view or self.point.begun_before_format_3):
            raise ValueError(
                f"{who} cannot be told that the task {self.task.id} shows only the view "
                f"{self.task.view}; give it a parameter `view`, or declare the view that it uses, "
                f'as in {trainer.name.partition(":")[2]}.view = "{self.task.view}"'
            )

    def _require_track(self, who: str, why_open: str | None) -> None:
        if why_open and self.config.track == SCRATCH:
            raise ValueError(f'{who} is not from scratch, since {why_open}; set track = "open"')

    def _fitted(self, training: Training) -> Training:
        """Give a training the task's rule sets, and keep it within the budget."""
        task = self.task
        if training.extended_from:
            raise ValueError("extended_from is for a run of `war train` that was made longer")
        for rules in training.rule_sets(task.training_rules[0]):
            if rules not in task.training_rules:
                raise ValueError(f"the task {task.id} does not train on {ruleset.describe(rules)}")
        if "also_rules" not in training.model_fields_set:
            training = with_rule_sets(list(task.training_rules), training)
        return within_budget(training, self.budget)

    def admit(self, agents: list[Agent]) -> list[Agent]:
        for agent in agents:
            self._require_track(f"agent {agent.name}", tracks.why_agent_is_open(agent))
        return [admit(agent, self.task) for agent in agents]

    def play(self, agent: Agent, threads: int, folder: Path) -> Stored:
        # The run's own fingerprint covers the agents that it is given.
        return self._score(agent, Fingerprint(), threads, folder)

    def play_trained(self, agent: Agent, curve: Curve, threads: int, folder: Path) -> Stored:
        if (steps := max((point["steps"] for point in curve), default=0)) > self.budget:
            raise ValueError(
                f"its curve reaches {steps:,} steps, past the budget of {self.budget:,}"
            )
        agent = admit(agent, self.task)
        known = fingerprint({LEARNER: Participant(agent, agent, self.task.test_rules[:1])})
        has_steps = any(point["steps"] > 0 and "numbered" not in point for point in curve)
        return self._score(agent, known, threads, folder) | {
            "has_steps": has_steps and not tracks.built_in_part(agent),
            "why_open": tracks.why_agent_is_open(agent),
        }

    def _score(self, agent: Agent, known: Fingerprint, threads: int, folder: Path) -> Stored:
        """The games stay in the folder, so that adding fresh deals later plays only those."""
        controls = self.scoring.controls(agent, self.config.fresh_seed)
        with self.scoring.record(folder / ".war-env-scoring", known, Reads(), False) as record:
            stored, quick = self.scoring.play(agent, controls, threads, record), self._quick.measure
            for steps, path in self._checkpoints(folder):
                played = quick.play(admit(path, self.task), threads, record, None, f"step {steps}")
                stored.setdefault("checkpoints", []).append({"steps": steps, **played})
        return stored

    @property
    def _quick(self) -> Scoring:
        return dataclasses.replace(self.scoring, quick=True, exploit=False)

    def _checkpoints(self, folder: Path) -> list[tuple[int, Path]]:
        """Some of the agents in checkpoints/STEPS, evenly spread, and always the last."""
        paths = (path for path in folder.glob("checkpoints/*") if path.name.isdecimal())
        kept = sorted((int(path.name), path) for path in paths if is_agent_folder(path))
        return thinned(kept, _MAX_CHECKPOINTS)

    def rows(self, methods: Methods, lone: Named) -> Iterator[Row]:
        """The methods and lone agents by their scores, the best first."""
        groups = [list(self._of_method(method, results)) for method, results in methods.items()]
        groups += [[*self._of_one(name, own), *self._standing(name, [])] for name, own in lone]
        return itertools.chain(*self._ranked(groups))

    def _ranked(self, groups: list[list[Row]]) -> list[list[Row]]:
        return sorted(groups, key=lambda rows: -rows[0]["value"])

    def _standing(self, name: str, trained: list[Stored]) -> Iterator[Row]:
        """Yield the rows that say where a method is ranked. `trained` are its trained seeds."""
        config, who = self.config, (name, self.label)
        for stored in trained:
            try:
                self._require_track(f"what {config.trainer} has trained", stored.get("why_open"))
            except ValueError as error:
                raise ValueError(f"{error} and run this again, which keeps all work") from None
        # The shards of release 0.2.0 do not say, and only our trainers are sure to count.
        counts = [stored.get("has_steps", config.trainer in TRAINERS) for stored in trained]
        yield row("budget", config.budget if counts and all(counts) else UNVERIFIED, None, *who)
        if config.track:
            yield row("track", config.track, None, *who)
        if trained:
            yield row("method", self._learners_name(), None, *who)

    def _learners_name(self) -> str:
        """The key `method` takes the place of a case's name, or else of the trainer's."""
        method, hidden = self.config.method, _NO_PART_OF_A_NAME
        labels = {key: own for key, own in self.point.labels.items() if key not in hidden}
        if method:
            labels |= {"case": method}
        words = [labels.pop("case", None) or labels.pop("trainer", self.config.trainer)]
        return ", ".join(
            [*words, *(f"{k.removeprefix('training.')}={v}" for k, v in labels.items())]
        )

    def _of_method(self, method: str, results: Mapping[int, Stored]) -> Iterator[Row]:
        found = [self.scoring.read(method, stored) for stored in results.values()]
        yield from self._over_seeds(method, found)
        for seed, stored in results.items():
            yield from ({**each, "seed": seed} for each in self._of_one(method, stored))
        is_trained = method == LEARNER and self.config.seeds
        yield from self._standing(method, [*results.values()] if is_trained else [])

    def _over_seeds(self, method: str, found: list[Evaluation]) -> Iterator[Row]:
        scores, who = [own.score for own in found], (len(found), method, self.label)
        yield row(f"{self.word}_mean", mean_over_seeds(scores, self.bounds), *who)
        yield row(f"{self.word}_iqm", interquartile_mean(scores, self.bounds), *who)
        for name in found[0].controls:
            if all(name in own.controls for own in found):
                mean = mean_over_seeds([own.controls[name].score for own in found], self.bounds)
                yield row(f"{name}_{self.word}_mean", mean, *who)
        players = self.task.test_rules[0].players
        yield from rows_over_seeds(method, [own.matches for own in found], players)

    def _of_one(self, name: str, stored: Stored) -> Iterator[Row]:
        found, who = self.scoring.read(name, stored), (name, self.label)
        yield from self._score_rows(found, stored)
        for control, own in found.controls.items():
            games = sum(match.games for match in own.matches)
            if games:
                yield row(f"{control}_score", own.score, games, *who)
                yield row(f"{control}_cut", sum(match.cut for match in own.matches), games, *who)
            elif not own.exploit:
                yield row(f"{control}_exploitability", own.exploitability, None, *who)
        if fresh := found.controls.get(FRESH):
            yield row("fresh_seed", fresh.seed, None, *who)
            yield row("flagged", int(found.flagged), None, *who)
        if found.flagged:
            warnings.warn(f"{name} on {self.label} is flagged: {FLAG}", checks.WarWarning, 2)
        if curve := stored.get("curve"):
            yield row("steps", max(point["steps"] for point in curve), None, *who)
        if checkpoints := stored.get("checkpoints"):
            scores = [[own["steps"], *self._quick.read(name, own).score] for own in checkpoints]
            yield row("checkpoint_scores", scores, None, *who)

    def _score_rows(self, found: Evaluation, stored: Stored) -> Iterator[Row]:
        who, games, worst = (found.agent, self.label), sum(self.ladder.games), found.worst
        yield row("score", found.score, games, *who)
        yield row("worst_rung", worst.against, games, *who)
        yield row("worst_win_rate", worst.win_rate, worst.games, *who)
        for rules, score in found.by_rules.items() if len(found.by_rules) > 1 else ():
            against = f"{self.label} under {rules}"
            yield row("score_by_rules", score, games // len(found.by_rules), found.agent, against)
        if bound := found.exploit:
            yield row("exploit_payoff", bound.payoff, bound.games, *who)
            yield row("exploit_by", bound.agent, bound.games, *who)
            yield row("exploit_cut", bound.cut, bound.games, *who)
        for match, sums in zip(found.matches, self.ladder.sums(stored), strict=True):
            yield from match_rows([match], sums)


class ExactTask(TaskLadder):
    """The same for a task whose score is the exact exploitability."""

    word, bounds = "exploitability", (0.0, 1.0)

    def __init__(self, point: Point, resolver: AgentResolver) -> None:
        super().__init__(point, resolver)
        self.label_of_bounds, self.label = self.label, self.task.id  # only a bound can be quick

    def describe(self) -> str:
        return f"the exploitability of each on {self.task.id}"

    def _ranked(self, groups: list[list[Row]]) -> list[list[Row]]:
        return groups

    def _over_seeds(self, method: str, found: list[Evaluation]) -> Iterator[Row]:
        if not any(own.exploit for own in found):  # a mean of bounds would flatter them
            yield from super()._over_seeds(method, found)

    def _score_rows(self, found: Evaluation, stored: Stored) -> Iterator[Row]:
        if bound := found.exploit:
            who = (found.agent, self.label_of_bounds)
            yield row("exploitability_at_least", bound.payoff, bound.games, *who)
        else:
            yield row("exploitability", found.exploitability, None, found.agent, self.label)


def evaluator_of_task(point: Point, resolver: AgentResolver) -> Evaluator:
    assert isinstance(point.config, TaskConfig)
    return (ExactTask if registry.task(point.config.task).is_exact else TaskLadder)(point, resolver)
