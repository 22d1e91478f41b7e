"""Reading users' files within limits, and writing our own whole or not at all."""

import codecs
import contextlib
import hashlib
import json
import os
import tempfile
import uuid
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import IO, Any

import numpy as np
import platformdirs
from numpy.typing import NDArray

PathLike = str | os.PathLike[str]


@contextlib.contextmanager
def atomic(path: PathLike) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` only once all of it is on disk."""
    target = Path(path)
    draft = target.with_name(f".{target.name}.{uuid.uuid4().hex[:8]}.part")
    try:
        with open(draft, "xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(target)) from None
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def require_replaceable(path: PathLike, kind: str) -> None:
    """Refuse to write where any file is but one of ours, whose first bytes name its `kind`."""
    target = Path(path)
    if target.is_dir() or not target.parent.is_dir():
        raise ValueError(f"cannot write {path}: it must be a file in a folder that exists")
    if target.exists():
        with open(target, "rb") as file:
            if f'"{kind}"'.encode() not in file.read(1024):
                raise ValueError(f"{path} exists and is no {kind}, so it is left alone")


def write_text(path: PathLike, text: str) -> None:
    with atomic(path) as file:
        file.write(text.encode())


def write_json(path: PathLike, data: object) -> None:
    write_text(path, json.dumps(data, indent=2) + "\n")


def append_json_lines(path: Path, pairs: Sequence[object]) -> None:
    """Append JSON lines. Each starts with a line break, so that a torn one spoils no other."""
    if pairs:
        with open(path, "ab") as file:
            file.write("".join(f"\n{json.dumps(pair)}" for pair in pairs).encode())


def read_json_lines(path: Path) -> list[tuple[str, Any]]:
    """Read the pairs that `append_json_lines` has written, and skip any torn ones."""
    pairs = []
    for line in path.read_bytes().splitlines() if path.is_file() else ():
        with contextlib.suppress(ValueError, TypeError):
            name, value = json.loads(line)
            pairs.append((str(name), value and str(value)))
    return pairs


def checksum(source: Path | bytes) -> str:
    """The SHA-256 of a file, or of bytes."""
    if isinstance(source, bytes):
        return hashlib.sha256(source).hexdigest()
    with open(source, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_bytes(path: PathLike, limit: int) -> bytes:
    with open(path, "rb") as file:
        data = file.read(limit + 1)
    if len(data) > limit:
        raise ValueError(f"{path} is larger than the limit of {limit:,} bytes")
    return data


def read_text(path: PathLike, limit: int) -> str:
    """A text file as editors save it: UTF-8, UTF-16 or Windows-1252, with any line ends."""
    data = read_bytes(path, limit)
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encodings = ["utf-16"]
    elif b"\0" in data[:2]:
        encodings = ["utf-16-be" if data[0] == 0 else "utf-16-le"]
    else:
        encodings = ["utf-8-sig", "cp1252"]
    for encoding in encodings:
        with contextlib.suppress(UnicodeDecodeError):
            text = data.decode(encoding)
            if "\0" not in text:
                return text.replace("\r\n", "\n").replace("\r", "\n")
    raise ValueError(f"{path} is not a text file; save it as UTF-8")


def write_arrays(path: PathLike, arrays: Mapping[str, Any]) -> None:
    with atomic(path) as file:
        np.savez(file, **arrays)


def read_arrays(path: PathLike, limit: int) -> dict[str, NDArray[Any]]:
    """The arrays of an .npz file, checked against their checksums. No code is ever run."""
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) <= limit:
                return {
                    name.removesuffix(".npy"): _read_array(archive, name)
                    for name in archive.namelist()
                }
    except FileNotFoundError:
        raise
    # What zipfile, zlib and numpy raise on damaged bytes is an open-ended list.
    except Exception as error:
        raise ValueError(f"{path} is damaged or cut short ({error})") from None
    raise ValueError(f"{path} is larger than the limit of {limit:,} bytes")


def _read_array(archive: zipfile.ZipFile, name: str) -> NDArray[Any]:
    with archive.open(name) as member:
        array: NDArray[Any] = np.lib.format.read_array(member, allow_pickle=False)
        if member.read(1):  # the checksum is only tested at the end
            raise ValueError(f"{name} is longer than its header says")
    return array


def check_format(source: object, found: object, known: int) -> None:
    """Refuse stored data whose format version is missing or from a later release."""
    if type(found) is not int or found < 1:
        raise ValueError(f"{source} has no valid 'format' version")
    if found > known:
        raise ValueError(
            f"{source} has format {found}, from a later war-env; this one reads up to {known}"
        )


def read_versioned_json(path: PathLike, kind: str, version: int, limit: int) -> dict[str, Any]:
    """One of our JSON files, which all say what `kind` they are and in which format."""
    try:
        data = json.loads(read_text(path, limit))
    except (json.JSONDecodeError, RecursionError) as error:
        raise ValueError(f"{path} is damaged or cut short: it is not JSON ({error})") from None
    if not isinstance(data, dict) or data.get("kind") != kind:
        raise ValueError(f"{path} is not a {kind} file")
    check_format(path, data.get("format"), version)
    return data


@cache
def cache_folder() -> Path:
    """Where compiled code and solved tables are kept. It may be missing, full or read-only."""
    if chosen := os.environ.get("WAR_ENV_CACHE"):
        return Path(chosen).absolute()
    with contextlib.suppress(RuntimeError):
        folder = platformdirs.user_cache_path("war-env", appauthor=False)
        if folder.is_absolute():
            return folder
    # This user has no home. A private folder, because the cache holds code.
    return Path(_throwaway_folder().name)


@cache
def _throwaway_folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="war-env-")
