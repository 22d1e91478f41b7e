"""The `war` command.

Only the module of the command that is asked for is imported. That in turn imports the engine inside
its functions, so that help and refusals come at once.
"""

import ast
import io
import pkgutil
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import typer

import war_env
from war_env.experiments.cli import endings
from war_env.support.startup import HELP_FLAGS

Command = Callable[..., None]

# Where each is, and an example of its arguments.
_COMMANDS = {
    "compare": ("compare:command", "counter search:rollouts=4 --preset peace --games 500"),
    "evaluate": ("evaluate:command", "trained --task classic --quick"),
    "simulate": ("simulate:command", "high_first low_first --face-down 3 --games 100000"),
    "list": ("listing:command", "--json"),
    "train": ("train:command", "--opponents self --opponents counter --out runs/mine"),
    "iterate": ("iterate:command", "--face-down 2 --start classic --out mine.npz"),
    "dataset": ("dataset:command", "counter --preset mini --games 100"),
    "solve": ("solve:command", '--ranks 3 --suits 2 --deal "A K Q / K Q A"'),
    "census": ("census:command", "latest_first --ranks 3 --suits 4 --face-down 0"),
    "exploit": ("exploit:command", "trained --games 1000 --out runs/exploiter"),
    "run": ("run:command", "deck_size --out runs/deck_size --set games=300"),
    "report": ("run:report_command", "runs/deck_size"),
    "play": ("play:command", "--preset mini --against exact"),
    "replay": ("replay:command", "game.json --gif game.gif"),
    "casino": ("casino:command", "--decks 6"),
    "compile": ("compile:command", "--workers 4"),
    "benchmark": ("benchmark:command", "simulate envs"),
}


def _print_version(asked: bool) -> None:
    if asked:
        print(f"war-env {war_env.__version__}")
        raise typer.Exit


def _options(
    version: bool = typer.Option(
        False, "--version", callback=_print_version, help="Show the version."
    ),
) -> None:
    pass


def _loaded(place: str) -> Command:
    return endings.own(pkgutil.resolve_name(f"{__name__}.{place}"))


def _described(place: str) -> Command:
    """A stand-in for the list of commands: only the docstring, read without importing it."""
    module, _, name = place.partition(":")
    source = ast.parse(Path(__file__).with_name(f"{module}.py").read_bytes())
    functions = {node.name: node for node in source.body if isinstance(node, ast.FunctionDef)}

    def stand_in() -> None: ...

    stand_in.__doc__ = ast.get_docstring(functions[name])
    return stand_in


def _make_app(names: Iterable[str], find: Callable[[str], Command] = _loaded) -> typer.Typer:
    made = typer.Typer(
        help="The card game War, for reinforcement learning and game theory.",
        epilog="Example: war compare counter random --games 10000",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    made.callback()(_options)
    for name in names:
        place, example = _COMMANDS[name]
        made.command(name, epilog=f"\b\nExample: war {name} {example}")(find(place))
    return made


def _app_for(first_word: str) -> typer.Typer:
    if first_word in HELP_FLAGS:
        return _make_app(_COMMANDS, _described)
    return _make_app([first_word] if first_word in _COMMANDS else _COMMANDS)


def __getattr__(name: str) -> Any:
    """`app` has all the commands."""
    if name != "app":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return globals().setdefault(name, _make_app(_COMMANDS))


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for users' names in an ASCII locale
    app = _app_for(sys.argv[1] if sys.argv[1:] else "--help")
    with endings.in_one_line():
        app(prog_name="war")
