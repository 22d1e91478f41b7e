"""Compare an agent of your own with the baselines. Copy this file and change `ThriftyAgent`."""

import argparse

import numpy as np

import war_env
from war_env import experiments

RULES = war_env.rules("classic")


class ThriftyAgent:
    """Beats the card that it will meet as cheaply as it can, or else gives up its lowest."""

    deterministic = True

    def act(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        seen = war_env.decode(observations, RULES)
        rows, next_place = np.arange(len(masks)), seen.pile_sizes[:, 0]
        rival_card = seen.piles[rows, 1, next_place]  # 0 if it is not known
        beats = (masks == 1) & (np.arange(RULES.ranks + 1) > rival_card[:, None])
        highest = RULES.ranks - masks[:, ::-1].argmax(axis=1)
        cheapest = np.where(beats.any(axis=1), beats.argmax(axis=1), masks.argmax(axis=1))
        return np.where(rival_card > 0, cheapest, highest)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    agents: list = [ThriftyAgent(), "trained", "counter", "high_first", "random"]
    print(experiments.compare(RULES, agents, arguments.games, arguments.seed))


if __name__ == "__main__":
    main()
