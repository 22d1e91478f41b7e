"""The card counter: one step of looking ahead, at the cards known to meet its own."""

from typing import TypeAlias

import numpy as np

from war_env.engine.compiler import inline, inner, stack_array
from war_env.engine.rules.contest import (
    NO_CARDS,
    Contest,
    duel,
    forces_war,
    is_war,
    leaders_of,
    strength,
    turn_up,
)
from war_env.engine.rules.knowledge import packet_at, possible_places
from war_env.engine.rules.piles import card_at, drawable, held, prisoner_at
from war_env.engine.rules.pot import can_take, pot_rank
from war_env.engine.rules.seats import has
from war_env.engine.state import Array, Record

# Only this many of a pot's strongest cards are matched to places; the rest follow them.
_WINDOW = 32
_CELLS = _WINDOW * _WINDOW
_WORTH_A_SWAP = 1e-4

# Tuned in `prisoners` against random, hoarder and a counter that takes no prisoners.
_STRONG, _WEAK = 0.75, 0.25
_WORTH_A_PRISONER = 6.0

_ME, _RIVAL = range(2)  # in a contest; which rival leads does not matter
# What a card will meet: the known cards, how many are unknown, the worth of the known ones,
# whether one of them forces a war, the rivals whose card lies in a packet, and the place.
Opposition: TypeAlias = tuple[Contest, int, float, bool, int, int]


@inline
def _recalled(
    rules: Record, game: Record, cards: Array, seat: int, owner: int, place: int
) -> tuple[int, int]:
    """`possible_places`, for a seat whose memory may be short."""
    if place < game.size[owner] - game.memory[seat]:
        return place, place
    return possible_places(rules, game, cards, seat, owner, place)


@inline
def _opposition(rules: Record, game: Record, cards: Array, seat: int, place: int) -> Opposition:
    contest, unknown, loot, forced, in_packets = NO_CARDS, 0, 0.0, False, 0
    for rival in range(rules.players):
        if rival != seat and held(rules, game, rival):
            start, stop = _recalled(rules, game, cards, seat, rival, place)
            if stop == start + 1:
                rank = card_at(rules, game, cards, rival, place)
                contest = turn_up(rules, contest, _RIVAL, rank)
                loot += rules.worth[rank]
                forced |= forces_war(rules, rank)
            elif stop == start:
                unknown += 1
            else:
                in_packets |= 1 << rival
    return contest, unknown, loot, forced, in_packets, place


@inline
def _chance(leaders: int) -> float:
    """That my card wins. A war is an even bet."""
    return (leaders >> _ME & 1) * (1 - 0.5 * is_war(leaders, False))


@inner
def _against_packets(
    rules: Record, game: Record, cards: Array, rank: int, rivals: int, place: int
) -> tuple[float, float]:
    """The chance to beat the card from each of their packets, and the worth won if so.

    The sums are exact, so not even their rounding depends on a packet's order.
    """
    chance, loot = 1.0, 0.0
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
            loot += worth / wins if wins else 0.0
    return chance, loot


@inline
def _gain(rules: Record, game: Record, cards: Array, rank: int, opposition: Opposition) -> float:
    """The worth that a card can expect to win there, less what it stands to lose."""
    rivals, unknown, loot, forced, in_packets, place = opposition
    beats_unknown = (strength(rules, rank) - 0.5) / rules.top_rank
    chance = _chance(leaders_of(rules, turn_up(rules, rivals, _ME, rank)))
    for _ in range(unknown):
        chance *= beats_unknown
    # The mean worth of the cards that this one beats.
    loot += unknown * (1 + (rules.worth[rank] - 1) / 5)
    if in_packets:
        beats_packets, their_worth = _against_packets(rules, game, cards, rank, in_packets, place)
        chance, loot = chance * beats_packets, loot + their_worth
    if forced | forces_war(rules, rank):
        chance = 0.5
    return float(chance * loot - (1 - chance) * rules.worth[rank])


@inner
def weaker_first(rules: Record, game: Record, cards: Array, seat: int, a: int, b: int) -> bool:
    """`match_places` for the ranks `a` and `b` of a two-card pot."""
    strong, weak = (a, b) if strength(rules, a) > strength(rules, b) else (b, a)
    first = _opposition(rules, game, cards, seat, game.size[seat])
    second = _opposition(rules, game, cards, seat, game.size[seat] + 1)
    kept = _gain(rules, game, cards, strong, first) + _gain(rules, game, cards, weak, second)
    swapped = _gain(rules, game, cards, weak, first) + _gain(rules, game, cards, strong, second)
    return swapped - kept > _WORTH_A_SWAP


