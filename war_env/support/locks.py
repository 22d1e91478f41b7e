"""One process at a time in a folder, on any file system."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import filelock

_NATIVE, _SOFT = LOCK_FILES = ".war-env.lock", ".war-env.pid"
_WAIT = 0.2  # seconds; some versions of filelock take a killed holder's lock only on a second try


@contextlib.contextmanager
def held(folder: Path, busy_message: str) -> Iterator[None]:
    """Hold a folder that exists, or raise a ValueError if another process does.

    The lock is the operating system's, so it ends with the process, however that ends. No file
    stays behind, except after a kill.
    """
    # Before filelock 4.1, its own fallback lets a second process in.
    lock: filelock.BaseFileLock = filelock.FileLock(
        folder / _NATIVE, timeout=_WAIT, fallback_to_soft=False
    )
    try:
        try:
            lock.acquire()
        except filelock.Timeout:
            raise
        except (OSError, NotImplementedError):
            # Some network file systems have no `flock`. There a file names the holder's process.
            (folder / _NATIVE).unlink(missing_ok=True)
            lock = filelock.SoftFileLock(folder / _SOFT, timeout=_WAIT)
            busy_message += f"; if that has ended on another machine, delete {folder / _SOFT}"
            lock.acquire()
    except filelock.Timeout:
        raise ValueError(busy_message) from None
    try:
        yield
    finally:
        if not isinstance(lock, filelock.SoftFileLock):
            with contextlib.suppress(OSError):  # Windows deletes it on release
                (folder / _NATIVE).unlink()
        lock.release()
