"""A mixture or an epsilon inside another draws independently of it."""

import json
from pathlib import Path

import numpy as np
import pytest

import war_env
from tests.support import same_results
from war_env import agents

SMALL = war_env.rules(ranks=3, suits=2, max_battles=200)


def folder_of(recipe, name="league"):
    Path(name).mkdir()
    described = {"kind": "war-env agent", "format": 3, "recipe": recipe}
    Path(name, "agent.json").write_text(json.dumps(described))
    return name


def share_of_high_cards(agent):
    """Of first pots with two ranks, those in which the higher goes under first."""
    batch = war_env.Batch("classic", 8000)
    masks = batch.observe()[1]
    is_high = agents.load(agent).decide(batch) > masks.argmax(axis=1)
    return is_high[masks.sum(axis=1) == 2].mean()


@pytest.mark.parametrize("setting", ["epsilon=1e-9", "capture=random"])
@pytest.mark.parametrize("text", ["league:{} + low_first", "low_first + league:{}"])
def test_a_mixture_with_a_setting_keeps_its_shares_inside_another(text, setting):
    folder_of({"mixture": [[1, "high_first"], [1, "low_first"]]})
    assert share_of_high_cards(text.format(setting)) == pytest.approx(0.25, abs=0.02)
    nested, flat = text.format(setting), text.replace(":{}", "")
    results = [war_env.simulate("mini", [name, "random"], 200) for name in (nested, flat)]
    assert same_results(*results)


def test_the_mixtures_of_a_stored_recipe_draw_independently():
    inner = {"slipping": {"mixture": [[1, "high_first"], [1, "low_first"]]}, "epsilon": 1e-9}
    folder = folder_of({"mixture": [[1, inner], [1, "low_first"]]})
    assert share_of_high_cards(folder) == pytest.approx(0.25, abs=0.02)


def test_an_epsilon_adds_to_that_of_a_member():
    folder_of({"mixture": [[1, {"slipping": "high_first", "epsilon": 0.4}]]})
    kept = 0.6 * 0.7
    assert share_of_high_cards("league:epsilon=0.3") == pytest.approx((1 + kept) / 2, abs=0.02)


def test_nested_draws_agree_with_their_expectation():
    folder_of({"mixture": [[1, {"slipping": "exact", "epsilon": 0.5}], [1, "random"]]})
    seats = ["3*league:epsilon=0.5 + random", "exact"]
    payoffs = war_env.simulate(SMALL, seats, 40_000, threads=1).payoffs[:, 0]
    error = np.std(payoffs) / len(payoffs) ** 0.5
    assert payoffs.mean() == pytest.approx(
        agents.expectation(war_env.rules(ranks=3, suits=2), seats).payoffs[0], abs=3 * error
    )
