"""Rewrites the generated tables and the pictures of docs/. It needs the `test` extra.

It takes half an hour and 12 GB. The runs are kept in runs/docs; delete that to measure anew.
"""

import itertools
import json
import re
import shutil
from pathlib import Path

import gymnasium
import pandas
from PIL import Image

import war_env
from war_env import agents, casino, experiments
from war_env.agents.network.network import SHIPPED
from war_env.agents.training.config import Training
from war_env.observation import layout

DOCS = Path(__file__).parent
RUNS = DOCS.parent / "runs" / "docs"
PLOTS = {
    "deck_size": "sweep_win_rate_0",
    "memory": "learning_curves",
    "prisoners": "win_rates_0",
    "endless": "periods_0",
    "house_rules": "sweep_win_rate_0",
    "secrecy": "sweep_win_rate_0",
    "secrecy_small": "sweep_exploitability_0",
}


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def fill(page, name, text):
    """Replace what stands between `<!-- name -->` and `<!-- end -->`."""
    before, _, after = re.split(
        f"(?s)<!-- {name} -->(.*?)<!-- end -->", (DOCS / page).read_text(), maxsplit=1
    )
    (DOCS / page).write_text(f"{before}<!-- {name} -->\n\n{text}\n\n<!-- end -->{after}")


SCALES = {None: "", 1: "", 4: "suits", 13: "ranks", 52: "deck size", 2: "players", 16: "16"}


def index_table(fields):
    rows = [
        [
            f"{span.start}-{span.stop - 1}" if field.shape else span.start,
            f"`{field.name}`",
            " x ".join(map(str, field.shape)),
            SCALES[field.unit],
            field.meaning,
        ]
        for field, span in fields.items()
    ]
    return table(["index", "field", "shape", "scale", "meaning"], rows)


def reference_tables():
    """Those that follow from the code, by page and name. A test holds the pages to them."""
    classic = layout(war_env.rules(), "counting").fields
    yield "observation.md", "classic fields", index_table(classic)
    yield "observation.md", "cards fields", index_table(layout(war_env.rules(), "cards").fields)
    others = {}
    for fullest in (
        war_env.rules(prisoners=True, winnings="reshuffle"),
        war_env.rules("secret", at_limit="most_cards"),
    ):
        for previous, field in itertools.pairwise(layout(fullest, "counting", 1).fields):
            if field not in classic:
                row = [f"`{field.name}`", f"`{previous.name}`", SCALES[field.unit], field.meaning]
                others.setdefault(field, row)
    header = ["field", "follows", "scale", "meaning"]
    yield "observation.md", "other fields", table(header, others.values())
    yield (
        "training.md",
        "training settings",
        table(
            ["setting", "default", "meaning"],
            [
                [f"`{name}`", f"`{json.dumps(field.default)}`", field.description]
                for name, field in Training.model_fields.items()
            ],
        ),
    )
    stored = (json.loads(path.read_text()) for path in sorted(SHIPPED.glob("*/agent.json")))
    commands = "\n".join(agent["training"]["command"] for agent in stored)
    yield "training.md", "training commands", f"```sh\n{commands}\n```"


def run(study, name=None, **overrides):
    """A study's measures, one row for each match-up, as `frame["value", "win_rate"]`."""
    print(f"running {name or study}", flush=True)
    results = experiments.run(study, RUNS / (name or study), overrides=overrides)
    if study in PLOTS:
        shutil.copy(
            results.parent / "plots" / f"{PLOTS[study]}.png", DOCS / "images" / f"{study}.png"
        )
    rows = pandas.read_csv(results, dtype={"seed": str}).fillna({"seed": "", "against": ""})
    keys = list(rows.columns[: rows.columns.get_loc("measure")])
    return rows.pivot_table(["value", "low", "high"], keys, "measure", sort=False)


def percent(row, measure="win_rate"):
    value, low, high = (100 * row[part, measure] for part in ("value", "low", "high"))
    return f"{value:.1f} ({low:.1f}-{high:.1f})"


def wins(row):
    cut = row["value", "cut"]
    return percent(row) + (f" [{cut:,.0f}]" if cut else "")


def grid(frame, down, across, cell):
    cells = frame.apply(cell, axis=1).reset_index(name="cell")
    found = {(row[down], row[across]): row["cell"] for _, row in cells.iterrows()}
    columns, lines = cells[across].unique(), cells[down].unique()
    return table([down, *columns], [[a, *(found[a, b] for b in columns)] for a in lines])


def played(frame):
    return frame.dropna(subset=[("value", "wins")])


