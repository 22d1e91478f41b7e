"""A change to the rules, the RNG or the observation shows here as a diff.

Such a change needs a new env id. To write the files for one: UPDATE_PLAYTHROUGHS=1 pytest
"""

import itertools
import os
import zlib

import numpy as np
import pytest

import war_env
from tests.support import ROOT
from war_env.game.cards import spell

# The files have a wording of their own, so that they change with the games alone.
LAID = {"face_up": "{}", "face_down": "({})", "prisoner": "{}*", "forfeit": "+{}"}
TOLD = {
    "underdog": "a face-down jack turned the war",
    "won": "seat {} won",
    "put": "seat {} put {} under",
    "captured": "seat {} captured {}",
    "game_won": "seat {} won the game",
    "game_drawn": "the game is a draw",
    "game_cut": "the game is cut short",
}


def words(rules, kind, run):
    if kind in TOLD:
        return TOLD[kind].format(run[0].seat, spell(rules, [r for e in run for r in e.ranks]))
    return " v ".join(
        " ".join(LAID[e.kind].format(spell(rules, e.ranks)) for e in run if e.seat == seat) or "-"
        for seat in range(rules.players)
    )


def tell(game):
    for battle, events in itertools.groupby(game.story(), lambda event: event.battle):
        runs = itertools.groupby(events, lambda e: "laid" if e.kind in LAID else e.kind)
        yield f"Battle {battle}: " + "; ".join(words(game.rules, k, list(run)) for k, run in runs)


def transcript(preset):
    game, agent, lines = war_env.Game(preset, seed=4), war_env.agents.load("random"), []
    lines += [f"seat {seat}: {pile}" for seat, pile in enumerate(game.state.start.piles(0))]
    checksum = 0
    while True:
        for view in ("table", "counting", "open"):
            seen = game.observe(game.player or 0, view, history=4).astype(float)
            checksum = zlib.crc32(np.rint(seen * 4099).astype("<i4").tobytes(), checksum)
        if game.over:
            break
        game.apply(agent.decide(game))
    lines += tell(game)
    return "\n".join([*lines, f"payoffs: {game.payoffs}", f"observations: {checksum:08x}", ""])


@pytest.mark.parametrize("preset", war_env.PRESETS)
def test_each_preset_matches_its_stored_playthrough(preset):
    path, text = ROOT / "tests" / "playthroughs" / f"{preset}.txt", transcript(preset)
    if os.environ.get("UPDATE_PLAYTHROUGHS"):
        path.write_text(text)
    assert text == path.read_text()
