"""`forget=true` wipes a recurrent agent's state at every decision."""

import importlib
import pickle
import sys
from pathlib import Path

import numpy as np
import pytest

import war_env
from tests.support import ROOT
from war_env import agents
from war_env.agents.fingerprint import play_hash
from war_env.agents.recipes.writing import save

RULES = war_env.rules("mini", max_battles=60)
STORED = ROOT / "tests" / "stored"

USERS_AGENT = """
class LowAfterTheFirst:
    "It puts the highest card first at the first decision of an episode, and then the lowest."

    view, stateful = "table", True

    def __init__(self):
        self.known = set()

    def act(self, observations, masks, episodes):
        legal = [mask.nonzero()[0] for mask in masks]
        actions = [own[0 if id in self.known else -1] for own, id in zip(legal, episodes)]
        self.known.update(episodes)
        return actions

    def forget(self, episodes):
        self.known.difference_update(episodes)

agent = LowAfterTheFirst()
"""


@pytest.fixture(autouse=True)
def _users_agent(monkeypatch, tmp_path):
    Path("remembering.py").write_text(USERS_AGENT)
    monkeypatch.syspath_prepend(tmp_path)
    yield
    sys.modules.pop("remembering", None)


def games(agent, rules=RULES):
    results = war_env.simulate(rules, [agent, "random"], 60, threads=1)
    return results.battles.tolist(), results.payoffs.tolist()


@pytest.mark.parametrize("settings", ["", "epsilon=0.3", "capture=random"])
def test_every_decision_of_a_users_agent_is_its_first(settings):
    plain = agents.load(war_env.FunctionPolicy(lambda seen, legal: max(legal), RULES))
    module = importlib.import_module("remembering")
    module.plain = plain
    expected = games(f"remembering:plain:forget=false,{settings}")
    assert games(f"remembering:agent:forget=true,{settings}") == expected
    assert games(f"remembering:agent:forget=false,{settings}") != expected
    assert not module.agent.known


def test_it_has_no_state_so_it_can_be_asked_about_a_batch():
    agent, batch = agents.load("remembering:agent:forget=true"), war_env.Batch(RULES, 20)
    assert (agent.name, agent.stateful) == ("remembering:agent:forget=true", False)
    for _ in range(3):
        actions = agent.decide(batch)
        assert np.array_equal(actions, agents.load("high_first").decide(batch))
        batch.step(actions)


def test_it_is_one_member_of_a_mixture_and_survives_a_pickle():
    mixture = agents.load("2*remembering:LowAfterTheFirst:forget=true + low_first")
    assert games(pickle.loads(pickle.dumps(mixture))) == games("2*high_first + low_first")


def test_a_fingerprint_tells_it_from_the_agent_that_remembers():
    names = "remembering:agent", "remembering:agent:forget=true", "high_first"
    remembering, forgetting, plain = (play_hash(name, [RULES]) for name in names)
    assert remembering != forgetting == plain


@pytest.mark.parametrize("name", ["counter", "trained", str(STORED / "agent_format_6")])
def test_an_agent_without_state_refuses_it(name):
    with pytest.raises(ValueError, match="keeps no state, so forget=true has nothing to wipe"):
        agents.load(f"{name}:forget=true")


def test_a_reader_and_a_value_that_is_no_flag_are_refused():
    save(agents.reader("high_first", "counter"), Path.cwd())
    with pytest.raises(ValueError, match="reads the whole game"):
        agents.load(f"{Path.cwd()}:forget=true")
    with pytest.raises(ValueError, match="forget must be"):
        agents.load("remembering:agent:forget=often")


def test_a_stored_recipe_of_a_forgetful_network_plays_as_it_did():
    agent = agents.load(STORED / "format_5" / "forgetful")
    assert not agent.stateful
    assert sum(games(agent)[0]) == 420  # with its state, the network takes 454 battles
    save(agent, Path.cwd())
    assert games(Path.cwd()) == games(agent)
