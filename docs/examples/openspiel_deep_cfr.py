"""OpenSpiel's Deep CFR learns from information-state tensors, and its network then plays.

    war compare openspiel_deep_cfr:player counter random --preset secret --ranks 3 --suits 2 \\
        --max-battles 6 --games 1000

OpenSpiel's code needs two more packages: pip install torch dm-tree
"""

import pyspiel
from open_spiel.python.pytorch import deep_cfr

import war_env
from war_env.envs.openspiel import as_agent

GAME = pyspiel.load_game("war_secret", {"ranks": 3, "suits": 2, "max_battles": 6})


def player(iterations=6):
    solver = deep_cfr.DeepCFRSolver(
        GAME,
        policy_network_layers=(64, 64),
        advantage_network_layers=(64,),
        num_iterations=iterations,
        num_traversals=100,
        learning_rate=3e-3,
        batch_size_advantage=128,
        batch_size_strategy=256,
        memory_capacity=50_000,
        advantage_network_train_steps=200,
        policy_network_train_steps=1000,
    )
    solver.solve()
    return as_agent(solver, GAME, name="deep_cfr")


if __name__ == "__main__":
    print(war_env.experiments.compare(GAME.rules, [player(), "counter", "random"], games=1000))
