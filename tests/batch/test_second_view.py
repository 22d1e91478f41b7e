"""`Batch.observe(view=...)`: the same rows under another view."""

import numpy as np
import pytest

import war_env
from tests.support import VIEWS


@pytest.mark.parametrize("preset", ["classic", "secret", "prisoners"])
@pytest.mark.parametrize("view", VIEWS)
def test_a_second_view_is_what_a_batch_of_that_view_shows(preset, view):
    rules = war_env.rules(preset, max_battles=10)
    batch, twin = (war_env.Batch(rules, 8, view=own, history=4) for own in ("table", view))
    endings = 0
    for _ in range(80):
        assert all(map(np.array_equal, batch.observe(view=view), twin.observe()))
        actions = batch.observe()[1].argmax(axis=1)
        ended = batch.step(actions).terminated & twin.step(actions).terminated
        finals = batch.final_observations(ended, view=view), twin.final_observations(ended)
        assert np.array_equal(*finals)
        endings += ended.sum()
    assert endings


def test_a_second_view_of_a_batch_in_bytes_is_in_floats():
    batch = war_env.Batch(size=2, view="cards", dtype="uint8")
    assert batch.observe(view="open")[0].dtype == np.float32
    assert batch.observe(view="cards")[0].dtype == np.uint8


def test_a_second_view_follows_each_rows_rules_and_needs_one_shape():
    rule_sets = ["classic", "three_cards"]
    batch, twin = (war_env.Batch(rule_sets, 4, view=view) for view in ("table", "cards"))
    assert np.array_equal(batch.observe(view="cards")[0], twin.observe()[0])
    with pytest.raises(ValueError, match="other shapes"):
        batch.observe(view="open")


def test_an_unknown_second_view_is_refused():
    with pytest.raises(ValueError, match=r"view.*opne"):
        war_env.Batch(size=1).observe(view="opne")


class Recorder:
    view = "table"

    def __init__(self):
        self.shown = []

    def act(self, observations, masks):
        self.shown.append(observations.tolist())
        return masks.argmax(axis=1)


def test_neither_a_step_nor_an_agent_is_shown_the_second_view():
    def all_that_is_shown(view):
        opponent, learner = Recorder(), Recorder()
        batch = war_env.Batch(size=4, view="table", opponent=opponent, copy=False)
        observations, masks, _ = batch.reset(1)
        for _ in range(20):
            batch.observe(view=view)
            observations, masks, *_ = batch.step(learner.act(observations, masks))
        assert opponent.shown
        return opponent.shown, learner.shown

    assert all_that_is_shown("open") == all_that_is_shown(None)
