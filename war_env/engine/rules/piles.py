"""The cards that players hold: piles, won cards and prisoners."""

from war_env.engine.compiler import inline, inner, widen
from war_env.engine.rng import shuffle
from war_env.engine.rules.contest import strength
from war_env.engine.state import RESHUFFLE, Array, Record


@inline
def slot(rules: Record, game: Record, seat: int, place: int) -> int:
    """Where in the row the card at `place` from the top of a pile is kept."""
    return seat * rules.ring + ((game.top[seat] + place) & (rules.ring - 1))


@inline
def card_at(rules: Record, game: Record, cards: Array, seat: int, place: int) -> int:
    return widen(cards[slot(rules, game, seat, place)])


@inline
def drawable(rules: Record, game: Record, seat: int) -> int:
    return game.size[seat] + game.won[seat] * (rules.winnings == RESHUFFLE)


@inline
def held(rules: Record, game: Record, seat: int) -> int:
    return drawable(rules, game, seat) + game.prisoners[seat]


@inline
def holders(rules: Record, game: Record) -> int:
    seats = 0
    for seat in range(rules.players):
        seats |= (held(rules, game, seat) > 0) << seat
    return seats


@inline
def history_entry(rules: Record, number: int) -> int:
    """Where in the ring of the history the card that was put under as this `number` is kept."""
    wrap = rules.history - 1
    return number % rules.history if rules.history & wrap else number & wrap  # division is slow


@inline
def _remember_put(rules: Record, game: Record, cards: Array, seat: int, rank: int) -> None:
    entry = rules.history_at + 2 * history_entry(rules, game.cards_put)
    cards[entry], cards[entry + 1] = seat, rank
    game.cards_put += 1


@inline
def _note_card(rules: Record, game: Record, cards: Array, seat: int, place: int) -> None:
    """Record that the card at a place of a pile has just come from the pot."""
    if rules.secret_order:
        cards[rules.joined_at + slot(rules, game, seat, place)] = game.ordered > 0
        game.ordered += 1
    else:
        _remember_put(rules, game, cards, seat, card_at(rules, game, cards, seat, place))


@inner
def _note_put(rules: Record, game: Record, cards: Array, seat: int, count: int) -> None:
    for place in range(game.size[seat] - count, game.size[seat]):
        _note_card(rules, game, cards, seat, place)


@inline
def put(rules: Record, game: Record, cards: Array, seat: int, rank: int) -> None:
    cards[slot(rules, game, seat, game.size[seat])] = rank
    game.size[seat] += 1
    if rules.notes_puts:
        _note_put(rules, game, cards, seat, 1)


@inline
def put_planned(rules: Record, game: Record, cards: Array, seat: int, count: int) -> None:
    """Put the rest of a pot, which is the first `count` cards of the plan, under a pile."""
    for place in range(count):
        cards[slot(rules, game, seat, game.size[seat] + place)] = cards[rules.plan_at + place]
    game.size[seat] += count
    if rules.notes_puts:
        _note_put(rules, game, cards, seat, count)
        close_packet(rules, game, cards, seat)


@inline
def grow_by_pairs(rules: Record, game: Record, cards: Array, seat: int, pairs: int) -> None:
    """Add pots of two cards each to a pile. They must already lie behind it in its ring."""
    if not rules.notes_puts:
        game.size[seat] += 2 * pairs
        return
    for _ in range(pairs):
        game.size[seat] += 2
        _note_card(rules, game, cards, seat, game.size[seat] - 2)
        _note_card(rules, game, cards, seat, game.size[seat] - 1)
        close_packet(rules, game, cards, seat)


@inner
def _remember_packet(rules: Record, game: Record, cards: Array, seat: int) -> None:
    """Add a packet to the history: in order for its owner, and sorted by rank for the others."""
    places = range(game.size[seat] - game.ordered, game.size[seat])
    for rank in range(rules.top_rank + 1):
        game.tally[rank] = 0
    for place in places:
        game.tally[card_at(rules, game, cards, seat, place)] += 1
    lowest = 0
    for place in places:
        while game.tally[lowest] == 0:
            lowest += 1
        game.tally[lowest] -= 1
        cards[rules.public_history_at + history_entry(rules, game.cards_put)] = lowest
        _remember_put(rules, game, cards, seat, card_at(rules, game, cards, seat, place))


@inline
def close_packet(rules: Record, game: Record, cards: Array, seat: int) -> None:
    """Finish an order. Only now does a secret one enter the history."""
    if rules.secret_order:
        if rules.history:
            _remember_packet(rules, game, cards, seat)
        game.ordered = 0


@inline
def keep_won(rules: Record, game: Record, cards: Array, seat: int, rank: int) -> None:
    cards[slot(rules, game, seat, game.size[seat] + game.won[seat])] = rank
    game.won[seat] += 1


@inner
def reshuffle(rules: Record, game: Record, cards: Array, seat: int) -> None:
    """Make a new pile of a seat's won cards."""
    count = game.won[seat]
    for place in range(count):
        cards[rules.plan_at + place] = card_at(rules, game, cards, seat, place)
    shuffle(game, cards, rules.plan_at, count)
    for place in range(count):
        cards[slot(rules, game, seat, place)] = cards[rules.plan_at + place]
    game.size[seat] = game.unseen[seat] = count
    game.won[seat] = 0
    game.known_mix |= 1 << seat
    game.reshuffled |= 1 << seat
    game.shuffles += 1


@inline
def prisoner_at(rules: Record, cards: Array, seat: int, index: int) -> int:
    """A seat's prisoners are kept in order, the weakest first."""
    return widen(cards[rules.prisoners_at + seat * rules.deck_size + index])


@inline
def imprison(rules: Record, game: Record, cards: Array, seat: int, rank: int) -> None:
    start = rules.prisoners_at + seat * rules.deck_size
    carried = strength(rules, rank)
    for index in range(game.prisoners[seat]):
        present = strength(rules, prisoner_at(rules, cards, seat, index))
        cards[start + index] = strength(rules, min(present, carried))
        carried = max(present, carried)
    cards[start + game.prisoners[seat]] = strength(rules, carried)
    game.prisoners[seat] += 1


@inline
def release(rules: Record, game: Record, cards: Array, seat: int, rank: int) -> int:
    """Take a prisoner of `rank` from a seat."""
    start = rules.prisoners_at + seat * rules.deck_size
    game.prisoners[seat] -= 1
    passed = 0
    for index in range(game.prisoners[seat]):
        passed |= prisoner_at(rules, cards, seat, index) == rank
        cards[start + index] = prisoner_at(rules, cards, seat, index + passed)
    return rank
