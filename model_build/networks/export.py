"""From PyTorch to a compact ONNX file."""

import tempfile
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import onnx
import torch
from numpy.typing import NDArray
from torch import nn

import upright.model.runtime  # noqa: F401  # Turns telemetry off before ONNX Runtime loads.

# isort: split
from onnxruntime import quantization

_QUANTISED = ["Conv", "Relu", "Add"]


class _Samples(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, name: str, samples: Iterable[NDArray[Any]]) -> None:
        self._feeds = ({name: sample} for sample in samples)

    def get_next(self) -> dict[str, NDArray[Any]] | None:
        return next(self._feeds, None)


def to_onnx(
    network: nn.Module,
    name: str,
    free_axes: list[int],
    samples: list[NDArray[Any]],
    float_layers: int = 0,
) -> bytes:
    """The network with 8-bit convolutions, but for the first `float_layers`.

    `name` is the input's. The ranges of the activations are measured on `samples`.
    """
    with _exported(network, name, free_axes, samples[0]) as path:
        nodes = [node for node in onnx.load(path).graph.node if node.op_type in _QUANTISED]
        first = [index for index, node in enumerate(nodes) if node.op_type == "Conv"][float_layers]
        quantization.quantize_static(
            path,
            path,
            _Samples(name, samples),
            op_types_to_quantize=_QUANTISED,
            nodes_to_exclude=[node.name for node in nodes[:first]],
            per_channel=True,
            # 7-bit weights cannot overflow on x86 CPUs without VNNI, so all CPUs agree.
            reduce_range=True,
            activation_type=quantization.QuantType.QUInt8,
            extra_options={"CalibMovingAverage": True},
        )
        return path.read_bytes()


def transformer_to_onnx(network: nn.Module, sample: NDArray[Any]) -> bytes:
    """A network of square pictures, with 8-bit products whose ranges are found as it runs."""
    with _exported(network, "pixels", [1, 2], sample) as path:
        quantization.quantize_dynamic(
            path, path, op_types_to_quantize=["MatMul"], per_channel=True, reduce_range=True
        )
        return path.read_bytes()


@contextmanager
def _exported(
    network: nn.Module, name: str, free_axes: list[int], sample: NDArray[Any]
) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        path = Path(folder, "network.onnx")
        torch.onnx.export(
            network.eval(),
            (torch.from_numpy(sample),),
            path,
            input_names=[name],
            dynamic_axes={name: {axis: f"axis{axis}" for axis in free_axes}},
            dynamo=False,
        )
        yield path
