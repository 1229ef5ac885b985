"""A quick backward pass for 5 x 5 depthwise convolutions.

PyTorch's CPU gradients for them take two thirds of a MobileNet's training step. Their few weights
are frozen instead, and the gradient of the input is computed as a forward convolution.
"""

from typing import Any

import torch
from torch import nn
from torch.nn import functional


class _FrozenDepthwise(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: torch.Tensor, weight: torch.Tensor, stride: int) -> torch.Tensor:
        ctx.weight, ctx.stride, ctx.shape = weight, stride, x.shape
        return functional.conv2d(x, weight, None, stride, 2, 1, len(weight))

    @staticmethod
    def backward(ctx: Any, *gradients: torch.Tensor) -> tuple[torch.Tensor, None, None]:
        (gradient,) = gradients
        if ctx.stride > 1:
            spread = torch.empty(ctx.shape, dtype=gradient.dtype, memory_format=torch.channels_last)
            spread.zero_()[:, :, :: ctx.stride, :: ctx.stride] = gradient
            gradient = spread
        flipped = ctx.weight.flip(2, 3).to(gradient.dtype)
        return functional.conv2d(gradient, flipped, None, 1, 2, 1, len(flipped)), None, None


def _convolve(conv: nn.Conv2d, x: torch.Tensor) -> Any:
    if not conv.training:
        return nn.Conv2d.forward(conv, x)
    return _FrozenDepthwise.apply(x, conv.weight, conv.stride[0])


def freeze_wide_depthwise(network: nn.Module) -> None:
    for conv in network.modules():
        if isinstance(conv, nn.Conv2d) and conv.groups > 1 and conv.kernel_size == (5, 5):
            conv.requires_grad_(False)
            conv.forward = _convolve.__get__(conv)  # type: ignore[method-assign]
