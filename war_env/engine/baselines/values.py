"""What the card counter thinks of every legal action. Its play does not need this."""

import numpy as np

from war_env.engine.baselines.counter import opening_value, plan_gain
from war_env.engine.baselines.strategies import COUNTER, arrange, next_action
from war_env.engine.compiler import inner, kernel, stack_array
from war_env.engine.rules.phases import write_mask
from war_env.engine.rules.pot import in_pot, pot_rank
from war_env.engine.state import ORDER, PLAY, Array, Record
from war_env.ruleset import MAX_ACTIONS

_MARGIN = 1e-6


@inner
def _order_value(rules: Record, game: Record, cards: Array, first: int) -> float:
    """The gain of the best plan that it finds for the rest, after putting `first` under."""
    count, is_set_aside = 0, False
    for index in range(game.pot_size):
        if in_pot(rules, game, cards, index):
            rank = pot_rank(rules, cards, index)
            cards[rules.plan_at + count] = rank
            count += is_set_aside or rank != first
            is_set_aside |= rank == first
    seat, end = game.player, game.size[game.player]
    arrange(rules, game, cards, COUNTER, seat, end + 1, count)
    rest = plan_gain(rules, game, cards, end + 1, count)
    cards[rules.plan_at] = first
    return rest + plan_gain(rules, game, cards, end, 1)


@kernel
def value_rows(
    rule_sets: Array, games: Array, cards: Array, rows: Array, memory: int, values: Array
) -> None:
    """Write the counter's value of each action, for each of `rows`.

    The counter captures by a rule of thumb and ignores small gains, so the value of the action that
    it takes is raised above the others.
    """
    rules, mask = rule_sets[0], stack_array(MAX_ACTIONS, np.int8)
    for index in range(len(rows)):
        game, own_cards, out = games[rows[index]], cards[rows[index]], values[index]
        seats_memory, game.memory[game.player] = game.memory[game.player], memory
        write_mask(rules, game, own_cards, game.player, mask)
        chosen, best_other = next_action(rules, game, own_cards, COUNTER), -np.inf
        for action in range(rules.top_rank + 1):
            if not mask[action]:
                out[action] = -np.inf
            elif game.phase == ORDER:
                out[action] = _order_value(rules, game, own_cards, action)
            elif game.phase == PLAY:
                out[action] = opening_value(rules, game, own_cards, action)
            else:
                out[action] = action == chosen
            if action != chosen:
                best_other = max(best_other, out[action])
        out[chosen] = max(out[chosen], best_other + _MARGIN)
        game.memory[game.player] = seats_memory
