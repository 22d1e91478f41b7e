"""What a user's agent says that it was made for takes effect, or raises."""

import numpy as np
import pytest

import war_env
from tests.support import Lowest


class Deciding:
    def decide(self, game):
        return game.legal_actions()[0]


def declaring(kind=Lowest, **members):
    return type("Mine", (kind,), members)()


@pytest.mark.parametrize("kind", [Lowest, Deciding])
@pytest.mark.parametrize("rules", ["classic", ["underdog", war_env.rules("classic")]])
def test_an_agent_that_names_its_rules_plays_no_others(kind, rules):
    seats = [declaring(kind, rules=rules), "random"]
    assert len(war_env.simulate(war_env.rules("classic", max_battles=5), seats, 2)) == 2
    with pytest.raises(ValueError, match="made for other rules"):
        war_env.simulate("peace", seats, 2)


def test_a_policy_that_asks_for_bytes_is_shown_those_of_the_env():
    shown = []

    def act(_self, observations, masks):
        shown.append(observations)
        return masks.argmax(axis=1)

    batch = war_env.Batch("mini", 8, view="cards", dtype="uint8")
    war_env.agents.load(declaring(view="cards", dtype="uint8", act=act)).decide(batch)
    assert shown[0].dtype == np.uint8
    assert np.array_equal(shown[0], batch.observe()[0])


@pytest.mark.parametrize(
    ("members", "cause"),
    [
        ({"rules": "clasic"}, "`rules` of Mine.*Did you mean 'classic'"),
        ({"rules": {"ranks": 4}}, "`rules` of Mine"),
        ({"rules": []}, "`rules` of Mine"),
        ({"dtype": "int8"}, "dtype of Mine"),
        ({"dtype": np.uint8}, "needs view='cards'"),
    ],
)
def test_a_declaration_that_cannot_take_effect_is_refused(members, cause):
    with pytest.raises(ValueError, match=cause):
        war_env.simulate("mini", [declaring(**members), "random"], 2)
