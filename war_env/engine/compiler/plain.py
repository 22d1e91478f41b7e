"""The back end for any version of numba. It uses only what numba documents, and is slower."""

import atexit
import contextlib
import os
import pickle
import shutil
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.extending import register_jitable

from war_env.engine.compiler.notice import announce_compiling
from war_env.engine.compiler.shelf import Shelf

HAS_LANES = False
widen, unsigned, stack_array = np.int64, np.uint64, np.empty

_VARIANT = "numba's own files"
_ROOM_NEEDED = 1 << 27  # bytes; many times what all kernels take


@cache
def _workshop() -> Path:
    """A folder of this process, which goes when the process ends."""
    folder, owner = tempfile.mkdtemp(prefix="war-env-"), os.getpid()

    def remove() -> None:
        if os.getpid() == owner:  # and not a forked child
            shutil.rmtree(folder, ignore_errors=True)

    atexit.register(remove)
    return Path(folder)


def _lend_files(shelf: Shelf) -> Path:
    """numba trusts its cache and fails if it cannot write there, so it gets a checked copy.

    What it has added goes back on the shelf when the process ends.
    """
    if shutil.disk_usage(_workshop()).free < _ROOM_NEEDED:
        raise OSError("no room for numba's cache")
    folder, stored = Path(tempfile.mkdtemp(dir=_workshop())), shelf.load(_VARIANT)
    lent = pickle.loads(stored) if stored else {}
    for name, data in lent.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)

    def take_back() -> None:
        with contextlib.suppress(OSError):
            paths = (path for path in folder.rglob("*") if path.is_file())
            found = {str(path.relative_to(folder)): path.read_bytes() for path in paths}
            if found and found != lent:
                shelf.save(_VARIANT, pickle.dumps(found))

    atexit.register(take_back)
    return folder


def kernel(function: Callable[..., Any], long_loops: bool) -> Any:
    options, users_folder = {"nogil": True, "error_model": "numpy"}, numba.config.CACHE_DIR
    try:
        numba.config.CACHE_DIR = str(_lend_files(Shelf(function)))
        return numba.njit(cache=True, **options)(function)
    except OSError:
        return numba.njit(**options)(function)
    finally:
        numba.config.CACHE_DIR = users_folder


def inner(function: Callable[..., Any], merged: bool) -> Any:
    return register_jitable(error_model="numpy", forceinline=merged)(function)


def unchecked(compiled: Any) -> Any:
    return compiled


def shared(function: Callable[..., Any], long_loops: bool) -> Any:
    return inner(function, merged=False)


@register_jitable
def count_bits(bits: int) -> int:
    count = 0
    while bits:
        bits &= bits - 1
        count += 1
    return count


@register_jitable
def lowest_bit(bits: int) -> int:
    return int(count_bits((bits & -bits) - 1))


announce_compiling()
