"""Compiled code on disk. It is checked before use, and nothing fails for want of it."""

import contextlib
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from war_env.engine.compiler.keys import source_key
from war_env.support import files

_CHECKSUM_SIZE = hashlib.sha256().digest_size


class Shelf:
    """One kernel's files: one for each `variant`, such as the types of its arguments.

    There is no index, and a file appears whole, so processes need no lock between them.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self.folder = files.cache_folder() / "kernels"
        self._name = function.__name__
        self._key = f"{function.__module__} {function.__qualname__} "
        self._key += source_key(function.__module__)

    def _path(self, variant: str) -> Path:
        digest = hashlib.sha256(f"{self._key} {variant}".encode()).hexdigest()
        return self.folder / f"{self._name}-{digest[:32]}.nbc"

    def load(self, variant: str) -> bytes | None:
        """What was saved; None if it is missing, damaged, or another file under this name."""
        path = self._path(variant)
        with contextlib.suppress(OSError):
            stored = path.read_bytes()
            checksum, data = stored[:_CHECKSUM_SIZE], stored[_CHECKSUM_SIZE:]
            if checksum == _checksum(path, data):
                return data
        return None

    def save(self, variant: str, data: bytes) -> None:
        path = self._path(variant)
        with contextlib.suppress(OSError):
            self.folder.mkdir(parents=True, exist_ok=True)
            with files.atomic(path) as file:
                file.write(_checksum(path, data) + data)


def _checksum(path: Path, data: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + data).digest()
