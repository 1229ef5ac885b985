"""JPEG, including MPO and files with gain maps or trailers."""

import io
import re
import struct
from contextlib import suppress
from typing import Any, NamedTuple

from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile, get_sampling

from upright.errors import CannotCorrect
from upright.photo.description import IPTC_RESOURCE
from upright.photo.formats import exif, jpeg_decode, raw_xmp
from upright.photo.formats.jpeg_segments import (
    ADOBE,
    APP0,
    APP1,
    APP2,
    APP13,
    COMMENT,
    END,
    MAX_PAYLOAD,
    Jpeg,
    Segment,
    pack,
    walk,
)
from upright.photo.metadata import Metadata
from upright.photo.orientation import Orientation
from upright.photo.source import Limits
from upright.photo.stored import (
    Codec,
    EncodedBytes,
    StoredImage,
    decoded_once,
    pillow_tags,
    single_page,
)
from upright.photo.transpose import transpose_image

_XMP, _PHOTOSHOP = b"http://ns.adobe.com/xap/1.0/\0", b"Photoshop 3.0\0"
_MPF, _GAIN_MAP = b"MPF\0", b"urn:iso:std:iso:ts:21496"
_PROFILE = b"ICC_PROFILE\0"
_MP_ENTRIES = 0xB002
_EXIF_ROOM = MAX_PAYLOAD - len(exif.PREFIX)
_ATTACHMENTS = {
    "gain map": re.compile(rb"hdr-gain-map|hdrgainmap|" + _GAIN_MAP),
    "motion video": re.compile(rb"ftyp(?:mp4|iso|qt  |avc1|3gp)|MotionPhoto_Data"),
}


class _Exif(NamedTuple):
    segments: list[Segment]
    block: bytes


def _exif_blocks(jpeg: Jpeg) -> list[_Exif]:
    """Readers take the first. A segment without a TIFF header continues the one before it."""
    groups: list[list[Segment]] = []
    for segment in jpeg.header:
        if segment.holds(APP1, exif.PREFIX):
            if not groups or exif.unprefixed(segment.payload)[:4] in (b"II*\0", b"MM\0*"):
                groups.append([])
            groups[-1].append(segment)
    return [_Exif(group, b"".join(exif.unprefixed(s.payload) for s in group)) for group in groups]


def _density(jpeg: Jpeg) -> tuple[float, float] | None:
    for header in jpeg.contents(APP0, b"JFIF\0"):
        if len(header) >= 7 and (scale := {1: 1, 2: 2.54}.get(header[2])):
            return int.from_bytes(header[3:5]) * scale, int.from_bytes(header[5:7]) * scale
    return None


def _metadata(jpeg: Jpeg) -> Metadata:
    segments, block = next(iter(_exif_blocks(jpeg)), ([], b""))
    return Metadata(
        exif.directory(block),
        next(iter(jpeg.contents(APP1, _XMP)), b""),
        b"".join(jpeg.contents(APP13, _PHOTOSHOP)),
        malformed=any(segment.holds(APP1, 2 * exif.PREFIX) for segment in segments),
        # Each piece starts with its number and the count of pieces.
        icc_profile=b"".join(piece[2:] for piece in sorted(jpeg.contents(APP2, _PROFILE))),
        density=_density(jpeg),
    )


def _encoded(jpeg: Jpeg) -> EncodedBytes:
    view = memoryview(jpeg.data)
    tables = [view[s.start : s.end] for s in jpeg.header if s.marker not in (APP1, APP2)]
    return [*tables, view[jpeg.first_scan.end :]]


def read(data: bytes, limits: Limits) -> StoredImage:
    jpeg = Jpeg(data)
    metadata = _metadata(jpeg)
    return StoredImage(
        jpeg.width,
        jpeg.height,
        metadata.tag,
        decoded_once(lambda: jpeg_decode.raster(jpeg)),
        jpeg_decode.memory(jpeg),
        metadata,
        lambda: _encoded(jpeg),
        shortcut=lambda factor: jpeg_decode.pixels(jpeg, factor),
        is_plain=jpeg.channels < 4,
    )


def extras(data: bytes) -> set[str]:
    jpeg = Jpeg(data)
    trailer = data[jpeg_decode.picture_end(jpeg) :]
    trailer = trailer.partition(END)[2] if END in trailer[:8] else trailer
    names = {name for name, mark in _ATTACHMENTS.items() if mark.search(trailer)}
    if not names and trailer.strip(b"\0\xff\r\n "):
        names = {"further pictures" if jpeg.contents(APP2, _MPF) else "data after the picture"}
    return names | _metadata(jpeg).extras


def _packed_exif(block: bytes) -> bytes:
    pieces = (block[at : at + _EXIF_ROOM] for at in range(0, len(block), _EXIF_ROOM))
    return b"".join(pack(APP1, exif.PREFIX + piece) for piece in pieces)


def _replacing(old: _Exif, block: bytes) -> dict[Segment, bytes]:
    return dict.fromkeys(old.segments, b"") | {old.segments[0]: _packed_exif(block)}


