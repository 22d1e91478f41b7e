"""Runs a shipped config, and turns its results into cells and grids."""

import shutil

import pandas

from war_env import experiments
from war_env.experiments.runs.report.results import (
    StoredResults,
    read_results,
)

from .pages import DOCS, table

RUNS = DOCS.parent / "runs" / "docs"
FRESH_SEED = 16_000  # no agent or ladder was tuned on its deals, and no task has them
NAMES = ("agent", "against", "seed")
CUT_GAMES = "The next table counts the cut games, which count as not won. Other rows had none."
PLOTS = {
    "deck_size": "stakes",
    "memory": "learning_curves",
    "prisoners": "win_rates_0",
    "endless": "periods_0",
    "house_rules": "sweep_win_rate_0",
    "secrecy": "sweep_win_rate_0",
    "secrecy_small": "sweep_exploitability_0",
}


def run(study, name=None, **overrides):
    """A study's measures, one row for each match-up, as `frame["value", "win_rate"]`."""
    print(f"running {name or study}", flush=True)
    results = experiments.run(study, RUNS / (name or study), overrides=overrides)
    if study in PLOTS:
        shutil.copy(
            results.parent / "plots" / f"{PLOTS[study]}.png", DOCS / "images" / f"{study}.png"
        )
    rows = pandas.read_csv(results, dtype={"seed": str}).fillna(dict.fromkeys(NAMES, ""))
    rows["value"] = pandas.to_numeric(rows["value"], errors="coerce")  # some are words
    keys = list(rows.columns[: rows.columns.get_loc("measure")])
    return rows.pivot_table(["value", "low", "high"], keys, "measure", sort=False)


def percent(row, measure="win_rate"):
    value, low, high = (100 * row[part, measure] for part in ("value", "low", "high"))
    return f"{value:.1f} ({low:.1f}-{high:.1f})"


def grid(frame, down, across, cell):
    cells = frame.apply(cell, axis=1).reset_index(name="cell")
    found = {(row[down], row[across]): row["cell"] for _, row in cells.iterrows()}
    columns, lines = cells[across].unique(), cells[down].unique()
    return table([down, *columns], [[a, *(found.get((a, b), "") for b in columns)] for a in lines])


def win_rates(frame, down, across, over=""):
    """A grid of the games won, and below it one of the cut games, for the lines that have any."""
    parts = [grid(frame, down, across, lambda row: percent(row, f"win_rate{over}"))]
    with_cuts = frame[frame["value", "cut"].groupby(down).transform("any")]
    if len(with_cuts):
        parts.append(CUT_GAMES)
        parts.append(grid(with_cuts, down, across, lambda row: f"{row['value', 'cut']:,.0f}"))
    return "\n\n".join(parts)


def payoff(row, over=""):
    return f"{row['value', f'payoff{over}']:+z.2f}"


def outcomes(frame, *keys, over=""):
    """A line for each match-up, named by the `keys`, with a column for each of its figures."""
    rows = [
        [*names, percent(row, f"win_rate{over}"), payoff(row, over), f"{row['value', 'cut']:,.0f}"]
        for names, (_, row) in zip(
            frame.index.to_frame()[list(keys)].to_numpy(), frame.iterrows(), strict=True
        )
    ]
    return table([*keys, "games won, %", "payoff", "cut games"], rows)


def played(frame):
    return frame.dropna(subset=[("value", "wins")])


def by_opponent(frame, down, over=""):
    frame = frame.rename(lambda name: f"against {name}", level="against")
    return win_rates(frame, down, "against", over)


def stored_run(study, name=None, **overrides):
    results = experiments.run(study, RUNS / (name or study), overrides=overrides)
    return StoredResults(read_results(results.parent))
