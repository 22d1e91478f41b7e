"""kind = "task": seeds trained within a task's budget, and given agents, each with its score."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from war_env import ruleset
from war_env.agents.fingerprint import Participant, fingerprint
from war_env.agents.training.config import Training, plan_segments, with_rule_sets
from war_env.experiments.evaluation.stats.intervals import interquartile_mean, mean_over_seeds
from war_env.experiments.evaluation.stats.sums import payoff_bounds
from war_env.experiments.evaluation.tasks import registry
from war_env.experiments.evaluation.tasks.ladder import LadderEvaluation, admit
from war_env.experiments.evaluation.tasks.result import Evaluation
from war_env.experiments.evaluation.tasks.task import Task, require_within_view
from war_env.experiments.runs.config.agent_resolver import AgentResolver
from war_env.experiments.runs.config.sweeps import Point
from war_env.experiments.runs.kinds.job import Job, Row, Stored, TableSpec, row
from war_env.experiments.runs.kinds.methods import LEARNER, improvements
from war_env.experiments.runs.kinds.registry import OURS, TaskConfig
from war_env.experiments.runs.kinds.tournament import MATCH_UPS, match_rows
from war_env.experiments.runs.kinds.trainers import (
    OurTrainer,
    Trainer,
    UsersTrainer,
    blamed_on,
    thinned,
)
from war_env.experiments.runs.kinds.training import curve_rows
from war_env.policy.agent import Agent
from war_env.support import checks
from war_env.support.reads import Reads
from war_env.support.rundir import Fingerprint

_SET_BY_THE_TASK = {"view", "history", "steps", "imitate"}

_PERCENT = (0.0, 100.0)


def trainer_for(task: Task, config: TaskConfig, resolver: AgentResolver) -> Trainer:
    """Raises if its settings ask for more than the task gives."""
    budget = task.budgets[config.budget]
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
    if config.trainer == OURS:
        return OurTrainer(task.training_rules[0], _ours(task, others | own, budget), resolver)
    settings, rules = resolver.locate_settings(others) | asked, task.env_settings["preset"]
    return UsersTrainer(config.trainer, rules, settings, offered, {"task": task})


def _ours(task: Task, settings: dict[str, Any], budget: int) -> Training:
    training = Training.parse(settings)
    if training.extended_from:
        raise ValueError("extended_from is for a run of `war train` that was made longer")
    for rules in training.rule_sets(task.training_rules[0]):
        if rules not in task.training_rules:
            raise ValueError(f"the task {task.id} does not train on {ruleset.describe(rules)}")
    if "also_rules" not in training.model_fields_set:
        training = with_rule_sets(list(task.training_rules), training)
    # A run rounds up to whole checkpoints, so those that would overdraw the budget are left out.
    while sum(segments * size for _, segments, size in plan_segments(training)) > budget:
        stage, segments, size = plan_segments(training)[-1]
        key, unit = ("steps", training.n_steps) if stage == "ppo" else ("imitate", 1)
        fewer = (segments - 1) * size or size - unit * training.n_envs
        training = training.model_copy(update={key: fewer})
    return training


class Scoring(Job):
    """A shard is the score of one agent. The first ones are seeds, which train first."""

    tables = (
        TableSpec("Scores over seeds", "seeds", ["score_mean", "score_iqm"]),
        TableSpec("Scores", "games", ["worst_rung", "score", "worst_win_rate", "steps"]),
        TableSpec("Under each rule set", "games", ["score_by_rules"]),
        TableSpec(
            "Won by the best exploiter", "games", ["exploit_by", "exploit_payoff", "exploit_cut"]
        ),
        TableSpec("One method over another", "seeds of both", ["probability_of_improvement"]),
        TableSpec("Rungs over seeds", "seeds", ["win_rate_iqm", "payoff_iqm", "mean_cut_rate"]),
        MATCH_UPS,
    )
    blames, shard_word = "task", "seed"

    def __init__(self, point: Point, resolver: AgentResolver) -> None:
        assert isinstance(point.config, TaskConfig)
        self.config = config = point.config
        self.task = registry.task(config.task)
        self.evaluation = LadderEvaluation(self.task, config.quick, config.exploit)
        self.trains = bool(config.seeds)
        if self.trains and LEARNER in config.methods:
            raise ValueError(f"{LEARNER} is what this run trains; give the method another name")
        try:
            self.trainer = trainer_for(self.task, config, resolver) if self.trains else None
        except ValueError as error:
            raise ValueError(f"training: {error}") from None
        given = resolver.load([*itertools.chain(*config.methods.values()), *config.agents])
        self.given = [admit(agent, self.task) for agent in given]

    def shards(self) -> range:
        return range(self.config.seed, self.config.seed + self.config.seeds + len(self.given))

    def describe(self) -> str:
        who = [f"{self.config.seeds} seeds of {self.trainer.describe()}"] if self.trainer else []
        who += [f"{len(self.given)} agents"] if self.given else []
        return f"{' and '.join(who)}, {sum(self.evaluation.games):,} games each on {self.task.id}"

    def run(self, shard: int, threads: int, folder: Path) -> Stored:
        place = shard - self.config.seed - self.config.seeds
        if place >= 0 or not self.trainer:
            # The run's own fingerprint covers the agents that it is given.
            return self._score(self.given[place], Fingerprint(), threads, folder)
        agent, curve = self.trainer.train_once(shard, folder)
        references = self.trainer.references(shard, curve)
        steps, budget = [point["steps"] for point in curve], self.task.budgets[self.config.budget]
        with blamed_on("the trained agent"):
            if steps and max(steps) > budget:
                raise ValueError(
                    f"its curve reaches {max(steps):,} steps, past the budget of {budget:,}"
                )
            agent = admit(agent, self.task)
            known = fingerprint({LEARNER: Participant(agent, agent, self.task.test_rules[:1])})
            result = self._score(agent, known, threads, folder)
        return result | {"curve": thinned(curve), **references}

    def _score(self, agent: Agent, known: Fingerprint, threads: int, folder: Path) -> Stored:
        with self.evaluation.record(folder / ".war-env-scoring", known, Reads()) as record:
            return self.evaluation.play(agent, threads, record)

    def rows(self, results: Iterable[Stored]) -> Iterator[Row]:
        """The methods and lone agents by their scores, the best first."""
        results, entrants = iter(results), []
        seeds = {LEARNER: self.shards()[: self.config.seeds]} if self.trains else {}
        seeds |= {name: range(len(agents)) for name, agents in self.config.methods.items()}
        for method, numbers in seeds.items():
            by_seed = dict(zip(numbers, results, strict=False))
            entrants.append(list(self._of_method(method, by_seed)))
        alone = self.given[len(self.given) - len(self.config.agents) :]
        for agent, stored in zip(alone, results, strict=True):
            entrants.append(list(self._of_one(self.evaluation.read(agent.name, stored), stored)))
        return itertools.chain(*sorted(entrants, key=lambda rows: -rows[0]["value"]))

    @property
    def _label(self) -> str:
        """What stands in `against`, so that no score is seen without its task's version."""
        return f"{self.task.id} (quick)" if self.config.quick else self.task.id

    def _of_one(self, found: Evaluation, stored: Stored) -> Iterator[Row]:
        who, games, worst = (found.agent, self._label), sum(self.evaluation.games), found.worst
        yield row("score", found.score, games, *who)
        yield row("worst_rung", worst.against, games, *who)
        yield row("worst_win_rate", worst.win_rate, worst.games, *who)
        for rules, score in found.by_rules.items() if len(found.by_rules) > 1 else ():
            against = f"{self._label} under {rules}"
            yield row("score_by_rules", score, games // len(found.by_rules), found.agent, against)
        if bound := found.exploit:
            yield row("exploit_payoff", bound.payoff, bound.games, *who)
            yield row("exploit_by", bound.agent, bound.games, *who)
            yield row("exploit_cut", bound.cut, bound.games, *who)
        for match, sums in zip(found.matches, self.evaluation.sums(stored), strict=True):
            yield from match_rows(match, sums.tallies[0])
        if self.trainer and (curve := stored.get("curve")):
            yield row("steps", max(point["steps"] for point in curve), None, *who)
            yield from curve_rows(stored, self.trainer.eval_opponent)

    def _of_method(self, method: str, by_seed: dict[int, Stored]) -> Iterator[Row]:
        found = [self.evaluation.read(method, stored) for stored in by_seed.values()]
        scores, who = [own.score for own in found], (len(found), method, self._label)
        yield row("score_mean", mean_over_seeds(scores, _PERCENT), *who)
        yield row("score_iqm", interquartile_mean(scores, _PERCENT), *who)
        for own, (seed, stored) in zip(found, by_seed.items(), strict=True):
            yield from ({**each, "seed": seed} for each in self._of_one(own, stored))
        players = self.task.test_rules[0].players
        for rung in zip(*(own.matches for own in found), strict=True):
            for measure, bounds in {"win_rate": (0, 1), "payoff": payoff_bounds(players)}.items():
                mean = interquartile_mean([getattr(match, measure) for match in rung], bounds)
                yield row(f"{measure}_iqm", mean, len(rung), method, rung[0].against)
            cut = sum(match.cut_rate.value for match in rung) / len(rung)
            yield row("mean_cut_rate", cut, len(rung), method, rung[0].against)

    @classmethod
    def across(cls, points: Sequence[Point], rows: Sequence[Row]) -> Iterator[Row]:
        return improvements(points, (r for r in rows if r["measure"] == "score" and "seed" in r))
