"""Reading an ONNX file from anyone: plain arithmetic, of the right shapes, and nothing else."""

import hashlib
from collections.abc import Iterator
from typing import Any

import onnx
from google.protobuf.message import Message

from war_env.agents.networks.graph import ROWS, costs
from war_env.support import checks

MAX_NODES = 10_000
_STANDARD = ("", "ai.onnx")
_TYPE_NAMES: dict[int, str] = {onnx.TensorProto.FLOAT: "float32", onnx.TensorProto.BOOL: "bool"}
_CHECKSUM_PREFIX = "sha256:"


def first_line(error: BaseException) -> str:
    return checks.printable(str(error).strip().partition("\n")[0][:300])


def parts(message: Any) -> Iterator[Any]:
    """A protocol buffer and all those within it, at any depth."""
    yield message
    for field, value in message.ListFields():
        if field.message_type:
            for inner in [value] if isinstance(value, Message) else value:
                yield from parts(inner)


def _checksum_field(data: bytes) -> bytes:
    text = _CHECKSUM_PREFIX + hashlib.sha256(data).hexdigest()
    return onnx.ModelProto(doc_string=text).SerializeToString()


def with_checksum(data: bytes) -> bytes:
    """Append a checksum to the file. Other readers take that for its `doc_string`."""
    return data + _checksum_field(data)


def has_sound_checksum(data: bytes) -> bool:
    """Whether it is a file that `with_checksum` made, and unchanged."""
    return data == with_checksum(data[: -len(_checksum_field(b""))])


def read_graph(data: bytes, observation_size: int, actions: int) -> tuple[onnx.ModelProto, int]:
    """The model, for batches of `ROWS`, and the numbers in a row of its state."""
    try:
        model = onnx.load_model_from_string(data)
    except Exception as error:
        raise ValueError(f"its ONNX file is damaged or cut short ({first_line(error)})") from None
    last_text = data[-len(_checksum_field(b"")) + 2 :]  # after the field's tag and length
    if last_text.startswith(_CHECKSUM_PREFIX.encode()) and not has_sound_checksum(data):
        raise ValueError("its ONNX file is damaged: the checksum does not match")
    if not model.graph.node:
        raise ValueError("its ONNX file is damaged or cut short: it holds no graph")
    if len(model.graph.node) > MAX_NODES:
        raise ValueError(f"it is too large: it has over {MAX_NODES:,} operations")
    _require_plain(model)

    wanted = {"observations": [ROWS, observation_size], "masks": [ROWS, actions]}
    inputs = _fix_inputs(model.graph, wanted)
    versions = [used.version for used in model.opset_import if used.domain in _STANDARD]
    if len(versions) != 1:
        raise ValueError("its ONNX file is damaged: it must name one version of the operators")
    # What a file says of its own shapes is not trusted.
    del model.graph.value_info[:]
    types = costs.types_within_limits(model.graph, versions[0])

    outputs = {"logits": [ROWS, actions]}
    if "state" in inputs:
        outputs["next_state"] = inputs["state"]
    names = [output.name for output in model.graph.output]
    del model.graph.output[:]
    for name, shape in outputs.items():
        if name not in names or name not in types:
            raise ValueError(f"it has no output {name!r}, only {checks.shown(names)}")
        _require_type(f"output {name}", types[name], onnx.TensorProto.FLOAT, shape)
        model.graph.output.add(name=name, type=types[name])
    return model, inputs["state"][1] if "state" in inputs else 0


def _require_plain(model: onnx.ModelProto) -> None:
    # Outside data first, wherever it hides, since that is the graver cause.
    for part in parts(model):
        if isinstance(part, onnx.TensorProto) and (part.data_location or part.external_data):
            raise ValueError(
                f"its tensor {checks.shown(part.name)} points at outside data; "
                "save the model with all its weights in the one file"
            )
    for node in model.graph.node:
        name = checks.shown(f"{node.domain}.{node.op_type}".lstrip("."))
        if node.domain not in _STANDARD:
            raise ValueError(f"it has the custom operator {name}")
        if any(each.HasField("g") or each.graphs for each in node.attribute):
            raise ValueError(f"it loops or branches, with {name}, so its cost has no bound")
        if node.op_type not in costs.OPERATORS:
            raise ValueError(
                f"it has the operator {name}, which is random, of unknown cost, or not arithmetic"
            )
    if model.functions:
        raise ValueError("it defines custom operators, as functions; inline them")
    if any(isinstance(part, onnx.SparseTensorProto) for part in parts(model)):
        raise ValueError("it has sparse tensors; store them in full")


def _fix_inputs(graph: onnx.GraphProto, wanted: dict[str, list[int]]) -> dict[str, list[int]]:
    """The inputs' shapes. A batch axis of any length becomes one of `ROWS`."""
    weights = {weight.name for weight in graph.initializer}
    given = [each for each in graph.input if each.name not in weights]  # old files list those too
    names = [each.name for each in given]
    if "observations" not in names or not set(names) <= {*wanted, "state"}:
        raise ValueError(
            "its inputs must be 'observations' and, if it likes, 'masks' and 'state', "
            f"not {checks.shown(names)}"
        )
    shapes = {}
    for each in given:
        axes = each.type.tensor_type.shape.dim
        if axes and not axes[0].HasField("dim_value"):
            axes[0].dim_value = ROWS
        shape = wanted.get(each.name) or [ROWS, max(axes[-1].dim_value if axes else 1, 1)]
        kind = onnx.TensorProto.BOOL if each.name == "masks" else onnx.TensorProto.FLOAT
        _require_type(f"input {each.name}", each.type, kind, shape)
        shapes[each.name] = shape
    del graph.input[:]
    graph.input.extend(given)
    return shapes


def _require_type(what: str, found: onnx.TypeProto, kind: int, shape: list[int]) -> None:
    if (own := costs.shape_of(found)) != shape:
        raise ValueError(
            f"its {what} has the wrong shape: {checks.shown(own)}, where its rules, view and "
            f"history need {shape}"
        )
    if found.tensor_type.elem_type != kind:
        raise ValueError(f"its {what} must be of type {_TYPE_NAMES[kind]}")
