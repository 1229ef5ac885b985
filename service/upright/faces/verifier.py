"""Layer 3: a tiny network that scores a patch and corrects its box."""

import numpy as np

from upright.arrays import Floats, Pixels
from upright.jit import kernel
from upright.model.runtime import Network

_INPUT_SIDE = 16
CLIP, DEVIATION_OFFSET = np.float32(4), 4
"""Inputs are clipped at CLIP deviations. The offset, in grey levels, keeps flat patches flat."""
_BATCH = 64
"""This keeps the network's working memory within the CPU's cache, however large the crowd."""


def verify(network: Network, patches: Pixels) -> tuple[Floats, Floats]:
    """N scores, and N x 4 shifts for `Pyramid.boxes`, for one or more upright patches."""
    outputs = network.in_batches(patches, _BATCH, standardise)
    return outputs[:, 0], outputs[:, 1:].clip(-1, 1)


@kernel
def standardise(patches: Pixels) -> Floats:
    """N x 4 x 16 x 16, scaled so that the middle of each patch has mean 0 and deviation near 1.

    The channels are the four pixels of each 2 x 2 block, as ONNX Runtime's quick 8-bit kernels
    need channels in fours. A patch of 31 pixels repeats its last row and column.
    """
    side, inset = patches.shape[1], patches.shape[1] // 5
    out = np.empty((len(patches), 4, _INPUT_SIDE, _INPUT_SIDE), np.float32)
    for i in range(len(patches)):
        total = squares = np.intp(0)
        for y in range(inset, side - inset):
            for x in range(inset, side - inset):
                value = np.intp(patches[i, np.uintp(y), np.uintp(x)])
                total += value
                squares += value * value
        mean = np.float32(total / (side - 2 * inset) ** 2)
        variance = max(squares / (side - 2 * inset) ** 2 - mean * mean, 0)
        scale = np.float32(1 / (np.sqrt(variance) + DEVIATION_OFFSET))
        for phase in range(4):
            for y in range(_INPUT_SIDE):
                row = np.uintp(min(2 * y + phase // 2, side - 1))
                for x in range(_INPUT_SIDE):
                    grey = np.float32(patches[i, row, np.uintp(min(2 * x + phase % 2, side - 1))])
                    out[i, phase, y, x] = min(max((grey - mean) * scale, -CLIP), CLIP)
    return out
