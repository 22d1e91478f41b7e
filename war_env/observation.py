"""The observation vector: its fields for each rule set and view, and how to read it back.

The engine's views load numba, which the JAX env does without, so they are imported where needed.
"""

import dataclasses
import math
from functools import cached_property, lru_cache
from types import SimpleNamespace
from typing import Any

import numpy as np
from gymnasium import spaces

from war_env.choices import MAX_HISTORY, VIEWS
from war_env.engine.state import Array, Record
from war_env.ruleset import DECLARED, Rules
from war_env.ruleset import rules as make_rules
from war_env.support import checks

_DTYPES = ("float32", "uint8")
FLOATS = np.dtype(np.float32)
HIGHEST = np.iinfo(np.uint8).max

# The `cards` view has one shape for all rule sets that agree in these.
SHAPING = ("players", "ranks", "suits", "jokers", "prisoners", "secret_order")
_NOT_SHOWN = (*SHAPING, "max_battles")
_ALWAYS_SHOWN = (
    *("split", "face_down", "low_wins", "war_players", "out_of_cards", "winnings"),
    *("automatic_war", "underdog", "weakest_beats_strongest", "leftovers", "at_limit"),
)
_WORKED_OUT = ("odd", "pot_range", "strength", "best_cards", "tops")


@dataclasses.dataclass(frozen=True)
class Field:
    name: str
    shape: tuple[int, ...]
    unit: int | None  # a whole number is stored divided by this; None for a plain share
    meaning: str


def _table_fields(rules: Rules, any_rules: bool) -> list[Field]:
    seats, ranks, deck, suits = rules.players, rules.top_rank, rules.deck_size, max(rules.copies)
    fields = [
        Field("phase", (3,), 1, "one-hot: play, capture or order; all 0 once the game is over"),
        Field("player", (seats,), 1, "one-hot: whose decision it is"),
        Field("held", (seats,), deck, "how many cards each player holds"),
        Field("pile_sizes", (seats,), deck, "how many cards each pile has"),
        Field("odd", (seats,), 1, "whether each pile's size is odd"),
        Field("pot", (ranks,), suits, "cards of each rank left in the pot"),
        Field("pot_size", (), deck, "cards left in the pot"),
        Field("pot_range", (2,), ranks, "the highest and lowest strength in the pot"),
    ]
    if rules.prisoners:
        fields += [
            Field("capturable", (ranks,), suits, "cards of each rank that can be captured"),
            Field("prisoners", (seats, ranks), suits, "each player's prisoners of each rank"),
        ]
    if rules.secret_order:
        fields.append(Field("ordered", (), deck, "cards of this pot that you have put under"))
    if rules.at_limit == "most_cards" or any_rules:
        fields.append(
            Field(
                "battles_left",
                (),
                None,
                "the share of `max_battles` left; 0 unless `at_limit` is `most_cards`",
            )
        )
    return fields


def _counting_fields(rules: Rules, any_rules: bool) -> list[Field]:
    seats, ranks, deck, suits = rules.players, rules.top_rank, rules.deck_size, max(rules.copies)
    fields = [
        Field("unseen_sizes", (seats,), deck, "how many unseen cards lie on top of each pile"),
        Field("unseen", (ranks,), suits, "unseen cards of each rank in the whole deck"),
    ]
    if rules.split == "colours" or rules.winnings == "reshuffle" or any_rules:
        fields += [
            Field(
                "known_mix", (seats,), 1, "whether the ranks of each pile's unseen cards are known"
            ),
            Field(
                "unseen_by_seat",
                (seats, ranks),
                suits,
                "each pile's unseen cards of each rank, if known",
            ),
        ]
    if rules.winnings != "bottom" or any_rules:
        fields.append(
            Field("won", (seats, ranks), suits, "each player's won cards outside the pile, by rank")
        )
    fields += [
        Field(
            "strength",
            (seats,),
            None,
            "each player's share of the deck's worth, taking unseen cards as average",
        ),
        Field("best_cards", (seats,), suits, "each player's known cards of the strongest rank"),
    ]
    if rules.prisoners:
        fields.append(Field("tops", (seats, ranks), 1, "one-hot: each pile's top card, if known"))
    return fields


def _forecast_fields(rules: Rules) -> list[Field]:
    from war_env.engine.views.forecast import MAX_PLACES, MEETING_PLACES

    # Enough places to see a war's deciding card after a tie at either of a pot's two places.
    ranks, ahead = rules.top_rank, (min(2 * rules.face_down + 4, MAX_PLACES),)
    return [
        Field(
            "meets",
            (MEETING_PLACES, ranks),
            None,
            "one-hot: the strongest rival card at each of your next places",
        ),
        Field("rival", ahead, None, "that card's strength divided by `ranks`, or 0 if unknown"),
        Field("face_down", ahead, 1, "whether your card there will lie face down in a war"),
        Field("decides", ahead, 1, "whether your card there will be face up in a war"),
        Field("high_wins", ahead, None, "whether the pot's strongest card would win there"),
        Field("high_ties", ahead, None, "whether the pot's strongest card would tie there"),
        Field("low_wins", ahead, None, "whether the pot's weakest card would win there"),
        Field("low_ties", ahead, None, "whether the pot's weakest card would tie there"),
        Field(
            "stake",
            (),
            None,
            "`w / (w + 16)`, where `w` is the worth, rounded down, of the known cards "
            "in a war that runs past the shortest pile",
        ),
        Field("next_pot", (2,), ranks, "the highest and lowest strength in your next pot"),
        Field(
            "lead", (), rules.deck_size, "your pile's size once the shortest pile has been played"
        ),
    ]


