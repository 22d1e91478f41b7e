"""Ctrl-C at any moment, and a second thread, leave every game equal to its own replay."""

import contextlib
import random
import signal
import sys
import threading

import gymnasium
import numpy as np
import pytest
from gymnasium.error import ResetNeeded

import war_env
from tests.support import Lowest, position
from war_env.engine.drivers import many_games, one_game

RULES = {"ranks": 5, "max_battles": 30}


def assert_equals_its_replay(game):
    war_env.save_replay(game, "game.json")
    assert position(war_env.load_replay("game.json")) == position(game)


class OwnGame:
    def __init__(self):
        self.game = war_env.Game(war_env.rules("prisoners", **RULES))

    def step(self):
        game = self.game
        if game.over:
            self.game = war_env.Game(game.rules, game.state.seed + 1)
        else:
            game.observe(0), game.events
            game.apply(war_env.agents.load("counter").decide(game))

    def check(self):
        assert_equals_its_replay(self.game)


class Aec:
    def __init__(self):
        self.env = war_env.env("prisoners", reward="cards", **RULES)
        self.env.reset(seed=0)

    def step(self):
        if not self.env.agents:
            return self.env.reset()
        seen, _, terminated, truncated, _ = self.env.last()
        self.env.step(None if terminated or truncated else seen["action_mask"].argmax())

    def check(self):
        env, game = self.env, self.env.game
        assert_equals_its_replay(game)
        assert set(env.agents) == set(env.rewards) == set(env.infos) == set(env.terminations)
        assert all(env.terminations[a] or env.truncations[a] for a in env.agents) == game.over
        assert game.over or env.agent_selection == f"player_{game.player}"


class Parallel:
    """Its actions are always the same, so that nothing has to be kept from the last step."""

    def __init__(self):
        self.env = war_env.parallel_env("prisoners", reward="cards", secret_order=True, **RULES)
        self.env.reset(seed=0)

    def step(self):
        try:
            self.env.step(dict.fromkeys(self.env.possible_agents, 2))
        except ResetNeeded:
            self.env.reset()

    def check(self):
        env, game, turn = self.env, self.env.game, self.env._turn
        assert_equals_its_replay(game)
        assert env.agents or game.over
        assert game.over or turn.held_for or turn.deciders[0] == game.player


class Single:
    def __init__(self, opponent="counter"):
        self.env = gymnasium.make("war/Classic-v0", opponent=opponent, **RULES).unwrapped
        self.env.reset(seed=0)

    def step(self):
        try:
            self.env.step(self.env.action_masks().argmax())
        except ResetNeeded:
            self.env.reset()

    def check(self):
        assert_equals_its_replay(self.env.game)
        assert self.env.game.player in (None, self.env.seat)


class Casino:
    def __init__(self):
        self.env = gymnasium.make("war/Casino-v0", decks=1, render_mode="ansi").unwrapped
        self.env.reset(seed=0)

    def step(self):
        try:
            self.env.step(1)
        except ResetNeeded:
            self.env.reset()

    def check(self):
        twin = Casino()
        for _ in range(self.env._index):
            twin.env.reset()
        assert any(twin.env.render() == self.env.render() or twin.step() for _ in range(40))


class Many:
    """Its action is always the same, so it must stand where an undisturbed twin has stood."""

    def __init__(self, interface, **options):
        self.env, self.twin = self.make(interface, **options), self.make(interface, **options)

    @staticmethod
    def make(interface, **options):
        if interface == "batch":
            return war_env.Batch(war_env.rules(**RULES), 16, **options)
        if interface == "sb3":
            env = war_env.sb3_vec_env("classic", 16, **RULES, **options)
            env.reset()
            return env
        env = gymnasium.make_vec("war/Classic-v0", 16, **RULES, **options)
        env.reset(seed=0)
        return env

    def step(self):
        self.env.step(np.full(16, 2))

    def check(self):
        def same():
            games = [getattr(env, "_many", env).games for env in (self.env, self.twin)]
            return np.array_equal(*(own.observe()[0] for own in games))

        assert any(same() or not self.twin.step(np.full(16, 2)) for _ in range(5000))
        own, expected = (env.step(np.full(16, 2)) for env in (self.env, self.twin))
        for mine, other in zip(own[:3], expected[:3], strict=True):
            assert np.array_equal(mine, other)
        if isinstance(own[3], list):
            lengths = [[i["episode"]["l"] for i in r[3] if "episode" in i] for r in (own, expected)]
            assert lengths[0] == lengths[1]


