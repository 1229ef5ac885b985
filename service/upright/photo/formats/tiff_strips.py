"""Writes new pixels for a TIFF's first page into the space that the old ones took."""

import zlib
from bisect import bisect_left
from collections.abc import Iterator, Sequence

import numpy as np
from PIL import TiffImagePlugin as Tags

from upright.photo.formats.exif import LONG, SHORT, Directory
from upright.photo.raster import Samples
from upright.photo.transpose import pack_rows

LAYOUT = frozenset(
    {258, 259, 262, 266, 273, 278, 279, 284, 292, 293, 317, 322, 323, 324, 325, 347}
    | {*range(512, 522), *range(529, 533)}
)
"""The tags that say how pixels are coded: strips, tiles, fax, JPEG and YCbCr."""

_STRIP_BYTES = 1 << 16
_MAX_DIRECTORIES = 10_000
_SUBDIRECTORIES = (330, 34665, 34853, 40965)
_NONE, _DEFLATE = 1, 8


def extents(page: Directory) -> list[tuple[int, int]]:
    starts = page.integers(Tags.STRIPOFFSETS) or page.integers(Tags.TILEOFFSETS)
    lengths = page.integers(Tags.STRIPBYTECOUNTS) or page.integers(Tags.TILEBYTECOUNTS)
    return [(start, start + length) for start, length in zip(starts, lengths, strict=False)]


def _other_content(first: Directory) -> Iterator[int]:
    """Where every directory, every value and the pixels of every other page begin."""
    pending, seen = [first.start], {0}
    while pending:
        if (start := pending.pop()) in seen or start >= len(first.block):
            continue
        seen.add(start)
        if len(seen) > _MAX_DIRECTORIES:
            raise ValueError("too many directories")
        page = Directory(first.block, start)
        yield start
        yield from (span.start for span in map(page.span, page.entries) if span)
        if start != first.start:
            yield from (begin for begin, _ in extents(page))
        pending += [offset for tag in _SUBDIRECTORIES for offset in page.integers(tag)]
        if page.link + page.word.size <= len(first.block):
            pending += page.word.unpack_from(first.block, page.link)


def _free_space(first: Directory) -> list[list[int]]:
    """The old strips, joined up, and cut short of anything that a wrong length runs into."""
    stops = sorted([0, *_other_content(first), len(first.block)])
    gaps: list[list[int]] = []
    for start, end in sorted(extents(first)):
        if not 2 * first.word.size <= start < len(first.block):
            continue
        end = min(end, stops[bisect_left(stops, start)])
        if gaps and start <= gaps[-1][1]:
            gaps[-1][1] = max(gaps[-1][1], end)
        else:
            gaps.append([start, end])
    return gaps


def _strip(rows: Samples, depth: int, order: str, compress: bool, predict: bool) -> bytes:
    if predict:
        rows = np.concatenate([rows[:, :1], np.diff(rows, axis=1)], axis=1)
    raw = pack_rows(rows.astype(order + rows.dtype.str[1:]), depth).tobytes()
    return zlib.compress(raw) if compress else raw


def replace(data: bytes, samples: Samples, depth: int, photometric: int) -> bytes:
    """A page that was compressed, in any way, is written with Deflate."""
    first = Directory(data)
    compress = first.integers(Tags.COMPRESSION) not in ((), (_NONE,))
    predict = compress and depth in (8, 16)
    rows = max(1, _STRIP_BYTES // samples[0].nbytes)
    block, gaps = bytearray(data), _free_space(first)[::-1]
    for start, end in gaps:
        block[start:end] = bytes(end - start)
    starts, lengths = [], []
    for top in range(0, len(samples), rows):
        strip = _strip(samples[top : top + rows], depth, first.order, compress, predict)
        while gaps and gaps[-1][1] - gaps[-1][0] < len(strip):
            gaps.pop()
        start = gaps[-1][0] if gaps else len(block)
        if gaps:
            gaps[-1][0] += len(strip)
        block[start : start + len(strip)] = strip
        starts.append(start)
        lengths.append(len(strip))
    changes: dict[int, tuple[int, Sequence[int]] | None] = {
        **dict.fromkeys(LAYOUT),
        Tags.BITSPERSAMPLE: (SHORT, [depth] * samples.shape[2]),
        Tags.COMPRESSION: (SHORT, [_DEFLATE if compress else _NONE]),
        Tags.PHOTOMETRIC_INTERPRETATION: (SHORT, [photometric]),
        Tags.STRIPOFFSETS: (LONG, starts),
        Tags.ROWSPERSTRIP: (LONG, [rows]),
        Tags.STRIPBYTECOUNTS: (LONG, lengths),
        Tags.PLANAR_CONFIGURATION: (SHORT, [1]),
        Tags.PREDICTOR: (SHORT, [2]) if predict else None,
    }
    return bytes(Directory(block).edited(changes))
