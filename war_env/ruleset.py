"""The rule sets: what can be varied, within which limits, and the named presets."""

import dataclasses
import functools
import inspect
import re
import textwrap
from typing import Any

from war_env import migrations
from war_env.support import checks

MAX_PLAYERS = 8
MAX_RANKS = 64
MAX_CARDS = 512
NO_CUT = 10**18  # the largest max_battles, which no game reaches
MAX_ACTIONS = MAX_RANKS + 1
# The names of the tasks in `experiments`, which are easily taken for presets.
_TASKS = (
    *("classic", "cards", "cards_small", "cards_medium", "memory", "memory_small"),
    *("memory_medium", "secret", "secret_small", "prisoners", "transfer"),
)


ANY = ...  # in a declaration: every value


@dataclasses.dataclass(frozen=True)
class Declaration:
    """All that the project knows of a rule field, apart from what it does at the table."""

    default: Any
    help: str
    span: tuple[int, int] | None = None
    choices: tuple[str, ...] = ()
    # The values, besides the default, that engine/fast/ can play and observe, and the solver solve.
    fast: Any = ()
    fast_view: Any = ()
    solver: Any = ()
    why_not_solved: str = "it does not know this rule"
    always_stored: bool = False  # later fields are stored only where they are not the default

    def check(self, name: str, value: Any) -> Any:
        if self.span:
            return checks.whole_number(name, value, *self.span)
        return (
            checks.one_of(name, value, self.choices) if self.choices else checks.flag(name, value)
        )

    def allows(self, listed: Any, value: Any) -> bool:
        return listed is ANY or value == self.default or value in listed

    def explain(self) -> str:
        if self.span:
            return f"{self.help} From {self.span[0]:,} to {self.span[1]:,}."
        return f"{self.help} One of {', '.join(self.choices)}." if self.choices else self.help


def _rule(default: Any, help: str, **more: Any) -> Any:
    declaration = Declaration(default, help, **more)
    return dataclasses.field(default=default, metadata={"declared": declaration})


_first_rule = functools.partial(_rule, always_stored=True, fast=ANY, fast_view=ANY, solver=ANY)


class UnknownFieldError(ValueError, TypeError):
    """Bad input, and also what Python raises for a keyword that a class does not take."""


def _explaining_fields(kind: type["Rules"]) -> type["Rules"]:
    """List the fields in the docstring, and answer a misspelt one with the nearest."""
    plain_init, fields = kind.__init__, dataclasses.fields(kind)

    @functools.wraps(plain_init)
    def init(self: "Rules", *values: Any, **named: Any) -> None:
        for name in named:
            if name not in FIELDS:
                raise UnknownFieldError(checks.unknown("rule field", name, FIELDS))
        plain_init(self, *values, **named)

    kind.__init__ = init  # type: ignore[method-assign]
    texts = (f"{field.name}: {field.metadata['declared'].explain()}" for field in fields)
    wrapped = (
        textwrap.fill(t, 92, initial_indent=" " * 4, subsequent_indent=" " * 8) for t in texts
    )
    arguments = "Args:\n" + "\n".join(wrapped) + "\n\nExample:"
    kind.__doc__ = inspect.cleandoc(kind.__doc__ or "").replace("Example:", arguments)
    return kind


