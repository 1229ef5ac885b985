"""PNG, including APNG. Only chunks that make up the pixels can stop a file from being read."""

import struct
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from itertools import starmap
from typing import NamedTuple

import numpy as np
from PIL import Image
from PIL.PngImagePlugin import PngImageFile

from upright.arrays import Pixels
from upright.photo.formats import exif, png_text, raw_xmp
from upright.photo.metadata import INCH_IN_METRES, Metadata
from upright.photo.orientation import Orientation
from upright.photo.raster import Raster, Samples
from upright.photo.source import Limits
from upright.photo.stored import Codec, StoredImage, decoded_once, pillow_tags, single_page
from upright.photo.transpose import pack_rows

_MAX_CHUNKS = 500_000
_CHANNELS = {0: 1, 2: 3, 3: 1, 4: 2, 6: 4}
_GREY = {1: ("1", "1"), 2: ("L", "L;2"), 4: ("L", "L;4"), 8: ("L", "L"), 16: ("I;16", "I;16B")}
_BY_BYTES = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA", 6: "RGB", 8: "RGBA"}
_FILTER_UP = 2
_METADATA = frozenset({b"eXIf", b"tEXt", b"zTXt", b"iTXt", b"orNT"})

_INHERITED = frozenset({b"sRGB", b"gAMA", b"cHRM", b"cICP", b"tIME"})

_Edit = Callable[[bytes], bytes]


class Chunk(NamedTuple):
    kind: bytes
    body: memoryview
    whole: memoryview


class PngHeader(NamedTuple):
    width: int
    height: int
    depth: int
    colour: int
    interlace: int

    def decode(self, stream: bytes, mode: str, raw_mode: str) -> Image.Image:
        """Pillow's PNG plugin would cut 16-bit colour to 8 bits, and OpenCV prints its errors."""
        size = self.width, self.height
        return Image.frombytes(mode, size, stream, "zip", raw_mode, self.interlace)

    def samples(self, stream: bytes) -> Pixels:
        """Rows x columns x the bytes of a pixel, exactly as stored."""
        if self.depth < 8:
            return np.asarray(self.decode(stream, "P", f"P;{self.depth}"))[..., None]
        size = _CHANNELS[self.colour] * self.depth // 8
        mode = _BY_BYTES[size]
        raw_modes = [mode] if size <= 4 else [f"{mode};16B", f"{mode};16L"]
        parts = [np.asarray(self.decode(stream, mode, raw_mode)) for raw_mode in raw_modes]
        return np.stack(parts, axis=-1).reshape(self.height, self.width, size)


def _parse(data: bytes) -> tuple[PngHeader, list[Chunk], memoryview]:
    """The header, the chunks, and whatever follows them."""
    view, at = memoryview(data), 8
    chunks: list[Chunk] = []
    while at + 12 <= len(data) and not (chunks and chunks[-1].kind == b"IEND"):
        length, kind = struct.unpack_from(">I4s", data, at)
        end = at + 12 + length
        if end > len(data):
            break
        if len(chunks) == _MAX_CHUNKS:
            raise ValueError("too many chunks")
        chunks.append(Chunk(kind, view[at + 8 : end - 4], view[at:end]))
        at = end
    if not chunks:
        raise EOFError
    kind, body, _ = chunks[0]
    header = PngHeader(*struct.unpack(">IIBB2xB", body)) if kind == b"IHDR" else None
    if not header or header.colour not in _CHANNELS or header.depth not in _GREY:
        raise ValueError("no valid PNG header")
    return header, chunks, view[at:]


def _joined(chunks: list[Chunk], kind: bytes) -> bytes:
    return b"".join(chunk.body for chunk in chunks if chunk.kind == kind)


def _density(body: bytes) -> tuple[float, float] | None:
    across, down = int.from_bytes(body[:4]), int.from_bytes(body[4:8])
    return (across * INCH_IN_METRES, down * INCH_IN_METRES) if body[8:] == b"\1" else None


def _metadata(chunks: list[Chunk]) -> Metadata:
    """The first of each kind counts, and an `eXIf` chunk before EXIF in text."""
    found: dict[str, bytes] = {}
    for chunk in chunks:
        if text := png_text.read(chunk.kind, chunk.body):
            found.setdefault(text.subject, text.content)
    kinds = [chunk.kind for chunk in chunks]
    block = bytes(chunks[kinds.index(b"eXIf")].body) if b"eXIf" in kinds else b""
    ahead = next((kind for kind in kinds if kind in (b"eXIf", b"IDAT")), None) == b"eXIf"
    return Metadata(
        exif.directory(exif.unprefixed(block) or found.get("exif", b"")),
        found.get("xmp", b""),
        found.get("iptc") or found.get("8bim", b""),
        misplaced=not ahead or block.startswith(exif.PREFIX),
        icc_profile=png_text.profile(_joined(chunks, b"iCCP")),
        primaries=next(iter(_joined(chunks, b"cICP")), None),
        density=_density(_joined(chunks, b"pHYs")),
    )


