"""numba's compiler pipeline, cut down to what kernels need. This uses numba's internals.

Kernels have no closures, `with` or array expressions, and allocate nothing, so most passes can go.
The three parts here are the libraries, which decide how LLVM links and optimises each kind of
function; the lowering, which emits shorter LLVM IR for the commonest operations; and the passes.
Together they give faster code in a fraction of the compile time.
"""

import copy
import functools
import operator
from types import SimpleNamespace
from typing import Any, NamedTuple

import llvmlite.binding as llvm
from numba import types
from numba.core import (
    cgutils,
    codegen,
    compiler,
    compiler_machinery,
    lowering,
    typed_passes,
    typing,
    untyped_passes,
)


class Export(NamedTuple):
    """The names by which other kernels link to a kernel's machine code."""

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
    """A kernel's machine code, with every function that it calls except other kernels."""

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
    """A kernel whose loops are too short to gain from unrolling or vectorising."""

    unrolls = False

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        options = llvm.create_pipeline_tuning_options(speed_level=3)
        options.loop_vectorization = options.loop_interleaving = False
        options.loop_unrolling = self.unrolls
        builder = llvm.create_pass_builder(self._codegen._tm, options)
        builder.getModulePassManager().run(self._final_module, builder)


class UnrolledLibrary(ShortLoopLibrary):
    """A kernel whose short loops have constant lengths."""

    unrolls = True


_PICKS_SECOND = {min: operator.lt, max: operator.gt}  # if this holds for it and the earlier


def is_min_or_max(function: Any, arguments: Any) -> bool:
    """Whether this is `min` or `max` of two whole numbers, for which numba compiles a function."""
    is_ours = isinstance(function, types.Function) and function.typing_key in _PICKS_SECOND
    return is_ours and len(arguments) == 2 and all(isinstance(a, types.Integer) for a in arguments)


