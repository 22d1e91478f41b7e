"""Adjustments to numba's compiler that give faster code in half the time.

They rest on numba's internals, so only `tuned` imports them.
"""

from types import SimpleNamespace
from typing import Any

import llvmlite.binding as llvm
from numba import types
from numba.core import codegen, compiler, compiler_machinery, typed_passes
from numba.core.ir import Expr, SetItem


class _ShortLoopLibrary(codegen.JITCodeLibrary):
    """Loops over seats and pots are so short that unrolling or vectorising them only costs."""

    def _optimize_final_module(self) -> None:
        options = llvm.create_pipeline_tuning_options(speed_level=3)
        options.loop_vectorization = options.loop_unrolling = options.loop_interleaving = False
        builder = llvm.create_pass_builder(self._codegen._tm, options)
        builder.getModulePassManager().run(self._final_module, builder)


class _LinkOnlyLibrary(codegen.JITCodeLibrary):
    """Code that is only ever linked into a caller, which optimises and assembles it.

    numba would do both for every function with all that it calls, at every depth of the engine.
    """

    @property
    def codegen(self) -> Any:
        return SimpleNamespace(set_env=lambda name, env: None)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0


@compiler_machinery.register_pass(mutates_CFG=False, analysis_only=False)
class _UnsignedIndices(compiler_machinery.FunctionPass):
    """Kernels never index from the end, so they need not test every index for its sign."""

    _name = "war_env_unsigned_indices"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for node, signature in list(state.calltypes.items()):
            indexes = isinstance(node, SetItem) or (isinstance(node, Expr) and node.op == "getitem")
            if indexes and isinstance(signature.args[0], types.Array):
                array, index, *rest = signature.args
                if isinstance(index, types.Integer):
                    del state.calltypes[node]
                    state.calltypes[node] = signature.replace(args=(array, types.uintp, *rest))
        return True


def _pipeline(library: type[codegen.JITCodeLibrary]) -> Any:
    class Pipeline(compiler.Compiler):
        def define_pipelines(self) -> Any:
            # Without this promise, every card written would make the code reload the rules.
            self.state.flags.noalias = True
            self.state.library = library(self.state.targetctx.codegen(), "war_env")
            self.state.library.enable_object_caching()
            passes = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
            passes.add_pass_after(_UnsignedIndices, typed_passes.NopythonRewrites)
            passes.finalize()
            return [passes]

    return Pipeline


KERNEL_PIPELINE = _pipeline(_ShortLoopLibrary)
LONG_LOOP_PIPELINE = _pipeline(codegen.JITCodeLibrary)
INNER_PIPELINE = _pipeline(_LinkOnlyLibrary)
