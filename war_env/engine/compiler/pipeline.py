"""numba's compiler, cut down to what kernels need. It gives faster code in a fraction of the time.

Kernels have no closures, `with` or array expressions, and allocate nothing. This rests on numba's
internals, so only `tuned` imports it.
"""

import copy
import functools
from typing import Any

from numba import types
from numba.core import compiler, compiler_machinery, typed_passes, typing, untyped_passes

from war_env.engine.compiler.libraries import LinkOnlyLibrary, LongLoopLibrary, ShortLoopLibrary
from war_env.engine.compiler.lowering import Lower, is_extreme


class _Lowering(typed_passes.NativeLowering):
    lowering_class = Lower


_PASSES = (
    untyped_passes.TranslateByteCode,
    untyped_passes.FixupArgs,
    untyped_passes.IRProcessing,
    untyped_passes.GenericRewrites,
    untyped_passes.ReconstructSSA,
    typed_passes.NopythonTypeInference,
    typed_passes.PreLowerStripPhis,
    typed_passes.InlineOverloads,
    _Lowering,
    typed_passes.NoPythonBackend,
)


class _Passes(compiler_machinery.PassManager):
    def run(self, state: Any) -> None:
        """numba's own describes the arguments, and checks the code, at every pass."""
        for kind in _PASSES:
            kind().run_pass(state)


@functools.cache
def _with_memory(context: Any) -> Any:
    """numba tries every kind of `+` that it knows each time it meets one."""
    twin = copy.copy(context)
    known: dict[Any, Any] = {}

    def resolve(function: Any, arguments: Any, keywords: Any) -> Any:
        if not isinstance(function, types.Type):  # a name, whose arguments are no types either
            return context.resolve_function_type(function, arguments, keywords)
        key = (function, *arguments, *dict(keywords).items())
        if is_extreme(function, arguments):
            return typing.signature(
                context.unify_types(*map(types.unliteral, arguments)), *arguments
            )
        if known.get(key) is None:
            known[key] = context.resolve_function_type(function, arguments, keywords)
        return known[key]

    twin.resolve_function_type = resolve
    return twin


def _pipeline(library: type) -> Any:
    class Pipeline(compiler.Compiler):
        def define_pipelines(self) -> Any:
            state = self.state
            # Without this promise, every card written would make the code reload the rules.
            state.flags.noalias = True
            state.library = library(state.targetctx.codegen(), "war_env")
            state.library.enable_object_caching()
            state.typingctx, state.type_annotation = _with_memory(state.typingctx), None
            return [_Passes("war_env")]

    return Pipeline


KERNEL_PIPELINE = _pipeline(ShortLoopLibrary)
LONG_LOOP_PIPELINE = _pipeline(LongLoopLibrary)
INNER_PIPELINE = _pipeline(LinkOnlyLibrary)
