"""A round robin: `compare`, and what it returns."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from war_env import ruleset
from war_env.agents.network.network import shipped_presets
from war_env.engine.state import Array
from war_env.experiments.measures import comparison_tables, population
from war_env.experiments.measures.match_up import MatchUp, read_match_ups
from war_env.experiments.measures.matches import Matches, Progress, round_robin
from war_env.experiments.measures.ranking import Record, both_ways, ranking, ranking_table
from war_env.experiments.measures.sizes import COMPARISON_GAMES, MAX_GAMES
from war_env.experiments.stats.intervals import Estimate
from war_env.experiments.stats.sums import Sums
from war_env.experiments.tables import Block, Table, blocks_text, shortened
from war_env.game.seeds import check_seed
from war_env.policy.names import AGENTS, AgentLike, load_seats
from war_env.ruleset import Rules
from war_env.support import checks, moved


@moved.stored
@dataclasses.dataclass(frozen=True)
class Comparison:
    """What `compare` returns. Printed, it is the output of `war compare`.

    Args:
        rules: Those of all games.
        seed: That of the deals.
        matches: A `MatchUp` for each two agents, in their order. Among three or more players
            there is one for each way round.
        elo: Each name's rating as an `Estimate`, the best first. Empty for more than two players.

    Attributes:
        ranking: For each agent, from the best payoff down, a dict of its `agent`, `games`, `wins`,
            `draws`, `losses`, `cut`, `win_rate`, `loss_rate` and `payoff` against all others.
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
    def ranking(self) -> list[dict[str, Any]]:
        """Each agent's games against all others, from the best payoff down."""
        totals = (total._asdict() for total in ranking(_records(self)))
        return [{key: own for key, own in total.items() if key != "against"} for total in totals]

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
            "ranking": self.ranking,
        }

    def __str__(self) -> str:
        return self.to_text()

    def to_text(self, match_ups: bool = False) -> str:
        """What `war compare` prints: a ranking and a matrix, within 36 lines of 100 columns.

        Args:
            match_ups: Shorten nothing, and add the population and every match-up.
        """
        return blocks_text(comparison_blocks(self, match_ups))

    def to_latex(self, match_ups: bool = False) -> str:
        """The ranking and the whole matrix, as tabulars that need the package booktabs.

        Args:
            match_ups: Add the population and every match-up.
        """
        return "\n".join(table.to_latex() for table in _whole_tables(self, match_ups))


def _records(comparison: Comparison) -> list[Record]:
    records = [Record.of(match) for match in comparison.matches]
    return both_ways(records) if comparison.rules.players == 2 else records


def _title(comparison: Comparison, rules: str) -> str:
    players, games = comparison.rules.players, comparison.matches[0].games
    sides = f", one against {players - 1} alike" * (players > 2)
    return f"{rules}: {games:,} games a match-up{sides}, seats rotated, seed {comparison.seed}"


def _whole_tables(comparison: Comparison, match_ups: bool) -> list[Table]:
    totals = ranking(records := _records(comparison))
    first = ranking_table(_title(comparison, ruleset.describe(comparison.rules)), totals)
    tables = [
        comparison_tables.with_elo(first, comparison.elo),
        comparison_tables.whole_matrix(records, totals),
    ]
    if match_ups and len(comparison.elo) > 2:
        tables.append(comparison_tables.population_table(comparison.matches, totals))
    return tables + [comparison_tables.match_up_table(comparison.matches)] * match_ups


def _fitted_tables(comparison: Comparison, lines: int) -> list[Table]:
    totals, room = ranking(records := _records(comparison)), comparison_tables.COLUMNS
    rules = shortened(ruleset.describe(comparison.rules), room - len(_title(comparison, "")))
    first = comparison_tables.fitted_ranking(
        ranking_table(_title(comparison, rules), totals), comparison.elo
    )
    return [
        first,
        comparison_tables.fitted_matrix(
            records, totals, lines - comparison_tables.HEAD - len(totals)
        ),
    ]


def comparison_blocks(comparison: Comparison, match_ups: bool) -> list[Block]:
    """Return the output of `war compare`."""
    matches, elo = comparison.matches, comparison.elo
    remarks = comparison_tables.remarks(matches, elo, brief=not match_ups) if len(elo) > 2 else []
    if match_ups:
        tables = _whole_tables(comparison, match_ups)
    else:
        remarks.append("For every match-up and name in full: --match-ups, or to_text(True).")
        tables = _fitted_tables(comparison, comparison_tables.LINES - len(remarks))
    blocks: list[Block] = [tables[0]]
    for table in tables[1:]:
        blocks += ["", table]
    return [*blocks, "", *remarks] if remarks else blocks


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
