"""Opens a photo by its header, and decodes it no larger than the caller needs."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import numpy as np
from PIL import Image

from upright.arrays import Pixels
from upright.errors import BadOption
from upright.once import once
from upright.options import Mode
from upright.photo.damage import reporting_damage
from upright.photo.description import Description, read_description
from upright.photo.format import Format, format_of
from upright.photo.in_memory import read_array, read_image
from upright.photo.metadata import Metadata
from upright.photo.orientation import Orientation
from upright.photo.raster import BAND_MEMORY, Raster
from upright.photo.source import DEFAULT_LIMITS, MAX_SIDE, Limits, Source, read_bytes
from upright.photo.stored import StoredImage
from upright.photo.transpose import transpose_array

__all__ = ["Limits", "Photo", "Source", "open_photo", "read_bytes"]

ANALYSIS_SIDE = 1024
"""The `long_side` that `Photo.memory_needed` allows for unless told another."""

_LEGIBLE_DPI, _LEGIBLE_WIDTH = 87, 720
"""The resolution and the width of an A4 page that is `ANALYSIS_SIDE` pixels long."""
_SCREEN_DPI = 100
"""Programs write 72 or 96 dpi where they do not know a picture's real size."""
_PREVIEW = 0
_C2PA = b"jumdc2pa\x00\x11\x00\x10\x80\x00\x00\xaa\x00\x38\x9b\x71"
"""How a manifest store starts, in any container."""


