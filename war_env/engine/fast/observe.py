"""Observations with SIMD. They equal those of `views/observe.py`.

Every field is first written as bytes, which are its whole numbers, and one pass then divides all
of them into floats. A vector spills over the end of its field, so fields are written in order.
"""

import numpy as np

from war_env.engine.compiler import HAS_VBMI2, inline, inner, lowest_bit, stack_array, widen
from war_env.engine.compiler.simd import (
    Vector,
    convert,
    extract_every,
    histogram,
    interleave,
    lanes_before,
    load,
    maximum,
    minimum,
    multiply_add,
    popcount,
    prefetch,
    reduce_add,
    rotate,
    shift,
    store,
    store_first,
    translate,
    where,
    zeros,
)
from war_env.engine.fast.forecast import write_forecast
from war_env.engine.fast.places import (
    before,
    first_lanes,
    first_place,
    last_place,
    one_hot,
)
from war_env.engine.rules.contest import strength
from war_env.engine.rules.knowledge import conceal_order, knows_orders, recall_put, resume_order
from war_env.engine.rules.piles import card_at, history_entry
from war_env.engine.rules.seats import clockwise, has, steps_from
from war_env.engine.state import (
    BEST_CARD,
    BETWEEN,
    CACHE_LINE,
    CAPTURE,
    CARD_LANES,
    MOST_CARDS,
    NUMBER_LANES,
    ORDER,
    PLAY,
    TAKEN,
    Array,
    Record,
)
from war_env.engine.views.observe import CARDS_VIEW, MAX_SIMD_SIZE, OPEN, TABLE, knowing_seat
from war_env.engine.views.whole_numbers import battles_left
from war_env.ruleset import MAX_PLAYERS

_HALF = CARD_LANES // 2
_PILES = MAX_PLAYERS * CARD_LANES + NUMBER_LANES  # a vector may be loaded from the end
_NUMBERS = MAX_SIMD_SIZE + CARD_LANES
_SEQUENCES = 3 * _PILES  # the fields `piles`, `packets` and `joined`
_EIGHT = 8  # the lanes that `histogram` reads, and the floats of an AVX2 register
_BUT_THE_LAST = (1 << CARD_LANES - 1) - 1  # a set of places
_FIRST_LANE = np.array([255] + [0] * (_HALF - 1), np.uint8)
_RANKS = np.arange(1, NUMBER_LANES + 1, dtype=np.uint16)


@inline
def _read_ring(cards: Array, at: int, top: int, has_margin: bool) -> Vector:
    """Read a ring from its top. With a margin, other games' cards lie on both sides of the row."""
    if HAS_VBMI2 or not has_margin:
        return rotate(load(cards, at, CARD_LANES), top)
    upper, lower = load(cards, at + top, CARD_LANES), load(cards, at + top - CARD_LANES, CARD_LANES)
    return lower ^ (lower ^ upper) & lanes_before(CARD_LANES - top)


@inline
def _find_links(known: Vector, joined: Vector) -> int:
    """Return the places whose card is in one packet with the next, and not all of it alike."""
    links = (minimum(joined, known) > 0) >> 1 & (known > 0) & _BUT_THE_LAST
    alike, starts = links & (known == shift(known, -1)), links & ~(links << 1)
    ends = alike + (starts & alike) & ~links  # the carry runs through a packet of one rank
    while ends:
        whole = before(lowest_bit(ends))
        links, ends = links & ~(whole ^ before(last_place(starts & whole))), ends & ends - 1
    return links


@inline
def _exchange(firsts: Vector, seconds: Vector, linked: Vector) -> tuple[Vector, Vector]:
    return maximum(firsts, seconds & linked), minimum(seconds, firsts | linked ^ 255)


