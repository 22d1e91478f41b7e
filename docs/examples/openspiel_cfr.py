"""OpenSpiel's CFR+ on a tiny game with prisoners, whose secret choices hide information."""

import pyspiel

import war_env.envs.openspiel  # noqa: F401  (importing it registers the games)

game = pyspiel.load_game("war_prisoners", {"players": 2, "ranks": 4, "suits": 1, "max_battles": 3})
solver = pyspiel.CFRPlusSolver(game)
print(f"uniform play: {pyspiel.exploitability(game, pyspiel.UniformRandomPolicy(game)):.4f}")
for iteration in range(1, 21):
    solver.evaluate_and_update_policy()
    if iteration % 5 == 0:
        print(f"after {iteration}: {pyspiel.exploitability(game, solver.average_policy()):.4f}")
