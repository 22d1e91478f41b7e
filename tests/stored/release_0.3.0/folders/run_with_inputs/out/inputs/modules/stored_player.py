import json

import numpy as np
from stored_helper import best_legal


class Net:
    """It opens its weights and a file in `keep` by bare names, and one that a setting names."""

    deterministic = True

    def __init__(self, path):
        with open("bonus.json") as file:
            self.scores = np.load("w.npy") + np.load(path) + json.load(file)

    def act(self, observations, masks):
        return best_legal(self.scores, masks)
