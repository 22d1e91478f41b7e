"""Battles with prisoners between `random` players, in TOGETHER games at once. It needs `HAS_RUNS`.

A pot is one number, and so are a seat's prisoners, with four bits for the count of each strength.
It plays ordinary battles, and wars of one round that all can afford from their piles.
"""

import numpy as np

from war_env.engine.compiler import inline, inner, lowest_bit, shared, widen
from war_env.engine.compiler.lanes import Lanes, as_number, count_places, load, store, turned, where
from war_env.engine.dice import CAPTURE_ROLL, PLAY_ROLL, rolls
from war_env.engine.fast.observe import plain_strength
from war_env.engine.fast.simd_games import (
    PILE_ROOM,
    PLACES_IN_A_WORD,
    TOGETHER,
    all_at,
    each_before,
    each_below,
    each_first,
    for_each,
    next_coins,
    read,
    renew_pile,
    shuffled,
    unpacked,
    write,
)
from war_env.engine.rules.contest import strength
from war_env.engine.rules.piles import imprison, prisoner_at
from war_env.engine.state import BETWEEN, CARD_LANES, Array, Record, numbers
from war_env.ruleset import MAX_PLAYERS

_ONES = 0x1111111111111111
_NO_PLACE = PLACES_IN_A_WORD - 1  # it stays empty, and stands for no card
_HEAD = 8  # cards

CAMP = np.dtype(
    [
        ("piles", np.uint8, (MAX_PLAYERS * TOGETHER * PILE_ROOM,)),
        *for_each(1, "dice", "battles", "wars"),
        *for_each(MAX_PLAYERS, "size", "prisoners"),
        # The rest is for one battle.
        *for_each(MAX_PLAYERS, "chosen", "drawn", "kept"),
        *for_each(MAX_PLAYERS, "head"),  # the top cards of the pile, a byte each
        *for_each(1, "pot", "owners", "laid", "winner"),
        ("still_in", np.int64, (MAX_PLAYERS,)),  # for each seat, a set of rows
        *numbers("seated"),
    ],
    align=True,
)


@inner
def enter_camp(rules: Record, camp: Record, row: int, game: Record, cards: Array) -> None:
    if game.phase != BETWEEN:
        return
    for seat in range(rules.players):
        own, prisoners = seat * TOGETHER + row, 0
        pile = turned(load(cards, seat * CARD_LANES, CARD_LANES), game.top[seat])
        store(pile, camp.piles, own * PILE_ROOM)
        for index in range(game.prisoners[seat]):
            prisoners += 1 << 4 * strength(rules, prisoner_at(rules, cards, seat, index))
        camp.size[own], camp.prisoners[own] = game.size[seat], prisoners
    camp.dice[row], camp.battles[row], camp.wars[row] = game.strategy_dice, game.battles, game.wars
    camp.seated |= 1 << row


@inner
def leave_camp(rules: Record, camp: Record, row: int, game: Record, cards: Array) -> None:
    for seat in range(rules.players):
        own = seat * TOGETHER + row
        store(load(camp.piles, own * PILE_ROOM, CARD_LANES), cards, seat * CARD_LANES)
        game.top[seat] = game.unseen[seat] = game.prisoners[seat] = 0
        game.size[seat], prisoners = camp.size[own], widen(camp.prisoners[own])
        while prisoners:
            imprison(rules, game, cards, seat, strength(rules, lowest_bit(prisoners) >> 2))
            prisoners -= 1 << (lowest_bit(prisoners) & ~3)
    game.battles, game.wars = camp.battles[row], camp.wars[row]
    camp.seated &= ~(1 << row)


@inline
def _choose_opening(camp: Record, seat: int) -> None:
    """The strength of the prisoner that is played, or 0."""
    size, prisoners = read(camp.size, seat), read(camp.prisoners, seat)
    camp.still_in[seat] = ((size | prisoners) > 0) & camp.seated
    kinds = prisoners | (prisoners >> 2)
    kinds = (kinds | (kinds >> 1)) & _ONES
    options = where(size > 0, count_places(kinds) + 1, count_places(kinds))
    bits = rolls(read(camp.dice, 0), read(camp.battles, 0), PLAY_ROLL + seat)
    passed, step = each_below(bits, options), 0
    while passed > step:
        kinds, step = where(passed > step, kinds & (kinds - 1), kinds), step + 1
    write((each_first(kinds) >> 2) & 15, camp.chosen, seat)
    write(all_at(0), camp.drawn, seat)


@inline
def _lay(camp: Record, seat: int, rows: int, ranks: Lanes) -> None:
    at = (read(camp.laid, 0) & _NO_PLACE) << 2
    write(read(camp.pot, 0) | where(rows, ranks << at, 0), camp.pot, 0)
    write(read(camp.owners, 0) | where(rows, all_at(seat) << at, 0), camp.owners, 0)
    write(read(camp.laid, 0) + where(rows, all_at(1), 0), camp.laid, 0)


@inline
def _draw(camp: Record, seat: int, rows: int) -> tuple[Lanes, int]:
    """Returns the cards, and those of `rows` that had one."""
    drawn = read(camp.drawn, seat)
    rows &= (drawn < read(camp.size, seat)) & (drawn < _HEAD)
    write(where(rows, drawn + 1, drawn), camp.drawn, seat)
    return (read(camp.head, seat) >> ((drawn & _HEAD - 1) << 3)) & 15, rows


