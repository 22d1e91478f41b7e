"""The user's files that a run reads, and the copy of some of them in its folder."""

import os
import shutil
import warnings
from collections.abc import Iterator
from pathlib import Path

from war_env.agents.inputs import files_of_agent, is_agent_folder, named_files
from war_env.experiments.runs.config.agent_resolver import folders_of, shortest_ending
from war_env.experiments.runs.config.places import (
    INDEX_FILE,
    INDEX_FORMAT,
    INDEX_KIND,
    INPUTS,
    MODULES,
    mark_of,
    read_index,
)
from war_env.experiments.runs.plan import Plan
from war_env.support import checks, files
from war_env.support.reads import name_of
from war_env.support.rundir import RunDir

MAX_BYTES, MAX_FILES = 1 << 30, 10_000


def relative(name: str, folder: Path) -> str:
    """A path as it is stored in `folder`."""
    try:
        path = os.path.relpath(name, folder.resolve()) if os.path.isabs(name) else name
    except ValueError:  # on Windows, no relative path leads to another drive
        return name
    return path.replace(os.sep, "/")


def is_within(name: str) -> bool:
    """Whether a path leads to a place within the current folder, wherever that is."""
    return not (Path(name).anchor or name.startswith("~") or ".." in Path(name).parts)


class Inputs:
    """A run copies modules, agents' folders and what `keep` lists. Other files are only hashed."""

    def __init__(self, plan: Plan, out: Path) -> None:
        self.plan = plan
        self.places: dict[Path, str] = {}  # of the copy of each file or folder, within INPUTS
        self.copied: dict[str, Path] = {}  # every file of those, by the place of its copy
        self.uncopied: dict[str, Path] = {}
        self._out = out.resolve()
        found = plan.places.found
        named = [*dict.fromkeys([*map(Path, folders_of(plan.config)), *self._aliased().values()])]
        for path in named:
            ending = shortest_ending(str(path), map(str, named)).lstrip("/\\").replace(":", "")
            self._add(f"files/{ending}", path, whole=not is_agent_folder(path))
        for name, path in plan.kept.items():
            self._add(f"{MODULES}/{Path(name).as_posix()}", path, whole=True)
        texts = [text for text in plan.texts if text not in plan.places.named]
        for text in filter(is_within, texts):
            if is_agent_folder(path := found.get(text) or Path(text).resolve()):
                self._add(f"{MODULES}/{Path(text).as_posix()}", path, whole=False)
        taken = self._originals()
        self.uncopied |= {k: path for k, path in named_files(texts) if path.resolve() not in taken}

    def _aliased(self) -> dict[str, Path]:
        """The files that the settings have reached by the names of an index of format 1."""
        places = self.plan.places
        return {name: path for name, path in places.found.items() if name in places.named}

    def _originals(self) -> set[Path]:
        """The resolved path of each file that is copied."""
        modules = (module.path for module in self.plan.modules.values())
        return {path.resolve() for path in (*self.copied.values(), *modules)}

    def _add(self, place: str, path: Path, whole: bool) -> None:
        """A file, a `whole` folder or an agent's. Past a limit, none of it is copied."""
        paths = [*self._files_in(path)] if whole else files_of_agent(path)
        found = {Path(place, each.relative_to(path)).as_posix(): each for each in paths}
        together = self.copied | found
        size = sum(each.stat().st_size for each in together.values())
        if size > MAX_BYTES or len(together) > MAX_FILES:
            self.uncopied |= {name_of(each, Path.cwd()): each for each in paths}
        else:
            self.copied, self.places[path] = together, place

    def _files_in(self, path: Path) -> Iterator[Path]:
        if path.is_file():
            yield path
        for parent, folders, names in os.walk(path):
            folders[:] = sorted(
                name for name in folders if not name.startswith((".", "__pycache__"))
            )
            if Path(parent).resolve() == self._out:
                folders.clear()
                continue
            found = (Path(parent, name) for name in sorted(names) if not name.startswith("."))
            yield from filter(Path.is_file, found)

    def checksums(self) -> dict[str, str]:
        found = {name: files.checksum(path) for name, path in self.uncopied.items()}
        found |= {at.partition("/")[2]: files.checksum(path) for at, path in self.copied.items()}
        found |= {own.place: files.checksum(own.source) for own in self.plan.modules.values()}
        for name, path in self.plan.kept.items():
            if path.is_dir():  # so that a new file in it is noticed
                names = [each.relative_to(path).as_posix() for each in self._files_in(path)]
                found[f"the list of files in {name}"] = files.checksum(repr(names).encode())
        return found

    def store(self, run: RunDir) -> None:
        """The index comes last, so that only a whole copy is ever used."""
        run.remove(f"{INPUTS}/{INDEX_FILE}")
        run.remove(f"{INPUTS}/")
        if not (self.copied or self.uncopied or self.plan.modules):
            return
        modules = {f"{MODULES}/{own.place}": own for own in self.plan.modules.values()}
        originals = self.copied | {place: module.path for place, module in modules.items()}
        self._make_folders(run.path / INPUTS)
        with run.staged() as stage:
            for place, path in originals.items():
                (copy := stage / INPUTS / place).parent.mkdir(parents=True, exist_ok=True)
                with open(path, "rb") as original, files.atomic(copy) as file:
                    if place in modules:
                        file.write(modules[place].source)
                    else:
                        shutil.copyfileobj(original, file)
                shutil.copymode(path, copy)
        with run.staged() as stage:
            (stage / INPUTS).mkdir()
            files.write_json(stage / INPUTS / INDEX_FILE, self._index(run.path))

    def _make_folders(self, home: Path) -> None:
        """Copy the folders with their modes, as a private one may be all that guards its files."""
        for place, path in self.copied.items():
            for copy, original in zip(Path(place).parents[:-2], path.parents, strict=False):
                (home / copy).mkdir(parents=True, exist_ok=True)
                (home / copy).chmod(original.stat().st_mode & 0o777 | 0o700)

    def _index(self, folder: Path) -> dict[str, object]:
        def entry(path: Path, copy: str | None) -> dict[str, str]:
            original = relative(str(path), folder)
            return {"original": original, "copy": f"{INPUTS}/{copy}" if copy else original}

        plan, modules = self.plan, self.plan.modules.items()
        folders = {relative(name, folder): Path(name) for name in folders_of(plan.config)}
        named = self._aliased()
        return {
            "kind": INDEX_KIND,
            "format": INDEX_FORMAT,
            "made_in": mark_of(folder),
            "working_folder": relative(os.getcwd(), folder),
            "folders": {name: entry(path, self.places.get(path)) for name, path in folders.items()},
            "named": {name: entry(path, self.places.get(path)) for name, path in named.items()},
            "modules": {name: entry(m.path, f"{MODULES}/{m.place}") for name, m in modules},
            "roots": sorted({relative(str(module.root), folder) for _, module in modules}),
            "beside_modules": sorted(at for at in self.copied if at.startswith(f"{MODULES}/")),
        }

    def warn_of_uncopied(self, run: RunDir) -> None:
        """Warn once of the files that the work has read and a rerun elsewhere would lack."""
        taken = self._originals()
        paths = {name: Path(os.path.expanduser(name)) for name, _ in run.inputs()}
        known = self.uncopied.keys() | (paths.keys() - run.fingerprint.files.keys())
        index = read_index(run.path) or {}  # one of format 1 has more than `keep` lists
        held = {at.partition("/")[2] for at in index.get("beside_modules", ())}
        held |= index.get("named", {}).keys()
        lacking = [
            name
            for name, path in paths.items()
            if name in known and path.is_file() and path.resolve() not in taken and name not in held
        ]
        if lacking:
            more = f" and {len(lacking) - 3:,} more" if len(lacking) > 3 else ""
            warnings.warn(
                f"{run.path} has no copy of {', '.join(lacking[:3])}{more}, which a rerun needs; "
                "`keep` in the config would carry along files that lie beside it, "
                f"up to {MAX_BYTES >> 20:,} MiB in {MAX_FILES:,} files",
                checks.WarWarning,
                stacklevel=2,
            )
