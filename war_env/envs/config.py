"""The settings that every env takes, and the rule sets of one that has several."""

import dataclasses
import itertools
from typing import Any, NamedTuple

from war_env import ruleset
from war_env.choices import REWARD_NAMES
from war_env.engine.state import Array
from war_env.game.seeds import STREAMS
from war_env.observation import SHAPING, Layout, layout
from war_env.ruleset import Rules
from war_env.support import checks


@dataclasses.dataclass
class EnvConfig:
    """The keywords that all envs share, checked. `war_env.env` describes them."""

    view: str = "counting"
    history: int = 0
    reward: str = "sparse"
    strict: bool = False
    stream: str = "training"
    terminal_cut: bool | None = None
    dtype: Any = "float32"

    def __post_init__(self) -> None:
        self.reward = checks.one_of("reward", self.reward, REWARD_NAMES)
        self.strict = checks.flag("strict", self.strict)
        self.stream = checks.one_of("stream", self.stream, STREAMS)
        if self.terminal_cut is not None:
            self.terminal_cut = checks.flag("terminal_cut", self.terminal_cut)

    def layout(self, rules: Rules) -> Layout:
        """Return the layout of its observations, which checks `view`, `history` and `dtype`."""
        return layout(rules, self.view, self.history, self.dtype)


class CurrentView(NamedTuple):
    """What an env shows at this moment, so that an export can tell what its model has seen."""

    layouts: list[Layout]  # one for each rule set
    observations: list[Array]  # of each game, or of each seat of one game


class Block(NamedTuple):
    """The rows of a batch that play under one rule set."""

    layout: Layout
    start: int
    stop: int


def rule_sets_of(preset: Any, **overrides: Any) -> list[Rules]:
    """Return a list of `Rules`, from one rule set or preset, or from a list of them."""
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
            hint = "" if first.view == "cards" else "; use view='cards'"
            raise ValueError(f"{pair} have observations of other shapes{hint}")


def share_rows(layouts: list[Layout], size: int) -> list[Block]:
    require_one_shape(layouts)
    if size < len(layouts):
        raise ValueError(f"{len(layouts)} rule sets need as many envs at least, not {size}")
    edges = (size * index // len(layouts) for index in range(len(layouts) + 1))
    spans = itertools.pairwise(edges)
    return [Block(own, *span) for own, span in zip(layouts, spans, strict=True)]
