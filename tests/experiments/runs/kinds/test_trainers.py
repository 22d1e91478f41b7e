"""A user's own trainer in a config."""

import json
import re
import shutil
import sys
import types
from pathlib import Path

import pytest

from tests.experiments.trainers import CONFIG, TRAINER, calls_in, write_trainer
from tests.experiments.watching import read_rows, shards_of
from tests.support import ROOT
from war_env import agents, experiments
from war_env.agents.networks.network import SHIPPED
from war_env.experiments.runs.kinds.trainers import thinned


def run(out="out", workers=1, **keys):
    return experiments.run(CONFIG | keys, out, workers=workers)


def curves(folder="out"):
    rows = json.loads(Path(folder, "results.json").read_text())["rows"]
    return [row["value"] for row in rows if row["measure"] == "learning_curve"]


def test_seeds_and_a_sweep_give_the_same_results_in_other_processes():
    keys = {"seeds": 2, "sweep": {"training.skill": [0, 0.5]}}
    rows = read_rows(run(**keys))
    assert run("apart", 2, **keys).read_bytes() == Path("out/results.csv").read_bytes()
    names = {}
    exec(TRAINER, names)
    match = experiments.compare("mini", [names["Sometimes"](0.5, 1)], 40).matches[0]
    found = {(row["training.skill"], row["seed"], row["measure"]): row for row in rows}
    assert int(found["0.5", "1", "wins"]["value"]) == match.wins
    assert found["0", "", "win_rate_iqm"]["n"] == "2"
    chance = found["0", "", "probability_of_improvement"]
    assert chance["agent"] == "training.skill=0 over training.skill=0.5"
    assert curves()[-1] == [{"steps": 100, "value": 0}, {"steps": 400, "value": 0.5}]


def test_a_seed_that_raises_costs_no_other_seed():
    Path("fail0").touch()
    with pytest.raises(ValueError) as caught:
        run()
    line = TRAINER.splitlines().index('        raise RuntimeError("out of\\nluck")') + 1
    place = rf"RuntimeError: out of luck \(.*mine.py, line {line}\)"
    assert re.fullmatch(
        f"point0-seed0: the trainer mine:train failed: {place}.*", str(caught.value)
    )
    assert sorted(shards_of("out")) == ["point0-seed1.json", "point0-seed2.json"]
    Path("fail0").unlink()
    assert run().read_bytes() == run("whole").read_bytes()
    assert calls_in("out") == {"point0-seed0": 2, "point0-seed1": 1, "point0-seed2": 1}


def test_work_is_tied_to_the_trainer_and_the_modules_that_it_imports():
    write_trainer("import helper")
    Path("helper.py").write_text("RATE = 1")
    run(seeds=1)
    Path("helper.py").write_text("RATE = 2")
    with pytest.raises(ValueError, match=r"helper\.py has changed"):
        run(seeds=1)
    write_trainer()
    with pytest.raises(ValueError, match="mine:train has changed"):
        run(seeds=1)


RESUMING = """
def train(rules, seed, folder, report):
    start = 2 * (folder / "checkpoint").exists()
    for step in range(start, 4):
        report(step, step / 10)
        if step == 2 and not start:
            (folder / "checkpoint").touch()
            raise KeyboardInterrupt
    return "random"
"""


def test_a_trainer_that_resumes_keeps_the_points_that_it_reported_before():
    Path("mine.py").write_text(RESUMING)
    with pytest.raises(KeyboardInterrupt):
        run(seeds=1, training={})
    run(seeds=1, training={})
    assert curves() == [[{"steps": step, "value": step / 10} for step in range(4)]]


LATE_TORCH = """
def train(rules, seed, folder):
    import torch

    return "random", [(torch.get_num_threads(), torch.rand(1).item())]
"""


def test_a_trainer_that_imports_torch_late_is_seeded_and_keeps_to_its_core(monkeypatch):
    import torch

    monkeypatch.delenv("OMP_NUM_THREADS")
    Path("mine.py").write_text(LATE_TORCH)
    run(seeds=2, workers=2, training={})
    first = [torch.rand(1, generator=torch.Generator().manual_seed(seed)).item() for seed in (0, 1)]
    assert curves() == [[{"steps": 1, "value": value}] for value in first]


def test_a_notebooks_function_is_tied_to_its_code(monkeypatch):
    monkeypatch.setitem(sys.modules, "notebook", notebook := types.ModuleType("notebook"))
    exec("def train(rules, seed, folder): return 'high_first'", vars(notebook))
    assert run(trainer=notebook.train).read_bytes() == run(trainer="notebook:train").read_bytes()
    exec("def train(rules, seed, folder): return 'low_first'", vars(notebook))
    with pytest.raises(ValueError, match="notebook:train has changed"):
        run(trainer=notebook.train)


@pytest.mark.parametrize(
    ("signature", "value"),
    [
        ("rules, seed, folder, settings", "settings['nSteps']"),
        ("rules, seed, folder, *, settings", "settings['nSteps']"),
        ("r, s, f, given, /", "given['nSteps']"),
        ("rules, seed, folder, cfg=None", "cfg['nSteps']"),
        ("*given", "given[3]['nSteps']"),
        ("rules, seed, folder, nSteps", "nSteps"),
        ("seed, folder, rules, other=1, nsteps=0", "nsteps"),
        ("rules, seed, folder, **more", "more['nSteps']"),
    ],
)
def test_settings_are_passed_as_the_signature_asks(signature, value):
    write_trainer(f"def train({signature}): return 'random', [(1, {value})]")
    run(seeds=1, training={"nSteps": 3}, sweep={"training": {"nSteps": [5]}})
    assert curves() == [[{"steps": 1, "value": 5}]]


