"""What LLVM does with each kind of function. This rests on numba's internals."""

from types import SimpleNamespace
from typing import Any, NamedTuple

import llvmlite.binding as llvm
from numba.core import codegen


class Export(NamedTuple):
    """A kernel's machine code, as other kernels find it."""

    module: str
    name: str
    arguments: tuple[Any, ...]
    own_name: str  # numba's, which differs from one process to the next
    symbol: str


class LinkOnlyLibrary(codegen.JITCodeLibrary):
    """Code that is only ever linked into a kernel, which optimises and assembles it.

    numba would do both for every function with all that it calls, at every depth of the engine.
    """

    @property
    def codegen(self) -> Any:
        return SimpleNamespace(set_env=lambda name, env: None)

    def add_ir_module(self, module: Any) -> None:
        self._final_module = llvm.parse_assembly(str(module))
        self._final_module.data_layout = self._codegen._data_layout

    def finalize(self) -> None:
        self._finalized = True

    def _get_module_for_linking(self) -> Any:
        return self._final_module

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0


class LongLoopLibrary(codegen.JITCodeLibrary):
    """A kernel's machine code, with all that it calls but for other kernels."""

    def finalize(self) -> None:
        module = self._final_module
        own = {function.name for function in module.functions if not function.is_declaration}
        self.callees = []
        for library in self._all_called():
            if hasattr(library, "export"):
                self.callees.append(library.export)
            else:
                self._link(library._get_module_for_linking())
        for callee in self.callees:
            module.get_function(callee.own_name).name = callee.symbol
        for function in module.functions:
            if not function.is_declaration and function.name not in own:
                function.linkage = "internal"  # which lets LLVM drop the arguments it does not use
        self._optimize_final_module()
        self._finalize_final_module()

    def _all_called(self) -> list[Any]:
        found: dict[Any, None] = {}
        waiting = list(self._linking_libraries)
        while waiting:
            if (library := waiting.pop()) not in found:
                found[library] = None
                if isinstance(library, LinkOnlyLibrary):
                    waiting += library._linking_libraries
        return list(found)

    def _link(self, module: Any) -> None:
        copy = module.clone()
        for function in copy.functions:
            if not function.is_declaration:
                function.linkage = "weak_odr"  # kept even if its caller is linked later
        self._final_module.link_in(copy)


class ShortLoopLibrary(LongLoopLibrary):
    """Loops over seats and pots are so short that unrolling or vectorising them only costs."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        options = llvm.create_pipeline_tuning_options(speed_level=3)
        options.loop_vectorization = options.loop_unrolling = options.loop_interleaving = False
        builder = llvm.create_pass_builder(self._codegen._tm, options)
        builder.getModulePassManager().run(self._final_module, builder)
