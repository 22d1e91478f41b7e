"""Every back end of the compiler plays the same games. CI runs tests/released on numba's own."""

import json
import subprocess
import sys

import pytest

from tests.support import ROOT, python, war
from war_env.support import threads

PINNED = [
    *("aec mini plain", "single mini table", "next_step mini plain", "same_step mini plain"),
    *("batch prisoners table", "self_play three_player plain", "sb3 mini plain", "game reshuffle"),
    *("openspiel prisoners", "casino plain", "mini search", "mini own_first", "draw random"),
]

OTHER_CASES = """if True:
    import random, war_env
    from tests.released import probes
    from tests.support import VIEWS, random_rules
    from war_env import agents

    dice = random.Random(0)
    for _ in range(25):
        rules = random_rules(dice, max_battles=60)
        options = {"view": dice.choice(VIEWS), "opponent": dice.choice(["counter", "random"])}
        print(probes.checksum(probes.play_batch(war_env.Batch(rules, 1, **options), 40)))
    small = war_env.rules(ranks=2, suits=2, face_down=0)
    tables = agents.solve(war_env.rules(ranks=5, suits=1), cache=False)._tables
    print(probes.checksum(list(tables.arrays.values())))
    for agent in ("exact", agents.best_response(small, "random")):
        print(probes.checksum(probes.read_results(war_env.simulate(small, [agent, "random"], 8))))
    print(probes.checksum(probes.replayed_by("trained", "mini", 2)))"""


def interpreted(code, cache):
    strict = "error::RuntimeWarning"
    return python(code, NUMBA_DISABLE_JIT="1", PYTHONWARNINGS=strict, WAR_ENV_CACHE=str(cache))


def test_pinned_games_with_the_jit_off(tmp_path):
    code = f"""if True:
        from tests.released import probes
        every = probes.PROBES["games"] | probes.PROBES["doors"]
        print(*(probes.checksum(every[name]()) for name in {PINNED}))"""
    stored = ROOT / "tests" / "stored" / "release_0.1.0"
    pinned = {}
    for kind in ("games", "doors"):
        pinned |= json.loads((stored / f"{kind}.json").read_text())
    got = dict(zip(PINNED, interpreted(code, tmp_path).split(), strict=True))
    assert got == {name: pinned[name] for name in PINNED}


def test_house_rules_the_solver_and_a_network_with_the_jit_off(tmp_path, capsys):
    """This also holds the vector instructions of observing to the general code."""
    exec(OTHER_CASES, {})
    assert interpreted(OTHER_CASES, tmp_path) == capsys.readouterr().out


def test_an_unknown_pipeline_is_refused(monkeypatch):
    monkeypatch.setenv("WAR_ENV_PIPELINE", "banana")
    code = "from war_env import Game"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode
    assert "WAR_ENV_PIPELINE" in done.stderr.splitlines()[-1]
    refused = war("simulate", check=False)
    assert refused.stderr.startswith("error: unknown WAR_ENV_PIPELINE 'banana'")


@pytest.mark.parametrize("quota", [1, 5])
def test_threads_keep_to_a_quota_of_cores(monkeypatch, quota):
    monkeypatch.setattr("loky.cpu_count", lambda: quota)
    assert threads.check_threads(None) == quota
