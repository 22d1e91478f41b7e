import numpy as np


class Net:
    deterministic = True

    def __init__(self, path):
        self.scores = np.load(path)

    def act(self, observations, masks):
        return np.where(masks, self.scores[: masks.shape[1]], -np.inf).argmax(axis=1)
