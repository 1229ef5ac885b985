"""Opens a photo by its header, and decodes it no larger than the caller needs."""

import numpy as np
from PIL import Image

from upright.arrays import Pixels
from upright.photo.containers import DAMAGE, container_of, damaged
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


class Photo:
    """A picture as displayed: its orientation tag is applied, exactly once."""

    def __init__(self, stored: Stored, data: bytes | None = None) -> None:
        self.data = data
        """The file, unless the picture was given in memory."""
        self._stored = stored
        self._turn = Orientation.from_exif(stored.tag)
        self._latest: tuple[int, Pixels] | None = None
        self.width, self.height = self._turn.size(stored.width, stored.height)
        self.format = stored.format
        self.exif_orientation = stored.tag

    @property
    def from_camera(self) -> bool:
        """Whether a camera wrote the file's exposure data and its orientation."""
        metadata = self._stored.metadata
        oriented = self.format in ("AVIF", "HEIF") or metadata.exif_tag is not None
        return oriented and metadata.has_exposure

    @property
    def xmp(self) -> bytes:
        """The file's own XMP packet, or nothing. It need not be well-formed."""
        return self._stored.metadata.xmp

    @property
    def description(self) -> Description:
        """The title, caption, keywords and rating in the file's EXIF and IPTC."""
        return self._stored.metadata.description

    def pixels(self, long_side: int) -> Pixels:
        """The whole picture, reduced as far as leaves its longer side at least `long_side`.

        Contiguous uint8, H x W x 3 (RGB) or H x W (grey). It may be shared: do not write to it.
        """
        factor = self._factor(long_side)
        latest = self._latest
        if latest is None or latest[0] != factor:
            try:
                decoded = self._stored.decode(factor)
            except DAMAGE as error:
                raise damaged(error) from error
            latest = self._latest = factor, turn_array(decoded, self._turn)
        return latest[1]

    def memory_needed(self, long_side: int = ANALYSIS_SIDE) -> int:
        """An upper estimate of the bytes that `pixels` takes, besides the file's own."""
        factor = self._factor(long_side)
        reduced = -(-self.width // factor) * -(-self.height // factor)
        bands = min(BAND_MEMORY, 64 * self.width * self.height)
        return self._stored.memory + bands + 16 * reduced

    def _factor(self, long_side: int) -> int:
        """JPEG's own factors serve every format, so that all give the analysis the same grid."""
        longer = max(self.width, self.height)
        return next((factor for factor in (8, 4, 2) if longer >= factor * long_side), 1)


def open_photo(source: Source, limits: Limits = DEFAULT_LIMITS) -> Photo:
    """Read the header and check the limits. Damage further in is raised by `Photo.pixels`."""
    if not isinstance(source, np.ndarray | Image.Image):
        source = read_bytes(source, limits)
    try:
        if isinstance(source, bytes):
            stored = container_of(source).read(source, limits)
        elif isinstance(source, Image.Image):
            stored = read_image(source, limits)
        else:
            stored = read_array(source)
        if min(stored.width, stored.height) < 1:
            raise ValueError("its header gives no size")
    except DAMAGE as error:
        raise damaged(error) from error
    limits.check_pixels(stored.width, stored.height)
    return Photo(stored, source if isinstance(source, bytes) else None)
