"""A round robin: `compare`, and what it returns."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from war_env import migrations, ruleset
from war_env.agents.networks.network import shipped_presets
from war_env.engine.state import Array
from war_env.experiments.evaluation.measures import comparison_tables, population
from war_env.experiments.evaluation.measures.match_up import MatchUp, match_ups_from_sums
from war_env.experiments.evaluation.measures.matches import Matches, Progress, round_robin
from war_env.experiments.evaluation.measures.ranking import MatchSummary, both_ways, ranking
from war_env.experiments.evaluation.measures.sizes import COMPARISON_GAMES, MAX_GAMES
from war_env.experiments.evaluation.stats.intervals import Estimate
from war_env.experiments.evaluation.stats.sums import Sums
from war_env.experiments.evaluation.tables import Block, Table, blocks_text, shortened
from war_env.game.seeds import check_seed
from war_env.policy.names import AGENTS, AgentLike, load_seats
from war_env.ruleset import Rules
from war_env.support import checks


@migrations.stored
@dataclasses.dataclass(frozen=True)
class Comparison:
    """What `compare` returns. Printed, it is the output of `war compare`.

    Args:
        rules: The rules of all games.
        seed: The seed of the deals.
        matches: A `MatchUp` for each pair of agents, in their order. With three or more players a
            pair has two, since either agent can be the one that has a single seat.
        elo: Each name's rating as an `Estimate`, the best first. Empty for more than two players.

    Attributes:
        ranking: For each agent, from the best payoff down, a dict of its `agent`, `games`, `wins`,
            `draws`, `losses`, `cut`, `win_rate`, `loss_rate` and `payoff` against all others.
        payoffs: A matrix of each agent's mean payoff against each other, in the agents' order. With
            more than two players, the other agent has all the remaining seats.
        nash: Each name's weight in the Nash mixture of that matrix. If there are several, it is
            the one with the most entropy. Agents with the same payoffs count as one and share its
            weight, so a copy changes nothing. OpenSpiel's `nash_averaging` counts each copy, and so
            can differ where there are both copies and several equilibria.
        alpha_rank: Each name's share by alpha-rank, with OpenSpiel's defaults: alpha is 100, and
            the population has 50 individuals. A copy of an agent does change these shares.
        cycles: Triples of names in which each beats the next, and the last beats the first. The
            clearest comes first. Every payoff's interval must exclude 0, and the intervals are not
            widened for the number of triples. Like `nash` and `alpha_rank`, this is empty for more
            than two players.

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
        totals = (total._asdict() for total in ranking(_summaries(self)))
        return [{key: own for key, own in total.items() if key != "against"} for total in totals]

    @property
    def payoffs(self) -> Array:
        """The mean payoff of each row's agent against each column's."""
        return population.payoff_matrix(self.matches)

    @property
    def nash(self) -> dict[str, float]:
        """The Nash mixture, which none of the agents beats."""
        return self._mixtures()["nash"]

    @property
    def alpha_rank(self) -> dict[str, float]:
        """Each agent's share of alpha-rank's stationary distribution."""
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
        """Return the result as plain data, with the keys of `war compare --json`."""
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

        To fit, it may shorten names, leave out the Elo ratings, give percentages, or show only the
        best nine or so agents in the matrix. A percentage is 0 or 100 only if that is exact.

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


def _summaries(comparison: Comparison) -> list[MatchSummary]:
    summaries = [MatchSummary.of(match) for match in comparison.matches]
    return both_ways(summaries) if comparison.rules.players == 2 else summaries


def _title(comparison: Comparison, rules: str) -> str:
    players, games = comparison.rules.players, comparison.matches[0].games
    sides = f", one against {players - 1} alike" if players > 2 else ""
    return f"{rules}: {games:,} games a match-up{sides}, seats rotated, seed {comparison.seed}"


def _whole_tables(comparison: Comparison, match_ups: bool) -> list[Table]:
    title = _title(comparison, ruleset.describe(comparison.rules))
    matches, summaries = comparison.matches, _summaries(comparison)
    tables = comparison_tables.whole_tables(title, summaries, comparison.elo)
    if match_ups:
        if len(comparison.elo) > 2:
            tables.append(comparison_tables.population_table(matches, ranking(summaries)))
        tables.append(comparison_tables.match_up_table(matches))
    return tables


def _fitted_tables(comparison: Comparison, lines: int) -> list[Table]:
    room = comparison_tables.SCREEN_COLUMNS - len(_title(comparison, ""))
    title = _title(comparison, shortened(ruleset.describe(comparison.rules), room))
    return comparison_tables.fitted_tables(title, _summaries(comparison), comparison.elo, lines)


def comparison_blocks(comparison: Comparison, match_ups: bool) -> list[Block]:
    """Return the output of `war compare`."""
    matches, elo = comparison.matches, comparison.elo
    remarks = comparison_tables.remarks(matches, elo, brief=not match_ups) if len(elo) > 2 else []
    if match_ups:
        tables = _whole_tables(comparison, match_ups)
    else:
        remarks.append("For every match-up and name in full: --match-ups, or to_text(True).")
        tables = _fitted_tables(comparison, comparison_tables.SCREEN_LINES - len(remarks))
    blocks: list[Block] = [tables[0]]
    for table in tables[1:]:
        blocks += ["", table]
    return [*blocks, "", *remarks] if remarks else blocks


def default_agents(rules: Rules) -> list[str]:
    """Return the names of the baselines, and `trained` if one is shipped for these rules."""
    baselines = [name for name, (maker, _) in AGENTS.items() if not maker]
    shipped = any(ruleset.same_game(rules, ruleset.PRESETS[name]) for name in shipped_presets())
    # Without prisoners, hoarder is high_first.
    others = [name for name in baselines[1:] if rules.prisoners or name != "hoarder"]
    return [*(["trained"] if shipped else []), "counter", *others, "random"]


def plan(rules: Rules | str, agents: Sequence[AgentLike] | None, games: int, seed: int) -> Matches:
    """Check the arguments of `compare`, load the agents, and return the matches to play."""
    rules = ruleset.rules(rules)
    games, seed = checks.whole_number("games", games, 1, MAX_GAMES), check_seed(seed)
    if agents is not None and not isinstance(agents, list | tuple):
        raise ValueError(f"agents must be a list, not {checks.shown(agents)}")
    named = list(agents or default_agents(rules))
    if len(named) == 1:
        named.append("random")
    loaded = load_seats(named, len(named), rules)
    return Matches(rules, loaded, round_robin(len(loaded), rules.players), games, seed)


def read_comparison(matches: Matches, sums: Sums) -> Comparison:
    """Estimate the match-ups and the Elo ratings from the sums of the played matches."""
    ratings = sums.ratings(matches.pairs) if matches.rules.players == 2 else []
    ranked = sorted(
        zip(matches.names, ratings, strict=False), key=lambda entry: -round(entry[1].value, 3)
    )
    return Comparison(matches.rules, matches.seed, match_ups_from_sums(matches, sums), dict(ranked))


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
        games: The number of games in each match-up.
        seed: The seed of the deals and of the agents' random choices.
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
