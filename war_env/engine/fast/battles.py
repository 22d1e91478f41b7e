"""The scalar fast paths: ordinary battles, played without laying a pot.

`fast_battles` is for two players and is almost branchless. `crowd_battles` is for more. Each stops
before anything unusual, which the general path then plays.
"""

import numpy as np

from war_env.engine.baselines.strategies import (
    COUNTER,
    EXTERNAL,
    HIGH_FIRST,
    HOARDER,
    LATEST_FIRST,
    LOW_FIRST,
    OWN_LAST,
    RANDOM,
    SEAT_ORDER,
    arrange,
)
from war_env.engine.compiler import inline, inner, lowest_bit, shared, stack_array, unsigned, widen
from war_env.engine.cycles import sign, sign_of
from war_env.engine.fast.gains import lower_first, plan_against_one, row_for
from war_env.engine.rng import COINS_PER_WORD, coins
from war_env.engine.rules.contest import NO_CARDS, forces_war, is_war, leaders_of, turn_up
from war_env.engine.rules.piles import card_at, put_planned, slot
from war_env.engine.rules.pot import lay
from war_env.engine.state import FACE_DOWN, OPENS_LAYER, ORDER, TWO, Array, Record
from war_env.ruleset import MAX_PLAYERS


@inline
def swaps_of(strategy: int, side: int, tosses: int, higher: int) -> int:
    """Return a bit for each battle: whether side 1's card goes first if `side` wins it.

    `tosses` are random bits, and `higher` marks the battles in which side 1's card is the higher.
    """
    if strategy == RANDOM:
        return tosses
    if strategy == HIGH_FIRST or strategy == HOARDER:
        return higher
    if strategy == LOW_FIRST:
        return ~higher
    if strategy == SEAT_ORDER:
        return 0
    return side - 1 if strategy == OWN_LAST else -side


@shared
def plan_war(rules: Record, game: Record, cards: Array, winner: int, side: int, count: int) -> None:
    """Order the plan, which holds the two sides' cards alternately, as the winner would."""
    strategy = game.strategy[winner]
    if not SEAT_ORDER <= strategy <= LATEST_FIRST:
        arrange(rules, game, cards, strategy, winner, game.size[winner], count)
        return
    laid, layers = rules.pot_ranks_at, count >> 1
    for place in range(count):
        cards[laid + place] = cards[rules.plan_at + place]
    leader = swaps_of(strategy, side, 0, 0) & 1
    for layer in range(layers):
        first, gap = layer, layers
        if strategy == LATEST_FIRST:
            first, gap = count - 2 - 2 * layer, 1
        cards[rules.plan_at + first] = cards[laid + 2 * layer + leader]
        cards[rules.plan_at + first + gap] = cards[laid + 2 * layer + 1 - leader]


# The loops: for random seats that only a tie stops, for any fixed order or rule, and for counters.
_RANDOM_LOOP, _GENERAL_LOOP, _COUNTER_LOOP = range(3)


@inline
def _starts_war(card0: int, card1: int, automatic_war: bool) -> bool:
    return card0 == card1 or (automatic_war and min(card0, card1) == TWO)


@inline
def _is_upset(rules: Record, card0: int, card1: int) -> bool:
    """Whether the weakest rank meets the strongest, and beats it."""
    return abs(card0 - card1) == rules.upset_gap


@inner
def _note_pairs(rules: Record, game: Record, cards: Array, seat: int, wins: int) -> None:
    """Under `secret_order`, mark a seat's last `wins` pots as packets of two."""
    for age in range(min(2 * wins, game.size[seat])):
        cards[rules.joined_at + slot(rules, game, seat, game.size[seat] - 1 - age)] = ~age & 1


@inline
def _top_winner(rules: Record, game: Record, cards: Array) -> int:
    higher = card_at(rules, game, cards, 1, 0) > card_at(rules, game, cards, 0, 0)
    return widen(higher ^ rules.low_wins)


@inline
def _drop_top(rules: Record, game: Record, seat: int, count: int) -> None:
    game.top[seat] = (game.top[seat] + count) & (rules.ring - 1)
    game.size[seat] -= count
    game.unseen[seat] = max(game.unseen[seat] - count, 0)


@inline
def drop_tops(rules: Record, game: Record, count: int) -> None:
    _drop_top(rules, game, 0, count)
    _drop_top(rules, game, 1, count)