@pytest.mark.parametrize(
    "answer",
    [
        "'high_first', [{'step': 1, 'loss': 9, 'win_rate': 2}, {'step': 2, 'win_rate': None}]",
        "'mine:Sometimes', {1: 2}",
        "Sometimes(), np.array([[1, 2], [3, np.nan]])",
        "[Sometimes(), {'steps': [1], 'mean': [np.float32(2)]}]",
        "report(1, 2) or 'high_first'",
    ],
)
def test_an_agent_and_a_curve_may_come_in_any_usual_form(answer):
    write_trainer(f"def train(rules, seed, folder, report): return {answer}")
    wins = next(row for row in read_rows(run(seeds=1)) if row["measure"] == "wins")
    assert int(wins["value"]) == experiments.compare("mini", ["high_first"], 40).matches[0].wins
    assert curves() == [[{"steps": 1, "value": 2}]]


@pytest.mark.parametrize(
    ("trainer", "keys", "message"),
    [
        ("(rules, seed, folder, rate=1): 0", {"training": {"rat": 2}}, "Did you mean 'rate'"),
        ("(rules, seed, folder, **k): 0", {"training": {"seed": 2}}, "unknown setting .*'seed'"),
        ("(rules): 0", {}, "cannot take rules, seed, folder"),
        ("(:", {}, "cannot load the trainer mine:train: SyntaxError"),
        ("(*a): 0", {"trainer": "mine.train"}, 'must be "ppo", "fast_ppo" or "module:function"'),
        ("(*a): 0", {"trainer": "absent:train"}, "No module named 'absent'"),
        ("(*a): 0", {"training": {"rate": None}}, "training: None is no finite number"),
        ("(*a): pass", {}, "gave no agent"),
        ("(*a): return 'random', [(1, 2, 3)]", {}, r"must be \(steps, value\)"),
        ("(*a): raise SystemExit(2)", {}, r"SystemExit: 2 \(.*mine.py.*so did 2 more"),
        ("(*a): return Sometimes('x')", {}, r"the trained agent failed.*mine.py, line"),
    ],
)
def test_a_wrong_trainer_is_told_why(trainer, keys, message):
    write_trainer(f"def train{trainer}")
    with pytest.raises(ValueError, match=message):
        run(**keys)


def test_a_keyword_gets_the_type_of_its_default():
    write_trainer(
        "def train(r, s, f, steps=1, gamma=0.5, name=''): return repr([steps, gamma, name])"
    )
    with pytest.raises(ValueError, match=re.escape("[100000, 1.0, '3']")):
        run(seeds=1, training={"steps": 1e5, "gamma": "1", "name": "3"})


def test_cases_may_name_different_trainers():
    cases = [{"name": "ours"}, {"name": "mine", "trainer": "mine:train", "training.skill": 1}]
    work = experiments.dry_run({"kind": "training", "training": {"steps": 64}, "cases": cases})
    assert [each["work"].split(", then")[0] for each in work["work"]] == [
        "3 seeds of 64 steps",
        "3 seeds of mine:train",
    ]


def test_methods_get_the_means_and_plots_of_trained_seeds():
    shutil.copytree(SHIPPED / "mini", "net")
    methods = {"Strong": ["net", "counter", "high_first"], "weak": ["low_first", "own_last"]}
    listed = read_rows(experiments.run({"preset": "mini", "games": 40, "methods": methods}, "a"))
    found = {(row["agent"], row["measure"]): row for row in listed if not row["seed"]}
    matches = [experiments.compare("mini", [name], 40).matches[0] for name in methods["Strong"]]
    mean = sum(match.win_rate.value for match in matches) / 3
    assert float(found["Strong", "win_rate_iqm"]["value"]) == pytest.approx(mean)
    assert found["Strong over weak", "probability_of_improvement"]["n"] == "5"

    beside = read_rows(run(methods=methods))
    assert all(row in beside for row in listed)
    assert "learner over weak" in Path("out/report.html").read_text()
    plots = {path.stem for path in Path("out/plots").iterdir()}
    assert plots == {"methods_0", "learning_curves", "win_rates_0"}


def test_the_example_trainer_leaves_an_exported_agent():
    small = {"preset": "mini", "seeds": 1, "training.steps": 4096, "training.learning_rate": 0.01}
    config = ROOT / "docs" / "examples" / "cleanrl_trainer.toml"
    rows = read_rows(experiments.run(config, "out", overrides=small | {"games": 40}, workers=1))
    match = experiments.compare("mini", [agents.load("out/agents/point0-seed0")], 40).matches[0]
    assert (rows[0]["measure"], rows[0]["value"]) == ("wins", str(match.wins))
    assert curves()[0][0]["steps"] == 4096


def test_what_a_trainer_reports_goes_to_tensorboard():
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
    from tensorboard.util.tensor_util import make_ndarray

    experiments.run(CONFIG | {"seeds": 1, "training": {"skill": 0.5}}, "out", workers=1)
    events = (
        EventAccumulator("out/agents/point0-seed0/tensorboard").Reload().Tensors("report/value")
    )
    logged = [(event.step, make_ndarray(event.tensor_proto).item()) for event in events]
    assert logged == [(100, 0.5), (200, 1), (300, 1.5), (400, 2)]


@pytest.mark.parametrize(
    ("count", "kept"),
    [(0, []), (3, [0, 1, 2]), (4, [1, 3]), (7, [0, 3, 6]), (10, [1, 5, 9])],
)
def test_thinning_keeps_the_last_point_and_no_more_than_are_wanted(count, kept):
    assert thinned([*range(count)], most=3) == kept
