"""SIMD battles with prisoners between `random` players, in SIMD_WIDTH games at once.

In a lane, a card is its strength in four bits, and 0 stands for no card. A seat's next cards fit in
one lane, and so do its prisoners, the strongest first. A pot is one word. This plays ordinary
battles, and wars of one round that all can afford from their piles. It needs `HAS_AVX2`.
"""

import numpy as np

from war_env.engine.compiler import inline, inner, shared, unsigned, widen
from war_env.engine.compiler.simd import (
    Vector,
    as_number,
    load,
    minimum,
    reduce_max,
    rotate,
    store,
    where,
)
from war_env.engine.fast.simd_games import (
    COMMON_FIELDS,
    PLACES_IN_A_WORD,
    SIMD_WIDTH,
    broadcast,
    each_before,
    each_below,
    keys_at,
    leave_lane,
    narrow,
    per_game,
    read,
    shuffled,
    take_lane,
    unpacked,
    wide,
    write,
)
from war_env.engine.rng import (
    COINS_PER_WORD,
    FOR_CAPTURE,
    FOR_COINS,
    FOR_ORDER,
    FOR_PLAY,
    simd_battle_keys,
    simd_random_bits,
)
from war_env.engine.rules.contest import strength
from war_env.engine.rules.piles import imprison, prisoner_at
from war_env.engine.state import BETWEEN, CARD_LANES, Array, Record, numbers
from war_env.ruleset import MAX_PLAYERS

_ONES, _BYTES = 0x11111111, 0x01010101
_HAND = 8  # the cards in a lane, and so the most layers of a pot with its forfeits
# A pile is a straight run of bytes, whose top moves on by less than a hand in each battle.
_BATTLES_PER_REWIND = 16
_PILE_ROOM = _BATTLES_PER_REWIND * (_HAND - 1) + CARD_LANES + PLACES_IN_A_WORD

SIMD_PRISONER_GAMES = np.dtype(
    [
        ("piles", np.uint8, (MAX_PLAYERS * SIMD_WIDTH * _PILE_ROOM,)),
        *per_game(MAX_PLAYERS, "top", "size", "prisoners"),
        # The rest is for one battle.
        *per_game(2 * MAX_PLAYERS, "head"),  # four cards of a pile, a byte each; then the next four
        *per_game(MAX_PLAYERS, "opening_bits"),  # the upper halves of random bits
        *per_game(1, "capture_bits"),
        *per_game(MAX_PLAYERS, "hand", "forfeit", "drawn"),  # `drawn` counts those from the pile
        *per_game(MAX_PLAYERS, "unplayed"),  # the prisoners but for the one in the hand
        *per_game(MAX_PLAYERS, "wins"),  # all ones, or zero
        *per_game(MAX_PLAYERS * _HAND, "laid"),  # a card or none, for each layer and seat
        *per_game(MAX_PLAYERS * _HAND, "option"),  # its number among the captures, from 1; or 0
        *per_game(1, "end"),  # of the winner's pile
        *per_game(1, "pot", dtype=np.uint64),
        *COMMON_FIELDS,
        *numbers("since_rewind"),
    ],
    align=True,
)


@inline
def plain_strength(rules: Record, ranks: Vector) -> Vector:
    """Return the `strength` of each rank, in a deck without jokers."""
    return (ranks ^ rules.strength_flip) + rules.strength_shift


@inner
def load_prisoner_game(rules: Record, simd: Record, row: int, game: Record, cards: Array) -> None:
    """Copy a game into lane `row`, if it fits."""
    for seat in range(rules.players):
        if game.phase != BETWEEN or game.prisoners[seat] >= _HAND:
            return
        own, prisoners = seat * SIMD_WIDTH + row, 0
        pile = rotate(load(cards, seat * CARD_LANES, CARD_LANES), game.top[seat])
        store(plain_strength(rules, pile), simd.piles, own * _PILE_ROOM)
        for index in range(game.prisoners[seat]):
            prisoners = prisoners << 4 | strength(rules, prisoner_at(rules, cards, seat, index))
        simd.top[own], simd.size[own], simd.prisoners[own] = 0, game.size[seat], prisoners
    take_lane(simd, row, game, rules.max_battles)


