"""The helper process: it compiles these kernels while its parent compiles the rules."""

import numpy as np

from war_env.engine.baselines.counter import counter_opening
from war_env.engine.compiler import second_core
from war_env.engine.drivers.networks import best_action
from war_env.engine.drivers.one_game import (
    observe_game,
    observe_game_simd,
    write_game_rewards,
)
from war_env.engine.drivers.play import play_on
from war_env.engine.rules.battle import fight_war
from war_env.engine.state import GAME, RULES
from war_env.engine.views.observe import VIEW_LAYOUT

if __name__ == "__main__":
    rule_sets, games, layouts = (np.zeros(1, record) for record in (RULES, GAME, VIEW_LAYOUT))
    cards, out, rewards = np.zeros((1, 1), np.uint8), np.zeros(1, np.float32), np.zeros(1)
    game, row = (rule_sets, games, cards), (rule_sets[0], games[0], cards[0])
    observing = (*game, 0, layouts, out, np.zeros(1, np.int8))
    second_core.work(
        [
            (counter_opening, row),
            (fight_war, (*row, 0)),
            (observe_game_simd, observing),
            (observe_game, observing),
            (write_game_rewards, (*game, False, rewards, rewards, rewards)),
            (best_action, (*row, out, np.zeros(1, np.int64), layouts[0])),
            (play_on, (*row, 0)),
        ]
    )
