"""Puts new pixels into a TIFF, in the space that the old ones took, and leaves all else in place.

tifffile codes the pixels. A file that it or Pillow wrote whole would lose its maker notes.
"""

import io
from bisect import bisect_left
from collections.abc import Iterator, Sequence

import tifffile
from PIL import TiffImagePlugin as Tags

from upright.photo.formats import exif
from upright.photo.formats.exif import LONG, SHORT, Directory
from upright.photo.formats.tiff_decode import LAYOUT, is_compressed
from upright.photo.formats.tiff_pages import extents
from upright.photo.raster import Samples

_MAX_DIRECTORIES = 100_000
_SUBDIRECTORIES = (330, 34665, 34853, 40965)


class StripAllocator:
    """Clears the strips and tiles of some pictures, in a copy of the file, and fills them again."""

    def __init__(self, block: bytearray, pictures: Sequence[Directory]) -> None:
        self._block = block
        first = Directory(block)
        stops = sorted([0, *_other_content(first, {p.start for p in pictures}), len(block)])
        gaps: list[list[int]] = []
        for start, end in sorted(extent for picture in pictures for extent in extents(picture)):
            if not 2 * first.word <= start < len(block):
                continue
            end = min(end, stops[bisect_left(stops, start)])  # A length may be wrong.
            block[start:end] = bytes(end - start)
            if gaps and start <= gaps[-1][1]:
                gaps[-1][1] = max(gaps[-1][1], end)
            else:
                gaps.append([start, end])
        self._gaps = gaps

    def put(self, content: bytes) -> int:
        gap = next((gap for gap in self._gaps if gap[1] - gap[0] >= len(content)), None)
        start = gap[0] if gap else len(self._block)
        if gap:
            gap[0] += len(content)
        self._block[start : start + len(content)] = content
        return start


def _other_content(first: Directory, replaced: set[int]) -> Iterator[int]:
    """Where every directory, every value and the pixels of every other picture begin."""
    pending, seen = [first.pointer], set()
    while pending:
        pointer = pending.pop()
        if first.number(pointer) in seen or not (found := exif.directory(first.block, pointer)):
            continue
        seen.add(found.start)
        if len(seen) > _MAX_DIRECTORIES:
            raise ValueError("too many directories")
        yield found.start
        yield from (span.start for span in map(found.span, found.entries) if span)
        if found.start not in replaced:
            yield from (begin for begin, _ in extents(found))
        pending += [found.link, *(p for tag in _SUBDIRECTORIES for p in found.pointers(tag))]


def written(
    old: Directory, samples: Samples, photometric: int, space: StripAllocator
) -> exif.Changes:
    """Store the samples, and give the entries that describe them. Compression becomes Deflate."""
    tile = old.integer(Tags.TILEWIDTH), old.integer(Tags.TILELENGTH)
    buffer = io.BytesIO()
    tifffile.imwrite(
        buffer,
        samples if samples.shape[2] > 1 else samples[..., 0],
        byteorder="<" if old.order == "<" else ">",
        photometric="minisblack",
        planarconfig="contig" if samples.shape[2] > 1 else None,
        tile=tuple(-(-side // 16) * 16 for side in tile) if all(tile) else None,
        rowsperstrip=None if all(tile) else max(1, (1 << 16) // samples[0].nbytes),
        compression="zlib" if is_compressed(old) else None,
        predictor=is_compressed(old) and samples.dtype.kind == "u" and samples.itemsize <= 2,
        metadata=None,
        maxworkers=1,
    )
    new = Directory(data := buffer.getvalue())
    changes: dict[int, exif.Value | None] = dict.fromkeys(LAYOUT)
    changes |= {tag: (new.entries[tag].kind, new.value(tag)) for tag in LAYOUT & new.entries.keys()}
    starts = [space.put(data[start:end]) for start, end in extents(new)]
    changes[Tags.TILEOFFSETS if all(tile) else Tags.STRIPOFFSETS] = LONG, starts
    changes[Tags.PHOTOMETRIC_INTERPRETATION] = SHORT, [photometric]
    if 0 < (colours := len(palette := old.integers(Tags.COLORMAP)) // 3) < 256:
        padded = (
            palette[c * colours : (c + 1) * colours] + (0,) * (256 - colours) for c in range(3)
        )
        changes[Tags.COLORMAP] = SHORT, [value for channel in padded for value in channel]
    return changes
