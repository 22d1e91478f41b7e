"""SIMD runs: two players' battles up to and including the next war, all at once.

Won cards do not come up before the shorter pile is used up, so until then every battle is known. A
run takes three steps. One comparison of a game's piles finds all its winners and ties. Then the
run's length, random bits and orders are computed for all games together, one in each lane. Last, a
few byte permutations give each game its new piles. A run also stops where its game may be at the
landmark of `cycles.py`. This needs `HAS_AVX2`.
"""

from war_env.engine.compiler import HAS_VBMI2, inline, lowest_bit, shared, unsigned, widen
from war_env.engine.compiler.simd import Vector, load, minimum, popcount, where
from war_env.engine.fast.places import before
from war_env.engine.fast.run_games import COMPARED, pile_at
from war_env.engine.fast.simd_games import (
    PLACES_IN_A_WORD,
    SIMD_WIDTH,
    broadcast,
    each_before,
    keys_at,
    narrow,
    read,
    shuffled,
    wide,
    write,
)
from war_env.engine.fast.war_orders import order_war
from war_env.engine.rng import (
    COINS_PER_WORD,
    FOR_COINS,
    FOR_ORDER,
    simd_battle_keys,
    simd_random_bits,
)
from war_env.engine.state import TWO, Array, Record

if HAS_VBMI2:
    from war_env.engine.fast.settle_avx512 import settle
else:
    from war_env.engine.fast.settle_avx2 import settle

_IN_ORDER = 0xFEDCBA9876543210 - (1 << 64)  # sixteen places
_LONGEST = COMPARED - 1  # places in a run, since a shift by all the bits of a lane is undefined


@inline
def _compare(rules: Record, simd: Record, row: int) -> None:
    first = load(simd.piles, pile_at(row, 0), COMPARED)
    second = load(simd.piles, pile_at(row, 1), COMPARED)
    ties, simd.higher[row] = first == second, second > first
    if rules.automatic_war:
        ties |= (first == TWO) | (second == TWO)
    simd.ties[row], simd.first_tie[row] = ties, lowest_bit(ties | 1 << COMPARED)
    if not (rules.weakest_beats_strongest | rules.underdog):
        return
    gap, jack = rules.upset_gap, rules.ranks - 3
    if rules.weakest_beats_strongest:
        simd.upsets[row] = (first + gap == second) | (second + gap == first)
    if rules.underdog:
        simd.jacks[row], simd.jacks[SIMD_WIDTH + row] = first == jack, second == jack


@inline
def _is_like_landmark(simd: Record, row: int, side: int, place: int) -> bool:
    """Whether the cards that a pile has from `place` on are the first of the landmark's."""
    cards = load(simd.piles, pile_at(row, side) + place, COMPARED)
    alike = cards == load(simd.landmarks, (2 * row + side) * COMPARED, COMPARED)
    kept = widen(simd.size[side * SIMD_WIDTH + row]) - place
    return bool(lowest_bit(~alike) >= min(kept, COMPARED))


@inline
def _watch(simd: Record, row: int) -> None:
    """Find the first place at which a game may be at its landmark, and its run has to stop."""
    places = before(min(widen(simd.size[row]), widen(simd.size[SIMD_WIDTH + row])))
    for side in (0, 1):
        top = simd.landmarks[(2 * row + side) * COMPARED]
        places &= load(simd.piles, pile_at(row, side), COMPARED) == top
    while places:
        place = lowest_bit(places)
        if _is_like_landmark(simd, row, 0, place) & _is_like_landmark(simd, row, 1, place):
            break
        places &= places - 1
    simd.stop[row] = lowest_bit(places | 1 << COMPARED)


