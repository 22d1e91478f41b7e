"""How a run evaluates its agents: the protocol `Evaluator`, and matches against `against`."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Protocol

from war_env.experiments.evaluation.measures.match_up import MatchUp, match_ups_from_sums
from war_env.experiments.evaluation.measures.matches import Matches
from war_env.experiments.evaluation.stats.intervals import interquartile_mean
from war_env.experiments.evaluation.stats.sums import Sums, payoff_bounds
from war_env.experiments.runs.config.agent_resolver import AgentResolver
from war_env.experiments.runs.config.sweeps import Point
from war_env.experiments.runs.kinds.job import LEARNER, Row, Stored, row
from war_env.experiments.runs.kinds.registry import TrainingConfig
from war_env.experiments.runs.kinds.tournament import match_rows
from war_env.experiments.runs.kinds.trainers import (
    Curve,
    Trainer,
    make_trainer,
)
from war_env.policy.agent import Agent
from war_env.policy.names import load_seats

Methods = Mapping[str, Mapping[int, Stored]]  # for each method, the result of each seed
Named = Sequence[tuple[str, Stored]]  # the results of agents that belong to no method


class Evaluator(Protocol):
    def __init__(self, point: Point, resolver: AgentResolver) -> None: ...

    def describe(self) -> str: ...

    def make_trainer(self, resolver: AgentResolver) -> Trainer:
        """Make the config's trainer, and raise if its settings would be refused."""

    def admit(self, agents: list[Agent]) -> list[Agent]:
        """The agents, ready to play. Raises if one may not."""

    def play(self, agent: Agent, threads: int, folder: Path) -> Stored:
        """Evaluate an agent that has been admitted."""

    def play_trained(self, agent: Agent, curve: Curve, threads: int, folder: Path) -> Stored:
        """Admit and evaluate what the trainer has returned."""

    def rows(self, methods: Methods, lone: Named) -> Iterator[Row]: ...


def rows_over_seeds(method: str, by_seed: Sequence[list[MatchUp]], players: int) -> Iterator[Row]:
    """Yield the interquartile means of a method's seeds against each opponent."""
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
            yield from rows_over_seeds(method, by_seed, self.rules.players)
        for name, result in lone:
            sums = Sums.from_json(result)
            yield from match_rows(self.match_ups(name, sums), sums)
