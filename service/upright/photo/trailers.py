"""Updates the absolute file offsets in a trailer, which go stale when the bytes ahead of it move.

Most trailers count from the end of the file, and need no update. These three do not.
"""

import struct
from collections.abc import Iterator

_Offset = tuple[int, str]
"""Where an offset is stored, and its `struct` layout."""

_MOTION_VIDEO = b"MotionPhoto_Datampv2"
_AUDIO_END = b"\x14\0\0\0QDIO"
_AFCP_LAYOUTS = {b"AXS!": ">I", b"AXS*": "<I"}


def with_offsets_updated(original: bytes, corrected: bytes) -> bytes:
    """`corrected`, with each offset into the unchanged end of `original` moved along with it."""
    growth = len(corrected) - len(original)
    if not (growth and corrected.endswith(original[-16:])):
        return corrected
    patched, view = None, memoryview(original)
    for position, layout in _offsets(original):
        (target,) = struct.unpack_from(layout, original, position)
        is_valid = target <= len(original) and 0 <= target + growth < 1 << 32
        if is_valid and corrected.endswith(view[min(position, target) :]):
            patched = patched or bytearray(corrected)
            struct.pack_into(layout, patched, position + growth, target + growth)
    return bytes(patched) if patched else corrected


def _offsets(data: bytes) -> Iterator[_Offset]:
    # Samsung's motion photo gives its video's offset, and then its length.
    if 0 <= (found := data.rfind(_MOTION_VIDEO)) <= len(data) - len(_MOTION_VIDEO) - 8:
        yield found + len(_MOTION_VIDEO), ">I"
    # Samsung's "Sound & shot" gives the start and the end of its audio.
    if (found := data.rfind(_AUDIO_END, -16)) >= 20 and data.startswith(b"QDIO", found - 20):
        yield from ((found - 8, "<I"), (found - 4, "<I"))
    # AFCP (Axs File Concatenation Protocol) ends with the offset of its table of records.
    if layout := _AFCP_LAYOUTS.get(data[-12:-8]):
        (table,) = struct.unpack(layout, data[-8:-4])
        if data.startswith(data[-12:-8], table) and table <= len(data) - 24:
            yield len(data) - 8, layout
            (count,) = struct.unpack_from(layout[0] + "H", data, table + 6)
            positions = range(table + 20, len(data) - 15, 12)[: min(count, 64)]
            yield from ((position, layout) for position in positions)
