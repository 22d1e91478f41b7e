"""Two players' battles up to and including the next war, all at once. It needs `HAS_RUNS`.

Won cards do not come up before the shorter pile is used up, so until then every battle is known.
A run takes three steps. One comparison of a game's piles finds all its winners and ties. Then the
length of the run, its dice and its orders are worked out for all games of the `HALL` together,
one in each lane. Last, a few shuffles of lanes give each game its new piles.
"""

from war_env.engine.compiler import inline, lowest_bit, shared, widen
from war_env.engine.compiler.lanes import Lanes, count_places, load, store, turned, where
from war_env.engine.compiler.pairs import only_pairs, paired, picked
from war_env.engine.fast.abreast import (
    PLACES_IN_A_WORD,
    TOGETHER,
    all_at,
    each_before,
    each_first,
    next_coins,
    read,
    renew_pile,
    shuffled,
    unpacked,
    write,
)
from war_env.engine.fast.hall import pile_at
from war_env.engine.fast.orders import plan_war
from war_env.engine.fast.places import before
from war_env.engine.state import CARD_LANES, TWO, Array, Record

_IN_ORDER = 0xFEDCBA9876543210 - (1 << 64)  # sixteen places


@inline
def _least(numbers: Lanes, others: Lanes) -> Lanes:
    return where(numbers < others, numbers, others)


@inline
def _compare(rules: Record, hall: Record, row: int) -> None:
    first = load(hall.piles, pile_at(row, 0), CARD_LANES)
    second = load(hall.piles, pile_at(row, 1), CARD_LANES)
    hall.ties[row], hall.higher[row] = first == second, second > first
    if hall.is_plain:
        return
    gap, jack = rules.upset_gap, rules.ranks - 3
    if rules.automatic_war:
        hall.ties[row] = (first == second) | (first == TWO) | (second == TWO)
    if rules.weakest_beats_strongest:
        hall.upsets[row] = (first + gap == second) | (second + gap == first)
    if rules.underdog:
        hall.jacks[row], hall.jacks[TOGETHER + row] = first == jack, second == jack
    if rules.detect_cycles:
        sign = widen(hall.sign[row])
        alike = (first == sign >> 8 & 0xFF) & (second == sign & 0xFF)
        hall.stops[row] = alike & ~widen(widen(hall.size[row]) != sign >> 16)


@inline
def _swaps(hall: Record, side: int, tosses: Lanes) -> Lanes:
    tossed, sorted_out = tosses & read(hall.tosses, side), read(hall.sorts, side)
    return tossed ^ (read(hall.higher, 0) & sorted_out) ^ read(hall.flips, side)


@inline
def _work_out_runs(rules: Record, hall: Record) -> tuple[int, int]:
    """Returns the rows that have played, and those among them whose war has no order yet."""
    ties, battles, dice = read(hall.ties, 0), read(hall.battles, 0), read(hall.dice, 0)
    shortest = _least(read(hall.size, 0), read(hall.size, 1))
    room = _least(read(hall.limit, 0) - battles, each_first(read(hall.stops, 0)))
    run = _least(_least(each_first(ties), shortest), room)
    last, rounds = run + (rules.face_down + 1), all_at(1)
    while True:
        again = ((ties >> last) & 1 == 1) & (last < shortest)
        if not again:
            break
        last = where(again, last + (rules.face_down + 1), last)
        rounds = where(again, rounds + 1, rounds)
    at_war = (last < shortest) & (run < room)
    played = where(at_war, last + 1, run)

    second_wins = read(hall.higher, 0) ^ read(hall.upsets, 0) ^ -rules.low_wins
    second_has_war = (second_wins >> last) & 1 == 1
    if rules.underdog:
        jacks = where(second_has_war, read(hall.jacks, 0), read(hall.jacks, 1))
        second_has_war ^= (jacks >> (last - rules.face_down)) & before(rules.face_down) > 0
    pairs, tosses = each_before(run), next_coins(dice, battles)
    swaps0, swaps1 = _swaps(hall, 0, tosses), _swaps(hall, 1, tosses)
    write((swaps0 ^ ((swaps0 ^ swaps1) & second_wins)) & pairs, hall.swaps, 0)
    second_wins = (second_wins & pairs) | where(second_has_war, each_before(played) ^ pairs, 0)
    write(each_before(played) ^ second_wins, hall.won, 0)
    write(second_wins, hall.won, 1)

    battles, counts = where(at_war, battles + run + 1, battles + run), (played - run) << 1
    is_random = where(second_has_war, read(hall.tosses, 1), read(hall.tosses, 0)) > 0
    is_shuffled = is_random & (counts < PLACES_IN_A_WORD + 1)
    counts = where(is_shuffled, counts, 0)
    write(shuffled(all_at(_IN_ORDER), counts, dice, battles), hall.order, 0)
    write(each_before(counts) << run << run, hall.shuffled, 0)

    for side in (0, 1):
        kept = read(hall.size, side) - played
        write(kept, hall.kept, side)
        write(kept + (count_places(read(hall.won, side)) << 1), hall.size, side)
    write(battles, hall.battles, 0)
    write(read(hall.wars, 0) + where(at_war, rounds, 0), hall.wars, 0)
    write(read(hall.drawn, 0) + played, hall.drawn, 0)
    write(run, hall.run, 0)
    write(played, hall.played, 0)
    return played > 0, at_war & ~is_shuffled


@inline
def _order_war(
    rules: Record, hall: Record, row: int, game: Record, cards: Array, pots: Lanes
) -> Lanes:
    run, played = widen(hall.run[row]), widen(hall.played[row])
    side = widen(hall.won[TOGETHER + row]) >> run & 1
    game.battles = hall.battles[row]
    store(turned(pots, 2 * run), cards, rules.plan_at)
    plan_war(rules, game, cards, hall.seat[side * TOGETHER + row], side, 2 * (played - run))
    return where(before(2 * run), pots, turned(load(cards, rules.plan_at, CARD_LANES), -2 * run))


@inline
def _pots(hall: Record, row: int) -> Lanes:
    """One after another, each in its winner's order."""
    first = load(hall.piles, pile_at(row, 0), CARD_LANES)
    second = load(hall.piles, pile_at(row, 1), CARD_LANES)
    swaps, start = hall.swaps[row], 2 * widen(hall.run[row])
    pots = paired(where(swaps, second, first), where(swaps, first, second))
    places = unpacked(hall.order[row], start)
    return where(hall.shuffled[row], picked(pots, places + start), pots)


@inline
def _settle(hall: Record, row: int, side: int, pots: Lanes) -> None:
    """A pile loses the cards that were played, and gains the pots that it won."""
    own = side * TOGETHER + row
    gained = only_pairs(pots, hall.won[own])
    renew_pile(hall.piles, pile_at(row, side), hall.played[row], hall.kept[own], gained)


@shared
def play_runs(rules: Record, hall: Record, games: Array, cards: Array) -> int:
    """One in each seated game. Returns the rows that could not, and need the general path."""
    rows = hall.seated
    while rows:
        _compare(rules, hall, lowest_bit(rows))
        rows &= rows - 1
    moved, unordered = _work_out_runs(rules, hall)
    rows = moved
    while rows:
        row = lowest_bit(rows)
        pots = _pots(hall, row)
        if unordered >> row & 1:
            pots = _order_war(rules, hall, row, games[row], cards[row], pots)
        _settle(hall, row, 0, pots)
        _settle(hall, row, 1, pots)
        rows &= rows - 1
    return hall.seated & ~moved
