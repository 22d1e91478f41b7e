"""A kernel of the `tuned` back end: compiled once, kept on the shelf, and shared by its callers."""

import contextlib
import gc
import hashlib
import importlib
import os
import pickle
from collections.abc import Iterator
from typing import Any

import llvmlite.binding as llvm
from numba.core import caching, compiler, registry, serialize
from numba.core.compiler_lock import global_compiler_lock

from war_env.engine.compiler import second_core
from war_env.engine.compiler.libraries import Export
from war_env.engine.compiler.notice import announce
from war_env.engine.compiler.shelf import Shelf, claimed


class _CheckedCache(caching.NullCache):
    """numba's own cache trusts its files, and misses changes to functions in other modules."""

    def __init__(self, shelf: Shelf) -> None:
        self.shelf = shelf

    def load_overload(self, signature: Any, context: Any) -> Any:
        if not (data := self.shelf.load(variant_for(signature, context))):
            return None
        callees, parts = pickle.loads(data)
        for callee in callees:
            getattr(importlib.import_module(callee.module), callee.name).compile(callee.arguments)
        return compiler.CompileResult._rebuild(context, *parts)

    def save_overload(self, signature: Any, result: Any) -> None:
        if not result.library.has_dynamic_globals:  # addresses that hold in this process only
            data = serialize.dumps((result.library.callees, result._reduce()))
            self.shelf.save(variant_for(signature, result.target_context), data)


def variant_for(signature: Any, context: Any) -> str:
    return f"{signature} {context.codegen().magic_tuple()}"


@contextlib.contextmanager
def _garbage_kept() -> Iterator[None]:
    """The compiler makes millions of objects, and the collector would go through them often."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class Kernel(registry.CPUDispatcher):
    latest_entry: Any = None

    def keep_on(self, shelf: Shelf) -> None:
        self._cache = _CheckedCache(shelf)

    def compile(self, signature: Any) -> Any:
        if (known := self.overloads.get(signature)) is not None:
            return known.entry_point
        shelf, variant = self._cache.shelf, variant_for(signature, self.targetctx)
        claim: Any = contextlib.nullcontext()
        if not os.path.exists(shelf.path(variant)):
            announce(self.py_func)
            claim = claimed(shelf.path(variant))
            if self.py_func.__module__.startswith("war_env.engine."):
                second_core.start()
        with global_compiler_lock, claim, _garbage_kept():
            return super().compile(signature)

    def add_overload(self, result: Any) -> None:
        """Other kernels will call this code, by a name that is the same in every process."""
        function, arguments = self.py_func, result.signature.args
        place = self._cache.shelf.path(variant_for(arguments, self.targetctx))
        symbol = f"war_env_{hashlib.sha256(place.name.encode()).hexdigest()[:32]}"
        own_name = result.fndesc.mangled_name
        llvm.add_symbol(symbol, result.library.get_pointer_to_function(own_name))
        result.library.export = Export(
            function.__module__, function.__name__, arguments, own_name, symbol
        )
        super().add_overload(result)
        self.latest_entry = result.entry_point
