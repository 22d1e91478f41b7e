"""The caches of compiled code and solved tables, mostly tried on a tiny package of kernels."""

import ast
import contextlib
import errno
import importlib
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest

import war_env
from tests.support import python
from war_env.agents.solver import tables
from war_env.agents.solver.space import Space, covered, fresh_deal
from war_env.engine import compiler
from war_env.engine.compiler import keys
from war_env.engine.compiler.kernel_cache import compile_lock
from war_env.support import files

TINY = {
    "__init__.py": "",
    "top.py": """
from war_env.engine.compiler import kernel
from tiny.rules import (  # a comment (of sorts)
    helper as renamed,
)

@kernel
def answer(number):
    return renamed.add(number)
""",
    "rules/__init__.py": "",
    "rules/helper.py": """
from war_env.engine.compiler import inline
from .deep import STEP

@inline
def add(number):
    return number + STEP
""",
    "rules/deep/__init__.py": "import tiny.rules.deep.constants as c\nSTEP = c.STEP\n",
    "rules/deep/constants.py": "STEP = 1\n",
}
DAMAGE = {
    "empty": lambda data: b"",
    "cut short": lambda data: data[: len(data) // 2],
    "zeroed": lambda data: data[: len(data) // 2] + bytes(512) + data[len(data) // 2 + 512 :],
}
ASK = "from tiny.top import answer; print(answer(1), len(answer.stats.cache_hits))"

needs_jit = pytest.mark.skipif(not compiler.HAS_SIMD, reason="needs the JIT")


def forget_tiny():
    for name in [name for name in sys.modules if name.split(".")[0] == "tiny"]:
        del sys.modules[name]
    importlib.invalidate_caches()
    for remembered in (keys.source_key, keys._hash, files.cache_folder):
        remembered.cache_clear()


@pytest.fixture
def ask(tmp_path, monkeypatch):
    """The tiny kernel's answer as a new process would give it, and whether the cache had it."""
    for name, text in TINY.items():
        Path("tiny", name).parent.mkdir(parents=True, exist_ok=True)
        Path("tiny", name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setenv("WAR_ENV_CACHE", str(tmp_path / "cache"))

    def ask():
        forget_tiny()
        answer = importlib.import_module("tiny.top").answer
        return answer(1), bool(answer.stats.cache_hits)

    yield ask
    forget_tiny()


def damage(folder, how):
    (path,) = (path for path in Path(folder).rglob("*") if path.is_file())
    path.write_bytes(DAMAGE[how](path.read_bytes()))


def fill_the_disk(monkeypatch):
    def refuse(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", refuse)


@needs_jit
@pytest.mark.parametrize("how", DAMAGE)
def test_damaged_code_is_compiled_again(ask, how):
    assert [ask(), ask()] == [(2, False), (2, True)]
    damage("cache", how)
    assert [ask(), ask()] == [(2, False), (2, True)]


@needs_jit
def test_a_full_disk_costs_only_the_cache(ask, monkeypatch):
    fill_the_disk(monkeypatch)
    assert [ask(), ask()] == [(2, False), (2, False)]
    assert not list(Path("cache/kernels").iterdir())


@needs_jit
def test_a_cache_that_cannot_be_made_is_done_without(ask):
    Path("cache").write_text("a file in the way")
    assert [ask(), ask()] == [(2, False), (2, False)]


@needs_jit
def test_only_an_edit_under_a_kernels_folder_compiles_it_again(ask):
    ask()
    Path("unrelated.py").write_text("STEP = 3\n")
    Path("tiny/.#top.py").write_text("an editor's lock file")
    assert ask() == (2, True)
    Path("tiny/rules/deep/constants.py").write_text("STEP = 5\n")
    assert ask() == (6, False)


@needs_jit
def test_code_edited_after_its_import_is_not_stored_as_the_new_code(ask):
    forget_tiny()
    answer = importlib.import_module("tiny.top").answer
    Path("tiny/rules/deep/constants.py").write_text("STEP = 5\n")
    assert answer(1) == 2
    assert ask() == (6, False)


@needs_jit
def test_two_processes_fill_one_cache(ask):
    commands = [[sys.executable, "-c", ASK.replace("(1)", f"({one})")] for one in ("1", "1.5")]
    both = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for command in commands]
    assert [process.communicate()[0] for process in both] == ["2 0\n", "2.5 0\n"]
    assert ask() == (2, True)
    assert sys.modules["tiny.top"].answer(1.5) == 2.5
    assert len(sys.modules["tiny.top"].answer.stats.cache_hits) == 2


@needs_jit
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("cause", ["ENOSYS", "ENOLCK", "EOPNOTSUPP"])
def test_the_cache_works_without_flock_and_waits_for_no_stale_lock(ask, monkeypatch, cause):
    def refuse(*_):
        raise OSError(getattr(errno, cause), "this file system has no flock")

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", refuse)
    monkeypatch.setattr(time, "sleep", lambda _: pytest.fail("it waits for a lock"))
    assert [ask(), ask()] == [(2, False), (2, True)]
    (path,) = Path("cache/kernels").glob("*.nbc")
    path.rename(path.with_suffix(".lock"))
    assert [ask(), ask()] == [(2, False), (2, True)]


def names_that_reach_compiled_code(tree):
    """The names in a module's compiled functions, and in the constants at its top level."""
    compiled = [
        node
        for node in ast.walk(tree)
        if isinstance(node, ast.FunctionDef)
        and any(
            re.match(r"(kernel|shared|inner|inline)\b", ast.unparse(d)) for d in node.decorator_list
        )
    ]
    constants = [node for node in tree.body if isinstance(node, ast.Assign | ast.AnnAssign)]
    nodes = (node for root in compiled and compiled + constants for node in ast.walk(root))
    return {node.id for node in nodes if isinstance(node, ast.Name)}


@needs_jit
def test_kernels_take_code_and_constants_only_from_the_sources_in_their_cache_key():
    checked, unhashed = 0, []
    for package in ("war_env", "war_env.agents", "war_env.experiments"):
        folder = Path(importlib.import_module(package).__file__).parent
        for path in folder.rglob("*.py"):
            tree = ast.parse(path.read_bytes())
            if not (used := names_that_reach_compiled_code(tree)):
                continue
            module = ".".join([package, *path.relative_to(folder).with_suffix("").parts])
            sources = keys.sources_of(importlib.import_module(module).__name__)
            for node in ast.walk(tree):
                if isinstance(node, ast.ImportFrom) and node.module.startswith("war_env"):
                    origin = Path(importlib.util.find_spec(node.module).origin)
                    names = used & {alias.asname or alias.name for alias in node.names}
                    checked += len(names)
                    if names and not any(map(origin.is_relative_to, sources)):
                        unhashed.append((module, node.module, names))
    assert checked > 500
    assert unhashed == []


def test_the_cache_lies_where_the_system_keeps_caches(ask, monkeypatch):
    monkeypatch.delenv("WAR_ENV_CACHE")
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name, **_: Path.cwd() / name)
    forget_tiny()
    assert files.cache_folder() == Path.cwd() / "war-env"


@pytest.fixture
def solve(monkeypatch):
    """A tiny deck's scores, and whether the cache had them."""
    rules, built, build = covered(war_env.rules(ranks=4, suits=1)), [], tables.steps
    monkeypatch.setattr(tables, "steps", lambda *work: built.append(1) or build(*work))

    def solve():
        built.clear()
        solved = tables.solve_space(Space(rules, fresh_deal(rules)), Path("solved"))
        return solved.arrays["scores"], not built

    return solve


@pytest.mark.parametrize("how", DAMAGE)
def test_damaged_tables_are_solved_again(solve, how):
    scores, _ = solve()
    damage("solved", how)
    for expected in (False, True):
        again, was_cached = solve()
        assert np.array_equal(again, scores)
        assert was_cached == expected


def test_tables_of_other_code_are_not_used(solve, monkeypatch):
    solve()
    monkeypatch.setattr(tables, "_SOURCE_KEY", "edited")
    assert not solve()[1]


def test_a_full_disk_costs_only_the_tables_cache(solve, monkeypatch):
    fill_the_disk(monkeypatch)
    assert solve()[0].any()
    assert not list(Path("solved").iterdir())


CALLERS = """
from war_env.engine.compiler import kernel, shared

@shared
def doubled(number):
    return 2 * number

@kernel
def first(number):
    return doubled(number) + 1

@kernel
def second(number):
    return first(number) + doubled(number)
"""


@needs_jit
def test_kernels_share_code_that_is_compiled_once_in_whichever_process(ask):
    Path("tiny/calls.py").write_text(CALLERS)
    code = """from tiny.calls import *
print({}(5), *(len(own.stats.cache_misses) for own in (doubled, first, second)))"""
    assert python(code.format("first")) == "11 1 1 0\n"
    assert python(code.format("second")) == "21 0 0 1\n"
    (callee,) = Path("cache/kernels").glob("doubled*")
    callee.write_bytes(b"")
    assert python(code.format("second")) == "21 1 0 0\n"


@needs_jit
def test_a_process_waits_for_what_another_is_compiling_and_says_so(ask, capfd):
    ask()
    (path,) = Path("cache/kernels").iterdir()
    stored = path.read_bytes()
    path.unlink()
    as_ours = "tiny.top.answer.py_func.__module__ = 'war_env.tiny'"
    code = f"import tiny.top; {as_ours}; print(flush=True); {ASK}"
    with compile_lock(path):
        other = subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, text=True)
        other.stdout.readline()
        with pytest.raises(subprocess.TimeoutExpired):
            other.wait(2)
        path.write_bytes(stored)
    assert other.communicate()[0] == "2 1\n"
    assert "compiling" in capfd.readouterr().err


@needs_jit
def test_a_second_core_compiles_ahead_and_ends_with_its_parent(tmp_path):
    code = """if True:
        import os, pathlib, time, loky, psutil, war_env
        loky.cpu_count = lambda: 2
        from war_env.game.game import payoff_table
        payoff_table(2)
        while not list(pathlib.Path(os.environ["WAR_ENV_CACHE"]).rglob("counter_opening*.nbc")):
            time.sleep(0.05)
        (helper,) = psutil.Process().children()
        print(helper.pid, flush=True)
        os._exit(0)"""
    helper = int(python(code, WAR_ENV_CACHE=str(tmp_path)))
    with contextlib.suppress(psutil.NoSuchProcess):
        process = psutil.Process(helper)
        while process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.05)
    assert not list(tmp_path.rglob("play_on*.nbc"))


def test_a_second_core_leaves_its_standard_input_alone(tmp_path):
    """On Windows, a thread that reads it blocks the import of scipy, which numba imports."""
    code = """if True:
        import time
        from war_env.engine.compiler import second_core
        second_core.work([])
        time.sleep(0.2)
        print(input())"""
    command = [sys.executable, "-c", code, str(os.getpid())]
    variables = os.environ | {"WAR_ENV_CACHE": str(tmp_path)}
    done = subprocess.run(command, input="unread\n", capture_output=True, text=True, env=variables)
    assert done.stdout == "unread\n"