class Photo:
    """A picture as displayed: its orientation tag is applied, exactly once.

    A file of several pages stands for its first.
    """

    def __init__(
        self, stored: StoredImage, file_format: Format | None = None, data: bytes | None = None
    ) -> None:
        if min(stored.width, stored.height) < 1:
            raise ValueError("its header gives no size")
        self.stored = stored
        self.data = data
        """The file. A picture given in memory has none, and nor has one page of several."""
        self._transform = Orientation.from_exif(stored.tag)
        self._by_factor: dict[int, Pixels] = {}
        self.width, self.height = self._transform.size(stored.width, stored.height)
        self.file_format = file_format
        """None for a picture that was given in memory."""
        self.format = file_format.name if file_format else None
        self.exif_orientation = stored.tag
        self.has_pages = bool(stored.pages)
        """Whether this is a PDF, or a TIFF of several pages."""
        self.page_count = len(stored.pages) or 1

    def page(self, index: int) -> "Photo":
        """A page, counted from 0. It is read afresh, so its pixels go when it does."""
        if not 0 <= index < self.page_count:
            raise BadOption(f"There is no page {index + 1}: the file has {self.page_count}.")
        with reporting_damage():
            return Photo(self.stored.pages[index](), self.file_format) if self.has_pages else self

    def pages(self) -> Iterator["Photo"]:
        return map(self.page, range(self.page_count))

    @property
    def frame_count(self) -> int:
        """The frames that rotating pixels works through: 1 unless this is an animation."""
        with reporting_damage():
            return max(1, self.stored.frames())

    @property
    def from_camera(self) -> bool:
        """Whether a camera wrote the file's exposure data and its orientation."""
        metadata = self.stored.metadata
        oriented = not metadata.sets_orientation or metadata.exif_tag is not None
        return oriented and metadata.has_exposure

    @property
    def camera(self) -> str:
        """The make and model of the camera or scanner, or an empty string."""
        return self.stored.metadata.camera

    @property
    def text_quarters(self) -> int | None:
        """How many times 90 degrees clockwise a PDF page's visible text needs, as displayed.

        It costs no rendering. It is None for a picture, and where the text is too little, is a
        mere stamp on a scan, or runs two ways with nothing to settle it. An OCR layer, mirrored
        text and slanting text do not count.
        """
        return self.stored.text_direction().quarters

    @property
    def has_upright_text(self) -> bool:
        """Whether a PDF page's text runs several ways, of which one is upright.

        Such a page must not be rotated for its pixels, where the larger part would win.
        """
        return self.stored.text_direction().has_upright_text

    @property
    def legible_side(self) -> int:
        """The longer side, in pixels, at which ordinary type is legible, if this is a document.

        It is `ANALYSIS_SIDE` for an A4 page, and more for a longer or a larger one.
        """
        shorter, longer = sorted((self.width, self.height))
        needed = max(ANALYSIS_SIDE, _LEGIBLE_WIDTH * longer / shorter)
        dpi = min(self.metadata.dpi or [0])
        if dpi > _SCREEN_DPI or (dpi and self.file_format and self.file_format.is_document):
            needed = max(needed, _LEGIBLE_DPI * longer / dpi)
        return min(longer, round(needed))

    @once
    def has_credentials(self) -> bool:
        """Whether Content Credentials sign the file. In a PDF they may be only a picture's."""
        is_document = self.file_format is not None and self.file_format.is_document
        return not is_document and _C2PA in (self.data or b"")

    @property
    def metadata(self) -> Metadata:
        return self.stored.metadata

    @property
    def xmp(self) -> bytes:
        """The file's own XMP packet, or nothing. It need not be well-formed."""
        return self.stored.metadata.xmp

    @property
    def description(self) -> Description:
        """The title, caption, keywords and rating in the file's EXIF and IPTC."""
        return read_description(self.stored.metadata.first, self.stored.metadata.iptc)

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
                self._by_factor[factor] = transpose_array(decoded, self._transform)
        return self._by_factor[factor]

    def samples(self, long_side: int) -> Pixels:
        """As `pixels`, but with any alpha or inks kept, and a 1-bit picture left sharp.

        The last axis may also have 2 channels (grey and alpha) or 4 (RGBA, or CMYK if `is_cmyk`).
        """
        with reporting_damage():
            if self.stored.is_plain or self.stored.load().is_plain:
                return self.pixels(long_side)
            reduced = self.stored.load().reduced_channels(self._factor(long_side))
        return transpose_array(reduced, self._transform)

    @property
    def is_cmyk(self) -> bool:
        with reporting_damage():
            return not self.stored.is_plain and self.stored.load().is_cmyk

    def sharing_one_decode(self, long_side: int = MAX_SIDE) -> "Photo":
        """The same page, for a caller that needs `long_side` and also has the page analysed.

        Smaller sizes are then reduced from that decode, where a JPEG would be decoded again.
        They may differ from those of `pixels` by rounding.
        """
        if not (self.file_format and self.file_format.decodes_reduced):
            return self
        stored = self.stored
        finest = self._factor(long_side) if stored.is_plain else 1

        @cache
        def finest_decode() -> Raster:
            return stored.load() if finest == 1 else Raster.of_array(stored.decode(finest))

        @cache
        def decode(factor: int) -> Pixels:
            if factor < finest:
                return stored.decode(factor)
            if factor <= 4 * finest:
                return finest_decode().reduced(factor // finest)
            return Raster.of_array(decode(factor // 2)).reduced(2)

        return Photo(replace(stored, shortcut=decode), self.file_format, self.data)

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

    def memory_to_correct(self, mode: Mode) -> int:
        """An upper estimate of the bytes that `correct` takes, besides the file and its copies."""
        kind = self.file_format
        if kind and kind.is_document:  # Another process holds the file before and after.
            return self.memory_needed(1) + kind.memory_to_open(len(self.data or b""))
        if kind is None or (kind.has_orientation_tag and mode == "lossless"):
            return self.memory_needed(1)
        sizes = [(page.width * page.height, page.memory_needed(MAX_SIDE)) for page in self.pages()]
        pixels, decoding = max(sizes)
        # An animation's other frames and a TIFF's other pages are all held once they are rotated.
        others = sum(count for count, _ in sizes) * self.frame_count - pixels
        return decoding + kind.encoder_bytes_per_pixel * pixels + 8 * others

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
            file_format = format_of(source)
            photo = Photo(file_format.codec.read(source, limits), file_format, source)
        elif isinstance(source, Image.Image):
            photo = Photo(read_image(source, limits))
            photo.format = source.format
        else:
            photo = Photo(read_array(source))
    limits.check_pixels(photo.stored.width, photo.stored.height)
    return photo
