"""The fast path of the `cards` view as bytes, for rules that are `in_lanes`."""

import numpy as np

from war_env.engine.compiler import inline
from war_env.engine.compiler.lanes import load, store, store_first, zeros
from war_env.engine.fast.piles import count_pot, has_plain_piles, read_pile, write_order_mask
from war_env.engine.rules.knowledge import tally_unseen
from war_env.engine.rules.phases import is_waiting
from war_env.engine.state import CARD_LANES, Array, Record
from war_env.engine.views.whole_numbers import battles_left


@inline
def quick_whole_numbers(
    rules: Record, game: Record, cards: Array, seat: int, sight: Record, out: Array, mask: Array
) -> bool:
    """Returns False, having done nothing, for what it leaves to the general path."""
    if not (rules.in_lanes and has_plain_piles(rules, game)) or sight.history:
        return False
    # Each pile writes past its end, where the next part then begins.
    store(read_pile(game, cards, seat), out, 0)
    store(read_pile(game, cards, 1 - seat), out, rules.deck_size)
    rest = 2 * rules.deck_size
    for start in range(rest, sight.size, CARD_LANES):
        blank = load(sight.blank, start - rest, CARD_LANES)
        store_first(blank, out, start, min(sight.size - start, CARD_LANES))

    if is_waiting(game):
        out[sight.phase + game.phase] = out[sight.player + (game.player ^ seat)] = 1
    out[sight.held] = out[sight.pile_sizes] = game.size[seat]
    out[sight.held + 1] = out[sight.pile_sizes + 1] = game.size[1 - seat]
    counts, ranks, _ = count_pot(rules, game, cards, zeros(np.uint8))
    store_first(counts, out, sight.pot, rules.top_rank)
    write_order_mask(rules, game, seat, ranks, mask)
    out[sight.pot_size], out[sight.battles_left] = game.pot_left, battles_left(rules, game)
    if game.unseen[0]:
        out[sight.unseen_sizes] = out[sight.unseen_sizes + 1] = game.unseen[0]
        tally_unseen(rules, game, cards, 0)
        for rank in range(rules.top_rank):
            out[sight.unseen + rank] = game.tally[rank + 1]
    return True
