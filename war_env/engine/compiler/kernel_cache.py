"""The cache of compiled code on disk. Files are checksummed, and a failed save is no error."""

import contextlib
import hashlib
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from war_env.engine.compiler.keys import source_key
from war_env.support import files

_CHECKSUM_SIZE = hashlib.sha256().digest_size
_TIMEOUT = 60  # seconds; a process that holds a lock for longer may be suspended

failed_saves: list[OSError] = []  # in this process, for `war compile` to report


class KernelCache:
    """One kernel's files: one for each `variant`, such as the types of its arguments.

    There is no index and files are written atomically, so reading needs no lock.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self.folder = files.cache_folder() / "kernels"
        self._name = function.__name__
        self._key = f"{function.__module__} {function.__qualname__} "
        self._key += source_key(function.__module__)

    def path(self, variant: str) -> Path:
        digest = hashlib.sha256(f"{self._key} {variant}".encode()).hexdigest()
        return self.folder / f"{self._name}-{digest[:32]}.nbc"

    def load(self, variant: str) -> bytes | None:
        """Return what was saved, or None if the file is missing or fails its checksum."""
        path = self.path(variant)
        with contextlib.suppress(OSError):
            stored = path.read_bytes()
            checksum, data = stored[:_CHECKSUM_SIZE], stored[_CHECKSUM_SIZE:]
            if checksum == _checksum(path, data):
                return data
        return None

    def save(self, variant: str, data: bytes) -> None:
        path = self.path(variant)
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            with files.atomic(path) as file:
                file.write(_checksum(path, data) + data)
        except OSError as error:
            failed_saves.append(OSError(error.errno, error.strerror))


@contextlib.contextmanager
def compile_lock(path: Path, timeout: float = _TIMEOUT) -> Iterator[bool]:
    """Lock a file while it is compiled, so that other processes wait and do not repeat the work.

    Yields whether the lock was acquired. The caller goes ahead either way.
    """
    import filelock  # which is slow to import

    # Where there is no flock, a marker file would outlive a killed process and hold up all others.
    lock = filelock.FileLock(path.with_suffix(".lock"), timeout=timeout, fallback_to_soft=False)
    with contextlib.suppress(OSError):  # a timeout is one of these
        lock.acquire()
    try:
        yield lock.is_locked
    finally:
        if lock.is_locked:
            with contextlib.suppress(OSError):
                os.unlink(lock.lock_file)  # at worst, two then make the same file
            lock.release()


def _checksum(path: Path, data: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + data).digest()
