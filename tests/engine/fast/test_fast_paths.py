"""Each fast path gives what the general one does."""

import collections
import importlib
import random

import gymnasium
import numpy as np
import pytest

import war_env
from tests.support import (
    BASELINES,
    FIXED,
    VIEWS,
    Lowest,
    deck_of,
    random_legal,
    random_rules,
    same_results,
)
from war_env.engine import compiler
from war_env.engine.state import encode_rules
from war_env.game import state_batch

PLAIN = {"playable_by": "fast"}

needs_avx2 = pytest.mark.skipif(not compiler.HAS_AVX2, reason="these SIMD paths need AVX2")
needs_simd = pytest.mark.skipif(not compiler.HAS_SIMD, reason="there is no SIMD with the JIT off")


@pytest.fixture
def simd_calls(monkeypatch):
    """How often `simulate` has called each SIMD kernel, which it does for small decks too."""
    calls = collections.Counter()

    def count(name):
        kernel = getattr(runs, name)
        monkeypatch.setattr(runs, name, lambda *given: calls.update([name]) or kernel(*given))

    runs = importlib.import_module("war_env.engine.drivers.runs")
    for name in ("runs", "crowds", "mixtures", "prisoners"):
        count(f"play_series_{name}")
    monkeypatch.setattr(runs, "_LEAST_GAMES_OF_A_SMALL_DECK", 1)
    return calls


def without_fast_paths(monkeypatch):
    monkeypatch.setattr(
        state_batch, "encode_rules", lambda *given: encode_rules(*given, allow_quick=False)
    )


def assert_same_games(cases, monkeypatch, games=30):
    fast = [war_env.simulate(rules, seats, games, threads=1) for rules, seats in cases]
    without_fast_paths(monkeypatch)
    for (rules, seats), got in zip(cases, fast, strict=True):
        expected = war_env.simulate(rules, seats, games)
        assert same_results(got, expected), (rules, seats)
        assert np.array_equal(got.cards, expected.cards), (rules, seats)


def flagged(name, cases):
    """How many of the cases take this fast path."""
    return sum(encode_rules(rules)[name][0] for rules, _ in cases)


def test_fast_battles_give_the_games_of_the_general_path(monkeypatch):
    rng, agents = random.Random(0), [*BASELINES, "counter:memory=3", Lowest()]
    cases = [(war_env.rules(), [name, other]) for name in agents for other in ("random", name)]
    cases += [
        (random_rules(rng, 13, max_battles=700, **PLAIN), rng.choices(agents, k=2))
        for _ in range(200)
    ]
    assert flagged("quick", cases) == len(cases)
    assert_same_games(cases, monkeypatch)


def large_rules(rng, **fixed):
    ranks, suits = rng.choice([(13, 4), (13, 4), (16, 4), (11, 3), (3, 14), (64, 1), (8, 8)])
    sizes = {"face_down": rng.choice([0, 1, 1, 2, 3, 5, 6, 16])}
    sizes["max_battles"] = rng.choice([1, 17, 700, 700, 700])
    return random_rules(rng, ranks=ranks, suits=suits, **PLAIN, **sizes | fixed)


def test_scalar_fast_paths_give_the_same_games_on_large_decks(monkeypatch):
    monkeypatch.setattr("war_env.simulation.HAS_AVX2", False)
    rng, agents = random.Random(5), [*BASELINES, *["random"] * 4]
    cases = [(large_rules(rng), rng.choices(agents, k=2)) for _ in range(200)]
    assert flagged("quick", cases) == len(cases)
    assert_same_games(cases, monkeypatch)


@needs_avx2
def test_simd_runs_give_the_games_of_the_general_path(monkeypatch, simd_calls):
    rng, agents = random.Random(1), [*FIXED, *["random"] * 5, "random + counter + own_last"]
    cases = [(large_rules(rng), rng.choices(agents, k=2)) for _ in range(400)]
    assert flagged("simd_runs", cases) == len(cases)
    assert_same_games(cases, monkeypatch)
    assert simd_calls["play_series_runs"] > 300 and simd_calls["play_series_mixtures"] > 30


def cycling_cases(rng, count, players):
    """Fixed orders on decks of 9 to 64 cards, most of them with few ties and so many cycles."""
    decks = [(13, 4), (4, 4), (3, 3), (10, 1), (7, 2), (16, 1), (8, 4), (11, 2), (33, 1), (32, 2)]
    for _ in range(count):
        ranks, suits = rng.choice(decks)
        fields = {"ranks": ranks, "suits": suits, "players": rng.choice(players), "at_limit": "cut"}
        fields["max_battles"] = rng.choice([2, 3, 62, 63, 254, 255, 1022, 1023, 3000, 3000, 3000])
        rules = random_rules(rng, **fields, **PLAIN)
        yield rules, rng.choices(FIXED, k=rules.players)


