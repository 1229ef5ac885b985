"""JPEG, including MPO and files with gain maps or trailers."""

import io
import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from PIL import Image

from upright.errors import CannotCorrect, UnsupportedFormat
from upright.photo.formats import exif, xmp
from upright.photo.metadata import Metadata
from upright.photo.orientation import Orientation
from upright.photo.raster import reduce_image
from upright.photo.source import Limits
from upright.photo.stored import Stored
from upright.photo.transpose import turn_image

SOS, EOI, APP0, APP1, APP2, APP13, ADOBE = 0xDA, 0xD9, 0xE0, 0xE1, 0xE2, 0xED, 0xEE
MAX_SCANS = 100
"""Encoders write about ten. Each costs a pass over the picture, however few bytes it has."""

_MAX_SEGMENTS = 20_000
_MAX_PAYLOAD = 0xFFFF - 2
_FRAMES = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_PROGRESSIVE = frozenset({0xC2, 0xCA})
_MODES = {1: ("L", "L"), 3: ("RGB", "RGB"), 4: ("CMYK", "CMYK;I")}
_XMP, _MPF, _GAIN_MAP = b"http://ns.adobe.com/xap/1.0/\0", b"MPF\0", b"urn:iso:std:iso:ts:21496"
_PHOTOSHOP = b"Photoshop 3.0\0"
_MP_ENTRIES = 0xB002
# As libjpeg does, pass over stray bytes, padding, and the markers that have no length.
_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd7\xff]")


class Segment(NamedTuple):
    marker: int
    start: int
    end: int
    payload: bytes

    def holds(self, marker: int, prefix: bytes) -> bool:
        return self.marker == marker and self.payload.startswith(prefix)


def _walk(data: bytes, at: int = 2) -> Iterator[Segment]:
    for _ in range(_MAX_SEGMENTS):
        if (match := _MARKER.search(data, at)) is None:
            raise EOFError
        start = match.start()
        if data[start + 1] == EOI:
            return
        length = int.from_bytes(data[start + 2 : start + 4])
        at = start + 2 + length
        if at > len(data):
            raise EOFError
        if length < 2:
            raise ValueError("a segment has an impossible length")
        yield Segment(data[start + 1], start, at, data[start + 4 : at])
    raise ValueError("too many segments")


def _header(data: bytes) -> list[Segment]:
    """The segments up to and including the start of the first scan."""
    segments = []
    for segment in _walk(data):
        segments.append(segment)
        if segment.marker == SOS:
            return segments
    raise ValueError("no picture data")


def _content(header: list[Segment], marker: int, prefix: bytes) -> bytes:
    return next((s.payload[len(prefix) :] for s in header if s.holds(marker, prefix)), b"")


def _frame(header: list[Segment]) -> tuple[Segment, int, int, int]:
    """The frame's segment, width, height and number of channels."""
    frames = [segment for segment in header if segment.marker in _FRAMES]
    if len(frames) != 1:
        raise ValueError("no single frame header")
    bits, height, width, channels = struct.unpack_from(">BHHB", frames[0].payload)
    if bits != 8 or channels not in _MODES or frames[0].marker & 3 == 3:
        raise UnsupportedFormat(
            f"This kind of JPEG is not supported ({bits} bits, {channels} channels, or lossless). "
            "Convert it to PNG or to an ordinary JPEG."
        )
    return frames[0], width, height, channels


def _has_several_scans(header: list[Segment], frame: Segment, channels: int) -> bool:
    return frame.marker in _PROGRESSIVE or header[-1].payload[0] < channels


