"""Compiled code on disk. It is checked before use, and nothing fails for want of it."""

import contextlib
import hashlib
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from war_env.engine.compiler.keys import source_key
from war_env.support import files

_CHECKSUM_SIZE = hashlib.sha256().digest_size
_PATIENCE = 60  # seconds; whoever has a claim for longer may be stopped

failed_saves: list[OSError] = []  # of this process, for whoever has to know that all is cached


class Shelf:
    """One kernel's files: one for each `variant`, such as the types of its arguments.

    There is no index, and a file appears whole, so processes are safe without a lock.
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
        """What was saved; None if it is missing, damaged, or another file under this name."""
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
def claimed(path: Path, patience: float = _PATIENCE) -> Iterator[bool]:
    """Held while a file is made, so that other processes wait for it and do not make it too.

    Gives whether the claim was had. Without, the file is made all the same.
    """
    import filelock  # which is slow to import

    # Where there is no flock, a marker file would outlive a killed process and hold up all others.
    lock = filelock.FileLock(path.with_suffix(".lock"), timeout=patience, fallback_to_soft=False)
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
