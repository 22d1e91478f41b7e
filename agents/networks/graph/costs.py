"""What a graph would allocate and compute, worked out from its shapes before any of it runs."""

import math
from typing import Any

import onnx

from war_env.support import checks
from war_env.support.memory import require_memory

# For one batch. Tensors are counted as if all were held at once.
MAX_NUMBERS = 1 << 28
MAX_PRODUCTS = 1 << 34
_MAX_AXES = 16
_SMALL = 1024  # numbers in a constant that can still be a shape or a list of axes

# Their work is about the size of their inputs and outputs.
_LIGHT = """
    Abs Acos Acosh Add And ArgMax ArgMin Asin Asinh Atan Atanh BatchNormalization Cast CastLike Ceil
    Celu Clip Concat Constant ConstantOfShape Cos Cosh CumSum DepthToSpace Div Elu Equal Erf Exp
    Expand EyeLike Flatten Floor Gather GatherElements GatherND Gelu GlobalAveragePool GlobalMaxPool
    Greater GreaterOrEqual GroupNormalization HardSigmoid HardSwish Hardmax Identity
    InstanceNormalization IsInf IsNaN LayerNormalization LeakyRelu Less LessOrEqual Log LogSoftmax
    LpNormalization Max Mean Min Mish Mod Mul Neg Not OneHot Or PRelu Pad Pow RMSNormalization Range
    Reciprocal ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin
    ReduceProd ReduceSum ReduceSumSquare Relu Reshape Round ScatterElements ScatterND Selu Shape
    Sigmoid Sign Sin Sinh Size Slice Softmax Softplus Softsign SpaceToDepth Split Sqrt Squeeze Sub
    Sum Swish Tan Tanh ThresholdedRelu Tile TopK Transpose Trilu Unsqueeze Where Xor
"""
_HEAVY = "MatMul Gemm Conv ConvTranspose LSTM GRU RNN MaxPool AveragePool Einsum"
OPERATORS = frozenset(f"{_LIGHT} {_HEAVY}".split())
_SHAPE_INPUT = {"ConstantOfShape": 0, "Expand": 1, "Reshape": 1}
# onnx 1.18 infers no shapes for these.
_SHAPED_LIKE = {"GreaterOrEqual": "Greater", "LessOrEqual": "Less"}

Shape = list[int]


def shape_of(kind: onnx.TypeProto) -> Shape | None:
    """Return a tensor's shape, or None unless every axis has a known length."""
    axes = kind.tensor_type.shape.dim
    known = all(axis.HasField("dim_value") and axis.dim_value >= 0 for axis in axes)
    is_fixed = known and kind.tensor_type.HasField("shape") and len(axes) <= _MAX_AXES
    return [axis.dim_value for axis in axes] if is_fixed else None


def types_within_limits(graph: onnx.GraphProto, version: int) -> dict[str, onnx.TypeProto]:
    """Every tensor's type. It goes node by node, and stops at the first past a limit."""
    types: dict[str, onnx.TypeProto] = {}
    shapes: dict[str, Shape] = {}
    constants = {each.name: each for each in graph.initializer if math.prod(each.dims) <= _SMALL}
    numbers = products = 0

    def note(name: str, kind: onnx.TypeProto) -> int:
        shape = shape_of(kind)
        if shape is None or name in types or kind.tensor_type.elem_type == onnx.TensorProto.STRING:
            raise ValueError(
                f"its tensor {checks.shown(name)} is not numbers of one fixed shape, "
                "so its size has no bound"
            )
        types[name], shapes[name] = kind, shape
        return math.prod(shape)

    for weight in graph.initializer:
        kind = onnx.helper.make_tensor_type_proto(weight.data_type, list(weight.dims))
        numbers += note(weight.name, kind)
    numbers += sum(note(given.name, given.type) for given in graph.input)
    for node in graph.node:
        found = _infer(node, version, types, constants)
        made = sum(note(name, found.get(name, onnx.TypeProto())) for name in node.output if name)
        if node.op_type == "Constant" and made <= _SMALL:
            constants[node.output[0]] = _constant(node)
        try:
            work, scratch = _work(node, [shapes.get(name, []) for name in node.input], made)
        except (IndexError, KeyError, ValueError):
            raise ValueError(f"it is damaged: its {node.op_type} has the wrong shapes") from None
        numbers, products = numbers + made + scratch, products + work
        if numbers > MAX_NUMBERS:
            raise ValueError(f"it is too large: a batch would hold over {MAX_NUMBERS:,} numbers")
        if products > MAX_PRODUCTS:
            raise ValueError(f"it is too large: a batch would take over {MAX_PRODUCTS:,} steps")
    require_memory("the network", 4 * numbers)
    return types


