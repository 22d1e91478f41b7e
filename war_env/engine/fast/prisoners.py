"""SIMD battles with prisoners between `random` players, in SIMD_WIDTH games at once.

A pot is one 64-bit word. So are a seat's prisoners, with four bits for the count of each strength.
This plays ordinary battles, and wars of one round that all can afford from their piles. It needs
`HAS_AVX2`.
"""

import numpy as np

from war_env.engine.compiler import inline, inner, lowest_bit, shared, widen
from war_env.engine.compiler.simd import Vector, as_number, load, popcount, rotate, store, where
from war_env.engine.fast.observe import plain_strength
from war_env.engine.fast.simd_games import (
    PILE_ROOM,
    PLACES_IN_A_WORD,
    SIMD_WIDTH,
    broadcast,
    each_before,
    each_below,
    each_first,
    next_coins,
    per_game,
    read,
    renew_pile,
    shuffled,
    unpacked,
    write,
)
from war_env.engine.rng import FOR_CAPTURE, FOR_PLAY, simd_random_bits
from war_env.engine.rules.contest import strength
from war_env.engine.rules.piles import imprison, prisoner_at
from war_env.engine.state import BETWEEN, CARD_LANES, Array, Record, numbers
from war_env.ruleset import MAX_PLAYERS

_ONES = 0x1111111111111111
_NO_PLACE = PLACES_IN_A_WORD - 1  # it stays empty, and stands for no card
_HEAD = 8  # cards

SIMD_PRISONER_GAMES = np.dtype(
    [
        ("piles", np.uint8, (MAX_PLAYERS * SIMD_WIDTH * PILE_ROOM,)),
        *per_game(1, "key", "battles", "wars"),
        *per_game(MAX_PLAYERS, "size", "prisoners"),
        # The rest is for one battle.
        *per_game(MAX_PLAYERS, "chosen", "drawn", "kept"),
        *per_game(MAX_PLAYERS, "head"),  # the top cards of the pile, a byte each
        *per_game(1, "pot", "owners", "laid", "winner"),
        ("still_in", np.int64, (MAX_PLAYERS,)),  # for each seat, a set of rows
        *numbers("seated"),  # a bit mask of the lanes that hold a game
    ],
    align=True,
)


@inner
def load_prisoner_game(rules: Record, simd: Record, row: int, game: Record, cards: Array) -> None:
    if game.phase != BETWEEN:
        return
    for seat in range(rules.players):
        own, prisoners = seat * SIMD_WIDTH + row, 0
        pile = rotate(load(cards, seat * CARD_LANES, CARD_LANES), game.top[seat])
        store(pile, simd.piles, own * PILE_ROOM)
        for index in range(game.prisoners[seat]):
            prisoners += 1 << 4 * strength(rules, prisoner_at(rules, cards, seat, index))
        simd.size[own], simd.prisoners[own] = game.size[seat], prisoners
    simd.key[row], simd.battles[row], simd.wars[row] = game.strategy_key, game.battles, game.wars
    simd.seated |= 1 << row


@inner
def store_prisoner_game(rules: Record, simd: Record, row: int, game: Record, cards: Array) -> None:
    for seat in range(rules.players):
        own = seat * SIMD_WIDTH + row
        store(load(simd.piles, own * PILE_ROOM, CARD_LANES), cards, seat * CARD_LANES)
        game.top[seat] = game.unseen[seat] = game.prisoners[seat] = 0
        game.size[seat], prisoners = simd.size[own], widen(simd.prisoners[own])
        while prisoners:
            imprison(rules, game, cards, seat, strength(rules, lowest_bit(prisoners) >> 2))
            prisoners -= 1 << (lowest_bit(prisoners) & ~3)
    game.battles, game.wars = simd.battles[row], simd.wars[row]
    simd.seated &= ~(1 << row)


@inline
def _choose_opening(simd: Record, seat: int) -> None:
    """Choose the strength of the prisoner that a seat plays, or 0 for the top of its pile."""
    size, prisoners = read(simd.size, seat), read(simd.prisoners, seat)
    simd.still_in[seat] = ((size | prisoners) > 0) & simd.seated
    kinds = prisoners | (prisoners >> 2)
    kinds = (kinds | (kinds >> 1)) & _ONES
    options = where(size > 0, popcount(kinds) + 1, popcount(kinds))
    bits = simd_random_bits(read(simd.key, 0), read(simd.battles, 0), FOR_PLAY + seat)
    passed, step = each_below(bits, options), 0
    while passed > step:
        kinds, step = where(passed > step, kinds & (kinds - 1), kinds), step + 1
    write((each_first(kinds) >> 2) & 15, simd.chosen, seat)
    write(broadcast(0), simd.drawn, seat)


@inline
def _lay(simd: Record, seat: int, rows: int, ranks: Vector) -> None:
    at = (read(simd.laid, 0) & _NO_PLACE) << 2
    write(read(simd.pot, 0) | where(rows, ranks << at, 0), simd.pot, 0)
    write(read(simd.owners, 0) | where(rows, broadcast(seat) << at, 0), simd.owners, 0)
    write(read(simd.laid, 0) + where(rows, broadcast(1), 0), simd.laid, 0)


@inline
def _draw(simd: Record, seat: int, rows: int) -> tuple[Vector, int]:
    """Draw a seat's next card in `rows`. Return the cards, and the rows that had one."""
    drawn = read(simd.drawn, seat)
    rows &= (drawn < read(simd.size, seat)) & (drawn < _HEAD)
    write(where(rows, drawn + 1, drawn), simd.drawn, seat)
    return (read(simd.head, seat) >> ((drawn & _HEAD - 1) << 3)) & 15, rows


