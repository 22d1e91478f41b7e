"""report.html, a self-contained page, and the files of its plots and tables."""

import base64
import dataclasses
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jinja2

from war_env.experiments.evaluation.tables import Table, interval_text, percent_text
from war_env.experiments.evaluation.tasks.leaderboard import score_table, suite_table
from war_env.experiments.evaluation.tasks.published import REFERENCES, Entry
from war_env.experiments.evaluation.tasks.result import FLAG
from war_env.experiments.runs.kinds.job import Row
from war_env.experiments.runs.kinds.registry import KINDS
from war_env.experiments.runs.report.plots import draw_all
from war_env.experiments.runs.report.results import (
    PAGE_FILE,
    RESULTS_FILE,
    StoredResults,
    config_text,
    distinct,
    estimate_of,
    overall_ranking,
    read_results,
    summaries_at,
)
from war_env.experiments.runs.report.scores import entries_of, with_published
from war_env.support import checks
from war_env.support.rundir import RunDir

_MAX_ROWS = 2000
_MAX_LEADING_ROWS = 24  # of a table that stands before the plots
_MAX_NAMED_OPPONENTS = 3
_UNIT_SCALE_MEASURES = ("payoff", "probability", "best_score", "nash", "alpha_rank")


def write_page(run: RunDir, vector: bool) -> Path:
    """Write report.html, plots/ and tables/. With `vector`, plots also come as SVG and PDF."""
    folder, stored = run.path, read_results(run.path)
    try:
        results = StoredResults(stored)
        tables = page_tables(results)
        plots = draw_all(results, vector)
    except (KeyError, TypeError, IndexError, AttributeError) as error:
        raise ValueError(f"{folder / RESULTS_FILE} is damaged ({error!r})") from None
    sections: dict[str, list[dict[str, str]]] = {}
    for plot in plots:
        for suffix, data in plot.files.items():
            run.write(f"plots/{plot.name}.{suffix}", data)
        image = {"alt": plot.description, "data": base64.b64encode(plot.files["png"]).decode()}
        sections.setdefault(plot.section, []).append(image)
    for table in (each.table for each in tables):
        name = "_".join(re.findall("[a-z0-9]+", table.title.lower()))
        run.write(f"tables/{name}.tex", table.to_latex().encode())
    source = (Path(__file__).parent / "page.html").read_text()
    template = jinja2.Template(source, autoescape=True)
    config = stored.get("config") or config_text(folder)
    page = template.render(results=results, tables=tables, sections=sections, config=config)
    run.write(PAGE_FILE, checks.printable(page).encode())
    return folder / PAGE_FILE


class PageTable(NamedTuple):
    """A table and how the page shows it."""

    table: Table
    left_out: int = 0  # rows that only results.csv has
    leads: bool = False  # whether it stands before the plots
    note: str = ""


def _cell(row: Row | None) -> str:
    if row is None or row["value"] is None:
        return ""
    if isinstance(row["value"], str):
        return row["value"]
    if row["measure"].startswith("exploitability"):
        is_exact = row.get("low") is None
        return f"{row['value']:.6f}" if is_exact else interval_text(estimate_of(row), "z.4f")
    if isinstance(row["value"], int):
        return f"{row['value']:,}"
    if "rate" in row["measure"]:
        return percent_text(estimate_of(row))
    is_small = any(word in row["measure"] for word in _UNIT_SCALE_MEASURES)
    return interval_text(estimate_of(row), "z.3f" if is_small else ",.1f")


def _table(results: StoredResults, title: str, unit: str, measures: Sequence[str]) -> PageTable:
    """Build a table with a column for each measure, and a line for each row of the first."""

    def key(row: Row) -> tuple[Any, ...]:
        return row["point"], row["agent"], row["against"], row.get("seed", "")

    method_names = {(row["point"], row["agent"]): row["value"] for row in results.rows("method")}

    def name_in(row: Row, column: str) -> str:
        name = str(row.get(column, ""))
        return method_names.get((row["point"], name), name) if column == "agent" else name

    leading = results.rows(measures[0])
    measures = [measure for measure in measures if results.rows(measure)]
    found = {(key(row), measure): row for measure in measures for row in results.rows(measure)}
    names = [
        n for n in ("agent", "against", "seed") if any(row.get(n, "") != "" for row in leading)
    ]
    # Text columns come first, then the sample size `n`, then the numbers.
    texts = [measure for measure in measures if isinstance(results.rows(measure)[0]["value"], str)]
    measures = measures[len(texts) :]
    header = [*results.points[0], *names, *(text.replace("_", " ") for text in texts)]
    if unit:
        header.append(unit)
    header += [measure.replace("_", " ").replace("rate", "%") for measure in measures]
    lines = [
        [
            *results.points[row["point"]].values(),
            *(name_in(row, column) for column in names),
            *(_cell(found.get((key(row), text))) for text in texts),
            *([f"{row['n']:,}"] if unit else []),
            *(_cell(found.get((key(row), measure))) for measure in measures),
        ]
        for row in leading[:_MAX_ROWS]
    ]
    text_columns = len(results.points[0]) + len(names) + len(texts)
    return PageTable(Table(title, header, lines, text_columns), len(leading) - len(lines))


def _ranking_scope(results: StoredResults) -> str:
    """Say which opponents and points the ranking averages over."""
    summaries, points = summaries_at(results, 0), len(results.points)
    names = distinct(summary.against for summary in summaries)
    is_own_field = {*names} == {summary.agent for summary in summaries}
    against = (
        "the field" if is_own_field or len(names) > _MAX_NAMED_OPPONENTS else " and ".join(names)
    )
    return f"against {against}" + (f", over the sweep's {points} points" if points > 1 else "")


def _score_tables(own: list[Entry]) -> list[PageTable]:
    """Return the table of all tasks, and one for each. The first has the published methods of the
    run's own tracks at every budget, since the best of them may have trained for fewer steps."""
    by_task, tracks = with_published(own), {entry.track for entry in own}
    rivals = [
        entry
        for entries in by_task.values()
        for entry in entries
        if entry.track in tracks or entry.role in REFERENCES
    ]
    is_one = len(by_task) == 1
    note = f"Flagged means that {FLAG}." if any(entry.flagged for entry in own) else ""
    tables = [PageTable(suite_table("Scores", rivals), leads=not is_one, note=note)]
    for task, entries in by_task.items():
        table = score_table(f"Scores on {task}", entries, detailed=True)
        tables.append(PageTable(table, leads=is_one, note=note))
    return tables


def page_tables(results: StoredResults) -> list[PageTable]:
    """Return the tables that the kind of experiment names, except those without rows.

    The results of 0.1.0 name no kind, so they get the kind that fills the most tables.
    """
    jobs = [KINDS[name].job for name in ([results.kind] if results.kind else KINDS)]
    filled = {job: [own for own in job.tables if results.rows(own.measures[0])] for job in jobs}
    job = max(filled, key=lambda job: len(filled[job]))
    tables = [_table(results, *table) for table in filled[job]]
    if entries := entries_of(results):
        return [*_score_tables(entries), *tables]
    if job.ranks and (ranking := overall_ranking(results)):
        best = dataclasses.replace(ranking, rows=ranking.rows[:_MAX_LEADING_ROWS])
        if len(ranking.rows) > _MAX_LEADING_ROWS:
            tables.insert(0, PageTable(dataclasses.replace(ranking, title="The whole ranking")))
        return [PageTable(best, leads=True, note=_ranking_scope(results)), *tables]
    if tables and len(tables[0].table.rows) <= _MAX_LEADING_ROWS:
        tables[0] = tables[0]._replace(leads=True)
    return tables
