"""Help and refusals come without the engine. New commands and kinds are held to this too."""

import inspect
import json
import pkgutil
from pathlib import Path

import pytest

from tests.support import python, war
from war_env.experiments.cli import COMMANDS
from war_env.experiments.runs.kinds.registry import KINDS

# All in one process: the first line that imports numba is named, and so is each one after it.
RUN_LINES = """
import contextlib, io, json, sys
from war_env.experiments.cli import main

endings = []
for line in {lines!r}:
    sys.argv, said = ["war", *line.split()], io.StringIO()
    try:
        with contextlib.redirect_stdout(said), contextlib.redirect_stderr(said):
            main()
    except SystemExit as ending:
        endings.append([line, f"{{said.getvalue()}}{{ending.code}}", "numba" in sys.modules])
print(json.dumps(endings))
"""


def check_quick(expected):
    endings = json.loads(python(RUN_LINES.format(lines=list(expected))))
    assert [line for line, _, _ in endings] == list(expected)
    for line, said, has_numba in endings:
        assert expected[line] in said
        assert not has_numba, f"war {line}: import the engine inside the function that needs it"


def test_help_and_bad_flags_import_no_numba():
    check_quick(
        {"": "Commands:", "--version": "war-env 0.", "comapre": "No such command"}
        | {f"{command} --help": f"Example: war {command}" for command in COMMANDS}
        | {f"{command} --nonsense": "No such option" for command in COMMANDS}
        | {
            "compare --games many": "not a whole number",
            "compare --preset clasic": "Did you mean 'classic'",
            "simulate --players 9": "players must be",
            "train --view blind": "unknown view",
            "play --seat 2": "seat must be",
            "evaluate random --task crds": "Did you mean 'cards'",
            "compile --workers 0": "workers must be",
            "list": "Presets",
        }
    )


def test_errors_in_a_config_import_no_numba():
    configs = {
        "games = ": "not valid TOML",
        "games = 0": "games: Input should be greater",
        'kind = "race"': "unknown kind",
        'agents = ["countr"]': "Did you mean 'counter'",
        "[rules]\nplayers = 9": "players must be",
        "[sweep]\nface_dwn = [1]": "Did you mean 'face_down'",
        'kind = "training"\n[training]\nreward = "gold"': "unknown reward",
        'task = "cards"\ngames = 10': "a task is frozen",
        "[ranges]\ngamma = {low = 1, high = 0}": "low must be below high",
    } | {f'kind = "{kind}"\ngmes = 1': "Did you mean 'games'" for kind in KINDS}
    expected = {"run nothing.toml": "there is no file", "run deck_size --set games=0": "games:"}
    for number, (text, message) in enumerate(configs.items()):
        Path(f"{number}.toml").write_text(text)
        expected |= {f"run {number}.toml": message, f"run {number}.toml --dry-run": message}
    check_quick(expected)


def test_work_does_import_numba():
    with pytest.raises(AssertionError, match="import the engine inside"):
        check_quick({"run deck_size --dry-run": "shards"})


def test_the_list_of_commands_imports_none_of_them():
    done = war("--help", variables={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert imported & {"typer", "numba", "gymnasium", "pydantic"} == {"typer"}
    listed = done.stdout.partition("Commands:\n")[2].partition("\n\n")[0]
    assert [line.split()[0] for line in listed.splitlines()] == list(COMMANDS)


def test_no_command_needs_numpy_to_show_its_help():
    code = """
import sys
sys.argv = ["war", "--help"]
import typer.main
from war_env.experiments.cli import app
print(len(dict(typer.main.get_command(app).commands)), "numpy" in sys.modules)
"""
    assert python(code).split() == [str(len(COMMANDS)), "False"]


@pytest.mark.parametrize(
    ("command", "function"),
    [
        ("dataset", "war_env.experiments:write_dataset"),
        ("evaluate", "war_env.experiments:evaluate"),
        ("iterate", "war_env.agents:iterate"),
    ],
)
def test_a_command_that_cannot_import_its_function_has_the_same_defaults(command, function):
    def defaults(name):
        found = inspect.signature(pkgutil.resolve_name(name)).parameters
        return {key: own.default for key, own in found.items() if own.default is not own.empty}

    ours, theirs = defaults(f"war_env.experiments.cli.{command}:command"), defaults(function)
    shared = [key for key in ours if key in theirs and ours[key] is not None]
    assert len(shared) >= 3
    assert [ours[key] for key in shared] == [theirs[key] for key in shared]
