"""OpenSpiel's IS-MCTS, which searches over `resample_from_infostate`, as one of our agents.

    war compare openspiel_ismcts:player random --preset mini --secret-order --max-battles 12 \\
        --games 200
"""

import numpy as np
import pyspiel
from open_spiel.python.algorithms import ismcts, mcts

import war_env
from war_env.envs.openspiel import as_agent

GAME = pyspiel.load_game("war_mini", {"secret_order": True, "max_battles": 12})


def player(simulations=20):
    rng = np.random.RandomState(0)
    rollouts = mcts.RandomRolloutEvaluator(1, rng)
    bot = ismcts.ISMCTSBot(GAME, rollouts, 1.5, simulations, random_state=rng)
    # Left alone, the bot seeds each resampling from the clock.
    bot.set_resampler(lambda state, seat: state.resample_from_infostate(seat, rng.uniform))
    return as_agent(bot, GAME, name="ismcts")


if __name__ == "__main__":
    print(war_env.experiments.compare(GAME.rules, [player(), "random"], games=200))
