"""report.html: one page that needs no other file."""

import base64
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2

from war_env.experiments.kinds import KINDS
from war_env.experiments.kinds.job import Row, Table
from war_env.experiments.report.files import PAGE_FILE, RESULTS_FILE, config_text, read_results
from war_env.experiments.report.plots import draw_all
from war_env.experiments.report.results import StoredResults
from war_env.experiments.stats.intervals import Estimate
from war_env.experiments.tables import interval_text, percent_text
from war_env.support import checks, files

_MOST_ROWS = 2000
_OPEN_ROWS = 40
_AT_MOST_1 = ("payoff", "probability", "score", "nash", "alpha_rank")


def _cell(row: Row | None) -> str:
    if row is None or row["value"] is None:
        return ""
    if isinstance(row["value"], str):
        return row["value"]
    if row["measure"].startswith("exploitability"):
        return f"{row['value']:.6f}"
    if isinstance(row["value"], int):
        return f"{row['value']:,}"
    estimate = Estimate(*(math.nan if row[k] is None else row[k] for k in Estimate._fields))
    if "rate" in row["measure"]:
        return percent_text(estimate)
    is_small = any(word in row["measure"] for word in _AT_MOST_1)
    return interval_text(estimate, ".3f" if is_small else ",.1f")


def _table(
    results: StoredResults, title: str, unit: str, measures: Sequence[str]
) -> dict[str, Any]:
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
            *(row[name] for name in names),
            *(_cell(found.get((key(row), text))) for text in texts),
            *([f"{row['n']:,}"] if unit else []),
            *(_cell(found.get((key(row), measure))) for measure in measures),
        ]
        for row in leading[:_MOST_ROWS]
    ]
    return {
        "title": title,
        "header": header,
        "lines": lines,
        "words": len(results.points[0]) + len(names) + len(texts),
        "left_out": len(leading) - len(lines),
        "open": len(lines) <= _OPEN_ROWS,
    }


def _tables(results: StoredResults, kind: str | None) -> list[Table]:
    """Those that have rows. The results of 0.1.0 name no kind, so theirs is the one that fits."""
    jobs = [KINDS[name].job for name in ([kind] if kind else KINDS)]
    filled = ([table for table in job.tables if results.rows(table.measures[0])] for job in jobs)
    return max(filled, key=len)


def write_page(folder: Path) -> Path:
    stored = read_results(folder)
    try:
        results = StoredResults(stored)
        tables = [_table(results, *table) for table in _tables(results, stored.get("experiment"))]
        plots = draw_all(results)
    except (KeyError, TypeError, IndexError, AttributeError) as error:
        raise ValueError(f"{folder / RESULTS_FILE} is damaged ({error!r})") from None
    sections: dict[str, list[dict[str, str]]] = {}
    for section, name, description, png in plots:
        (folder / "plots").mkdir(exist_ok=True)
        with files.atomic(folder / "plots" / f"{name}.png") as file:
            file.write(png)
        image = {"alt": description, "data": base64.b64encode(png).decode()}
        sections.setdefault(section, []).append(image)
    source = (Path(__file__).parent / "page.html").read_text()
    template = jinja2.Template(source, autoescape=True)
    config = stored.get("config") or config_text(folder)
    page = template.render(results=results, tables=tables, sections=sections, config=config)
    files.write_text(folder / PAGE_FILE, checks.printable(page))
    return folder / PAGE_FILE
