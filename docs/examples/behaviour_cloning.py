"""Behaviour cloning: learn `counter`'s choices from a dataset, export the network, compare it."""

import minari
import numpy as np
import torch
from torch import nn

from war_env import agents, experiments

DATASET = "war/classic/counter-v0"  # as written by: war dataset counter
if DATASET not in minari.list_local_datasets():
    experiments.write_dataset("classic", "counter", games=1000)

# An episode has one observation more than it has actions: the last.
steps = [
    (episode.observations[:-1], episode.infos["action_mask"][:-1] == 1, episode.actions)
    for episode in minari.load_dataset(DATASET)
]
observations, masks, actions = (torch.tensor(np.concatenate(x)) for x in zip(*steps, strict=True))

torch.manual_seed(0)
torch.set_num_threads(1)  # more are slower on a network this small
network = nn.Sequential(nn.Linear(observations.shape[1], 128), nn.ReLU(), nn.Linear(128, 14))
optimizer = torch.optim.Adam(network.parameters(), 3e-3)
for _ in range(2000):
    rows = torch.randint(len(actions), (256,))
    logits = network(observations[rows]).masked_fill(~masks[rows], -torch.inf)
    optimizer.zero_grad()
    nn.functional.cross_entropy(logits, actions[rows]).backward()
    optimizer.step()

agents.export(network, "runs/clone", "classic")
print(experiments.compare("classic", ["runs/clone", "counter", "random"], games=500))
