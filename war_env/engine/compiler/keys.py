"""Cache keys for compiled code and solved decks: a hash of the folders that they come from."""

import hashlib
import sys
from functools import cache
from pathlib import Path

import llvmlite
import numba
import numpy as np
from numba.extending import is_jitted

from war_env.engine.compiler.target import LIKE_AVX512

_ENGINE = Path(__file__).parents[1]
_PACKAGE = _ENGINE.parent
_SETTINGS = (
    *("BOUNDSCHECK", "OPT", "LOOP_VECTORIZE", "SLP_VECTORIZE", "DEBUGINFO_DEFAULT"),
    *("CPU_NAME", "CPU_FEATURES", "ENABLE_AVX"),
)


def sources_of(module: str) -> set[Path]:
    """Return the folders and files from which a module's kernels may take code and constants.

    They are the engine, its own folder, and those of the compiled functions that it imports.
    """
    sources = {_ENGINE, _PACKAGE / "ruleset.py", _PACKAGE / "choices.py"}
    folder = _file_of(module).parent
    if folder.is_relative_to(_ENGINE):
        return sources
    compiled = filter(is_jitted, vars(sys.modules[module]).values())
    imported_from = {function.py_func.__module__ for function in compiled} - {module}
    return sources.union([folder], *map(sources_of, imported_from))


@cache
def source_key(module: str, *also: str) -> str:
    """Hash a module's sources, `also` these folders of `war_env`, and the compiler's setup.

    Call it while the module is imported: later, the files may no longer be the code that runs.
    """
    settings = [LIKE_AVX512, *(getattr(numba.config, name, None) for name in _SETTINGS)]
    versions = [sys.version, numba.__version__, llvmlite.__version__, np.__version__]
    # The module's own file counts too, as it may have been edited since its folder was hashed.
    paths = [*sources_of(module), *(_PACKAGE / name for name in also), _file_of(module)]
    hashes = sorted(map(_hash, paths))
    return hashlib.sha256(repr([settings, versions, hashes]).encode()).hexdigest()[:24]


def _file_of(module: str) -> Path:
    return Path(str(sys.modules[module].__file__))


@cache
def _hash(path: Path) -> str:
    """Hash a file, or all modules under a folder. Editors' lock files are not modules."""
    files = [path] if path.is_file() else [f for f in path.rglob("*.py") if f.stem.isidentifier()]
    if not files:
        raise ImportError(f"war-env needs the source files in {path}, and cannot find them")
    sources = sorted((file.relative_to(path).as_posix(), file.read_bytes()) for file in files)
    digest = hashlib.sha256()
    for name, source in sources:
        digest.update(name.encode() + hashlib.sha256(source).digest())
    return digest.hexdigest()
