"""The task whose score is the exact exploitability."""

import csv
import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from war_env import agents, experiments
from war_env.experiments.cli import app
from war_env.experiments.evaluation.tasks import exact
from war_env.experiments.runs.report import training_plots

RULES = experiments.task("secret_small").test_rules[0]


class Unpredictable:
    def act(self, observations, masks):
        return masks.argmax(axis=1)


def run(**config):
    with experiments.run({"task": "secret_small"} | config, "out", workers=1).open() as file:
        return list(csv.DictReader(file))


def test_the_score_of_random_is_its_exact_exploitability():
    found = experiments.evaluate("random", "secret_small")
    assert (found.task, round(found.exploitability, 6)) == ("secret_small-v1", 0.115061)
    assert found.score == (found.exploitability,) * 3
    arguments = ["evaluate", "random", "--task", "secret_small"]
    assert "Exploitability: exactly 0.115061" in CliRunner().invoke(app, arguments).stdout
    stored = json.loads(CliRunner().invoke(app, [*arguments, "--json"]).stdout)
    assert (stored["exploitability"], stored["matches"]) == (found.exploitability, [])


def test_an_agent_without_probabilities_gets_a_bound_and_no_score(monkeypatch):
    monkeypatch.setattr(exact, "_BOUND_GAMES", {True: 8})
    found = experiments.evaluate(Unpredictable(), "secret_small", quick=True)
    assert (found.exploitability, found.exploit.games, found.score.high) == (None, 8, 1)
    assert "a bound and no score" in str(found)
    with pytest.raises(ValueError, match="only a bound on secret_small-v1"):
        experiments.evaluate(Unpredictable(), "secret_small", exploit=False)


def test_the_method_that_is_less_exploitable_is_the_better_one(monkeypatch):
    monkeypatch.setattr("war_env.experiments.runs.report.page.draw_all", lambda *_: [])
    methods = {"mixing": ["random", "counter:epsilon=0.9"], "fixed": ["high_first", "low_first"]}
    found = {(row["measure"], row["agent"]): row for row in run(methods=methods)}
    assert float(found["probability_of_improvement", "mixing over fixed"]["value"]) == 1
    mean = sum(agents.exploitability(RULES, name) for name in methods["fixed"]) / 2
    assert float(found["exploitability_mean", "fixed"]["value"]) == pytest.approx(mean, 1e-6)
    table = Path("out/tables/scores.tex").read_text()
    assert table.index("(lower is better)") < table.index("mixing & ") < table.index("fixed & ")


def test_a_trainings_curve_is_its_exploitability_against_steps(monkeypatch):
    drawn, band = [], training_plots.mean_and_band
    monkeypatch.setattr(
        training_plots, "mean_and_band", lambda *given: drawn.append(band(*given)) or drawn[-1]
    )
    small = {"steps": 1024, "checkpoint_steps": 512, "n_envs": 8, "eval_games": 2, "keep": "last"}
    (row,) = (row for row in run(seeds=1, training=small) if row["measure"] == "exploitability")
    curve = drawn[-1]
    assert sorted(curve.steps) == [0, 512, 1024]
    assert curve.mean[curve.steps.argmax()] == pytest.approx(float(row["value"]), 1e-6)
