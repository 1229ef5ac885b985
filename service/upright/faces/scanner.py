"""The kinds of window features that a model can name."""

from typing import ClassVar, Protocol

from upright.arrays import Floats, Ints, Pixels
from upright.faces.channels import ChannelScanner
from upright.faces.memo import MemoScanner
from upright.faces.pyramid import Pyramid, Window
from upright.model.svm_weights import SvmWeights


class Scanner(Protocol):
    window: ClassVar[Window]
    size: ClassVar[int]
    """The number of features."""

    def __init__(self, layers: SvmWeights) -> None: ...

    @staticmethod
    def describe(patches: Pixels) -> Floats:
        """N x size: the features of upright patches, as the scan computes them."""

    def scan(self, pyramid: Pyramid, floors: Floats) -> tuple[Ints, Floats]:
        """The spots that pass both layers (N x 4), and their two scores (N x 2).

        `floors` is 4 x 2: for each turn, the score to exceed in layer 1 and in layer 2.
        """


SCANNERS: dict[str, type[Scanner]] = {"channels": ChannelScanner, "memo": MemoScanner}
