"""The folder of a piece of work that can be stopped and resumed."""

import contextlib
import dataclasses
import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from war_env.support import files, locks
from war_env.support.reads import Reads, checksum_of, read_log

FILES_LOG, READS_LOG = "war-env-files.jsonl", "war-env-reads.jsonl"
MAX_RECORD_BYTES = 64 << 20
ADVICE = "choose another --out"
_DRAFTS = ".war-env-drafts"

Record = dict[str, Any]


@dataclasses.dataclass(frozen=True)
class Fingerprint:
    """The code and files that a piece of work reads."""

    files: dict[str, str] = dataclasses.field(default_factory=dict)  # a checksum of each
    # A hash of some games of each agent, or None if it never plays the same games twice.
    play: dict[str, str | None] = dataclasses.field(default_factory=dict)


class FolderKind(NamedTuple):
    """What tells one command's folders from all others."""

    marker: str  # the JSON file that holds the folder's record
    name: str  # the record's "kind"
    format: int
    # Folders of earlier formats have no list of their files, so these patterns stand for it.
    old_files: tuple[str, ...] = ()


def read_record(folder: Path, kind: FolderKind) -> Record:
    """The record in a folder's marker. Raises if it has been edited."""
    path = folder / kind.marker
    try:
        record = files.read_versioned_json(path, kind.name, kind.format, MAX_RECORD_BYTES)
    except ValueError as error:
        raise ValueError(f"{error}; {ADVICE}") from None
    checksum = record.pop("checksum", None)
    if (checksum or record["format"] == kind.format) and checksum != _checksum(record):
        raise ValueError(f"{path} is damaged or has been edited; put it back, or {ADVICE}")
    return record


def _checksum(record: Record) -> str:
    """Hash a record's contents, so that other line ends or indents do no harm."""
    return files.checksum(json.dumps(json.loads(json.dumps(record)), sort_keys=True).encode())


def _moving_order(path: Path) -> tuple[int, bool]:
    """Sort inner files first and descriptions last, so that none is found without its parts."""
    return -len(path.parts), path.suffix == ".json"


