"""The kinds "training", "methods" and "task": seeds are trained, and agents are evaluated.

A method is a group of agents that differ by their training seed. The seeds that the run trains
itself are the method "learner".
"""

import dataclasses
import itertools
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar

from war_env.experiments.evaluation.stats.intervals import probability_of_improvement
from war_env.experiments.runs.config.agent_resolver import AgentResolver
from war_env.experiments.runs.config.sweeps import Point
from war_env.experiments.runs.kinds.evaluators import Evaluator, HeldOutMatches
from war_env.experiments.runs.kinds.job import LEARNER, PERIODS, Job, Row, Stored, TableSpec, row
from war_env.experiments.runs.kinds.registry import MethodsConfig, TrainingConfig
from war_env.experiments.runs.kinds.task_evaluators import evaluator_of_task
from war_env.experiments.runs.kinds.tournament import MATCH_UPS
from war_env.experiments.runs.kinds.trainers import blamed_on, thinned

_ALL_PAIRS = 16  # more methods than this are each set against the first only
_OVER_SEEDS = ["win_rate_iqm", "payoff_iqm", "mean_cut_rate"]
_IMPROVEMENT = TableSpec("One method over another", "seeds of both", ["probability_of_improvement"])


class TrainAndEvaluate(Job):
    """A shard is the evaluation of one agent. The first ones are seeds, which train first."""

    tables: ClassVar[Sequence[TableSpec]] = (
        TableSpec("Over training seeds", "seeds", _OVER_SEEDS),
        _IMPROVEMENT,
        MATCH_UPS,
        PERIODS,
    )
    ranks = True
    # The measures by which methods are compared, with -1 if less is better.
    signs: ClassVar[dict[str, int]] = {"payoff": 1}

    @staticmethod
    def make_evaluator(point: Point, resolver: AgentResolver) -> Evaluator:
        return HeldOutMatches(point, resolver)

    def __init__(self, point: Point, resolver: AgentResolver) -> None:
        config = point.config
        assert isinstance(config, MethodsConfig)
        self.evaluator = self.make_evaluator(point, resolver)
        self.seeds, self.trainer = range(0), None
        if isinstance(config, TrainingConfig) and config.seeds:
            if LEARNER in config.methods:
                raise ValueError(f"{LEARNER} is what this run trains; give the method another name")
            self.seeds, self.trains = range(config.seed, config.seed + config.seeds), True
            self.trainer = self.evaluator.make_trainer(resolver)
        elif not (config.methods or config.agents):
            raise ValueError('list each one\'s agents, as in ppo = ["runs/ppo0", "runs/ppo1"]')
        # Stored runs fix the shards' names. Outside a task, given agents have a round of their own.
        self.shard_word = "seed" if self.trainer or config.kind == "task" else "agent"
        self.methods, self.later = config.methods, None
        if self.trainer and self.methods and config.kind != "task":
            untrained = dataclasses.replace(point, config=config.model_copy(update={"seeds": 0}))
            self.methods, self.later = {}, TrainAndEvaluate(untrained, resolver)
        given = resolver.load([*itertools.chain(*self.methods.values()), *config.agents])
        self.given = self.evaluator.admit(given)

    def shards(self) -> range:
        return range(self.seeds.start, self.seeds.stop + len(self.given))

    def describe(self) -> str:
        given = len((self.later or self).given)
        who = [f"{len(self.seeds)} seeds of {self.trainer.describe()}"] if self.trainer else []
        who += [f"{given} agents"] if given else []
        return f"{' and '.join(who)}, {'then ' if self.trainer else ''}{self.evaluator.describe()}"

    def run(self, shard: int, threads: int, folder: Path) -> Stored:
        if not (self.trainer and shard in self.seeds):
            return self.evaluator.play(self.given[shard - self.seeds.stop], threads, folder)
        agent, curve = self.trainer.train_once(shard, folder)
        with blamed_on("the trained agent"):
            result = self.evaluator.play_trained(agent, curve, threads, folder)
        return result | {"curve": thinned(curve), **self.trainer.references(shard, curve)}

    def rows(self, results: Iterable[Stored]) -> Iterator[Row]:
        results = iter(results)
        trained = dict(zip(self.seeds, results, strict=False))
        methods = {LEARNER: trained} if trained else {}
        for method, agents in self.methods.items():
            methods[method] = dict(enumerate(itertools.islice(results, len(agents))))
        lone = self.given[sum(map(len, self.methods.values())) :]
        named = [(agent.name, result) for agent, result in zip(lone, results, strict=True)]
        yield from self.evaluator.rows(methods, named)
        for seed, result in trained.items():
            yield from self._curve_rows(seed, result)

    def _curve_rows(self, seed: int, result: Stored) -> Iterator[Row]:
        """The learning curve of a seed, and the baselines that it is read against."""
        assert self.trainer
        against = self.trainer.eval_opponent
        if curve := result["curve"]:
            start = [result["start"]] if "start" in result else []
            yield row("learning_curve", start + curve, None, LEARNER, against, seed=seed)
        for name, point in result.get("baselines", {}).items():
            yield row("learning_baseline", [point], None, name, against, seed=seed)

    def next_round(self, results: Iterable[Stored], folders: Sequence[Path]) -> Job | None:
        return self.later

    @classmethod
    def across(cls, points: Sequence[Point], rows: Sequence[Row]) -> Iterator[Row]:
        """Every two methods that met the same opponent under the same rules, on the same track.
        The learner of each point is a method of its own."""
        fields: dict[Any, dict[tuple[str, int], list[float]]] = {}
        first_met: dict[Any, int] = {}
        for each in rows:
            if each["measure"] not in cls.signs or "seed" not in each:
                continue
            point, name = each["point"], each["agent"]
            track = getattr(points[point].config, "track", None)
            field = (points[point].rules, each["against"], track)
            if first_met.setdefault((field, name), point) == point or name == LEARNER:
                value = cls.signs[each["measure"]] * each["value"]
                fields.setdefault(field, {}).setdefault((name, point), []).append(value)
        for (_, against, _), methods in fields.items():
            several = sum(name == LEARNER for name, _ in methods) > 1
            shown = {
                (name, point): points[point].name if several and name == LEARNER else name
                for name, point in methods
            }
            pairs = list(itertools.combinations(methods, 2))
            for one, other in pairs if len(methods) <= _ALL_PAIRS else pairs[: len(methods) - 1]:
                chance = probability_of_improvement(methods[one], methods[other])
                who = f"{shown[one]} over {shown[other]}"
                seeds = len(methods[one]) + len(methods[other])
                yield row("probability_of_improvement", chance, seeds, who, against, point=one[1])


class TrainAndScore(TrainAndEvaluate):
    """The same job on a task, whose report opens with the scores, before these tables."""

    tables = (
        TableSpec("Lower bounds on the exploitability", "games", ["exploitability_at_least"]),
        TableSpec(
            "Won by the best exploiter", "games", ["exploit_by", "exploit_payoff", "exploit_cut"]
        ),
        _IMPROVEMENT,
        TableSpec("Rungs over seeds", "seeds", _OVER_SEEDS),
        MATCH_UPS,
    )
    ranks, signs = False, {"score": 1, "exploitability": -1}
    make_evaluator = staticmethod(evaluator_of_task)
