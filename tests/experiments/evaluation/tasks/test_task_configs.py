import csv
import json
import tomllib
from pathlib import Path

import pytest

from war_env import experiments
from war_env.agents.training.config import planned_steps
from war_env.experiments.evaluation.measures.matches import play_together
from war_env.experiments.runs.plan import make_plan

pytestmark = pytest.mark.usefixtures("short_ladders")

TRAINERS = """
import json

def whole(rules, seed, folder, settings, task):
    (folder / "got.json").write_text(json.dumps([task.id, len(rules), settings]))
    return ["high_first", "own_first"][seed % 2], [(0, 0.0), (settings["steps"], 1.0)]

def by_name(rules, seed, folder, steps=5, rate=0.1):
    return "random", [(steps, rate)]

def counted(rules, seed, folder, as_object):
    from war_env import agents

    with open(folder / "calls", "a") as file:
        file.write("x")
    return agents.load("high_first") if as_object else "high_first", [(1, 0.5)]

def greedy(rules, seed, folder):
    return "random", [(2_000_001, 0.0)]

def peeking(rules, seed, folder):
    return "counter"

by_name.view = greedy.view = peeking.view = "table"
"""


@pytest.fixture(autouse=True)
def _trainers(_in_an_empty_folder, monkeypatch):
    Path("on_task.py").write_text(TRAINERS)
    monkeypatch.setattr("war_env.experiments.runs.execution.write_page", lambda run, vector: None)


def run(**config):
    with experiments.run(config, "out", workers=1).open() as file:
        rows = list(csv.DictReader(file))
    return lambda measure, *columns: [
        tuple(row[column] for column in columns) for row in rows if row["measure"] == measure
    ]


def test_seeds_are_trained_within_the_task_and_scored_as_evaluate_does():
    rows = run(task="transfer", trainer="on_task:whole", seeds=2, seed=4, training={"rate": 3})
    got = json.loads(Path("out/agents/point0-seed5/got.json").read_text())
    assert got == ["transfer-v1", 4, {"view": "cards", "history": 0, "steps": 2e6, "rate": 3}]
    scores = [experiments.evaluate(a, "transfer").score.value for a in ("high_first", "own_first")]
    assert rows("score", "against", "seed") == [("transfer-v1", "4"), ("transfer-v1", "5")]
    assert [float(value) for (value,) in rows("score", "value")] == pytest.approx(scores)
    assert float(rows("score_mean", "value")[0][0]) == pytest.approx(sum(scores) / 2)
    assert len(rows("score_by_rules")) == 8


@pytest.mark.parametrize("as_object", [False, True])
def test_a_run_that_is_killed_while_scoring_keeps_its_seed_and_its_rungs(as_object, monkeypatch):
    opponents = []

    def play_or_stop(plans, threads):
        opponents.extend(plan.agents[1].name for plan in plans)
        if len(opponents) == 3:
            raise KeyboardInterrupt
        return play_together(plans, threads)

    evaluation = "war_env.experiments.evaluation"
    monkeypatch.setattr(f"{evaluation}.exploiting.match_log.play_together", play_or_stop)
    monkeypatch.setattr(f"{evaluation}.tasks.ladder._GAMES_AT_ONCE", 1)
    keys = {"trainer": "on_task:counted", "seeds": 1, "training": {"as_object": as_object}}
    with pytest.raises(KeyboardInterrupt):
        run(task="classic", **keys)
    rows = run(task="classic", **keys)
    assert opponents == ["random", "high_first", "counter", "counter"]
    assert Path("out/agents/point0-seed0/calls").read_text() == "x"
    assert float(rows("score", "value")[0][0]) == pytest.approx(
        experiments.evaluate("high_first").score.value
    )


def test_a_trainer_gets_only_the_keywords_that_it_names():
    sweep = {"budget": ["Small", "large"]}
    rows = run(task="memory", trainer="on_task:by_name", seeds=1, sweep=sweep)
    assert rows("steps", "budget", "value") == [("small", "2000000"), ("large", "100000000")]


