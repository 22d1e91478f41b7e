"""kind = "training": one agent for each seed, which then meets `against`."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field

from war_env.agents.training import job as training_job
from war_env.agents.training.config import SELF, Training
from war_env.experiments.configs.config import Config, Names
from war_env.experiments.configs.entrants import Entrants
from war_env.experiments.configs.sweeps import Point
from war_env.experiments.kinds.job import PERIODS, Job, Row, Stored, Table, row, unused
from war_env.experiments.kinds.tournament import MATCH_UPS, match_rows
from war_env.experiments.measures.match_up import read_match_ups
from war_env.experiments.measures.matches import Matches
from war_env.experiments.stats.intervals import interquartile_mean
from war_env.experiments.stats.sums import Sums, payoff_bounds
from war_env.policy.agent import Agent
from war_env.policy.names import load_seats
from war_env.support.settings import Whole

_LEARNER = "learner"


class TrainingConfig(Config):
    agents: Annotated[Names, unused('with kind = "training", name the opponents in `against`')] = ()
    seeds: Whole = Field(3, ge=1, le=100)
    training: Training = Training.parse({})

    def agent_names(self) -> list[str]:
        training = self.training
        helpers = [*training.opponents, training.eval_opponent]
        helpers += [training.teacher] * bool(training.imitate)
        return [*super().agent_names(), *(name for name in helpers if name != SELF)]

    def renamed(self, rename: Callable[[str], str]) -> Self:
        helpers = {
            "opponents": tuple(map(rename, self.training.opponents)),
            "teacher": rename(self.training.teacher),
            "eval_opponent": rename(self.training.eval_opponent),
        }
        training = self.training.model_copy(update=helpers)
        return super().renamed(rename).model_copy(update={"training": training})


class Learning(Job):
    """A shard is one seed: its training, then its matches on deals that it has not met."""

    settings = TrainingConfig
    tables = (
        Table("Over training seeds", "seeds", ["win_rate_iqm", "payoff_iqm"]),
        MATCH_UPS,
        PERIODS,
    )
    blames, shard_word, trains = "training", "seed", True

    def __init__(self, point: Point, entrants: Entrants) -> None:
        assert isinstance(point.config, TrainingConfig)
        self.rules, self.config = point.rules, point.config
        self.cast = training_job.prepare(self.rules, self.config.training)
        against = entrants.load(self.config.against or ["random"])
        self.opponents = load_seats(against, len(against), self.rules)

    def shards(self) -> range:
        return range(self.config.seed, self.config.seed + self.config.seeds)

    def describe(self) -> str:
        steps = self.config.training.steps + self.config.training.imitate
        seeds, games = self.config.seeds, self.config.games
        return f"{seeds} seeds of {steps:,} steps, then {games:,} games a match-up"

    def _matches(self, learner: Agent) -> Matches:
        learner.name = _LEARNER
        pairs = [(0, 1 + place) for place in range(len(self.opponents))]
        agents = [learner, *self.opponents]
        return Matches(self.rules, agents, pairs, self.config.games, self.config.seed)

    def run(self, shard: int, threads: int, folder: Path) -> Stored:
        training = self.config.training
        learner = training_job.carry_out(self.rules, training, shard, self.cast, folder, None)
        sums = self._matches(learner).play_all(threads)
        return {"sums": sums.to_json(), "curve": training_job.read_record(folder)[3]}

    def rows(self, results: Iterable[Stored]) -> Iterator[Row]:
        matches, judge = self._matches(Agent()), self.config.training.eval_opponent
        by_seed = []
        for seed, result in zip(self.shards(), results, strict=True):
            sums = Sums.from_json(result["sums"])
            by_seed.append(read_match_ups(matches, sums))
            for match, tally in zip(by_seed[-1], sums.tallies, strict=True):
                yield from match_rows(match, tally, seed=seed)
            yield row("learning_curve", result["curve"], None, _LEARNER, judge, seed=seed)
        measures = {"win_rate": (0.0, 1.0), "payoff": payoff_bounds(self.rules.players)}
        for seeds in zip(*by_seed, strict=True):
            for measure, bounds in measures.items():
                mean = interquartile_mean([getattr(match, measure) for match in seeds], bounds)
                yield row(f"{measure}_iqm", mean, len(seeds), _LEARNER, seeds[0].against)
