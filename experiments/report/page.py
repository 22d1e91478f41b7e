"""report.html, one page that needs no other file, and the files of its plots and tables."""

import base64
import dataclasses
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jinja2

from war_env.experiments.kinds import KINDS
from war_env.experiments.kinds.job import Row
from war_env.experiments.report.files import PAGE_FILE, RESULTS_FILE, config_text, read_results
from war_env.experiments.report.plots import draw_all
from war_env.experiments.report.results import (
    StoredResults,
    distinct,
    estimate_of,
    overall_ranking,
    records_at,
)
from war_env.experiments.tables import Table, interval_text, percent_text
from war_env.support import checks
from war_env.support.rundir import RunDir

_MOST_ROWS = 2000
_MOST_LEADING = 24  # rows of a table that stands before the pictures
_MOST_NAMED = 3
_AT_MOST_1 = ("payoff", "probability", "best_score", "nash", "alpha_rank")


def write_page(run: RunDir, vector: bool) -> Path:
    folder, stored = run.path, read_results(run.path)
    try:
        results = StoredResults(stored)
        tables = tables_of(results, stored.get("experiment"))
        plots = draw_all(results, vector)
    except (KeyError, TypeError, IndexError, AttributeError) as error:
        raise ValueError(f"{folder / RESULTS_FILE} is damaged ({error!r})") from None
    sections: dict[str, list[dict[str, str]]] = {}
    for plot in plots:
        for suffix, data in plot.files.items():
            run.write(f"plots/{plot.name}.{suffix}", data)
        image = {"alt": plot.description, "data": base64.b64encode(plot.files["png"]).decode()}
        sections.setdefault(plot.section, []).append(image)
    for table, *_ in tables:
        name = "_".join(re.findall("[a-z0-9]+", table.title.lower()))
        run.write(f"tables/{name}.tex", table.to_latex().encode())
    source = (Path(__file__).parent / "page.html").read_text()
    template = jinja2.Template(source, autoescape=True)
    config = stored.get("config") or config_text(folder)
    page = template.render(results=results, tables=tables, sections=sections, config=config)
    run.write(PAGE_FILE, checks.printable(page).encode())
    return folder / PAGE_FILE


class Shown(NamedTuple):
    table: Table
    left_out: int  # rows
    leads: bool
    note: str = ""


def _cell(row: Row | None) -> str:
    if row is None or row["value"] is None:
        return ""
    if isinstance(row["value"], str):
        return row["value"]
    if row["measure"].startswith("exploitability"):
        return f"{row['value']:.6f}"
    if isinstance(row["value"], int):
        return f"{row['value']:,}"
    if "rate" in row["measure"]:
        return percent_text(estimate_of(row))
    is_small = any(word in row["measure"] for word in _AT_MOST_1)
    return interval_text(estimate_of(row), "z.3f" if is_small else ",.1f")


def _table(results: StoredResults, title: str, unit: str, measures: Sequence[str]) -> Shown:
    def key(row: Row) -> tuple[Any, ...]:
        return row["point"], row["agent"], row["against"], row.get("seed", "")

    leading = results.rows(measures[0])
    measures = [measure for measure in measures if results.rows(measure)]
    found = {(key(row), measure): row for measure in measures for row in results.rows(measure)}
    names = [
        n for n in ("agent", "against", "seed") if any(row.get(n, "") != "" for row in leading)
    ]
    # Text comes first, and `n` stands beside the numbers that it counts.
    texts = [measure for measure in measures if isinstance(results.rows(measure)[0]["value"], str)]
    measures = measures[len(texts) :]
    header = [*results.points[0], *names, *(text.replace("_", " ") for text in texts)]
    header += [unit] * bool(unit)
    header += [measure.replace("_", " ").replace("rate", "%") for measure in measures]
    lines = [
        [
            *results.points[row["point"]].values(),
            *(str(row.get(name, "")) for name in names),
            *(_cell(found.get((key(row), text))) for text in texts),
            *([f"{row['n']:,}"] if unit else []),
            *(_cell(found.get((key(row), measure))) for measure in measures),
        ]
        for row in leading[:_MOST_ROWS]
    ]
    words = len(results.points[0]) + len(names) + len(texts)
    return Shown(Table(title, header, lines, words), len(leading) - len(lines), False)


def _scope(results: StoredResults) -> str:
    """What a ranking is the mean of."""
    records, points = records_at(results, 0), len(results.points)
    names = distinct(record.against for record in records)
    is_own_field = {*names} == {record.agent for record in records}
    against = "the field" if is_own_field or len(names) > _MOST_NAMED else " and ".join(names)
    return f"against {against}" + f", over the sweep's {points} points" * (points > 1)


def tables_of(results: StoredResults, kind: str | None) -> list[Shown]:
    """Those that have rows. The results of 0.1.0 name no kind, so theirs is the one that fits."""
    jobs = [KINDS[name].job for name in ([kind] if kind else KINDS)]
    filled = {job: [own for own in job.tables if results.rows(own.measures[0])] for job in jobs}
    job = max(filled, key=lambda job: len(filled[job]))
    tables = [_table(results, *table) for table in filled[job]]
    if job.ranks and (ranking := overall_ranking(results)):
        best, more = ranking.rows[:_MOST_LEADING], len(ranking.rows) > _MOST_LEADING
        whole = [Shown(dataclasses.replace(ranking, title="The whole ranking"), 0, False)] * more
        return [
            Shown(dataclasses.replace(ranking, rows=best), 0, True, _scope(results)),
            *whole,
            *tables,
        ]
    if tables and len(tables[0].table.rows) <= _MOST_LEADING:
        tables[0] = tables[0]._replace(leads=True)
    return tables
