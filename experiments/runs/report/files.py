"""results.csv and results.json: a run's rows, for other programs and for the report."""

import csv
import io
import json
import math
from pathlib import Path
from typing import Any

from war_env.experiments.evaluation.tables import json_ready
from war_env.experiments.runs.config.keys import CONFIG_FILE, Config
from war_env.experiments.runs.config.places import RUN
from war_env.experiments.runs.kinds.job import Row
from war_env.support import files
from war_env.support.rundir import RunDir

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
