"""The `war` command.

Only the module of the command that is asked for is imported. That in turn imports the engine inside
its functions, so that help and refusals come at once.
"""

import io
import pkgutil
import sys
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import typer
import typer.core
import typer.main

import war_env
from war_env.experiments.cli import endings


class _Entry(NamedTuple):
    function: str  # as module:name, in this package
    summary: str  # for `war --help`, which imports no command
    example: str


COMMANDS = {
    "compare": _Entry(
        "compare:command",
        "Play a round robin on shared deals, with the seats rotated.",
        "counter search:rollouts=4 --preset peace --games 500",
    ),
    "evaluate": _Entry(
        "evaluate:command", "Score an agent on a frozen task.", "trained --task classic --quick"
    ),
    "simulate": _Entry(
        "simulate:command",
        "Play in fixed seats, and show lengths, wars and cycles.",
        "high_first low_first --face-down 3 --games 100000",
    ),
    "list": _Entry(
        "listing:command", "Show the presets, the agents, the tasks and the studies.", "--json"
    ),
    "train": _Entry(
        "train:command",
        "Train an agent with PPO, against others or in self-play.",
        "--opponents self --opponents counter --out runs/mine",
    ),
    "iterate": _Entry(
        "iterate:command",
        "Make a network for expert and master.",
        "--face-down 2 --start classic --out mine.npz",
    ),
    "dataset": _Entry(
        "dataset:command",
        "Write an agent's games as a Minari dataset.",
        "counter --preset mini --games 100",
    ),
    "solve": _Entry(
        "solve:command",
        "Solve a small deck exactly, or show one deal's winning line.",
        '--ranks 3 --suits 2 --deal "A K Q / K Q A"',
    ),
    "census": _Entry(
        "census:command",
        "Count wins and endless games over every deal of a small deck.",
        "latest_first --ranks 3 --suits 4 --face-down 0",
    ),
    "exploit": _Entry(
        "exploit:command",
        "Find out how much can be won from an agent, at least.",
        "trained --games 1000 --out runs/exploiter",
    ),
    "run": _Entry(
        "run:command",
        "Run an experiment from a config.",
        "deck_size --out runs/deck_size --set games=300",
    ),
    "report": _Entry("run:report_command", "Draw a run's report again.", "runs/deck_size"),
    "play": _Entry(
        "play:command",
        "Play in the terminal, one key for each decision.",
        "--preset mini --against exact",
    ),
    "replay": _Entry(
        "replay:command",
        "Tell a saved game battle by battle, or make a GIF of it.",
        "game.json --gif game.gif",
    ),
    "casino": _Entry(
        "casino:command",
        "Show Casino War's exact and simulated house edges, or play it.",
        "--decks 6",
    ),
    "compile": _Entry(
        "compile:command",
        "Fill the cache of compiled code, so that no later run waits.",
        "--workers 4",
    ),
    "benchmark": _Entry(
        "benchmark:command", "Measure speed and memory beside peers, in one run.", "simulate envs"
    ),
}


class _LazyCommands(Mapping[str, Any]):
    """The click commands by name. Looking one up imports its module."""

    def __getitem__(self, name: str) -> Any:
        entry = COMMANDS[name]
        function = endings.guard(pkgutil.resolve_name(f"{__name__}.{entry.function}"))
        single = typer.Typer(add_completion=False, rich_markup_mode=None)
        single.command(name, epilog=f"\b\nExample: war {name} {entry.example}")(function)
        return typer.main.get_command(single)

    def __iter__(self) -> Iterator[str]:
        return iter(COMMANDS)

    def __len__(self) -> int:
        return len(COMMANDS)


class _LazyGroup(typer.core.TyperGroup):
    def __init__(self, **settings: Any) -> None:
        settings["commands"] = _LazyCommands()
        super().__init__(**settings)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, entry.summary) for name, entry in COMMANDS.items()])


app = typer.Typer(
    cls=_LazyGroup,
    help="The card game War, for reinforcement learning and game theory.",
    epilog="Example: war compare counter random --games 10000",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"war-env {war_env.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: bool = typer.Option(
        False, "--version", callback=_print_version, help="Show the version."
    ),
) -> None:
    pass


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for users' names in an ASCII locale
    with endings.in_one_line():
        app(prog_name="war")