@inline
def _sort_packets(packets: Vector, links: int, out: Array, at: int) -> None:
    """Write packets with the highest rank of each first, by odd-even transposition sort."""
    linked = where(links, packets | 255, 0)
    evens, odds = extract_every(packets, 0, 2), extract_every(packets, 1, 2)
    from_evens, from_odds = extract_every(linked, 0, 2), extract_every(linked, 1, 2)
    while True:
        for _ in range(3):  # enough for the pot of a short war
            evens, odds = _exchange(evens, odds, from_evens)
            odds, following = _exchange(odds, shift(evens, -1), from_odds)
            evens = shift(following, 1) | evens & load(_FIRST_LANE, 0, _HALF)
        if not odds & from_evens > evens:
            break
    store(interleave(evens, odds), out, at)
    store(interleave(shift(evens, -16), shift(odds, -16)), out, at + _HALF)


@inline
def _read_piles(
    rules: Record,
    game: Record,
    cards: Array,
    seat: int,
    layout: Record,
    piles: Array,
    secrets: Array,
    sequences: Array,
    has_margin: bool,
) -> None:
    """Fill `piles` and `secrets` as `write_forecast` takes them, and the fields of `sequences`."""
    for steps in range(rules.players):
        other, at = clockwise(rules, seat, steps), steps * CARD_LANES
        ring = _read_ring(cards, other * CARD_LANES, game.top[other], has_margin)
        known = ring & (lanes_before(game.size[other]) ^ lanes_before(game.unseen[other]))
        shown = ring & lanes_before(game.size[other]) if layout.shows == OPEN else known
        store(known, piles, at)
        secrets[steps] = 0
        if rules.secret_order:
            joined_at = rules.joined_at + other * CARD_LANES
            links = _find_links(known, _read_ring(cards, joined_at, game.top[other], has_margin))
            packets, field = where(links | links << 1, known, 0), rules.players * CARD_LANES
            if not knows_orders(rules, knowing_seat(layout, seat), other):
                secrets[steps], shown = links, shown ^ packets
            _sort_packets(packets, links, sequences, at + field)
            store(where(links << 1, 1, known & 0), sequences, at + 2 * field)
        store(shown, sequences, at)


@inline
def _sequence_count(rules: Record) -> int:
    return widen(rules.players * (1 + 2 * rules.secret_order))


@inline
def _write_blank(layout: Record, out: Array) -> None:
    """Write zeros, and the fields that never change."""
    start, last = layout.phase, max(layout.counts_end - CARD_LANES, 0)
    while start < layout.counts_end:
        store(load(layout.blank, min(start, last), CARD_LANES), out, min(start, last))
        start += CARD_LANES


@inline
def _count_ranks(ranks: Array, start: int, stop: int) -> Vector:
    """Count the cards of each rank, from 1, in a part of an array."""
    counts = zeros(np.uint8)
    while True:
        counts += histogram(load(ranks, start, NUMBER_LANES) & first_lanes(stop - start))
        start += _EIGHT
        if start >= stop:
            return counts


@inline
def _count_pot(rules: Record, game: Record, cards: Array, apart_from: int) -> Vector:
    """Count the cards left in the pot, but for those of a seat, which may be NOBODY."""
    counts, start, stop = zeros(np.uint8), 0, game.pot_size * (game.pot_left > 0)
    while True:
        ranks = load(cards, rules.pot_ranks_at + start, NUMBER_LANES)
        ranks |= load(cards, rules.pot_marks_at + start, NUMBER_LANES) & TAKEN  # above any rank
        if apart_from >= 0:
            seats = load(cards, rules.pot_seats_at + start, NUMBER_LANES)
            ranks |= minimum(seats ^ apart_from, zeros(np.uint8) + 1) - 1
        counts += histogram(ranks & first_lanes(stop - start))
        start += _EIGHT
        if start >= stop:
            return counts


@inline
def _only_if(condition: bool, counts: Vector) -> Vector:
    return counts & -widen(condition)


@inline
def _write_prisoners(
    rules: Record, game: Record, cards: Array, seat: int, layout: Record, out: Array
) -> tuple[Vector, Vector]:
    """Return the counts of all prisoners, and of the cards that `seat` could capture or play."""
    capturable = _only_if(game.phase == CAPTURE, _count_pot(rules, game, cards, game.player))
    store(capturable, out, layout.capturable)
    total, offered = zeros(np.uint8), capturable
    for steps in range(rules.players):
        other = clockwise(rules, seat, steps)
        start = rules.prisoners_at + other * rules.deck_size
        counts = _count_ranks(cards, start, start + game.prisoners[other])
        store(counts, out, layout.prisoners + steps * rules.top_rank)
        total += counts
        offered |= _only_if((steps == 0) & (game.phase == PLAY), counts)
    return total, offered


