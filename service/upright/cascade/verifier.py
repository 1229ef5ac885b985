"""Layer 3: a tiny network that judges a patch and corrects its box."""

import numpy as np

from upright.arrays import Floats, Pixels
from upright.cascade.simd import kernel
from upright.runtime import open_network

_BATCH = 64
"""Keeps the network's working memory within the cache, and the same for any crowd."""


class Verifier:
    def __init__(self, onnx: bytes) -> None:
        self._session = open_network(onnx)

    def judge(self, patches: Pixels) -> tuple[Floats, Floats]:
        """For upright patches: a score each, and N x 4 shifts for `Pyramid.boxes`."""
        outputs = np.empty((len(patches), 5), np.float32)
        for start in range(0, len(patches), _BATCH):
            inputs = {"patches": standardise(patches[start : start + _BATCH])}
            outputs[start : start + _BATCH] = self._session.run(None, inputs)[0]
        return outputs[:, 0], outputs[:, 1:].clip(-1, 1)


@kernel
def standardise(patches: Pixels) -> Floats:
    """N x 1 x side x side, scaled so that the middle of each has mean 0 and deviation near 1."""
    side = patches.shape[1]
    inset = side // 5
    out = np.empty((len(patches), 1, side, side), np.float32)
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
        source, target = patches[i].reshape(-1), out[i].reshape(-1)
        for k in range(len(source)):
            standard = (np.float32(source[k]) - mean) * scale
            target[k] = min(max(standard, np.float32(-4)), np.float32(4))
    return out
