"""Each fast path gives what the general one does."""

import random

import numpy as np
import pytest

import war_env
from tests.support import BASELINES, VIEWS, Lowest, python, random_legal, random_rules, same_results
from war_env.engine.state import encode_rules
from war_env.game import positions

PLAIN = {"playable_by": "fast"}
IN_LANES = {"secret_order": False, "weakest_beats_strongest": False}


def without_fast_paths(monkeypatch):
    monkeypatch.setattr(
        positions, "encode_rules", lambda *given: encode_rules(*given, allow_quick=False)
    )


def test_whole_games(monkeypatch):
    dice, agents = random.Random(0), [*BASELINES, "counter:memory=3", Lowest()]
    cases = [(war_env.rules(), [name, other]) for name in agents for other in ("random", name)]
    cases += [
        (random_rules(dice, 13, max_battles=700, **PLAIN), dice.choices(agents, k=2))
        for _ in range(200)
    ]
    assert all(encode_rules(rules)["quick"][0] for rules, _ in cases)
    quick = [war_env.simulate(rules, seats, 30) for rules, seats in cases]
    without_fast_paths(monkeypatch)
    for (rules, seats), expected in zip(cases, quick, strict=True):
        assert same_results(war_env.simulate(rules, seats, 30), expected), (rules, seats)


def all_that_shows(batch, seat):
    rows = batch.games.positions
    table = rows.piles(0), rows.laid(0), rows.games[["battles", "wars"]].tolist()
    return table, rows.observe(np.arange(batch.size), batch.games.layout, np.full(batch.size, seat))


@pytest.mark.parametrize("deck", [(13, 4), (15, 4), (8, 8), (4, 16), (11, 3), (7, 7), (2, 20)])
def test_every_step_of_a_batch(deck, monkeypatch):
    dice, numbers = random.Random(str(deck)), np.random.default_rng(0)
    for opponent in [None, "random", "counter", "own_first", Lowest()] * 2:
        sizes = {"face_down": dice.choice([0, 1, 1, 3, 16]), "max_battles": dice.choice([90, 900])}
        rules = random_rules(dice, ranks=deck[0], suits=deck[1], **sizes, **PLAIN, **IN_LANES)
        options = {
            "opponent": opponent,
            "view": dice.choice([*VIEWS, "counting"]),
            "reward": dice.choice(["sparse", "cards"]),
            "autoreset": dice.choice(["same_step", "next_step"]),
        }
        quick = war_env.Batch(rules, 32, **options)
        with monkeypatch.context() as patch:
            without_fast_paths(patch)
            general = war_env.Batch(rules, 32, **options)
        assert (
            quick.games.positions.rule_record["in_lanes"]
            > general.games.positions.rule_record["in_lanes"]
        )
        masks = quick.observe()[1]
        for step in range(200):
            actions = random_legal(masks, numbers)
            actions[step % 32] = dice.randint(0, rules.ranks)
            expected, (table, seen) = general.step(actions), all_that_shows(general, step % 2)
            got, (own_table, own_seen) = quick.step(actions), all_that_shows(quick, step % 2)
            pairs = (*got, *own_seen, quick.illegal), (*expected, *seen, general.illegal)
            assert all(map(np.array_equal, *pairs)), (rules, options, step)
            assert own_table == table, (rules, options, step)
            masks = got.masks


@pytest.mark.parametrize("opponent", ["random", "counter", "high_first"])
@pytest.mark.parametrize("preset", ["secret", "pyanitsa"])
def test_fast_battles_leave_the_same_packets_and_upsets(preset, opponent, monkeypatch):
    quick = war_env.Batch(preset, 32, opponent=opponent)
    without_fast_paths(monkeypatch)
    general = war_env.Batch(preset, 32, opponent=opponent)
    assert quick.games.positions.rule_record["quick"] > general.games.positions.rule_record["quick"]
    for _ in range(300):
        actions = quick.observe()[1].argmax(axis=1)
        assert all(map(np.array_equal, quick.step(actions), general.step(actions)))


def test_a_rule_that_is_not_on_the_allow_list_turns_them_off():
    assert not encode_rules(war_env.rules(jokers=2))["quick"][0]


def test_a_processor_without_wide_vectors_observes_the_same():
    code = """if True:
        import war_env, zlib
        batch, checksum = war_env.Batch("classic", 16, opponent="random"), 0
        for _ in range(200):
            step = batch.step(batch.observe()[1].argmax(axis=1))
            checksum = zlib.crc32(step.observations, checksum)
        print(checksum)"""
    assert python(code, NUMBA_CPU_NAME="generic", NUMBA_CPU_FEATURES="") == python(code)
