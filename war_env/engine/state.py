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
    has_fast_battles,
    has_fast_view,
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
LOSE, LAST_CARD, RESTART, BORROW, DRAW, SHORT_WAR = range(6)
BOTTOM, ASIDE, RESHUFFLE = range(3)
LEFT_OUT, DEALT = range(2)
CUT_SHORT, MOST_CARDS = range(2)

# Marks on a card in the pot.
OPENS_LAYER, FACE_DOWN, WAS_PRISONER, FORFEITED, TAKEN, CAPTURED = (1 << bit for bit in range(6))
PUT_IN_SECRET = 1 << 6  # in place of TAKEN, while a rival is looking

NOBODY = -1
SEES_ALL = -2  # in place of a seat: someone who knows every secret order
TWO = 1  # the rank of the card that starts an automatic war
CARD_LANES, NUMBER_LANES = 64, 16  # the SIMD widths; see compiler/simd.py
CACHE_LINE = 64  # bytes
CHUNK = 62  # rows of a batch that are stepped together; a set of them has a bit for each
BEST_CARD = 1 << 23  # more than the points of any deck


def numbers(*names: str) -> list[tuple[Any, ...]]:
    """Return the fields of a record dtype that are plain integers."""
    return [(name, np.int64) for name in names]


def _per_seat(*names: str) -> list[tuple[Any, ...]]:
    return [(name, np.int16, (MAX_PLAYERS,)) for name in names]


# After the piles. Those that depend on more than the rules come last.
_SECTIONS = (
    *("prisoners", "pot_ranks", "pot_seats", "pot_marks", "plan", "turned"),
    "joined",  # for each place of the piles: whether its card is in one packet with the one above
    *("history", "public_history", "landmark"),
)

RULES = np.dtype(
    [
        *numbers(*FIELDS),  # a choice is its place among those of its field
        *numbers("deck_size", "top_rank"),
        *numbers("most_alike"),  # the most cards of one rank
        *numbers("ring"),  # room for a pile: a power of two, so that it wraps with a mask
        *numbers("history"),  # how many of the cards put under piles are remembered
        *numbers("strength_flip", "strength_shift"),  # `low_wins` as arithmetic, for fast paths
        *numbers("upset_gap"),  # between the weakest rank and that which it beats, or -1
        # Which fast paths apply:
        *numbers("quick", "crowd"),  # scalar battles of two players, and of more
        *numbers("simd_runs", "simd_prisoners"),  # SIMD games without prisoners, and with them
        *numbers("uses_simd", "plain_duel"),  # SIMD for a batch's observations, and its battles
        *numbers("can_tabulate", "has_gains"),  # see fast/gains.py
        *numbers("detect_cycles"),
        *numbers("notes_puts"),  # for a history or for packets
        *numbers(*(f"{section}_at" for section in _SECTIONS), "row_size"),
        ("strength", np.int64, (MAX_RANKS + 1,)),
        ("copies", np.int16, (MAX_RANKS + 1,)),
        ("deck", np.uint8, (MAX_CARDS,)),  # in order
        ("worth", np.float32, (MAX_RANKS + 1,)),  # of a card of each rank, for heuristics
        # The same in whole numbers, plus BEST_CARD for the strongest rank: one sum counts both.
        ("points", np.int32, (MAX_RANKS + 1,)),
        *numbers("deck_points"),
        ("per_suit", np.float64),
        ("per_point", np.float64),
        ("gains", np.float64, (NUMBER_LANES * NUMBER_LANES,)),
        ("card_share", np.float32, (MAX_CARDS + 1,)),  # cards / deck_size
        ("rank_share", np.float32, (MAX_RANKS + 1,)),  # rank / top_rank, as observations hold it
        # Tables for SIMD: `strength`, `copies` from rank 1, and the two lower bytes of `points`.
        *((name, np.uint8, (NUMBER_LANES,)) for name in ("strength_bytes", "copy_bytes")),
        ("point_bytes", np.uint8, (2 * NUMBER_LANES,)),
    ],
    align=True,
)

GAME = np.dtype(
    [
        # The fields that every step of a batch reads come first, so that they share cache lines.
        ("strategy_key", np.uint64),  # this and `shuffle_key` are RNG keys; see rng.py
        *numbers("phase", "player", "battles", "pot_size", "pot_left", "learner"),
        # A pile is `size` cards from `top` in its ring. The first `unseen` of them were never
        # shown, and `won` cards, which wait for a reshuffle or are set aside, lie behind it.
        *_per_seat("top", "size", "unseen", "strategy"),
        *numbers("underdog_won"),  # in this battle
        # Narrow, as a record of 512 bytes would crowd the rows into a few sets of the cache.
        ("opponent", np.int16),  # which member of a mixture the learner has met
        ("ordered", np.int16),  # under `secret_order`: cards of this pot that are under the pile
        *_per_seat("prisoners", "won", "choice", "face_up", "memory"),
        *_per_seat("agent"),  # the number by which Python knows the seat's agent
        ("tally", np.int16, (MAX_RANKS + 1,)),  # scratch: a count for each rank
        ("shuffle_key", np.uint64),
        *numbers("cards_put", "wars", "shuffles", "outcome", "period"),
        # Sets of seats, one bit each.
        *numbers("contenders"),  # in at the start of this battle
        *numbers("sharers"),  # of the payoff, once the game is over
        *numbers("known_mix"),  # whose unseen cards are known but for their order
        *numbers("reshuffled"),  # in this battle
        *numbers("blind", "turned", "turned_used", "wants_card"),  # see blanks.py
        *numbers("landmark_battles", "landmark_shuffles", "landmark_sign"),  # see cycles.py
    ],
    align=True,
)


