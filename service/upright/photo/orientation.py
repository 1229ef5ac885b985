"""The one type that rotates and mirrors: pixels, sizes, boxes and EXIF tags."""

from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

ArrayT = TypeVar("ArrayT", bound=NDArray[Any])
Length = TypeVar("Length", int, float)
Rectangle = tuple[int, int, int, int]
"""x, y, width and height, in whole pixels."""


@dataclass(frozen=True, slots=True)
class Orientation:
    """A left-right mirroring, if `mirrored`, then `quarters` times 90 degrees clockwise."""

    quarters: int = 0
    mirrored: bool = False

    @staticmethod
    def clockwise(degrees: int) -> "Orientation":
        if degrees % 90:
            raise ValueError(f"a rotation is a multiple of 90 degrees, not {degrees}")
        return Orientation(degrees // 90 % 4)

    @staticmethod
    def from_exif(tag: int) -> "Orientation":
        """What a viewer does to the stored pixels. Values outside 1-8 mean nothing."""
        return _BY_TAG[tag - 1] if 1 <= tag <= 8 else Orientation()

    @property
    def exif(self) -> int:
        return _BY_TAG.index(self) + 1

    def then(self, other: "Orientation") -> "Orientation":
        """This, followed by `other`."""
        quarters = other.quarters + (-self.quarters if other.mirrored else self.quarters)
        return Orientation(quarters % 4, self.mirrored != other.mirrored)

    def inverse(self) -> "Orientation":
        return self if self.mirrored else Orientation(-self.quarters % 4)

    def apply(self, pixels: ArrayT) -> ArrayT:
        """A rotated view of an array whose first two axes are rows and columns."""
        rotated: Any = np.rot90(pixels[:, ::-1] if self.mirrored else pixels, -self.quarters)
        return rotated  # type: ignore[no-any-return]

    def size(self, width: int, height: int) -> tuple[int, int]:
        return (height, width) if self.quarters % 2 else (width, height)

    def box(
        self, box: tuple[Length, Length, Length, Length], width: Length, height: Length
    ) -> tuple[Length, Length, Length, Length]:
        """Where `box`, in a picture of `width` x `height`, ends up."""
        x, y, w, h = box
        if self.mirrored:
            x = width - x - w
        for _ in range(self.quarters):
            x, y, w, h = height - y - h, x, h, w
            width, height = height, width
        return x, y, w, h


_BY_TAG = (
    Orientation(0),
    Orientation(0, mirrored=True),
    Orientation(2),
    Orientation(2, mirrored=True),
    Orientation(3, mirrored=True),
    Orientation(1),
    Orientation(1, mirrored=True),
    Orientation(3),
)
