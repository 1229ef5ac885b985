"""A small network that is equivariant to rotation: rotating a patch permutes its scores.

Each filter is applied at all four rotations (a p4 group convolution: Cohen and Welling, 2016).
So no rotation is favoured, and one upright patch teaches all four.
"""

from typing import cast

import numpy as np
import onnx
import torch
from onnx.numpy_helper import to_array
from torch import nn
from torch.nn import functional

_LAYERS = (16, 6, 3), (24, 3, 2), (32, 3, 1), (32, 3, 1)
"""Filters, kernel and stride. Each tiles its input exactly, which the symmetry needs."""
_HIDDEN = 48
_NOISE = 3.0
"""Grey levels added to a patch's deviation, so that blank paper is not amplified."""


class _GroupConvolution(nn.Module):
    """Convolution, batch norm and ReLU. Channels are ordered by rotation, then by filter."""

    def __init__(
        self, rotations_in: int, inputs: int, filters: int, kernel: int, stride: int
    ) -> None:
        super().__init__()
        self._shape = filters, rotations_in, inputs, kernel, kernel
        weight = torch.randn(self._shape).flatten(1)
        # The first filters start faint, or their initial noise outlasts a short training.
        scale = (0.15 if inputs == 1 else 1) / weight.shape[1] ** 0.5
        self.weight = nn.Parameter(weight * scale)
        self.norm = nn.BatchNorm2d(filters)
        self.stride = stride

    def _kernels(self) -> torch.Tensor:
        weight = self.weight.view(self._shape)
        rotated = [weight.rot90(k, (3, 4)).roll(k, 1) for k in range(4)]
        return torch.cat(rotated).flatten(1, 2)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        kernels = self._kernels().to(memory_format=torch.channels_last)
        x = functional.conv2d(x, kernels, None, self.stride).permute(0, 2, 3, 1)
        # The four rotations of a filter are normalised together, as if they were further columns.
        columns = x.reshape(len(x), x.shape[1], -1, len(self.weight)).permute(0, 3, 1, 2)
        normal = functional.relu(self.norm(columns), inplace=True)
        return normal.permute(0, 2, 3, 1).reshape(x.shape).permute(0, 3, 1, 2)

    def restore(self, kernels: torch.Tensor, bias: torch.Tensor, x: torch.Tensor) -> None:
        """Undo `plain`, with the statistics of the input `x`. Filters keep their present length."""
        count, norm = len(self.weight), self.norm
        weight = kernels[:count].flatten(1)
        stretch = self.weight.norm(dim=1) / weight.norm(dim=1).clamp(min=1e-6)
        self.weight.copy_(weight * stretch[:, None])
        outputs = functional.conv2d(x, self._kernels(), None, self.stride)
        outputs = outputs.reshape(len(x), 4, count, -1)
        norm.running_var, norm.running_mean = torch.var_mean(outputs, (0, 1, 3))
        norm.weight.copy_((norm.running_var + norm.eps).sqrt() / stretch)
        norm.bias.copy_(norm.running_mean / stretch + bias[:count])

    def plain(self) -> nn.Module:
        """The trained layer as an ordinary convolution and ReLU."""
        kernels, norm = self._kernels(), self.norm
        gain = norm.weight / (cast(torch.Tensor, norm.running_var) + norm.eps).sqrt()
        conv = nn.Conv2d(kernels.shape[1], len(kernels), kernels.shape[2], self.stride)
        conv.weight = nn.Parameter(kernels * gain.repeat(4)[:, None, None, None])
        conv.bias = nn.Parameter(
            (norm.bias - gain * cast(torch.Tensor, norm.running_mean)).repeat(4)
        )
        return nn.Sequential(conv, nn.ReLU())


class TextNetwork(nn.Module):
    """Grey bytes, N x 48 x 48, to probabilities: four rotations, no writing, a foreign script."""

    def __init__(self) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        rotations, inputs = 1, 1
        for filters, kernel, stride in _LAYERS:
            layers.append(_GroupConvolution(rotations, inputs, filters, kernel, stride))
            rotations, inputs = 4, filters
        self.layers = nn.Sequential(*layers, _GroupConvolution(4, inputs, _HIDDEN, 1, 1))
        self.head = nn.Linear(_HIDDEN, 3)

    @staticmethod
    def _normalised(patches: torch.Tensor) -> torch.Tensor:
        x = patches.float()[:, None]
        x = x - x.mean((2, 3), keepdim=True)
        squares = x * x
        # Ink is the rarer shade, so this sign makes light on dark the same as dark on light.
        ink = (squares * x).mean((2, 3), keepdim=True).sign()
        return x * (ink / (squares.mean((2, 3), keepdim=True).sqrt() + _NOISE))

    def logits(self, patches: torch.Tensor) -> torch.Tensor:
        x = self._normalised(patches)
        by_rotation = self.head(self.layers(x).mean((2, 3)).reshape(-1, 4, _HIDDEN))
        return torch.cat([by_rotation[:, :, 0], by_rotation[:, :, 1:].mean(1)], 1)

    def forward(self, patches: torch.Tensor) -> torch.Tensor:
        return self.logits(patches).softmax(1)

    def filters(self) -> list[nn.Parameter]:
        """Each layer's weights, as a matrix with a row for each filter."""
        return [cast(_GroupConvolution, layer).weight for layer in self.layers]

    @torch.no_grad()
    def restore(self, exported: bytes, samples: torch.Tensor) -> None:
        """Take the weights of an exported network. `samples` set the batch norms' statistics."""
        *convolutions, head_weight, head_bias = _parameters(onnx.load_from_string(exported).graph)
        self.head.load_state_dict({"weight": head_weight.T, "bias": head_bias})
        x = self.eval()._normalised(samples)
        for index, layer in enumerate(self.layers):
            kernels, bias = convolutions[2 * index : 2 * index + 2]
            cast(_GroupConvolution, layer).restore(kernels, bias, x)
            x = layer(x)

    def freeze(self) -> None:
        """Replace the layers by ordinary ones, for export."""
        self.layers = nn.Sequential(
            *(cast(_GroupConvolution, layer).plain() for layer in self.layers)
        )


def _parameters(graph: onnx.GraphProto) -> list[torch.Tensor]:
    """Each layer's weights and bias in turn, as floats."""
    values, found = {tensor.name: to_array(tensor) for tensor in graph.initializer}, []
    for node in graph.node:
        if node.op_type == "DequantizeLinear" and node.input[0] in values:
            whole, scale, zero = (values[name] for name in node.input)
            values[node.output[0]] = ((whole.T.astype(np.float32) - zero) * scale).T
        elif node.op_type in ("Conv", "MatMul", "Add"):
            found += [torch.tensor(values[name]) for name in node.input if name in values]
    return found
