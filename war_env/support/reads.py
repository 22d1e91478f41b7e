"""Which files a user's code opens while we run it, as Python's audit hook reports them."""

import contextlib
import importlib.util
import os
import sys
import threading
import time
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from types import FrameType
from typing import Any

from war_env.support import files
from war_env.support.modules import is_installed

_SYSTEM = ("/proc/", "/sys/", "/dev/", "/etc/", "/usr/share/")
_EVENTS = {"open", "os.rename", "os.listdir", "os.scandir"}
_WRITING = os.O_WRONLY | os.O_CREAT | os.O_TRUNC  # but not "r+", as numpy opens a memory map
_watchers: list["Reads"] = []
_in_hook = threading.local()


def name_of(path: files.PathLike, home: Path) -> str:
    """Return a file's name in a record: its path from `home`, or from `~`, where one fits."""
    whole = Path(os.path.abspath(os.path.expanduser(path)))
    if whole.is_relative_to(home) or not os.path.isabs(os.path.expanduser(path)):
        return Path(os.path.relpath(whole, home)).as_posix()
    if whole.is_relative_to(user := os.path.expanduser("~")):
        return Path("~", whole.relative_to(user)).as_posix()
    return whole.as_posix()


class Reads:
    """The files that a user's code has read. `checksums` has each by its `name_of`."""

    def __init__(self) -> None:
        self.checksums: dict[str, str] = {}
        self.earlier_threads = set(threading.enumerate())
        self._home, self._began = Path.cwd(), time.time_ns()
        self._versions: dict[str, int | None] = {}  # the time of each, or None once it is written
        self._log: Path | None = None
        self._unlogged: list[tuple[Path, str, str | None]] = []

    def log_to(self, log: Path) -> None:
        """Log each file as it is opened, so that a kill loses none.

        Files in the log's own folder are the work's results, and are left out.
        """
        self._log = Path(os.path.abspath(log))
        found, self._unlogged = self._unlogged, []
        outside = [pair for path, *pair in found if not path.is_relative_to(self._log.parent)]
        files.append_json_lines(self._log, outside)

    def note_written(self, name: str) -> None:
        """Note that the work itself has changed a file, which is then none of its inputs."""
        self._versions[name] = None
        self._add(self._home / name, name, None)

    def _note(self, given: str, writes: bool) -> None:
        path, name = Path(os.path.abspath(given)), name_of(given, self._home)
        is_result = self._log is not None and path.is_relative_to(self._log.parent)
        if is_result or self._is_private_to_a_tool(path) or self._versions.get(name, 0) is None:
            return
        if writes:
            self.note_written(name)
            return
        if not path.exists() or (version := path.stat().st_mtime_ns) == self._versions.get(name):
            return
        # A file that is newer than the work was made by it, through a library or a program.
        if name in self._versions or not self._began < version <= time.time_ns():
            self._versions[name] = version
            self.checksums[name] = checksum_of(path)
            self._add(path, name, self.checksums[name])

    def _is_private_to_a_tool(self, path: Path) -> bool:
        """Hidden files hold the caches and settings of tools, unless they are the project's own."""
        is_own = path.is_relative_to(self._home) and str(self._home) != os.path.expanduser("~")
        return ".git" in path.parts or (not is_own and any(part[0] == "." for part in path.parts))

    def _add(self, path: Path, name: str, checksum: str | None) -> None:
        self._unlogged.append((path, name, checksum))
        if self._log:
            self.log_to(self._log)


def checksum_of(path: Path) -> str:
    """Hash a file, or the names in a folder. A pipe or a device counts as empty."""
    if path.is_dir():
        names = sorted(name for name in os.listdir(path) if not name.startswith((".", "__")))
        return files.checksum(repr(names).encode())
    return files.checksum(path if path.is_file() else b"")


def read_log(log: Path) -> tuple[list[tuple[str, str]], set[str]]:
    """The name and checksum of each file that was read, and the names of those written."""
    pairs = files.read_json_lines(log)
    read = [(name, checksum) for name, checksum in pairs if checksum]
    return read, {name for name, checksum in pairs if not checksum}


@contextlib.contextmanager
def watching() -> Iterator[Reads]:
    _add_hook()
    _watchers.append(reads := Reads())
    try:
        yield reads
    finally:
        _watchers.remove(reads)


@cache
def _add_hook() -> None:
    sys.addaudithook(_hook)


def _hook(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in _EVENTS or not _watchers or getattr(_in_hook, "set", False):
        return
    given = arguments[event == "os.rename"]
    if given is None or isinstance(given, int):
        return
    _in_hook.set = True
    try:
        path, caller = os.fsdecode(given), sys._getframe(1)
        writes = event == "os.rename" or (event == "open" and bool(arguments[2] & _WRITING))
        is_listing = event in ("os.listdir", "os.scandir")
        # Imports list folders, and a listing of the current one would hold the run's own folder.
        if is_listing and (_is_import(caller) or Path.cwd().is_relative_to(os.path.abspath(path))):
            return
        if ".pyc" in os.path.basename(path):  # an import may open nothing but the bytecode
            path = "" if writes else _source_of(path)
        if path and not _is_library(os.path.abspath(path)) and _is_by_a_user(caller):
            for reads in [*_watchers]:
                with contextlib.suppress(PermissionError):  # which the user's `open` will raise
                    reads._note(path, writes)
    finally:
        _in_hook.set = False


def _source_of(bytecode: str) -> str:
    try:
        return importlib.util.source_from_cache(bytecode)
    except ValueError:
        return bytecode


def _is_library(path: str) -> bool:
    homes = sys.modules["war_env"].__path__  # in a checkout, its root is one of them
    ours = [os.path.join(home, part, "") for home in homes for part in ("agents", "experiments")]
    ours += [os.path.join(home, "") for home in (homes[0], files.cache_folder())]
    is_metadata = os.path.dirname(path).endswith((".egg-info", ".dist-info"))
    return is_metadata or path.startswith((*_SYSTEM, *ours)) or is_installed(Path(path))


def _is_by_a_user(frame: FrameType | None) -> bool:
    """Whether code of the user's that we have called is running, and not just their script."""
    if frame and frame.f_globals.get("__name__") == "tokenize":
        return False  # a library reads the source of its callers, for a traceback or a log
    has_user = False
    while frame:
        if str(frame.f_globals.get("__name__")).startswith("war_env."):
            if has_user:
                return True
        elif not frame.f_code.co_filename.startswith("<frozen"):
            has_user = has_user or not _is_installed(frame.f_code.co_filename)
        frame = frame.f_back
    thread = threading.current_thread()  # which that code may have started
    is_new = any(thread not in reads.earlier_threads for reads in _watchers)
    return is_new and (has_user or thread.name.startswith("ThreadPoolExecutor"))


def _is_import(frame: FrameType) -> bool:
    return frame.f_code.co_filename.startswith("<frozen importlib")


@cache
def _is_installed(file: str) -> bool:
    return is_installed(Path(file))
