"""From an ONNX file back to PyTorch, so that training can go on from a model folder alone."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import onnx
import torch
from onnx.numpy_helper import to_array
from torch import nn

from upright.errors import BadModel


@torch.no_grad()
def restore(network: nn.Module, exported: bytes, samples: torch.Tensor) -> None:
    """Make `network` compute what `exported` does. Each of its convolutions has a batch norm.

    Export folded the norms into the convolutions. They are split off again, with the statistics of
    `samples`, and each filter keeps the length that it has now, which suits the learning rate.
    """
    layers = [each for each in network.modules() if isinstance(each, nn.Conv2d | nn.Linear)]
    norms = [each for each in network.modules() if isinstance(each, nn.BatchNorm2d)]
    saved = list(_weights_and_biases(onnx.load_from_string(exported).graph))
    if [layer.weight.shape for layer in layers] != [weight.shape for weight, _ in saved]:
        raise BadModel("The base model's scene network has another backbone. Name it: --backbone.")
    layers[-1].load_state_dict(dict(zip(("weight", "bias"), saved[-1], strict=True)))
    hooks = []
    for conv, norm, (weight, bias) in zip(layers, norms, saved, strict=False):
        lengths = [each.flatten(1).norm(dim=1).clamp(min=1e-6) for each in (conv.weight, weight)]
        stretch = lengths[0] / lengths[1]
        conv.weight.copy_(weight * stretch[:, None, None, None])
        hooks.append(norm.register_forward_pre_hook(partial(_unfold, stretch, bias)))
    modes = {module: module.training for module in network.modules()}
    network.eval()(samples)
    for module, training in modes.items():
        module.training = training
    for hook in hooks:
        hook.remove()


def _unfold(stretch: torch.Tensor, bias: torch.Tensor, norm: Any, inputs: Any) -> None:
    """Set the norm to x / stretch + bias."""
    norm.running_var, norm.running_mean = torch.var_mean(inputs[0], (0, 2, 3))
    norm.weight.copy_((norm.running_var + norm.eps).sqrt() / stretch)
    norm.bias.copy_(norm.running_mean / stretch + bias)


def _weights_and_biases(graph: onnx.GraphProto) -> Iterator[list[torch.Tensor]]:
    values = {tensor.name: to_array(tensor) for tensor in graph.initializer}
    for node in graph.node:
        if node.op_type == "Identity" and node.input[0] in values:  # Equal tensors are shared.
            values[node.output[0]] = values[node.input[0]]
        elif node.op_type == "DequantizeLinear" and node.input[0] in values:
            whole, scale, zero = (values[name] for name in node.input)
            values[node.output[0]] = ((whole.T.astype(np.float32) - zero) * scale).T
        elif node.op_type in ("Conv", "Gemm"):
            yield [torch.tensor(values[name], dtype=torch.float32) for name in node.input[1:]]
