"""Validates a JPEG's header for the kernels that decode it at an eighth, and builds tables."""

import itertools
import sys
from functools import lru_cache

import numpy as np
import simplejpeg  # type: ignore[import-untyped]

from upright.arrays import Ints, Pixels
from upright.photo.formats import jpeg_eighth_kernel as kernels
from upright.photo.formats.jpeg_segments import ADOBE, APP0, COMMENT, SOS, Jpeg

_BASELINE, _HUFFMAN, _QUANTISATION, _RESTART = 0xC0, 0xC4, 0xDB, 0xDD
_EXPECTED = {_BASELINE, _HUFFMAN, _QUANTISATION, _RESTART, SOS, COMMENT, *range(APP0, 0xF0)}
_YCBCR = b"\1"
_SAMPLINGS = (b"\x11", *(bytes([luma, 0x11, 0x11]) for luma in (0x11, 0x21, 0x12, 0x22)))
"""Grey, 4:4:4, 4:2:2, 4:4:0 and 4:2:0."""
_MAX_SIDE = 65500
"""libjpeg's limit."""
_MIN_BYTES = 200_000
"""Building the tables for a smaller file can cost more than the kernels save."""
_PHOTOS_TO_REPAY_NUMBA = 20
_large_photos = itertools.count()


def is_worthwhile(jpeg: Jpeg) -> bool:
    """Importing Numba costs what the kernels save on dozens of photos. The pixels are the same."""
    if len(jpeg.data) < _MIN_BYTES:
        return False
    return "numba" in sys.modules or next(_large_photos) >= _PHOTOS_TO_REPAY_NUMBA


def warm_up() -> None:
    """Load or compile the kernels."""
    decode(Jpeg(simplejpeg.encode_jpeg(np.zeros((16, 16, 3), np.uint8))))


def decode(jpeg: Jpeg) -> Pixels | None:
    """Grey or RGB at an eighth of the size, or None unless the file is exactly as expected."""
    try:
        across, down, interval, tables = _validated(jpeg)
    except (LookupError, ValueError):
        return None
    width, height = -(-jpeg.width // 8), -(-jpeg.height // 8)
    columns, rows = -(-width // across), -(-height // down)
    interval = interval or columns * rows
    scan = np.frombuffer(jpeg.data, np.uint8, offset=jpeg.first_scan.end)
    stream = np.empty(len(scan) + kernels.PADDING, np.uint8)
    ends = np.empty(-(-columns * rows // interval), np.int64)
    if not kernels.unstuff(scan, stream, ends):
        return None
    stream[ends[-1] : ends[-1] + kernels.PADDING] = 0
    planes = np.empty((jpeg.channels, rows * down, columns * across), np.uint8)
    if not kernels.decode(stream, ends, interval, tables, across, down, planes):
        return None
    if jpeg.channels == 1:
        return planes.reshape(height, width)
    kernels.to_rgb(planes, rgb := np.empty((height, width, 3), np.uint8))
    return rgb


def _validated(jpeg: Jpeg) -> tuple[int, int, int, tuple[Ints, Ints, Ints]]:
    """The luma blocks across and down an MCU, the restart interval, and the kernel's tables."""
    frame, scan, count = jpeg.frame.payload, jpeg.first_scan.payload, jpeg.channels
    if not (
        {segment.marker for segment in jpeg.header} <= _EXPECTED
        and all(adobe[6:7] == _YCBCR for adobe in jpeg.contents(ADOBE, b"Adobe"))
        and 0 < min(jpeg.width, jpeg.height) <= max(jpeg.width, jpeg.height) <= _MAX_SIDE
        and (len(frame), len(scan), scan[0]) == (6 + 3 * count, 4 + 2 * count, count)
        and frame[6::3] == scan[1:-3:2] == b"\1\2\3"[:count]  # Other numbers may mean RGB.
        and frame[7::3] in _SAMPLINGS
        and scan[-3:] == b"\0\x3f\0"
    ):
        raise ValueError("not a plain baseline JPEG")
    huffman: dict[int, bytes] = {}
    quantisation: dict[int, bytes] = {}
    interval = 0
    for segment in jpeg.header:
        rest = segment.payload
        if segment.marker == _RESTART:
            (interval,) = np.frombuffer(rest, ">u2").tolist()
        while rest and segment.marker in (_HUFFMAN, _QUANTISATION):
            is_huffman = segment.marker == _HUFFMAN
            length = 17 + sum(rest[1:17]) if is_huffman else 65
            if len(rest) < length or length > 17 + 256 or rest[0] & (0xEC if is_huffman else 0xFC):
                raise ValueError("a table is incomplete, or has no valid number")
            (huffman if is_huffman else quantisation)[rest[0]] = rest[1:length]
            rest = rest[length:]
    pairs = tuple((huffman[ids >> 4], huffman[0x10 | ids & 15]) for ids in scan[2:-3:2])
    steps = np.array([list(quantisation[number]) for number in frame[8::3]], np.int64)
    return frame[7] >> 4, frame[7] & 15, interval, (*_huffman_tables(pairs), steps)


@lru_cache(maxsize=4)
def _huffman_tables(pairs: tuple[tuple[bytes, bytes], ...]) -> tuple[Ints, Ints]:
    """Most cameras use the standard's example tables, so these are seldom built."""
    codes = np.zeros((len(pairs), 2, kernels.TABLE), np.uint16)
    skips = np.empty((len(pairs), 1 << kernels.SKIP_BITS), np.uint16)
    for channel, pair in enumerate(pairs):
        for kind, table in enumerate(pair):
            lengths = np.repeat(np.arange(1, 17), list(table[:16]))
            symbols = np.frombuffer(table, np.uint8, offset=16).astype(np.int64)
            spans = 1 << (16 - lengths)
            if spans.sum() >= 1 << 16 or (kind == 0 and symbols.max() > 15):
                raise ValueError("libjpeg refuses this Huffman table")
            # Codes are canonical, so each takes the next range of 16-bit values.
            codes[channel, kind, : spans.sum()] = np.repeat(symbols << 8 | lengths, spans)
        kernels.fill_skips(codes[channel, 1], skips[channel])
    first = codes[..., : 1 << 16 : 1 << (16 - kernels.SHORT_BITS)]
    codes[..., 1 << 16 :] = first * (first & 0xFF <= kernels.SHORT_BITS)
    return codes.ravel(), skips.ravel()
