"""A run's rows: results.csv and results.json, look-ups in them, and the ranking that they give."""

import csv
import io
import json
import math
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from war_env.experiments.evaluation.measures.ranking import (
    MatchSummary,
    both_ways,
    is_round_robin,
    ranking,
    ranking_table,
)
from war_env.experiments.evaluation.stats.intervals import UNKNOWN, Estimate
from war_env.experiments.evaluation.stats.sums import OUTCOME_COLUMNS
from war_env.experiments.evaluation.tables import Table, json_ready
from war_env.experiments.runs.config.keys import CONFIG_FILE, Config
from war_env.experiments.runs.config.places import RUN
from war_env.experiments.runs.kinds.job import LEARNER, Row
from war_env.support import files
from war_env.support.rundir import RunDir

_NUMBER_OR_FLAG = re.compile(r"-?\d[\d.e -]*|true|false")
_RATES = ("win_rate", "loss_rate", "payoff")

FORMAT = 1
CSV_FILE, RESULTS_FILE, PAGE_FILE = "results.csv", "results.json", "report.html"
MAX_STORED_BYTES = 512 << 20
_KIND = "war-env results"
_COLUMNS = ("agent", "against", "seed", "measure", "value", "low", "high", "n")


def _cell(value: Any) -> str:
    if isinstance(value, float):
        # Eight decimals hide the last bits, in which versions of scipy may differ.
        return f"{round(value, 8) + 0.0:.12g}" if math.isfinite(value) else ""
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"  # otherwise a spreadsheet would take it for a formula
    return "" if value is None else str(value)


def config_text(folder: Path) -> str:
    return files.read_text(folder / CONFIG_FILE, MAX_STORED_BYTES)


def write_results(
    run: RunDir, config: Config, labels: list[dict[str, str]], rows: list[Row]
) -> None:
    """Write results.csv, and results.json, which adds the report's histograms and curves."""
    text = io.StringIO()
    table = csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_MINIMAL)
    table.writerow([*labels[0], *_COLUMNS])
    for row in rows:
        if not isinstance(row["value"], list):
            cells = [*labels[row["point"]].values(), *(row.get(column) for column in _COLUMNS)]
            table.writerow([_cell(cell).replace("\r", " ") for cell in cells])
    run.write(CSV_FILE, text.getvalue().encode())
    about = {"title": config.title, "description": config.description, "points": labels}
    # The config is kept with its results, since config.toml can be edited afterwards.
    about |= {"experiment": config.kind, "config": config_text(run.path)}
    stored = {"kind": _KIND, "format": FORMAT, **about, "rows": rows}
    run.write(RESULTS_FILE, json.dumps(json_ready(stored), separators=(",", ":")).encode())


def require_results(folder: Path) -> None:
    if not (folder / RESULTS_FILE).is_file():
        unfinished = (folder / RUN.marker).is_file()
        advice = f"finish it with: war run {folder}" if unfinished else "it is no run folder"
        raise ValueError(f"{folder} has no {RESULTS_FILE}; {advice}")


def read_results(folder: Path) -> dict[str, Any]:
    return files.read_versioned_json(folder / RESULTS_FILE, _KIND, FORMAT, MAX_STORED_BYTES)


def distinct(values: Iterable[Any]) -> list[Any]:
    """Return the values without repeats, in their order."""
    return list(dict.fromkeys(values))


def match_up_label(row: Row) -> str:
    return f"{row['agent']} v {row['against']}" if row["against"] else row["agent"]


class StoredResults:
    """The rows of results.json, indexed by measure and by point of the sweep."""

    def __init__(self, stored: dict[str, Any]) -> None:
        self.title, self.description = stored["title"], stored["description"]
        self.kind: str | None = stored.get("experiment")  # which release 0.1.0 did not store
        self.points: list[dict[str, str]] = stored["points"]
        self._rows: dict[tuple[str, int], list[Row]] = {}
        for row in stored["rows"]:
            self._rows.setdefault((row["measure"], row["point"]), []).append(row)

    def rows(self, measure: str, point: int | None = None) -> list[Row]:
        """Return a measure's rows at one point, or at all points."""
        points = range(len(self.points)) if point is None else [point]
        return [row for each in points for row in self._rows.get((measure, each), [])]

    def measures(self, point: int) -> list[str]:
        return [measure for measure, each in self._rows if each == point]

    def label(self, point: int, without: str = "") -> str:
        """Describe a point by its swept values. Numbers and flags get their key as well."""
        return ", ".join(
            f"{key} {value}" if _NUMBER_OR_FLAG.fullmatch(value) else value
            for key, value in self.points[point].items()
            if key != without
        )


def estimate_of(row: Row) -> Estimate:
    return Estimate(*(math.nan if row[part] is None else row[part] for part in Estimate._fields))


def summaries_at(results: StoredResults, point: int) -> list[MatchSummary]:
    """Return a summary for each agent and opponent at one point.

    The seeds of a method make one summary, with the sums of their games and the interquartile
    means of their win rates and payoffs.
    """
    found: dict[tuple[str, str], dict[str, Any]] = {}
    for measure in OUTCOME_COLUMNS:
        for row in results.rows(measure, point):
            own = found.setdefault((row["agent"], row["against"]), {})
            own[measure] = own.get(measure, 0) + row["value"]
    for measure in _RATES:
        singles = [row for row in results.rows(measure, point) if "seed" not in row]
        for row in singles + results.rows(f"{measure}_iqm", point):
            found.get((row["agent"], row["against"]), {})[measure] = estimate_of(row)
    summaries = [
        MatchSummary(
            *pair, sum(own[share] for share in OUTCOME_COLUMNS), **{"loss_rate": UNKNOWN, **own}
        )
        for pair, own in found.items()
        if own.keys() >= {*OUTCOME_COLUMNS, "win_rate", "payoff"}
    ]
    has_two_players = bool(results.rows("elo", point))
    return both_ways(summaries) if has_two_players and is_round_robin(found) else summaries


def overall_ranking(results: StoredResults) -> Table | None:
    """Rank the agents over all points. The agent trained at each point counts as its own."""
    summaries = []
    for point in range(len(results.points)):
        trained_name = {LEARNER: results.label(point) or LEARNER}
        for summary in summaries_at(results, point):
            summaries.append(summary._replace(agent=trained_name.get(summary.agent, summary.agent)))
    if not (totals := ranking(summaries)):
        return None
    table = ranking_table("Ranking", totals)
    return table.with_column("games", (f"{total.games:,}" for total in totals))
