"""What the reader of each container returns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache

from PIL import Image

from upright.arrays import Pixels
from upright.photo.metadata import Metadata
from upright.photo.raster import Raster, reduce_image

Coded = Sequence[bytes | memoryview]


@dataclass(frozen=True, slots=True)
class Stored:
    """A picture as it is stored: described by its header, and not yet decoded."""

    format: str | None
    width: int
    height: int
    tag: int
    """The EXIF orientation, 1-8."""
    decode: Callable[[int], Pixels]
    """The pixels before the tag is applied, reduced by a factor of 1, 2, 4 or 8."""
    memory: int
    """Bytes that decoding takes, whatever the factor."""
    metadata: Metadata = field(default_factory=Metadata)
    coded: Callable[[], Coded] | None = None
    """All the bytes that the pixels depend on, where a tag can change without them."""
    preview: Callable[[int], Pixels | None] | None = None
    """A small copy with at least the given longer side, if the file has one that is true."""
    frames: Callable[[], int] = lambda: 1
    """Counts the frames of an animation."""
    pages: Sequence[Callable[[], "Stored"]] = ()
    """For a PDF or a TIFF of several pages, a reader of each. The rest describes the first."""


def decoded_once(load: Callable[[], Image.Image | Raster]) -> Callable[[int], Pixels]:
    """`Stored.decode` for formats that can only be decoded at full size."""
    loaded = cache(load)

    def decode(factor: int) -> Pixels:
        full = loaded()
        return full.reduced(factor) if isinstance(full, Raster) else reduce_image(full, factor)

    return decode


def image_memory(image: Image.Image) -> int:
    """Bytes that Pillow takes for the pixels."""
    depth = 1 if image.mode in ("1", "L", "P") else 2 if image.mode.startswith("I;16") else 4
    return image.width * image.height * depth
