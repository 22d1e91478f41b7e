"""The `war` command."""

import io
import os
import sys
import threading
import traceback
from collections.abc import Callable

import typer

import war_env
from war_env import checks
from war_env.experiments.cli import (
    benchmark,
    casino,
    compare,
    listing,
    play,
    replay,
    run,
    simulate,
    solve,
    train,
)

_INTERRUPTED = 130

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
    "solve": (solve.command, '--ranks 3 --suits 2 --deal "A K Q / K Q A"'),
    "run": (run.command, "deck_size --out runs/deck_size --set games=300"),
    "report": (run.report_command, "runs/deck_size"),
    "play": (play.command, "--preset mini --against exact"),
    "replay": (replay.command, "game.json --gif game.gif"),
    "casino": (casino.command, "--decks 6"),
    "benchmark": (benchmark.command, "simulate envs"),
}
for _name, (_command, _example) in _COMMANDS.items():
    app.command(_name, epilog=f"\b\nExample: war {_name} {_example}")(_command)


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


def _explain(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    if isinstance(error, ValueError | OSError | checks.MissingExtraError):
        return str(error)
    place = traceback.extract_tb(error.__traceback__)[-1]
    where = f"{place.filename}, line {place.lineno}; WAR_ENV_DEBUG=1 shows the traceback"
    return f"{type(error).__name__}: {error} ({where})"


def _exit_interrupted() -> None:
    """Python would wait for a thread that is still compiling, which can take many seconds."""
    impatience = threading.Timer(0.3, os._exit, [_INTERRUPTED])
    impatience.daemon = True
    impatience.start()
    sys.exit(_INTERRUPTED)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for users' names in an ASCII locale
    try:
        try:
            app(prog_name="war")
        finally:
            sys.stdout.flush()
    except BrokenPipeError:
        # The reader has gone, as `head` does. Python would complain again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except KeyboardInterrupt:
        _exit_interrupted()
    except SystemExit as ending:
        if ending.code == _INTERRUPTED:  # typer has caught the interrupt
            _exit_interrupted()
        raise
    except Exception as error:
        if os.environ.get("WAR_ENV_DEBUG"):
            raise
        sys.exit(f"error: {_explain(error)}")
