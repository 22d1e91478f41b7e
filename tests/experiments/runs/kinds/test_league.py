import csv
import json
import shutil
from pathlib import Path

import gymnasium
import pytest

import war_env
from war_env import agents, experiments

TINY = {"kind": "league", "preset": "mini", "rules": {"ranks": 3}, "games": 200}
TRAINERS = """
from pathlib import Path
import war_env

class Mine:
    deterministic = True
    def act(self, observations, masks):
        return masks.argmax(axis=1)

def best_fixed(rules, seed, folder, opponent):
    if seed == 3 and Path("stop").exists():
        raise KeyboardInterrupt
    with open("calls", "a") as calls:
        print(seed, file=calls)
    def payoff(name):
        results = war_env.simulate(rules, [name, opponent], 1000, stream="training")
        return results.payoffs[:, 0].sum()
    return max(["high_first", "low_first", "own_last"], key=payoff)

def gives_counter(rules, seed, folder, opponent):
    return "counter"

def gives_code(rules, seed, folder, settings):
    return Mine()

def deaf(rules, seed, folder):
    return "random"
"""


@pytest.fixture(autouse=True)
def trainers():
    Path("league_trainers.py").write_text(TRAINERS)


def run(config, out="run"):
    found = {}
    for row in csv.DictReader(experiments.run(config, out, workers=1).read_text().splitlines()):
        found.setdefault(row["measure"], {})[row["agent"]] = row["value"]
    return found


def test_an_exact_league_on_mini_becomes_unexploitable_is_plotted_and_loads_anywhere():
    found = run({"kind": "league", "preset": "mini", "agents": ["high_first"], "target": 0.01})
    assert float(found["exploitability"]["round 1"]) == pytest.approx(0.446429, abs=1e-6)
    assert Path("run/plots/league_0.png").exists()
    shutil.rmtree("run/agents")
    shutil.move("run", "moved")
    assert agents.exploitability("mini", "moved") < 0.01
    assert agents.exploitability("mini", "moved") == pytest.approx(
        float(found["exploitability"]["league"]), abs=1e-8
    )
    again = run(
        {"preset": "mini", "agents": ["moved"], "against": ["random"], "games": 200}, "next"
    )
    assert float(again["payoff"]["moved"]) > 0.2


def test_each_point_of_a_sweep_leaves_its_own_agent():
    run(TINY | {"agents": ["high_first + low_first"], "sweep": {"rounds": [1, 9]}})
    rules = war_env.rules("mini", ranks=3)
    assert agents.exploitability(rules, "run/agent-point1") == 0
    assert len(war_env.simulate(rules, "run/agent-point0", 10)) == 10


def test_a_trainer_goes_round_the_circle_and_a_stop_loses_no_round():
    config = {"trainer": "league_trainers:best_fixed", "rounds": 3, "agents": ["low_first"]}
    Path("stop").touch()
    with pytest.raises(KeyboardInterrupt):
        run(config)
    Path("stop").unlink()
    found = run(config)
    assert Path("calls").read_text().split() == ["1", "2", "3"]
    assert sum(float(weight) > 0 for weight in found["nash"].values()) >= 3
    env = gymnasium.make("war/Classic-v0", opponent="run")
    met = {env.reset(seed=seed)[1]["opponent"] for seed in range(40)}
    assert len(met) >= 3


def test_our_ppo_trains_against_the_mixture_and_the_run_resumes():
    pytest.importorskip("sb3_contrib")
    quick = {"steps": 64, "n_envs": 4, "n_steps": 16, "batch_size": 64, "eval_games": 10}
    config = TINY | {"training": quick, "rounds": 2, "agents": ["league_trainers:Mine"]}
    found = run(config)
    assert list(found["nash"]) == ["league_trainers:Mine", "round 1", "round 2"]
    assert "exploitability" not in found
    record = Path("run/agents/point0-round1-response0/training/training.json").read_text()
    assert "response0/opponent:opponent=league_trainers:Mine" in record
    assert run("run") == found


def test_a_trained_league_gives_its_exact_exploitability_under_secret_orders():
    rules = {"ranks": 3, "secret_order": True, "max_battles": 7, "at_limit": "most_cards"}
    config = TINY | {"rules": rules, "trainer": "league_trainers:gives_counter", "rounds": 1}
    found = run(config)["exploitability"]
    assert float(found["round 1"]) == pytest.approx(0.108333, abs=1e-6)  # that of `random`
    exact = agents.exploitability(war_env.rules("mini", **rules), "run")
    assert float(found["league"]) == pytest.approx(exact, abs=1e-6)
    assert list(run(config | {"target": 0.2}, "content")["nash"]) == ["random"]


def test_a_response_that_cannot_be_stored_says_how():
    with pytest.raises(ValueError, match=r"which is code.*agents\.export"):
        run(TINY | {"trainer": "league_trainers:gives_code"})


def test_a_built_in_agent_may_be_a_response():
    experiments.run(TINY | {"trainer": "league_trainers:gives_counter", "rounds": 2}, "out")
    assert '"counter' in Path("out/agent.json").read_text()


def test_a_changed_member_is_not_taken_for_the_one_that_was_measured():
    config = TINY | {"trainer": "league_trainers:best_fixed", "rounds": 1}
    experiments.run(config, "out", workers=1)
    (member,) = Path("out/agents").glob("*/member/agent.json")
    member.write_text(json.dumps(json.loads(member.read_text()) | {"recipe": "counter"}))
    with pytest.raises(ValueError, match=r"member has changed .* delete shards/"):
        experiments.run(config, "out", workers=1)


def test_a_lost_member_says_how_to_make_it_again():
    expected = run(TINY)
    shutil.rmtree("run/agents/point0-round1-response0")
    with pytest.raises(ValueError, match=r"delete shards/point0-round1-response0\.json"):
        run(TINY)
    Path("run/shards/point0-round1-response0.json").unlink()
    assert run(TINY) == expected


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"preset": "classic", "rules": {}, "trainer": "exact"}, 'need .*set trainer = "ppo"'),
        ({"trainer": "exact", "agents": ["search"]}, "no exact best response to search"),
        ({"trainer": "exact", "training": {"steps": 5}}, r"no use for \[training\]"),
        ({"rounds": 100}, "past the limit of 62"),
        ({"rounds": 20, "training": {"steps": 10**10}}, "200,000,000,000 steps.*lower rounds"),
        ({"rules": {"players": 4}}, "two players, not 4"),
        ({"rules": {"winnings": "reshuffle"}}, "no decisions"),
        ({"training": {"opponents": ["counter"]}}, "training.opponents cannot be set"),
        ({"trainer": "league_trainers:deaf"}, "needs a parameter `opponent`"),
        ({"agents": ["league_trainers:Mine + random"]}, "holds no code"),
        ({"trainer": "best"}, '"auto", "exact", "ppo", "fast_ppo" or'),
    ],
)
def test_bad_leagues_are_refused_before_any_work(keys, message):
    with pytest.raises(ValueError, match=message):
        experiments.run(TINY | keys, "run")
    assert not Path("run").exists()


def test_a_large_deck_is_trained_on():
    pytest.importorskip("sb3_contrib")
    assert "2,000,000 steps" in experiments.dry_run({"kind": "league"})["work"][0]["work"]
