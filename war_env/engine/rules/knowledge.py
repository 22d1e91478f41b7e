"""What a seat knows of the piles. Views and baselines ask `possible_places`."""

from war_env.engine.compiler import inline, inner, kernel, widen
from war_env.engine.rules.piles import card_at, history_entry, prisoner_at, slot
from war_env.engine.rules.pot import in_pot, is_marked, pot_rank
from war_env.engine.rules.seats import has
from war_env.engine.state import CAPTURED, PUT_IN_SECRET, SEES_ALL, TAKEN, Array, Record


@inline
def is_joined(rules: Record, game: Record, cards: Array, owner: int, place: int) -> bool:
    """Whether a card went under in one secret order with the card above it."""
    if not rules.secret_order or not game.unseen[owner] < place < game.size[owner]:
        return False
    return bool(cards[rules.joined_at + slot(rules, game, owner, place)] != 0)


@inner
def packet_at(rules: Record, game: Record, cards: Array, owner: int, place: int) -> tuple[int, int]:
    """The start and stop of the places that others cannot tell from `place`."""
    start, stop = place, place + 1
    while is_joined(rules, game, cards, owner, start):
        start -= 1
    while is_joined(rules, game, cards, owner, stop):
        stop += 1
    for other in range(start + 1, stop):
        if card_at(rules, game, cards, owner, other) != card_at(rules, game, cards, owner, start):
            return start, stop
    return place, place + 1


@inline
def knows_orders(rules: Record, seat: int, owner: int) -> bool:
    return not rules.secret_order or seat == owner or seat == SEES_ALL


@inline
def possible_places(
    rules: Record, game: Record, cards: Array, seat: int, owner: int, place: int
) -> tuple[int, int]:
    """All that a perfect memory in `seat` knows of the card at `place` in the pile of `owner`.

    It is one of the cards from this start to this stop, in whatever order those lie: one place if
    it is known, several in a packet, and none if it is unseen or there is no card.
    """
    if not game.unseen[owner] <= place < game.size[owner]:
        return place, place
    if not knows_orders(rules, seat, owner):
        return packet_at(rules, game, cards, owner, place)
    return place, place + 1


@inline
def known_card(rules: Record, game: Record, cards: Array, seat: int, owner: int, place: int) -> int:
    """The card at that place if `seat` knows it, else 0."""
    start, stop = possible_places(rules, game, cards, seat, owner, place)
    return card_at(rules, game, cards, owner, place) if stop == start + 1 else 0


@kernel
def read_places(
    rule_sets: Array, games: Array, cards: Array, row: int, seat: int, out: Array
) -> None:
    """`possible_places` for every owner and place, in an array of shape (players, places, 2)."""
    for owner in range(len(out)):
        for place in range(games[row].size[owner]):
            span = possible_places(rule_sets[0], games[row], cards[row], seat, owner, place)
            out[owner, place, 0], out[owner, place, 1] = span


@inline
def recall_put(rules: Record, game: Record, cards: Array, seat: int, age: int) -> tuple[int, int]:
    """Whose pile the card put under `age` cards ago went to, and its rank as `seat` remembers it.

    The rank is 0 if there was no such card.
    """
    if age < game.ordered:
        place = game.size[game.player] - 1 - age
        return game.player, card_at(rules, game, cards, game.player, place)
    if age - game.ordered >= game.cards_put:
        return 0, 0
    entry = history_entry(rules, game.cards_put - 1 - age + game.ordered)
    owner = widen(cards[rules.history_at + 2 * entry])
    if not knows_orders(rules, seat, owner):
        return owner, widen(cards[rules.public_history_at + entry])
    return owner, widen(cards[rules.history_at + 2 * entry + 1])


@inner
def _move_to_pot(rules: Record, game: Record, cards: Array, count: int, marked: int) -> None:
    game.size[game.player] -= count
    game.ordered -= count
    game.pot_left += count
    for index in range(game.pot_size):
        if is_marked(rules, cards, index, marked) and not is_marked(rules, cards, index, CAPTURED):
            cards[rules.pot_marks_at + index] ^= TAKEN | PUT_IN_SECRET


@inline
def conceal_order(rules: Record, game: Record, cards: Array, seat: int) -> int:
    """Make a rival's unfinished secret order look as if it had not begun. Returns its length."""
    count = 0 if knows_orders(rules, seat, game.player) else game.ordered
    if count:
        _move_to_pot(rules, game, cards, count, TAKEN)
    return count


@inline
def resume_order(rules: Record, game: Record, cards: Array, count: int) -> None:
    """Undo `conceal_order`."""
    if count:
        _move_to_pot(rules, game, cards, -count, PUT_IN_SECRET)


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
        game.tally[rank] = rules.copies[rank]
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