class RunDir:
    """A folder that belongs to one piece of work, and to one process at a time.

    It lists each file that it writes with a checksum, and replaces or deletes no other file.
    `record` is what its marker holds, or None in a new folder.
    """

    def __init__(self, path: Path, kind: FolderKind, record: Record | None) -> None:
        self.path, self.kind, self.record = path, kind, record
        self.fingerprint = Fingerprint()
        self._written: dict[str, set[str]] = {}
        for name, checksum in files.read_json_lines(path / FILES_LOG):
            self._written.setdefault(name, set()).add(checksum)
        # An old folder's files are only listed once it is written to, so a refusal changes nothing.
        self._unlisted = bool(record and record["format"] < kind.format and not self._written)
        for pattern in kind.old_files if self._unlisted else ():
            for old in filter(Path.is_file, path.glob(pattern)):
                self._written[old.relative_to(path).as_posix()] = {files.checksum(old)}

    @classmethod
    @contextlib.contextmanager
    def open(cls, path: Path, kind: FolderKind, temporary: bool = False) -> Iterator["RunDir"]:
        """Hold a folder that is new, empty or of this kind. Any other is refused untouched.

        From a `temporary` one, all its own files are deleted once the work has succeeded.
        """
        cls._find_record(path, kind)
        path.mkdir(parents=True, exist_ok=True)
        with locks.held(path, f"a run is in progress in {path}"):
            # Again, as another process may have begun and ended in between.
            run = cls(path, kind, cls._find_record(path, kind))
            try:
                yield run
            finally:
                shutil.rmtree(path / _DRAFTS, ignore_errors=True)
            if temporary:
                run.remove("")
                for name in (FILES_LOG, READS_LOG, kind.marker):
                    (path / name).unlink(missing_ok=True)
        if temporary:
            with contextlib.suppress(OSError):  # if others have put files there
                path.rmdir()

    @staticmethod
    def _find_record(path: Path, kind: FolderKind) -> Record | None:
        if (path / kind.marker).is_file():
            return read_record(path, kind)
        if path.exists() and not path.is_dir():
            raise ValueError(f"{path} is a file; {ADVICE}")
        if path.exists() and {*os.listdir(path)} - {_DRAFTS, *locks.LOCK_FILES}:
            raise ValueError(f"{path} is not empty, and has no {kind.marker} of ours; {ADVICE}")
        return None

    def begin(
        self,
        record: Record,
        fingerprint: Fingerprint,
        reads: Reads,
        has_work: bool,
        migrate: Callable[[Record], Fingerprint] = lambda old: Fingerprint(),
    ) -> None:
        """Tie the folder to what the work reads, and store its record.

        A folder that `has_work` is refused if any of that has changed. `migrate` finds the
        fingerprint in a record of an earlier format. From here on, `reads` are logged.
        """
        self.fingerprint = fingerprint
        if has_work and self.record:
            is_old = self.record["format"] < self.kind.format
            try:
                began = (
                    migrate(self.record) if is_old else Fingerprint(**self.record["fingerprint"])
                )
            except (LookupError, TypeError, AttributeError) as error:
                marker = self.path / self.kind.marker
                raise ValueError(f"{marker} is damaged ({error!r}); {ADVICE}") from None
            self._require_same(began, fingerprint, reads)
            self.fingerprint = fingerprint if is_old else began
        else:
            (self.path / READS_LOG).unlink(missing_ok=True)
        self.save_record(record)
        reads.log_to(self.path / READS_LOG)

    def inputs(self, began: Fingerprint | None = None) -> list[tuple[str, str]]:
        """The name and checksum of all that the work has read, less what it has written."""
        read, written = read_log(self.path / READS_LOG)
        pairs = dict.fromkeys([*(began or self.fingerprint).files.items(), *read])
        outputs = written | {parent.as_posix() for name in written for parent in Path(name).parents}
        return [(name, checksum) for name, checksum in pairs if name not in outputs]

    def _require_same(self, began: Fingerprint, now: Fingerprint, reads: Reads) -> None:
        known = reads.checksums | now.files
        advice = f"since the run in {self.path} began; put it back as it was, or {ADVICE}"
        present = set(known.values())
        for name, checksum in self.inputs(began):
            if name not in known and checksum in present:
                continue  # it goes by another name here
            path = Path(os.path.expanduser(name))
            if name not in known and not path.exists():
                raise ValueError(f"{name} has gone {advice}")
            if (known.get(name) or checksum_of(path)) != checksum:
                raise ValueError(f"{name} has changed {advice}")
        for name in sorted(began.play.keys() & now.play.keys()):
            before, after = began.play[name], now.play[name]
            if before and after and before != after:
                raise ValueError(f"{name} has changed its play {advice}")
            if not (before and after) and name not in now.files:
                raise ValueError(
                    f"{name} is an object that never plays the same games twice, so it cannot be "
                    f"known to be that of the run in {self.path}; give it by name, or {ADVICE}"
                )

    def require_steady_inputs(self) -> None:
        """Refuse work that has read two versions of one file."""
        seen: dict[str, str] = {}
        for name, checksum in self.inputs():
            if seen.setdefault(name, checksum) != checksum:
                raise ValueError(f"{name} changed while the run in {self.path} read it; {ADVICE}")

    def save_record(self, fields: Record) -> None:
        record = {"kind": self.kind.name, "format": self.kind.format, **fields}
        record["fingerprint"] = dataclasses.asdict(self.fingerprint)
        self._list_old_files()
        with self._drafts() as drafts:
            files.write_json(drafts / self.kind.marker, record | {"checksum": _checksum(record)})
            os.replace(drafts / self.kind.marker, self.path / self.kind.marker)
        self.record = record

    def owns(self, name: str) -> bool:
        """Whether a file is there, and is as this folder wrote it."""
        path = self.path / name
        is_plain = path.is_file() and not path.is_symlink()
        return is_plain and name in self._written and files.checksum(path) in self._written[name]

    @contextlib.contextmanager
    def staged(self, mend: bool = False) -> Iterator[Path]:
        """An empty folder, whose files are then moved to the same places in this one.

        With `mend` they may replace damaged versions of themselves.
        """
        with self._drafts() as drafts:
            yield drafts
            paths = sorted(filter(Path.is_file, drafts.rglob("*")), key=_moving_order)
            new = {path.relative_to(drafts).as_posix(): files.checksum(path) for path in paths}
            for name, checksum in new.items():
                self._require_free(name, checksum, mend)
            self._list_old_files()
            # The list comes first, so that a kill leaves no file of ours unlisted.
            unlisted = [
                pair for pair in new.items() if pair[1] not in self._written.get(pair[0], ())
            ]
            files.append_json_lines(self.path / FILES_LOG, unlisted)
            for name, checksum in new.items():
                self._written.setdefault(name, set()).add(checksum)
                (self.path / name).parent.mkdir(parents=True, exist_ok=True)
                os.replace(drafts / name, self.path / name)

    def _require_free(self, name: str, checksum: str, mend: bool) -> None:
        path = self.path / name
        if not os.path.lexists(path) or (mend and name in self._written):
            return
        ours = {checksum, *self._written.get(name, ())}
        if path.is_symlink() or not path.is_file() or files.checksum(path) not in ours:
            raise ValueError(
                f"{path} was not written by this run, or has been edited, so it is left alone; "
                "move it away and run this again, which keeps all finished work"
            )

    def write(self, name: str, data: bytes, mend: bool = False) -> None:
        with self.staged(mend) as stage:
            (stage / name).parent.mkdir(parents=True, exist_ok=True)
            with files.atomic(stage / name) as file:
                file.write(data)

    def remove(self, prefix: str) -> None:
        """Delete its own files whose names start so."""
        for name in self._written:
            if name.startswith(prefix) and self.owns(name):
                (self.path / name).unlink()

    def _list_old_files(self) -> None:
        if self._unlisted:
            pairs = [(name, one) for name, checksums in self._written.items() for one in checksums]
            files.append_json_lines(self.path / FILES_LOG, pairs)
            self._unlisted = False

    @contextlib.contextmanager
    def _drafts(self) -> Iterator[Path]:
        (self.path / _DRAFTS).mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self.path / _DRAFTS) as drafts:
            try:
                yield Path(drafts)
            except OSError as error:
                if isinstance(error.filename, str):  # people know the file by its final name
                    error.filename = error.filename.replace(drafts, str(self.path))
                raise
