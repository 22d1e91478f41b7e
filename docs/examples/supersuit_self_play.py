"""SuperSuit: every seat of several games as one vector env, for one shared SB3 policy."""

import supersuit
from gymnasium import spaces
from pettingzoo.utils.conversions import turn_based_aec_to_parallel
from stable_baselines3 import PPO

import war_env

env = supersuit.observation_lambda_v0(
    war_env.env("classic", reward="cards"),
    lambda observation, space: observation["observation"],
    lambda space: space["observation"] if isinstance(space, spaces.Dict) else space,
)
# All seats act at every step, and the env takes the action of the one whose decision it is.
seats = supersuit.pettingzoo_env_to_vec_env_v1(turn_based_aec_to_parallel(env))
envs = supersuit.concat_vec_envs_v1(seats, 8, base_class="stable_baselines3")
model = PPO("MlpPolicy", envs, n_steps=256, batch_size=1024, n_epochs=2).learn(40_000)
print(f"trained for {model.num_timesteps:,} steps")