@inline
def _sum_of(values: Vector) -> int:
    return widen(reduce_add(convert(values, np.uint32)))


@inline
def _write_unseen(
    rules: Record,
    game: Record,
    cards: Array,
    seat: int,
    layout: Record,
    piles: Array,
    out: Array,
    counts: Vector,
    unseen: int,
) -> None:
    """`counts` are those of the cards that are in `piles`, or among the `unseen` ones."""
    sums = load(piles, 0, CARD_LANES) & 0
    for steps in range(rules.players):
        other, at = clockwise(rules, seat, steps), steps * CARD_LANES
        out[layout.unseen_sizes + steps] = game.unseen[other]
        sums += load(piles, at, CARD_LANES)
        if unseen > 1:
            counts -= _count_ranks(piles, at + game.unseen[other], at + game.size[other])
        if game.unseen[other] and has(game.known_mix, other):
            out[layout.known_mix + steps] = 1
            for place in range(game.unseen[other]):
                rank = card_at(rules, game, cards, other, place)
                out[layout.unseen_by_seat + steps * rules.top_rank + rank - 1] += 1
    if unseen == 1:  # as all through a game of three, where one card is left out
        total = reduce_add(convert(counts, np.uint16) * load(_RANKS, 0, NUMBER_LANES))
        counts = one_hot(total - _sum_of(sums) - 1)
    store_first(counts, out, layout.unseen, rules.top_rank)


@inline
def _write_table(
    rules: Record,
    game: Record,
    cards: Array,
    seat: int,
    layout: Record,
    piles: Array,
    out: Array,
    mask: Array,
) -> int:
    """Write the mask, and the counts that `cards` has. Return the ranks in the pot, as bits."""
    elsewhere = pot = _count_pot(rules, game, cards, -1)
    store(pot, out, layout.pot)
    legal, can_pass = _only_if(game.phase == ORDER, pot), game.phase != ORDER
    if rules.prisoners:
        prisoners, offered = _write_prisoners(rules, game, cards, seat, layout, out)
        legal, elsewhere = legal | offered, elsewhere + prisoners
        can_pass &= (game.phase != PLAY) | (game.size[seat] > 0)
    legal = minimum(legal, zeros(np.uint8) + widen(game.player == seat))
    store_first(shift(legal, 1), mask, 0, rules.top_rank + 1)
    mask[0] = can_pass | (game.player != seat)

    unseen = rules.deck_size - game.pot_left
    for steps in range(rules.players):
        other = clockwise(rules, seat, steps)
        held = game.size[other] + (game.prisoners[other] if rules.prisoners else 0)
        out[layout.held + steps], out[layout.pile_sizes + steps] = held, game.size[other]
        unseen -= held - game.unseen[other]
    out[layout.pot_size] = game.pot_left
    if game.phase < BETWEEN:
        out[layout.phase + game.phase] = out[
            layout.player + steps_from(rules, seat, game.player)
        ] = 1
    if rules.secret_order:
        out[layout.ordered] = game.ordered
    if unseen and layout.shows != TABLE:
        counts = load(rules.copy_bytes, 0, NUMBER_LANES) - elsewhere
        _write_unseen(rules, game, cards, seat, layout, piles, out, counts, unseen)
    return (pot > 0) << 1


@inline
def _read_backwards(rules: Record, cards: Array, head: int) -> tuple[Vector, Vector]:
    """Return the seats and the ranks of the history's entries before `head`, the latest first."""
    pairs = load(cards, rules.history_at + 2 * head - _HALF, _HALF)
    return extract_every(pairs, 30, -2), extract_every(pairs, 31, -2)


