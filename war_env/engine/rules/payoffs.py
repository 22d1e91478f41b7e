"""What a game pays, and how the seats stand before it ends."""

from war_env.engine.compiler import count_bits, inline, inner, kernel
from war_env.engine.rules.piles import card_at, prisoner_at
from war_env.engine.rules.pot import in_pot, pot_rank
from war_env.engine.rules.seats import has
from war_env.engine.state import CAPTURE, ORDER, OVER, Array, Record


@inline
def _scaled(players: int, part: float, whole: float) -> float:
    """Scale a seat's part of a whole, so that all of it is 1 and the seats sum to 0."""
    return (players * part / whole - 1) / (players - 1)


@inline
def _share(players: int, sharers: int, seat: int) -> float:
    return _scaled(players, 1.0 if has(sharers, seat) else 0.0, max(count_bits(sharers), 1))


@inline
def payoff(rules: Record, game: Record, seat: int) -> float:
    """What a seat gets when the game is over, or it is out."""
    return _share(rules.players, game.sharers if game.phase == OVER else 0, seat)


@kernel
def write_payoff_table(players: int, table: Array) -> None:
    for sharers in range(1 << players):
        for seat in range(players):
            table[sharers, seat] = _share(players, sharers, seat)


@inline
def _has_pot(game: Record, seat: int) -> bool:
    return bool(seat == game.player and (game.phase == CAPTURE or game.phase == ORDER))


@inline
def cards_of(game: Record, seat: int) -> int:
    """A seat's cards, with those set aside and a pot that it has just won."""
    own = game.size[seat] + game.won[seat] + game.prisoners[seat]
    return own + game.pot_left * _has_pot(game, seat)


@kernel
def count_cards(games: Array, row: int, counts: Array) -> None:
    for seat in range(len(counts)):
        counts[seat] = cards_of(games[row], seat)


@inner
def _worth_of(rules: Record, game: Record, cards: Array, seat: int) -> float:
    worth = 0.0
    for place in range(game.size[seat] + game.won[seat]):
        worth += rules.worth[card_at(rules, game, cards, seat, place)]
    for index in range(game.prisoners[seat]):
        worth += rules.worth[prisoner_at(rules, cards, seat, index)]
    for index in range(game.pot_size * _has_pot(game, seat)):
        if in_pot(rules, game, cards, index):
            worth += rules.worth[pot_rank(rules, cards, index)]
    return worth


@inner
def write_standings(rules: Record, game: Record, cards: Array, by_worth: bool, out: Array) -> None:
    """Each seat's share of the cards, or of their worth, on the scale of the payoffs."""
    total = 0.0
    for seat in range(rules.players):
        out[seat] = _worth_of(rules, game, cards, seat) if by_worth else cards_of(game, seat)
        total += out[seat]
    for seat in range(rules.players):
        out[seat] = _scaled(rules.players, out[seat], total) if total else 0
