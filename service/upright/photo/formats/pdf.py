"""PDF. Pages are rendered for the analysis, and corrected by their `/Rotate` alone."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache, partial
from importlib.util import find_spec

import numpy as np

from upright.arrays import Pixels
from upright.errors import CannotCorrect, UnsupportedFormat
from upright.photo.format import PDF
from upright.photo.formats import exif
from upright.photo.formats.pdf_child import ChildProcess
from upright.photo.formats.pdf_types import PageHeader, ScannedPicture
from upright.photo.metadata import Metadata
from upright.photo.orientation import Orientation
from upright.photo.raster import Raster
from upright.photo.source import Limits
from upright.photo.stored import Codec, StoredImage

DOTS_PER_INCH = 150
MAX_PIXELS = 16_000_000
MAX_SIDE = 32_000
PAGE_SECONDS = 30.0

_OVERVIEW_SIDE = 1500
"""A large page is first rendered at a half, a quarter or an eighth, but no shorter than this."""
_BYTES_PER_PIXEL = 13
"""Of a rendering: a copy in each process, and the layers that transparency needs."""
_DOTS_WITHOUT_PICTURE = 300
_DATE = re.compile(r"D:(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)")
_DESCRIPTION, _DATE_TIME, _ARTIST = 270, 306, 315


def read(data: bytes, limits: Limits) -> StoredImage:
    if not all(map(find_spec, ("pypdfium2", "pikepdf", "cryptography"))):
        raise UnsupportedFormat(
            "Reading PDF needs Upright's extra 'pdf'. Run pip install '.[pdf]' in its source "
            "folder, or pip install pypdfium2 pikepdf cryptography."
        )
    # This process ends at once, so that an opened photo holds none while it is queued.
    headers: list[PageHeader] = ChildProcess(data).call(PAGE_SECONDS, "headers", limits.max_pages)
    limits.check_pages(len(headers), [_size(header, DOTS_PER_INCH) for header in headers])
    for header in headers:
        limits.check_pixels(*header.largest_picture)
    pages = _Pages(data, headers, limits)
    readers = [partial(pages.page, index) for index in range(len(headers))]
    return replace(readers[0](), pages=readers)


def _size(page: PageHeader, dpi: float, max_pixels: int = MAX_PIXELS) -> tuple[int, int]:
    """The area is limited, and not only the longer side, so that a long page stays legible."""
    width, height = page.width, page.height
    largest = min(math.sqrt(max_pixels / (width * height)), MAX_SIDE / max(width, height))
    scale = min(dpi / page.units_per_inch, largest)
    return max(1, round(width * scale)), max(1, round(height * scale))


def _density(page: PageHeader, size: tuple[int, int]) -> tuple[float, float]:
    return size[0] / page.width * page.units_per_inch, size[1] / page.height * page.units_per_inch


class _Pages:
    """The pages of one file. They share a child process, which starts when one needs it."""

    def __init__(self, data: bytes, headers: list[PageHeader], limits: Limits) -> None:
        self._headers, self._limits = headers, limits
        self._child, self._child_memory = ChildProcess(data), PDF.memory_to_open(len(data))
        self._pictures: Callable[[], tuple[list[ScannedPicture | None], dict[str, str]]] = cache(
            lambda: ChildProcess(data).call(4 * PAGE_SECONDS, "pictures")
        )

    def page(self, index: int) -> StoredImage:
        header = self._headers[index]
        width, height = size = _size(header, DOTS_PER_INCH)
        overview = next((f for f in (8, 4, 2) if max(size) >= f * _OVERVIEW_SIDE), 1)

        @cache
        def rendered(factor: int) -> Raster:
            return Raster.of_array(self._render(index, -(-width // factor), -(-height // factor)))

        def decode(factor: int) -> Pixels:
            finest = min(factor, overview)
            return rendered(finest).reduced(factor // finest)

        return StoredImage(
            *size,
            1,
            partial(rendered, 1),
            self._memory(index, size),
            Metadata(density=_density(header, size)),
            shortcut=decode,
            is_plain=True,
            at_scan_resolution=partial(self._scan, index),
            text_direction=cache(partial(self._child.call, PAGE_SECONDS, "text_direction", index)),
        )

    def _scan(self, index: int) -> StoredImage:
        pictures, information = self._pictures()
        header, picture = self._headers[index], pictures[index]
        dpi = picture.dots_per_unit * header.units_per_inch if picture else _DOTS_WITHOUT_PICTURE
        size = _size(header, dpi, self._limits.max_pixels)
        return StoredImage(
            *size,
            1,
            lambda: Raster.of_array(_grey_if_possible(self._render(index, *size))),
            self._memory(index, size),
            Metadata(_as_exif(information), density=_density(header, size)),
            is_plain=True,
            bytes_per_pixel=3,
            is_lossy=picture is not None and picture.is_lossy,
        )

    def _memory(self, index: int, size: tuple[int, int]) -> int:
        pictures = self._headers[index].picture_bytes
        return self._child_memory + pictures + _BYTES_PER_PIXEL * size[0] * size[1]

    def _render(self, index: int, width: int, height: int) -> Pixels:
        memory = self._memory(index, (width, height))
        rows = self._child.call(PAGE_SECONDS, "render", index, width, height, memory=memory)
        return np.frombuffer(rows, np.uint8).reshape(height, width, 3)


def _grey_if_possible(pixels: Pixels) -> Pixels:
    for part in (pixels[::16, ::16], pixels):
        if not all(np.array_equal(part[..., 0], part[..., channel]) for channel in (1, 2)):
            return pixels
    return pixels[..., 0].copy()


def _as_exif(information: Mapping[str, str]) -> exif.Directory:
    """The title, author and date of the document, for the prints that are cut from it."""
    date = _DATE.match(information.get("CreationDate", ""))
    texts = {
        _DESCRIPTION: information.get("Title"),
        _DATE_TIME: date and "{}:{}:{} {}:{}:{}".format(*date.groups()),
        _ARTIST: information.get("Author"),
    }
    changes = {tag: (exif.ASCII, t.encode()[:4000] + b"\0") for tag, t in texts.items() if t}
    return exif.Directory(exif.edited(exif.EMPTY, changes))


def rotated(data: bytes, pages: Mapping[int, Orientation]) -> tuple[bytes, tuple[str, ...]]:
    """The file with an update appended, and what its owner should be told."""
    if any(transform.mirrored for transform in pages.values()):
        raise CannotCorrect(
            "A PDF's page can be rotated, but not mirrored. Mirror the scan itself."
        )
    quarters = {index: transform.quarters for index, transform in pages.items()}
    update, stale = ChildProcess(data).call(4 * PAGE_SECONDS, "update", quarters)
    numbers = ", ".join(str(index + 1) for index in stale[:10]) + " and others" * (len(stale) > 10)
    notice = (
        f"The OCR text of page{'s' * (len(stale) > 1)} {numbers} was recognised before the "
        "rotation, so it is probably wrong. Run OCR again, such as with ocrmypdf --redo-ocr."
    )
    return data + update, (notice,) * bool(stale)


CODEC = Codec(read, rotate_pages=rotated)
