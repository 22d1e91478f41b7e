"""The training loop. It runs in segments, each seeded anew and ended by an evaluation and a
checkpoint, so a run that is killed and resumed gives the weights of one that never stopped."""

import json
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch

from war_env.agents.networks.description import MAX_WEIGHT_BYTES
from war_env.agents.networks.network import Network
from war_env.agents.training import imitation, provenance
from war_env.agents.training.config import Training, plan_segments
from war_env.agents.training.evaluation import evaluate
from war_env.agents.training.learner import Learner
from war_env.agents.training.opponents import Opponents
from war_env.agents.training.ppo import PPOLearner
from war_env.envs.sb3 import WarVecEnv
from war_env.policy.agent import Agent
from war_env.ruleset import Rules
from war_env.support import files
from war_env.support.rundir import RunDir

CHECKPOINT_FILE = "checkpoint.npz"


class TrainingLoop:
    def __init__(
        self,
        rules: Rules,
        training: Training,
        seed: int,
        opponents: Opponents,
        teacher: Agent | None,
        eval_opponent: Agent,
    ) -> None:
        self.rules, self.training, self.seed = rules, training, seed
        self.teacher, self.eval_opponent = teacher, eval_opponent
        self.curve: list[dict[str, Any]] = []
        # The learner is made first, as past selves need it before any game starts.
        self.learner: Learner = PPOLearner(self._env("random"), training, self._segment_seed(0))
        self.best = self.learner.network()
        self.past = deque([self.best], maxlen=opponents.kept)
        self.env = self._env(opponents.agent(self.past))

    def _env(self, opponent: Agent | str) -> WarVecEnv:
        shown = self.training.model_dump(include={"view", "history", "reward"})
        rule_sets = self.training.rule_sets(self.rules)
        return WarVecEnv(rule_sets, self.training.n_envs, opponent, 0, **shown)

    def _segment_seed(self, segment: int) -> int:
        return int(np.random.SeedSequence([self.seed, segment]).generate_state(1)[0])

    def run(self, run: RunDir, after_segment: Callable[[int, int], None], within: str = "") -> None:
        """Train to the end, from the checkpoint if there is one. `within` is a subfolder."""
        checkpoint = Path(within, CHECKPOINT_FILE).as_posix()
        if (run.path / checkpoint).exists():
            self._restore(run, checkpoint)
        stages = plan_segments(self.training)
        total = sum(segments * size for _, segments, size in stages)
        self.learner.open_log(run.path / within)
        threads = torch.get_num_threads()
        torch.set_num_threads(self.training.threads)
        try:
            done = 0
            for stage, segments, size in stages:
                for segment in range(segments):
                    done += size
                    if self.curve and done <= self.curve[-1]["steps"]:
                        continue
                    self._train_segment(stage, done - size, size, 1 - segment / segments)
                    network = self._evaluate(stage, done)
                    with run.staged() as stage_folder:
                        self._save(stage_folder / within, network, done)
                    after_segment(done, total)
        finally:
            torch.set_num_threads(threads)
            self.learner.close_log()

    def _save(self, folder: Path, network: Network, done: int) -> None:
        folder.mkdir(exist_ok=True)
        if self.training.keep_checkpoints:
            (own := folder / "checkpoints" / str(done)).mkdir(parents=True)
            settings = self.training.model_dump(mode="json")
            network.save(
                own, {"seed": self.seed, "settings": settings, "validation": self.curve[-1]}
            )
        files.write_arrays(folder / CHECKPOINT_FILE, self._checkpoint())

    def _train_segment(self, stage: str, done: int, size: int, remaining: float) -> None:
        seed = self._segment_seed(1 + len(self.curve))
        self.learner.begin_segment(self.env, seed, self.training.learning_rate * remaining)
        if self.teacher and stage == "imitation":
            self.env.reset()
            student, rng = self.learner.network(), np.random.default_rng(seed)
            self.learner.imitate(
                imitation.collect(self.env.games, student, self.teacher, size, rng)
            )
        else:
            self.learner.reinforce(done, size)

    def _evaluate(self, stage: str, steps: int) -> Network:
        network, rule_sets = self.learner.network(), self.training.rule_sets(self.rules)
        result = evaluate(network, rule_sets, self.eval_opponent, self.training.eval_games)
        if all(result["payoff"] >= point["payoff"] for point in self.curve):
            self.best = network
        self.curve.append({"steps": steps, "stage": stage, **result})
        self.past.append(network)
        self.learner.log(steps, {f"eval/{name}": result[name] for name in ("win_rate", "payoff")})
        return network

    def _checkpoint(self) -> dict[str, Any]:
        arrays = self.learner.to_arrays()
        for index, network in enumerate([self.best, *self.past]):
            arrays |= {f"network/{index}/{at}": layer for at, layer in enumerate(network.layers)}
        setup = provenance.setup_to_json(self.rules, self.training, self.seed)
        for name, data in (("curve", self.curve), ("terms", setup)):
            arrays[name] = np.frombuffer(json.dumps(data).encode(), np.uint8)
        return arrays

    def _restore(self, run: RunDir, name: str) -> None:
        path = run.path / name
        way_on = "delete it and run this again, which trains from the start to the same weights"
        if not run.owns(name):
            raise ValueError(f"{path} is damaged, or is no checkpoint of this run; {way_on}")
        try:
            arrays = files.read_arrays(path, 64 * MAX_WEIGHT_BYTES)
        except ValueError as error:
            raise ValueError(f"{error}; {way_on}") from None
        try:
            self._load_arrays(arrays)
        except (LookupError, TypeError, ValueError, RuntimeError) as error:
            cause = str(error).partition("\n")[0]
            raise ValueError(f"{path} is no checkpoint of this run ({cause}); {way_on}") from None

    def _load_arrays(self, arrays: dict[str, Any]) -> None:
        if "terms" in arrays:  # the setup, which release 0.1.0 did not store
            setup = provenance.setup_from_json(json.loads(arrays["terms"].tobytes()))
            if changes := provenance.changes(setup, (self.rules, self.training, self.seed)):
                raise ValueError(changes)
        stored: dict[str, list[Any]] = {}
        for key, layer in arrays.items():
            if key.startswith("network/"):
                stored.setdefault(key.split("/")[1], []).append(layer)
        view, history = self.training.view, self.training.history
        self.learner.from_arrays(arrays)
        self.curve = json.loads(arrays["curve"].tobytes())
        self.best, *past = (Network(self.rules, view, history, own) for own in stored.values())
        self.past.clear()
        self.past.extend(past)
