"""Several rule sets in one batch: each has an equal block of the rows."""

import itertools
from typing import Any, NamedTuple

from war_env import ruleset
from war_env.observation import SHAPING, Layout
from war_env.ruleset import Rules


class Block(NamedTuple):
    layout: Layout
    start: int
    stop: int


def rule_sets_of(preset: Any, **overrides: Any) -> list[Rules]:
    """One rule set or preset, or a list of them."""
    listed = preset if isinstance(preset, list | tuple) else [preset]
    if not listed:
        raise ValueError("the list of rule sets is empty")
    return [ruleset.rules(own, **overrides) for own in listed]


def require_one_shape(layouts: list[Layout]) -> None:
    first = layouts[0]
    for other in layouts[1:]:
        pair = f"{ruleset.describe(first.rules)} and {ruleset.describe(other.rules)}"
        for name in SHAPING:
            if getattr(first.rules, name) != getattr(other.rules, name):
                raise ValueError(f"rule sets must have one shape, but {pair} differ in {name}")
        if other.fields != first.fields:
            hint = "; use view='cards'" * (first.view != "cards")
            raise ValueError(f"{pair} have observations of other shapes{hint}")


def share_rows(layouts: list[Layout], size: int) -> list[Block]:
    require_one_shape(layouts)
    if size < len(layouts):
        raise ValueError(f"{len(layouts)} rule sets need as many envs at least, not {size}")
    edges = (size * index // len(layouts) for index in range(len(layouts) + 1))
    spans = itertools.pairwise(edges)
    return [Block(own, *span) for own, span in zip(layouts, spans, strict=True)]
