import pickle

import gymnasium
import numpy as np
import pytest

import war_env

PRESETS = ["classic", "peace", "underdog"]


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("opponent", [None, "counter", "trained"])
def test_each_block_of_rows_plays_its_own_rules(opponent, threads):
    options = {"view": "cards", "opponent": opponent, "strict": True}
    rule_sets = [war_env.rules(preset, max_battles=40) for preset in PRESETS]
    mixed = war_env.Batch(rule_sets, 7, threads=threads, **options)
    pure = [war_env.Batch(rules, 7, **options) for rules in rule_sets]
    blocks = [slice(0, 2), slice(2, 4), slice(4, 7)]
    for step in range(80):
        mixed = pickle.loads(pickle.dumps(mixed)) if step == 30 else mixed
        got = mixed.step(mixed.observe()[1].argmax(axis=1))
        for batch, rows in zip(pure, blocks, strict=True):
            expected = batch.step(batch.observe()[1].argmax(axis=1))
            assert all(np.array_equal(a[rows], b[rows]) for a, b in zip(got, expected, strict=True))
    for batch, rows in zip(pure, blocks, strict=True):
        assert np.array_equal(mixed.final_observations(rows), batch.final_observations(rows))


def test_the_vector_envs_take_a_list():
    options = {"view": "cards", "max_battles": 9}
    for seen in (
        gymnasium.make_vec("war/Classic-v0", 3, preset=PRESETS, **options).reset()[0],
        war_env.sb3_vec_env(PRESETS, 3, **options).reset(),
    ):
        named = war_env.decode(seen, "classic", "cards")
        assert (named.rule_low_wins.tolist(), named.rule_face_down.tolist()) == (
            [0, 1, 0],
            [1, 1, 3],
        )


@pytest.mark.parametrize(
    ("rules", "size", "view", "cause"),
    [
        (["classic", "secret"], 4, "cards", "differ in secret_order"),
        (["classic", "three_cards"], 4, "counting", "use view='cards'"),
        (PRESETS, 2, "cards", "as many envs"),
        ([], 2, "cards", "empty"),
    ],
)
def test_lists_that_do_not_fit_are_refused(rules, size, view, cause):
    with pytest.raises(ValueError, match=cause):
        war_env.Batch(rules, size, view=view)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"jokers": 9}, "jokers must be"),
        ({"jokers": 1, "split": "colours"}, "jokers must be even"),
        ({"jokers": 1, "ranks": 64}, "ranks below 64"),
        ({"jokers": 1, "ranks": 32, "suits": 16}, r"\+ jokers"),
        ({"weakest_beats_strongest": True, "ranks": 2}, "at least 3"),
        ({"secret_order": True, "winnings": "reshuffle"}, "secret_order needs"),
        ({"out_of_cards": "short_war", "winnings": "aside"}, "out_of_cards='lose'"),
    ],
)
def test_mixes_that_the_rules_exclude_are_refused(fields, cause):
    with pytest.raises(ValueError, match=cause):
        war_env.rules(**fields)
