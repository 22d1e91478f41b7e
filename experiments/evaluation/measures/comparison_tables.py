"""The tables of `war compare`: a ranking and a matrix that fit one screen, and the full lists."""

import dataclasses
import textwrap
from collections.abc import Mapping, Sequence

from war_env.experiments.evaluation.measures import population
from war_env.experiments.evaluation.measures.match_up import MatchUp
from war_env.experiments.evaluation.measures.ranking import MatchSummary, ranking, ranking_table
from war_env.experiments.evaluation.stats.intervals import Estimate
from war_env.experiments.evaluation.stats.sums import OUTCOME_COLUMNS
from war_env.experiments.evaluation.tables import (
    Table,
    display_width,
    interval_text,
    one_line,
    percent_text,
    shortened,
)

SCREEN_LINES, SCREEN_COLUMNS = 36, 100
_TABLE_OVERHEAD = 4  # lines besides a table's rows: a blank one, its title, its header and a rule
_AGENT = 1  # the column of the names in the ranking and the matrix
_MIN_NAME_WIDTH, _MAX_NAME_IN_REMARK = 14, 24


def whole_tables(
    title: str, summaries: Sequence[MatchSummary], elo: Mapping[str, Estimate]
) -> list[Table]:
    """Return the ranking and the matrix, with every agent and every name in full."""
    totals = ranking(summaries)
    return [_with_elo(ranking_table(title, totals), elo), _whole_matrix(summaries, totals)]


def fitted_tables(
    title: str, summaries: Sequence[MatchSummary], elo: Mapping[str, Estimate], lines: int
) -> list[Table]:
    """Return the ranking and the matrix, shortened to fit into `lines` of a screen."""
    totals = ranking(summaries)
    lines_left = lines - _TABLE_OVERHEAD - len(totals)
    return [
        _fitted_ranking(ranking_table(title, totals), elo),
        _fitted_matrix(summaries, totals, lines_left),
    ]


def _with_elo(table: Table, elo: Mapping[str, Estimate]) -> Table:
    if len(elo) < 3:
        return table
    return table.with_column(
        "Elo (95%)", (interval_text(elo[row[_AGENT]], ".0f") for row in table.rows)
    )


def _fitted_ranking(table: Table, elo: Mapping[str, Estimate]) -> Table:
    """Add the Elo ratings if they fit. They give the same order, so long names come first."""
    rated = _with_elo(table, elo)
    return rated if rated.width <= SCREEN_COLUMNS else _with_short_names(table)


def _matrix(
    summaries: Sequence[MatchSummary], totals: Sequence[MatchSummary], across: int, in_full: bool
) -> Table:
    """Tabulate each agent against the best `across`: in percent, or `in_full` in games."""
    names = [total.agent for total in totals[:across]]
    title = "Won-lost-cut against each, in games, and the payoff"
    header = names
    if not in_full:
        title = "Won-lost-cut against each number, in percent, and the payoff against all"
        header = [str(rank + 1) for rank in range(across)]
    cells = {(r.agent, r.against): _in_games(r) if in_full else r.won_lost_cut() for r in summaries}
    rows = [
        [str(rank), total.agent, *(cells.get((total.agent, name), "") for name in names)]
        for rank, total in enumerate(totals, 1)
    ]
    table = Table(title, ["", "agent", *header], rows, text_columns=2)
    if in_full:
        return table
    table = table.with_column("payoff", (f"{total.payoff.value:z.2f}" for total in totals))
    return table if table.width <= SCREEN_COLUMNS else dataclasses.replace(table, gap=1)


def _in_games(summary: MatchSummary) -> str:
    return f"{summary.wins:,}-{summary.losses:,}-{summary.cut:,} {summary.payoff.value:+z.3f}"


def _whole_matrix(summaries: Sequence[MatchSummary], totals: Sequence[MatchSummary]) -> Table:
    """Return the matrix in games if that fits across the screen, and else in percent."""
    full = _matrix(summaries, totals, len(totals), in_full=True)
    if full.width <= SCREEN_COLUMNS:
        return full
    return _matrix(summaries, totals, len(totals), in_full=False)


