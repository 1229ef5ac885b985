"""What the two face networks share: their layers, and hard negative sampling."""

import numpy as np
import torch
from torch import nn

from upright.arrays import Ints

_UNSEEN_WEIGHT, _MIN_WEIGHT = 0.3, 0.03
_DRAWS_BETWEEN_SUMS = 100


def block(inputs: int, outputs: int, side: int, stride: int = 1, padding: int = 0) -> nn.Sequential:
    conv = nn.Conv2d(inputs, outputs, side, stride, padding, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def filters(network: nn.Module) -> list[torch.Tensor]:
    return [each.weight for each in network.modules() if isinstance(each, nn.Conv2d)]


class HardNegativeSampler:
    """Samples a background patch more often the higher the network last scored it."""

    def __init__(self, count: int) -> None:
        self._weights, self._draws = np.full(count, _UNSEEN_WEIGHT), 0

    def draw(self, count: int, rng: np.random.Generator) -> Ints:
        if self._draws % _DRAWS_BETWEEN_SUMS == 0:
            self._bounds = self._weights.cumsum()
        self._draws += 1
        return self._bounds.searchsorted(rng.uniform(0, self._bounds[-1], count))

    def learn(self, drawn: Ints, scores: torch.Tensor) -> None:
        self._weights[drawn] = scores.detach().sigmoid().sqrt().numpy() + _MIN_WEIGHT
