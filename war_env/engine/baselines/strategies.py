"""The baseline strategies. Each plans its whole order from the pot as it was laid."""

import numpy as np

from war_env.engine.baselines.counter import counter_capture, counter_opening, match_places
from war_env.engine.compiler import inline, inner, kernel, widen
from war_env.engine.rng import (
    COINS_PER_WORD,
    FOR_CAPTURE,
    FOR_ORDER,
    FOR_PLAY,
    below,
    coins,
    lcg_step,
    random_bits,
)
from war_env.engine.rules.contest import strength
from war_env.engine.rules.knowledge import clear_tally
from war_env.engine.rules.piles import drawable, prisoner_at, put_planned
from war_env.engine.rules.pot import can_take, is_marked, pot_rank, pot_seat
from war_env.engine.state import (
    BETWEEN,
    CAPTURE,
    CAPTURED,
    OPENS_LAYER,
    ORDER,
    TAKEN,
    Array,
    Record,
)

# A seat is EXTERNAL when its decisions are made outside the kernel.
EXTERNAL, RANDOM, HIGH_FIRST, LOW_FIRST, SEAT_ORDER = range(5)
OWN_FIRST, OWN_LAST, LATEST_FIRST, COUNTER, HOARDER = range(5, 10)


@inner
def _append(rules: Record, cards: Array, count: int, seats: int, start: int, stop: int) -> int:
    """Add to the plan what `seats` laid from `start` to `stop` of the pot."""
    for index in range(start, stop):
        wanted = seats >> pot_seat(rules, cards, index) & 1
        if wanted and not is_marked(rules, cards, index, CAPTURED):
            cards[rules.plan_at + count] = pot_rank(rules, cards, index)
            count += 1
    return count


@inner
def sort_plan(rules: Record, cards: Array, count: int, high_first: bool) -> None:
    for end in range(rules.plan_at + 1, rules.plan_at + count):
        rank, place = cards[end], end
        while place > rules.plan_at and (cards[place - 1] < rank) == high_first:
            cards[place] = cards[place - 1]
            place -= 1
        cards[place] = rank


@inner
def _sort_by_strength(rules: Record, cards: Array, count: int) -> None:
    for place in range(rules.plan_at, rules.plan_at + count):
        cards[place] = strength(rules, cards[place])
    sort_plan(rules, cards, count, True)
    for place in range(rules.plan_at, rules.plan_at + count):
        cards[place] = strength(rules, cards[place])


@inner
def _plan_by_layout(rules: Record, game: Record, cards: Array, strategy: int) -> int:
    own, start, stop = 1 << game.player, 0, game.pot_size
    count = 0
    if strategy == LATEST_FIRST:
        for start in range(game.pot_size - 1, -1, -1):
            if is_marked(rules, cards, start, OPENS_LAYER):
                count = _append(rules, cards, count, own, start, stop)
                count = _append(rules, cards, count, ~own, start, stop)
                stop = start
        return count
    if strategy == OWN_FIRST:
        count = _append(rules, cards, count, own, start, stop)
    for seat in range(rules.players):
        if strategy == SEAT_ORDER or seat != game.player:
            count = _append(rules, cards, count, 1 << seat, start, stop)
    if strategy == OWN_LAST:
        count = _append(rules, cards, count, own, start, stop)
    return count


@inline
def _shuffle_plan(rules: Record, game: Record, cards: Array, count: int) -> None:
    start = rules.plan_at
    if count == 2:
        before = game.battles - 1
        swap = coins(game.strategy_key, before) >> (before & (COINS_PER_WORD - 1)) & 1
        here, there = start, start + swap
        cards[here], cards[there] = cards[there], cards[here]
        return
    bits = random_bits(game.strategy_key, game.battles, FOR_ORDER)
    for place in range(1, count):
        here, there = start + place, start + below(bits, place + 1)
        cards[here], cards[there] = cards[there], cards[here]
        bits = lcg_step(bits)


@inline
def arrange(
    rules: Record,
    game: Record,
    cards: Array,
    strategy: int,
    seat: int,
    first_place: int,
    count: int,
) -> None:
    """Order the `count` cards of the plan, for a strategy that does not care who laid them."""
    if strategy == RANDOM:
        _shuffle_plan(rules, game, cards, count)
    elif strategy == COUNTER:
        if rules.low_wins and rules.jokers:
            _sort_by_strength(rules, cards, count)
        else:
            sort_plan(rules, cards, count, not rules.low_wins)
        match_places(rules, game, cards, seat, first_place, count)
    else:
        sort_plan(rules, cards, count, strategy != LOW_FIRST)


