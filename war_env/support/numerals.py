"""Numbers as people type them."""

import re
from typing import Any


def as_number(value: Any) -> Any:
    """`1e5` and "100_000" as the whole number that they are; anything else as it is."""
    if isinstance(value, str) and re.fullmatch(
        r"\s*\d[\d_]{0,30}(\.\d+e\+?\d\d?|e\+?\d\d?)?\s*", value, re.I
    ):
        value = float(value) if "e" in value.lower() else int(value)
    return int(value) if isinstance(value, float) and value.is_integer() else value
