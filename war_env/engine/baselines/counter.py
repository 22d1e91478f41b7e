"""The card counter: it looks one step ahead, at the cards known to meet its own.

`gain_of` says what a card can expect to gain at a place, by what its owner knows of the rivals'
piles. The counter orders a pot by swapping pairs of cards while that raises the sum of gains.
"""

from typing import TypeAlias

import numpy as np

from war_env.engine.compiler import inline, inner, shared, stack_array, widen
from war_env.engine.rules.contest import (
    BOTH,
    FIRST,
    NO_CARDS,
    Contest,
    duel,
    forces_war,
    leaders_of,
    strength,
    turn_up,
)
from war_env.engine.rules.knowledge import packet_at, possible_places
from war_env.engine.rules.piles import card_at, drawable, held, prisoner_at
from war_env.engine.rules.pot import can_take, pot_rank
from war_env.engine.rules.seats import has
from war_env.engine.state import SEES_ALL, Array, Record

_CHANCES = np.zeros(BOTH + 1)  # by who leads; a table, as a branch on cards is mispredicted
_CHANCES[FIRST], _CHANCES[BOTH] = 1, 0.5

_ME, _RIVAL = range(2)  # in a contest; which rival leads does not matter
# What a card will meet: the known cards, how many are unknown, the worth of the known ones,
# whether one of them forces a war, the rivals whose card lies in a packet, and the place.
Opposition: TypeAlias = tuple[Contest, int, float, bool, int, int]


@inline
def recalled(
    rules: Record, game: Record, cards: Array, seat: int, owner: int, place: int, secret: bool
) -> tuple[int, int]:
    """Return `possible_places`, for a seat whose memory may be short."""
    if place < game.size[owner] - game.memory[seat]:
        return place, place
    return possible_places(rules, game, cards, seat if secret else SEES_ALL, owner, place)


@inline
def opposition_at(
    rules: Record, game: Record, cards: Array, seat: int, place: int, secret: bool
) -> Opposition:
    """Return what a card of `seat` will meet at a place.

    `secret` is the rule `secret_order`. Given as a constant False, packets cost no time.
    """
    contest, unknown, winnings, forced, in_packets = NO_CARDS, 0, 0.0, False, 0
    for rival in range(rules.players):
        if rival != seat and held(rules, game, rival):
            start, stop = recalled(rules, game, cards, seat, rival, place, secret)
            if stop == start + 1:
                rank = card_at(rules, game, cards, rival, place)
                contest = turn_up(rules, contest, _RIVAL, rank)
                winnings += rules.worth[rank]
                forced |= forces_war(rules, rank)
            elif stop == start:
                unknown += 1
            else:
                in_packets |= 1 << rival
    return contest, unknown, winnings, forced, in_packets, place


@inline
def against_one(rules: Record, rank: int) -> Opposition:
    """Return the opposition of one rival's card, whose rank is 0 if it is not known."""
    contest = turn_up(rules, NO_CARDS, _RIVAL, rank) if rank else NO_CARDS
    return contest, widen(rank == 0), 0.0 + rules.worth[rank], forces_war(rules, rank), 0, 0


@inline
def _chance(leaders: int) -> float:
    """Return the probability that the counter's card wins. A war is an even bet."""
    return float(_CHANCES[leaders])


@inner
def _against_packets(
    rules: Record, game: Record, cards: Array, rank: int, rivals: int, place: int
) -> tuple[float, float]:
    """The chance to beat the card from each of their packets, and the worth won if so.

    The sums are exact, so not even their rounding depends on a packet's order.
    """
    chance, winnings = 1.0, 0.0
    for rival in range(rules.players):
        if has(rivals, rival):
            start, stop = packet_at(rules, game, cards, rival, place)
            wins = worth = 0.0
            for index in range(start, stop):
                other = card_at(rules, game, cards, rival, index)
                odds = 0.5 if forces_war(rules, other) else _chance(duel(rules, rank, other))
                wins += odds
                worth += odds * rules.worth[other]
            chance *= wins / (stop - start)
            winnings += worth / wins if wins else 0.0
    return chance, winnings


@inline
def gain_of(rules: Record, game: Record, cards: Array, rank: int, opposition: Opposition) -> float:
    """The worth that a card can expect to win there, less what it stands to lose."""
    rivals, unknown, winnings, forced, in_packets, place = opposition
    chance = _chance(leaders_of(rules, turn_up(rules, rivals, _ME, rank)))
    if unknown:
        beats_unknown = (strength(rules, rank) - 0.5) / rules.top_rank
        for _ in range(unknown):
            chance *= beats_unknown
        # The mean worth of the cards that this one beats.
        winnings += unknown * (1 + (rules.worth[rank] - 1) / 5)
    if in_packets:
        beats_packets, their_worth = _against_packets(rules, game, cards, rank, in_packets, place)
        chance, winnings = chance * beats_packets, winnings + their_worth
    if forced | forces_war(rules, rank):
        chance = 0.5
    return float(chance * winnings - (1 - chance) * rules.worth[rank])


@inline
def threatened(rules: Record, game: Record, cards: Array, drawn: Opposition) -> Opposition:
    """What a card meets if every rival plays its strongest prisoner as well."""
    threat = drawn[0]
    for rival in range(rules.players):
        if rival != game.player and game.prisoners[rival]:
            strongest = prisoner_at(rules, cards, rival, game.prisoners[rival] - 1)
            threat = turn_up(rules, threat, _RIVAL, strongest)
    return threat, drawn[1], drawn[2], drawn[3], drawn[4], drawn[5]


