import signal
import subprocess
import sys

import numpy as np
import pytest

import war_env
from tests.support import position, python, same_results


@pytest.mark.parametrize("agents", [["random", "counter"], ["trained", "random"]])
def test_results_depend_on_neither_threads_nor_shards(agents):
    whole = war_env.simulate("classic", agents, 90, seed=3, threads=1)
    assert same_results(whole, war_env.simulate("classic", agents, 90, seed=3, threads=5))
    tail = war_env.simulate("classic", agents, 40, seed=3, first=50)
    assert np.array_equal(tail.battles, whole.battles[50:])


def test_another_process_plays_the_same_games():
    code = "import war_env; print(war_env.simulate('prisoners', games=20, seed=7).battles.tolist())"
    expected = war_env.simulate("prisoners", games=20, seed=7).battles.tolist()
    assert python(code, PYTHONHASHSEED="123").strip() == str(expected)


def test_seeds_and_streams_share_no_deals():
    deals = [
        str(war_env.Game(seed=seed, index=index, stream=stream).state.start.piles(0))
        for seed in range(5)
        for index in range(20)
        for stream in ("evaluation", "training", "validation")
    ]
    assert len(set(deals)) == len(deals)


def test_every_deal_is_equally_likely():
    rules = war_env.rules(ranks=4, suits=1)
    deals = [str(war_env.Game(rules, index=index).state.start.piles(0)) for index in range(4800)]
    counts = np.unique(deals, return_counts=True)[1]
    assert len(counts) == 24
    assert ((counts - 200) ** 2 / 200).sum() < 50  # chi-squared, 23 degrees of freedom


@pytest.mark.parametrize("preset", ["classic", "prisoners", "four_player"])
def test_equal_strategies_win_equally_often(preset):
    payoffs = war_env.simulate(preset, "random", 30_000).payoffs
    assert abs(payoffs.mean(axis=0)).max() < 0.02
    assert np.allclose(payoffs.sum(axis=1), 0)


def test_a_cycle_has_its_shortest_period_and_pays_like_a_cut_game():
    agents = ["high_first", "low_first"]
    results = war_env.simulate("mini", agents, 300)
    cycles = np.flatnonzero(results.outcome == "cycle")
    assert len(cycles) > 20
    assert not results.payoffs[cycles].any()
    assert not results.period[results.outcome != "cycle"].any()
    for index in cycles[:20].tolist():
        at, period = results.battles[index], results.period[index]
        piles = [
            war_env.play_game(war_env.rules("mini", max_battles=n), agents, index=index).piles
            for n in range(at, at + period + 1)
        ]
        assert piles.index(piles[0], 1) == period


def test_a_random_player_makes_no_cycle():
    results = war_env.simulate(war_env.rules("mini", max_battles=20), "random", 2000)
    assert set(results.outcome) == {"won", "drawn", "cut"}
    assert set(results.battles[results.outcome == "cut"]) == {20}


@pytest.mark.parametrize("name", ["random", "counter", "search:rollouts=1", "trained"])
def test_an_agent_asked_at_each_step_plays_the_game_of_the_simulation(name):
    agent, game = war_env.agents.load(name), war_env.Game("prisoners", seed=2, index=5)
    while not game.over:
        game.apply(agent.decide(game))
    results = war_env.simulate("prisoners", name, 6, seed=2)
    assert (game.battles, game.payoffs) == (results.battles[5], results.payoffs[5].tolist())
    assert position(game) == position(war_env.play_game("prisoners", name, seed=2, index=5))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"games": 0}, "games must be"),
        ({"games": 10**15}, "would need"),
        ({"games": 1.5}, "games must be"),
        ({"seed": -1}, "seed must be"),
        ({"seed": "a"}, "seed must be"),
        ({"threads": 0}, "threads must be"),
        ({"agents": ["random"]}, "number of agents must be 2"),
        ({"agents": "countr"}, "Did you mean 'counter'"),
        ({"agents": "search:rolouts=2"}, "Did you mean 'rollouts'"),
        ({"agents": 3}, "an agent is a name"),
        ({"deal": [[1], []]}, "seat 1 no card"),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        war_env.simulate("classic", **arguments)


@pytest.mark.parametrize("agent", ["random", "search"])
def test_ctrl_c_ends_a_run_that_would_take_hours(agent):
    code = f"""
import war_env
rules = war_env.rules(ranks=64, suits=8, max_battles=10**12)
war_env.simulate(war_env.rules(max_battles=5), {agent!r}, 4)
import os, threading
threading.Timer(0.5, os.kill, (os.getpid(), {signal.SIGINT:d})).start()
war_env.simulate(rules, {agent!r}, 2 * 10**7)
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=240)
    assert "KeyboardInterrupt" in done.stderr


def test_ctrl_c_at_any_line_leaves_every_thread_usable():
    code = """if True:
        import itertools, os, signal, sys, threading
        from war_env.support.threads import in_threads

        def press(frame, event, argument):
            if next(events) == moment:
                signal.raise_signal(signal.SIGINT)

        signal.signal(signal.SIGINT, signal.default_int_handler)
        interrupted = 0
        for moment in range(400):
            events = itertools.count()
            try:
                sys.setprofile(press)
                in_threads(abs, range(3), 2)
                sys.setprofile(None)
            except KeyboardInterrupt:
                interrupted += 1
            both = threading.Barrier(2)
            watchdog = threading.Timer(20, os._exit, [1])
            watchdog.start()
            in_threads(lambda _: both.wait(), range(2), 2)
            watchdog.cancel()
        print(interrupted)"""
    assert 50 < int(python(code)) < 400
