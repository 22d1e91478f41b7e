"""A series of games in fixed seats, for statistics of length, wars and cycles."""

import dataclasses
from collections.abc import Sequence

from war_env import ruleset
from war_env.experiments.evaluation.measures.matches import Progress, shard_size
from war_env.experiments.evaluation.measures.sizes import MAX_GAMES
from war_env.experiments.evaluation.stats.tallies import Tally
from war_env.game.deals import Deal, read_deal
from war_env.game.seeds import check_seed
from war_env.policy.agent import Agent
from war_env.policy.names import AgentLike, load_seats
from war_env.ruleset import Rules
from war_env.simulation import simulate
from war_env.support import checks


@dataclasses.dataclass(frozen=True)
class Series:
    """The plan of a series, which is played a shard at a time."""

    rules: Rules
    agents: list[Agent]
    games: int
    seed: int
    deal: list[list[int]] | None = None

    @classmethod
    def plan(
        cls,
        rules: Rules | str,
        agents: AgentLike | Sequence[AgentLike],
        games: int,
        seed: int,
        deal: Deal | None = None,
    ) -> "Series":
        """Check the arguments. `agents` has one for each seat, one for all, or none for random."""
        rules, games = ruleset.rules(rules), checks.whole_number("games", games, 1, MAX_GAMES)
        piles = None if deal is None else read_deal(deal, rules)
        if isinstance(agents, list | tuple) and len(agents) < 2:
            agents = [*agents, "random"][0]
        return cls(rules, load_seats(agents, rules.players, rules), games, check_seed(seed), piles)

    def shards(self) -> range:
        """Return the first game of each shard."""
        return range(0, self.games, shard_size(self.rules, [self.agents]))

    def play(self, first: int, threads: int | None) -> Tally:
        count = min(self.shards().step, self.games - first)
        results = simulate(
            self.rules, self.agents, count, self.seed, self.deal, threads, first=first
        )
        return Tally.of(results)

    def play_all(self, threads: int | None, progress: Progress | None = None) -> Tally:
        tally = Tally()
        for first in self.shards():
            tally.add(self.play(first, threads))
            if progress:
                progress(tally.games, self.games)
        return tally
