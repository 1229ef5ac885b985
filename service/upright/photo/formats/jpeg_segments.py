"""The segments of a JPEG, and the frame that they describe."""

import re
import struct
from collections.abc import Iterator
from typing import NamedTuple

from upright.errors import CannotCorrect, UnsupportedFormat

SOS, APP0, APP1, APP2, APP13, ADOBE, COMMENT = 0xDA, 0xE0, 0xE1, 0xE2, 0xED, 0xEE, 0xFE
END = b"\xff\xd9"
MAX_PAYLOAD = 0xFFFF - 2
# As libjpeg does, pass over stray bytes, padding, and the markers that have no length.
MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd7\xff]")

_MAX_SEGMENTS = 20_000
_FRAMES = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_PROGRESSIVE = frozenset({0xC2, 0xCA})
_LINE_COUNT = b"\xff\xdc\x00\x04"


class Segment(NamedTuple):
    marker: int
    start: int
    end: int
    payload: bytes

    def holds(self, marker: int, prefix: bytes) -> bool:
        return self.marker == marker and self.payload.startswith(prefix)


def walk(data: bytes, at: int = 2) -> Iterator[Segment]:
    """The segments up to the end marker, or up to the start of another picture."""
    for _ in range(_MAX_SEGMENTS):
        if (match := MARKER.search(data, at)) is None:
            raise EOFError
        start = match.start()
        if match[0] in (END, b"\xff\xd8"):
            return
        length = int.from_bytes(data[start + 2 : start + 4])
        at = start + 2 + length
        if at > len(data):
            raise EOFError
        if length < 2:
            raise ValueError("a segment has an impossible length")
        yield Segment(data[start + 1], start, at, data[start + 4 : at])
    raise ValueError("too many segments")


def pack(marker: int, payload: bytes) -> bytes:
    if len(payload) > MAX_PAYLOAD:
        raise CannotCorrect(
            "The photo's metadata would outgrow the 64 kB that JPEG allows. Leave out mode=pixels."
        )
    return struct.pack(">BBH", 0xFF, marker, len(payload) + 2) + payload


class Jpeg:
    """A file, and its segments up to and including the start of the first scan."""

    def __init__(self, data: bytes) -> None:
        self.header: list[Segment] = []
        for segment in walk(data):
            self.header.append(segment)
            if segment.marker == SOS:
                break
        else:
            raise ValueError("no picture data")
        self.first_scan = self.header[-1]
        frames = [segment for segment in self.header if segment.marker in _FRAMES]
        if len(frames) != 1:
            raise ValueError("no single frame header")
        self.frame = frame = frames[0]
        bits, stated, width, channels = struct.unpack_from(">BHHB", frame.payload)
        if bits != 8 or channels not in (1, 3, 4) or frame.marker & 3 == 3:
            raise UnsupportedFormat(
                f"This kind of JPEG is not supported ({bits} bits, {channels} channels, or "
                "lossless). Convert it to PNG or to an ordinary JPEG."
            )
        self.width: int = width
        self.channels: int = channels
        self.height = _true_height(data, self.first_scan.end, stated)
        if self.height != stated:
            data = data[: frame.start + 5] + self.height.to_bytes(2) + data[frame.start + 7 :]
        self.data = data
        """The file, with its true height in the frame header, where decoders look for it."""
        self.is_progressive = frame.marker in _PROGRESSIVE
        self.has_several_scans = self.is_progressive or self.first_scan.payload[0] < self.channels

    def contents(self, marker: int, prefix: bytes) -> list[bytes]:
        return [s.payload[len(prefix) :] for s in self.header if s.holds(marker, prefix)]


def _true_height(data: bytes, start: int, stated: int) -> int:
    """Sheet-fed scanners state 0 or their maximum, and the height after the scan (DNL)."""
    at = data.rfind(END, start) - 6 if stated else data.find(_LINE_COUNT, start)
    found = at >= start and data.startswith(_LINE_COUNT, at)
    return (found and int.from_bytes(data[at + 4 : at + 6])) or stated
