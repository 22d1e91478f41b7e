"""Agents made of others are stored without code, and come back playing the same games."""

import json
import shutil
from pathlib import Path

import pytest

import war_env
from tests.support import ROOT, Lowest, same_results
from war_env.agents import load
from war_env.agents.networks.network import SHIPPED
from war_env.agents.recipes.writing import save
from war_env.agents.search.lookahead import Lookahead

RULES = war_env.rules("mini", max_battles=40)
STORED = ROOT / "tests" / "stored"


def games(agent):
    return war_env.simulate(RULES, [agent, "random"], 60, threads=1)


def saved(agent, left_out=None):
    Path("agent").mkdir()
    return save(agent, Path("agent"), left_out)


@pytest.mark.parametrize(
    "name",
    [
        "own_last",
        "3*counter:memory=1,epsilon=0.3 + search:rollouts=1,view=open + exact",
        "expert + master:rollouts=1",
        "trained:temperature=2",
        "trained:order=low_first",
        f"{SHIPPED / 'mini'}:temperature=3",
        str(STORED / "format_2" / "agent"),
    ],
)
def test_a_search_with_any_model_comes_back_whole(name):
    model = load(name)
    search = Lookahead(model, model, 2, further=5)
    assert not saved(search, left_out=model)
    again = load(shutil.move("agent", "moved"))
    assert same_results(games(again), games(search))
    assert same_results(games(again.opponent), games(model))
    assert again.own is again.opponent


class Shifted(Lowest):
    def __init__(self, flip=False):
        self.flip = flip

    def act(self, observations, masks):
        highest = masks.shape[1] - 1 - masks[:, ::-1].argmax(axis=1)
        return highest if self.flip else super().act(observations, masks)


def test_a_users_code_is_left_out_and_has_to_be_named():
    Path("shifted.py").write_text("from tests.agents.recipes.test_recipes import Shifted")
    model = load("shifted:Shifted:flip=true")
    search = Lookahead(load("counter"), model, 2)
    assert saved(search, left_out=model)
    with pytest.raises(ValueError, match=r"holds no code.*agent:opponent=module:Class"):
        load("agent")
    assert same_results(games("agent:opponent=shifted:Shifted:flip=true"), games(search))
    assert not same_results(games("agent:opponent=shifted:Shifted"), games(search))
    with pytest.raises(ValueError, match="has no recipe"):
        save(search, Path("agent"))


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("agent:opponent=random", "takes no opponent"),
        ("agent:temperature=1", "takes no temperature"),
        ("agent:temperature=0", "takes no temperature"),
        (f"{SHIPPED / 'mini'}:opponent=random", "takes no opponent"),
    ],
)
def test_a_setting_that_would_do_nothing_is_refused(name, message):
    saved(load("counter"))
    with pytest.raises(ValueError, match=message):
        load(name)


def nested(depth):
    return {"slipping": nested(depth - 1), "epsilon": 0.1} if depth else "random"


@pytest.mark.parametrize(
    ("recipe", "message"),
    [
        ("marker:Agent", "only built-in names"),
        ("random + marker:Agent", "only built-in names"),
        ("random:order=marker:Agent", "unknown agent"),
        ({"left_out": "marker:Agent"}, "holds no code"),
        (str(SHIPPED / "mini"), "only built-in names"),
        ({"network": {"format": 1}, "file": "../weights.npz"}, "is no recipe"),
        ({"network": {"format": 1}, "file": "network_0.npz"}, "has no network_0.npz"),
        ({"lookahead": ["random"] * 2, "rollouts": 10**9, "further": 1}, "rollouts must be"),
        ({"mixture": [["much", "random"]]}, "weight of random"),
        ({"mixture": []}, "needs a member"),
        ({"by_phase": ["random"]}, "is no recipe"),
        (None, "is no recipe"),
        (nested(40), "nested deeper"),
    ],
)
def test_a_damaged_recipe_is_refused_and_imports_nothing(recipe, message):
    Path("marker.py").write_text("open('imported', 'w').close()")
    saved(load("random"))
    path = Path("agent", "agent.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"recipe": recipe}))
    with pytest.raises(ValueError, match=f"cannot load the agent in agent: .*{message}"):
        load("agent")
    assert not Path("imported").exists()
