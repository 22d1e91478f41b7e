"""Every back end of the compiler plays the same games."""

import json
import subprocess
import sys
import tomllib

import pytest
from packaging.requirements import Requirement

from tests.support import ROOT, python, war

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

    rng = random.Random(0)
    for _ in range(25):
        rules = random_rules(rng, max_battles=60)
        options = {"view": rng.choice(VIEWS), "opponent": rng.choice(["counter", "random"])}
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
    """This also holds the SIMD observation to the general code."""
    exec(OTHER_CASES, {})
    assert interpreted(OTHER_CASES, tmp_path) == capsys.readouterr().out


@pytest.mark.parametrize("pipeline", ["banana", "Numba"])
def test_an_unknown_pipeline_is_refused(pipeline):
    refused = war("simulate", check=False, variables={"WAR_ENV_PIPELINE": pipeline})
    assert refused.returncode
    assert refused.stderr.startswith(f"error: unknown WAR_ENV_PIPELINE {pipeline!r}")


def test_a_pipeline_takes_effect_however_it_is_spelled():
    code = "from war_env.engine import compiler; print(compiler.HAS_VBMI2)"
    generic = {"NUMBA_CPU_NAME": "generic", "NUMBA_DISABLE_JIT": "0"}
    assert python(code, WAR_ENV_PIPELINE=" AVX512", **generic) == "True\n"
    assert python(code, WAR_ENV_PIPELINE="Auto", **generic) == "False\n"


def test_a_pipeline_is_refused_with_the_jit_off():
    variables = {"WAR_ENV_PIPELINE": "AVX512", "NUMBA_DISABLE_JIT": "1"}
    refused = war("simulate", "--games", 1, check=False, variables=variables)
    assert refused.stderr.startswith("error: WAR_ENV_PIPELINE=avx512 compiles code")


def test_the_first_numba_that_pip_leaves_out_is_refused_in_one_line():
    dependencies = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    (numba,) = (wanted for wanted in map(Requirement, dependencies) if wanted.name == "numba")
    bounds = {bound.operator: bound.version for bound in numba.specifier}
    code = f"""if True:
        import sys, numba
        numba.__version__ = "{bounds["<"]}.0"
        numba.version_info = numba.version_info._replace(short=({bounds["<"].replace(".", ",")}))
        sys.argv = ["war", "simulate", "--games", "1"]
        from war_env.experiments.cli import main
        main()"""
    refused = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert refused.returncode
    assert refused.stderr == (
        f"error: this war-env does not work with numba {bounds['<']}.0; "
        f'run pip install "numba>={bounds[">="]},<{bounds["<"]}", or upgrade war-env\n'
    )