def strength_tables():
    frame = played(run("tournament"))
    presets = list(frame.index.unique("preset"))
    for against in ("random", "counter"):
        own = frame.xs(against, level="against")
        parts = (own.loc[presets[start : start + 4]] for start in range(0, len(presets), 4))
        yield "strength.md", against, "\n\n".join(grid(p, "agent", "preset", wins) for p in parts)
    frame = played(run("tournament", "trained", games=10_000, agents=["trained", "counter"]))
    frame = frame.drop(["bettelmann", "tod_und_leben"], level="preset")
    frame = frame.rename(lambda name: f"against {name}", level="against")
    yield (
        "strength.md",
        "trained",
        grid(frame.xs("trained", level="agent"), "preset", "against", wins),
    )


def study_tables():
    frame = played(run("deck_size")).rename(lambda ranks: 4 * ranks, level="ranks")
    frame = frame.rename_axis(index={"ranks": "cards"})
    some = frame.index.isin(
        ["counter", "counter:memory=10", "counter:memory=4", "high_first", "random"], "agent"
    )
    yield "studies.md", "deck_size", grid(frame[some], "cards", "agent", wins)

    frame = run("memory")
    cuts = frame["value", "cut"].groupby(["case", "against"]).sum()

    def over_seeds(row):
        cut = cuts[row.name[0], row.name[2]]
        return percent(row, "win_rate_iqm") + (f" [{cut:,.0f}]" if cut else "")

    yield "studies.md", "memory", grid(frame.xs("", level="seed"), "case", "against", over_seeds)
    yield "studies.md", "prisoners", grid(played(run("prisoners")), "agent", "against", wins)

    def never_ends(row):
        period = row["value", "period_median"]
        return percent(row, "cut_rate") + (f"; {period:,.0f}" if period > 0 else "")

    yield "studies.md", "endless", grid(played(run("endless")), "agent", "against", never_ends)

    def length_or_skill(row):
        value, low, high = (row[part, "battles"] for part in ("value", "low", "high"))
        return f"{value:.1f} ({low:.1f}-{high:.1f})" if row.name[1] == "random" else wins(row)

    text = grid(played(run("house_rules")), "case", "agent", length_or_skill)
    yield "studies.md", "house_rules", text.replace("| random |", "| battles |", 1)


def secrecy_tables():
    frame = played(run("secrecy"))
    for against in ("random", "counter"):
        own = frame.xs(against, level="against")
        yield "studies.md", f"secrecy {against}", grid(own, "agent", "case", wins)

    frame = run("secrecy_small")["value"].rename_axis(index={"max_battles": "battles"})
    exploitable = frame.loc["secret order"].dropna(subset="exploitability")
    text = grid(exploitable, "battles", "agent", lambda row: f"{row['exploitability']:.4f}")
    yield "studies.md", "secrecy exploitability", text

    def shares(measure):
        return (100 * frame[measure].dropna()).map("{:.0f}".format).reset_index(name="share")

    both = shares("mixing_rate").assign(against="decisions mixed"), shares("high_first_rate")
    pairs = pandas.concat(both).groupby(["battles", "against"], sort=False)["share"].agg(" / ".join)
    text = grid(pairs.to_frame(), "battles", "against", lambda row: row["share"])
    yield "studies.md", "secrecy mixing", text


def solver_tables():
    rows = []
    for ranks, suits in ((3, 2), (4, 2), (3, 3), (3, 4), (5, 2), (4, 3), (6, 2), (4, 4)):
        deck = agents.solve(war_env.rules(ranks=ranks, suits=suits))
        counts = (deck.positions, deck.deals, deck.won, deck.drawn, deck.longest_win)
        decisive = f"{deck.decisive / deck.decisions:.1%}"
        rows.append([f"{ranks} x {suits}", *(f"{count:,}" for count in counts), decisive])
    header = ["ranks x suits", "positions", "deals", "won by each seat", "drawn or endless"]
    yield "solving.md", "decks", table([*header, "longest win", "decisions that matter"], rows)
    names = ["exact", "trained", "counter", "high_first", "own_first", "low_first", "random"]
    values = [f"{agents.exploitability('mini', name):.6f}" for name in names]
    yield "solving.md", "exploitability", table([f"`{name}`" for name in names], [values])


def pictures():
    for preset, battles in (("three_cards", 40), ("prisoners", 12)):
        env, counter = war_env.env(preset, render_mode="rgb_array"), agents.load("counter")
        env.reset(seed=1)
        while env.game.battles < battles or len(env.game.pot) < 6:
            env.step(counter.decide(env.game))
        Image.fromarray(env.render()).save(DOCS / "images" / f"{preset}_env.png", optimize=True)
    env = gymnasium.make("war/Casino-v0", render_mode="rgb_array")
    (observation, info), reward = env.reset(seed=1), 0
    while info["hands"] < 40 or reward != -2:
        observation, reward, _, _, info = env.step(casino.AlwaysWar().act(observation))
    Image.fromarray(env.render()).save(DOCS / "images" / "casino_env.png", optimize=True)


if __name__ == "__main__":
    pictures()
    for tables in (reference_tables, strength_tables, study_tables, secrecy_tables, solver_tables):
        for entry in tables():
            fill(*entry)