def _sequences(rules: Rules) -> list[Field]:
    piles, ranks = (rules.players, rules.deck_size), rules.top_rank
    fields = [
        Field("piles", piles, ranks, "each pile's ranks from the top; 0 for an unseen card or none")
    ]
    if rules.secret_order:
        fields += [
            Field("packets", piles, ranks, "each packet's ranks, highest first; 0 outside packets"),
            Field("joined", piles, 1, "whether a card is in the same packet as the card above"),
        ]
    return fields


def rule_fields(rules: Rules) -> dict[Field, list[float]]:
    """Return the fields that show the rules, each with its numbers.

    A rule that was added later shows only where it is used, so that the view's shape can stay.
    """
    shown = {}
    for name, declared in DECLARED.items():
        value, key = getattr(rules, name), f"rule_{name}"
        if name in _NOT_SHOWN or (name not in _ALWAYS_SHOWN and value == declared.default):
            continue
        if declared.choices:
            field = Field(
                key, (len(declared.choices),), 1, f"one-hot: {', '.join(declared.choices)}"
            )
            shown[field] = [float(value == choice) for choice in declared.choices]
        else:
            unit = declared.span[1] if declared.span else 1
            shown[Field(key, (), unit, f"the rule `{name}`")] = [value / unit]
    return shown


def _fields_of(rules: Rules, view: str) -> list[Field]:
    if view == "cards":
        known = _table_fields(rules, True) + _counting_fields(rules, True)
        plain = [field for field in known if field.name not in _WORKED_OUT]
        return _sequences(rules) + plain + list(rule_fields(rules))
    fields = _table_fields(rules, False)
    if view != "table":
        fields += _counting_fields(rules, False)
        fields += _forecast_fields(rules) if rules.winnings == "bottom" else []
        fields += _sequences(rules)
    return fields


@dataclasses.dataclass(frozen=True, eq=False)
class Layout:
    """Where each field of one kind of observation lies."""

    rules: Rules
    view: str
    history: int
    fields: dict[Field, slice]
    size: int
    actions: int
    dtype: np.dtype[Any] = FLOATS

    @cached_property
    def view_layouts(self) -> Array:
        """One record that says the same to the engine."""
        return _for_the_engine(self)

    def space(self) -> spaces.Box:
        if self.dtype is FLOATS:
            return spaces.Box(0.0, 1.0, (self.size,), np.float32)
        return spaces.Box(0, units_of(self.fields).astype(np.uint8), dtype=np.uint8)

    def __reduce__(self) -> tuple[Any, ...]:
        dtype = () if self.dtype is FLOATS else (self.dtype.name,)
        return layout, (self.rules, self.view, self.history, *dtype)


def units_of(fields: dict[Field, slice], battles: int = HIGHEST) -> Array:
    """Return for each number of the `cards` view the whole number that it is a share of."""
    units = [field.unit or battles for field in fields]
    return np.repeat(units, [span.stop - span.start for span in fields.values()])


def layout(rules: Rules, view: str, history: int = 0, dtype: Any = "float32") -> Layout:
    """Where each field lies in the observations of one kind.

    Args:
        rules: A `Rules`.
        view: "table", "cards", "counting" or "open".
        history: How many of the latest cards put under piles are added, at most 128.
        dtype: "float32" for shares from 0 to 1, or under "cards" "uint8" for whole numbers.

    Returns:
        A `Layout`: `size` is the length of a vector, and `fields` maps each field to its slice.

    Example:
        >>> import war_env
        >>> found = war_env.observation.layout(war_env.rules("classic"), "cards")
        >>> [(field.name, field.shape, span) for field, span in found.fields.items()][0]
        ('piles', (2, 52), slice(0, 104, None))
    """
    history = checks.whole_number("history", history, 0, MAX_HISTORY)
    shares = _layout(rules, checks.one_of("view", view, VIEWS), history)
    if isinstance(dtype, type | np.dtype):
        dtype = np.dtype(dtype).name
    return shares if checks.one_of("dtype", dtype, _DTYPES) == "float32" else _as_bytes(shares)


