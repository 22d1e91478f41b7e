"""Exact detection of endless games, by Brent's cycle-finding algorithm.

The position is stored as a landmark after 0, 1, 3, 7, ... battles, and compared with the position
after every battle (Brent, "An improved Monte Carlo factorization algorithm", 1980).

Most games end long before they could repeat, so the first landmarks can be skipped. A landmark
finds a cycle if it lies on it, and the period fits before the next one. If one does, so do all
later ones. Skipping therefore changes only a game whose cycle is found by its first landmark, and
that game has to be played again with all of them.
"""

from war_env.engine.compiler import count_bits, inline, inner, lowest_bit, widen
from war_env.engine.rules.knowledge import is_joined, recall_put
from war_env.engine.rules.piles import card_at, holders, prisoner_at
from war_env.engine.state import NOBODY, SEES_ALL, Array, Record


@inline
def sign(size: int, first_top: int, second_top: int) -> int:
    """Pack a pile's size and two top cards, as a cheap first test for the fast paths."""
    return size << 16 | first_top << 8 | second_top


@inline
def sign_of(rules: Record, game: Record, cards: Array, first: int, second: int) -> int:
    """Return the sign of a position, given the first two seats that are still in."""
    tops = card_at(rules, game, cards, first, 0), card_at(rules, game, cards, second, 0)
    return sign(game.size[first], tops[0], tops[1])


@inline
def next_landmark(game: Record) -> int:
    return max(2 * game.landmark_battles + 1, ~game.landmark_battles)


@inline
def skip_landmarks(game: Record, first: int) -> None:
    """Let a new game have no landmark before `first` battles, which is one less than 2^n."""
    game.landmark_battles = ~first


@inline
def landmark_cards_at(rules: Record) -> int:
    """Return where the landmark has its cards, seat after seat, behind their counts."""
    return rules.landmark_at + 6 * rules.players


@inline
def _visit(cards: Array, at: int, value: int, store: bool) -> bool:
    if store:
        cards[at] = value
    return bool(cards[at] == value & 0xFF)


@inner
def _is_landmark(rules: Record, game: Record, cards: Array, store: bool) -> bool:
    """Walk the position, comparing it with the landmark or storing it as the new one."""
    at = rules.landmark_at
    for seat in range(rules.players):
        for count in (game.size[seat], game.unseen[seat], game.prisoners[seat]):
            if not (_visit(cards, at, count, store) and _visit(cards, at + 1, count >> 8, store)):
                return False
            at += 2
    for seat in range(rules.players):
        pile = game.size[seat] + game.won[seat]
        for place in range(pile + game.prisoners[seat]):
            if place < pile:
                rank = card_at(rules, game, cards, seat, place)
            else:
                rank = prisoner_at(rules, cards, seat, place - pile)
            joined = is_joined(rules, game, cards, seat, place)
            if not _visit(cards, at, rank | widen(joined) << 7, store):
                return False
            at += 1
    for age in range(rules.history):
        owner, rank = recall_put(rules, game, cards, SEES_ALL, age)
        if not (_visit(cards, at, owner, store) and _visit(cards, at + 1, rank, store)):
            return False
        at += 2
    for age in range(rules.history * rules.secret_order):
        if not _visit(cards, at + age, recall_put(rules, game, cards, NOBODY, age)[1], store):
            return False
    return True


@inner
def find_period(rules: Record, game: Record, cards: Array) -> int:
    """Between battles, return the length of the cycle that has just closed, or 0."""
    unshuffled = game.landmark_battles >= 0 and game.shuffles == game.landmark_shuffles
    if unshuffled and _is_landmark(rules, game, cards, False):
        return game.battles - game.landmark_battles
    if game.battles >= next_landmark(game):
        _is_landmark(rules, game, cards, True)
        game.landmark_battles = game.battles
        game.landmark_shuffles = game.shuffles
        seats = holders(rules, game)
        if count_bits(seats) > 1:
            first, second = lowest_bit(seats), lowest_bit(seats & (seats - 1))
            game.landmark_sign = sign_of(rules, game, cards, first, second)
    return 0
