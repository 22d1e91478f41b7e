"""What `secret_order` adds to an observation."""

from war_env.engine.compiler import inner
from war_env.engine.rules.knowledge import known_card, packet_at
from war_env.engine.rules.piles import card_at
from war_env.engine.rules.seats import clockwise
from war_env.engine.state import Array, Record


@inner
def write_packets(
    rules: Record, game: Record, cards: Array, seat: int, sight: Record, out: Array
) -> None:
    """Every pile's packets, as all but its owner know them."""
    for steps in range(rules.players):
        owner = clockwise(rules, seat, steps)
        ranks_at = sight.packets + steps * rules.deck_size
        start = game.unseen[owner]
        while start < game.size[owner]:
            stop = packet_at(rules, game, cards, owner, start)[1]
            for end in range(start, stop if stop - start > 1 else start):
                out[sight.joined + steps * rules.deck_size + end] = end > start
                # An insertion sort, from the highest rank down.
                share, place = rules.rank_share[card_at(rules, game, cards, owner, end)], end
                while place > start and out[ranks_at + place - 1] < share:
                    out[ranks_at + place] = out[ranks_at + place - 1]
                    place -= 1
                out[ranks_at + place] = share
            start = stop


@inner
def blank_packets(
    rules: Record, game: Record, cards: Array, seat: int, owner: int, out: Array, at: int
) -> None:
    """In a pile that is written from `at` on, wipe the cards whose places `seat` does not know."""
    for place in range(game.unseen[owner], game.size[owner]):
        if not known_card(rules, game, cards, seat, owner, place):
            out[at + place] = 0
