"""A round robin as tables: a ranking and a matrix that fit one screen, and the long lists."""

import dataclasses
import textwrap
from collections.abc import Mapping, Sequence

from war_env.experiments.measures import population
from war_env.experiments.measures.match_up import MatchUp
from war_env.experiments.measures.ranking import Record
from war_env.experiments.stats.intervals import Estimate
from war_env.experiments.stats.sums import SHARES
from war_env.experiments.tables import (
    Table,
    display_width,
    interval_text,
    one_line,
    percent_text,
    shortened,
)

LINES, COLUMNS = 36, 100
HEAD = 4  # lines of a table besides its rows: a blank one, its title, its header and a rule
_LEAST_NAME, _MOST_NAME_IN_A_NOTE = 14, 24


def with_elo(table: Table, elo: Mapping[str, Estimate]) -> Table:
    if len(elo) < 3:
        return table
    return table.with_column("Elo (95%)", (interval_text(elo[row[1]], ".0f") for row in table.rows))


def fitted_ranking(table: Table, elo: Mapping[str, Estimate]) -> Table:
    """The ratings give the same order, so they make way for long names."""
    rated = with_elo(table, elo)
    return rated if rated.width <= COLUMNS else narrowed(table)


def matrix(
    records: Sequence[Record], totals: Sequence[Record], across: int, in_full: bool
) -> Table:
    """Each agent against the best `across`. `in_full` it has names, counts and every payoff."""
    names = [total.agent for total in totals[:across]]
    title = "Won-lost-cut against each, in games, and the payoff"
    header = names
    if not in_full:
        title = "Won-lost-cut against each number, in percent, and the payoff against all"
        header = [*(str(place + 1) for place in range(across)), "payoff"]
    cells = {(r.agent, r.against): _in_games(r) if in_full else r.in_percent() for r in records}
    rows = [
        [str(place), total.agent, *(cells.get((total.agent, name), "") for name in names)]
        + [f"{total.payoff.value:z.2f}"] * (not in_full)
        for place, total in enumerate(totals, 1)
    ]
    table = Table(title, ["", "agent", *header], rows, 2)
    return table if in_full or table.width <= COLUMNS else dataclasses.replace(table, gap=1)


def _in_games(record: Record) -> str:
    return f"{record.wins:,}-{record.losses:,}-{record.cut:,} {record.payoff.value:+z.3f}"


def whole_matrix(records: Sequence[Record], totals: Sequence[Record]) -> Table:
    full = matrix(records, totals, len(totals), True)
    return full if full.width <= COLUMNS else matrix(records, totals, len(totals), False)


def fitted_matrix(records: Sequence[Record], totals: Sequence[Record], lines: int) -> Table:
    """With as many of the best agents as fit into so many lines, and across the screen."""
    table, across = whole_matrix(records, totals), len(totals)
    while (table := narrowed(table)).width > COLUMNS:
        table = matrix(records, totals, across := across - 1, False)
    rows = table.rows[: lines - HEAD]
    cropped = f" (the best {len(rows)} by {across})" * (min(len(rows), across) < len(totals))
    return dataclasses.replace(table, title=table.title + cropped, rows=rows)


def narrowed(table: Table) -> Table:
    """With the agents' names shortened, as far as the screen needs and they can bear."""
    names = [row[1] for row in table.rows]
    room = max(max(map(display_width, names)) + COLUMNS - table.width, _LEAST_NAME)
    rows = [[row[0], shortened(row[1], room, names), *row[2:]] for row in table.rows]
    return dataclasses.replace(table, rows=rows)


def match_up_table(matches: Sequence[MatchUp]) -> Table:
    header = ["agent", "against", *SHARES, "win % (95%)", "payoff (95%)", "battles"]
    rows = [
        [
            *(match.agent, match.against),
            *(f"{getattr(match, column):,}" for column in SHARES),
            percent_text(match.win_rate),
            interval_text(match.payoff, "z.3f"),
            f"{match.battles.value:,.0f}" if match.finished else "",
        ]
        for match in matches
    ]
    return Table("Match-ups", header, rows, 2)


def population_table(matches: Sequence[MatchUp], totals: Sequence[Record]) -> Table:
    weights = population.mixtures(matches).values()
    rows = [
        [
            total.agent,
            *(f"{100 * each[total.agent]:.1f}" for each in weights),
            *(f"{total.payoff.value:z.3f}", f"{total.cut:,}"),
        ]
        for total in totals
    ]
    return Table("Population", ["agent", "Nash %", "alpha-rank %", "payoff", "cut"], rows, 1)


def remarks(matches: Sequence[MatchUp], elo: Mapping[str, Estimate], brief: bool) -> list[str]:
    """What a ranking of two-player match-ups hides. If `brief`, each is one line of the screen."""

    def name(whole: str) -> str:
        return shortened(whole, _MOST_NAME_IN_A_NOTE, elo) if brief else one_line(whole)

    circles = population.circles(matches)
    lines = [
        f"A circle: {population.in_words([name(each) for each in circle])}."
        for circle in circles[: 1 if brief else None]
    ]
    if brief and len(circles) > 1:
        lines[0] = lines[0].replace("A circle", f"One of {len(circles)} circles", 1)
    nash = sorted(population.mixtures(matches)["nash"].items(), key=lambda entry: -entry[1])
    if brief and nash[1][1]:
        mixed = ", ".join(f"{name(each)} {weight:.1%}" for each, weight in nash if weight)
        lines.append(f"Nash mixture: {mixed}.")
    if misfit := population.elo_misfit(matches, elo):
        value, predicted = misfit.payoff.value, misfit.predicted
        who = f"{name(misfit.agent)} got {value:z.2f} from {name(misfit.against)}"
        lines.append(f"Elo fits badly: {who}, not {predicted:z.2f}.")
    return [_fitted(line) for line in lines] if brief else lines


def _fitted(line: str) -> str:
    """Cut at a word, to fit across the screen."""
    width = COLUMNS
    while display_width(line) > COLUMNS:
        line, width = textwrap.shorten(line, width, placeholder=" ..."), width - 1
    return line