@migrations.stored
@_explaining_fields
@dataclasses.dataclass(frozen=True)
class Rules:
    """One variant of War. The defaults are the classic game, and the fields combine freely.

    A card is its rank, from 1 to `ranks`: with 13 ranks, 1 is the two and 13 the ace.

    Example:
        >>> import war_env
        >>> war_env.Rules(players=3, face_down=3).deck_size
        52
    """

    players: int = _first_rule(
        2,
        "Seats at the table.",
        span=(2, MAX_PLAYERS),
        fast=(),
        solver=(),
        why_not_solved="it needs players=2, as more players have no single value",
    )
    ranks: int = _first_rule(13, "Kinds of card.", span=(1, MAX_RANKS))
    suits: int = _first_rule(4, "Cards of each rank.", span=(1, MAX_CARDS))
    split: str = _first_rule(
        "random",
        "How the deck is shared out; under colours, two players each get half of every rank.",
        choices=("random", "colours"),
    )
    face_down: int = _first_rule(1, "Cards laid face down in each round of a war.", span=(0, 16))
    low_wins: bool = _first_rule(False, "The lowest rank is the strongest.")
    war_players: str = _first_rule(
        "all", "Whether everyone fights a war, or only those who tied.", choices=("all", "tied")
    )
    out_of_cards: str = _first_rule(
        "lose",
        "What happens to a fighter who cannot lay a whole round of war.",
        choices=("lose", "last_card", "restart", "borrow", "draw", "short_war"),
        solver=("last_card", "borrow", "draw", "short_war"),
        why_not_solved="out_of_cards='restart' shuffles in mid-game",
    )
    winnings: str = _first_rule(
        "bottom",
        "Where a pot goes: under the pile, out of play, or to be shuffled when the pile is empty.",
        choices=("bottom", "aside", "reshuffle"),
        fast=(),
        solver=(),
        why_not_solved="it needs winnings='bottom', as no other has an order to choose",
    )
    automatic_war: bool = _first_rule(False, "A face-up two starts a war.")
    underdog: bool = _first_rule(False, "A face-down jack wins a lost war.")
    prisoners: bool = _first_rule(
        False,
        "Winners may capture a card, and play it later.",
        fast=(),
        solver=(),
        why_not_solved="prisoners are played in secret, so use OpenSpiel's CFR",
    )
    max_battles: int = _first_rule(
        10_000, "A game is cut short after this many battles.", span=(1, NO_CUT)
    )
    jokers: int = _rule(
        0, "Cards of one more rank, which beats all others.", span=(0, 8), solver=ANY
    )
    weakest_beats_strongest: bool = _rule(
        False, "The two beats the ace, and nothing else.", fast=ANY, solver=ANY
    )
    leftovers: str = _rule(
        "out",
        "Whether cards that do not share out evenly stay out, or go to the first seats.",
        choices=("out", "dealt"),
        fast=ANY,
        fast_view=ANY,
        solver=ANY,
    )
    at_limit: str = _rule(
        "cut",
        "Whether a game is cut short at max_battles, or won by whoever has most cards.",
        choices=("cut", "most_cards"),
        fast=ANY,
        fast_view=ANY,
        why_not_solved="under at_limit='most_cards' the battles left count too; use at_limit='cut'",
    )
    secret_order: bool = _rule(
        False,
        "Only its winner sees in which order a pot goes under.",
        fast=ANY,
        fast_view=ANY,
        why_not_solved=(
            "secret_order hides information; with a small max_battles, `war solve` and "
            'agents.exploitability measure agents, and kind = "equilibrium" solves it'
        ),
    )

    def __post_init__(self) -> None:
        for name, declaration in DECLARED.items():
            object.__setattr__(self, name, declaration.check(name, getattr(self, name)))
        self._check_mix()

    def __repr__(self) -> str:
        return f"Rules({', '.join(f'{k}={v!r}' for k, v in to_fields(self).items())})"

    def _check_mix(self) -> None:
        if not self.players <= self.deck_size <= MAX_CARDS:
            raise ValueError(
                f"ranks * suits{' + jokers' if self.jokers else ''} must be from {self.players} "
                f"(a card for each of the players) to {MAX_CARDS}, not {self.deck_size}"
            )
        if self.top_rank > MAX_RANKS:
            raise ValueError(f"jokers are one more rank, so they need ranks below {MAX_RANKS}")
        if self.split == "colours" and self.jokers % 2:
            raise ValueError(
                "split='colours' gives each half of the jokers, so jokers must be even"
            )
        if self.weakest_beats_strongest and self.ranks < 3:
            raise ValueError("weakest_beats_strongest needs ranks of at least 3")
        if self.secret_order and self.winnings != "bottom":
            raise ValueError("secret_order needs winnings='bottom', as no other has an order")
        if self.split == "colours" and (self.players != 2 or self.suits % 2):
            raise ValueError("split='colours' needs players=2 and an even number of suits")
        if self.winnings == "aside" and (self.out_of_cards != "lose" or self.prisoners):
            raise ValueError("winnings='aside' needs out_of_cards='lose' and prisoners=False")
        if self.underdog and (self.ranks < 4 or self.face_down < 1):
            raise ValueError("underdog needs ranks of at least 4 and face_down of at least 1")

    @property
    def top_rank(self) -> int:
        """The highest rank in the deck, which is also the highest action."""
        return self.ranks + (self.jokers > 0)

    @property
    def deck_size(self) -> int:
        """How many cards the deck has."""
        return self.ranks * self.suits + self.jokers

    @property
    def copies(self) -> tuple[int, ...]:
        """How many cards the deck has of each rank, from rank 1 up."""
        return (self.suits,) * self.ranks + ((self.jokers,) if self.jokers else ())

    @property
    def has_decisions(self) -> bool:
        """Whether the players can ever choose anything."""
        return self.winnings == "bottom" or self.prisoners


