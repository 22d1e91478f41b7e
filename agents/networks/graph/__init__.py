"""Checking that an ONNX file is safe to run, and running it. This needs the `onnx` extra."""

import os

# onnxruntime reports its use to its maker, unless this is set before it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

# onnxruntime rounds differently for each batch size, so every call has this one.
ROWS = 64
