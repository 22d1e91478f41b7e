"""Checksums of a user's code, also where it lives in a notebook and has no file."""

import enum
import functools
import pkgutil
import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from war_env.agents.inputs import texts_in
from war_env.ruleset import Rules
from war_env.support import files
from war_env.support.modules import imports_in, users_modules


def code_checksums(names: Sequence[str]) -> dict[str, str]:
    """Return a checksum of the module of each `module:name` that has been imported.

    A notebook or a script is not imported afresh for a run. So for those, the variables and
    functions that the name uses get checksums too.
    """
    found: dict[str, str] = {}
    for label in texts_in(names):
        home, _, inner = (name := label.replace(".py:", ":")).partition(":")
        is_defined = inner and hasattr(sys.modules.get(home), inner.partition(".")[0])
        if not (is_defined and inner.replace(".", "").isidentifier()):
            continue  # as for a setting such as "time:steps"
        module, thing = sys.modules[home], pkgutil.resolve_name(name)
        path, uses = Path(getattr(module, "__file__", None) or ""), _Uses(module)
        if path.is_file():
            found[label] = files.checksum(path)
        else:
            found[label] = _checksum_of(_instructions(getattr(thing, "__code__", None)))
        if home == "__main__" or not path.is_file():
            uses.add_variable(inner.partition(".")[0])
            found |= {f"`{key}` of {home}": own for key, own in uses.variables.items()}
            imported = imports_in(path.read_bytes(), "") if path.is_file() else uses.modules
            for own in users_modules(imported, [Path.cwd()], copies=False).values():
                found[own.place] = files.checksum(own.source)
    return found


def _checksum_of(value: Any) -> str:
    return files.checksum(repr(value).encode())


def _instructions(code: Any) -> Any:
    """Return the instructions and constants of compiled code, without its line numbers."""
    if isinstance(code, CodeType):
        return code.co_code, code.co_names, [_instructions(each) for each in code.co_consts]
    return sorted(map(repr, code)) if isinstance(code, frozenset) else code


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        yield from _names_in(inner) if isinstance(inner, CodeType) else ()


class _Uses:
    """The code and plain data that can be reached from the variables of a notebook."""

    def __init__(self, notebook: ModuleType) -> None:
        self.variables: dict[str, str] = {}  # a checksum of each
        self.modules: list[str] = []  # that define the rest
        self._notebook, self._seen = notebook, dict[int, Any]()

    def add_variable(self, name: str) -> None:
        if name not in self.variables:
            self.variables[name] = ""
            self.variables[name] = _checksum_of(self._contents(vars(self._notebook)[name]))

    def _contents(self, thing: Any) -> Any:
        if isinstance(thing, str | bytes | int | float | Path | np.generic | enum.Enum | None):
            return thing
        if id(thing) in self._seen:
            return "again"
        self._seen[id(thing)] = thing  # kept, so that its id is not given to another
        if isinstance(thing, np.ndarray) and not thing.dtype.hasobject:
            return files.checksum(thing.tobytes())
        if isinstance(thing, set | frozenset):
            return sorted(repr(self._contents(member)) for member in thing)
        return [self._contents(part) for part in self._parts(thing)]

    def _parts(self, thing: Any) -> list[Any]:
        if isinstance(thing, dict):
            return [*thing, *thing.values()]
        if isinstance(thing, list | tuple):
            return list(thing)
        if isinstance(thing, functools.partial):
            return [thing.func, thing.args, thing.keywords]
        if isinstance(thing, ModuleType):
            self.modules.append(thing.__name__)
            return [thing.__name__]
        if (torch := sys.modules.get("torch")) and isinstance(thing, torch.Tensor):
            return [thing.detach().cpu().double().numpy()]
        kind = thing if isinstance(thing, type | FunctionType) else type(thing)
        members = getattr(thing, "__dict__", {})
        if "__wrapped__" in members or isinstance(thing, staticmethod | classmethod):
            return [thing.__wrapped__]
        if kind.__module__ != self._notebook.__name__:
            self.modules.append(str(kind.__module__))
            if torch and isinstance(thing, torch.nn.Module):
                return [dict(thing.state_dict())]
            is_plain = isinstance(thing, SimpleNamespace | Namespace | Rules)
            return [kind.__module__, kind.__qualname__, dict(members) if is_plain else None]
        if isinstance(thing, FunctionType):
            for name in sorted({*_names_in(thing.__code__)} & vars(self._notebook).keys()):
                self.add_variable(name)
            cells = [cell.cell_contents for cell in thing.__closure__ or ()]
            code = repr(_instructions(thing.__code__))
            return [code, cells, thing.__defaults__, thing.__kwdefaults__]
        # Python 3.14 keeps a class's annotations in a function that sees its line number too.
        members = {key: value for key, value in members.items() if key != "__annotate_func__"}
        own = [value for key, value in members.items() if callable(value) or key[:2] != "__"]
        return [*own, *(thing.__bases__ if isinstance(thing, type) else [kind])]