def test_given_agents_and_methods_are_scored_without_training():
    methods = {"poor": ["low_first", "random"], "orders": ["high_first", "own_first"]}
    rows = run(task="cards", agents=["hoarder"], methods=methods, quick=True)
    ranked = [("hoarder", ""), ("orders", "0"), ("orders", "1"), ("poor", "0"), ("poor", "1")]
    assert rows("score", "agent", "seed") == ranked
    assert rows("score_iqm", "agent", "against")[0] == ("orders", "cards-v2 (quick)")
    assert rows("probability_of_improvement", "agent") == [("orders over poor",)]
    before = Path("out/results.csv").read_bytes()
    assert experiments.run("out", "again", workers=1).read_bytes() == before
    assert tomllib.loads(Path("out/config.toml").read_text())["task"] == "cards-v2"


def test_the_bound_on_secret_is_stored_and_read_back():
    rows, bound = run(task="secret", agents=["random"]), experiments.evaluate("random", "secret")
    assert rows("exploit_by", "value") == [(bound.exploit.agent,)]
    assert float(rows("exploit_payoff", "low")[0][0]) == pytest.approx(bound.exploit.payoff.low)


def test_our_ppo_trains_on_the_task():
    tiny = {"steps": 16, "n_envs": 4, "n_steps": 4, "batch_size": 16, "eval_games": 4}
    assert run(task="memory", seeds=1, training=tiny)("steps", "value") == [("16",)]
    stored = json.loads(Path("out/agents/point0-seed0/training.json").read_text())["settings"]
    assert (stored["view"], stored["history"]) == ("table", 32)


@pytest.mark.parametrize(
    ("training", "steps"),
    [
        ({}, 1_966_080),
        ({"steps": 2e6}, 1_966_080),
        ({"imitate": 2e6}, 1_966_080),
        ({"imitate": 1e6}, 1_966_080),
        ({"checkpoint_steps": 4e6}, 1_998_848),
        ({"steps": 131_072}, 131_072),
    ],
)
def test_our_ppo_is_never_rounded_past_the_budget(training, steps):
    (job,) = make_plan({"task": "transfer", "training": training}).jobs
    planned = job.trainer.training
    assert planned_steps(planned) == steps
    assert tuple(planned.rule_sets(job.trainer.rules)) == job.evaluator.task.training_rules


@pytest.mark.parametrize(
    ("trainer", "reason"),
    [("greedy", "2,000,001 steps, past the budget"), ("peeking", "wants the view counting")],
)
def test_a_seed_that_breaks_the_protocol_gets_no_score(trainer, reason):
    with pytest.raises(ValueError, match=reason):
        run(task="memory", trainer=f"on_task:{trainer}", seeds=1)
    assert not Path("out/results.csv").exists()


@pytest.mark.parametrize(
    ("config", "reason"),
    [
        ({"preset": "classic"}, "preset: a task is frozen"),
        ({"games": 10}, "games: a task is frozen"),
        ({"against": ["random"]}, "against: a task is frozen"),
        ({"sweep": {"face_down": [1, 3]}}, "face_down: a task is frozen"),
        ({"sweep": {"task": ["cards-v1", "cards"]}}, "cards-v1 and cards-v2 cannot be compared"),
        ({"cases": [{"name": "old"}, {"task": "cards"}]}, "cannot be compared"),
        ({"budget": "huge"}, "unknown budget"),
        ({"training": {"steps": 1.5e6, "imitate": 1e6}}, "2,500,000 steps are past the small"),
        ({"trainer": "on_task:by_name", "training": {"Steps": "3e6"}}, "3,000,000 steps are past"),
        ({"training": {"view": "counting"}}, "wants the view counting"),
        ({"training": {"also_rules": ["peace"]}}, "does not train on peace"),
        ({"training": {"stepz": 1}}, "Did you mean 'steps'"),
        ({"agents": ["trained"]}, "wants the view counting"),
        ({"agents": ["random"], "budget": "large"}, "budget is for training"),
        ({"seeds": 0}, "nothing is scored"),
        ({"kind": "training"}, 'would need kind = "task"'),
    ],
)
def test_a_config_that_would_change_the_task_is_refused(config, reason):
    with pytest.raises(ValueError, match=reason):
        experiments.dry_run({"task": "cards-v1"} | config)