@inline
def _lay_layer(rules: Record, simd: Record, rows: int, opens: bool) -> tuple[int, int]:
    """Each seat lays a card in `rows`. Returns the rows with a tie, and those short of cards."""
    best, tied, short = broadcast(0), 0, 0
    for seat in range(rules.players):
        own, chosen = rows & simd.still_in[seat], read(simd.chosen, seat)
        released = own & (chosen > 0) * opens
        ranks, had_one = _draw(simd, seat, own ^ released)
        short |= own ^ released ^ had_one
        ranks = where(released, plain_strength(rules, chosen), ranks)
        _lay(simd, seat, own, ranks)
        power = plain_strength(rules, ranks)
        leads = own & (power > best)
        tied, best = tied & ~leads | own & (power == best), where(leads, power, best)
        write(where(leads, seat, read(simd.winner, 0)), simd.winner, 0)
    return tied, short


@inline
def _fight(rules: Record, simd: Record) -> int:
    """Fight a battle, forfeits included. Return the rows that could; others do not change."""
    for seat in range(rules.players):
        _choose_opening(simd, seat)
    for field in (simd.pot, simd.owners, simd.laid):
        write(broadcast(0), field, 0)
    rows = at_war = simd.seated
    for layer in range(rules.face_down + 2):
        tied, short = _lay_layer(rules, simd, at_war, layer == 0)
        rows &= ~short
        if layer == 0:
            rows &= (read(simd.laid, 0) > 1) & (read(simd.battles, 0) < rules.max_battles)
            at_war = tied
        if not at_war:
            break
    for seat in range(rules.players):
        lost = (read(simd.chosen, seat) > 0) & ~(read(simd.winner, 0) == seat)
        ranks, forfeits = _draw(simd, seat, lost)
        _lay(simd, seat, forfeits, ranks)
    rows &= ~tied & (read(simd.laid, 0) < PLACES_IN_A_WORD)
    write(read(simd.battles, 0) + where(rows, broadcast(1), 0), simd.battles, 0)
    write(read(simd.wars, 0) + where(rows & at_war, broadcast(1), 0), simd.wars, 0)
    return rows


@inline
def _captured(simd: Record, laid: Vector) -> Vector:
    """Return the place in the pot of the card that the winner captures, or _NO_PLACE."""
    pot, owners, winner = read(simd.pot, 0), read(simd.owners, 0), read(simd.winner, 0)
    ranks, kinds, places, place = broadcast(0), broadcast(0), broadcast(0), 0
    while laid > place:
        rank = broadcast(1) << (pot & 15)
        is_new = (laid > place) & ~(owners & 15 == winner) & (ranks & rank == 0)
        ranks = where(is_new, ranks | rank, ranks)
        places = where(is_new, places | (broadcast(place ^ _NO_PLACE) << (kinds << 2)), places)
        kinds = where(is_new, kinds + 1, kinds)
        pot, owners, place = pot >> 4, owners >> 4, place + 1
    picked = each_below(
        simd_random_bits(read(simd.key, 0), read(simd.battles, 0), FOR_CAPTURE), kinds + 1
    )
    return ((places >> (picked << 2)) & 15) ^ _NO_PLACE


@inline
def _collect(rules: Record, simd: Record, rows: int) -> None:
    """Capture a card, order the rest, and count what each seat has then."""
    key, battles = read(simd.key, 0), read(simd.battles, 0)
    pot, laid = read(simd.pot, 0), where(rows, read(simd.laid, 0), 0)
    taken = _captured(simd, laid)
    takes, earlier = taken < _NO_PLACE, each_before(taken << 2)
    power = where(takes, plain_strength(rules, (pot >> (taken << 2)) & 15), 0)
    prisoner = where(takes, broadcast(1) << (power << 2), 0)
    pot, laid = (pot & earlier) | ((pot >> 4) & (earlier ^ -1)), where(takes, laid - 1, laid)
    swapped = (laid == 2) & (next_coins(key, battles - 1) & 1 == 1)
    pot = where(swapped, (pot >> 4) | (pot << 4), pot)
    write(shuffled(pot, where(laid > 2, laid, 0), key, battles), simd.pot, 0)
    for seat in range(rules.players):
        wins, chosen = read(simd.winner, 0) == seat, read(simd.chosen, seat)
        kept = read(simd.size, seat) - where(rows, read(simd.drawn, seat), 0)
        write(kept, simd.kept, seat)
        write(kept + where(wins, laid, 0), simd.size, seat)
        change = where(wins, prisoner, 0) - where(
            rows & (chosen > 0), broadcast(1) << (chosen << 2), 0
        )
        write(read(simd.prisoners, seat) + change, simd.prisoners, seat)


@shared
def play_prisoner_battles(rules: Record, simd: Record, games: Array, cards: Array) -> int:
    """Play a battle in each lane. Return the rows that need the general path for theirs."""
    for own in range(rules.players * SIMD_WIDTH):
        simd.head[own] = as_number(load(simd.piles, own * PILE_ROOM, _HEAD))
    played = _fight(rules, simd)
    _collect(rules, simd, played)
    for seat in range(rules.players):
        rows = played & simd.still_in[seat]
        while rows:
            # The pot goes under every pile, and only the winner's has grown to include it.
            row = lowest_bit(rows)
            own, rows = seat * SIMD_WIDTH + row, rows & (rows - 1)
            pot = unpacked(widen(simd.pot[row]))
            renew_pile(simd.piles, own * PILE_ROOM, simd.drawn[own], simd.kept[own], pot)
    return simd.seated & ~played
