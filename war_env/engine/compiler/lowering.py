"""The LLVM code for the few things that kernels do all the time, at a tenth of numba's length.

Anything else is left to numba. This rests on its internals.
"""

import operator
from typing import Any

from numba import types
from numba.core import cgutils, lowering

_KEEPS_THE_LATER = {min: operator.lt, max: operator.gt}  # if this holds for it and the earlier


def is_extreme(function: Any, arguments: Any) -> bool:
    """Whether this is `min` or `max` of two whole numbers, for which numba compiles a function."""
    is_ours = isinstance(function, types.Function) and function.typing_key in _KEEPS_THE_LATER
    return is_ours and len(arguments) == 2 and all(isinstance(a, types.Integer) for a in arguments)


class Lower(lowering.Lower):
    _operators: dict[Any, Any] = {}  # noqa: RUF012

    def lower_block(self, block: Any) -> None:
        """numba's own prepares an error message for every statement."""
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
        if not is_extreme(function, signature.args):
            return super().lower_call(result, expression)
        kind = signature.return_type
        earlier, later = (self._cast_var(argument, kind) for argument in expression.args)
        keeps = self._operate(_KEEPS_THE_LATER[function.typing_key], (kind, kind), [later, earlier])
        value = self.builder.select(keeps, later, earlier)
        return self.context.cast(self.builder, value, kind, result)

    def _data_of(self, array: Any) -> Any:
        model = self.context.data_model_manager[self.typeof(array.name)]
        return model.get(self.builder, self.loadvar(array.name), "data")

    def _address(self, array: Any, index: Any) -> Any:
        """Of a number in a row of them, or None. Kernels never index from the end."""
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
        # All of an array in a record is constant, but for where it lies.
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
    """With this, numba does not test an array's index for its sign."""
    array, index, *rest = signature.args
    if isinstance(array, types.Array) and isinstance(index, types.Integer):
        return signature.replace(args=(array, types.uintp, *rest))
    return signature
