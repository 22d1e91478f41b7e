"""MaskablePPO for the networks of `aligned.py`, which line the two piles up.

Their feature extractor has no weights, so it runs once, in the env, and PPO needs no recurrent
buffer. This learner's games and random numbers go on from one segment to the next, as they did for
the tasks' published baselines. So its checkpoints hold those too.
"""

import json
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper

from war_env.agents.training import aligned, imitation
from war_env.agents.training.config import Segment, Training
from war_env.agents.training.evaluation import summarize
from war_env.agents.training.learner import Log
from war_env.agents.training.ppo import PPOLearner
from war_env.engine.state import Array
from war_env.game.state_batch import by_field_name
from war_env.observation import layout
from war_env.policy.agent import Agent
from war_env.ruleset import Rules


class _FeatureEnv(VecEnvWrapper):
    """Shows the extractor's `features` in place of the observations, and notes how games end."""

    _state: torch.Tensor

    def __init__(self, env: Any, extractor: aligned.FeatureExtractor) -> None:
        super().__init__(env, spaces.Box(0, np.inf, (extractor.size,), np.float32))
        self.extractor, self.games = extractor, env.games
        self.endings: list[tuple[float, bool]] = []  # each game's payoff, and whether it was cut
        self.reset()

    def _extract(self, observations: Any) -> Array:
        features, self._state = self.extractor(torch.from_numpy(observations), self._state)
        self.features: Array = features.numpy()
        return self.features

    def reset(self) -> Array:
        self._state = self.extractor.initial_state(self.num_envs)
        self._returns = np.zeros(self.num_envs)
        return self._extract(self.venv.reset())

    def step_wait(self) -> Any:
        observations, rewards, dones, infos = self.venv.step_wait()
        self._returns += rewards
        self.endings += [(self._returns[row], infos[row]["cut"]) for row in np.flatnonzero(dones)]
        self._returns[dones], self._state[torch.from_numpy(dones)] = 0, 0
        return self._extract(observations), rewards, dones, infos

    def to_arrays(self) -> dict[str, Array]:
        core = self.games.__getstate__()
        states = core["positions"]
        own = {"features": self.features, "state": self._state.numpy(), "returns": self._returns}
        return own | {"games": states.games, "cards": states.cards, "rows": core["rows"]}

    def from_arrays(self, arrays: dict[str, Array]) -> None:
        core = self.games.__getstate__()
        states = core["positions"]
        states.games[:] = by_field_name(arrays["games"], states.games.dtype)
        states.cards[:] = arrays["cards"]
        self.games.__setstate__(core | {"rows": arrays["rows"]})
        self.features, self._returns = np.array(arrays["features"]), np.array(arrays["returns"])
        self._state = torch.tensor(arrays["state"])


class AlignedPPOLearner(PPOLearner):
    def __init__(
        self, rule_sets: list[Rules], training: Training, seed: int, rng: np.random.Generator
    ) -> None:
        """`rng` is for the exploration in imitation."""
        self._remembers, self._seed, self._rng = training.network == "recurrent", seed, rng
        kind = aligned.RecurrentFeatureExtractor if self._remembers else aligned.FeatureExtractor
        self._extractor = kind(layout(rule_sets[0], training.view, training.history))
        super().__init__(rule_sets, training, seed)
        self._stored_env: dict[str, Array] = {}
        self._keep_rng_states()

    def _make_env(self, opponent: Agent | str) -> VecEnv:
        return _FeatureEnv(super()._make_env(opponent), self._extractor)

    def _policy_arguments(self) -> dict[str, Any]:
        extractor, (width,) = self._extractor, self.training.layers

        class Policy(MaskableActorCriticPolicy):
            def _build_mlp_extractor(self) -> None:
                self.mlp_extractor: Any = aligned.ActorAndCritic(extractor, width)

        return {"policy": Policy, "policy_kwargs": {"ortho_init": False}}

    def _make_actor(self, policy: Any) -> torch.nn.Module:
        policy.action_net = torch.nn.Identity()  # the actor's outputs are the logits already
        self._head = policy.mlp_extractor.forward_actor
        player = aligned.RecurrentPlayer if self._remembers else aligned.Player
        return player(self._extractor, self._head)

    def _keep_rng_states(self) -> None:
        """SB3 draws from the global generators, which others may use between two segments."""
        states = torch.get_rng_state(), np.random.get_state(False), self._rng.bit_generator.state
        self._rng_states = json.dumps(states, default=lambda array: array.tolist()).encode()

    def begin_segment(self, segment: Segment, opponent: Agent) -> None:
        if not self._env:
            self._env = self._make_env(opponent)
            self._ppo.set_env(self._env)
            if self._stored_env:
                self._env.from_arrays(self._stored_env)
            else:
                self._env.seed(self._seed)
        of_torch, of_numpy, self._rng.bit_generator.state = json.loads(self._rng_states)
        torch.set_rng_state(torch.tensor(of_torch, dtype=torch.uint8))
        np.random.set_state(of_numpy)
        # No checkpoint holds what an opponent remembers, so games against one start anew.
        if segment.start == segment.stage_start or opponent.stateful:
            self._env.reset()
        self._env.endings.clear()
        self._set_learning_rate(segment)

    def reinforce(self, segment: Segment, log: Log) -> None:
        ppo: Any = self._ppo
        ppo._last_obs = self._env.features  # so that it does not reset the env
        ppo._last_episode_starts = np.zeros(self.training.n_envs, bool)
        super().reinforce(segment, log)
        self._keep_rng_states()

    def imitate(self, segment: Segment, teacher: Agent, log: Log) -> None:
        """Imitate the teacher, learning after each update's worth of decisions (DAgger)."""

        @torch.no_grad()
        def student(features: Array, masks: Array) -> Any:
            return self._head(torch.from_numpy(features)).numpy()

        env, update = self._env, self.training.n_envs * self.training.n_steps
        for done in range(0, segment.decisions, update):
            decisions = min(update, segment.decisions - done)
            shown = imitation.collect(env, env.features, student, teacher, decisions, self._rng)
            imitation.imitate(self._head, self.optimizer, shown, self.training.n_epochs)
        self._keep_rng_states()

    def training_results(self) -> dict[str, Any]:
        payoffs, are_cut = np.reshape(self._env.endings, (-1, 2)).T
        return summarize(payoffs, are_cut != 0)

    def to_arrays(self) -> dict[str, Array]:
        env = {f"env/{name}": array for name, array in self._env.to_arrays().items()}
        return super().to_arrays() | env | {"rng": np.frombuffer(self._rng_states, np.uint8)}

    def from_arrays(self, arrays: dict[str, Array]) -> None:
        super().from_arrays(arrays)
        self._stored_env = {key[4:]: own for key, own in arrays.items() if key.startswith("env/")}
        self._rng_states = arrays["rng"].tobytes()
