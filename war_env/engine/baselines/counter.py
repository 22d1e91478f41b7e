"""The card counter: one step of looking ahead, at the cards known to meet its own."""

from typing import TypeAlias

import numpy as np

from war_env.engine.compiler import inline, inner, stack_array
from war_env.engine.rules.contest import (
    NO_CARDS,
    Contest,
    forces_war,
    is_war,
    leaders_of,
    strength,
    turn_up,
)
from war_env.engine.rules.knowledge import known_card
from war_env.engine.rules.piles import drawable, held, prisoner_at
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
# What a card will meet: the known cards, how many are unknown, the worth of the known ones, and
# whether one of them forces a war.
Opposition: TypeAlias = tuple[Contest, int, float, bool]


@inline
def _recalled(rules: Record, game: Record, cards: Array, seat: int, owner: int, place: int) -> int:
    """The card at `place` in the pile of `owner` as `seat` remembers it, else 0."""
    if place < game.size[owner] - game.memory[seat]:
        return 0
    return known_card(rules, game, cards, seat, owner, place)


@inline
def _opposition(rules: Record, game: Record, cards: Array, seat: int, place: int) -> Opposition:
    contest, unknown, loot, forced = NO_CARDS, 0, 0.0, False
    for rival in range(rules.players):
        if rival != seat and held(rules, game, rival):
            rank = _recalled(rules, game, cards, seat, rival, place)
            if rank:
                contest = turn_up(rules, contest, _RIVAL, rank)
                loot += rules.worth[rank]
                forced |= forces_war(rules, rank)
            else:
                unknown += 1
    return contest, unknown, loot, forced


@inline
def _chance(rules: Record, rivals: Contest, rank: int) -> float:
    """That a card wins against known ones. A war is an even bet."""
    leaders = leaders_of(rules, turn_up(rules, rivals, _ME, rank))
    return 0.0 if not has(leaders, _ME) else 0.5 if is_war(leaders, False) else 1.0


@inline
def _gain(rules: Record, rank: int, opposition: Opposition) -> float:
    """The worth that a card can expect to win there, less what it stands to lose."""
    rivals, unknown, loot, forced = opposition
    beats_unknown = (strength(rules, rank) - 0.5) / rules.top_rank
    chance = _chance(rules, rivals, rank)
    for _ in range(unknown):
        chance *= beats_unknown
    # The mean worth of the cards that this one beats.
    loot += unknown * (1 + (rules.worth[rank] - 1) / 5)
    if forced or forces_war(rules, rank):
        chance = 0.5
    return float(chance * loot - (1 - chance) * rules.worth[rank])


@inner
def weaker_first(rules: Record, game: Record, cards: Array, seat: int, a: int, b: int) -> bool:
    """`match_places` for the ranks `a` and `b` of a two-card pot."""
    strong, weak = (a, b) if strength(rules, a) > strength(rules, b) else (b, a)
    first = _opposition(rules, game, cards, seat, game.size[seat])
    second = _opposition(rules, game, cards, seat, game.size[seat] + 1)
    kept = _gain(rules, strong, first) + _gain(rules, weak, second)
    swapped = _gain(rules, weak, first) + _gain(rules, strong, second)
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
            gains[place * count + card] = _gain(rules, ranks[card], opposition)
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


@inner
def counter_opening(rules: Record, game: Record, cards: Array) -> int:
    """Keep prisoners back until one does much better than the top of the pile would."""
    seat = game.player
    drawn = _opposition(rules, game, cards, seat, 0)
    threat = drawn[0]
    for rival in range(rules.players):
        if rival != seat and game.prisoners[rival]:
            strongest = prisoner_at(rules, cards, rival, game.prisoners[rival] - 1)
            threat = turn_up(rules, threat, _RIVAL, strongest)
    threatened = (threat, drawn[1], drawn[2], drawn[3])

    action, best = 0, -np.inf
    if drawable(rules, game, seat):
        top = _recalled(rules, game, cards, seat, seat, 0)
        best = 0.0
        for rank in range(top or 1, (top or rules.top_rank) + 1):
            best += (_gain(rules, rank, drawn) + _gain(rules, rank, threatened)) / 2
        best = best / (1 if top else rules.top_rank) + _WORTH_A_PRISONER
    for index in range(game.prisoners[seat]):
        rank = prisoner_at(rules, cards, seat, index)
        gain = (_gain(rules, rank, drawn) + _gain(rules, rank, threatened)) / 2
        if gain > best + _WORTH_A_SWAP:
            action, best = rank, gain
    return action
