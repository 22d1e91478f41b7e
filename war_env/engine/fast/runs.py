"""Two players' battles up to and including the next war, all at once. It needs `HAS_RUNS`.

Won cards do not come up before the shorter pile is used up, so until then every battle is known.
A run takes three steps. One comparison of a game's piles finds all its winners and ties. Then the
length of the run, its dice and its orders are worked out for all games of the `HALL` together,
one in each lane. Last, a few shuffles of lanes give each game its new piles.
"""

from war_env.engine.compiler import HAS_VBMI2, inline, lowest_bit, shared, widen
from war_env.engine.compiler.lanes import Lanes, count_places, load, where
from war_env.engine.fast.places import before
from war_env.engine.fast.run_games import pile_at
from war_env.engine.fast.simd_games import (
    PLACES_IN_A_WORD,
    TOGETHER,
    all_at,
    each_before,
    each_first,
    next_coins,
    read,
    shuffled,
    write,
)
from war_env.engine.state import TWO, Array, Record

if HAS_VBMI2:
    from war_env.engine.fast.settle_avx512 import COMPARED, settle
else:
    from war_env.engine.fast.settle_avx2 import COMPARED, settle

_IN_ORDER = 0xFEDCBA9876543210 - (1 << 64)  # sixteen places


@inline
def _least(numbers: Lanes, others: Lanes) -> Lanes:
    return where(numbers < others, numbers, others)


@inline
def _compare(rules: Record, hall: Record, row: int) -> None:
    first = load(hall.piles, pile_at(row, 0), COMPARED)
    second = load(hall.piles, pile_at(row, 1), COMPARED)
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
        settle(rules, hall, row, games[row], cards[row], unordered >> row & 1)
        rows &= rows - 1
    return hall.seated & ~moved
