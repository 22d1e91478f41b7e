"""`war compile`"""

import errno
import os
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.support import python, war
from war_env.engine.compiler import kernel, kernel_cache
from war_env.experiments.runs import compiling
from war_env.support import files

UNUSED_AND_UNCACHED_KERNELS = """if True:
    import gc, importlib, pkgutil, sys
    from war_env.engine import compiler
    from war_env.experiments.runs.compiling import PARTS

    for part in PARTS.values():
        part()
    import war_env
    of_agents = (f"agents.{name}" for name in ("solver", "solver.tree", "search", "readers"))
    for package in ("engine.drivers", *of_agents, "experiments.evaluation.measures"):
        path = importlib.import_module(f"war_env.{package}").__path__
        for module in pkgutil.iter_modules(path, f"war_env.{package}."):
            if compiler.HAS_AVX2 or not module.name.endswith(".runs"):
                importlib.import_module(module.name)
    kernels = [own for own in gc.get_objects() if type(own).__name__ == "Kernel"]
    print(len(kernels))
    print(*(own.__name__ for own in kernels if not own.overloads))
    print(*(own.__name__ for own in kernels if own.stats.cache_misses))"""


def test_war_compile_caches_every_kernel_and_names_the_cache():
    assert war("compile").stdout == f"All is compiled, in {files.cache_folder()}\n"
    count, unused, uncached = python(UNUSED_AND_UNCACHED_KERNELS).splitlines()
    assert int(count) > 50
    assert (unused, uncached) == ("", "")


def one():
    return 1


@pytest.fixture
def in_this_process(monkeypatch, tmp_path):
    """`compile_all` with a thread for its workers, and one tiny kernel to compile."""
    monkeypatch.setattr(compiling, "PARTS", {"one": lambda: kernel(one)()})
    monkeypatch.setattr(compiling, "worker_pool", lambda *_: ThreadPoolExecutor(1))
    monkeypatch.setattr(files, "cache_folder", lambda: tmp_path)
    monkeypatch.setattr(kernel_cache, "failed_saves", [], raising=False)


def test_war_compile_fails_if_the_disk_fills_up(in_this_process, monkeypatch):
    def refuse(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", refuse)
    with pytest.raises(OSError, match=r"cannot write to the cache .*: No space left on device"):
        compiling.compile_all()


def test_war_compile_fails_if_each_process_has_its_own_cache(in_this_process, monkeypatch):
    monkeypatch.setattr(files, "cache_folder", lambda: Path(tempfile.mkdtemp(dir=".")))
    with pytest.raises(OSError, match="lasts only as long as this process"):
        compiling.compile_all()


def test_war_compile_is_refused_with_the_jit_off():
    done = war("compile", check=False, variables={"NUMBA_DISABLE_JIT": "1"})
    assert done.returncode
    assert done.stderr.startswith("error: nothing is compiled while NUMBA_DISABLE_JIT is set")


def test_a_cache_that_cannot_be_written_is_refused(tmp_path):
    (tmp_path / "file").touch()
    done = war("compile", check=False, variables={"WAR_ENV_CACHE": str(tmp_path / "file")})
    assert done.returncode
    assert done.stderr.startswith("error: cannot write to the cache")