@inline
def _two_card_battles(
    rules: Record, game: Record, cards: Array, until: int, stop_for: int, loop: int
) -> None:
    """Play until a war, an upset, a win by a seat of `stop_for`, or a position like the landmark.

    `loop` is a constant, so that each is compiled with only what it needs.
    """
    ring, wrap, low_wins, careful = rules.ring, rules.ring - 1, rules.low_wins, loop != _RANDOM_LOOP
    swaps0 = swaps1 = coins(game.strategy_key, game.battles)
    if careful:
        swaps0 = swaps_of(game.strategy[0], 0, swaps0, -low_wins)
        swaps1 = swaps_of(game.strategy[1], 1, swaps1, low_wins - 1)
    swaps0 >>= game.battles & (COINS_PER_WORD - 1)
    swaps1 >>= game.battles & (COINS_PER_WORD - 1)
    counters = (game.strategy[0] == COUNTER) | (game.strategy[1] == COUNTER) << 1
    top = start = game.top[0]
    stop = start + until - game.battles
    size0, total = game.size[0], game.size[0] + game.size[1]
    # A counter looks at the rival's pile, which must not run out.
    fewest = 2 if loop == _COUNTER_LOOP else 1
    while top < stop and unsigned(size0 - fewest) < unsigned(max(total + 1 - 2 * fewest, 0)):
        card0 = widen(cards[top & wrap])
        card1 = widen(cards[ring + (top & wrap)])
        winner = (card1 > card0) ^ low_wins
        if _starts_war(card0, card1, careful and rules.automatic_war != 0):
            break
        if careful and (stop_for >> winner & 1 or sign(size0, card0, card1) == game.landmark_sign):
            break
        if careful and _is_upset(rules, card0, card1):
            break
        swaps = swaps0 ^ ((swaps0 ^ swaps1) & -winner) if careful else swaps0
        if loop == _COUNTER_LOOP:
            own, pile = size0 + (total - 2 * size0 & -winner), ring & winner - 1
            known = total - own - 1, max(game.unseen[1 - winner] - (top + 1 - start), 0)
            near = row_for(cards[pile + (top + own & wrap)], own - 1, *known, game.memory[winner])
            far = row_for(cards[pile + (top + own + 1 & wrap)], own, *known, game.memory[winner])
            counted = lower_first(rules, card0, card1, near, far) ^ (card1 > card0)
            swaps ^= (swaps ^ counted) & counters >> winner & 1
        lead = card0 ^ (card0 ^ card1) & -(swaps & 1)
        follow = card0 ^ card1 ^ lead
        # The pot goes under both piles and only the winner's grows to include it, so that
        # the writes need not wait for the comparison.
        end0, end1 = top + size0, top + total - size0
        cards[end0 & wrap] = cards[ring + (end1 & wrap)] = lead
        cards[(end0 + 1) & wrap] = cards[ring + ((end1 + 1) & wrap)] = follow
        size0 += 1 - 2 * winner
        top += 1
        swaps0 >>= 1
        swaps1 >>= 1
    wins0 = (top - start + size0 - game.size[0]) >> 1
    drop_tops(rules, game, top - start)
    game.size[0], game.size[1] = size0, total - size0
    if rules.secret_order:
        _note_pairs(rules, game, cards, 0, wins0)
        _note_pairs(rules, game, cards, 1, top - start - wins0)
    game.battles += top - start


@inline
def _lay_pot(rules: Record, game: Record, cards: Array, winner: int, last: int) -> None:
    """Leave the cards down to place `last` as a pot for its winner to order."""
    game.pot_size = game.underdog_won = next_face_up = 0
    for place in range(last + 1):
        marks = FACE_DOWN * (place != next_face_up)
        next_face_up += (rules.face_down + 1) * (place == next_face_up)
        lay(rules, game, cards, 0, card_at(rules, game, cards, 0, place), marks | OPENS_LAYER)
        lay(rules, game, cards, 1, card_at(rules, game, cards, 1, place), marks)
    drop_tops(rules, game, last + 1)
    game.phase, game.player = ORDER, winner


