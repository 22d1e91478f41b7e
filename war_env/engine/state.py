"""What the engine works on: a `RULES` record, a `GAME` record and one row of cards.

The row's sections are sized by the rules, which hold their offsets (the `..._at` fields).
"""

from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from war_env.ruleset import (
    CHOICES,
    FIELDS,
    MAX_CARDS,
    MAX_PLAYERS,
    MAX_RANKS,
    Rules,
    has_fast_paths,
)

Record: TypeAlias = Any  # a numba record, whose fields a type checker cannot see
Array: TypeAlias = NDArray[Any]

# Phases. Only PLAY, CAPTURE and ORDER can wait for a player.
PLAY, CAPTURE, ORDER, BETWEEN, FIGHT, OVER = range(6)
PHASE_NAMES = ("play", "capture", "order")

WON, DRAWN, CUT, CYCLE = range(4)
OUTCOME_NAMES = ("won", "drawn", "cut", "cycle")

# In the order of ruleset.CHOICES.
RANDOM_SPLIT, COLOURS = range(2)
ALL, TIED = range(2)
LOSE, LAST_CARD, RESTART, BORROW, DRAW = range(5)
BOTTOM, ASIDE, RESHUFFLE = range(3)

# Marks on a card in the pot.
OPENS_LAYER, FACE_DOWN, WAS_PRISONER, FORFEITED, TAKEN, CAPTURED = (1 << bit for bit in range(6))

NOBODY = -1
TWO = 1  # the rank of the card that starts an automatic war
MAX_HISTORY = 128
CARD_LANES, NUMBER_LANES = 64, 16  # see compiler/lanes.py
BEST_CARD = 1 << 23  # more than the points of any deck


def numbers(*names: str) -> list[tuple[Any, ...]]:
    """Fields of a record that are plain integers."""
    return [(name, np.int64) for name in names]


def _per_seat(*names: str) -> list[tuple[Any, ...]]:
    return [(name, np.int16, (MAX_PLAYERS,)) for name in names]


_SECTIONS = ("prisoners", "pot_ranks", "pot_seats", "pot_marks", "plan", "turned", "history")

RULES = np.dtype(
    [
        *numbers(*FIELDS),  # a choice is its place among those of its field
        *numbers("deck_size", "top_rank"),
        *numbers("ring"),  # room for a pile: a power of two, so that it wraps with a mask
        *numbers("history"),  # how many of the cards put under piles are remembered
        *numbers("strength_flip", "strength_shift"),  # `low_wins` as arithmetic, not a branch
        *numbers("quick", "in_lanes"),  # which fast paths apply
        *numbers("detect_cycles"),
        *numbers(*(f"{section}_at" for section in _SECTIONS), "landmark_at", "row_size"),
        ("worth", np.float32, (MAX_RANKS + 1,)),  # of a card of each rank, for heuristics
        # The same in whole numbers, plus BEST_CARD for the strongest rank: one sum counts both.
        ("points", np.int32, (MAX_RANKS + 1,)),
        *numbers("deck_points"),
        ("per_suit", np.float64),
        ("per_point", np.float64),
        ("card_share", np.float32, (MAX_CARDS + 1,)),  # cards / deck_size
        ("rank_share", np.float32, (MAX_RANKS + 1,)),  # rank / ranks, as observations hold it
    ],
    align=True,
)

GAME = np.dtype(
    [
        ("shuffle_dice", np.uint64),
        ("strategy_dice", np.uint64),
        *numbers("phase", "player", "battles", "wars", "shuffles", "outcome", "period"),
        *numbers("pot_size", "pot_left", "cards_put", "learner"),
        # Sets of seats, one bit each.
        *numbers("contenders"),  # in at the start of this battle
        *numbers("sharers"),  # of the payoff, once the game is over
        *numbers("known_mix"),  # whose unseen cards are known but for their order
        *numbers("reshuffled", "underdog_won"),  # in this battle
        *numbers("blind", "turned", "turned_used", "wants_card"),  # see blanks.py
        *numbers("landmark_battles", "landmark_shuffles", "landmark_sign"),  # see cycles.py
        # A pile is `size` cards from `top` in its ring. The first `unseen` of them were never
        # shown, and `won` cards, which wait for a reshuffle or are set aside, lie behind it.
        *_per_seat("top", "size", "unseen", "won", "prisoners"),
        *_per_seat("choice", "face_up", "strategy", "memory"),
        *_per_seat("chair"),  # its place among the agents, which sit clockwise from the learner
        ("tally", np.int16, (MAX_RANKS + 1,)),  # scratch: a count for each rank
    ],
    align=True,
)


def card_worth(rules: Rules) -> Array:
    """A rough value of each rank: the strongest few cards decide most games."""
    strength = np.arange(1, rules.top_rank + 1)[:: -1 if rules.low_wins else 1] / rules.top_rank
    squared = strength * strength
    return 1 + 8 * squared * squared


@lru_cache(maxsize=256)
def encode_rules(
    rules: Rules, history: int = 0, detect_cycles: bool = False, allow_quick: bool = True
) -> Array:
    """An array of one record: the rules as kernels read them, and the layout of a game's row."""
    records = np.zeros(1, RULES)
    record = records[0]
    for name in (*FIELDS, "deck_size", "top_rank"):
        value = getattr(rules, name)
        record[name] = CHOICES[name].index(value) if name in CHOICES else value
    worth = card_worth(rules)
    record["worth"][1 : rules.top_rank + 1] = worth
    record["card_share"] = np.arange(MAX_CARDS + 1) / rules.deck_size
    record["rank_share"] = np.arange(MAX_RANKS + 1) / rules.top_rank
    points = np.rint(worth * 1024).astype(np.int64)
    record["points"][1 : rules.top_rank + 1] = points + BEST_CARD * (worth == worth.max())
    record["deck_points"] = record["points"].sum() * rules.suits
    record["per_suit"], record["per_point"] = 1 / rules.suits, 1 / (points.sum() * rules.suits)
    if rules.low_wins:
        record["strength_flip"], record["strength_shift"] = -1, rules.top_rank + 2
    record["history"] = history
    record["detect_cycles"] = detect_cycles
    record["quick"] = allow_quick and has_fast_paths(rules) and not history

    deck = rules.deck_size
    record["ring"] = 1 << (deck - 1).bit_length()
    fits_lanes = record["ring"] == CARD_LANES and rules.top_rank < NUMBER_LANES
    record["in_lanes"] = record["quick"] and fits_lanes
    sizes = dict.fromkeys(_SECTIONS, deck)
    sizes["prisoners"] = rules.players * deck * rules.prisoners
    sizes["history"] = 2 * history
    sizes["landmark"] = (deck + 6 * rules.players + 2 * history) * detect_cycles
    offset = rules.players * record["ring"]
    for section, size in sizes.items():
        record[f"{section}_at"] = offset
        offset += size
    record["row_size"] = offset
    return records