def _decode(data: bytes, header: list[Segment], factor: int) -> Image.Image:
    """Call the decoder directly: Pillow's JPEG plugin would first parse all the metadata."""
    frame, width, height, channels = _frame(header)
    # A download that stopped can leave zeros in place of the rest, which libjpeg would decode.
    if data.rfind(b"\xff\xd9", header[-1].end) < 0:
        raise EOFError
    if _has_several_scans(header, frame, channels):
        scans = sum(segment.marker == SOS for segment in _walk(data, header[-1].start))
        if scans > MAX_SCANS:
            raise ValueError(f"it has more than {MAX_SCANS} scans")
    mode, raw_mode = _MODES[channels]
    size = -(-width // factor), -(-height // factor)
    return Image.frombytes(mode, size, data, "jpeg", raw_mode, "", factor, 0)


def read(data: bytes, limits: Limits) -> Stored:
    header = _header(data)
    frame, width, height, channels = _frame(header)
    memory = 256 * width
    if _has_several_scans(header, frame, channels):
        # With several scans, libjpeg keeps every coefficient of the full picture, in two bytes.
        blocks = [(sampling >> 4) * (sampling & 15) for sampling in frame.payload[7::3]]
        memory += 2 * (width + 32) * (height + 32) * sum(blocks) // max([1, *blocks])
    metadata = Metadata(
        exif.directory(_content(header, APP1, exif.PREFIX)),
        _content(header, APP1, _XMP),
        b"".join(s.payload[len(_PHOTOSHOP) :] for s in header if s.holds(APP13, _PHOTOSHOP)),
    )
    return Stored(
        "JPEG",
        width,
        height,
        metadata.tag,
        lambda factor: reduce_image(_decode(data, header, factor), 1),
        memory,
        metadata,
    )


def _pack(marker: int, payload: bytes) -> bytes:
    return struct.pack(">BBH", 0xFF, marker, len(payload) + 2) + payload


def retag(data: bytes, tag: int) -> bytes:
    header = _header(data)
    patched = bytearray(data)
    for segment in header:
        if segment.holds(APP1, _XMP):
            patched[segment.start + 4 : segment.end] = xmp.with_orientation(segment.payload, tag)
    old = next((segment for segment in header if segment.holds(APP1, exif.PREFIX)), None)
    if old and exif.is_readable(block := old.payload[len(exif.PREFIX) :]):
        start, end = old.start, old.end
    else:
        # After JFIF, and ahead of any unreadable block, since readers take the first.
        block = exif.EMPTY
        start = end = next(segment.start for segment in header if segment.marker != APP0)
    payload = exif.PREFIX + exif.with_orientation(block, tag)
    if len(payload) > _MAX_PAYLOAD:
        raise CannotCorrect(
            "The EXIF block fills the 64 kB that JPEG allows, which leaves no room for an "
            "orientation tag. Use mode=pixels, or remove the EXIF thumbnail."
        )
    new = _pack(APP1, payload)
    for segment in header:
        if segment.holds(APP2, _MPF):
            with suppress(ValueError, struct.error):  # An unreadable index has nothing to keep.
                _update_index(patched, segment, len(new) - (end - start), start > segment.start)
    patched[start:end] = new
    return bytes(patched)


def _update_index(patched: bytearray, mpf: Segment, growth: int, after_index: bool) -> None:
    """The multi-picture index has each picture's size, and its offset from the index."""
    index = exif.Directory(mpf.payload[len(_MPF) :])
    entries = index.span(_MP_ENTRIES) or slice(0, 0)
    base, layout = mpf.start + 4 + len(_MPF), index.order + "II"
    for at in range(base + entries.start, base + entries.stop - 15, 16):
        size, offset = struct.unpack_from(layout, patched, at + 4)
        if offset:
            offset += growth * after_index
        elif size:
            size += growth
        struct.pack_into(layout, patched, at + 4, size, offset)


def turn_pixels(data: bytes, turn: Orientation, limits: Limits) -> bytes:
    """Compress the first picture again, under the original's metadata."""
    header = _header(data)
    frame, _, _, channels = _frame(header)
    image = turn_image(_decode(data, header, 1), turn)
    buffer = io.BytesIO()
    half_chroma = channels == 3 and frame.payload[7] == 0x22
    image.save(buffer, "JPEG", quality=95, subsampling="4:2:0" if half_chroma else "4:4:4")
    encoded = buffer.getvalue()
    parts = [encoded[:2]]
    for segment in header:
        payload = segment.payload
        if segment.holds(APP1, exif.PREFIX):
            block = payload[len(exif.PREFIX) :]
            payload = exif.PREFIX + exif.for_turned_pixels(block, turn, image.size)
        elif segment.holds(APP1, _XMP):
            payload = xmp.with_orientation(payload, 1)
        elif segment.holds(APP0, b"JFIF\0") and turn.quarters % 2:
            payload = payload[:8] + payload[10:12] + payload[8:10] + payload[12:]
        elif segment.holds(APP2, _MPF) or segment.holds(APP2, _GAIN_MAP):
            continue
        if segment.marker >= APP0 and segment.marker != ADOBE:
            parts.append(_pack(segment.marker, payload))
    tables = next(segment.start for segment in _walk(encoded) if segment.marker != APP0)
    return b"".join([*parts, encoded[tables:]])
