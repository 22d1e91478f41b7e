"""The training loop. It runs in legs, each seeded anew and ended by an evaluation and a
checkpoint, so a run that is killed and resumed gives the weights of one that never stopped."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch
from stable_baselines3.common import logger, utils

from war_env import sb3_vec_env
from war_env.agents.network.description import MAX_WEIGHT_BYTES
from war_env.agents.network.network import Network
from war_env.agents.training import imitation, learner, provenance
from war_env.agents.training.config import Training
from war_env.agents.training.evaluation import evaluate
from war_env.agents.training.opponents import Pool
from war_env.envs.sb3 import WarVecEnv
from war_env.policy.agent import Agent, Valuer
from war_env.ruleset import Rules
from war_env.support import files

CHECKPOINT_FILE = "checkpoint.npz"


def plan_legs(training: Training) -> list[tuple[str, int, int]]:
    """For each stage its name, its number of legs and the decisions in one."""
    stages = []
    for stage, total, unit in (
        ("imitation", training.imitate, training.n_envs),
        ("ppo", training.steps, training.n_envs * training.n_steps),
    ):
        if total:
            leg = -(-min(training.checkpoint_steps, total) // unit) * unit
            stages.append((stage, -(-total // leg), leg))
    return stages


class Trainer:
    def __init__(
        self,
        rules: Rules,
        training: Training,
        seed: int,
        pool: Pool,
        teacher: Valuer | None,
        judge: Agent,
    ) -> None:
        self.rules, self.training, self.seed = rules, training, seed
        self.pool, self.teacher, self.judge = pool.without_past(), teacher, judge
        self.curve: list[dict[str, Any]] = []
        # The model is made first, as a pool of past selves needs one before any game starts.
        self.model = learner.make_model(self._env("random"), training, self._leg_seed(0))
        self.best = self._export()
        self.pool.past.append(self.best)
        self.env = self._env(self.pool.opponent())
        self.model.set_env(self.env)

    def _env(self, opponent: Agent | str) -> WarVecEnv:
        shown = self.training.model_dump(include={"view", "history", "reward"})
        return cast(WarVecEnv, sb3_vec_env(self.rules, self.training.n_envs, opponent, 0, **shown))

    def _export(self) -> Network:
        return learner.export(self.model, self.rules, self.training)

    def _leg_seed(self, leg: int) -> int:
        return int(np.random.SeedSequence([self.seed, leg]).generate_state(1)[0])

    def run(self, folder: Path, after_leg: Callable[[int, int], None]) -> None:
        """Train to the end, from the folder's checkpoint if it has one."""
        if (folder / CHECKPOINT_FILE).exists():
            self._restore(folder / CHECKPOINT_FILE)
        stages = plan_legs(self.training)
        total = sum(legs * size for _, legs, size in stages)
        self.model.set_logger(logger.configure(str(folder / "tensorboard"), ["tensorboard"]))
        threads = torch.get_num_threads()
        torch.set_num_threads(self.training.threads)
        try:
            done = 0
            for stage, legs, size in stages:
                for leg in range(legs):
                    done += size
                    if self.curve and done <= self.curve[-1]["steps"]:
                        continue
                    self._train_leg(stage, done - size, size, 1 - leg / legs)
                    self._evaluate(stage, done)
                    files.write_arrays(folder / CHECKPOINT_FILE, self._checkpoint())
                    after_leg(done, total)
        finally:
            torch.set_num_threads(threads)
            self.model.logger.close()

    def _train_leg(self, stage: str, done: int, size: int, remaining: float) -> None:
        seed = self._leg_seed(1 + len(self.curve))
        self.model.set_random_seed(seed)
        self.model.set_env(self.env)  # which makes the model reset it, with the new seed
        rate = self.training.learning_rate * remaining
        if self.teacher and stage == "imitation":
            self.env.reset()
            batch, dice = self.env.games, np.random.default_rng(seed)
            lessons = imitation.collect(batch, self._export(), self.teacher, size, dice)
            optimizer = self.model.policy.optimizer
            utils.update_learning_rate(optimizer, rate)
            imitation.imitate(learner.actor(self.model), optimizer, lessons, self.training.n_epochs)
        else:
            self.model.lr_schedule = lambda _: rate
            self.model.num_timesteps = done
            self.model.learn(size, reset_num_timesteps=False)

    def _evaluate(self, stage: str, steps: int) -> None:
        network = self._export()
        result = evaluate(network, self.judge, self.training.eval_games)
        if all(result["payoff"] >= point["payoff"] for point in self.curve):
            self.best = network
        self.curve.append({"steps": steps, "stage": stage, **result})
        self.pool.past.append(network)
        for name in ("win_rate", "payoff"):
            self.model.logger.record(f"eval/{name}", result[name])
        self.model.logger.dump(steps)

    def _checkpoint(self) -> dict[str, Any]:
        arrays = learner.to_arrays(self.model)
        for index, network in enumerate([self.best, *self.pool.past]):
            arrays |= {f"network/{index}/{at}": layer for at, layer in enumerate(network.layers)}
        terms = provenance.terms_to_json(self.rules, self.training, self.seed)
        for name, data in (("curve", self.curve), ("terms", terms)):
            arrays[name] = np.frombuffer(json.dumps(data).encode(), np.uint8)
        return arrays

    def _restore(self, path: Path) -> None:
        way_on = "delete it and run this again, which trains from the start to the same weights"
        try:
            arrays = files.read_arrays(path, 64 * MAX_WEIGHT_BYTES)
        except ValueError as error:
            raise ValueError(f"{error}; {way_on}") from None
        try:
            self._take_up(arrays)
        except (LookupError, TypeError, ValueError, RuntimeError) as error:
            cause = str(error).partition("\n")[0]
            raise ValueError(f"{path} is no checkpoint of this run ({cause}); {way_on}") from None

    def _take_up(self, arrays: dict[str, Any]) -> None:
        if "terms" in arrays:  # release 0.1.0 did not store them
            terms = provenance.terms_from_json(json.loads(arrays["terms"].tobytes()))
            if changes := provenance.changes(terms, (self.rules, self.training, self.seed)):
                raise ValueError(changes)
        stored: dict[str, list[Any]] = {}
        for key, layer in arrays.items():
            if key.startswith("network/"):
                stored.setdefault(key.split("/")[1], []).append(layer)
        view, history = self.training.view, self.training.history
        learner.from_arrays(self.model, arrays)
        self.curve = json.loads(arrays["curve"].tobytes())
        self.best, *past = (Network(self.rules, view, history, own) for own in stored.values())
        self.pool.past.clear()
        self.pool.past.extend(past)