@needs_avx2
def test_simd_runs_find_the_cycles_of_the_general_path(monkeypatch, simd_calls):
    cases = list(cycling_cases(random.Random(6), 300, [2, 2, 2, 3, 4]))
    assert_same_games(cases, monkeypatch)
    assert min(simd_calls["play_series_runs"], simd_calls["play_series_crowds"]) > 50
    assert sum(war_env.simulate(*case, 30).period.any() for case in cases[:100]) > 25


def test_baselines_that_skip_landmarks_find_the_same_cycles_at_the_same_battle():
    """A game with an agent in Python keeps every landmark, and `Lowest` plays as `low_first`."""
    cycles = collections.Counter()
    for rules, seats in cycling_cases(random.Random(7), 60, [2, 2, 3]):
        got = war_env.simulate(rules, ["low_first", *seats[1:]], 40)
        expected = war_env.simulate(rules, [Lowest(), *seats[1:]], 40)
        assert same_results(got, expected), (rules, seats)
        assert np.array_equal(got.cards, expected.cards), (rules, seats)
        cycles.update((got.battles - got.period)[got.period > 0] < 6 * rules.deck_size)
    assert min(cycles[True], cycles[False]) > 20  # found by a skipped landmark, and by a later one


@needs_avx2
def test_a_few_games_are_played_one_by_one(simd_calls):
    war_env.simulate("classic", "random", 15, threads=1)
    assert not simd_calls
    war_env.simulate("classic", "random", 16, threads=1)
    assert simd_calls


@needs_avx2
def test_simd_games_go_on_from_one_call_to_the_next(monkeypatch, simd_calls):
    endless = war_env.rules(ranks=40, suits=1, max_battles=30_000)
    cases = [(endless, "random"), (war_env.rules(), FIXED[3:5]), (war_env.rules(), FIXED[:2])]
    cases.append((war_env.rules(), "counter + random"))
    assert_same_games([*cases, (war_env.rules("prisoners"), "random")], monkeypatch, 2000)
    assert simd_calls["play_series_runs"] > len(cases) and simd_calls["play_series_prisoners"] > 1


@needs_avx2
def test_a_simd_game_may_last_longer_than_its_lane_can_count(monkeypatch, simd_calls):
    """A lane hands its game back after 2^20 battles. These never end, and no cycle is sought."""
    rules = war_env.rules(max_battles=1_100_000, at_limit="most_cards")
    fast = war_env.simulate(rules, "seat_order", 16, threads=1)
    assert simd_calls and fast.battles.max() == rules.max_battles
    monkeypatch.setattr("war_env.simulation.HAS_AVX2", False)
    scalar = war_env.simulate(rules, "seat_order", 16)
    assert same_results(fast, scalar) and np.array_equal(fast.cards, scalar.cards)


@needs_avx2
def test_simd_runs_give_the_same_games_from_uneven_deals(monkeypatch, simd_calls):
    rng, deck = random.Random(2), deck_of(war_env.rules())
    deals = []
    for _ in range(300):
        cards = rng.sample(deck, rng.randint(2, 52))
        deals.append([cards[: (cut := rng.randint(1, len(cards) - 1))], cards[cut:]])
    fast = [war_env.simulate("classic", seats, deals=deals) for seats in BASELINES]
    assert simd_calls["play_series_runs"] >= len(BASELINES) - 1  # all but `counter`
    without_fast_paths(monkeypatch)
    for seats, got in zip(BASELINES, fast, strict=True):
        assert same_results(got, war_env.simulate("classic", seats, deals=deals)), seats


def test_fast_paths_give_the_same_games_with_more_than_two_players(monkeypatch):
    rng, cases = random.Random(3), []
    for players in rng.choices([3, 3, 4, 5, 8], k=200):
        make = rng.choice([large_rules, lambda *a, **k: random_rules(*a, **k, **PLAIN)])
        seats = rng.choices([*BASELINES, *["random"] * 6], k=players)
        cases.append((make(rng, players=players), seats))
    assert flagged("crowd", cases) == len(cases) > flagged("simd_runs", cases) > 50
    assert_same_games(cases, monkeypatch)


@needs_avx2
def test_simd_prisoners_give_the_games_of_the_general_path(monkeypatch, simd_calls):
    rng, cases = random.Random(4), []
    for players in rng.choices([2, 3, 3, 4, 8], k=300):
        plain = dict.fromkeys(["automatic_war", "underdog", "weakest_beats_strongest"], False)
        fixed = plain if rng.random() < 0.8 else {}
        cases.append((large_rules(rng, players=players, prisoners=True, **fixed), "random"))
    cases += [(war_env.rules("prisoners", ranks=14, face_down=down), "random") for down in range(6)]
    assert len(cases) > flagged("simd_prisoners", cases) > 50
    assert_same_games(cases, monkeypatch)
    assert simd_calls["play_series_prisoners"] >= flagged("simd_prisoners", cases)