INTERFACES = {
    "game": OwnGame,
    "aec": Aec,
    "parallel": Parallel,
    "single": Single,
    "single against a policy": lambda: Single(Lowest()),
    "casino": Casino,
    "batch": lambda: Many("batch"),
    "vector": lambda: Many("vector", reward="cards"),
    "vector in threads": lambda: Many("vector", threads=3, autoreset_mode="same_step"),
    "vector against a policy": lambda: Many("vector", opponent=Lowest(), threads=2),
    "sb3": lambda: Many("sb3"),
}


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer signal")
@pytest.mark.timeout(method="thread")
@pytest.mark.parametrize("interface", INTERFACES)
def test_a_storm_of_interrupts(interface):
    player, rng = INTERFACES[interface](), random.Random(0)
    for _ in range(100):  # so that nothing is left to compile
        player.step()
    earlier = signal.signal(signal.SIGALRM, lambda *_: signal.raise_signal(signal.SIGINT))
    ctrl_c = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        for _ in range(250):
            with contextlib.suppress(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_REAL, rng.uniform(1e-6, 3e-4))
                for _ in range(1000):
                    player.step()
                signal.setitimer(signal.ITIMER_REAL, 0)
            player.check()
    finally:
        signal.signal(signal.SIGALRM, earlier)
        signal.signal(signal.SIGINT, ctrl_c)


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer signal")
@pytest.mark.timeout(method="thread")
def test_no_interrupt_leaves_a_lock_taken():
    lock, rng = war_env.Game().state.lock, random.Random(0)
    earlier = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        for _ in range(500):
            with contextlib.suppress(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_REAL, rng.uniform(2e-5, 1e-4))
                while True:
                    with lock:
                        pass
    finally:
        signal.signal(signal.SIGALRM, earlier)
    with pytest.raises(RuntimeError, match="un-acquired"):
        lock.release()


@pytest.mark.parametrize("interface", INTERFACES)
def test_two_threads(interface):
    player, failures = INTERFACES[interface](), []

    def play():
        for _ in range(1500):
            try:
                player.step()
            except (ValueError, ResetNeeded):  # the other has moved on since this one looked
                pass
            except Exception as error:
                failures.append(error)

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        threads = [threading.Thread(target=play) for _ in range(2)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    finally:
        sys.setswitchinterval(interval)
    assert not failures
    player.check()


def test_a_step_whose_kernel_has_run_is_undone_or_finished(monkeypatch):
    options = {"opponent": "counter"}
    for one, kernel in ((True, one_game.take_turn), (False, many_games.run_rows)):
        calls = []

        def interrupted(*arguments, kernel=kernel, calls=calls):
            calls.append(kernel(*arguments))
            if len(calls) == 1:
                raise KeyboardInterrupt
            return calls[-1]

        make = gymnasium.make if one else lambda *a, **k: gymnasium.make_vec(*a, 8, **k)
        envs = [make("war/Classic-v0", **options).unwrapped for _ in range(2)]
        for env in envs:
            env.reset(seed=1)
        action = 1 if one else np.ones(8, int)
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            owner = (envs[0].game.state, "_take_turn") if one else (many_games, "run_rows")
            patch.setattr(*owner, interrupted)
            envs[0].step(action)
        if not one:
            envs[1].step(action)
        assert np.array_equal(envs[0].action_masks(), envs[1].action_masks())
        assert np.array_equal(envs[0].step(action)[0], envs[1].step(action)[0])


def test_an_error_in_any_threads_share_of_a_step_reaches_the_caller(monkeypatch):
    def failing(*arguments):
        if arguments[-1] == 8:
            raise MemoryError("in the last rows")
        return run_rows(*arguments)

    batch, run_rows = war_env.Batch(size=8, threads=2), many_games.run_rows
    monkeypatch.setattr(many_games, "run_rows", failing)
    with pytest.raises(MemoryError, match="in the last rows"):
        batch.step(np.ones(8, int))
