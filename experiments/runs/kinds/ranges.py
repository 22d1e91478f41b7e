"""[ranges]: the values that a tuning may give each setting."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, model_validator

from war_env.experiments.runs.config.keys import open_table
from war_env.support import checks
from war_env.support.numerals import as_number
from war_env.support.settings import Settings, choice

MAX_RANGES, MAX_CHOICES = 64, 256
_KEYS = {"low", "high", "choices", "log", "type"}


def _number(value: Any) -> int | float:
    """Read a number as it was typed, so that 1.0 stays a float."""
    try:
        if not isinstance(value, bool):
            return value if isinstance(value, int | float) else as_number(float(value))
    except (TypeError, ValueError):
        pass
    raise ValueError(f"must be a number, not {checks.shown(value)}")


class NumberRange(Settings):
    low: Annotated[Any, BeforeValidator(_number)]
    high: Annotated[Any, BeforeValidator(_number)]
    log: bool = False
    type: Annotated[str, choice("type", ["auto", "int", "float"])] = "auto"

    @model_validator(mode="after")
    def _sound(self) -> Self:
        if not -1e300 < self.low < self.high < 1e300:
            raise ValueError(f"low must be below high, and both finite: {self.low}, {self.high}")
        if self.log and self.low <= 0:
            raise ValueError(f"with log, low must be above 0, not {self.low}")
        if self.type == "int" and (self.low % 1 or self.high % 1):
            raise ValueError("the ends of an int range must be whole numbers")
        return self


Range = NumberRange | list[Any]


def read_ranges(table: Any, prefix: str = "") -> dict[str, Range]:
    """Read the ranges by their dotted keys. A list or `{choices = [...]}` is a choice."""
    ranges: dict[str, Range] = {}
    for key, given in open_table(table).items():
        name = (prefix + key).removeprefix("training.")
        keys = {checks.plain_name(each) for each in given} if isinstance(given, dict) else set()
        if keys and not keys & _KEYS and all(isinstance(v, dict | list) for v in given.values()):
            ranges |= read_ranges(given, f"{name}.")
            continue
        try:
            ranges[name] = _read_range(next(iter(given.values())) if keys == {"choices"} else given)
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from None
    if len(ranges) > MAX_RANGES:
        raise ValueError(f"{len(ranges)} ranges are past the limit of {MAX_RANGES}")
    return ranges


def _read_range(given: Any) -> Range:
    if isinstance(given, dict):
        return NumberRange.parse(given)
    if not isinstance(given, list):
        raise ValueError(
            f"give {{low = ..., high = ...}} or a list of choices, not {checks.shown(given)}; "
            "a fixed value belongs under [training]"
        )
    if not 0 < len(given) <= MAX_CHOICES:
        raise ValueError(f"it takes from 1 to {MAX_CHOICES} choices, not {len(given)}")
    return given


def typed(span: NumberRange, known: Any) -> NumberRange:
    """Settle a range's type: that of the setting if it is `known`, and else that of its ends."""
    whole = known is int if known else type(span.low) is type(span.high) is int
    kind = span.type if span.type != "auto" else "int" if whole else "float"
    NumberRange.parse(span.model_dump() | {"type": kind})
    cast = int if kind == "int" else float
    return span.model_copy(update={"type": kind, "low": cast(span.low), "high": cast(span.high)})