@lru_cache(maxsize=256)
def _as_bytes(shares: Layout) -> Layout:
    if shares.view != "cards":
        raise ValueError("dtype='uint8' needs view='cards', the one that has only whole numbers")
    if shares.rules.deck_size > HIGHEST:
        deck = shares.rules.deck_size
        raise ValueError(f"dtype='uint8' counts up to {HIGHEST} cards, and this deck has {deck}")
    return dataclasses.replace(shares, dtype=np.dtype(np.uint8))


@lru_cache(maxsize=256)
def _layout(rules: Rules, view: str, history: int) -> Layout:
    fields = _fields_of(rules, view)
    if history:
        fields += [
            Field(
                "history_ranks",
                (history,),
                rules.top_rank,
                "the last cards put under any pile, latest first",
            ),
            Field(
                "history_seats",
                (history,),
                rules.players,
                "whose pile each went under: 1 for yours, 2 for the next seat's, and so on",
            ),
        ]
    spans, size = {}, 0
    for field in fields:
        spans[field] = slice(size, size + math.prod(field.shape))
        size = spans[field].stop
    return Layout(rules, view, history, spans, size, rules.top_rank + 1)


def _for_the_engine(seen: Layout) -> Array:
    from war_env.engine.views.observe import FIELD_NAMES, MAX_SIMD_SIZE, VIEW_LAYOUT

    records = np.zeros(1, VIEW_LAYOUT)
    record, spans = records[0], {field.name: span for field, span in seen.fields.items()}
    for name in FIELD_NAMES:
        record[name] = spans[name].start if name in spans else -1
    record["shows"], record["history"] = VIEWS.index(seen.view), seen.history
    record["size"] = seen.size
    record["places"] = spans["rival"].stop - spans["rival"].start if "rival" in spans else 0
    record["has_extras"] = seen.view == "open" or seen.history > 0 or "battles_left" in spans
    if seen.view == "cards":
        shown = rule_fields(seen.rules)
        numbers = [number for own in shown.values() for number in own]
        record["rules"], record["rule_count"] = seen.fields[next(iter(shown))].start, len(numbers)
        record["rule_numbers"][: len(numbers)] = numbers
    if seen.size <= MAX_SIMD_SIZE:
        _describe_for_simd(seen.rules, seen.fields, record)
    if seen.dtype is not FLOATS:
        record["field_count"] = count = len(spans)
        record["field_stops"][:count] = [span.stop for span in spans.values()]
        record["field_units"][:count] = [field.unit or 0 for field in seen.fields]
    return records


def _describe_for_simd(rules: Rules, spans: dict[Field, slice], record: Record) -> None:
    """Fill in the constants of the SIMD kernels.

    Where a field is the mean over the most and the least strength, those kernels write the sum.
    """
    sums = dict.fromkeys(("meets", "high_wins", "high_ties", "low_wins", "low_ties"), 2)
    sums["rival"] = 2 * rules.top_rank
    later = (record[name] for name in ("piles", "history_ranks", "size"))
    record["counts_end"] = min(start for start in later if start > 0)
    units = np.ones(len(record["coarse"]))
    for field, span in spans.items():
        units[span] = field.unit or sums.get(field.name, 1)
    record["coarse"] = np.floor(2**16 / units) / 2**16
    record["fine"] = 1 / units - record["coarse"]
    if count := record["rule_count"]:
        span = slice(record["rules"], record["rules"] + count)
        record["blank"][span] = np.rint(record["rule_numbers"][:count] * units[span])


def decode(
    observation: Any, rules: Rules | str, view: str = "counting", history: int | None = None
) -> SimpleNamespace:
    """An observation, or a batch of them, as named fields.

    Args:
        observation: Of shape (size,) or (..., size), or the dict that the AEC env gives.
            Of either `dtype`.
        rules: A `Rules` or a preset's name.
        view: The one that the observation was made under.
        history: Read from the length unless it is given.

    Returns:
        An array for each field, such as `pot`, `held` and `piles`. Counts and ranks are whole
        numbers again, and seats stay relative: 0 is the observer.

    Example:
        >>> import war_env
        >>> game = war_env.Game(deal="A 3 / 6 8")
        >>> war_env.decode(game.observe(0), "classic").pile_sizes.tolist()
        [1, 1]
    """
    if isinstance(observation, dict):
        observation = observation["observation"]
    numbers = np.asarray(observation)
    rules = make_rules(rules)
    length = numbers.shape[-1] if numbers.ndim else 0
    if history is None:
        history = min(max((length - layout(rules, view).size) // 2, 0), MAX_HISTORY)
    found = layout(rules, view, history)
    if length != found.size:
        raise ValueError(
            f"this observation has {length} numbers, but these rules give "
            f"{layout(rules, view).size} under view={view!r}, and two more for each of history"
        )
    named: dict[str, Array] = {}
    for field, span in found.fields.items():
        values = numbers[..., span].reshape(numbers.shape[:-1] + field.shape)
        unit = 1 if numbers.dtype == np.uint8 else field.unit
        named[field.name] = values[()] if unit is None else np.rint(values * unit).astype(int)
    return SimpleNamespace(**named)
