"""Running an ONNX file, so that a row's result depends on that row alone."""

import numpy as np
import onnxruntime

from war_env.agents.networks.graph import ROWS
from war_env.agents.networks.graph.reading import first_line, read_graph
from war_env.engine.state import Array
from war_env.observation import FLOATS, Layout

_LARGEST = float(np.finfo(np.float32).max)


class Session:
    """A checked graph. Threads may share it."""

    def __init__(self, data: bytes, seen: Layout) -> None:
        model, self.state_size = read_graph(data, seen.size, seen.actions)
        self._takes_masks = any(given.name == "masks" for given in model.graph.input)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1  # games have the cores
        options.log_severity_level = 4
        try:
            self._runtime = onnxruntime.InferenceSession(
                model.SerializeToString(), options, ["CPUExecutionProvider"], enable_fallback=0
            )
        except Exception as error:  # its errors share no other base
            raise ValueError(f"onnxruntime cannot load it: {first_line(error)}") from None
        self._require_separate_rows(seen)

    def run(
        self, observations: Array, masks: Array, state: Array | None = None
    ) -> tuple[Array, Array]:
        """Finite logits, and the next state, for any number of rows."""
        inputs, wanted = {"observations": np.asarray(observations, np.float32)}, ["logits"]
        if self._takes_masks:
            inputs["masks"] = masks != 0
        if self.state_size:
            assert state is not None
            inputs["state"], wanted = state, ["logits", "next_state"]
        count = len(masks)
        outputs: tuple[Array, Array]
        outputs = np.empty(masks.shape), np.empty((count, self.state_size), np.float32)
        for start in range(0, count, ROWS):
            # A short batch is filled up with its last row.
            rows = slice(start, start + ROWS)
            filled = rows if rows.stop <= count else np.r_[rows].clip(max=count - 1)
            try:
                found = self._runtime.run(wanted, {k: v[filled] for k, v in inputs.items()})
            except Exception as error:
                raise ValueError(f"the network fails when run: {first_line(error)}") from None
            for output, part in zip(outputs, found, strict=False):
                output[rows] = part[: count - start]
        if not np.isfinite(outputs[0]).all():
            np.nan_to_num(outputs[0], copy=False, posinf=_LARGEST, neginf=-_LARGEST)
        return outputs

    def _require_separate_rows(self, seen: Layout) -> None:
        """Or else its play would depend on which games share a batch."""
        rng = np.random.default_rng(0)
        observations = rng.random((2 * ROWS, seen.size), np.float32)
        if seen.dtype is not FLOATS:
            observations = np.rint(observations * seen.space().high)
        masks = np.ones((2 * ROWS, seen.actions), np.int8)
        state = rng.random((2 * ROWS, self.state_size), np.float32)
        order = rng.permutation(2 * ROWS)
        plain = self.run(observations, masks, state)
        shuffled = self.run(observations[order], masks, state[order])
        for first, second in zip(plain, shuffled, strict=True):
            if not np.allclose(first[order], second, 1e-5, 1e-6, equal_nan=True):
                raise ValueError("its output for one row depends on the batch's other rows")
