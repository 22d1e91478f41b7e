"""The pot. It stays as it was laid until the next battle; cards that leave are only marked.

Conditions on cards are joined with `&`, not `and`: a branch on a random card is mispredicted.
"""

from war_env.engine.compiler import inline, widen
from war_env.engine.state import CAPTURED, TAKEN, Array, Record


@inline
def pot_rank(rules: Record, cards: Array, index: int) -> int:
    return widen(cards[rules.pot_ranks_at + index])


@inline
def pot_seat(rules: Record, cards: Array, index: int) -> int:
    return widen(cards[rules.pot_seats_at + index])


@inline
def is_marked(rules: Record, cards: Array, index: int, marks: int) -> bool:
    return bool(cards[rules.pot_marks_at + index] & marks != 0)


@inline
def mark(rules: Record, cards: Array, index: int, marks: int) -> None:
    cards[rules.pot_marks_at + index] |= marks


@inline
def lay(rules: Record, game: Record, cards: Array, seat: int, rank: int, marks: int) -> None:
    cards[rules.pot_ranks_at + game.pot_size] = rank
    cards[rules.pot_seats_at + game.pot_size] = seat
    cards[rules.pot_marks_at + game.pot_size] = marks
    game.pot_size += 1
    game.pot_left += 1


@inline
def in_pot(rules: Record, game: Record, cards: Array, index: int) -> bool:
    return (game.pot_left > 0) & (not is_marked(rules, cards, index, TAKEN))


@inline
def can_take(rules: Record, game: Record, cards: Array, index: int, capturing: bool) -> bool:
    own = pot_seat(rules, cards, index) == game.player
    return (not is_marked(rules, cards, index, TAKEN)) & (not (capturing & own))


@inline
def take(rules: Record, game: Record, cards: Array, rank: int, capturing: bool) -> None:
    """Take out the first card of `rank` that the winner may."""
    first = game.pot_size
    for index in range(game.pot_size):
        fits = can_take(rules, game, cards, index, capturing) & (
            pot_rank(rules, cards, index) == rank
        )
        first = min(first, game.pot_size + (index - game.pot_size) * fits)
    mark(rules, cards, first, TAKEN | (CAPTURED if capturing else 0))
    game.pot_left -= 1
