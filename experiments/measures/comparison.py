"""A round robin: `compare`, and what it returns."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from war_env import ruleset
from war_env.agents.network.network import shipped_presets
from war_env.engine.state import Array
from war_env.experiments.measures import population
from war_env.experiments.measures.match_up import MatchUp, read_match_ups
from war_env.experiments.measures.matches import Matches, Progress, round_robin
from war_env.experiments.measures.sizes import COMPARISON_GAMES, MAX_GAMES
from war_env.experiments.stats.intervals import Estimate
from war_env.experiments.stats.sums import SHARES, Sums
from war_env.experiments.tables import interval_text, one_line, percent_text, print_table, printed
from war_env.game.seeds import check_seed
from war_env.policy.names import AGENTS, AgentLike, load_seats
from war_env.ruleset import Rules
from war_env.support import checks, moved


@moved.stored
@dataclasses.dataclass(frozen=True)
class Comparison:
    """What `compare` returns. Printed, it is the table of `war compare`.

    Args:
        rules: Those of all games.
        seed: That of the deals.
        matches: A `MatchUp` for each two agents, in their order. Among three or more players
            there is one for each way round.
        elo: Each name's rating as an `Estimate`, the best first. Empty for more than two players.

    Attributes:
        payoffs: A matrix of each agent's mean payoff against each, in the agents' order.
        nash: Each name's weight in the Nash mixture of that matrix: the one of most entropy,
            in which copies of an agent share its weight.
        alpha_rank: Each name's share by alpha-rank, with alpha 100 and a population of 50.
        cycles: Triples of names, in which each beats the next and the last the first, with
            every payoff's interval clear of 0. Like the two before, empty for more players.

    Example:
        >>> from war_env import experiments
        >>> comparison = experiments.compare("classic", ["random", "counter"], games=100)
        >>> list(comparison.elo)
        ['counter', 'random']
        >>> comparison.to_dict()["matches"][0]["games"]
        100
        >>> comparison.nash
        {'random': 0.0, 'counter': 1.0}
    """

    rules: Rules
    seed: int
    matches: list[MatchUp]
    elo: dict[str, Estimate]

    @property
    def payoffs(self) -> Array:
        """Each row's agent against each column's."""
        return population.payoff_matrix(self.matches)

    @property
    def nash(self) -> dict[str, float]:
        """The mixture that none of the agents beats."""
        return self._mixtures()["nash"]

    @property
    def alpha_rank(self) -> dict[str, float]:
        """The share of time that evolution spends on each agent."""
        return self._mixtures()["alpha_rank"]

    @property
    def cycles(self) -> list[tuple[str, str, str]]:
        """Agents that beat each other in a circle. `MatchUp.cycles` counts endless games."""
        return population.circles(self.matches) if self.rules.players == 2 else []

    def _mixtures(self) -> dict[str, dict[str, float]]:
        if self.rules.players == 2:
            return population.mixtures(self.matches)
        return {"nash": {}, "alpha_rank": {}}

    def to_dict(self) -> dict[str, Any]:
        """The same as plain data, with the keys of `war compare --json`."""
        misfit = population.elo_misfit(self.matches, self.elo)
        return {
            "rules": ruleset.to_fields(self.rules),
            "seed": self.seed,
            "matches": [vars(match) for match in self.matches],
            "elo": self.elo,
            "elo_misfit": misfit and misfit._asdict(),
            "agents": population.names_in(self.matches),
            "payoffs": self.payoffs.tolist(),
            **self._mixtures(),
            "cycles": [list(circle) for circle in self.cycles],
        }

    def __str__(self) -> str:
        return printed(print_comparison, self)


def print_comparison(comparison: Comparison, file: Any = None) -> None:
    title = f"{ruleset.describe(comparison.rules)}: {comparison.matches[0].games:,} games a row"
    header = ["agent", "against", "wins", "draws", "losses", "cut", "win % (95%)", "battles"]
    rows = [
        [
            *(match.agent, match.against),
            *(f"{getattr(match, column):,}" for column in SHARES),
            percent_text(match.win_rate),
            f"{match.battles.value:,.0f}" if match.finished else "",
        ]
        for match in comparison.matches
    ]
    print_table(f"{title}, seats rotated, seed {comparison.seed}", header, rows, 2, file)
    if len(comparison.elo) > 2:
        ratings = [[name, interval_text(rating, ".0f")] for name, rating in comparison.elo.items()]
        print_table("\nRatings", ["agent", "Elo (95%)"], ratings, 1, file)
        if misfit := population.elo_misfit(comparison.matches, comparison.elo):
            print(one_line(f"Elo fits these results badly: {misfit}."), file=file)
        population.print_population(comparison.matches, file)


def default_agents(rules: Rules) -> list[str]:
    """The baselines, and `trained` if one is shipped for these rules."""
    baselines = [name for name, (maker, _) in AGENTS.items() if not maker]
    shipped = any(ruleset.same_game(rules, ruleset.PRESETS[name]) for name in shipped_presets())
    # Without prisoners, hoarder is high_first.
    others = [name for name in baselines[1:] if rules.prisoners or name != "hoarder"]
    return [*["trained"] * shipped, "counter", *others, "random"]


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
    ratings = sums.ratings(matches.pairs) if matches.rules.players == 2 else []
    ranked = sorted(
        zip(matches.names, ratings, strict=False), key=lambda entry: -round(entry[1].value, 3)
    )
    return Comparison(matches.rules, matches.seed, read_match_ups(matches, sums), dict(ranked))


def compare(
    rules: Rules | str = "classic",
    agents: Sequence[AgentLike] | None = None,
    games: int = COMPARISON_GAMES,
    seed: int = 0,
    threads: int | None = None,
    *,
    progress: Progress | None = None,
) -> Comparison:
    """Play a round robin. Every match-up has the same deals, each played from every seat.

    Args:
        rules: `Rules`, or the name of a preset.
        agents: Names, folders, "module:Class" or policy objects. By default the baselines and
            `trained`. A single agent meets `random`.
        games: In each match-up.
        seed: Which deals and dice.
        threads: By default one for each core. They change no result.
        progress: Called with the games played so far, and the number of all.

    Example:
        >>> from war_env import experiments
        >>> comparison = experiments.compare("mini", ["counter", "low_first", "random"], games=200)
        >>> [(match.agent, match.against) for match in comparison.matches]
        [('counter', 'low_first'), ('counter', 'random'), ('low_first', 'random')]
    """
    matches = plan(rules, agents, games, seed)
    return read_comparison(matches, matches.play_all(threads, progress))
