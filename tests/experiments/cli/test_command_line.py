import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pexpect
import pytest
from typer.testing import CliRunner

from tests.support import WAR, war, war_json
from war_env.experiments.cli import COMMANDS, app


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_an_example_whose_options_exist(command):
    shown = CliRunner().invoke(app, [command, "--help"]).output
    described, _, example = shown.partition(f"Example: war {command} ")
    assert example.strip()
    assert all(word in described for word in shlex.split(example) if word.startswith("--"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("compare countr", "Did you mean 'counter'"),
        ("compare missing:Agent", "No module named 'missing'"),
        ("compare --games many", "not a whole number"),
        ("compare --index 3", "--index needs --save-replay"),
        ("simulate --players 9", "players must be"),
        ("simulate --deal nowhere.txt", "nowhere.txt: No such file"),
        ("list --presets", "No such option"),
        ("train --preset bettelmann", "no decisions"),
        ("solve --preset classic", "would need"),
        ("run nothing.toml", "there is no file"),
        ("report .", "no run folder"),
        ("play --seat 2", "seat must be"),
        ("replay .", "Is a directory"),
        ("casino --decks 0", "decks must be"),
        ("benchmark simulat", "Did you mean 'simulate'"),
    ],
)
def test_a_failure_names_its_cause_and_exits_non_zero(arguments, message):
    done = war(*arguments.split(), check=False)
    assert (done.returncode != 0, done.stdout) == (True, "")
    assert message in done.stderr
    assert not os.listdir()


def test_list_names_presets_agents_and_studies():
    shown = war_json("list")
    assert shown["presets"]["tod_und_leben"]["id"] == "war/TodUndLeben-v0"
    assert "search" in shown["agents"]
    assert {"deck_size", "tournament", "baselines_cards"} <= shown["studies"].keys()


def test_a_reader_that_leaves_early_causes_no_noise():
    with subprocess.Popen(
        [*WAR, "list"], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        process.stdout.close()
        assert process.stderr.read() == b""


def test_an_ascii_locale_gets_escapes_and_no_error(tmp_path):
    (tmp_path / "mine.toml").write_text('title = "Zoë"', "utf-8")
    shown = war("run", "mine.toml", "--dry-run", variables={"PYTHONIOENCODING": "ascii"}).stdout
    assert shown.startswith("Zo\\xeb")


def in_terminal(*arguments, **variables):
    environment = os.environ | {"TERM": "xterm", **variables}
    return pexpect.spawn(WAR[0], [*WAR[1:], *arguments], env=environment, timeout=240)


def test_styles_are_for_terminals_that_want_them():
    assert b"\x1b[" in in_terminal("list", NO_COLOR="").read()
    assert b"\x1b[" not in in_terminal("list", NO_COLOR="1").read()
    assert "\x1b[" not in war("list").stdout


def test_a_long_run_shows_a_bar_and_ends_on_ctrl_c():
    terminal = in_terminal("simulate", "--games", "1e11")
    terminal.expect("games .*%")
    terminal.kill(signal.SIGINT)
    assert b"Traceback" not in terminal.read()
    assert terminal.wait() == 130


def test_ctrl_c_does_not_wait_for_the_compiler(tmp_path, monkeypatch):
    monkeypatch.setenv("WAR_ENV_CACHE", str(tmp_path))
    terminal = in_terminal("simulate", "--games", "1e11", "--threads", "2")
    terminal.expect("compiling")
    terminal.kill(signal.SIGINT)
    assert b"Traceback" not in terminal.read()
    assert terminal.wait() == 130
    assert not list(tmp_path.rglob("*play_series*"))


def test_a_benchmark_reports_ratios_beside_their_targets():
    figures = war_json("benchmark", "envs")
    assert [figure["at_least"] for figure in figures] == [14, 1, 1]
    assert all(figure["met"] == (figure["value"] >= figure["at_least"]) for figure in figures)


@pytest.mark.parametrize(
    ("fault", "named"),
    [
        ("raise EOFError('no weights')", "EOFError: no weights"),
        ("raise SystemExit", "SystemExit"),
        ("raise BrokenPipeError(32, 'Broken pipe')", "BrokenPipeError"),
        ("raise ValueError('two\\nlines \\x1b[2J')", "ValueError: two lines"),
    ],
)
def test_an_error_in_an_agent_is_one_line_with_its_place(tmp_path, fault, named):
    (tmp_path / "mine.py").write_text(f"class A:\n    def act(self, seen, masks):\n        {fault}")
    done = war("compare", "mine:A", "random", "--games", 10, check=False)
    error = done.stderr.splitlines()[-1]
    assert done.returncode == 1
    assert error.startswith(f"error: {named}")
    assert "mine.py, line 3" in error
    assert "\x1b" not in done.stderr


@pytest.mark.parametrize("command", [WAR, [str(Path(sys.executable).with_name("war"))]])
def test_ctrl_c_during_start_up_is_quiet(tmp_path, command):
    (tmp_path / "gymnasium.py").write_text("import signal\nsignal.raise_signal(signal.SIGINT)")
    done = subprocess.run(
        [*command, "list"],
        capture_output=True,
        env=os.environ | {"PYTHONPATH": str(tmp_path)},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert (done.returncode, done.stderr) == (130, b"")
