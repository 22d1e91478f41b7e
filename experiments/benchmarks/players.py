"""Benchmarks of the agents and of training."""

import functools
import importlib.util
import tempfile
import time
from collections.abc import Iterator
from typing import Any

import war_env
from war_env.agents.master.storage import SHIPPED_EXPERTS
from war_env.experiments.benchmarks.timing import Figure, in_new_process, rate, ratio, seconds
from war_env.experiments.evaluation.measures.comparison import compare
from war_env.simulation import simulate

_TRAIN_TO_90 = """
from war_env import agents
class Reached(Exception): pass
def progress(done, total, curve):
    if curve[-1]["win_rate"] >= 0.92: raise Reached(done)
try: agents.train("classic", {folder!r}, progress=progress, **{settings!r})
except Reached as reached: result = reached.args[0]
"""


def agent_speed() -> Iterator[Figure]:
    simulate("classic", ["search", "trained"], 2)
    took = seconds(lambda: simulate("classic", ["search", "random"], 200, threads=1))
    yield Figure("search v random, one core", 200 / took, " games/s")
    took = seconds(lambda: simulate("classic", ["trained", "random"], 10_000))
    yield Figure("trained v random, 10,000 games", took, " s", under=10)

    def battles(*agents: Any) -> float:
        runs = (
            simulate("classic", [own, "random"], 4000 // len(agents), threads=1) for own in agents
        )
        return sum(float(run.battles.sum()) for run in runs)

    members = functools.partial(rate, lambda: battles("counter", "high_first"))
    mixture = functools.partial(battles, "counter + high_first")
    yield ratio("a mixture of baselines / its members", mixture, members, "battles", at_least=0.9)


def master_speed() -> Iterator[Figure]:
    simulate("classic", ["master", "search"], 1)
    for rival in ("random", "search"):
        took = seconds(functools.partial(simulate, "classic", ["master", rival], 40, threads=1))
        yield Figure(f"master v {rival}, one core", 40 / took, " games/s", at_least=2)
    took = seconds(lambda: simulate("classic", ["expert", "random"], 10_000, threads=1))
    yield Figure("expert v random, 10,000 games, one core", took, " s", under=30)
    size = max(path.stat().st_size for path in SHIPPED_EXPERTS.iterdir())
    yield Figure("expert's largest network", size / 1e6, " MB", under=2)


def exploit_speed() -> Iterator[Figure]:
    code = "from war_env import experiments\nresult = experiments.exploit('classic', 'trained', {})"
    in_new_process(code.format("games=2") + ".payoff")  # which may compile
    with tempfile.TemporaryDirectory() as folder:
        took, _, (value, low, high) = in_new_process(code.format(f"out={folder!r}") + ".payoff")
    detail = f"payoff {value:.3f} ({low:.3f} to {high:.3f})"
    yield Figure("war exploit trained", took, " s", under=120, detail=detail)


def training_speed() -> Iterator[Figure]:
    if not importlib.util.find_spec("sb3_contrib"):
        yield Figure("training", None, "", detail="it needs the train extra")
        return
    yield Figure("sb3_vec_env's share of MaskablePPO's time", 100 * _env_share(), "%", under=10)
    took, steps, wins = train_to_90("war train")
    yield Figure("war train: time until stopped", took, " s", under=60, detail=f"{steps} steps")
    yield wins


def train_to_90(name: str, **settings: Any) -> tuple[float, int | str, Figure]:
    """The seconds and steps until a training is stopped, two points above the target of 90% against
    `random`, and its win rate on other deals."""
    simulate("classic", ["trained", "random"], 2)
    with tempfile.TemporaryDirectory() as folder:
        took, _, steps = in_new_process(_TRAIN_TO_90.format(folder=folder, settings=settings))
        rate = compare("classic", [folder, "random"], 10_000).matches[0].win_rate
    detail = f"10,000 games, {rate.low:.1%} to {rate.high:.1%}"
    what = f"{name}: wins against random by then"
    return took, steps or "all", Figure(what, 100 * rate.value, "%", at_least=90, detail=detail)


def _env_share() -> float:
    from sb3_contrib import MaskablePPO

    env, spent = war_env.sb3_vec_env("classic", 256), 0.0

    def timed(method: Any) -> Any:
        def call(*arguments: Any) -> Any:
            nonlocal spent
            started = time.perf_counter()
            result = method(*arguments)
            spent += time.perf_counter() - started
            return result

        return call

    model = MaskablePPO("MlpPolicy", env, n_steps=128, batch_size=2048, n_epochs=2, device="cpu")
    model.learn(1)
    for name in ("step_wait", "env_method"):
        setattr(env, name, timed(getattr(env, name)))
    took = seconds(lambda: model.learn(200_000))
    return spent / took