def extras(data: bytes) -> set[str]:
    return _metadata(_parse(data)[1]).extras


def _load(header: PngHeader, chunks: list[Chunk]) -> Image.Image | Raster:
    stream, clear = _joined(chunks, b"IDAT"), _joined(chunks, b"tRNS")
    if header.colour == 3:
        image = header.decode(stream, "P", "P" if header.depth == 8 else f"P;{header.depth}")
        image.putpalette(_joined(chunks, b"PLTE")[:768])
        if clear:
            image.info["transparency"] = clear[:256]
        return image
    if header.colour == 0:
        image = header.decode(stream, *_GREY[header.depth])
        if len(clear) == 2 and header.depth <= 8:
            image.info["transparency"] = clear[1] * 255 // (2**header.depth - 1)
        return image
    mode = _BY_BYTES[_CHANNELS[header.colour]]
    if header.depth != 16:
        image = header.decode(stream, mode, mode)
        if len(clear) == 6 and mode == "RGB":
            image.info["transparency"] = tuple(clear[1::2])
        return image
    if mode == "LA":
        return Raster.of_array(header.samples(stream).view(">u2"))
    high = header.decode(stream, mode, f"{mode};16B")
    return Raster.of_halves(high, lambda: header.decode(stream, mode, f"{mode};16L"))