@inline
def _next_coins(simd: Record) -> Vector:
    """Return, in each lane, a random bit for each of the next 32 battles."""
    used = read(simd.battles, 0) & (COINS_PER_WORD - 1)
    keys = keys_at(simd, read(simd.battles, 0) - used)
    these = simd_random_bits(keys, unsigned(FOR_COINS))
    later = simd_random_bits(simd_battle_keys(keys, unsigned(COINS_PER_WORD)), unsigned(FOR_COINS))
    return narrow((these >> wide(used)) | (later << 1 << wide(used ^ (COINS_PER_WORD - 1))))


@inline
def _swaps(simd: Record, side: int, tosses: Vector) -> Vector:
    tossed, sorted_out = tosses & read(simd.tosses, side), read(simd.sorts, side)
    return tossed ^ (read(simd.higher, 0) & sorted_out) ^ read(simd.flips, side)


@inline
def _compute_runs(rules: Record, simd: Record) -> tuple[int, int]:
    """Returns the rows that have played, and those among them whose war has no order yet."""
    ties, battles = read(simd.ties, 0), read(simd.battles, 0)
    shortest = minimum(minimum(read(simd.size, 0), read(simd.size, 1)), broadcast(_LONGEST))
    room = minimum(read(simd.limit, 0) - battles, read(simd.stop, 0))
    run = minimum(minimum(read(simd.first_tie, 0), shortest), room)
    # A war whose last place would be `shortest` or later is not played here.
    ties = ties & each_before(shortest)
    last, rounds = minimum(run + (rules.face_down + 1), shortest), broadcast(1)
    while (ties >> last) & 1 == 1:
        again = (ties >> last) & 1
        last, rounds = minimum(last + again * (rules.face_down + 1), shortest), rounds + again
    at_war = (last < shortest) & (run < room)
    played = where(at_war, last + 1, run)

    second_wins = read(simd.higher, 0) ^ read(simd.upsets, 0) ^ -rules.low_wins
    second_has_war = (second_wins >> last) & 1 == 1
    if rules.underdog:
        jacks = where(second_has_war, read(simd.jacks, 0), read(simd.jacks, 1))
        face_down = (jacks >> ((last - rules.face_down) & _LONGEST)) & before(rules.face_down)
        second_has_war ^= face_down > 0
    pairs, tosses = each_before(run), _next_coins(simd) if simd.tossing else broadcast(0)
    swaps0, swaps1 = _swaps(simd, 0, tosses), _swaps(simd, 1, tosses)
    write((swaps0 ^ ((swaps0 ^ swaps1) & second_wins)) & pairs, simd.swaps, 0)
    second_wins = (second_wins & pairs) | where(second_has_war, each_before(played) ^ pairs, 0)
    write(each_before(played) ^ second_wins, simd.won, 0)
    write(second_wins, simd.won, 1)

    battles = battles + where(at_war, run + 1, run)
    write(battles, simd.battles, 0)
    counts, order = (played - run) << 1, wide(broadcast(0)) + _IN_ORDER
    is_random = where(second_has_war, read(simd.tosses, 1), read(simd.tosses, 0)) > 0
    is_shuffled = is_random & (counts < PLACES_IN_A_WORD + 1)
    if simd.tossing:
        bits = simd_random_bits(keys_at(simd, battles), unsigned(FOR_ORDER))
        order = shuffled(order, where(is_shuffled, counts, 0), bits)
    write(order, simd.order, 0)

    for side in (0, 1):
        kept = read(simd.size, side) - played
        write(kept, simd.kept, side)
        write(kept + (popcount(read(simd.won, side)) << 1), simd.size, side)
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
    rows = simd.watched
    while rows:
        _watch(simd, lowest_bit(rows))
        rows &= rows - 1
    moved, unordered = _compute_runs(rules, simd)
    rows = moved
    while rows:
        settle(simd, lowest_bit(rows))
        rows &= rows - 1
    while unordered:
        row = lowest_bit(unordered)
        order_war(rules, simd, row, games[row], cards[row])
        unordered &= unordered - 1
    return simd.seated & ~moved
