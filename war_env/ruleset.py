"""The rule sets: what can be varied, within which limits, and the named presets."""

import dataclasses
import functools
from typing import Any

from war_env.support import checks

MAX_PLAYERS = 8
MAX_RANKS = 64
MAX_CARDS = 512
NO_CUT = 10**18  # the largest max_battles, which no game reaches

CHOICES = {
    "split": ("random", "colours"),
    "war_players": ("all", "tied"),
    "out_of_cards": ("lose", "last_card", "restart", "borrow", "draw"),
    "winnings": ("bottom", "aside", "reshuffle"),
}
_RANGES = {
    "players": (2, MAX_PLAYERS),
    "ranks": (1, MAX_RANKS),
    "suits": (1, MAX_CARDS),
    "face_down": (0, 16),
    "max_battles": (1, NO_CUT),
}


class UnknownFieldError(ValueError, TypeError):
    """Bad input, and also what Python raises for a keyword that a class does not take."""


def _suggesting_fields(kind: type["Rules"]) -> type["Rules"]:
    plain_init = kind.__init__

    @functools.wraps(plain_init)
    def init(self: "Rules", *values: Any, **fields: Any) -> None:
        for name in fields:
            if name not in FIELDS:
                raise UnknownFieldError(checks.unknown("rule field", name, FIELDS))
        plain_init(self, *values, **fields)

    kind.__init__ = init  # type: ignore[method-assign]
    return kind


@_suggesting_fields
@dataclasses.dataclass(frozen=True)
class Rules:
    """One variant of War; the defaults are the classic game. See docs/rules.md."""

    players: int = 2
    ranks: int = 13
    suits: int = 4
    split: str = "random"
    face_down: int = 1
    low_wins: bool = False
    war_players: str = "all"
    out_of_cards: str = "lose"
    winnings: str = "bottom"
    automatic_war: bool = False
    underdog: bool = False
    prisoners: bool = False
    max_battles: int = 10_000

    def __post_init__(self) -> None:
        for name in FIELDS:
            value = getattr(self, name)
            if name in _RANGES:
                value = checks.whole_number(name, value, *_RANGES[name])
            elif name in CHOICES:
                value = checks.one_of(name, value, CHOICES[name])
            else:
                value = checks.flag(name, value)
            object.__setattr__(self, name, value)
        self._check_mix()

    def _check_mix(self) -> None:
        if not self.players <= self.deck_size <= MAX_CARDS:
            raise ValueError(
                f"ranks * suits must be from {self.players} (a card for each of the players) "
                f"to {MAX_CARDS}, not {self.deck_size}"
            )
        if self.split == "colours" and (self.players != 2 or self.suits % 2):
            raise ValueError("split='colours' needs players=2 and an even number of suits")
        if self.winnings == "aside" and (self.out_of_cards != "lose" or self.prisoners):
            raise ValueError("winnings='aside' needs out_of_cards='lose' and prisoners=False")
        if self.underdog and (self.ranks < 4 or self.face_down < 1):
            raise ValueError("underdog needs ranks of at least 4 and face_down of at least 1")

    @property
    def deck_size(self) -> int:
        return self.ranks * self.suits

    @property
    def has_decisions(self) -> bool:
        """Whether the players can ever choose anything."""
        return self.winnings == "bottom" or self.prisoners


FIELDS = tuple(field.name for field in dataclasses.fields(Rules))

PRESETS = {
    "classic": Rules(),
    "three_cards": Rules(face_down=3),
    "prisoners": Rules(players=3, prisoners=True),
    "peace": Rules(low_wins=True),
    "automatic": Rules(automatic_war=True),
    "underdog": Rules(face_down=3, underdog=True),
    "bettelmann": Rules(ranks=8, face_down=0, winnings="aside"),
    "tod_und_leben": Rules(ranks=8, face_down=0, winnings="aside", split="colours"),
    "three_player": Rules(players=3),
    "four_player": Rules(players=4),
    "mini": Rules(ranks=4, suits=2),
}


def rules(preset: str | Rules = "classic", **overrides: Any) -> Rules:
    """A preset, or other rules, with some fields changed."""
    if not isinstance(preset, Rules):
        preset = PRESETS[checks.one_of("preset", preset, PRESETS)]
    return from_fields(overrides, preset)


def from_fields(fields: dict[str, Any], base: Rules = PRESETS["classic"]) -> Rules:
    return Rules(**dataclasses.asdict(base) | fields) if fields else base


def differences(ruleset: Rules, base: Rules = PRESETS["classic"]) -> dict[str, Any]:
    """The fields of `ruleset` that are not as in `base`."""
    return {
        name: getattr(ruleset, name)
        for name in FIELDS
        if getattr(ruleset, name) != getattr(base, name)
    }


def same_game(first: Rules, second: Rules) -> bool:
    """Whether two rule sets differ in nothing but where they cut a long game."""
    return set(differences(first, second)) <= {"max_battles"}


def nearest_preset(ruleset: Rules) -> str:
    return min(PRESETS, key=lambda name: len(differences(ruleset, PRESETS[name])))


def describe(ruleset: Rules) -> str:
    """The nearest preset's name, with what differs from it."""
    if ruleset.max_battles == NO_CUT:
        ruleset = dataclasses.replace(ruleset, max_battles=Rules.max_battles)
    name = nearest_preset(ruleset)
    changes = ", ".join(f"{k}={v}" for k, v in differences(ruleset, PRESETS[name]).items())
    return f"{name} ({changes})" if changes else name


def env_id(preset: str) -> str:
    return f"war/{preset.title().replace('_', '')}-v0"