@inline
def _lay_layer(rules: Record, camp: Record, rows: int, opens: bool) -> tuple[int, int]:
    """Each seat lays a card in `rows`. Returns the rows with a tie, and those short of cards."""
    best, tied, short = all_at(0), 0, 0
    for seat in range(rules.players):
        own, chosen = rows & camp.still_in[seat], read(camp.chosen, seat)
        released = own & (chosen > 0) * opens
        ranks, had_one = _draw(camp, seat, own ^ released)
        short |= own ^ released ^ had_one
        ranks = where(released, plain_strength(rules, chosen), ranks)
        _lay(camp, seat, own, ranks)
        power = plain_strength(rules, ranks)
        leads = own & (power > best)
        tied, best = tied & ~leads | own & (power == best), where(leads, power, best)
        write(where(leads, seat, read(camp.winner, 0)), camp.winner, 0)
    return tied, short


@inline
def _fight(rules: Record, camp: Record) -> int:
    """Up to the forfeits. Returns the rows in which that went well; the others do not change."""
    for seat in range(rules.players):
        _choose_opening(camp, seat)
    for field in (camp.pot, camp.owners, camp.laid):
        write(all_at(0), field, 0)
    rows = at_war = camp.seated
    for layer in range(rules.face_down + 2):
        tied, short = _lay_layer(rules, camp, at_war, layer == 0)
        rows &= ~short
        if layer == 0:
            rows &= (read(camp.laid, 0) > 1) & (read(camp.battles, 0) < rules.max_battles)
            at_war = tied
        if not at_war:
            break
    for seat in range(rules.players):
        lost = (read(camp.chosen, seat) > 0) & ~(read(camp.winner, 0) == seat)
        ranks, forfeits = _draw(camp, seat, lost)
        _lay(camp, seat, forfeits, ranks)
    rows &= ~tied & (read(camp.laid, 0) < PLACES_IN_A_WORD)
    write(read(camp.battles, 0) + where(rows, all_at(1), 0), camp.battles, 0)
    write(read(camp.wars, 0) + where(rows & at_war, all_at(1), 0), camp.wars, 0)
    return rows


@inline
def _captured(camp: Record, laid: Lanes) -> Lanes:
    """The place of the card that the winner takes, or _NO_PLACE."""
    pot, owners, winner = read(camp.pot, 0), read(camp.owners, 0), read(camp.winner, 0)
    ranks, kinds, places, place = all_at(0), all_at(0), all_at(0), 0
    while laid > place:
        rank = all_at(1) << (pot & 15)
        is_new = (laid > place) & ~(owners & 15 == winner) & (ranks & rank == 0)
        ranks = where(is_new, ranks | rank, ranks)
        places = where(is_new, places | (all_at(place ^ _NO_PLACE) << (kinds << 2)), places)
        kinds = where(is_new, kinds + 1, kinds)
        pot, owners, place = pot >> 4, owners >> 4, place + 1
    picked = each_below(rolls(read(camp.dice, 0), read(camp.battles, 0), CAPTURE_ROLL), kinds + 1)
    return ((places >> (picked << 2)) & 15) ^ _NO_PLACE


@inline
def _collect(rules: Record, camp: Record, rows: int) -> None:
    """Capture a card, order the rest, and count what each seat has then."""
    dice, battles = read(camp.dice, 0), read(camp.battles, 0)
    pot, laid = read(camp.pot, 0), where(rows, read(camp.laid, 0), 0)
    taken = _captured(camp, laid)
    takes, earlier = taken < _NO_PLACE, each_before(taken << 2)
    power = where(takes, plain_strength(rules, (pot >> (taken << 2)) & 15), 0)
    prisoner = where(takes, all_at(1) << (power << 2), 0)
    pot, laid = (pot & earlier) | ((pot >> 4) & (earlier ^ -1)), where(takes, laid - 1, laid)
    swapped = (laid == 2) & (next_coins(dice, battles - 1) & 1 == 1)
    pot = where(swapped, (pot >> 4) | (pot << 4), pot)
    write(shuffled(pot, where(laid > 2, laid, 0), dice, battles), camp.pot, 0)
    for seat in range(rules.players):
        wins, chosen = read(camp.winner, 0) == seat, read(camp.chosen, seat)
        kept = read(camp.size, seat) - where(rows, read(camp.drawn, seat), 0)
        write(kept, camp.kept, seat)
        write(kept + where(wins, laid, 0), camp.size, seat)
        change = where(wins, prisoner, 0) - where(
            rows & (chosen > 0), all_at(1) << (chosen << 2), 0
        )
        write(read(camp.prisoners, seat) + change, camp.prisoners, seat)


@shared
def play_in_camp(rules: Record, camp: Record, games: Array, cards: Array) -> int:
    """A battle in each seated game. Returns the rows that need the general path for theirs."""
    for own in range(rules.players * TOGETHER):
        camp.head[own] = as_number(load(camp.piles, own * PILE_ROOM, _HEAD))
    played = _fight(rules, camp)
    _collect(rules, camp, played)
    for seat in range(rules.players):
        rows = played & camp.still_in[seat]
        while rows:
            # The pot goes under every pile, and only the winner's has grown to include it.
            row = lowest_bit(rows)
            own, rows = seat * TOGETHER + row, rows & (rows - 1)
            pot = unpacked(widen(camp.pot[row]))
            renew_pile(camp.piles, own * PILE_ROOM, camp.drawn[own], camp.kept[own], pot)
    return camp.seated & ~played