DECLARED: dict[str, Declaration] = {
    field.name: field.metadata["declared"] for field in dataclasses.fields(Rules)
}
FIELDS = tuple(DECLARED)
CHOICES = {name: declared.choices for name, declared in DECLARED.items() if declared.choices}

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
    "secret": Rules(secret_order=True),
    "pyanitsa": Rules(ranks=9, weakest_beats_strongest=True),
}


def rules(preset: str | Rules = "classic", **overrides: Any) -> Rules:
    """A preset, or other rules, with some fields changed.

    Args:
        preset: A name in `PRESETS`, or a `Rules`.
        **overrides: Fields of `Rules`; `help(war_env.Rules)` explains them.

    Example:
        >>> import war_env
        >>> war_env.rules("prisoners", players=4).prisoners
        True
    """
    if not isinstance(preset, Rules):
        preset = PRESETS[check_preset(preset)]
    return from_fields(overrides, preset)


def check_preset(name: object) -> str:
    """Return the key in `PRESETS` that `name` spells. A task's name is refused as such."""
    plain = checks.plain_name(name) if isinstance(name, str) else ""
    if plain not in PRESETS and re.fullmatch(rf"({'|'.join(_TASKS)})(_*v\d{{1,9}})?", plain):
        raise ValueError(
            f"{checks.shown(name)} is a task, as in `war evaluate --task`, and not a preset. Its "
            f"rules are experiments.task({checks.shown(name)}).training_rules. The presets are: "
            f"{', '.join(PRESETS)}."
        )
    return checks.one_of("preset", name, PRESETS)


def from_fields(fields: dict[str, Any], base: Rules = PRESETS["classic"]) -> Rules:
    return Rules(**dataclasses.asdict(base) | fields) if fields else base


def to_fields(ruleset: Rules) -> dict[str, Any]:
    """The rules as they are stored, so that a new field changes no older file, hash or JSON."""
    return {
        name: getattr(ruleset, name)
        for name, declared in DECLARED.items()
        if declared.always_stored or getattr(ruleset, name) != declared.default
    }


def _first_not_allowed(ruleset: Rules, allow_list: str, *apart_from: str) -> Declaration | None:
    for name, declared in DECLARED.items():
        listed = ANY if name in apart_from else getattr(declared, allow_list)
        if not declared.allows(listed, getattr(ruleset, name)):
            return declared
    return None


def has_fast_battles(ruleset: Rules, *apart_from: str) -> bool:
    return _first_not_allowed(ruleset, "fast", *apart_from) is None


def has_fast_view(ruleset: Rules) -> bool:
    return _first_not_allowed(ruleset, "fast_view") is None


def why_not_solved(ruleset: Rules) -> str | None:
    declared = _first_not_allowed(ruleset, "solver")
    return declared.why_not_solved if declared else None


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
