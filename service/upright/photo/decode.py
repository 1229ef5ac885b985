"""Opens a photo by its header, and decodes it no larger than the caller needs."""

from collections.abc import Iterator

import numpy as np
from PIL import Image

from upright.arrays import Pixels
from upright.errors import BadOption
from upright.once import once
from upright.photo.containers import container_of, reporting_damage
from upright.photo.in_memory import read_array, read_image
from upright.photo.metadata import Description
from upright.photo.orientation import Orientation
from upright.photo.raster import BAND_MEMORY
from upright.photo.source import DEFAULT_LIMITS, Limits, Source, read_bytes
from upright.photo.stored import Stored
from upright.photo.transpose import turn_array

__all__ = ["Limits", "Photo", "Source", "open_photo", "read_bytes"]

ANALYSIS_SIDE = 1024
"""The `long_side` that `Photo.memory_needed` allows for unless told another."""

_PREVIEW = 0
_C2PA = b"jumdc2pa\x00\x11\x00\x10\x80\x00\x00\xaa\x00\x38\x9b\x71"
"""How a manifest store starts, in any container."""


class Photo:
    """A picture as displayed: its orientation tag is applied, exactly once.

    A file of several pages stands for its first.
    """

    def __init__(self, stored: Stored, data: bytes | None = None) -> None:
        if min(stored.width, stored.height) < 1:
            raise ValueError("its header gives no size")
        self.stored = stored
        self.data = data
        """The file. A picture given in memory has none, and nor has one page of several."""
        self._turn = Orientation.from_exif(stored.tag)
        self._by_factor: dict[int, Pixels] = {}
        self.width, self.height = self._turn.size(stored.width, stored.height)
        self.format = stored.format
        self.exif_orientation = stored.tag
        self.has_pages = bool(stored.pages)
        """Whether this is a PDF, or a TIFF of several pages."""
        self.page_count = len(stored.pages) or 1

    def page(self, index: int) -> "Photo":
        """A page, counted from 0. It is read afresh, so its pixels go when it does."""
        if not 0 <= index < self.page_count:
            raise BadOption(f"There is no page {index + 1}: the file has {self.page_count}.")
        with reporting_damage():
            return Photo(self.stored.pages[index]()) if self.has_pages else self

    def pages(self) -> Iterator["Photo"]:
        return map(self.page, range(self.page_count))

    @property
    def frame_count(self) -> int:
        """The frames that turning pixels works through: 1 unless this is an animation."""
        with reporting_damage():
            return max(1, self.stored.frames())

    @property
    def from_camera(self) -> bool:
        """Whether a camera wrote the file's exposure data and its orientation."""
        metadata = self.stored.metadata
        oriented = self.format in ("AVIF", "HEIF") or metadata.exif_tag is not None
        return oriented and metadata.has_exposure

    @once
    def has_credentials(self) -> bool:
        """Whether Content Credentials sign the file. In a PDF they may be only a picture's."""
        return self.format != "PDF" and _C2PA in (self.data or b"")

    @property
    def xmp(self) -> bytes:
        """The file's own XMP packet, or nothing. It need not be well-formed."""
        return self.stored.metadata.xmp

    @property
    def description(self) -> Description:
        """The title, caption, keywords and rating in the file's EXIF and IPTC."""
        return self.stored.metadata.description

    def pixels(self, long_side: int) -> Pixels:
        """The whole picture, reduced as far as leaves its longer side at least `long_side`.

        Contiguous uint8, H x W x 3 (RGB) or H x W (grey). It may be shared: do not write to it.
        The same `long_side` gives the same pixels, whatever was asked for before.
        """
        stored = self.stored
        with reporting_damage():
            preview = stored.preview(long_side) if stored.preview else None
            factor = self._factor(long_side) if preview is None else _PREVIEW
            if factor not in self._by_factor:
                decoded = stored.decode(factor) if preview is None else preview
                self._by_factor[factor] = turn_array(decoded, self._turn)
        return self._by_factor[factor]

    def check(self) -> None:
        """Raise any damage to the picture's data, by the cheapest decode unless one was made."""
        if not self._by_factor:
            self.pixels(1)

    def memory_needed(self, long_side: int = ANALYSIS_SIDE) -> int:
        """An upper estimate of the bytes that `pixels` takes on any one page, besides the file."""
        if self.has_pages:
            return max(page.memory_needed(long_side) for page in self.pages())
        factor = self._factor(long_side)
        reduced = -(-self.width // factor) * -(-self.height // factor)
        bands = min(BAND_MEMORY, 64 * self.width * self.height)
        return self.stored.memory + bands + 16 * reduced

    def _factor(self, long_side: int) -> int:
        """JPEG's own factors serve every format, so that all give the analysis the same grid."""
        longer = max(self.width, self.height)
        return next((factor for factor in (8, 4, 2) if longer >= factor * long_side), 1)


def open_photo(source: Source, limits: Limits = DEFAULT_LIMITS) -> Photo:
    """Read the header and check the limits. Damage further in is raised by `Photo.pixels`."""
    if not isinstance(source, np.ndarray | Image.Image):
        source = read_bytes(source, limits)
    with reporting_damage():
        if isinstance(source, bytes):
            photo = Photo(container_of(source).read(source, limits), source)
        elif isinstance(source, Image.Image):
            photo = Photo(read_image(source, limits))
        else:
            photo = Photo(read_array(source))
    limits.check_pixels(photo.stored.width, photo.stored.height)
    return photo
