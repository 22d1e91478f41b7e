"""The fast path of observing, for rules that are `in_lanes`. It gives the same numbers."""

from typing import Any

import numpy as np

from war_env.engine.compiler import inline
from war_env.engine.compiler.lanes import (
    Lanes,
    converted,
    load,
    look_up,
    part,
    store_first,
    total,
    turned,
    where,
    zeros,
)
from war_env.engine.fast.places import before, first_place, last_place
from war_env.engine.rules.pot import in_pot, pot_rank
from war_env.engine.state import CARD_LANES, NUMBER_LANES, ORDER, Array, Record


@inline
def plain_strength(rules: Record, ranks: Any) -> Any:
    """`strength` of one rank or of lanes of them, in a deck without jokers."""
    return (ranks ^ rules.strength_flip) + rules.strength_shift


@inline
def count_pot(rules: Record, game: Record, cards: Array, counts: Lanes) -> tuple[Lanes, int, int]:
    """Returns `counts` plus the pot's cards of each rank from 1, its ranks, and its points."""
    ranks = points = 0
    for index in range(game.pot_size):
        rank = pot_rank(rules, cards, index) * in_pot(rules, game, cards, index)
        counts = where(1 << rank >> 1, counts + 1, counts)
        ranks |= 1 << rank
        points += rules.points[rank]
    return counts, ranks & ~1, points


@inline
def write_order_mask(rules: Record, game: Record, seat: int, ranks: int, mask: Array) -> None:
    legal = ranks if (game.phase == ORDER) & (game.player == seat) else 1
    store_first(where(legal, 1, zeros(np.int8)), mask, 0, rules.top_rank + 1)


@inline
def write_pot_and_mask(
    rules: Record, game: Record, cards: Array, seat: int, sight: Record, out: Array, mask: Array
) -> tuple[int, int, int]:
    """Returns the most and the least strength in the pot, or zeros, and its points."""
    counts, ranks, points = count_pot(rules, game, cards, zeros(np.float32))
    store_first(counts / rules.suits, out, sight.pot, rules.top_rank)
    write_order_mask(rules, game, seat, ranks, mask)
    first, last = (
        plain_strength(rules, first_place(ranks)),
        plain_strength(rules, last_place(ranks)),
    )
    return max(first, last) * (ranks != 0), min(first, last) * (ranks != 0), points


@inline
def has_plain_piles(rules: Record, game: Record) -> bool:
    """Whether two piles and the pot hold the whole deck, and both are unseen alike."""
    whole_deck = game.size[0] + game.size[1] + game.pot_left == rules.deck_size
    alike = (game.unseen[0] == game.unseen[1]) & (game.unseen[0] * game.known_mix == 0)
    return bool(whole_deck & alike & (game.size[0] * game.size[1] > 0))


@inline
def read_pile(game: Record, cards: Array, seat: int) -> Lanes:
    """A seat's pile from its top, with zeros for unseen cards and behind it."""
    pile = turned(load(cards, seat * CARD_LANES, CARD_LANES), game.top[seat])
    return where(before(game.size[seat]) & ~before(game.unseen[0]), pile, 0)


@inline
def _write_cards(rules: Record, ranks: Lanes, out: Array, at: int, count: int) -> Lanes:
    store_first(converted(ranks, np.float32) / rules.top_rank, out, at, min(count, NUMBER_LANES))
    return look_up(rules.points, ranks)


@inline
def write_pile(rules: Record, pile: Lanes, out: Array, at: int) -> int:
    """Returns the pile's points. The deck has more than 32 cards."""
    points: int = total(
        _write_cards(rules, part(pile, 0), out, at, NUMBER_LANES)
        + _write_cards(rules, part(pile, 16), out, at + 16, NUMBER_LANES)
        + _write_cards(rules, part(pile, 32), out, at + 32, rules.deck_size - 32)
        + _write_cards(rules, part(pile, 48), out, at + 48, rules.deck_size - 48)
    )
    return points
