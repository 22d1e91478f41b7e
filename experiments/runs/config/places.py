"""Where the files that a config names are: beside it, or among the copies in its run folder."""

import dataclasses
import filecmp
import hashlib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from war_env.agents.inputs import is_agent_folder
from war_env.policy.registry import AGENTS
from war_env.support import checks, files
from war_env.support.reads import read_log
from war_env.support.rundir import READS_LOG, FolderKind

RUN = FolderKind(
    "run.json",
    "war-env run",
    3,
    old_files=(
        *("config.toml", "results.csv", "results.json", "report.html", "best*.toml"),
        *("shards/point*.json", "plots/*", "tables/*.tex", "inputs/**/*", "agent-point*/*"),
        *("agent.json", "network_*", "response_*"),
    ),
)
INPUTS = "inputs"  # in a run folder
MODULES = "modules"  # in that
INDEX_FILE, INDEX_KIND, INDEX_FORMAT = "index.json", "war-env run inputs", 2
_MAX_INDEX_BYTES = 16 << 20


def mark_of(folder: Path) -> str:
    """Tells whether a run folder lies where it was made."""
    return hashlib.sha256(os.fsencode(folder.resolve())).hexdigest()[:16]


def read_index(folder: Path) -> dict[str, Any] | None:
    """Read the index of the inputs that a run folder has copied, if it has one."""
    path = folder / INPUTS / INDEX_FILE
    if not (path.is_file() and (folder / RUN.marker).is_file()):
        return None
    return files.read_versioned_json(path, INDEX_KIND, INDEX_FORMAT, _MAX_INDEX_BYTES)


@dataclasses.dataclass
class Places:
    homes: list[Path]  # where names are looked for, in order
    roots: list[Path]  # and modules
    # What stands for a name in a run's config.toml: its agents' folders, and in an index of
    # format 1 also the files that its settings name.
    folders: dict[str, Path] = dataclasses.field(default_factory=dict)
    named: dict[str, Path] = dataclasses.field(default_factory=dict)
    copies: Path | None = None  # the run folder whose copies these are
    opened: Sequence[str] = ()  # the files that the code of that run has opened
    fallback: Path = dataclasses.field(default_factory=Path.cwd)  # where it runs if it opens none
    found: dict[str, Path] = dataclasses.field(default_factory=dict)  # by `folder` and `setting`

    @classmethod
    def around(cls, home: Path, out: Path | None) -> "Places":
        """Find the places for a config in `home`.

        A run folder gives its copies of the inputs. But a run that goes on where it was made uses
        the originals, which are then checked for changes.
        """
        home, here = home.resolve(), Path.cwd().resolve()
        if not (stored := read_index(home)):
            return cls([home, here], [home, here])

        def paths(table: str, side: str) -> dict[str, Path]:
            return {name: (home / each[side]).resolve() for name, each in stored[table].items()}

        try:
            roots = [(home / root).resolve() for root in stored["roots"]]
            worked_in = (home / stored.get("working_folder", here)).resolve()
            worked_in = worked_in if worked_in.is_dir() else here
            kept = list(map(str, stored["beside_modules"]))
            kept = [name.removeprefix(f"{MODULES}/") for name in kept]
            opened = [*kept, *(name for name, _ in read_log(home / READS_LOG)[0])]
            tables = ("folders", "named", "modules")
            originals = [path for table in tables for path in paths(table, "original").values()]
            in_place = out is not None and mark_of(out) == mark_of(home) == stored["made_in"]
            if in_place and all(map(os.path.exists, originals)):
                folders, named = paths("folders", "original"), paths("named", "original")
                homes = [worked_in, *roots, home, here]
                return cls(homes, [*roots, *homes], folders, named, None, opened, worked_in)
            modules = home / INPUTS / MODULES
            # A file that was not kept is looked for where it was, if the kept ones are alike there.
            others = [own for own in (worked_in, here) if _all_alike(kept, modules, own)]
            folders, named = paths("folders", "copy"), paths("named", "copy")
            return cls(
                [modules, home, *others], [modules, home, here], folders, named, home, opened
            )
        except (KeyError, TypeError, AttributeError) as error:
            index = home / INPUTS / INDEX_FILE
            raise ValueError(f"{index} is damaged ({error!r}); delete it") from None

    def working_folder(self, settings: Sequence[str], keep: Sequence[str]) -> Path:
        """Choose where the user's code runs: the home that has most of its relative paths."""
        given = [name for name in settings if not os.path.isabs(os.path.expanduser(name))]
        given = [name for name in given if name not in self.named]
        names = [*given, *keep, *(name for name in self.opened if not os.path.isabs(name))]

        def found_in(home: Path) -> tuple[int, int]:
            paths = [home / name for name in names]
            return sum(map(os.path.isfile, paths)), sum(map(os.path.exists, paths))

        best = max(self.homes, key=found_in)
        for name in (name for name in given if not os.path.exists(best / name)):
            for home in (home for home in self.homes if os.path.isfile(home / name)):
                raise ValueError(
                    f"{name} lies in {home} and its other files in {best}, but your code runs in "
                    "one folder; put them together, or give a whole path"
                )
        return best if any(found_in(best)) else self.fallback

    def agent_folder(self, name: str) -> str:
        """The whole path if `name` is an agent's folder, and else `name`."""
        if name in self.folders:
            return str(self.folders[name])
        if checks.plain_name(name) not in AGENTS:
            for home in self.homes:
                if is_agent_folder(folder := home / os.path.expanduser(name)):
                    return str(folder.resolve())
        return name

    def member(self, name: str) -> str:
        """Locate and record the folder of an agent, which a sweep or a table may have named."""
        if (located := self.agent_folder(self.setting(name))) != name:
            self.found[name] = Path(located)
        return located

    def setting(self, value: Any) -> Any:
        """A value as it was written, unless the index has a copy that stands for it."""
        if isinstance(value, str) and value in self.named:
            return str(self.found.setdefault(value, self.named[value]))
        return value

    def kept(self, name: str) -> Path:
        """Locate a file or folder that the config lists under `keep`."""
        for home in (*self.roots[: bool(self.copies)], Path.cwd(), *self.roots, *self.homes):
            if os.path.exists(home / name):
                return home / name
        raise ValueError(f"keep: there is no file or folder {name}")


def _all_alike(names: Sequence[str], one: Path, other: Path) -> bool:
    return len(filecmp.cmpfiles(one, other, names, shallow=False)[0]) == len(names)
