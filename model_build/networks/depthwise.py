"""A quick backward pass for depthwise convolutions that are wide or strided.

PyTorch's CPU gradients for them take most of a MobileNet's training step. Their few weights are
frozen instead, and the gradient of the input is computed as a forward convolution.
"""

from typing import Any

import torch
from torch import nn
from torch.nn import functional


class _FrozenDepthwise(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: torch.Tensor, weight: torch.Tensor, stride: int) -> torch.Tensor:
        ctx.weight, ctx.stride, ctx.shape = weight, stride, x.shape
        return functional.conv2d(x, weight, None, stride, weight.shape[2] // 2, 1, len(weight))

    @staticmethod
    def backward(ctx: Any, *gradients: torch.Tensor) -> tuple[torch.Tensor, None, None]:
        (gradient,) = gradients
        if ctx.stride > 1:
            spread = torch.empty(ctx.shape, dtype=gradient.dtype, memory_format=torch.channels_last)
            spread.zero_()[:, :, :: ctx.stride, :: ctx.stride] = gradient
            gradient = spread
        flipped = ctx.weight.flip(2, 3).to(gradient.dtype)
        padding = flipped.shape[2] // 2
        return functional.conv2d(gradient, flipped, None, 1, padding, 1, len(flipped)), None, None


def _convolve(conv: nn.Conv2d, x: torch.Tensor) -> Any:
    if not conv.training:
        return nn.Conv2d.forward(conv, x)
    return _FrozenDepthwise.apply(x, conv.weight, conv.stride[0])


def freeze_slow_depthwise(network: nn.Module) -> None:
    for conv in network.modules():
        if not isinstance(conv, nn.Conv2d) or conv.groups == 1:
            continue
        if (conv.kernel_size, conv.stride) != ((3, 3), (1, 1)):
            conv.requires_grad_(False)
            conv.forward = _convolve.__get__(conv)  # type: ignore[method-assign]