def _fitted_matrix(
    summaries: Sequence[MatchSummary], totals: Sequence[MatchSummary], lines: int
) -> Table:
    """Return the matrix of as many of the best agents as fit into `lines` of the screen."""
    table, across = _whole_matrix(summaries, totals), len(totals)
    while (table := _with_short_names(table)).width > SCREEN_COLUMNS:
        table = _matrix(summaries, totals, across := across - 1, in_full=False)
    rows = table.rows[: lines - _TABLE_OVERHEAD]
    cropped = f" (the best {len(rows)} by {across})" if min(len(rows), across) < len(totals) else ""
    return dataclasses.replace(table, title=table.title + cropped, rows=rows)


def _with_short_names(table: Table) -> Table:
    """Shorten the agents' names to fit the screen, but not below `_MIN_NAME_WIDTH`."""
    names = [row[_AGENT] for row in table.rows]
    room = max(max(map(display_width, names)) + SCREEN_COLUMNS - table.width, _MIN_NAME_WIDTH)
    rows = [[rank, shortened(name, room, names), *rest] for rank, name, *rest in table.rows]
    return dataclasses.replace(table, rows=rows)


def match_up_table(matches: Sequence[MatchUp]) -> Table:
    header = ["agent", "against", *OUTCOME_COLUMNS, "win % (95%)", "payoff (95%)", "battles"]
    rows = [
        [
            *(match.agent, match.against),
            *(f"{getattr(match, column):,}" for column in OUTCOME_COLUMNS),
            percent_text(match.win_rate),
            interval_text(match.payoff, "z.3f"),
            f"{match.battles.value:,.0f}" if match.finished else "",
        ]
        for match in matches
    ]
    return Table("Match-ups", header, rows, text_columns=2)


def population_table(matches: Sequence[MatchUp], totals: Sequence[MatchSummary]) -> Table:
    weights = population.mixtures(matches).values()
    rows = [
        [
            total.agent,
            *(f"{100 * each[total.agent]:.1f}" for each in weights),
            *(f"{total.payoff.value:z.3f}", f"{total.cut:,}"),
        ]
        for total in totals
    ]
    return Table("Population", ["agent", "Nash %", "alpha-rank %", "payoff", "cut"], rows)


def remarks(matches: Sequence[MatchUp], elo: Mapping[str, Estimate], brief: bool) -> list[str]:
    """Return notes on circles, the Nash mixture and a bad fit of Elo, for two players.

    If `brief`, each note fits one line of the screen.
    """

    def name(whole: str) -> str:
        return shortened(whole, _MAX_NAME_IN_REMARK, elo) if brief else one_line(whole)

    circles = population.circles(matches)
    heading = f"One of {len(circles)} circles" if brief and len(circles) > 1 else "A circle"
    lines = [
        f"{heading}: {population.in_words([name(each) for each in circle])}."
        for circle in (circles[:1] if brief else circles)
    ]
    nash = population.mixtures(matches)["nash"]
    support = sorted((each for each in nash if nash[each]), key=lambda each: -nash[each])
    if brief and len(support) > 1:
        mixed = ", ".join(f"{name(each)} {nash[each]:.1%}" for each in support)
        lines.append(f"Nash mixture: {mixed}.")
    if misfit := population.elo_misfit(matches, elo):
        value, predicted = misfit.payoff.value, misfit.predicted
        who = f"{name(misfit.agent)} got {value:z.2f} from {name(misfit.against)}"
        lines.append(f"Elo fits badly: {who}, not {predicted:z.2f}.")
    return [_fitted(line) for line in lines] if brief else lines


def _fitted(line: str) -> str:
    """Cut a line at a word, to fit across the screen."""
    width = SCREEN_COLUMNS
    while display_width(line) > SCREEN_COLUMNS:
        line, width = textwrap.shorten(line, width, placeholder=" ..."), width - 1
    return line
