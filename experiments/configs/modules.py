"""Users' own modules: which files they are made of, and importing just those."""

import ast
import contextlib
import importlib
import importlib.machinery
import importlib.util
import re
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

_NAMED = re.compile(r"(?<![\w./\\])([^\W\d][\w.]*?)(?:\.py)?:[^\W\d][\w.]*+(?!\s*=)")


class Module(NamedTuple):
    root: Path  # the folder that it is imported from
    path: Path
    texts: list[str]  # the strings in its code

    @property
    def place(self) -> str:
        return self.path.relative_to(self.root).as_posix()


def named_in(value: Any) -> list[str]:
    """The module of each `module:name` in a config's values."""
    if isinstance(value, dict | list | tuple):
        inner = value.values() if isinstance(value, dict) else value
        return [name for each in inner for name in named_in(each)]
    return _NAMED.findall(value) if isinstance(value, str) else []


def users_modules(names: Iterable[str], roots: Sequence[Path], copies: bool) -> dict[str, Module]:
    """Those of `names` that are not installed, and all such that they import. Nothing is run.

    Only `copies` come before an installed module of the same name.
    """
    found: dict[str, Module] = {}
    waiting, seen, roots = list(names), set(), list(roots)
    while waiting:
        if (name := waiting.pop()) in seen or not name:
            continue
        seen.add(name)
        waiting.append(name.rpartition(".")[0])
        root = _root_of(name, roots, copies)
        if root and (path := _source(root, name)):
            roots += [root] * (root not in roots)
            package = name if path.name == "__init__.py" else name.rpartition(".")[0]
            imported, texts = _read(path, package)
            found[name] = Module(root, path, texts)
            waiting += imported
    return dict(sorted(found.items()))


def _source(root: Path, name: str) -> Path | None:
    path = root.joinpath(*name.split("."))
    with contextlib.suppress(OSError):  # such as a name that is too long
        return next(filter(Path.is_file, [path / "__init__.py", path.with_suffix(".py")]), None)
    return None


def _root_of(name: str, roots: Sequence[Path], copies: bool) -> Path | None:
    top = name.partition(".")[0]
    if top in ("war_env", "__main__") or not all(map(str.isidentifier, name.split("."))):
        return None
    beside = next((root for root in roots if _source(root, name)), None)
    try:
        spec = None if beside and copies else importlib.util.find_spec(top)
    except (ImportError, ValueError):  # one that was made in memory has no spec
        spec = None
    if spec is None:
        return beside
    places = [*(spec.submodule_search_locations or [spec.origin or ""])]
    if top in sys.stdlib_module_names or not places or _is_installed(Path(places[0])):
        return None
    return beside or Path(places[0]).resolve().parent


def _is_installed(path: Path) -> bool:
    in_library = path.is_relative_to(sysconfig.get_path("stdlib"))
    return in_library or bool({"site-packages", "dist-packages"} & {*path.parts})


def _read(path: Path, package: str) -> tuple[list[str], list[str]]:
    """What a file may import, and its strings."""
    try:
        nodes = list(ast.walk(ast.parse(path.read_bytes())))
    except (SyntaxError, ValueError):  # importing it will say so
        return [], []
    texts = [n.value for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str)]
    names = [name for text in texts if len(text) < 200 for name in named_in(text)]
    for node in nodes:
        match node:
            case ast.Import():
                names += [alias.name for alias in node.names]
            case ast.ImportFrom():
                with contextlib.suppress(ImportError):
                    base = importlib.util.resolve_name(
                        "." * node.level + (node.module or ""), package
                    )
                    names += [base, *(f"{base}.{alias.name}" for alias in node.names)]
            case ast.Call(
                ast.Name("import_module") | ast.Attribute(attr="import_module"),
                [ast.Constant(str(name))],
            ):
                names.append(name)
    return names, texts


@contextlib.contextmanager
def importing(modules: Mapping[str, Module]) -> Iterator[None]:
    """Within it, these names stand for these files, whatever was imported before. Afterwards they
    are forgotten, so that the next run reads them as they are by then."""
    roots = {name.partition(".")[0]: module.root for name, module in modules.items()}

    def imported(tops: Iterable[str]) -> list[str]:
        return [name for name in list(sys.modules) if name.partition(".")[0] in tops]

    ours = {top for top, root in roots.items() if _folder_of(sys.modules.get(top)) != root}
    others = {name: sys.modules.pop(name) for name in imported(ours)}
    added, writes_none = [], sys.dont_write_bytecode
    importlib.invalidate_caches()
    for top, root in roots.items():
        spec = importlib.machinery.PathFinder.find_spec(top)
        if spec is None or _folder_of(importlib.util.module_from_spec(spec)) != root:
            # At the end if that is enough, where the folder's other files hide no library.
            sys.path.insert(0 if spec else len(sys.path), str(root))
            added.append(str(root))
    # Bytecode is told from its source by size and second only, which a quick edit keeps.
    sys.dont_write_bytecode = writes_none or bool(ours)
    try:
        yield
    finally:
        sys.dont_write_bytecode = writes_none
        for folder in set(added) & set(sys.path):
            for _ in range(added.count(folder)):
                sys.path.remove(folder)
        for name in imported(ours):
            del sys.modules[name]
        sys.modules.update(others)


def _folder_of(module: Any) -> Path | None:
    """That it was imported from."""
    places = [*getattr(module, "__path__", []), getattr(module, "__file__", None)]
    return Path(places[0]).parent.resolve() if places[0] else None
