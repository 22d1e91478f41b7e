"""What a card can expect to gain at a place, by what its owner knows of the rivals' piles."""

from typing import TypeAlias

import numpy as np

from war_env.engine.compiler import inline, inner, widen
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
from war_env.engine.rules.piles import card_at, held, prisoner_at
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
    """`possible_places`, for a seat whose memory may be short."""
    if place < game.size[owner] - game.memory[seat]:
        return place, place
    return possible_places(rules, game, cards, seat if secret else SEES_ALL, owner, place)


@inline
def opposition_at(
    rules: Record, game: Record, cards: Array, seat: int, place: int, secret: bool
) -> Opposition:
    """`secret` is the rule `secret_order`. Given as a constant False, packets cost no time."""
    contest, unknown, loot, forced, in_packets = NO_CARDS, 0, 0.0, False, 0
    for rival in range(rules.players):
        if rival != seat and held(rules, game, rival):
            start, stop = recalled(rules, game, cards, seat, rival, place, secret)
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
def against_one(rules: Record, rank: int) -> Opposition:
    """A single rival's card, or 0 for one that is not known."""
    contest = turn_up(rules, NO_CARDS, _RIVAL, rank) if rank else NO_CARDS
    return contest, widen(rank == 0), 0.0 + rules.worth[rank], forces_war(rules, rank), 0, 0


@inline
def _chance(leaders: int) -> float:
    """That my card wins. A war is an even bet."""
    return float(_CHANCES[leaders])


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
def gain_of(rules: Record, game: Record, cards: Array, rank: int, opposition: Opposition) -> float:
    """The worth that a card can expect to win there, less what it stands to lose."""
    rivals, unknown, loot, forced, in_packets, place = opposition
    chance = _chance(leaders_of(rules, turn_up(rules, rivals, _ME, rank)))
    if unknown:
        beats_unknown = (strength(rules, rank) - 0.5) / rules.top_rank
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


@inline
def threatened(rules: Record, game: Record, cards: Array, drawn: Opposition) -> Opposition:
    """What a card meets if every rival plays its strongest prisoner as well."""
    threat = drawn[0]
    for rival in range(rules.players):
        if rival != game.player and game.prisoners[rival]:
            strongest = prisoner_at(rules, cards, rival, game.prisoners[rival] - 1)
            threat = turn_up(rules, threat, _RIVAL, strongest)
    return threat, drawn[1], drawn[2], drawn[3], drawn[4], drawn[5]