class Lower(lowering.Lower):
    """Lowers arithmetic, indexing and record fields directly, and leaves the rest to numba."""

    _operators: dict[Any, Any] = {}  # noqa: RUF012

    def lower_block(self, block: Any) -> None:
        """Lower a block without preparing an error message per statement, as numba would."""
        self.pre_block(block)
        for statement in block.body:
            self.loc = statement.loc
            self.lower_inst(statement)
        self.post_block(block)

    def _operate(self, operation: Any, kinds: tuple[Any, ...], values: list[Any]) -> Any:
        key = (operation, kinds, self.context.error_model.raise_on_fp_zero_division)
        if key not in self._operators:
            typing = self.context.typing_context
            function = typing.resolve_value_type(operation)
            signature = function.get_call_type(typing, kinds, {})
            self._operators[key] = self.context.get_function(function, signature)
        return self._operators[key](self.builder, values)

    def lower_binop(self, result: Any, expression: Any, operation: Any) -> Any:
        signature = self.fndesc.calltypes[expression]
        is_plain = all(isinstance(kind, types.Number | types.Boolean) for kind in signature.args)
        if not is_plain or operation in (operator.pow, operator.ipow):
            return super().lower_binop(result, expression, operation)
        values = list(map(self._cast_var, (expression.lhs, expression.rhs), signature.args))
        value = self._operate(operation, signature.args, values)
        return self.context.cast(self.builder, value, signature.return_type, result)

    def lower_call(self, result: Any, expression: Any) -> Any:
        function, signature = self.typeof(expression.func.name), self.fndesc.calltypes[expression]
        if not is_min_or_max(function, signature.args):
            return super().lower_call(result, expression)
        kind = signature.return_type
        earlier, later = (self._cast_var(argument, kind) for argument in expression.args)
        keeps = self._operate(_PICKS_SECOND[function.typing_key], (kind, kind), [later, earlier])
        value = self.builder.select(keeps, later, earlier)
        return self.context.cast(self.builder, value, kind, result)

    def _data_of(self, array: Any) -> Any:
        model = self.context.data_model_manager[self.typeof(array.name)]
        return model.get(self.builder, self.loadvar(array.name), "data")

    def _address(self, array: Any, index: Any) -> Any:
        """Return the address of an item of a flat array, or None if numba must handle it.

        Kernels never use negative indices.
        """
        kind = self.typeof(array.name)
        is_row = isinstance(kind, types.Array) and kind.ndim == 1 and kind.layout == "C"
        if not (is_row and isinstance(kind.dtype, types.Number)) or self.context.enable_boundscheck:
            return None
        if not isinstance(self.typeof(index.name), types.Integer):
            return None
        offset = self._cast_var(index, types.intp)
        return self.builder.gep(self._data_of(array), [offset], inbounds=True)

    def lower_getitem(
        self, result: Any, expression: Any, array: Any, index: Any, signature: Any
    ) -> Any:
        if (address := self._address(array, index)) is None:
            return super().lower_getitem(result, expression, array, index, _unsigned(signature))
        value = self.builder.load(address)
        return self.context.cast(self.builder, value, signature.return_type, result)

    def lower_setitem(self, array: Any, index: Any, value: Any, signature: Any) -> Any:
        if (address := self._address(array, index)) is None:
            return super().lower_setitem(array, index, value, _unsigned(signature))
        return self.builder.store(self._cast_var(value, self.typeof(array.name).dtype), address)

    def lower_expr(self, result: Any, expression: Any) -> Any:
        is_field = expression.op == "getattr" and isinstance(result, types.NestedArray)
        record = self.typeof(expression.value.name) if is_field else None
        if not isinstance(record, types.Record):
            return super().lower_expr(result, expression)
        # Of an array in a record, only the address is not a constant.
        context, model = self.context, self.context.data_model_manager[result]
        item, offset = context.get_data_type(result.dtype), record.offset(expression.attr)
        known = {"nitems": result.nitems, "itemsize": result.dtype.bitwidth // 8}
        known |= {"shape": list(result.shape), "strides": list(result.strides)}
        array = model.get_value_type()
        parts = (kind(known.get(name)) for name, kind in zip(model._fields, array, strict=True))
        address = self.loadvar(expression.value.name)
        data = cgutils.get_record_member(self.builder, address, offset, item)
        return model.set(self.builder, array(list(parts)), data, "data")


def _unsigned(signature: Any) -> Any:
    """Make the index of a signature unsigned, so that numba does not test its sign."""
    array, index, *rest = signature.args
    if isinstance(array, types.Array) and isinstance(index, types.Integer):
        return signature.replace(args=(array, types.uintp, *rest))
    return signature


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
        """Run the passes, without the logging and IR checks that numba adds to each."""
        for kind in _PASSES:
            kind().run_pass(state)


@functools.cache
def _memoized(context: Any) -> Any:
    """Return a typing context that caches its results.

    numba would try every overload of `+` each time it meets one.
    """
    memoized = copy.copy(context)
    known: dict[Any, Any] = {}

    def resolve(function: Any, arguments: Any, keywords: Any) -> Any:
        if not isinstance(function, types.Type):  # a name, whose arguments are no types either
            return context.resolve_function_type(function, arguments, keywords)
        key = (function, *arguments, *dict(keywords).items())
        if is_min_or_max(function, arguments):
            return typing.signature(
                context.unify_types(*map(types.unliteral, arguments)), *arguments
            )
        if known.get(key) is None:
            known[key] = context.resolve_function_type(function, arguments, keywords)
        return known[key]

    memoized.resolve_function_type = resolve
    return memoized


def _pipeline(library: type) -> Any:
    class Pipeline(compiler.Compiler):
        def define_pipelines(self) -> Any:
            state = self.state
            # Without this promise, every card written would make the code reload the rules.
            state.flags.noalias = True
            state.library = library(state.targetctx.codegen(), "war_env")
            state.library.enable_object_caching()
            state.typingctx, state.type_annotation = _memoized(state.typingctx), None
            return [_Passes("war_env")]

    return Pipeline


KERNEL_PIPELINE = _pipeline(ShortLoopLibrary)
UNROLLED_PIPELINE = _pipeline(UnrolledLibrary)
LONG_LOOP_PIPELINE = _pipeline(LongLoopLibrary)
INNER_PIPELINE = _pipeline(LinkOnlyLibrary)
