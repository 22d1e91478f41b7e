"""How a run evaluates its agents: in matches against `against`, or on the ladder of a task."""

import copy
import itertools
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

from war_env import ruleset
from war_env.agents.fingerprint import Participant, fingerprint
from war_env.agents.training.config import TRAINERS, Training, with_rule_sets, within_budget
from war_env.experiments.evaluation.measures.match_up import MatchUp, match_ups_from_sums
from war_env.experiments.evaluation.measures.matches import Matches
from war_env.experiments.evaluation.stats.intervals import interquartile_mean, mean_over_seeds
from war_env.experiments.evaluation.stats.sums import Sums, payoff_bounds
from war_env.experiments.evaluation.tasks import registry
from war_env.experiments.evaluation.tasks.exact import ExactEvaluation
from war_env.experiments.evaluation.tasks.ladder import LadderEvaluation, admit
from war_env.experiments.evaluation.tasks.result import Evaluation
from war_env.experiments.evaluation.tasks.task import require_within_view
from war_env.experiments.runs.config.agent_resolver import AgentResolver
from war_env.experiments.runs.config.sweeps import Point
from war_env.experiments.runs.kinds.job import LEARNER, Row, Stored, row
from war_env.experiments.runs.kinds.registry import TaskConfig, TrainingConfig, with_trainer
from war_env.experiments.runs.kinds.tournament import match_rows
from war_env.experiments.runs.kinds.trainers import (
    Curve,
    OurTrainer,
    Trainer,
    UsersTrainer,
    make_trainer,
)
from war_env.policy.agent import Agent
from war_env.policy.names import load_seats
from war_env.support import checks
from war_env.support.reads import Reads
from war_env.support.rundir import Fingerprint

Methods = Mapping[str, Mapping[int, Stored]]  # for each method, the result of each seed
Named = Sequence[tuple[str, Stored]]  # the results of agents that belong to no method

_SET_BY_THE_TASK = {"view", "history", "steps", "imitate"}
_PERCENT = (0.0, 100.0)


class Evaluator(Protocol):
    def __init__(self, point: Point, resolver: AgentResolver) -> None: ...

    def describe(self) -> str: ...

    def make_trainer(self, resolver: AgentResolver) -> Trainer:
        """That of the config. Raises if its settings would be refused."""

    def admit(self, agents: list[Agent]) -> list[Agent]:
        """The agents, ready to play. Raises if one may not."""

    def play(self, agent: Agent, threads: int, folder: Path) -> Stored:
        """Evaluate an agent that has been admitted."""

    def play_trained(self, agent: Agent, curve: Curve, threads: int, folder: Path) -> Stored:
        """Admit and evaluate what the trainer has returned."""

    def rows(self, methods: Methods, lone: Named) -> Iterator[Row]: ...


def _rows_over_seeds(method: str, by_seed: Sequence[list[MatchUp]], players: int) -> Iterator[Row]:
    """Against each opponent, the interquartile means of a method's seeds."""
    for seeds in zip(*by_seed, strict=True):
        who = (len(seeds), method, seeds[0].against)
        for measure, bounds in {"win_rate": (0.0, 1.0), "payoff": payoff_bounds(players)}.items():
            mean = interquartile_mean([getattr(match, measure) for match in seeds], bounds)
            yield row(f"{measure}_iqm", mean, *who)
        yield row("mean_cut_rate", sum(match.cut_rate.value for match in seeds) / len(seeds), *who)


class HeldOutMatches:
    """Every agent meets `against` on the same deals, which no training has used."""

    def __init__(self, point: Point, resolver: AgentResolver, stream: str = "evaluation") -> None:
        self.rules, self.config, self.stream = point.rules, point.config, stream
        self.opponents = self.admit(resolver.load(self.config.against or ["random"]))

    def describe(self) -> str:
        return f"{self.config.games:,} games a match-up"

    def make_trainer(self, resolver: AgentResolver) -> Trainer:
        assert isinstance(self.config, TrainingConfig)
        return make_trainer(self.config.trainer, self.rules, self.config.training, resolver)

    def admit(self, agents: list[Agent]) -> list[Agent]:
        return load_seats(agents, len(agents), self.rules)

    def _matches(self, agent: Agent, name: str) -> Matches:
        agent = copy.copy(agent)  # it may be an opponent too
        agent.name = name
        pairs = [(0, 1 + place) for place in range(len(self.opponents))]
        games, seed = self.config.games, self.config.seed
        return Matches(self.rules, [agent, *self.opponents], pairs, games, seed, self.stream)

    def play(self, agent: Agent, threads: int, folder: Path) -> Stored:
        return self._matches(agent, agent.name).play_all(threads).to_json()

    def play_trained(self, agent: Agent, curve: Curve, threads: int, folder: Path) -> Stored:
        return {"sums": self._matches(self.admit([agent])[0], LEARNER).play_all(threads).to_json()}

    def match_ups(self, name: str, sums: Sums) -> list[MatchUp]:
        return match_ups_from_sums(self._matches(Agent(), name), sums)

    def rows(self, methods: Methods, lone: Named) -> Iterator[Row]:
        for method, results in methods.items():
            by_seed = []
            for seed, result in results.items():
                sums = Sums.from_json(result.get("sums", result))  # a trained seed has more
                by_seed.append(self.match_ups(method, sums))
                yield from match_rows(by_seed[-1], sums, seed=seed)
            yield from _rows_over_seeds(method, by_seed, self.rules.players)
        for name, result in lone:
            sums = Sums.from_json(result)
            yield from match_rows(self.match_ups(name, sums), sums)


