import numpy as np


class Net:
    def __init__(self, path):
        self.weights = np.load(path)

    def act(self, observations, masks):
        return (masks * self.weights).argmax(axis=1)
