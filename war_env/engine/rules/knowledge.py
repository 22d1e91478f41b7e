"""What a seat knows of the piles. Views and baselines read cards through `known_card` alone."""

from war_env.engine.compiler import inline, inner
from war_env.engine.rules.piles import card_at, prisoner_at
from war_env.engine.rules.pot import in_pot, pot_rank
from war_env.engine.rules.seats import has
from war_env.engine.state import Array, Record


@inline
def known_card(rules: Record, game: Record, cards: Array, seat: int, owner: int, place: int) -> int:
    """The card at `place` in the pile of `owner`, if a perfect memory in `seat` knows it, or 0."""
    if game.unseen[owner] <= place < game.size[owner]:
        return card_at(rules, game, cards, owner, place)
    return 0


@inline
def clear_tally(rules: Record, game: Record) -> None:
    for rank in range(rules.top_rank + 1):
        game.tally[rank] = 0


@inner
def tally_pile(rules: Record, game: Record, cards: Array, seat: int) -> None:
    """Count the unseen cards of one pile."""
    clear_tally(rules, game)
    for place in range(game.unseen[seat]):
        game.tally[card_at(rules, game, cards, seat, place)] += 1


@inner
def tally_unseen(rules: Record, game: Record, cards: Array, located: int) -> None:
    """Count the deck's unseen cards, leaving out those in the piles of the seats `located`."""
    for rank in range(1, rules.top_rank + 1):
        game.tally[rank] = rules.suits
    for seat in range(rules.players):
        first = 0 if has(located, seat) else game.unseen[seat]
        for place in range(first, game.size[seat] + game.won[seat]):
            game.tally[card_at(rules, game, cards, seat, place)] -= 1
        for index in range(game.prisoners[seat]):
            game.tally[prisoner_at(rules, cards, seat, index)] -= 1
    for index in range(game.pot_size):
        if in_pot(rules, game, cards, index):
            game.tally[pot_rank(rules, cards, index)] -= 1
    game.tally[0] = 0


@inner
def tally_candidates(rules: Record, game: Record, cards: Array, seat: int) -> None:
    """Count the cards that an unseen card of this seat could be."""
    if has(game.known_mix, seat):
        tally_pile(rules, game, cards, seat)
    else:
        tally_unseen(rules, game, cards, game.known_mix)
