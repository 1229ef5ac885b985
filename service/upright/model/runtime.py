"""Runs ONNX networks: on one thread, since requests run side by side, and without telemetry."""

import os
from collections.abc import Callable
from threading import Lock
from typing import Any

import numpy as np

from upright.arrays import Floats, Pixels

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Read once, when the library loads.

import onnxruntime


def open_network(onnx: bytes) -> Any:
    """An ONNX Runtime session, safe to call from several threads."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(onnx, options, providers=["CPUExecutionProvider"])


class Network:
    """A network of one input and one output, opened when it is first called."""

    def __init__(self, onnx: bytes) -> None:
        self._onnx, self._lock = onnx, Lock()
        self._session: Any = None

    def open(self) -> None:
        with self._lock:
            if self._session is None:
                self._session = open_network(self._onnx)
                self._input = self._session.get_inputs()[0].name

    def __call__(self, batch: Pixels | Floats) -> Floats:
        self.open()
        outputs: Floats = self._session.run(None, {self._input: batch})[0]
        return outputs

    def in_batches(
        self, pictures: Pixels, size: int, prepare: Callable[[Pixels], Floats]
    ) -> Floats:
        """The outputs for one or more pictures, which are prepared and run `size` at a time."""
        starts = range(0, len(pictures), size)
        return np.concatenate([self(prepare(pictures[at : at + size])) for at in starts])