def all_that_shows(batch, seat):
    rows = batch.games.states
    table = rows.piles(0), rows.laid(0), rows.games[["battles", "wars"]].tolist()
    return table, rows.observe(np.arange(batch.size), batch.games.layout, np.full(batch.size, seat))


def assert_same_steps(rules, options, monkeypatch, rng, steps=70):
    """Step a batch with SIMD and one without, and look at them from every seat in turn."""
    numbers, fast = np.random.default_rng(0), war_env.Batch(rules, 70, **options)
    with monkeypatch.context() as patch:
        without_fast_paths(patch)
        general = war_env.Batch(rules, 70, **options)
    flags = [batch.games.states.rule_record["uses_simd"] for batch in (fast, general)]
    assert flags == [True, False]
    masks = fast.observe()[1]
    for step in range(steps):
        actions, seat = random_legal(masks, numbers), step % rules.players
        actions[step % 70] = rng.randint(0, rules.ranks)
        expected, (table, seen) = general.step(actions), all_that_shows(general, seat)
        got, (own_table, own_seen) = fast.step(actions), all_that_shows(fast, seat)
        ended = [batch.final_observations(got.terminated, seat) for batch in (fast, general)]
        pairs = zip(
            (*got, *own_seen, fast.illegal, ended[0]),
            (*expected, *seen, general.illegal, ended[1]),
            strict=True,
        )
        assert all(np.array_equal(*pair) for pair in pairs), (rules, options, step)
        assert own_table == table, (rules, options, step)
        masks = got.masks


def simd_case(rng, deck, opponent):
    sizes = {"face_down": rng.choice([0, 1, 1, 3, 16]), "max_battles": rng.choice([40, 900])}
    sizes |= {"ranks": deck[0], "suits": deck[1], "players": rng.choice([2, 2, 2, 3, 4, 8])}
    sizes |= {"prisoners": rng.random() < 0.3, "secret_order": rng.random() < 0.4}
    options = {
        "opponent": opponent,
        "view": rng.choice([*VIEWS, "counting"]),
        "history": rng.choice([0, 0, 0, 3, 16, 41, 128]),
        "reward": rng.choice(["sparse", "cards"]),
        "autoreset": rng.choice(["same_step", "next_step"]),
    }
    if rng.random() < 0.25:
        options |= {"view": "cards", "dtype": "uint8"}
    return random_rules(rng, **sizes, **PLAIN, weakest_beats_strongest=False), options


@needs_simd
@pytest.mark.parametrize("deck", [(13, 4), (15, 4), (8, 8), (4, 16), (11, 3), (7, 7), (3, 14)])
def test_simd_steps_of_a_batch_match_the_general_path(deck, monkeypatch):
    rng = random.Random(str(deck))
    for opponent in [None, "random", "random", "counter", "own_first", "high_first", Lowest()] * 2:
        assert_same_steps(*simd_case(rng, deck, opponent), monkeypatch, rng)


@needs_simd
@pytest.mark.parametrize(
    ("preset", "view", "history", "dtype"),
    [
        *((*common, "float32") for common in state_batch.COMMON_VIEWS),
        ("classic", "cards", 0, "uint8"),
    ],
)
def test_simd_steps_of_the_tasks_envs_match_the_general_path(
    preset, view, history, dtype, monkeypatch
):
    options = {"opponent": "random", "view": view, "history": history, "dtype": dtype}
    assert_same_steps(war_env.rules(preset), options, monkeypatch, random.Random(0), 250)


@needs_simd
def test_simd_steps_match_the_general_path_up_to_a_limit_of_steps(monkeypatch):
    fast = gymnasium.make_vec("war/Classic-v0", 70, max_episode_steps=7)
    without_fast_paths(monkeypatch)
    general = gymnasium.make_vec("war/Classic-v0", 70, max_episode_steps=7)
    infos = [env.reset(seed=0)[1] for env in (fast, general)].pop()
    for step in range(1, 20):
        got, expected = (env.step(infos["action_mask"].argmax(axis=1)) for env in (fast, general))
        assert all(map(np.array_equal, got[:4], expected[:4]))
        assert got[3].all() == (step % 8 == 7)
        infos = got[4]


@pytest.mark.parametrize("opponent", ["random", "counter", "high_first"])
@pytest.mark.parametrize("preset", ["secret", "pyanitsa"])
def test_fast_battles_leave_the_same_packets_and_upsets(preset, opponent, monkeypatch):
    fast = war_env.Batch(preset, 32, opponent=opponent)
    without_fast_paths(monkeypatch)
    general = war_env.Batch(preset, 32, opponent=opponent)
    assert fast.games.states.rule_record["quick"] > general.games.states.rule_record["quick"]
    for _ in range(300):
        actions = fast.observe()[1].argmax(axis=1)
        assert all(map(np.array_equal, fast.step(actions), general.step(actions)))


def test_a_rule_that_is_not_on_the_allow_list_turns_the_fast_paths_off():
    assert not encode_rules(war_env.rules(jokers=2))["quick"][0]
