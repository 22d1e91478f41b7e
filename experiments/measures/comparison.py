"""A round robin, as `war compare` prints it."""

import dataclasses
import functools
import io
import warnings
from collections.abc import Callable, Sequence
from typing import Any

from war_env import checks, ruleset
from war_env.agent import Agent
from war_env.engine.state import CYCLE
from war_env.experiments.measures.matches import MAX_GAMES, Matches, round_robin
from war_env.experiments.stats.intervals import Estimate
from war_env.experiments.stats.sums import SHARES, Sums
from war_env.experiments.tables import interval_text, percent_text, print_table
from war_env.policy import AGENTS, AgentLike, load_seats
from war_env.ruleset import Rules
from war_env.seeds import check_seed

DEFAULT_GAMES = 2000


@dataclasses.dataclass(frozen=True)
class MatchUp:
    """How `agent` did against a table of `against`. `cut` includes the `cycles`.

    `battles` is the mean length of the `finished` games, which are those that were not cut.
    """

    agent: str
    against: str
    games: int
    wins: int
    draws: int
    losses: int
    cut: int
    cycles: int
    win_rate: Estimate
    draw_rate: Estimate
    loss_rate: Estimate
    cut_rate: Estimate
    payoff: Estimate
    battles: Estimate
    finished: int

    def __setstate__(self, stored: dict[str, Any]) -> None:
        if "finished" not in stored and stored["cut"]:
            warnings.warn(
                "this comparison is from war-env 0.1.0, whose `battles` count cut games too; "
                "play it again for the length of finished games",
                stacklevel=2,
            )
        vars(self).update(stored, finished=stored["games"] - stored["cut"])

    @classmethod
    def read(cls, sums: Sums, place: int, agent: str, against: str) -> "MatchUp":
        counts = [sums.count(place, column) for column in SHARES]
        rates = [sums.share(place, column) for column in SHARES]
        means = [sums.payoff(place), sums.battles(place)]
        values: list[Any] = [*counts, sums.tallies[place].count(CYCLE), *rates, *means]
        values.append(sums.count(place, "finished"))
        return cls(agent, against, sums.games, *values)


@dataclasses.dataclass(frozen=True)
class Comparison:
    rules: Rules
    seed: int
    matches: list[MatchUp]
    elo: dict[str, Estimate]  # for two players; the best first

    def to_dict(self) -> dict[str, Any]:
        return {
            "rules": dataclasses.asdict(self.rules),
            "seed": self.seed,
            "matches": [vars(match) for match in self.matches],
            "elo": self.elo,
        }

    def __str__(self) -> str:
        text = io.StringIO()
        self._print(text)
        return text.getvalue().rstrip()

    def _print(self, file: Any = None) -> None:
        title = f"{ruleset.describe(self.rules)}: {self.matches[0].games:,} games a row"
        header = ["agent", "against", "wins", "draws", "losses", "cut", "win % (95%)", "battles"]
        rows = [
            [
                *(match.agent, match.against),
                *(f"{getattr(match, column):,}" for column in SHARES),
                percent_text(match.win_rate),
                f"{match.battles.value:,.0f}" if match.finished else "",
            ]
            for match in self.matches
        ]
        print_table(f"{title}, seats rotated, seed {self.seed}", header, rows, 2, file)
        if len(self.elo) > 2:
            ratings = [[name, interval_text(rating, ".0f")] for name, rating in self.elo.items()]
            print_table("\nRatings", ["agent", "Elo (95%)"], ratings, 1, file)


def default_agents(rules: Rules) -> list[str]:
    """The baselines, and `trained` if one is shipped for these rules."""
    baselines = [name for name, (maker, _) in AGENTS.items() if not maker]
    shipped = any(ruleset.same_game(rules, preset) for preset in ruleset.PRESETS.values())
    # Without prisoners, hoarder is high_first.
    others = [name for name in baselines[1:] if rules.prisoners or name != "hoarder"]
    return [*["trained"] * (shipped and rules.has_decisions), "counter", *others, "random"]


def distinct_names(agents: Sequence[Agent]) -> list[str]:
    names = [agent.name for agent in agents]
    repeats = [names[:place].count(name) for place, name in enumerate(names)]
    return [f"{name} ({n + 1})" if n else name for name, n in zip(names, repeats, strict=True)]


def plan(rules: Rules | str, agents: Sequence[AgentLike] | None, games: int, seed: int) -> Matches:
    rules = ruleset.rules(rules)
    games, seed = checks.whole_number("games", games, 1, MAX_GAMES), check_seed(seed)
    if agents is not None and not isinstance(agents, list | tuple):
        raise ValueError(f"agents must be a list, not {checks.shown(agents)}")
    named = list(agents or default_agents(rules))
    named += ["random"] * (len(named) == 1)
    loaded = load_seats(named, len(named), rules)
    return Matches(rules, loaded, round_robin(len(loaded), rules.players), games, seed)


def read_comparison(matches: Matches, sums: Sums) -> Comparison:
    names = distinct_names(matches.agents)
    rows = [MatchUp.read(sums, i, names[a], names[b]) for i, (a, b) in enumerate(matches.pairs)]
    ratings = sums.ratings(matches.pairs) if matches.rules.players == 2 else []
    ranked = sorted(zip(names, ratings, strict=False), key=lambda entry: -round(entry[1].value, 3))
    return Comparison(matches.rules, matches.seed, rows, dict(ranked))


def play_all(matches: Matches, threads: int | None, played: Callable[[int], None]) -> Comparison:
    shards = (matches.play(first, threads, played) for first in matches.shards())
    return read_comparison(matches, functools.reduce(Sums.add, shards))


def compare(
    rules: Rules | str = "classic",
    agents: Sequence[AgentLike] | None = None,
    games: int = DEFAULT_GAMES,
    seed: int = 0,
    threads: int | None = None,
) -> Comparison:
    """A round robin of `games` games a match-up, on shared deals with the seats rotated.

    By default it is among the baselines and `trained`. A single agent meets `random`.
    """
    return play_all(plan(rules, agents, games, seed), threads, lambda games: None)