def _infer(node: Any, version: int, types: dict[str, Any], constants: dict[str, Any]) -> Any:
    shape_input = node.input[_SHAPE_INPUT.get(node.op_type, len(node.input)) :]
    if shape_input and shape_input[0] not in constants:
        raise ValueError(
            f"its {node.op_type} takes a shape that is not a constant, so its size has no bound"
        )
    try:
        inputs = {name: types[name] for name in node.input if name}
        known = {name: constants[name] for name in inputs if name in constants}
        schema = onnx.defs.get_schema(_SHAPED_LIKE.get(node.op_type, node.op_type), version)
        imports = [onnx.helper.make_opsetid("", version)]
        return onnx.shape_inference.infer_node_outputs(schema, node, inputs, known, None, imports)
    except Exception as error:  # onnx's errors share no other base
        cause = checks.printable(" ".join(str(error).split())[:300])
        raise ValueError(f"its {node.op_type} has the wrong shapes or inputs: {cause}") from None


def _constant(node: onnx.NodeProto) -> onnx.TensorProto:
    value = onnx.helper.get_attribute_value(node.attribute[0])
    if isinstance(value, onnx.TensorProto):
        return value
    kind = onnx.TensorProto.INT64 if "int" in node.attribute[0].name else onnx.TensorProto.FLOAT
    shape, listed = ([len(value)], value) if isinstance(value, list) else ([], [value])
    return onnx.helper.make_tensor("", kind, shape, listed)


def _work(node: onnx.NodeProto, inputs: list[Shape], made: int) -> tuple[int, int]:
    """A bound on a node's multiplications, and on the numbers that it needs meanwhile."""
    sizes = [math.prod(shape) for shape in inputs]
    given = {each.name: each for each in node.attribute}
    match node.op_type:
        case "MatMul":
            return made * inputs[0][-1], 0
        case "Gemm":
            return made * inputs[0][0 if "transA" in given and given["transA"].i else 1], 0
        case "Conv" | "ConvTranspose":  # both unroll one image at a time
            work = (made if node.op_type == "Conv" else sizes[0]) * math.prod(inputs[1][1:])
            return work, work // max(inputs[0][0] * inputs[1][0], 1)
        case "LSTM" | "GRU" | "RNN":
            steps = math.prod(inputs[0][:2])
            return steps * (sizes[1] + sizes[2]), steps * math.prod(inputs[1][:2])
        case "MaxPool" | "AveragePool":
            return made * math.prod(given["kernel_shape"].ints), 0
        case "Einsum":
            work = _einsum_work(given["equation"].s.decode(), inputs)
            return work, work if len(inputs) > 2 else sum(sizes)
    return max(made, 1) * len(inputs) + sum(sizes), 0


def _einsum_work(equation: str, inputs: list[Shape]) -> int:
    """The product of the lengths of all its axes. Those of an ellipsis count from the right."""
    lengths: dict[str | int, int] = {}
    terms = equation.replace(" ", "").partition("->")[0].split(",")
    for term, shape in zip(terms, inputs, strict=True):
        left, _, right = term.partition("...")
        labels: list[str | int] = [*left, *range(len(left + right) - len(shape), 0), *right]
        for label, length in zip(labels, shape, strict=True):
            lengths[label] = max(lengths.get(label, 1), length)
    return math.prod(lengths.values())