def set_orientation(data: bytes, orientation: Orientation) -> bytes:
    jpeg, tag = Jpeg(data), orientation.exif
    blocks = _exif_blocks(jpeg)
    new = {
        s: pack(APP1, raw_xmp.retagged(s.payload, tag)) for s in jpeg.header if s.holds(APP1, _XMP)
    }
    for other in blocks:
        new |= _replacing(other, exif.retagged(other.block, tag))
    if blocks and exif.directory(blocks[0].block):
        block = exif.with_orientation(blocks[0].block, tag)
        if len(block) > max(_EXIF_ROOM, len(blocks[0].block)):
            raise CannotCorrect(
                "The EXIF block fills the 64 kB that JPEG allows, which leaves no room for an "
                "orientation tag. Use mode=pixels, or remove the EXIF thumbnail."
            )
        new |= _replacing(blocks[0], block)
    else:  # After JFIF, and ahead of any unreadable block.
        at = next(segment.start for segment in jpeg.header if segment.marker != APP0)
        new[Segment(APP1, at, at, b"")] = _packed_exif(exif.with_orientation(b"", tag))
    patched = bytearray(jpeg.data)
    growth = {old.start: 0 for old in new}
    for old, content in new.items():
        growth[old.start] += len(content) - (old.end - old.start)
    for index in (segment for segment in jpeg.header if segment.holds(APP2, _MPF)):
        after = sum(extra for start, extra in growth.items() if start > index.start)
        with suppress(ValueError, struct.error):  # An unreadable index has nothing to keep.
            _update_index(patched, index, sum(growth.values()), after)
    for old in sorted(new, key=lambda segment: (segment.start, segment.end), reverse=True):
        patched[old.start : old.end] = new[old]
    return bytes(patched)


def _update_index(patched: bytearray, mpf: Segment, growth: int, growth_after: int) -> None:
    """The multi-picture index has each picture's size, and its offset from the index."""
    index = exif.Directory(mpf.payload[len(_MPF) :])
    entries = index.span(_MP_ENTRIES) or slice(0, 0)
    base, layout = mpf.start + 4 + len(_MPF), index.order + "II"
    for at in range(base + entries.start, base + entries.stop - 15, 16):
        size, offset = struct.unpack_from(layout, patched, at + 4)
        if offset:
            offset += growth_after
        elif size:
            size += growth
        struct.pack_into(layout, patched, at + 4, size, offset)


def transform_pixels(data: bytes, transform: Orientation) -> bytes:
    """Compress the first picture again, under the original's metadata."""
    jpeg, buffer = Jpeg(data), io.BytesIO()
    image = transpose_image(jpeg_decode.image(jpeg, 1), transform)
    half_chroma = jpeg.channels == 3 and jpeg.frame.payload[7] == 0x22
    image.save(buffer, "JPEG", quality=95, subsampling="4:2:0" if half_chroma else "4:4:4")
    encoded = buffer.getvalue()
    new: dict[Segment, bytes] = {}
    for old in _exif_blocks(jpeg):
        new |= _replacing(old, exif.transformed(old.block, transform, (jpeg.width, jpeg.height)))
    kept = [segment for segment in jpeg.header if segment.marker >= APP0]
    metadata = [new[s] if s in new else _transformed_segment(s, transform) for s in kept]
    tables = next(segment.start for segment in walk(encoded) if segment.marker != APP0)
    return b"".join([encoded[:2], *metadata, encoded[tables:]])


def _transformed_segment(segment: Segment, transform: Orientation) -> bytes:
    payload = segment.payload
    if segment.marker == ADOBE or segment.holds(APP2, _MPF) or segment.holds(APP2, _GAIN_MAP):
        return b""
    if segment.holds(APP1, _XMP):
        payload = _XMP + raw_xmp.transformed(payload[len(_XMP) :], transform, alone=True)
    elif segment.holds(APP0, b"JFIF\0") and transform.quarters % 2:
        payload = payload[:8] + payload[10:12] + payload[8:10] + payload[12:]
    return pack(segment.marker, payload)


def encode(image: Image.Image, metadata: Metadata, model: bytes) -> bytes:
    """A new file, with the quantisation, subsampling and comment of the JPEG `model`, if any."""
    options: dict[str, Any] = {"quality": 95, "subsampling": "4:4:4"}
    segments = [(APP1, _XMP + metadata.xmp)] if metadata.xmp else []
    if iptc := metadata.iptc:
        resource = IPTC_RESOURCE + bytes(2) + len(iptc).to_bytes(4) + iptc + bytes(len(iptc) % 2)
        segments.append((APP13, _PHOTOSHOP + resource))
    if model:
        jpeg = Jpeg(model)
        opened = jpeg_decode.opened(jpeg, jpeg.data[: jpeg.first_scan.end])
        # Pillow numbers the tables by channel, where a file may number them in any way.
        tables = [opened.quantization.get(index) for index in jpeg.frame.payload[8::3]]
        if all(tables):
            options = {"qtables": tables, "subsampling": max(0, get_sampling(opened))}
        segments += [(COMMENT, comment) for comment in jpeg.contents(COMMENT, b"")]
    extra = _packed_exif(bytes(metadata.first.block)) if metadata.first else b""
    extra += b"".join(pack(*segment) for segment in segments if len(segment[1]) <= MAX_PAYLOAD)
    options |= {"dpi": metadata.dpi} if metadata.dpi else {}
    image.save(
        buffer := io.BytesIO(), "JPEG", icc_profile=metadata.icc_profile, extra=extra, **options
    )
    return buffer.getvalue()


CODEC = Codec(
    read,
    single_page(transform_pixels),
    single_page(set_orientation),
    extras,
    pillow_tags(JpegImageFile),
)
