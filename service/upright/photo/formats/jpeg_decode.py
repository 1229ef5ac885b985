"""Decodes a JPEG, and tells a file that is cut short from one that only lacks its end marker."""

from contextlib import suppress
from itertools import product
from typing import cast

import cv2
import numpy as np
from PIL import Image

from upright.arrays import Pixels
from upright.photo.formats.jpeg_segments import APP0, END, MARKER, SOS, Jpeg, Segment, walk
from upright.photo.raster import reduce_image

MAX_SCANS = 100
"""Encoders write about ten. Each costs a pass over the picture, however few bytes it has."""

_MODES = {1: ("L", "L"), 3: ("RGBX", "RGBX"), 4: ("CMYK", "CMYK;I")}
_TABLES = frozenset({0xC4, 0xCC, 0xDB, 0xDC, 0xDD, 0xFE})
_FILLERS = b"\x00" * 16, b"\xb6" * 16


def pixels(jpeg: Jpeg, factor: int) -> Pixels:
    samples = _samples(jpeg, factor)
    if jpeg.channels == 3:
        return cast(Pixels, cv2.cvtColor(samples, cv2.COLOR_RGBA2RGB))
    return samples if jpeg.channels == 1 else reduce_image(_as_image(jpeg, samples), 1)


def image(jpeg: Jpeg) -> Image.Image:
    return _as_image(jpeg, _samples(jpeg, 1))


def _samples(jpeg: Jpeg, factor: int) -> Pixels:
    if jpeg.has_several_scans and len(_scans(jpeg)) > MAX_SCANS:
        raise ValueError(f"it has more than {MAX_SCANS} scans")
    if not _has_end_marker(jpeg):
        return _decoded(jpeg, _with_end_marker(jpeg), factor)
    try:
        return _decoded(jpeg, jpeg.data, factor)
    except (OSError, ValueError):  # The marker may belong to a picture in the trailer.
        with suppress(EOFError, OSError, ValueError):
            return _decoded(jpeg, _with_end_marker(jpeg), factor)
        raise


def memory(jpeg: Jpeg) -> int:
    needed = 256 * jpeg.width
    if jpeg.has_several_scans:
        # With several scans, libjpeg keeps every coefficient of the full picture, in two bytes.
        blocks = [(sampling >> 4) * (sampling & 15) for sampling in jpeg.frame.payload[7::3]]
        needed += 2 * (jpeg.width + 32) * (jpeg.height + 32) * sum(blocks) // max([1, *blocks])
    return needed if _has_end_marker(jpeg) else needed + 3 * jpeg.width * jpeg.height


def picture_end(jpeg: Jpeg) -> int:
    """Where the coded picture stops: at the first marker after its last scan."""
    match = MARKER.search(jpeg.data, _scans(jpeg)[-1].end)
    return match.start() if match else len(jpeg.data)


def _decoded(jpeg: Jpeg, data: bytes, factor: int) -> Pixels:
    """Call the decoder directly, on an array's memory.

    Pillow's JPEG plugin would first parse all the metadata, and its pixels would need copying.
    """
    shape = -(-jpeg.height // factor), -(-jpeg.width // factor)
    samples = np.empty(shape if jpeg.channels == 1 else (*shape, 4), np.uint8)
    _as_image(jpeg, samples).frombytes(data, "jpeg", _MODES[jpeg.channels][1], "", factor, 0)
    return samples


def _as_image(jpeg: Jpeg, samples: Pixels) -> Image.Image:
    """It shares their memory."""
    mode, (height, width) = _MODES[jpeg.channels][0], samples.shape[:2]
    return Image.frombuffer(mode, (width, height), samples, "raw", mode, 0, 1)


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
    """The picture, if it is whole: then the pixels do not depend on what follows it."""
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
