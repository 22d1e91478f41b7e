"""Output folders that belong to one job, and to one process at a time."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path

import filelock

_LOCK = ".lock"


@contextlib.contextmanager
def claim(folder: Path, marker: str, is_mine: Callable[[Path], bool]) -> Iterator[None]:
    """Hold a folder that is new, empty, or has a `marker` file for which `is_mine` holds.

    The lock is the operating system's, so it ends with the process, however that ends.
    """

    def check() -> None:
        if (folder / marker).is_file():
            if not is_mine(folder / marker):
                raise ValueError(f"{folder} holds a run with other settings; choose another --out")
        elif folder.exists() and any(not _is_ours(path) for path in folder.iterdir()):
            raise ValueError(f"{folder} is not empty; choose another --out")

    check()
    folder.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(folder / _LOCK, timeout=0)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise ValueError(f"a run is in progress in {folder}") from None
    try:
        check()  # again, as another process may have begun and ended in between
        for draft in folder.rglob(".*.part"):
            draft.unlink()
        yield
    finally:
        lock.release()


def _is_ours(path: Path) -> bool:
    return path.name == _LOCK or path.match(".*.part")
