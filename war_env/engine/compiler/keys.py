"""The keys of cached work: a hash of all the code that it can depend on."""

import hashlib
import importlib.util
import re
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import llvmlite
import numba
import numpy as np

from war_env.engine.compiler.target import LIKE_AVX512

_PACKAGE = __name__.partition(".")[0]
_SETTINGS = (
    *("BOUNDSCHECK", "OPT", "LOOP_VECTORIZE", "SLP_VECTORIZE", "DEBUGINFO_DEFAULT"),
    *("CPU_NAME", "CPU_FEATURES", "ENABLE_AVX"),
)
# Parsing the files would take twenty times as long, at every import.
_IMPORT = re.compile(
    r"^[ \t]*(?:from +([\w.]+) +)?import +(\([^)]*\)|(?:.*\\\r?\n)*.*)", re.MULTILINE
)


@cache
def source_key(module: str) -> str:
    """A hash of a module, of all that it imports from this project, and of the compiler's setup.

    Ask as the module is imported: later on, the files may no longer be the code that runs.
    """
    settings = [LIKE_AVX512, *(getattr(numba.config, name, None) for name in _SETTINGS)]
    versions = [sys.version, numba.__version__, llvmlite.__version__, np.__version__]
    hashes = [(name, _read(name)[0]) for name in sorted(imported_by(module))]
    return hashlib.sha256(repr([settings, versions, hashes]).encode()).hexdigest()[:24]


def imported_by(module: str) -> set[str]:
    """A module and, at any depth, those of its own package and of ours that it takes names from."""
    found, waiting = set(), [module]
    while waiting:
        if (name := waiting.pop()) not in found:
            found.add(name)
            waiting += _read(name)[1]
    return found


@cache
def _read(module: str) -> tuple[str, tuple[str, ...]]:
    """A module's hash, and what it imports itself."""
    path = _find(module)
    if path is None:
        raise ImportError(f"war-env needs the source file of {module}, and cannot find it")
    source = path.read_bytes()
    package = module if path.stem == "__init__" else module.rpartition(".")[0]
    imports = _imports(source.decode(errors="replace"), package, module.partition(".")[0])
    return hashlib.sha256(source).hexdigest(), tuple(name for name in imports if _find(name))


def _imports(source: str, package: str, own: str) -> Iterator[str]:
    for origin, listed in _IMPORT.findall(re.sub("#.*", "", source)):
        if origin.startswith("."):
            origin = importlib.util.resolve_name(origin, package)
        for name in re.findall(r"([\w.*]+)(?:\s+as\s+\w+)?", listed):
            path = f"{origin}.{name}" if origin else name
            if path.partition(".")[0] in (own, _PACKAGE):
                yield path
                # Our top package imports everything, and lends nothing to its own modules.
                if origin and not (origin == _PACKAGE and _find(path)):
                    yield origin


@cache
def _find(module: str) -> Path | None:
    """A module's file. Nothing is imported to find it."""
    if file := getattr(sys.modules.get(module), "__file__", None):
        return Path(file)
    parent, _, name = module.rpartition(".")
    outer = _find(parent) if parent else None
    if outer is None or outer.stem != "__init__":
        return None
    folders = getattr(sys.modules.get(parent), "__path__", [outer.parent])
    ends = (f"{name}/__init__.py", f"{name}.py")
    paths = (Path(folder, end) for folder in folders for end in ends)
    return next((path for path in paths if path.is_file()), None)
