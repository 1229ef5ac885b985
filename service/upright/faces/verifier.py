"""Layer 3: a tiny network that judges a patch and corrects its box."""

import numpy as np

from upright.arrays import Floats, Pixels
from upright.jit import kernel
from upright.model.runtime import Network

_HALF = 16
_LIMIT = np.float32(4)
_BATCH = 64
"""Keeps the network's working memory within the cache, and the same for any crowd."""


class Verifier:
    def __init__(self, network: Network) -> None:
        self._network = network

    def judge(self, patches: Pixels) -> tuple[Floats, Floats]:
        """For one or more upright patches: a score each, and N x 4 shifts for `Pyramid.boxes`."""
        outputs = self._network.in_batches(patches, _BATCH, standardise)
        return outputs[:, 0], outputs[:, 1:].clip(-1, 1)


@kernel
def standardise(patches: Pixels) -> Floats:
    """N x 4 x 16 x 16, scaled so that the middle of each patch has mean 0 and deviation near 1.

    The channels are the four pixels of each 2 x 2 block, as ONNX Runtime's quick 8-bit kernels
    need channels in fours. A patch of 31 pixels repeats its last row and column.
    """
    side = patches.shape[1]
    inset = side // 5
    out = np.empty((len(patches), 4, _HALF, _HALF), np.float32)
    for i in range(len(patches)):
        total = squares = np.intp(0)
        for y in range(inset, side - inset):
            for x in range(inset, side - inset):
                value = np.intp(patches[i, np.uintp(y), np.uintp(x)])
                total += value
                squares += value * value
        mean = np.float32(total / (side - 2 * inset) ** 2)
        variance = max(squares / (side - 2 * inset) ** 2 - mean * mean, 0)
        scale = np.float32(1 / (np.sqrt(variance) + 4))
        for phase in range(4):
            for y in range(_HALF):
                row = np.uintp(min(2 * y + phase // 2, side - 1))
                for x in range(_HALF):
                    grey = np.float32(patches[i, row, np.uintp(min(2 * x + phase % 2, side - 1))])
                    out[i, phase, y, x] = min(max((grey - mean) * scale, -_LIMIT), _LIMIT)
    return out
