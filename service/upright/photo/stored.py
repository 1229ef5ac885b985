"""What the module of each format provides, and what its reader returns."""

import io
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache

from PIL import ExifTags, Image

from upright.arrays import Pixels
from upright.photo.formats.pdf_types import TextDirection
from upright.photo.metadata import Metadata
from upright.photo.orientation import Orientation
from upright.photo.raster import Raster
from upright.photo.source import Limits

EncodedBytes = Sequence[bytes | memoryview]
Edit = Callable[[bytes, Mapping[int, Orientation]], bytes]
"""Takes a file and, by page index, the transform from the stored pixels to the right picture."""


@dataclass(frozen=True, slots=True)
class StoredImage:
    """A picture as it is stored: described by its header, and not yet decoded."""

    width: int
    height: int
    tag: int
    """The EXIF orientation, 1-8."""
    load: Callable[[], Raster]
    """Decodes the whole picture, at its own depth and before the tag is applied."""
    memory: int
    """Bytes that decoding takes, whatever the factor."""
    metadata: Metadata = field(default_factory=Metadata)
    encoded: Callable[[], EncodedBytes] | None = None
    """All the bytes that the pixels depend on, where a tag can change without them."""
    preview: Callable[[int], Pixels | None] | None = None
    """A small copy with at least the given longer side, if the file has one that matches."""
    frames: Callable[[], int] = lambda: 1
    """Counts the frames of an animation."""
    pages: Sequence[Callable[[], "StoredImage"]] = ()
    """For a PDF or a TIFF of several pages, a reader of each. The rest describes the first."""
    shortcut: Callable[[int], Pixels] | None = None
    """Takes the place of `load` in `decode`, where there is a better way to reduced pixels."""
    is_plain: bool = False
    """The header shows that the picture is grey or RGB, without alpha."""
    bytes_per_pixel: int = 4
    """Of the samples that `load` gives, at most."""
    at_scan_resolution: Callable[[], "StoredImage"] | None = None
    """For a page of a PDF, the page rendered at the resolution of its largest picture."""
    is_lossy: bool = False
    """For such a rendering, whether that picture is stored with lossy compression."""
    text_direction: Callable[[], TextDirection] = TextDirection

    def decode(self, factor: int) -> Pixels:
        """The pixels before the tag is applied, reduced by a factor of 1, 2, 4 or 8."""
        return self.shortcut(factor) if self.shortcut else self.load().reduced(factor)


@dataclass(frozen=True)
class Codec:
    """How the files of one format are read and corrected."""

    read: Callable[[bytes, Limits], StoredImage]
    transform_pixels: Edit | None = None
    set_orientation: Edit | None = None
    """None where the format has no orientation that all viewers obey."""
    extras: Callable[[bytes], set[str]] = lambda _: set()
    """Names what a file holds besides the picture, and `transform_pixels` may drop."""
    independent_tags: Callable[[bytes], list[int]] | None = None
    """The orientation of each page by another library's parser, to verify a correction."""
    rotate_pages: (
        Callable[[bytes, Mapping[int, Orientation]], tuple[bytes, tuple[str, ...]]] | None
    ) = None
    """A document's whole correction. It verifies its own result, and also returns notices."""


def single_page(edit: Callable[[bytes, Orientation], bytes]) -> Edit:
    return lambda data, transforms: edit(data, transforms[0])


def pillow_tags(plugin: Callable[[io.BytesIO], Image.Image]) -> Callable[[bytes], list[int]]:
    """`Codec.independent_tags` by one of Pillow's plugins."""

    def tags(data: bytes) -> list[int]:
        # The PNG plugin's own `getexif` would decode the picture.
        tag = Image.Image.getexif(plugin(io.BytesIO(data))).get(ExifTags.Base.Orientation)
        return [Orientation.from_exif(tag if isinstance(tag, int) else 1).exif]

    return tags


def decoded_once(load: Callable[[], Image.Image | Raster]) -> Callable[[], Raster]:
    """Makes a `StoredImage.load` that keeps its result."""
    return cache(lambda: full if isinstance(full := load(), Raster) else Raster.of_image(full))


def image_memory(image: Image.Image) -> int:
    """Bytes that Pillow takes for the pixels."""
    depth = 1 if image.mode in ("1", "L", "P") else 2 if image.mode.startswith("I;16") else 4
    return image.width * image.height * depth