def read(data: bytes, limits: Limits) -> StoredImage:
    header, chunks, _ = _parse(data)
    per_pixel = 1 + (header.depth == 16)
    if _CHANNELS[header.colour] > 1:
        per_pixel = 12 if header.depth == 16 else 4
    metadata = _metadata(chunks)
    return StoredImage(
        header.width,
        header.height,
        metadata.tag,
        decoded_once(lambda: _load(header, chunks)),
        len(data) + per_pixel * header.width * header.height,
        metadata,
        lambda: [chunk.whole for chunk in chunks if chunk.kind not in _METADATA],
        frames=lambda: sum(chunk.kind == b"fcTL" for chunk in chunks),
        bytes_per_pixel=(4 if header.colour == 3 else _CHANNELS[header.colour])
        * -(-header.depth // 8),
        is_plain=header.colour in (0, 2) and header.depth > 1 and not _joined(chunks, b"tRNS"),
    )


def _pack(kind: bytes, body: bytes) -> bytes:
    return len(body).to_bytes(4) + kind + body + zlib.crc32(body, zlib.crc32(kind)).to_bytes(4)


def _updated(chunk: Chunk, tag: int, new_exif: _Edit, new_xmp: _Edit) -> bytes | memoryview:
    """The chunk, with any metadata in it edited. `orNT` is ImageMagick's copy of the tag."""
    if chunk.kind == b"eXIf":
        return _pack(chunk.kind, new_exif(exif.unprefixed(bytes(chunk.body))))
    if chunk.kind == b"orNT":
        return _pack(chunk.kind, bytes([tag]))
    if text := png_text.read(chunk.kind, chunk.body):
        edits: dict[str, _Edit] = {"exif": new_exif, "xmp": new_xmp, "tag": lambda _: b"%d" % tag}
        if (content := edits.get(text.subject, bytes)(text.content)) != text.content:
            return _pack(chunk.kind, text.body(content))
    return chunk.whole


def set_orientation(data: bytes, orientation: Orientation) -> bytes:
    """EXIF moves to one `eXIf` chunk ahead of the pixels, the only place where Chromium looks."""
    _, chunks, trailer = _parse(data)
    first, tag = _metadata(chunks).first, orientation.exif
    block = bytes(first.block) if first else b""
    edits = partial(exif.retagged, tag=tag), partial(raw_xmp.retagged, tag=tag)
    parts: list[bytes | memoryview] = [data[:8]]
    placed = False
    for chunk in chunks:
        if not placed and chunk.kind in (b"eXIf", b"fcTL", b"IDAT"):
            parts.append(_pack(b"eXIf", exif.with_orientation(block, tag)))
            placed = True
        text = png_text.read(chunk.kind, chunk.body)
        if chunk.kind != b"eXIf" and not (text and text[:2] == ("exif", block)):
            parts.append(_updated(chunk, tag, *edits))
    return b"".join([*parts, trailer])


def _compressed(rows: Pixels) -> Iterator[bytes]:
    filtered = np.empty((len(rows), rows.shape[1] + 1), np.uint8)
    filtered[:, 0] = _FILTER_UP
    filtered[:, 1:] = rows
    filtered[1:, 1:] -= rows[:-1]
    compressed = zlib.compress(filtered.data)
    return (compressed[at : at + (1 << 20)] for at in range(0, len(compressed), 1 << 20))


def transform_pixels(data: bytes, transform: Orientation) -> bytes:
    """Rotate the samples of every frame, keeping depth, palette and all other chunks."""
    header, chunks, trailer = _parse(data)
    size = transform.size(header.width, header.height)
    new_exif = partial(exif.transformed, transform=transform, size=(header.width, header.height))
    new_xmp = partial(raw_xmp.transformed, transform=transform)
    parts: list[bytes | memoryview] = [data[:8]]
    frame, sequence = header, (number.to_bytes(4) for number in range(1 << 31))
    pending: list[memoryview] = []
    for chunk, following in zip(chunks, [*(c.kind for c in chunks[1:]), b""], strict=True):
        kind, body = chunk.kind, chunk.body
        if kind in (b"IDAT", b"fdAT"):
            pending.append(body if kind == b"IDAT" else body[4:])
            if following != kind:
                samples = transform.apply(frame.samples(b"".join(pending)))
                for piece in _compressed(pack_rows(samples, header.depth)):
                    parts.append(_pack(kind, piece if kind == b"IDAT" else next(sequence) + piece))
                pending = []
        elif kind == b"IHDR":
            parts.append(_pack(kind, struct.pack(">II", *size) + body[8:12] + b"\0"))
        elif kind == b"fcTL":
            width, height, x, y = struct.unpack_from(">4I", body, 4)
            if x + width > header.width or y + height > header.height:
                raise ValueError("a frame lies outside the picture")
            frame = header._replace(width=width, height=height)
            x, y, width, height = transform.box((x, y, width, height), header.width, header.height)
            region = struct.pack(">4I", width, height, x, y)
            parts.append(_pack(kind, next(sequence) + region + body[20:]))
        elif kind == b"pHYs" and transform.quarters % 2:
            parts.append(_pack(kind, bytes(body[4:8]) + body[:4] + body[8:]))
        elif kind != b"iDOT":  # Apple's index into the old pixel data.
            parts.append(_updated(chunk, 1, new_exif, new_xmp))
    return b"".join([*parts, trailer])


def encode(samples: Samples, metadata: Metadata, model: bytes) -> bytes:
    """A new file, with the colour space, date and plain text of the PNG `model`, if there is one.

    Pillow would cut 16-bit colour to 8 bits.
    """
    height, width, channels = samples.shape
    depth = 1 if samples.dtype == np.bool_ else 8 * samples.itemsize
    colour = {1: 0, 2: 4, 3: 2, 4: 6}[channels]
    chunks = [(b"IHDR", struct.pack(">IIBB3x", width, height, depth, colour))]
    for kind, body, _ in _parse(model)[1] if model else []:
        is_text = kind in png_text.KINDS and not png_text.holds_metadata(body)
        if is_text or kind in _INHERITED:
            chunks.append((kind, bytes(body)))
    if metadata.icc_profile:
        chunks.append((b"iCCP", b"ICC profile\0\0" + zlib.compress(metadata.icc_profile)))
    if metadata.dpi:
        across, down = (round(dots / INCH_IN_METRES) for dots in metadata.dpi)
        chunks.append((b"pHYs", struct.pack(">IIB", across, down, 1)))
    if metadata.first:
        chunks.append((b"eXIf", bytes(metadata.first.block)))
    if metadata.xmp:
        chunks.append((b"iTXt", b"XML:com.adobe.xmp" + bytes(5) + metadata.xmp))
    stored = np.ascontiguousarray(samples, samples.dtype.newbyteorder(">")).view(np.uint8)
    chunks += [(b"IDAT", piece) for piece in _compressed(pack_rows(stored, depth))]
    return b"".join([b"\x89PNG\r\n\x1a\n", *starmap(_pack, chunks), _pack(b"IEND", b"")])


CODEC = Codec(
    read,
    single_page(transform_pixels),
    single_page(set_orientation),
    extras,
    pillow_tags(PngImageFile),
)