class TaskLadder:
    """Every agent gets the task's score, and a seed is trained within the task's budget."""

    def __init__(self, point: Point, resolver: AgentResolver) -> None:
        assert isinstance(point.config, TaskConfig)
        self.config, self.task = point.config, registry.task(point.config.task)
        self.evaluation = LadderEvaluation(self.task, self.config.quick, self.config.exploit)
        self.budget = self.task.budgets[self.config.budget]
        # It stands in `against`, so that no score is seen without its task's version.
        self.label = f"{self.task.id} (quick)" if self.config.quick else self.task.id

    def describe(self) -> str:
        return f"{sum(self.evaluation.games):,} games each on {self.task.id}"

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
            return OurTrainer(task.training_rules[0], training, resolver)
        settings, rules = resolver.locate_settings(others) | asked, task.env_settings["preset"]
        return UsersTrainer(config.trainer, rules, settings, offered, {"task": task})

    def _fitted(self, training: Training) -> Training:
        """With the task's rule sets, and no step past its budget."""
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
        return self._score(agent, known, threads, folder)

    def _score(self, agent: Agent, known: Fingerprint, threads: int, folder: Path) -> Stored:
        with self.evaluation.record(folder / ".war-env-scoring", known, Reads()) as record:
            return self.evaluation.play(agent, threads, record)

    def rows(self, methods: Methods, lone: Named) -> Iterator[Row]:
        """The methods and lone agents by their scores, the best first."""
        groups = [list(self._of_method(method, results)) for method, results in methods.items()]
        groups += [list(self._of_one(self.evaluation.read(name, own), own)) for name, own in lone]
        return itertools.chain(*sorted(groups, key=lambda rows: -rows[0]["value"]))

    def _of_method(self, method: str, results: Mapping[int, Stored]) -> Iterator[Row]:
        found = [self.evaluation.read(method, stored) for stored in results.values()]
        scores, who = [own.score for own in found], (len(found), method, self.label)
        yield row("score_mean", mean_over_seeds(scores, _PERCENT), *who)
        yield row("score_iqm", interquartile_mean(scores, _PERCENT), *who)
        for own, (seed, stored) in zip(found, results.items(), strict=True):
            yield from ({**each, "seed": seed} for each in self._of_one(own, stored))
        players = self.task.test_rules[0].players
        yield from _rows_over_seeds(method, [own.matches for own in found], players)

    def _of_one(self, found: Evaluation, stored: Stored) -> Iterator[Row]:
        who, games, worst = (found.agent, self.label), sum(self.evaluation.games), found.worst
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
        for match, sums in zip(found.matches, self.evaluation.sums(stored), strict=True):
            yield from match_rows([match], sums)
        if curve := stored.get("curve"):
            yield row("steps", max(point["steps"] for point in curve), None, *who)


class ExactTask(TaskLadder):
    """The same for a task whose score is the exact exploitability."""

    def __init__(self, point: Point, resolver: AgentResolver) -> None:
        super().__init__(point, resolver)
        self.exact = ExactEvaluation(self.task, self.config.quick, self.config.exploit)

    def describe(self) -> str:
        return f"the exploitability of each on {self.task.id}"

    def _score(self, agent: Agent, known: Fingerprint, threads: int, folder: Path) -> Stored:
        return self.exact.play(agent, threads)

    def rows(self, methods: Methods, lone: Named) -> Iterator[Row]:
        for method, results in methods.items():
            found = [self.exact.read(method, stored) for stored in results.values()]
            if not any(own.exploit for own in found):  # a mean of bounds would flatter them
                scores, who = [own.score for own in found], (len(found), method, self.task.id)
                yield row("exploitability_mean", mean_over_seeds(scores, (0, 1)), *who)
                yield row("exploitability_iqm", interquartile_mean(scores, (0, 1)), *who)
            for seed, stored in results.items():
                yield from ({**each, "seed": seed} for each in self._rows_of(method, stored))
        for name, stored in lone:
            yield from self._rows_of(name, stored)

    def _rows_of(self, name: str, stored: Stored) -> Iterator[Row]:
        found = self.exact.read(name, stored)
        if bound := found.exploit:
            yield row("exploitability_at_least", bound.payoff, bound.games, name, self.label)
        else:
            yield row("exploitability", found.exploitability, None, name, self.task.id)
        if curve := stored.get("curve"):
            yield row("steps", max(point["steps"] for point in curve), None, name, self.task.id)


def evaluator_of_task(point: Point, resolver: AgentResolver) -> Evaluator:
    assert isinstance(point.config, TaskConfig)
    return (ExactTask if registry.task(point.config.task).is_exact else TaskLadder)(point, resolver)
