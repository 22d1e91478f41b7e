"""The card counter: one step of looking ahead, at the cards known to meet its own."""

import numpy as np

from war_env.engine.baselines.gains import Opposition, gain_of, opposition_at, recalled, threatened
from war_env.engine.compiler import inline, inner, shared, stack_array
from war_env.engine.rules.contest import strength
from war_env.engine.rules.piles import card_at, drawable, prisoner_at
from war_env.engine.rules.pot import can_take, pot_rank
from war_env.engine.state import Array, Record

# Only this many of a pot's strongest cards are matched to places; the rest follow them.
WINDOW = 32
_CELLS = WINDOW * WINDOW
WORTH_A_SWAP = 1e-4

# Tuned in `prisoners` against random, hoarder and a counter that takes no prisoners.
_STRONG, _WEAK = 0.75, 0.25
_WORTH_A_PRISONER = 6.0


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
                if swapped - kept > WORTH_A_SWAP:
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
    return gain / (1 if top else rules.top_rank) + _WORTH_A_PRISONER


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
        if gain > best + WORTH_A_SWAP:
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
