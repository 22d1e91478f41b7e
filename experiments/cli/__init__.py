"""The `war` command."""

import io
import sys
from collections.abc import Callable

import typer

import war_env
from war_env.experiments.cli import (
    benchmark,
    casino,
    compare,
    dataset,
    endings,
    listing,
    play,
    replay,
    run,
    simulate,
    solve,
    train,
)

app = typer.Typer(
    help="The card game War, for reinforcement learning and game theory.",
    epilog="Example: war compare counter random --games 10000",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
_COMMANDS: dict[str, tuple[Callable[..., None], str]] = {
    "compare": (compare.command, "counter search:rollouts=4 --preset peace --games 500"),
    "simulate": (simulate.command, "high_first low_first --face-down 3 --games 100000"),
    "list": (listing.command, "--json"),
    "train": (train.command, "--opponents self --opponents counter --out runs/mine"),
    "dataset": (dataset.command, "counter --preset mini --games 100"),
    "solve": (solve.command, '--ranks 3 --suits 2 --deal "A K Q / K Q A"'),
    "run": (run.command, "deck_size --out runs/deck_size --set games=300"),
    "report": (run.report_command, "runs/deck_size"),
    "play": (play.command, "--preset mini --against exact"),
    "replay": (replay.command, "game.json --gif game.gif"),
    "casino": (casino.command, "--decks 6"),
    "benchmark": (benchmark.command, "simulate envs"),
}
for _name, (_command, _example) in _COMMANDS.items():
    app.command(_name, epilog=f"\b\nExample: war {_name} {_example}")(endings.own(_command))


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
