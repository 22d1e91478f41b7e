"""The user's files that a run reads, and the copy of them in its folder."""

import dataclasses
import hashlib
import os
import re
import shutil
import warnings
from collections.abc import Iterator
from pathlib import Path

from war_env.experiments.configs.entrants import folders_of, shortest_ending
from war_env.experiments.configs.places import (
    INDEX_FILE,
    INDEX_FORMAT,
    INDEX_KIND,
    INPUTS,
    MODULES,
    is_agent_folder,
    mark_of,
)
from war_env.experiments.runs.plan import Plan
from war_env.support import checks, files

MAX_BYTES, MAX_FILES = 1 << 30, 10_000
# A module's strings may name anything, secrets too, so only these are taken unasked.
_WEIGHTS = re.compile(r".+\.(np[yz]|pth?|zip|onnx|safetensors|pkl|joblib|ckpt|h5|keras|msgpack)")
_ONLY_FOR_TRAINING = ("checkpoint.npz", "training.json", "curve.png")


def relative(name: str, folder: Path) -> str:
    """A path as it is stored in `folder`."""
    try:
        path = os.path.relpath(name, folder.resolve()) if os.path.isabs(name) else name
    except ValueError:  # on Windows, no relative path leads to another drive
        return name
    return path.replace(os.sep, "/")


@dataclasses.dataclass(frozen=True)
class Inputs:
    plan: Plan
    copies: dict[Path, str]  # of each named file or folder, within INPUTS
    checked: dict[str, Path]  # every file of those and of the modules, by the place of its copy
    beside: dict[str, Path]  # the files that the modules open themselves
    left_out: list[Path]

    @classmethod
    def of(cls, plan: Plan, folder: Path) -> "Inputs":
        inputs = cls(plan, {}, {}, {}, [])
        inputs.checked.update({f"{MODULES}/{m.place}": m.path for m in plan.modules.values()})
        named = dict.fromkeys([*map(Path, folders_of(plan.config)), *plan.places.found.values()])
        for path in named:
            place = "files/" + shortest_ending(str(path), map(str, named)).lstrip("/\\").replace(
                ":", ""
            )
            if folder.resolve().is_relative_to(path) or not inputs._add(
                inputs.checked, place, path
            ):
                inputs.left_out.append(path)
            else:
                inputs.copies[path] = place
        for place, path in _beside_modules(plan):
            if not inputs._add(inputs.beside, f"{MODULES}/{place}", path):
                inputs.left_out.append(path)
        return inputs

    def _add(self, table: dict[str, Path], place: str, path: Path) -> bool:
        """All of it, or none if that would pass a limit."""
        found, taken = {}, self.checked | self.beside
        size = sum(each.stat().st_size for each in taken.values())
        for each in _files_in(path):
            found[Path(place, each.relative_to(path)).as_posix()] = each
            size += each.stat().st_size
            if size > MAX_BYTES or len(found) + len(taken) > MAX_FILES:
                return False
        table.update(found)
        return True

    def hashes(self) -> dict[str, str]:
        found = {}
        for place, path in self.checked.items():
            with open(path, "rb") as file:
                found[place.partition("/")[2]] = hashlib.file_digest(file, "sha256").hexdigest()
        return found

    def store(self, folder: Path) -> None:
        """The index comes last, so that only a whole copy is ever used."""
        home, plan = folder / INPUTS, self.plan
        (home / INDEX_FILE).unlink(missing_ok=True)
        shutil.rmtree(home, ignore_errors=True)
        if not (self.checked or self.beside or self.left_out):
            return
        home.mkdir(exist_ok=True)
        for place, path in (self.checked | self.beside).items():
            (home / place).parent.mkdir(parents=True, exist_ok=True)
            with open(path, "rb") as original, files.atomic(home / place) as file:
                shutil.copyfileobj(original, file)

        def entry(path: Path, copy: str | None) -> dict[str, str]:
            original = relative(str(path), folder)
            return {"original": original, "copy": f"{INPUTS}/{copy}" if copy else original}

        folders = {relative(name, folder): Path(name) for name in folders_of(plan.config)}
        named = {k: v for k, v in plan.places.found.items() if k not in map(str, folders.values())}
        modules = plan.modules.items()
        index = {
            "kind": INDEX_KIND,
            "format": INDEX_FORMAT,
            "made_in": mark_of(folder),
            "folders": {name: entry(path, self.copies.get(path)) for name, path in folders.items()},
            "named": {name: entry(path, self.copies.get(path)) for name, path in named.items()},
            "modules": {name: entry(m.path, f"{MODULES}/{m.place}") for name, m in modules},
            "roots": sorted({relative(str(module.root), folder) for _, module in modules}),
            "beside_modules": sorted(self.beside),
        }
        files.write_json(home / INDEX_FILE, index)
        for path in self.left_out:
            warnings.warn(
                f"{folder} keeps no copy of {path}, which holds that folder or is past the limit "
                f"of {MAX_BYTES >> 20:,} MiB in {MAX_FILES:,} files; a rerun needs it where it is",
                checks.WarWarning,
                stacklevel=2,
            )


def _files_in(path: Path) -> Iterator[Path]:
    if not path.is_dir():
        yield from [path] * path.is_file()
        return
    for parent, folders, names in os.walk(path):
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__pycache__")))
        if is_agent_folder(path):
            folders[:], names = [], [name for name in names if name not in _ONLY_FOR_TRAINING]
        found = (Path(parent, name) for name in sorted(names) if not name.startswith("."))
        yield from filter(Path.is_file, found)


def _beside_modules(plan: Plan) -> Iterator[tuple[str, Path]]:
    """The config's `keep`, and the weights that a module's code names."""
    yield from plan.kept.items()
    for module in plan.modules.values():
        for text in module.texts:
            if _WEIGHTS.fullmatch(text) and not os.path.isabs(text) and ".." not in text:
                if os.path.isfile(path := module.path.parent / text):
                    yield path.relative_to(module.root).as_posix(), path
                elif os.path.isfile(text):
                    yield text, Path(text).absolute()