@inline
def _joined(newer: Vector, older: Vector, count: int) -> Vector:
    """Return `count` lanes of `newer`, and then those of `older`."""
    older = rotate(older, -count & NUMBER_LANES - 1)
    return older ^ (older ^ newer) & first_lanes(min(count, NUMBER_LANES))


@inline
def _write_history(
    rules: Record, game: Record, cards: Array, seat: int, layout: Record, out: Array
) -> None:
    if rules.secret_order:
        for age in range(layout.history):
            owner, rank = recall_put(rules, game, cards, knowing_seat(layout, seat), age)
            out[layout.history_ranks + age] = rank
            out[layout.history_seats + age] = (steps_from(rules, seat, owner) + 1) * (rank > 0)
        return
    age, (last_seats, last_ranks) = 0, _read_backwards(rules, cards, rules.history)
    while age < layout.history:
        head = history_entry(rules, game.cards_put + rules.history - age)
        seats, ranks = _read_backwards(rules, cards, head)
        steps = _joined(seats, last_seats, head) + (rules.players - seat)
        steps, ranks = minimum(steps, steps - rules.players), _joined(ranks, last_ranks, head)
        filled = first_lanes(max(min(game.cards_put - age, NUMBER_LANES), 0))
        count = min(layout.history - age, NUMBER_LANES)
        store_first(ranks & filled, out, layout.history_ranks + age, count)
        store_first(steps + 1 & filled, out, layout.history_seats + age, count)
        age += NUMBER_LANES


@inline
def simd_whole_numbers(
    rules: Record,
    game: Record,
    cards: Array,
    seat: int,
    layout: Record,
    out: Array,
    mask: Array,
    has_margin: bool,
) -> None:
    """Write the `cards` view as bytes, and the mask, for rules that `uses_simd`."""
    piles, secrets = stack_array(_PILES, np.uint8), stack_array(MAX_PLAYERS, np.int64)
    sequences = stack_array(_SEQUENCES, np.uint8)
    concealed = conceal_order(rules, game, cards, seat)
    _read_piles(rules, game, cards, seat, layout, piles, secrets, sequences, has_margin)
    _write_blank(layout, out)
    for index in range(_sequence_count(rules)):
        sequence = load(sequences, index * CARD_LANES, CARD_LANES)
        store(sequence, out, layout.piles + index * rules.deck_size)
    _write_table(rules, game, cards, seat, layout, piles, out, mask)
    if rules.at_limit == MOST_CARDS:
        out[layout.battles_left] = battles_left(rules, game)
    if layout.history:
        _write_history(rules, game, cards, seat, layout, out)
    resume_order(rules, game, cards, concealed)


@inline
def _write_holdings(
    rules: Record,
    game: Record,
    cards: Array,
    seat: int,
    layout: Record,
    piles: Array,
    secrets: Array,
    points: Array,
    out: Array,
) -> None:
    """Write each seat's best cards and top card, and leave its known cards' worth in `points`."""
    for steps in range(rules.players):
        other, held = clockwise(rules, seat, steps), load(piles, steps * CARD_LANES, CARD_LANES)
        if rules.prisoners:
            size, top = game.size[other], piles[steps * CARD_LANES] * (~secrets[steps] & 1)
            out[layout.tops + steps * rules.top_rank + max(top, 1) - 1] = top > 0
            behind = load(cards, rules.prisoners_at + other * rules.deck_size - size, CARD_LANES)
            held |= behind & (lanes_before(size + game.prisoners[other]) ^ lanes_before(size))
        lower = translate(held, load(rules.point_bytes, 0, NUMBER_LANES))
        upper = translate(held, load(rules.point_bytes, NUMBER_LANES, NUMBER_LANES))
        points[steps] = _sum_of(lower) + (_sum_of(upper) << 8)
        out[layout.best_cards + steps] = popcount(held == strength(rules, rules.top_rank))


@inner
def _mean_unseen_points(rules: Record, layout: Record, numbers: Array) -> float:
    points = count = 0
    for rank in range(1, rules.top_rank + 1):
        copies = widen(numbers[layout.unseen + rank - 1])
        points, count = points + copies * (rules.points[rank] & BEST_CARD - 1), count + copies
    return points / count


