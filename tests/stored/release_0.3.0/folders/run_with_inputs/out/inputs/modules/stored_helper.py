import numpy as np


def best_legal(scores, masks):
    return np.where(masks, scores[: masks.shape[1]], -np.inf).argmax(axis=1)
