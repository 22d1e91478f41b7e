"""sb3-contrib's MaskablePPO, and then the model as an agent among the built-in ones."""

from sb3_contrib import MaskablePPO

import war_env
from war_env import agents, experiments

env = war_env.sb3_vec_env("classic", n_envs=256, opponent="random")
settings = {"n_steps": 64, "batch_size": 2048, "n_epochs": 2, "gamma": 0.995, "gae_lambda": 0.98}
model = MaskablePPO("MlpPolicy", env, 2e-3, seed=0, **settings).learn(400_000)

agents.export(model, "runs/maskable_ppo")
print(experiments.compare("classic", ["runs/maskable_ppo", "high_first", "random"], games=500))