@inline
def _plan(rules: Record, game: Record, cards: Array, strategy: int) -> int:
    """Write the ranks of the whole pot, in a strategy's order, to the plan. Returns how many."""
    if SEAT_ORDER <= strategy <= LATEST_FIRST:
        return _plan_by_layout(rules, game, cards, strategy)
    count = 0
    for index in range(game.pot_size):
        cards[rules.plan_at + count] = pot_rank(rules, cards, index)
        count += not is_marked(rules, cards, index, CAPTURED)
    first_place = game.size[game.player] - (count - game.pot_left)
    arrange(rules, game, cards, strategy, game.player, first_place, count)
    return count


@inline
def _plan_the_rest(rules: Record, game: Record, cards: Array, strategy: int) -> None:
    """Leave in the plan only the cards that are not under the pile yet."""
    count = _plan(rules, game, cards, strategy)
    if count > game.pot_left:
        _remove_ordered(rules, game, cards, count)


@inner
def _remove_ordered(rules: Record, game: Record, cards: Array, count: int) -> None:
    clear_tally(rules, game)
    for index in range(game.pot_size):
        if is_marked(rules, cards, index, TAKEN) and not is_marked(rules, cards, index, CAPTURED):
            game.tally[pot_rank(rules, cards, index)] += 1
    kept = 0
    for place in range(count):
        rank = cards[rules.plan_at + place]
        if game.tally[rank]:
            game.tally[rank] -= 1
        else:
            cards[rules.plan_at + kept] = rank
            kept += 1


@inline
def order_pot(rules: Record, game: Record, cards: Array, strategy: int) -> None:
    """Put the rest of the pot under the winner's pile."""
    _plan_the_rest(rules, game, cards, strategy)
    put_planned(rules, game, cards, game.player, game.pot_left)
    game.pot_left = 0
    game.phase = BETWEEN


@inline
def _pick(rules: Record, cards: Array, count: int, or_zero: bool, bits: np.uint64) -> int:
    """One of the first `count` ranks of the plan, or perhaps 0, all equally likely."""
    picked = below(bits, count + or_zero)
    return int(cards[rules.plan_at + picked] * (picked < count))


@inner
def _strongest_capture(rules: Record, game: Record, cards: Array) -> int:
    strongest = 0
    for index in range(game.pot_size):
        offered = can_take(rules, game, cards, index, True)
        strongest = max(strongest, strength(rules, pot_rank(rules, cards, index)) * offered)
    return strength(rules, strongest)


@inline
def _capture(rules: Record, game: Record, cards: Array, strategy: int) -> int:
    if strategy == COUNTER:
        return counter_capture(rules, game, cards)
    if strategy == HOARDER:
        return _strongest_capture(rules, game, cards)
    if strategy != RANDOM:
        return 0
    bits = random_bits(game.strategy_key, game.battles, FOR_CAPTURE)
    offered = count = 0
    for index in range(game.pot_size):
        rank = pot_rank(rules, cards, index)
        is_new = can_take(rules, game, cards, index, True) & ~(offered >> (rank - 1))
        offered |= is_new << (rank - 1)
        cards[rules.plan_at + count] = rank
        count += is_new
    return _pick(rules, cards, count, True, bits)


@inline
def _opening(rules: Record, game: Record, cards: Array, strategy: int) -> int:
    seat = game.player
    if strategy == COUNTER:
        return counter_opening(rules, game, cards)
    can_draw = drawable(rules, game, seat) > 0
    if strategy != RANDOM:
        if can_draw and strategy != HOARDER:
            return 0
        return prisoner_at(rules, cards, seat, game.prisoners[seat] - 1)
    bits = random_bits(game.strategy_key, game.battles, FOR_PLAY + seat)
    count = previous = 0
    for index in range(game.prisoners[seat]):
        rank = prisoner_at(rules, cards, seat, index)
        cards[rules.plan_at + count] = rank
        count += rank != previous
        previous = rank
    return _pick(rules, cards, count, can_draw, bits)


@inline
def choose(rules: Record, game: Record, cards: Array, strategy: int) -> int:
    """A strategy's capture or opening."""
    if game.phase == CAPTURE:
        return _capture(rules, game, cards, strategy)
    return _opening(rules, game, cards, strategy)


@inner
def next_action(rules: Record, game: Record, cards: Array, strategy: int) -> int:
    """A strategy's one next action, in any phase."""
    if game.phase != ORDER:
        return choose(rules, game, cards, strategy)
    _plan_the_rest(rules, game, cards, strategy)
    return widen(cards[rules.plan_at])


@kernel
def choose_rows(
    rules: Record,
    games: Array,
    cards: Array,
    rows: Array,
    strategy: int,
    memory: int,
    actions: Array,
) -> None:
    for index in range(len(rows)):
        game = games[rows[index]]
        seats_memory = game.memory[game.player]
        game.memory[game.player] = memory
        actions[index] = next_action(rules, game, cards[rows[index]], strategy)
        game.memory[game.player] = seats_memory
