"""Seeds, and the separate streams of games that each one stands for."""

import os

import numpy as np

from war_env.engine.rng import stream_key
from war_env.support import checks

STREAMS = ("evaluation", "training", "validation")


def check_seed(seed: object) -> int:
    return checks.whole_number("seed", seed, 0)


def fresh_seed() -> int:
    return int.from_bytes(os.urandom(8)) >> 1


def key_for(seed: object, stream: str) -> np.uint64:
    return stream_key(check_seed(seed), checks.one_of("stream", stream, STREAMS))
