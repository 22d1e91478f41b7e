"""How pickles find our classes, wherever those have moved.

A pickle names `war_env.restore`, a class's bare name and a format, and no inner module. Those of
release 0.1.0 name the modules of the time, which are served from the same table.
"""

import copyreg
import importlib
import importlib.machinery
import sys
from types import ModuleType
from typing import Any, TypeVar

from war_env.support.homes import GONE, HOMES, RENAMED

Kind = TypeVar("Kind", bound=type)

FORMAT = 2

_HOME_OF = {name: module for module, names in HOMES.items() for name in names}


def find(name: str) -> Any:
    name = RENAMED.get(name, name)
    if name not in _HOME_OF:
        raise AttributeError(f"this war-env has no class {name}")
    return getattr(importlib.import_module(f"war_env.{_HOME_OF[name]}"), name)


def restore(name: str, version: int, *arguments: Any) -> Any:
    """What pickles call for a new object, before they give it its state."""
    if version > FORMAT:
        raise ValueError(
            f"this pickle has format {version}, from a later war-env; this one reads up to {FORMAT}"
        )
    kind = find(name)
    return kind.__new__(kind, *arguments)


restore.__module__ = "war_env"


def _reduce(thing: Any) -> tuple[Any, ...]:
    usual: Any = object.__reduce_ex__(thing, 2)
    _, (kind, *arguments), *state = usual
    return restore, (kind.__name__, FORMAT, *arguments), *state


def stored(kind: Kind) -> Kind:
    """Have pickles name a class by its entry in `HOMES`. Subclasses keep their own paths."""
    if f"war_env.{_HOME_OF.get(kind.__name__)}" != kind.__module__:
        raise TypeError(f"{kind.__name__} needs an entry in war_env.support.homes")
    copyreg.pickle(kind, _reduce)
    return kind


class _GoneModules:
    """An import hook of last resort."""

    def find_spec(self, name: str, *_where: Any) -> Any:
        return importlib.machinery.ModuleSpec(name, self) if name in GONE else None  # type: ignore[arg-type]

    def create_module(self, _spec: Any) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        module.__getattr__ = find  # type: ignore[method-assign]


def serve_gone_modules() -> None:
    sys.meta_path.append(_GoneModules())