@inline
def one_battle(rules: Record, game: Record, cards: Array) -> bool:
    """Play an affordable war, or a battle with a costly order. Return whether to go on."""
    last = wars = 0
    card0, card1 = card_at(rules, game, cards, 0, 0), card_at(rules, game, cards, 1, 0)
    if sign(game.size[0], card0, card1) == game.landmark_sign:
        return False
    while _starts_war(card0, card1, rules.automatic_war != 0):
        last += rules.face_down + 1
        wars += 1
        if last >= min(game.size[0], game.size[1]) or rules.underdog:
            return False
        card0, card1 = card_at(rules, game, cards, 0, last), card_at(rules, game, cards, 1, last)
    winner = (card1 > card0) ^ rules.low_wins
    strategy = game.strategy[winner]
    if _is_upset(rules, card0, card1):
        return False
    game.battles += 1
    game.wars += wars
    if strategy == EXTERNAL:
        _lay_pot(rules, game, cards, winner, last)
        return False
    for place in range(last + 1):
        cards[rules.plan_at + 2 * place] = card_at(rules, game, cards, 0, place)
        cards[rules.plan_at + 2 * place + 1] = card_at(rules, game, cards, 1, place)
    drop_tops(rules, game, last + 1)
    if strategy == RANDOM:  # which is too quick to be worth a call
        arrange(rules, game, cards, RANDOM, winner, 0, 2 * last + 2)
    elif strategy == COUNTER and rules.has_gains and game.size[1 - winner]:
        plan_against_one(rules, game, cards, winner, 2 * last + 2)
    else:
        plan_war(rules, game, cards, winner, winner, 2 * last + 2)
    put_planned(rules, game, cards, winner, 2 * last + 2)
    return True


@shared
def fast_battles(rules: Record, game: Record, cards: Array, until: int) -> None:
    """Between battles, play on while battles are ordinary, up to battle number `until`."""
    if game.top[0] != game.top[1]:
        return
    outside = (game.strategy[0] == EXTERNAL) | (game.strategy[1] == EXTERNAL) << 1
    counters = (game.strategy[0] == COUNTER) | (game.strategy[1] == COUNTER) << 1
    stop_for = outside if rules.has_gains else outside | counters
    both_random = game.strategy[0] == RANDOM and game.strategy[1] == RANDOM
    special = rules.automatic_war | rules.detect_cycles | rules.weakest_beats_strongest
    while game.battles < until and game.size[0] and game.size[1]:
        stop = min(until, (game.battles | (COINS_PER_WORD - 1)) + 1)
        if rules.history:  # which only `one_battle` keeps
            pass
        elif both_random and not special:
            _two_card_battles(rules, game, cards, stop, 0, _RANDOM_LOOP)
        elif stop_for and stop_for >> _top_winner(rules, game, cards) & 1:
            pass
        elif counters & ~stop_for:
            _two_card_battles(rules, game, cards, stop, stop_for, _COUNTER_LOOP)
        else:
            _two_card_battles(rules, game, cards, stop, stop_for, _GENERAL_LOOP)
        interrupted = game.battles < stop and game.size[0] and game.size[1]
        if interrupted and not one_battle(rules, game, cards):
            return


@inline
def _plain_battle(rules: Record, game: Record, cards: Array, seats: Array, count: int) -> bool:
    """Play a battle if it is ordinary. Return whether it was, and all seats are still in."""
    contest, forced = NO_CARDS, False
    for index in range(count):
        rank = cards[rules.plan_at + index] = card_at(rules, game, cards, seats[index], 0)
        contest = turn_up(rules, contest, seats[index], rank)
        forced |= forces_war(rules, rank)
    leaders = leaders_of(rules, contest)
    winner = lowest_bit(leaders)
    strategy = game.strategy[winner]
    if is_war(leaders, forced) or SEAT_ORDER <= strategy <= LATEST_FIRST:
        return False
    all_in = True
    for index in range(count):
        _drop_top(rules, game, seats[index], 1)
        all_in &= game.size[seats[index]] > 0
    game.battles += 1
    arrange(rules, game, cards, strategy, winner, game.size[winner], count)
    put_planned(rules, game, cards, winner, count)
    return all_in


@shared
def crowd_battles(rules: Record, game: Record, cards: Array, until: int) -> None:
    """Between battles, play on while they are ordinary and all stay in, up to `until`."""
    seats, count = stack_array(MAX_PLAYERS, np.int64), 0
    for seat in range(rules.players):
        if game.size[seat]:
            if game.strategy[seat] == EXTERNAL:
                return
            seats[count], count = seat, count + 1
    if count < 2 or game.learner >= 0:
        return
    while game.battles < until:
        watches = game.landmark_sign >= 0
        if watches and sign_of(rules, game, cards, seats[0], seats[1]) == game.landmark_sign:
            return
        if not _plain_battle(rules, game, cards, seats, count):
            return
