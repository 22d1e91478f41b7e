"""The tables that follow from the code, or are copied from another page."""

import itertools
import json

import war_env
from war_env.agents.master import storage
from war_env.agents.networks.network import SHIPPED
from war_env.agents.training.config import TRAINERS, Training
from war_env.observation import layout

from .pages import DOCS, table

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
        war_env.rules("secret", prisoners=True, at_limit="most_cards", split="colours"),
        war_env.rules(winnings="reshuffle"),
    ):
        for previous, field in itertools.pairwise(layout(fullest, "counting", 1).fields):
            if field not in classic:
                row = [f"`{field.name}`", f"`{previous.name}`", SCALES[field.unit], field.meaning]
                others.setdefault(field, row)
    header = ["field", "follows", "scale", "meaning"]
    yield "observation.md", "other fields", table(header, others.values())
    rows, fast = [], TRAINERS["fast_ppo"]
    for name, field in Training.model_fields.items():
        own = f"`{json.dumps(fast[name])}`" if name in fast else ""
        rows.append([f"`{name}`", f"`{json.dumps(field.default)}`", own, field.description])
    header = ["setting", "default", "`fast_ppo`'s default, if it differs", "meaning"]
    yield "training.md", "training settings", table(header, rows)
    stored = (json.loads(path.read_text()) for path in sorted(SHIPPED.glob("*/agent.json")))
    commands = "\n".join(agent["training"]["command"] for agent in stored)
    yield "training.md", "training commands", f"```sh\n{commands}\n```"
    made = (storage.of_preset(name) for name, own in war_env.PRESETS.items() if own.has_decisions)
    commands = "\n".join(dict.fromkeys(line for own in made for line in own.commands))
    yield "training.md", "iterating commands", f"```sh\n{commands}\n```"


# The README's name for a row of benchmarks.md, how that row begins, its unit, and its peer.
HEADLINE_SPEEDS = (
    ("Simulating whole games", "`classic` | `random`", "battles", "a C program for this variant"),
    ("The PettingZoo env", "PettingZoo's AEC env", "steps", "PettingZoo's `tictactoe_v3`"),
    ("The Gymnasium env", "Gymnasium's env", "steps", "Gymnasium's `CartPole-v1`"),
    ("The vector env, with 1,024 games", "the defaults", "steps", "PettingZoo's `tictactoe_v3`"),
    ("The JAX env, with 1,024 games", "`classic` in JAX", "steps", "Pgx's `leduc_holdem`"),
    ("Training with `fast_ppo`", "a 64 x 64 `mlp` on one core", "steps", "SB3's MaskablePPO"),
)


def speeds_tables():
    """The README's speeds are copied from the page that gives their method."""
    lines, rows = (DOCS / "benchmarks.md").read_text().splitlines(), []
    for name, start, unit, peer in HEADLINE_SPEEDS:
        line = next(own for own in lines if own.startswith(f"| {start} | "))
        speed, *_, ratio = line.removeprefix(f"| {start} | ").removesuffix(" |").split(" | ")
        rows.append([name, f"{speed} {unit} a second", peer, ratio])
    yield "../README.md", "speeds", table(["what", "speed", "compared with", "ratio"], rows)
