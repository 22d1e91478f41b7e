"""One step of ordering a pot, with SIMD."""

from war_env.engine.compiler import inline
from war_env.engine.compiler.simd import load
from war_env.engine.fast.places import before, first_place
from war_env.engine.rules.piles import put
from war_env.engine.rules.pot import mark, pot_rank
from war_env.engine.state import BETWEEN, CARD_LANES, ORDER, TAKEN, Array, Record


@inline
def simd_order(rules: Record, game: Record, cards: Array, rank: int) -> bool:
    """Put a card of the pot under the pile, and then the rest if they are all alike.

    Returns False, having done nothing, for what it leaves to the general path.
    """
    if not (
        (rules.uses_simd & rules.quick != 0) & (game.phase == ORDER) & (game.pot_size < CARD_LANES)
    ):
        return False
    ranks = load(cards, rules.pot_ranks_at, CARD_LANES)
    left = ((load(cards, rules.pot_marks_at, CARD_LANES) & TAKEN) == 0) & before(game.pot_size)
    alike = left & (ranks == rank)
    if not alike:
        return False
    left ^= alike & -alike
    mark(rules, cards, first_place(alike), TAKEN)
    put(rules, game, cards, game.player, rank)
    game.pot_left -= 1
    rank = pot_rank(rules, cards, first_place(left))
    if left & ~(ranks == rank) == 0:
        while left:
            mark(rules, cards, first_place(left), TAKEN)
            put(rules, game, cards, game.player, rank)
            left &= left - 1
        game.phase, game.pot_left = BETWEEN, 0
    return True
