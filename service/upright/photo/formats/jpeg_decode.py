"""Decodes a JPEG, and tells a file that is cut short from one that only lacks its end marker."""

import io
from contextlib import suppress
from itertools import product

import simplejpeg  # type: ignore[import-untyped]
from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile

from upright.arrays import Pixels
from upright.photo.formats import jpeg_eighth
from upright.photo.formats.jpeg_segments import ADOBE, APP0, END, MARKER, SOS, Jpeg, Segment, walk
from upright.photo.raster import Raster

MAX_SCANS = 100
"""Encoders write about ten. Each costs a pass over the picture, however few bytes it has."""

_TABLES = frozenset({0xC4, 0xCC, 0xDB, 0xDC, 0xDD, 0xFE})
_JFIF = b"JFIF"
_FILLERS = b"\x00" * 16, b"\xb6" * 16


def pixels(jpeg: Jpeg, factor: int) -> Pixels:
    if (decoded := raster(jpeg, factor)).image is None:
        return decoded.rows(0, decoded.height)
    # Pillow reduces no side below one pixel, which may leave a part of the factor to be applied.
    return decoded.reduced(factor >> (min(factor, jpeg.width, jpeg.height).bit_length() - 1))


def raster(jpeg: Jpeg, factor: int = 1) -> Raster:
    """A flawless file takes the quickest route, and Pillow decodes the others."""
    if len(_scans(jpeg)) > MAX_SCANS:
        raise ValueError(f"it has more than {MAX_SCANS} scans")
    wants_kernel = factor == 8 and jpeg_eighth.is_worthwhile(jpeg)
    if wants_kernel and (eighth := jpeg_eighth.decode(jpeg)) is not None:
        return Raster.of_array(eighth)
    if jpeg.channels < 4 and _has_end_marker(jpeg):
        with suppress(ValueError):
            return Raster.of_array(_decoded_strictly(jpeg, factor))
    return Raster.of_image(image(jpeg, factor))


def _decoded_strictly(jpeg: Jpeg, factor: int) -> Pixels:
    """simplejpeg decodes straight into an array. So does OpenCV, but it prints its warnings."""
    height, width = (-(-side // factor) if factor > 1 else 0 for side in (jpeg.height, jpeg.width))
    colours = "RGB" if jpeg.channels == 3 else "GRAY"
    samples: Pixels = simplejpeg.decode_jpeg(jpeg.data, colours, min_height=height, min_width=width)
    return samples if jpeg.channels == 3 else samples[..., 0]


def image(jpeg: Jpeg, factor: int) -> Image.Image:
    """By Pillow, which tolerates flaws. The count of scans must have been checked."""
    if not _has_end_marker(jpeg):
        return _decoded(jpeg, _with_end_marker(jpeg), factor)
    try:
        return _decoded(jpeg, jpeg.data, factor)
    except (OSError, ValueError):  # The marker may belong to a picture in the trailer.
        with suppress(EOFError, OSError, ValueError):
            return _decoded(jpeg, _with_end_marker(jpeg), factor)
        raise


def memory(jpeg: Jpeg) -> int:
    needed = len(jpeg.data) + 256 * jpeg.width + 4 * jpeg.width * jpeg.height * (jpeg.channels == 4)
    if jpeg.has_several_scans:
        # With several scans, libjpeg keeps every coefficient of the full picture, in two bytes.
        blocks = [(sampling >> 4) * (sampling & 15) for sampling in jpeg.frame.payload[7::3]]
        needed += 2 * (jpeg.width + 32) * (jpeg.height + 32) * sum(blocks) // max([1, *blocks])
    return needed if _has_end_marker(jpeg) else needed + 3 * jpeg.width * jpeg.height


def picture_end(jpeg: Jpeg) -> int:
    """Where the coded picture stops: at the first marker after its last scan."""
    match = MARKER.search(jpeg.data, _scans(jpeg)[-1].end)
    return match.start() if match else len(jpeg.data)


def opened(jpeg: Jpeg, data: bytes) -> JpegImageFile:
    """Pillow is shown no metadata, so that damage to it cannot stop the decoder."""
    kept = [s for s in jpeg.header if s.marker < APP0 or s.marker == ADOBE or s.holds(APP0, _JFIF)]
    view = memoryview(data)
    parts = [view[:2], *(view[s.start : s.end] for s in kept), view[jpeg.first_scan.end :]]
    return JpegImageFile(io.BytesIO(b"".join(parts)))


def _decoded(jpeg: Jpeg, data: bytes, factor: int) -> Image.Image:
    decoded = opened(jpeg, data)
    decoded.draft(None, (max(1, jpeg.width // factor), max(1, jpeg.height // factor)))
    decoded.load()
    return decoded


def _has_end_marker(jpeg: Jpeg) -> bool:
    return jpeg.data.rfind(END, jpeg.first_scan.end) >= 0


def _scans(jpeg: Jpeg) -> list[Segment]:
    scans = [jpeg.first_scan]
    if not jpeg.has_several_scans:
        return scans
    try:
        for segment in walk(jpeg.data, jpeg.first_scan.end):
            if segment.marker == SOS:
                scans.append(segment)
            elif segment.marker not in _TABLES and segment.marker < APP0:
                break
    except (EOFError, ValueError):  # Without an end marker, the walk runs into the trailer.
        if _has_end_marker(jpeg):
            raise
    return scans


def _with_end_marker(jpeg: Jpeg) -> bytes:
    """The picture with an end marker added. It is whole if appended bytes change no pixel."""
    if jpeg.has_several_scans and not _scans_are_complete(jpeg):
        raise EOFError
    picture = jpeg.data[: picture_end(jpeg)]
    # A download that stopped can leave zeros in place of the rest, which libjpeg would decode.
    picture = picture[: len(picture.rstrip(b"\0")) + 2]
    ending = END * jpeg.has_several_scans  # libjpeg shows nothing of several scans before it.
    one, other = (_decoded(jpeg, picture + filler + ending, 2).tobytes() for filler in _FILLERS)
    if one != other:
        raise EOFError
    return picture + END


def _scans_are_complete(jpeg: Jpeg) -> bool:
    """Whether the scans bring the last bit of all 64 coefficients of every channel."""
    finished: set[tuple[int, int]] = set()
    for scan in _scans(jpeg):
        first, last, bits = scan.payload[-3:] if jpeg.is_progressive else (0, 63, 0)
        if bits & 15 == 0:
            finished.update(product(scan.payload[1:-3:2], range(first, last + 1)))
    return len(finished) >= 64 * jpeg.channels