# Only this many of a pot's strongest cards are matched to places; the rest follow them.
WINDOW = 32
_CELLS = WINDOW * WINDOW
MIN_GAIN = 1e-4

# Tuned in `prisoners` against random, hoarder and a counter that takes no prisoners.
_STRONG, _WEAK = 0.75, 0.25
_PRISONER_VALUE = 6.0


@inline
def _write_gains(
    rules: Record,
    game: Record,
    cards: Array,
    seat: int,
    start: int,
    count: int,
    gains: Array,
    secret: bool,
) -> None:
    for place in range(count):
        opposition = opposition_at(rules, game, cards, seat, start + place, secret)
        for card in range(count):
            rank = cards[rules.plan_at + card]
            gains[place * count + card] = gain_of(rules, game, cards, rank, opposition)


@inline
def improve_plan(rules: Record, cards: Array, gains: Array, count: int) -> None:
    """Swap cards of the plan while that gains. `gains` has a row of its cards for each place."""
    ranks = stack_array(WINDOW, np.uint8)
    chosen = stack_array(WINDOW, np.uint8)
    for place in range(count):
        ranks[place] = cards[rules.plan_at + place]
        chosen[place] = place
    improved = True
    while improved:
        improved = False
        for near in range(count):
            for far in range(near + 1, count):
                kept = gains[near * count + chosen[near]] + gains[far * count + chosen[far]]
                swapped = gains[near * count + chosen[far]] + gains[far * count + chosen[near]]
                if swapped - kept > MIN_GAIN:
                    chosen[near], chosen[far] = chosen[far], chosen[near]
                    improved = True
    for place in range(count):
        cards[rules.plan_at + place] = ranks[chosen[place]]


@shared
def match_places(
    rules: Record, game: Record, cards: Array, seat: int, start: int, count: int
) -> None:
    """Improve a plan that is sorted strongest first, for the places from `start` on."""
    count = min(count, WINDOW)
    gains = stack_array(_CELLS, np.float64)
    if rules.secret_order:
        _write_gains(rules, game, cards, seat, start, count, gains, True)
    else:
        _write_gains(rules, game, cards, seat, start, count, gains, False)
    improve_plan(rules, cards, gains, count)


@inner
def counter_capture(rules: Record, game: Record, cards: Array) -> int:
    """Capture a strong card to keep it safe, or else a weak one to keep it out of the pile."""
    strongest, weakest = 0, rules.top_rank
    for index in range(game.pot_size):
        if can_take(rules, game, cards, index, True):
            power = strength(rules, pot_rank(rules, cards, index))
            strongest, weakest = max(strongest, power), min(weakest, power)
    if strongest >= _STRONG * rules.top_rank:
        return strength(rules, strongest)
    return strength(rules, weakest) if weakest <= _WEAK * rules.top_rank else 0


@inline
def _opening_gain(
    rules: Record, game: Record, cards: Array, rank: int, drawn: Opposition, threat: Opposition
) -> float:
    return (
        gain_of(rules, game, cards, rank, drawn) + gain_of(rules, game, cards, rank, threat)
    ) / 2


@inline
def _drawing_gain(
    rules: Record, game: Record, cards: Array, drawn: Opposition, threat: Opposition
) -> float:
    start, stop = recalled(rules, game, cards, game.player, game.player, 0, False)
    top, gain = card_at(rules, game, cards, game.player, 0) if stop > start else 0, 0.0
    for rank in range(top or 1, (top or rules.top_rank) + 1):
        gain += _opening_gain(rules, game, cards, rank, drawn, threat)
    return gain / (1 if top else rules.top_rank) + _PRISONER_VALUE


@inline
def _best_opening(rules: Record, game: Record, cards: Array, secret: bool) -> int:
    seat = game.player
    drawn = opposition_at(rules, game, cards, seat, 0, secret)
    threat = threatened(rules, game, cards, drawn)
    action, best = 0, -np.inf
    if drawable(rules, game, seat):
        best = _drawing_gain(rules, game, cards, drawn, threat)
    for index in range(game.prisoners[seat]):
        rank = prisoner_at(rules, cards, seat, index)
        gain = _opening_gain(rules, game, cards, rank, drawn, threat)
        if gain > best + MIN_GAIN:
            action, best = rank, gain
    return action


@shared
def counter_opening(rules: Record, game: Record, cards: Array) -> int:
    """Keep prisoners back until one does much better than the top of the pile would."""
    if rules.secret_order:
        return _best_opening(rules, game, cards, True)
    return _best_opening(rules, game, cards, False)


@inner
def opening_value(rules: Record, game: Record, cards: Array, action: int) -> float:
    drawn = opposition_at(rules, game, cards, game.player, 0, rules.secret_order != 0)
    threat = threatened(rules, game, cards, drawn)
    if action:
        return _opening_gain(rules, game, cards, action, drawn, threat)
    return _drawing_gain(rules, game, cards, drawn, threat)


@inner
def plan_gain(rules: Record, game: Record, cards: Array, start: int, count: int) -> float:
    """What the first `count` cards of the plan gain at the places from `start` on."""
    gain, secret = 0.0, rules.secret_order != 0
    for index in range(count):
        opposition = opposition_at(rules, game, cards, game.player, start + index, secret)
        gain += gain_of(rules, game, cards, cards[rules.plan_at + index], opposition)
    return gain
