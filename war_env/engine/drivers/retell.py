"""Playing a game again from its start, in steps as small as its story needs."""

from war_env.engine.baselines.strategies import EXTERNAL, next_action
from war_env.engine.compiler import kernel, widen
from war_env.engine.drivers.play import learner_is_out
from war_env.engine.rules.phases import REAL_CHOICE, apply, is_waiting, only_action, step
from war_env.engine.state import BETWEEN, OVER, Array


@kernel
def retell(
    rule_sets: Array,
    games: Array,
    cards: Array,
    given: Array,
    steps: int,
    until: int,
    decided: Array,
) -> tuple[int, int, int, int]:
    """Take at most so many `steps`, and none once battle number `until` has been fought.

    Outside seats take the actions `given`, and it stops when they need another. Every real
    decision is written to `decided`, which has room for `steps`. Returns the steps taken, the
    actions used, the decisions written, and the last action.
    """
    rules, game, own_cards = rule_sets[0], games[0], cards[0]
    taken = used = written = action = 0
    while taken < steps and game.battles < until and game.phase != OVER:
        if is_waiting(game):
            action = only_action(rules, game, own_cards)
            if action == REAL_CHOICE:
                if game.strategy[game.player] != EXTERNAL:
                    action = next_action(rules, game, own_cards, game.strategy[game.player])
                elif used == len(given):
                    break
                else:
                    action = widen(given[used])
                    used += 1
                decided[written] = action
                written += 1
            apply(rules, game, own_cards, action)
        elif game.phase == BETWEEN and learner_is_out(rules, game):
            break
        else:
            step(rules, game, own_cards)
        taken += 1
    return taken, used, written, action