@inner
def match_places(
    rules: Record, game: Record, cards: Array, seat: int, start: int, count: int
) -> None:
    """Improve a plan that is sorted strongest first, by swapping cards while that gains."""
    count = min(count, _WINDOW)
    gains = stack_array(_CELLS, np.float64)  # of each card in each place
    ranks = stack_array(_WINDOW, np.uint8)
    chosen = stack_array(_WINDOW, np.uint8)
    for place in range(count):
        ranks[place] = cards[rules.plan_at + place]
        chosen[place] = place
    for place in range(count):
        opposition = _opposition(rules, game, cards, seat, start + place)
        for card in range(count):
            gains[place * count + card] = _gain(rules, game, cards, ranks[card], opposition)
    improved = True
    while improved:
        improved = False
        for near in range(count):
            for far in range(near + 1, count):
                kept = gains[near * count + chosen[near]] + gains[far * count + chosen[far]]
                swapped = gains[near * count + chosen[far]] + gains[far * count + chosen[near]]
                if swapped - kept > _WORTH_A_SWAP:
                    chosen[near], chosen[far] = chosen[far], chosen[near]
                    improved = True
    for place in range(count):
        cards[rules.plan_at + place] = ranks[chosen[place]]


@inner
def counter_capture(rules: Record, game: Record, cards: Array) -> int:
    """A strong card is safe as a prisoner, and a weak one no longer thins the pile."""
    strongest, weakest = 0, rules.top_rank
    for index in range(game.pot_size):
        if can_take(rules, game, cards, index, True):
            power = strength(rules, pot_rank(rules, cards, index))
            strongest, weakest = max(strongest, power), min(weakest, power)
    if strongest >= _STRONG * rules.top_rank:
        return strength(rules, strongest)
    return strength(rules, weakest) if weakest <= _WEAK * rules.top_rank else 0


@inline
def _threatened(rules: Record, game: Record, cards: Array, drawn: Opposition) -> Opposition:
    """What a card meets if every rival plays its strongest prisoner as well."""
    threat = drawn[0]
    for rival in range(rules.players):
        if rival != game.player and game.prisoners[rival]:
            strongest = prisoner_at(rules, cards, rival, game.prisoners[rival] - 1)
            threat = turn_up(rules, threat, _RIVAL, strongest)
    return threat, drawn[1], drawn[2], drawn[3], drawn[4], drawn[5]


@inline
def _opening_gain(
    rules: Record, game: Record, cards: Array, action: int, drawn: Opposition, threat: Opposition
) -> float:
    low = high = action
    if not action:
        start, stop = _recalled(rules, game, cards, game.player, game.player, 0)
        top = card_at(rules, game, cards, game.player, 0) if stop > start else 0
        low, high = top or 1, top or rules.top_rank
    gain = 0.0
    for rank in range(low, high + 1):
        gain += (
            _gain(rules, game, cards, rank, drawn) + _gain(rules, game, cards, rank, threat)
        ) / 2
    return gain if action else gain / (high - low + 1) + _WORTH_A_PRISONER


@inner
def counter_opening(rules: Record, game: Record, cards: Array) -> int:
    """Keep prisoners back until one does much better than the top of the pile would."""
    seat = game.player
    drawn = _opposition(rules, game, cards, seat, 0)
    threat = _threatened(rules, game, cards, drawn)
    action, best = 0, -np.inf
    if drawable(rules, game, seat):
        best = _opening_gain(rules, game, cards, 0, drawn, threat)
    for index in range(game.prisoners[seat]):
        rank = prisoner_at(rules, cards, seat, index)
        gain = _opening_gain(rules, game, cards, rank, drawn, threat)
        if gain > best + _WORTH_A_SWAP:
            action, best = rank, gain
    return action


@inner
def opening_value(rules: Record, game: Record, cards: Array, action: int) -> float:
    drawn = _opposition(rules, game, cards, game.player, 0)
    return _opening_gain(rules, game, cards, action, drawn, _threatened(rules, game, cards, drawn))


@inner
def plan_gain(rules: Record, game: Record, cards: Array, start: int, count: int) -> float:
    """What the first `count` cards of the plan gain at the places from `start` on."""
    gain = 0.0
    for index in range(count):
        opposition = _opposition(rules, game, cards, game.player, start + index)
        gain += _gain(rules, game, cards, cards[rules.plan_at + index], opposition)
    return gain