@inline
def _divide(layout: Record, numbers: Array, out: Array, start: int) -> None:
    wholes = convert(load(numbers, start, NUMBER_LANES), np.float32)
    coarse, fine = load(layout.coarse, start, NUMBER_LANES), load(layout.fine, start, NUMBER_LANES)
    store(multiply_add(wholes, coarse, wholes * fine), out, start)


@inline
def _divide_all(layout: Record, numbers: Array, out: Array, start: int, stop: int) -> None:
    """Write the shares of a span of `numbers`. If it is short, some before it are written too."""
    last = stop - NUMBER_LANES
    while start < last:
        _divide(layout, numbers, out, start)
        start += NUMBER_LANES
    _divide(layout, numbers, out, last)


@inline
def _divide_sequences(rules: Record, layout: Record, sequences: Array, out: Array) -> None:
    for index in range(_sequence_count(rules)):
        start, at = 0, layout.piles + index * rules.deck_size
        while start < rules.deck_size:
            place, start = min(start, rules.deck_size - _EIGHT), start + _EIGHT
            wholes = convert(load(sequences, index * CARD_LANES + place, _EIGHT), np.float32)
            store(
                multiply_add(wholes, layout.coarse[at], wholes * layout.fine[at]), out, at + place
            )


@inline
def simd_observe(
    rules: Record,
    game: Record,
    cards: Array,
    seat: int,
    layout: Record,
    out: Array,
    mask: Array,
    has_margin: bool,
) -> None:
    """Write any view as floats, and the mask, for rules that `uses_simd`."""
    piles, secrets = stack_array(_PILES, np.uint8), stack_array(MAX_PLAYERS, np.int64)
    sequences, points = stack_array(_SEQUENCES, np.uint8), stack_array(MAX_PLAYERS, np.int64)
    numbers, stake = stack_array(_NUMBERS, np.uint8), 0
    concealed = conceal_order(rules, game, cards, knowing_seat(layout, seat))
    if layout.history:
        _write_history(rules, game, cards, seat, layout, numbers)
        _divide_all(layout, numbers, out, layout.history_ranks, layout.size)
    _write_blank(layout, numbers)
    if layout.shows != TABLE:
        _read_piles(rules, game, cards, seat, layout, piles, secrets, sequences, has_margin)
    in_pot = _write_table(rules, game, cards, seat, layout, piles, numbers, mask)
    if layout.shows != CARDS_VIEW:
        for steps in range(rules.players):
            numbers[layout.odd + steps] = game.size[clockwise(rules, seat, steps)] & 1
        first = rules.strength_bytes[first_place(in_pot) * (in_pot != 0)]
        last = rules.strength_bytes[last_place(in_pot)]
        high, low = widen(max(first, last)), widen(min(first, last))
        numbers[layout.pot_range], numbers[layout.pot_range + 1] = high, low
        if layout.shows != TABLE:
            # The forecast leaves the memory idle, so the next row's floats are asked for now.
            for line in range(layout.size // NUMBER_LANES + 1):
                prefetch(out, 4 * layout.size + CACHE_LINE * line)
            _write_holdings(rules, game, cards, seat, layout, piles, secrets, points, numbers)
            stake = write_forecast(
                rules, game, cards, seat, layout, piles, secrets, numbers, high, low
            )
    resume_order(rules, game, cards, concealed)
    if layout.shows != TABLE:  # first, as a vector must wait until the bytes in it are stored
        _divide_sequences(rules, layout, sequences, out)
    _divide_all(layout, numbers, out, layout.phase, layout.counts_end)
    # These are no whole numbers.
    if rules.at_limit == MOST_CARDS:
        out[layout.battles_left] = (rules.max_battles - game.battles) / rules.max_battles
    if layout.places:
        out[layout.stake] = stake / (stake + 16)
        for steps in range(rules.players):
            worth, unseen = float(points[steps]), game.unseen[clockwise(rules, seat, steps)]
            if unseen:
                worth += _mean_unseen_points(rules, layout, numbers) * unseen
            out[layout.strength + steps] = worth * rules.per_point
