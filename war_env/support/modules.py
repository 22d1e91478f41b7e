"""Users' own modules: which files they are made of, and importing just those."""

import ast
import contextlib
import importlib
import importlib.abc
import importlib.machinery
import importlib.util
import os
import re
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, NamedTuple

_STANDARD_LIBRARY = sysconfig.get_path("stdlib")
_NAMED = re.compile(r"(?<![\w./\\])([^\W\d][\w.]*?)(?:\.py)?:([^\W\d]\w*+)[\w.]*+(?!\s*=)")


class Module(NamedTuple):
    root: Path  # the folder that it is imported from
    path: Path
    source: bytes

    @property
    def place(self) -> str:
        return self.path.relative_to(self.root).as_posix()


def named_in(value: Any, perhaps: bool = False) -> list[str]:
    """List the module of each `module:name` in a config's values.

    With `perhaps`, the text may be something else, as "db:runs" is, and is listed whole.
    """
    if isinstance(value, dict | list | tuple):
        inner = value.values() if isinstance(value, dict) else value
        return [name for each in inner for name in named_in(each, perhaps)]
    pairs = _NAMED.findall(value) if isinstance(value, str) else []
    return [f"{module}:{name}" if perhaps else module for module, name in pairs]


def users_modules(names: Iterable[str], roots: Sequence[Path], copies: bool) -> dict[str, Module]:
    """Find those of `names` that are not installed, and all such modules that they import.

    Nothing is run. A `module:name` counts only if that name occurs in the module. An installed
    module comes before one in `roots`, unless those are a run's `copies`.
    """
    found: dict[str, Module] = {}
    waiting, seen, roots = list(names), set(), list(roots)
    while waiting:
        if (name := waiting.pop()) in seen or not name:
            continue
        seen.add(name)
        name, _, member = name.partition(":")
        root = _root_of(name, roots, copies)
        path = root and _source(root, name)
        if member:
            if path and re.search(rf"\b{member}\b|import \*".encode(), path.read_bytes()):
                waiting.append(name)
            continue
        waiting.append(name.rpartition(".")[0])
        if root and path:
            if root not in roots:
                roots.append(root)
            package = name if path.name == "__init__.py" else name.rpartition(".")[0]
            found[name] = Module(root, path, path.read_bytes())
            waiting += imports_in(found[name].source, package)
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
    if top in sys.stdlib_module_names or not places or is_installed(Path(places[0])):
        return None
    return beside or Path(places[0]).resolve().parent


def is_installed(path: Path) -> bool:
    return path.is_relative_to(_STANDARD_LIBRARY) or bool(
        {"site-packages", "dist-packages"} & {*path.parts}
    )


def imports_in(source: bytes, package: str) -> list[str]:
    """The modules that some code may import, or name as an agent's."""
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError):  # importing it will say so
        return []
    texts = [n.value for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str)]
    names = [name for text in texts if len(text) < 200 for name in named_in(text, perhaps=True)]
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
    return names


class _SourceLoader(importlib.machinery.SourceFileLoader):
    """Runs the source that was read, whatever the file or its bytecode hold by now."""

    def __init__(self, name: str, module: Module) -> None:
        super().__init__(name, str(module.path))
        self._source = module.source

    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(self._source, self.path)


class _Finder(importlib.abc.MetaPathFinder):
    def __init__(self, modules: Mapping[str, Module]) -> None:
        self.modules = modules

    def find_spec(self, name: str, *_where: Any, **_more: Any) -> Any:
        if module := self.modules.get(name):
            loader = _SourceLoader(name, module)
            return importlib.util.spec_from_file_location(name, module.path, loader=loader)
        return None


@contextlib.contextmanager
def importing(modules: Mapping[str, Module]) -> Iterator[None]:
    """Import these names from these sources within the context, then restore the old modules."""
    if any(isinstance(own, _Finder) and own.modules == modules for own in sys.meta_path):
        yield  # a module that starts a run as it is imported would never end
        return
    roots = {name.partition(".")[0]: module.root for name, module in modules.items()}

    folders = {os.fspath(root) for root in roots.values()}

    def is_beside(module: ModuleType) -> bool:
        file = getattr(module, "__dict__", {}).get("__file__") or ""
        parent = os.path.dirname(file.removesuffix(f"{os.sep}__init__.py"))
        return bool(file and folders) and os.path.abspath(parent) in folders

    def forget() -> dict[str, ModuleType]:
        """Take the modules out of `sys.modules`, and return them.

        Their neighbours go too, since they may import those by a computed name. Compiled extensions
        stay, as they cannot be imported twice.
        """
        tops = {name for name, own in [*sys.modules.items()] if "." not in name and is_beside(own)}
        tops = (tops - {"__main__", "__mp_main__", "war_env"}) | roots.keys()
        names = [name for name in [*sys.modules] if name.partition(".")[0] in tops]
        files = {name: getattr(sys.modules[name], "__file__", None) or ".py" for name in names}
        return {name: sys.modules.pop(name) for name in names if files[name].endswith(".py")}

    with contextlib.ExitStack() as restore:
        restore.callback(sys.modules.update, forget())
        restore.callback(forget)
        importlib.invalidate_caches()
        for top, root in roots.items():  # for the modules that they import by a computed name
            spec = importlib.machinery.PathFinder.find_spec(top)
            if spec is None or _folder_of(importlib.util.module_from_spec(spec)) != root:
                # At the end if that is enough, where the folder's other files hide no library.
                sys.path.insert(0 if spec else len(sys.path), str(root))
                restore.callback(_remove, sys.path, str(root))
        # Bytecode is told from its source by size and second only, which a quick edit keeps.
        restore.callback(setattr, sys, "dont_write_bytecode", sys.dont_write_bytecode)
        sys.dont_write_bytecode = sys.dont_write_bytecode or bool(roots)
        sys.meta_path.insert(0, finder := _Finder(modules))
        restore.callback(_remove, sys.meta_path, finder)
        yield


def _remove(entries: list[Any], entry: Any) -> None:
    with contextlib.suppress(ValueError):  # the user's code may have replaced the list
        entries.remove(entry)


def _folder_of(module: Any) -> Path | None:
    """Return the folder that a module was imported from."""
    places = [*getattr(module, "__path__", []), getattr(module, "__file__", None)]
    return Path(places[0]).parent.resolve() if places[0] else None
