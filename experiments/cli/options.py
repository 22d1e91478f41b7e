"""Options that several commands share."""

import functools
import inspect
import os
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from war_env import ruleset
from war_env.ruleset import Rules
from war_env.support import checks
from war_env.support.numerals import as_number

Command = Callable[..., None]


def whole(text: Any) -> int:
    """A whole number, also as `1e5` or `100_000`."""
    try:
        return int(number) if isinstance(number := as_number(text), int | str) else int(str(number))
    except ValueError:
        raise typer.BadParameter(f"{text!r} is not a whole number") from None


def count_option(help: str) -> Any:
    return typer.Option(parser=whole, metavar="N", help=help)


Seed = Annotated[int, count_option("The seed of the deals and of all random choices.")]
Threads = Annotated[
    int | None, count_option("One for each core by default; results do not change.")
]
Workers = Annotated[int | None, count_option("Cores to use; by default all.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON and nothing else.")]
DealText = Annotated[
    str | None,
    typer.Option(help='A file, or card faces with "/" between the seats: "A K 2 / Q 5".'),
]
SaveReplay = Annotated[Path | None, typer.Option(help="Only play game --index, and save it here.")]


def typed(context: typer.Context) -> set[str]:
    """The options that the user gave, even if at their defaults."""
    sources = {name: context.get_parameter_source(name) for name in context.params}
    return {name for name, source in sources.items() if source and source.name == "COMMANDLINE"}


def keyword_option(name: str, kind: Any, help: str) -> inspect.Parameter:
    """An option that is None unless it is given."""
    option = count_option(help) if kind is int else typer.Option(help=help, show_default=False)
    annotation = Annotated[kind | None, option]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )


def with_options(
    argument: str, options: list[inspect.Parameter], combine: Callable[..., Any]
) -> Callable[[Command], Command]:
    """Replace a command's `argument` by `options`; those that are given go to `combine`."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def wrapper(**arguments: Any) -> None:
            given = {option.name: arguments.pop(option.name) for option in options}
            combined = combine(
                **{name: value for name, value in given.items() if value not in (None, [])}
            )
            command(**arguments, **{argument: combined})

        own = [p for p in inspect.signature(command).parameters.values() if p.name != argument]
        wrapper.__signature__ = inspect.Signature([*own, *options])  # type: ignore[attr-defined]
        wrapper.__annotations__ = {p.name: p.annotation for p in [*own, *options]}
        return wrapper

    return decorate


def with_rules(preset: str = "classic", several: bool = False) -> Callable[[Command], Command]:
    """Give a command `--preset` and an option for every rule field, as its argument `rules`.

    With `several`, that is a list: one for each `--preset`.
    """
    more = " Repeat it for several of one shape." if several else ""
    help = f"The rules to start from; see `war list`.{more} [default: {preset}]"
    options = [keyword_option("preset", list[str] if several else str, help)]
    for name, declared in ruleset.DECLARED.items():
        options.append(keyword_option(name, type(declared.default), declared.explain()))
    combine = functools.partial(_rule_sets if several else ruleset.rules, preset=preset)

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def wrapper(rules: Any, **arguments: Any) -> None:
            command(rules=rules, **arguments)
            if arguments.get("deal") is None:  # afterwards, so that a refusal stays one line
                _mention_leftovers(rules[0] if several else rules)

        return with_options("rules", options, combine)(wrapper)

    return decorate


def _rule_sets(preset: str | list[str], **fields: Any) -> list[Rules]:
    return [
        ruleset.rules(name, **fields) for name in ([preset] if isinstance(preset, str) else preset)
    ]


def _mention_leftovers(rules: Rules) -> None:
    """Warn of cards that are not dealt, except for a preset's deck and seats."""
    known = {(preset.deck_size, preset.players) for preset in ruleset.PRESETS.values()}
    left = rules.deck_size % rules.players if rules.leftovers == "out" else 0
    if left and (rules.deck_size, rules.players) not in known:
        warnings.warn(
            f"{rules.deck_size} cards do not share out evenly among {rules.players} players, "
            f"so each deal leaves out {left}",
            checks.WarWarning,
            stacklevel=1,
        )


def given_deal(text: str | None, rules: Rules) -> list[list[int]] | None:
    if text is None:
        return None
    from war_env.game.deals import read_deal

    names_a_file = os.path.exists(text) or Path(text).suffix.lower() in (".txt", ".json", ".csv")
    return read_deal(Path(text) if names_a_file else text, rules)


def check_replay_options(path: Path | None, index: int = 0) -> None:
    """Refuse a bad --save-replay or --index before any game is played."""
    if path:
        from war_env.game import replays
        from war_env.support import files  # which imports numpy, as help must not

        files.require_replaceable(path, replays.KIND)
    elif index:
        raise ValueError("--index needs --save-replay")
