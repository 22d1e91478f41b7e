"""Stable-Baselines3's PPO, without masks: the env plays the nearest legal action."""

from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy

import war_env

env = war_env.sb3_vec_env("classic", n_envs=256, opponent="random")
model = PPO("MlpPolicy", env, 2e-3, n_steps=32, batch_size=2048, n_epochs=2, gamma=0.995, seed=0)
model.learn(400_000)

unseen = make_vec_env("war_env:war/Classic-v0", 50, seed=0, env_kwargs={"stream": "evaluation"})
mean, spread = evaluate_policy(model, unseen, 200)
print(f"payoff against random: {mean:+.2f} +- {1.96 * spread / 200**0.5:.2f} over 200 games")
