"""A curriculum: whenever the learner wins often enough, its opponent plays fewer random actions."""

import numpy as np
from sb3_contrib import MaskablePPO

import war_env
from war_env import agents, experiments

envs = war_env.sb3_vec_env("classic", n_envs=256, opponent="random")
settings = {"n_steps": 32, "batch_size": 2048, "n_epochs": 2, "learning_rate": 2e-3, "gamma": 0.995}
model = MaskablePPO("MlpPolicy", envs, seed=0, **settings)
epsilon = 1.0

for lesson in range(8):
    # Some games against `random` stay in, so that the learner never stops winning.
    envs.set_attr("opponent", {f"counter:epsilon={epsilon}": 3, "random": 1})
    payoffs = []

    def note_endings(variables, _globals, payoffs=payoffs):
        infos = variables["infos"]
        payoffs += [i["episode"]["r"] for i in infos if "episode" in i and i["opponent"] == 0]
        return True

    model.learn(150_000, callback=note_endings, reset_num_timesteps=False)
    print(
        f"lesson {lesson}: epsilon {epsilon}, payoff {np.mean(payoffs):+.2f}, {len(payoffs)} games"
    )
    if np.mean(payoffs) > 0.3:
        epsilon = max(epsilon - 0.25, 0)

agents.export(model, "runs/curriculum")
print(experiments.compare("classic", ["runs/curriculum", "counter", "random"], games=500))
