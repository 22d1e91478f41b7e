"""SIMD runs: two players' battles up to and including the next war, all at once.

Won cards do not come up before the shorter pile is used up, so until then every battle is known. A
run takes three steps. One comparison of a game's piles finds all its winners and ties. Then the
run's length, random bits and orders are computed for all games together, one in each lane. Last, a
few byte permutations give each game its new piles. This needs `HAS_AVX2`.
"""

from war_env.engine.compiler import HAS_VBMI2, inline, lowest_bit, shared, widen
from war_env.engine.compiler.simd import Vector, load, popcount, where
from war_env.engine.fast.places import before
from war_env.engine.fast.run_games import pile_at
from war_env.engine.fast.simd_games import (
    PLACES_IN_A_WORD,
    SIMD_WIDTH,
    broadcast,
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
def _minimum(numbers: Vector, others: Vector) -> Vector:
    return where(numbers < others, numbers, others)


@inline
def _compare(rules: Record, simd: Record, row: int) -> None:
    first = load(simd.piles, pile_at(row, 0), COMPARED)
    second = load(simd.piles, pile_at(row, 1), COMPARED)
    simd.ties[row], simd.higher[row] = first == second, second > first
    if simd.is_plain:
        return
    gap, jack = rules.upset_gap, rules.ranks - 3
    if rules.automatic_war:
        simd.ties[row] = (first == second) | (first == TWO) | (second == TWO)
    if rules.weakest_beats_strongest:
        simd.upsets[row] = (first + gap == second) | (second + gap == first)
    if rules.underdog:
        simd.jacks[row], simd.jacks[SIMD_WIDTH + row] = first == jack, second == jack
    if rules.detect_cycles:
        sign = widen(simd.sign[row])
        alike = (first == sign >> 8 & 0xFF) & (second == sign & 0xFF)
        simd.stops[row] = alike & ~widen(widen(simd.size[row]) != sign >> 16)


@inline
def _swaps(simd: Record, side: int, tosses: Vector) -> Vector:
    tossed, sorted_out = tosses & read(simd.tosses, side), read(simd.sorts, side)
    return tossed ^ (read(simd.higher, 0) & sorted_out) ^ read(simd.flips, side)


@inline
def _compute_runs(rules: Record, simd: Record) -> tuple[int, int]:
    """Returns the rows that have played, and those among them whose war has no order yet."""
    ties, battles, key = read(simd.ties, 0), read(simd.battles, 0), read(simd.key, 0)
    shortest = _minimum(read(simd.size, 0), read(simd.size, 1))
    room = _minimum(read(simd.limit, 0) - battles, each_first(read(simd.stops, 0)))
    run = _minimum(_minimum(each_first(ties), shortest), room)
    last, rounds = run + (rules.face_down + 1), broadcast(1)
    while True:
        again = ((ties >> last) & 1 == 1) & (last < shortest)
        if not again:
            break
        last = where(again, last + (rules.face_down + 1), last)
        rounds = where(again, rounds + 1, rounds)
    at_war = (last < shortest) & (run < room)
    played = where(at_war, last + 1, run)

    second_wins = read(simd.higher, 0) ^ read(simd.upsets, 0) ^ -rules.low_wins
    second_has_war = (second_wins >> last) & 1 == 1
    if rules.underdog:
        jacks = where(second_has_war, read(simd.jacks, 0), read(simd.jacks, 1))
        second_has_war ^= (jacks >> (last - rules.face_down)) & before(rules.face_down) > 0
    pairs, tosses = each_before(run), next_coins(key, battles)
    swaps0, swaps1 = _swaps(simd, 0, tosses), _swaps(simd, 1, tosses)
    write((swaps0 ^ ((swaps0 ^ swaps1) & second_wins)) & pairs, simd.swaps, 0)
    second_wins = (second_wins & pairs) | where(second_has_war, each_before(played) ^ pairs, 0)
    write(each_before(played) ^ second_wins, simd.won, 0)
    write(second_wins, simd.won, 1)

    battles, counts = where(at_war, battles + run + 1, battles + run), (played - run) << 1
    is_random = where(second_has_war, read(simd.tosses, 1), read(simd.tosses, 0)) > 0
    is_shuffled = is_random & (counts < PLACES_IN_A_WORD + 1)
    counts = where(is_shuffled, counts, 0)
    write(shuffled(broadcast(_IN_ORDER), counts, key, battles), simd.order, 0)
    write(each_before(counts) << run << run, simd.shuffled, 0)

    for side in (0, 1):
        kept = read(simd.size, side) - played
        write(kept, simd.kept, side)
        write(kept + (popcount(read(simd.won, side)) << 1), simd.size, side)
    write(battles, simd.battles, 0)
    write(read(simd.wars, 0) + where(at_war, rounds, 0), simd.wars, 0)
    write(read(simd.drawn, 0) + played, simd.drawn, 0)
    write(run, simd.run, 0)
    write(played, simd.played, 0)
    return played > 0, at_war & ~is_shuffled


@shared
def play_runs(rules: Record, simd: Record, games: Array, cards: Array) -> int:
    """Play a run in each lane. Return the rows that could not, and need the general path."""
    rows = simd.seated
    while rows:
        _compare(rules, simd, lowest_bit(rows))
        rows &= rows - 1
    moved, unordered = _compute_runs(rules, simd)
    rows = moved
    while rows:
        row = lowest_bit(rows)
        settle(rules, simd, row, games[row], cards[row], unordered >> row & 1)
        rows &= rows - 1
    return simd.seated & ~moved