@inner
def store_prisoner_game(rules: Record, simd: Record, row: int, game: Record, cards: Array) -> None:
    """Copy the game in lane `row` back to its record and cards, and free the lane."""
    for seat in range(rules.players):
        own = seat * SIMD_WIDTH + row
        pile = load(simd.piles, own * _PILE_ROOM + widen(simd.top[own]), CARD_LANES)
        store(plain_strength(rules, pile), cards, seat * CARD_LANES)
        game.top[seat] = game.unseen[seat] = game.prisoners[seat] = 0
        game.size[seat], prisoners = simd.size[own], widen(simd.prisoners[own])
        while prisoners:
            imprison(rules, game, cards, seat, strength(rules, prisoners & 15))
            prisoners >>= 4
    leave_lane(simd, row, game)
    simd.limit[row] = 0  # so that the lane stands still


@inline
def _is_card(cards: Vector) -> Vector:
    return minimum(cards, broadcast(1))


@inline
def _blend(mask: Vector, chosen: Vector, others: Vector) -> Vector:
    """Do as `where` does, by lanes of all ones or zero, which AVX2 need not convert."""
    return others ^ ((others ^ chosen) & mask)


@inline
def _marks(cards: Vector) -> Vector:
    """Return the lowest bit of each place of a lane that has a card."""
    cards = cards | (cards >> 2)
    return (cards | (cards >> 1)) & _ONES


