"""Packages that import what they offer only when it is first asked for.

numba takes half a second to import, and neither `war --help` nor a config's error needs it.
"""

import ast
import importlib
import importlib.util
import inspect
import sys
from collections.abc import Callable
from functools import cache
from typing import Any


@cache
def _homes(package: str) -> dict[str, str]:
    """The module of each public name. Its `from` line is the only list, so none can drift."""
    module = sys.modules[package]
    public = vars(module).get("__all__", ())
    nodes = ast.walk(ast.parse(inspect.getsource(module)))
    lines = (node for node in nodes if isinstance(node, ast.ImportFrom))
    return {
        own.name: str(line.module) for line in lines for own in line.names if own.name in public
    }


def attributes(package: str) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """A package's `__getattr__` and `__dir__`.

    They serve its submodules, and the names in `__all__` that it imports under `TYPE_CHECKING`.
    """
    module = sys.modules[package]

    def find(name: str) -> Any:
        is_plain = name.isidentifier() and not name.startswith("_")
        if is_plain and name in vars(module).get("__all__", ()):
            found = getattr(importlib.import_module(_homes(package)[name]), name)
            return vars(module).setdefault(name, found)
        # A folder without `__init__.py`, such as that of the weights, has no origin.
        if is_plain and getattr(importlib.util.find_spec(f"{package}.{name}"), "origin", None):
            return importlib.import_module(f"{package}.{name}")
        raise AttributeError(f"module {package!r} has no attribute {name!r}")

    def names() -> list[str]:
        for name in vars(module).get("__all__", ()):
            getattr(module, name)  # which brings the submodules too
        return list(vars(module))

    return find, names
