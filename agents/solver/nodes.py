"""Numbering positions, and moving between a number and a game in the engine.

A node is a first pile, a second pile and a pot, which is the first pile's owner's to order and
is empty between battles. A layer holds the nodes with the same known cards and the same unseen
ones. Within it, the known cards of both piles, read in a row, are ranked among all arrangements
of that length, and the pot is whatever they leave. A multiset of cards is a number, with a digit
for each rank.
"""

from typing import NamedTuple

from war_env import migrations
from war_env.engine.compiler import inline, inner
from war_env.engine.rules.dealing import clear_table
from war_env.engine.rules.piles import card_at, put
from war_env.engine.rules.pot import in_pot, lay, pot_rank
from war_env.engine.state import COLOURS, DRAWN, FIGHT, NOBODY, ORDER, OVER, Array, Record

# Two nodes stand for the end: the first pile's owner has won, or it is a draw.
WON_NODE, DRAWN_NODE, FIRST_NODE = range(3)
# An edge is twice the node that it leads to, plus 1 if the piles change places there.
NO_EDGE = -1


@migrations.stored
class Index(NamedTuple):
    """The tables by which positions are numbered."""

    unit: Array  # by rank: what one card adds to a multiset
    counts: Array  # by multiset and rank
    before: Array  # by multiset, length and rank: arrangements that start with a lower rank
    layers: Array  # by layer: the known cards, then each pile's unseen ones (see `_hidden`)
    starts: Array  # by layer and number of known cards in the piles: the first node
    keys: Array  # `layer_key` of every layer, sorted
    layer_of_key: Array


@inline
def layer_key(known: int, first: int, second: int) -> int:
    return (known << 21 | first) << 21 | second


@inline
def _last_at_most(values: Array, value: int) -> int:
    low, high = 0, len(values)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if values[middle] <= value else (low, middle)
    return low


@inline
def _hidden(rules: Record, game: Record, cards: Array, index: Index, seat: int) -> int:
    """What is known of a pile's unseen cards: their multiset under `colours`, else their number."""
    if rules.split != COLOURS:
        return int(game.unseen[seat])
    multiset = 0
    for place in range(game.unseen[seat]):
        multiset += index.unit[card_at(rules, game, cards, seat, place)]
    return multiset


@inner
def edge_to(rules: Record, game: Record, cards: Array, index: Index, viewer: int) -> int:
    """The edge to this game from a node whose first pile was `viewer`'s; NO_EDGE if unknown."""
    if game.phase == OVER:
        return (
            2 * DRAWN_NODE
            if game.outcome == DRAWN
            else 2 * WON_NODE + (game.sharers != 1 << viewer)
        )
    first = game.player if game.phase == ORDER else viewer
    known = length = 0
    for seat in range(2):
        for place in range(game.unseen[seat], game.size[seat]):
            known += index.unit[card_at(rules, game, cards, seat, place)]
            length += 1
    for place in range(game.pot_size):
        if in_pot(rules, game, cards, place):
            known += index.unit[pot_rank(rules, cards, place)]
    hidden = (
        _hidden(rules, game, cards, index, first),
        _hidden(rules, game, cards, index, 1 - first),
    )
    key = layer_key(known, hidden[0], hidden[1])
    found = _last_at_most(index.keys, key)
    if index.keys[found] != key:
        return NO_EDGE

    arrangement, left = 0, length
    for seat in (first, 1 - first):
        for place in range(game.unseen[seat], game.size[seat]):
            rank = card_at(rules, game, cards, seat, place)
            arrangement += index.before[known, left, rank]
            known -= index.unit[rank]
            left -= 1
    split = game.size[first] - game.unseen[first]
    node = index.starts[index.layer_of_key[found], length] + arrangement * (length + 1) + split
    return int(2 * node + (first != viewer))


@inner
def load_node(
    rules: Record, game: Record, cards: Array, index: Index, node: int, first: int
) -> None:
    """Set a node up as a blind game, with its first pile in the seat `first`."""
    layer = _last_at_most(index.starts[:, 0], node)
    length = _last_at_most(index.starts[layer], node)
    arrangement, split = divmod(node - index.starts[layer, length], length + 1)
    clear_table(rules, game)
    game.blind = True
    for seat in range(2):
        game.top[seat] = game.size[seat] = 0
        hidden = index.layers[layer, 1 if seat == first else 2]
        if rules.split == COLOURS:
            for rank in range(1, rules.top_rank + 1):
                for _ in range(index.counts[hidden, rank]):
                    put(rules, game, cards, seat, rank)
        else:
            game.size[seat] = hidden
        game.unseen[seat] = game.size[seat]

    known = index.layers[layer, 0]
    for left in range(length, 0, -1):
        rank = 1
        while index.before[known, left, rank + 1] <= arrangement:
            rank += 1
        arrangement -= index.before[known, left, rank]
        known -= index.unit[rank]
        put(rules, game, cards, first if length - left < split else 1 - first, rank)
    for rank in range(1, rules.top_rank + 1 if known else 0):
        for _ in range(index.counts[known, rank]):
            lay(rules, game, cards, first, rank, 0)
    game.phase, game.player = (ORDER, first) if known else (FIGHT, NOBODY)
