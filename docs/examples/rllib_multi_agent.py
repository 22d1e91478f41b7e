"""RLlib's PPO, with a policy for each seat. It does not mask, so the observation is the vector."""

import os
import tempfile
from pathlib import Path

from pettingzoo.utils import BaseWrapper

import war_env

# Keep Ray on loopback, without usage reports. The empty cluster config stops it probing for clouds.
home = tempfile.TemporaryDirectory()
Path(home.name, "ray_bootstrap_config.yaml").write_text("{}")
os.environ.update(HOME=home.name, USERPROFILE=home.name)
os.environ.update(RAY_USAGE_STATS_ENABLED="0", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0")

from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.env import PettingZooEnv
from ray.tune import register_env


class VectorOnly(BaseWrapper):
    def observation_space(self, agent):
        return super().observation_space(agent)["observation"]

    def observe(self, agent):
        return super().observe(agent)["observation"]


def make_env(config):
    return PettingZooEnv(VectorOnly(war_env.env("mini", max_battles=100)))


register_env("war", make_env)
algorithm = (
    PPOConfig()
    .environment("war")
    .env_runners(num_env_runners=0)
    .multi_agent(policies={"player_0", "player_1"}, policy_mapping_fn=lambda agent, *_, **__: agent)
    .training(train_batch_size_per_learner=2000, minibatch_size=250, num_epochs=2)
    .build_algo()
)
for _ in range(3):
    print(f"trained for {algorithm.train()['num_env_steps_sampled_lifetime']:,.0f} steps")
algorithm.stop()
