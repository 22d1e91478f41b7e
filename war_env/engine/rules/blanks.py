"""Blank cards: games in which the unseen cards have no order yet.

`blank_unseen` leaves nothing to peek at. Such a game goes on in one of two ways. `fill_blanks`
gives the blanks ranks at random. Or it stays blind: a battle then takes its unseen cards from
those that the caller has `turn`ed, and sets `wants_card` if it needs one more. That battle is
void, so it is fought on a copy, whose `tally` says how many cards of each rank could come.
"""

from war_env.engine.compiler import inline, inner, kernel, shared
from war_env.engine.rng import next_below, shuffle
from war_env.engine.rules.knowledge import tally_candidates, tally_pile, tally_unseen
from war_env.engine.rules.piles import card_at, slot
from war_env.engine.rules.seats import has
from war_env.engine.state import Array, Record


@kernel
def blank_unseen(rules: Record, game: Record, cards: Array) -> None:
    """Wipe out all that is hidden: unseen cards, shuffles to come and secret choices."""
    for seat in range(rules.players):
        tally_pile(rules, game, cards, seat)
        rank = 0
        for place in range(game.unseen[seat]):
            if has(game.known_mix, seat):
                while game.tally[rank] == 0:
                    rank += 1
                game.tally[rank] -= 1
            cards[slot(rules, game, seat, place)] = rank
        game.choice[seat] = 0
    game.shuffle_key = 0
    game.blind = True


@inner
def fill_blanks(rules: Record, game: Record, cards: Array) -> None:
    """Deal the unseen cards anew with the game's shuffle key, as far as they are unknown."""
    game.blind = False
    pool = rules.plan_at
    for seat in range(rules.players):
        unseen = game.unseen[seat]
        if has(game.known_mix, seat):
            for place in range(unseen):
                cards[pool + place] = card_at(rules, game, cards, seat, place)
            shuffle(game, cards, pool, unseen)
            for place in range(unseen):
                cards[slot(rules, game, seat, place)] = cards[pool + place]
    tally_unseen(rules, game, cards, game.known_mix)
    left = 0
    for rank in range(1, rules.top_rank + 1):
        for _ in range(game.tally[rank]):
            cards[pool + left] = rank
            left += 1
    for seat in range(rules.players):
        if not has(game.known_mix, seat):
            for place in range(game.unseen[seat]):
                picked = pool + next_below(game, left)
                left -= 1
                cards[slot(rules, game, seat, place)] = cards[picked]
                cards[picked] = cards[pool + left]


@kernel
def turn(rules: Record, game: Record, cards: Array, rank: int) -> None:
    """Say what the next blank of the coming battle is."""
    cards[rules.turned_at + game.turned] = rank
    game.turned += 1


@inner
def reveal_top(rules: Record, game: Record, cards: Array, seat: int) -> None:
    """Give the blank on top of a pile its turned rank, or report that one is wanted."""
    if game.turned_used == game.turned:
        if not game.wants_card:
            game.wants_card = True
            tally_candidates(rules, game, cards, seat)
        return
    rank = cards[rules.turned_at + game.turned_used]
    game.turned_used += 1
    top = slot(rules, game, seat, 0)
    if has(game.known_mix, seat):
        place = 0
        while card_at(rules, game, cards, seat, place) != rank:
            place += 1
        cards[slot(rules, game, seat, place)] = cards[top]
    cards[top] = rank


@shared(vectorize=True)
def _copy_bytes(source: Array, target: Array, count: int) -> None:
    for index in range(count):
        target[index] = source[index]


@inline
def copy_game(
    rules: Record, games: Array, cards: Array, row: int, copies: Array, copied: Array, to: int
) -> None:
    copies[to] = games[row]
    _copy_bytes(cards[row], copied[to], rules.row_size)