@inline
def _halves(rules: Record) -> int:
    """Return how many halves of a hand a battle can need from a pile."""
    return 1 + (rules.face_down + 2 > _HAND // 2)


@inline
def _top_cards(rules: Record, simd: Record, seat: int) -> Vector:
    """Pack the cards that a battle can take from a pile into a lane, with room for one more."""
    packed = broadcast(0)
    for half in range(_halves(rules)):
        cards = read(simd.head, half * MAX_PLAYERS + seat) & 15 * _BYTES
        cards = (cards | (cards >> 4)) & 0x00FF00FF
        packed = packed | (((cards | (cards >> 8)) & 0xFFFF) << 16 * half)
    return packed & each_before(minimum(read(simd.size, seat), broadcast(_HAND - 1)) << 2)


@inline
def _draw_bits(rules: Record, simd: Record) -> None:
    keys = keys_at(simd, read(simd.battles, 0))
    for seat in range(rules.players):
        write(
            narrow(simd_random_bits(keys, unsigned(FOR_PLAY + seat)) >> 32), simd.opening_bits, seat
        )
        write(_top_cards(rules, simd, seat), simd.hand, seat)
    bits = simd_random_bits(simd_battle_keys(keys, unsigned(1)), unsigned(FOR_CAPTURE))
    write(narrow(bits >> 32), simd.capture_bits, 0)


@inline
def _choose_opening(simd: Record, seat: int) -> Vector:
    """Return the cards that a seat would lay: perhaps a prisoner, and then those of its pile."""
    top, prisoners = read(simd.hand, seat), read(simd.prisoners, seat)
    kinds = _marks(prisoners ^ (prisoners >> 4))  # the last of each strength
    count = kinds * _ONES >> 28
    # The options are the kinds from the weakest, and then the pile, whose `number` is 0.
    number = count - each_below(read(simd.opening_bits, seat), count + _is_card(top))
    reached = (kinds + 8 - number) * _ONES & (8 * _ONES)  # each place sums the kinds up to it
    earlier = ((reached ^ (reached - 1)) >> 4) | (_is_card(number) - 1)
    later = prisoners & (earlier ^ -1)
    unplayed = (prisoners ^ later) | ((later >> 4) & (earlier ^ -1))
    write(unplayed, simd.unplayed, seat)
    played = (later & ((earlier << 4) | 15)) * _ONES >> 28
    return (top << (_is_card(number) << 2)) | played


@inline
def _fight(rules: Record, simd: Record) -> Vector:
    """Find each winner and what each seat lays. Return the layers, or 0 for an unusual battle."""
    # Sets of the strengths that are turned up, and of those that are so twice. The first sixteen
    # bits are for the opening, and the others for the war that may follow.
    turned = twice = seats = laid = unusual = broadcast(0)
    for seat in range(rules.players):
        write(_choose_opening(simd, seat), simd.hand, seat)
    for seat in range(rules.players):
        hand = read(simd.hand, seat)
        in_war = (hand >> 4 * (rules.face_down + 1)) & 15
        own = (broadcast(1) << (hand & 15)) | (broadcast(1 << 16) << in_war)
        turned, twice, seats = turned | own, twice | (turned & own), seats + _is_card(hand)
    at_war = (turned ^ twice) & 0xFFFF < twice & 0xFFFF
    turned = where(at_war, turned >> 16, turned & 0xFFFF)
    twice = where(at_war, twice >> 16, twice & 0xFFFF)
    layers = where(at_war, broadcast(rules.face_down + 2), 1)
    for seat in range(rules.players):
        hand, prisoners = read(simd.hand, seat), read(simd.prisoners, seat)
        last = (hand >> ((layers - 1) << 2)) & 15
        wins = _is_card((turned >> last) ^ 1) - 1  # no stronger card is turned up
        released = _is_card(prisoners ^ read(simd.unplayed, seat))
        forfeit = (hand >> (layers << 2)) & (released * 15) & (wins ^ -1)
        # The seat may be short of cards, or have no room for another prisoner.
        unusual = unusual | (_is_card(hand) ^ _is_card(last)) | (prisoners >> 28)
        count = layers * _is_card(hand) + _is_card(forfeit)
        laid = laid + count
        write(count - released, simd.drawn, seat)
        write(hand & each_before(layers << 2), simd.hand, seat)
        write(forfeit, simd.forfeit, seat)
        write(wins, simd.wins, seat)
    is_won = (twice < turned ^ twice) & (seats > 1) & (laid < PLACES_IN_A_WORD)
    return where(is_won & (unusual == 0) & (read(simd.battles, 0) < read(simd.limit, 0)), layers, 0)


@inline
def _list_captures(rules: Record, simd: Record, layers: int) -> Vector:
    """List the cards as they are laid, and number those that can be captured. Return how many."""
    unmet, options, place = broadcast(0xFFFE), broadcast(0), 0
    for layer in range(layers + 1):
        for seat in range(rules.players):
            cards = read(simd.forfeit, seat)
            if layer < layers:
                cards = (read(simd.hand, seat) >> 4 * layer) & 15
            is_new = (unmet >> cards) & (read(simd.wins, seat) ^ -1) & 1
            unmet, options = unmet ^ (is_new << cards), options + is_new
            write(cards, simd.laid, place)
            write(options * is_new, simd.option, place)
            place += 1
    return options


@inline
def _capture(rules: Record, simd: Record, layers: int) -> tuple[Vector, ...]:
    """Return the winner's new prisoner if any, the rest of the pot, and the number of its cards."""
    picked = each_below(read(simd.capture_bits, 0), _list_captures(rules, simd, layers) + 1) + 1
    prisoner, pot, filled = broadcast(0), wide(broadcast(0)), broadcast(0)
    for layer in range(layers + 1):
        kept, used = broadcast(0), broadcast(0)
        for place in range(layer * rules.players, (layer + 1) * rules.players):
            taken = where(read(simd.option, place) == picked, read(simd.laid, place), 0)
            cards = read(simd.laid, place) ^ taken
            kept, used = kept | (cards << used), used + (_is_card(cards) << 2)
            prisoner = prisoner | taken
        pot, filled = pot | (wide(kept) << wide(filled & 63)), filled + used
    return prisoner, pot, filled >> 2


@inline
def _order(simd: Record, pot: Vector, counts: Vector) -> Vector:
    """Shuffle the pot. Two cards go by a coin, which takes the place of the first random bit."""
    battles = read(simd.battles, 0)
    coin = (battles - 1) & (COINS_PER_WORD - 1)
    keys, is_pair = (
        keys_at(simd, where(counts == 2, battles - 1 - coin, battles)),
        wide(counts) == 2,
    )
    bits = simd_random_bits(keys, where(is_pair, wide(broadcast(FOR_COINS)), FOR_ORDER))
    return shuffled(pot, counts, where(is_pair, ((bits >> wide(coin)) ^ 1) << 63, bits))


@inline
def _with_prisoner(prisoners: Vector, card: Vector) -> Vector:
    """Put a card, or none, behind the stronger prisoners."""
    lack = (card ^ 15) * _BYTES  # with which a stronger card carries into a fifth bit
    even, odd = (prisoners & 15 * _BYTES) + lack, ((prisoners >> 4) & 15 * _BYTES) + lack
    stronger = (((even >> 4) & _BYTES) | (odd & 16 * _BYTES)) * 15
    return (prisoners & stronger) | (card * (stronger + 1)) | ((prisoners & (stronger ^ -1)) << 4)


@inline
def _read_heads(rules: Record, simd: Record) -> None:
    """Copy each pile's top cards to its lane. Now and then, first move it back to its start."""
    simd.since_rewind = (simd.since_rewind + 1) % _BATTLES_PER_REWIND
    for own in range(0 if simd.since_rewind else rules.players * SIMD_WIDTH):
        at = own * _PILE_ROOM
        store(load(simd.piles, at + widen(simd.top[own]), CARD_LANES), simd.piles, at)
        simd.top[own] = 0
    for half in range(_halves(rules)):
        for own in range(rules.players * SIMD_WIDTH):
            at = own * _PILE_ROOM + widen(simd.top[own]) + half * _HAND // 2
            simd.head[half * MAX_PLAYERS * SIMD_WIDTH + own] = as_number(
                load(simd.piles, at, _HAND)
            )


@shared
def play_prisoner_battles(rules: Record, simd: Record, games: Array, cards: Array) -> int:
    """Play a battle in each lane. Return the rows that need the general path for theirs."""
    _read_heads(rules, simd)
    _draw_bits(rules, simd)
    layers = _fight(rules, simd)
    plays = broadcast(0) - _is_card(layers)  # all ones, or zero
    write(read(simd.battles, 0) - plays, simd.battles, 0)
    write(read(simd.wars, 0) + _is_card(layers >> 1), simd.wars, 0)

    prisoner, pot, count = _capture(rules, simd, reduce_max(layers))
    write(_order(simd, pot, count & plays), simd.pot, 0)

    winners = broadcast(0)
    for seat in range(rules.players):
        winners = winners | (read(simd.unplayed, seat) & read(simd.wins, seat))
    winners = _with_prisoner(winners, prisoner)
    end = read(simd.top, 0) + read(simd.size, 0)  # where a pot that nobody wins does no harm
    for seat in range(rules.players):
        top, size = read(simd.top, seat), read(simd.size, seat)
        wins, drawn = read(simd.wins, seat) & plays, read(simd.drawn, seat) & plays
        end = _blend(wins, top + size + seat * SIMD_WIDTH * _PILE_ROOM, end)
        write(top + drawn, simd.top, seat)
        write(size - drawn + (count & wins), simd.size, seat)
        prisoners = _blend(wins, winners, read(simd.unplayed, seat))
        write(_blend(plays, prisoners, read(simd.prisoners, seat)), simd.prisoners, seat)
    write(end, simd.end, 0)
    for row in range(SIMD_WIDTH):
        store(unpacked(widen(simd.pot[row])), simd.piles, row * _PILE_ROOM + widen(simd.end[row]))
    return simd.seated & (plays == 0)
