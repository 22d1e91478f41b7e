"""Where the files that a config names are: beside it, or among the copies in its run folder."""

import dataclasses
import hashlib
import os
import re
from pathlib import Path
from typing import Any

from war_env.policy.catalogue import AGENTS, DESCRIPTION_FILE
from war_env.support import checks, files

INPUTS = "inputs"  # in a run folder
MODULES = "modules"  # in that
INDEX_FILE, INDEX_KIND, INDEX_FORMAT = "index.json", "war-env run inputs", 1
_MAX_INDEX_BYTES = 16 << 20

_FOR_WRITING = re.compile(r"(?<![a-z])(log|out|output|save|cache)(s|dir|file)?(?![a-z])", re.I)
_FOR_A_FOLDER = re.compile("path|dir|folder", re.I)


def mark_of(folder: Path) -> str:
    """Tells whether a run folder lies where it was made."""
    return hashlib.sha256(os.fsencode(folder.resolve())).hexdigest()[:16]


def is_agent_folder(path: Path) -> bool:
    return os.path.isfile(path / DESCRIPTION_FILE)


@dataclasses.dataclass
class Places:
    homes: list[Path]  # where names are looked for, in order
    roots: list[Path]  # and modules
    folders: dict[str, Path] = dataclasses.field(default_factory=dict)  # as config.toml has them
    named: dict[str, Path] = dataclasses.field(default_factory=dict)  # as they were typed
    copies: Path | None = None  # the run folder whose copies these are
    working_folder: Path | None = None  # for code that opens its files by bare names
    found: dict[str, Path] = dataclasses.field(default_factory=dict)  # all that `path` has found

    @classmethod
    def around(cls, home: Path, out: Path | None) -> "Places":
        """For a config in `home`. A run folder gives its copies, unless it goes on where it was
        made, with its originals at hand: those are then checked for changes."""
        home = home.resolve()
        homes, index = [home, Path.cwd().resolve()], home / INPUTS / INDEX_FILE
        if not index.is_file():
            return cls(homes, homes)
        stored = files.read_versioned_json(index, INDEX_KIND, INDEX_FORMAT, _MAX_INDEX_BYTES)

        def paths(table: str, side: str) -> dict[str, Path]:
            return {name: (home / each[side]).resolve() for name, each in stored[table].items()}

        try:
            tables = ("folders", "named", "modules")
            originals = [path for table in tables for path in paths(table, "original").values()]
            in_place = out is not None and mark_of(out) == mark_of(home) == stored["made_in"]
            if in_place and all(map(os.path.exists, originals)):
                roots = [(home / root).resolve() for root in stored["roots"]]
                return cls(
                    homes, roots + homes, paths("folders", "original"), paths("named", "original")
                )
            modules = home / INPUTS / MODULES
            folders, named = paths("folders", "copy"), paths("named", "copy")
            working = modules if stored["beside_modules"] else None
            return cls(homes, [modules, *homes], folders, named, home, working)
        except (KeyError, TypeError, AttributeError) as error:
            raise ValueError(f"{index} is damaged ({error!r}); delete it") from None

    def agent_folder(self, name: str) -> str:
        """The whole path if `name` is an agent's folder, and else `name`."""
        if name in self.folders:
            return str(self.folders[name])
        if checks.plain_name(name) not in AGENTS:
            for home in self.homes:
                if is_agent_folder(folder := home / os.path.expanduser(name)):
                    return str(folder.resolve())
        return name

    def kept(self, name: str) -> Path:
        """One of the config's `keep`."""
        for home in (*self.roots, *self.homes):
            if os.path.exists(home / name):
                return home / name
        raise ValueError(f"keep: there is no file or folder {name}")

    def path(self, key: str, value: Any) -> Any:
        """The whole path if the setting `key` names something to read, and else `value`."""
        if not isinstance(value, str) or not value.strip("./\\ ") or _FOR_WRITING.search(key):
            return value
        if value in self.named:
            return str(self.found.setdefault(value, self.named[value]))
        # A plain word may be a folder's name by chance.
        means_folder = "/" in value or os.sep in value or _FOR_A_FOLDER.search(key)
        for home in self.homes if checks.plain_name(value) not in AGENTS else ():
            path = home / os.path.expanduser(value)
            is_folder = is_agent_folder(path) or (means_folder and os.path.isdir(path))
            if is_folder or os.path.isfile(path):
                return str(self.found.setdefault(value, path.resolve()))
        return value
