"""kind = "training": one agent for each seed, which then meets `against`."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from war_env.experiments.runs.config.agent_resolver import AgentResolver
from war_env.experiments.runs.config.sweeps import Point
from war_env.experiments.runs.kinds.job import Job, Row, Stored, row
from war_env.experiments.runs.kinds.methods import LEARNER, HeldOutMatches, Methods
from war_env.experiments.runs.kinds.registry import TrainingConfig
from war_env.experiments.runs.kinds.trainers import blamed_on, make_trainer, thinned
from war_env.policy.agent import Agent
from war_env.policy.names import load_seats
from war_env.ruleset import Rules


def play_held_out(
    held_out_matches: HeldOutMatches, agent: Agent, rules: Rules, threads: int
) -> Stored:
    with blamed_on("the trained agent"):
        return held_out_matches.matches(load_seats(agent, 1, rules)[0]).play_all(threads).to_json()


def curve_rows(result: Stored, eval_opponent: str) -> Iterator[Row]:
    """Of one seed: its "curve", and what its trainer's `references` gave."""
    if curve := result["curve"]:
        start = [result["start"]] if "start" in result else []
        yield row("learning_curve", start + curve, None, LEARNER, eval_opponent)
    for name, point in result.get("baselines", {}).items():
        yield row("learning_baseline", [point], None, name, eval_opponent)


class Learning(Job):
    """A shard is one seed: its training, then its matches on deals that it has not met. Any
    `methods` follow in a second round."""

    tables, ranks = Methods.tables, True
    blames, shard_word, trains = "training", "seed", True

    def __init__(self, point: Point, resolver: AgentResolver) -> None:
        assert isinstance(point.config, TrainingConfig)
        self.rules, self.config = point.rules, point.config
        self.trainer = make_trainer(self.config.trainer, self.rules, self.config.training, resolver)
        self.held_out_matches = HeldOutMatches(point, resolver)
        if LEARNER in self.config.methods:
            raise ValueError(f"{LEARNER} is what this run trains; give the method another name")
        self.methods = Methods(point, resolver) if self.config.methods else None

    def shards(self) -> range:
        return range(self.config.seed, self.config.seed + self.config.seeds)

    def describe(self) -> str:
        listed = f"; {self.methods.describe()}" if self.methods else ""
        seeds, games = self.config.seeds, self.config.games
        return (
            f"{seeds} seeds of {self.trainer.describe()}, then {games:,} games a match-up{listed}"
        )

    def run(self, shard: int, threads: int, folder: Path) -> Stored:
        agent, curve = self.trainer.train_once(shard, folder)
        sums = play_held_out(self.held_out_matches, agent, self.rules, threads)
        return {"sums": sums, "curve": thinned(curve), **self.trainer.references(shard, curve)}

    def rows(self, results: Iterable[Stored]) -> Iterator[Row]:
        by_seed = dict(zip(self.shards(), results, strict=True))
        yield from self.held_out_matches.rows(
            LEARNER, {seed: each["sums"] for seed, each in by_seed.items()}
        )
        for seed, result in by_seed.items():
            yield from (
                {**own, "seed": seed} for own in curve_rows(result, self.trainer.eval_opponent)
            )

    def next_round(self, results: Iterable[Stored], folders: Sequence[Path]) -> Job | None:
        return self.methods

    @classmethod
    def across(cls, points: Sequence[Point], rows: Sequence[Row]) -> Iterator[Row]:
        return Methods.across(points, rows)
