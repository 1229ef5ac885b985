"""Opens ONNX networks: on one thread, since requests run side by side, and without telemetry."""

import os
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Read once, when the library loads.

import onnxruntime


def open_network(onnx: bytes) -> Any:
    """An ONNX Runtime session, safe to call from several threads."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(onnx, options, providers=["CPUExecutionProvider"])