def _describe_ranks(rules: Rules, record: Record) -> None:
    ranks, every = np.arange(MAX_RANKS + 1), slice(1, rules.top_rank + 1)
    is_reversed = rules.low_wins & (ranks <= rules.ranks)
    record["strength"] = np.where(is_reversed, rules.ranks + 1 - ranks, ranks)
    if rules.low_wins:
        record["strength_flip"], record["strength_shift"] = -1, rules.ranks + 2
    record["upset_gap"] = rules.ranks - 1 if rules.weakest_beats_strongest else -1
    record["copies"][every], record["most_alike"] = rules.copies, max(rules.copies)
    record["deck"][: rules.deck_size] = ranks[every].repeat(rules.copies)
    # A rough value of each rank: the strongest few cards decide most games.
    squared = np.square(record["strength"][every] / rules.top_rank)
    record["worth"][every] = worth = 1 + 8 * squared * squared
    points = np.rint(worth * 1024).astype(np.int64)
    record["points"][every] = points + BEST_CARD * (worth == worth.max())
    record["deck_points"] = record["points"][every] @ np.array(rules.copies)
    record["per_suit"], record["per_point"] = 1 / max(rules.copies), 1 / (points @ rules.copies)
    record["rank_share"] = ranks / rules.top_rank
    record["strength_bytes"][1:] = record["strength"][1:NUMBER_LANES]
    record["copy_bytes"] = record["copies"][1 : NUMBER_LANES + 1]
    record["point_bytes"] = (record["points"][:NUMBER_LANES] >> np.array([[0], [8]])).ravel()


def _choose_fast_paths(rules: Rules, record: Record, allowed: bool) -> None:
    few_ranks, fits_vector = rules.top_rank < NUMBER_LANES, record["ring"] == CARD_LANES
    if not allowed or not has_fast_battles(rules, "players", "prisoners"):
        return
    record["uses_simd"] = has_fast_view(rules) and few_ranks and fits_vector and rules.ranks > 2
    record["quick"] = is_duel = has_fast_battles(rules)
    record["plain_duel"] = is_duel and record["uses_simd"] and not rules.automatic_war
    if record["history"]:
        return
    record["can_tabulate"] = is_duel and few_ranks and not rules.secret_order
    record["crowd"] = not (is_duel or rules.prisoners)
    # In fast/prisoners.py, a rank and its count take four bits each, and only ranks decide a war.
    only_ranks = not (rules.automatic_war or rules.underdog or rules.weakest_beats_strongest)
    fits = max(rules.top_rank, rules.suits) < 15 and rules.face_down < 6
    all_fight = rules.war_players == "all" or rules.players == 2
    record["simd_prisoners"] = rules.prisoners and fits_vector and only_ranks and fits and all_fight
    # A landmark includes the packets, which fast/runs.py does not keep.
    needs_packets = rules.secret_order and record["detect_cycles"]
    is_long = NUMBER_LANES <= record["ring"] <= CARD_LANES  # smaller decks end too soon to gain
    record["simd_runs"] = is_long and not (rules.prisoners or needs_packets)


@lru_cache(maxsize=256)
def encode_rules(
    rules: Rules, history: int = 0, detect_cycles: bool = False, allow_quick: bool = True
) -> Array:
    """Encode the rules, and the layout of a game's row, as an array of one `RULES` record."""
    records = np.zeros(1, RULES)
    record = records[0]
    for name in (*FIELDS, "deck_size", "top_rank"):
        value = getattr(rules, name)
        record[name] = CHOICES[name].index(value) if name in CHOICES else value
    _describe_ranks(rules, record)
    deck = rules.deck_size
    record["card_share"] = np.arange(MAX_CARDS + 1) / deck
    record["history"], record["notes_puts"] = history, history > 0 or rules.secret_order
    # With the battles left in play, no position comes again.
    record["detect_cycles"] = detect_cycles = detect_cycles and rules.at_limit == "cut"
    record["ring"] = 1 << (deck - 1).bit_length()
    _choose_fast_paths(rules, record, allow_quick)

    offset = rules.players * record["ring"]
    sizes = dict.fromkeys(_SECTIONS, deck)
    sizes["prisoners"] = rules.players * deck * rules.prisoners
    sizes["joined"] = offset * rules.secret_order
    sizes["history"], sizes["public_history"] = 2 * history, history * rules.secret_order
    remembered = sizes["history"] + sizes["public_history"]
    sizes["landmark"] = (deck + 6 * rules.players + remembered) * detect_cycles
    for section, size in sizes.items():
        record[f"{section}_at"] = offset
        offset += size
    record["row_size"] = offset
    return records


def aligned_zeros(count: int, dtype: Any) -> Array:
    """Return zeros that start on a cache line, so that no vector load spans two lines."""
    size = count * np.dtype(dtype).itemsize
    memory = np.zeros(size + CARD_LANES, np.uint8)
    return memory[-memory.ctypes.data % CARD_LANES :][:size].view(dtype)
