"""OpenSpiel's Monte Carlo CFR learns a table for six cards in secret order, which then plays.

    war compare openspiel_mccfr:player counter random --preset secret --ranks 3 --suits 2 \\
        --max-battles 6 --games 1000
"""

import pyspiel

import war_env
from war_env.envs.openspiel import as_agent

GAME = pyspiel.load_game("war_secret", {"ranks": 3, "suits": 2, "max_battles": 6})
TREE = pyspiel.convert_to_cached_tree(GAME)  # so that Python makes each state only once
SOLVER = pyspiel.ExternalSamplingMCCFRSolver(TREE, seed=0)  # it must outlive its average policy


def player(iterations=30_000):
    for iteration in range(1, iterations + 1):
        SOLVER.run_iteration()
        if iteration in (1, iterations):
            left = pyspiel.exploitability(TREE, SOLVER.average_policy())
            print(f"exploitability after {iteration}: {left:.4f}")
    return as_agent(SOLVER.average_policy(), GAME, name="mccfr")


if __name__ == "__main__":
    print(war_env.experiments.compare(GAME.rules, [player(), "counter", "random"], games=1000))
