"""HEIC and AVIF: one container, two codecs."""

import io
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any

from PIL import AvifImagePlugin, Image, ImageSequence

from upright.arrays import Pixels
from upright.errors import CannotCorrect, UnsupportedFormat
from upright.photo.damage import DAMAGE
from upright.photo.format import AVIF, format_of
from upright.photo.formats import exif, heif_preview, heif_rotation, raw_xmp
from upright.photo.formats.heif_boxes import MetaBox, boxes, find_meta
from upright.photo.metadata import Metadata
from upright.photo.orientation import Orientation
from upright.photo.raster import Raster
from upright.photo.source import Limits
from upright.photo.stored import Codec, EncodedBytes, StoredImage, decoded_once, single_page
from upright.photo.transpose import transpose_array, transpose_image

_QUALITY = 90
_BYTES_PER_PIXEL = 11
"""Of decoding an opaque 8-bit picture with 4:2:0 chroma. Others take up to twice as much."""
_SKIP = int.from_bytes(b"skip")
_PICTURES = (b"hvc1", b"av01", b"grid", b"iden", b"iovl", b"jpeg")
_AUXILIARY = {b"gainmap": "gain map", b"auxid:2": "depth map", b"depth": "depth map"}


def _has_box(data: bytes, kind: bytes) -> bool:
    return any(box.kind == kind for box in boxes(data, 0, len(data)))


def _pillow_heif() -> Any:
    try:
        import pillow_heif
    except ImportError:
        raise UnsupportedFormat(
            "Reading HEIC needs Upright's extra 'heic'. Run pip install '.[heic]' in its source "
            "folder, or pip install pillow-heif. Or convert the photo to JPEG."
        ) from None
    return pillow_heif


def _open(data: bytes, meta: MetaBox | None, item: int | None = None) -> Any:
    """The codec's view of the picture or of another item.

    EXIF is hidden from it, as both codecs stop at damage there.
    """
    if meta is None and not _has_box(data, b"moov"):
        raise EOFError
    patched = bytearray(data)
    if meta:
        if any(extent.end > len(data) for extents in meta.extents.values() for extent in extents):
            raise EOFError
        for hidden in meta.items(b"Exif"):
            meta.types[hidden].write(patched, _SKIP)
        if item is not None:
            meta.promote(patched, item)
    if format_of(data) is AVIF:
        return AvifImagePlugin.AvifImageFile(io.BytesIO(patched))
    pictures = _pillow_heif().open_heif(io.BytesIO(patched), remove_stride=False)
    return pictures[pictures.primary_index]


def _decode_heic(picture: Any) -> Image.Image:
    """As displayed: libheif applies the orientation."""
    pixels = picture.data
    return Image.frombytes(picture.mode, picture.size, pixels, "raw", picture.mode, picture.stride)


def _orientation(picture: Any, meta: MetaBox | None, item: int | None = None) -> Orientation:
    """The transform that `irot` and `imir` state for the picture, or for another item."""
    if isinstance(picture, Image.Image):
        # With the file's own EXIF hidden, Pillow makes a block from them.
        tag = exif.orientation(exif.unprefixed(picture.info.get("exif", b"")))
        return Orientation.from_exif(tag or 1)
    return heif_rotation.orientation(meta, item or meta.primary) if meta else Orientation()


def _is_8_bit_420(meta: MetaBox) -> bool:
    """By the codec's settings for every item."""
    for _, box in (pair for item in meta.associations for pair in meta.properties(item)):
        settings = meta.data[box.body : box.body + 18].ljust(18)
        if box.kind == b"av1C" and settings[2] & 0x4C != 0x0C:
            return False
        if box.kind == b"hvcC" and (settings[16] & 3 > 1 or settings[17] & 7):
            return False
    return True


def _metadata(meta: MetaBox | None) -> Metadata:
    if meta is None:
        return Metadata()
    blocks, texts = ([meta.data[span] for span in meta.spans(kind)] for kind in (b"Exif", b"mime"))
    packet = next((text for text in texts if b"rdf:RDF" in text), b"")
    colours = [box for _, box in meta.properties(meta.primary) if box.kind == b"colr"]
    colour = {meta.data[b.body : b.body + 4]: meta.data[b.body + 4 : b.end] for b in colours}
    return Metadata(
        exif.directory(blocks[0]) if blocks else None,
        packet,
        sets_orientation=False,
        icc_profile=colour.get(b"prof") or colour.get(b"rICC", b""),
        primaries=int.from_bytes(colour.get(b"nclx", b"")[:2]) or None,
    )


def _encoded(meta: MetaBox | None) -> EncodedBytes:
    """The data of every item but the metadata, and the properties that decoding uses."""
    if meta is None:
        return []
    view, tone_maps, parts = memoryview(meta.data), meta.items(b"tmap"), []
    for item in sorted(meta.types.keys() - {*meta.items(b"Exif"), *meta.items(b"mime")}):
        parts += [view[extent.start : extent.end] for extent in meta.extents.get(item, [])]
        rotating = (b"irot", b"imir", b"ispe") if item in tone_maps else (b"irot", b"imir")
        parts += [view[b.start : b.end] for _, b in meta.properties(item) if b.kind not in rotating]
    return parts


def _preview(meta: MetaBox) -> Callable[[int], Pixels | None] | None:
    """`StoredImage.preview`."""
    if (item := heif_preview.find(meta)) is None:
        return None

    def as_stored(item: int) -> Pixels:
        picture = _open(meta.data, meta, item)
        displayed = Raster.of_image(_decode_heic(picture)).reduced(1)
        return transpose_array(displayed, _orientation(picture, meta, item).inverse())

    @cache
    def verified() -> Pixels | None:
        try:
            return heif_preview.verified(meta, item, as_stored)
        except DAMAGE:
            return None

    def preview(long_side: int) -> Pixels | None:
        pixels = verified() if long_side <= max(meta.size(item)) else None
        return pixels if pixels is not None and long_side <= max(pixels.shape[:2]) else None

    return preview


def read(data: bytes, limits: Limits) -> StoredImage:
    """The codec is opened again for decoding, so that a waiting photo holds no copy of the file."""
    meta = find_meta(data)
    picture = _open(data, meta)
    transform, (width, height) = _orientation(picture, meta), picture.size
    plain = meta is not None and picture.mode != "RGBA" and _is_8_bit_420(meta)
    memory = 3 * len(data) + _BYTES_PER_PIXEL * (1 if plain else 2) * width * height
    metadata, encoded = _metadata(meta), partial(_encoded, meta)
    if format_of(data) is AVIF:
        load, count = decoded_once(lambda: _open(data, meta)), picture.n_frames
        still = StoredImage(width, height, transform.exif, load, memory, metadata, encoded)
        return replace(still, frames=lambda: count)
    displayed = decoded_once(lambda: _decode_heic(_open(data, meta)))
    size, undo = transform.size(width, height), transform.inverse()

    return StoredImage(
        *size,
        transform.exif,
        decoded_once(lambda: Raster.of_array(undo.apply(displayed().rows(0, height)))),
        memory,
        metadata,
        encoded,
        _preview(meta) if meta else None,
        shortcut=lambda factor: transpose_array(displayed().reduced(factor), undo),
        is_plain=picture.mode in ("L", "RGB"),
    )


def extras(data: bytes) -> set[str]:
    names = {"motion video"} if _has_box(data, b"mpvd") else set()
    if format_of(data) is not AVIF and _has_box(data, b"moov"):
        names.add("further pictures")
    if (meta := find_meta(data)) is None:
        return names
    tone_maps = meta.items(b"tmap")
    parts = {meta.primary}
    for kind, source, targets in meta.references:
        parts.update(targets if kind == b"dimg" else [source])
        if kind == b"thmb":
            names.add("thumbnail")
        elif kind == b"auxl" and (found := meta.find(source, b"auxC")):
            urn = data[found[1].body : found[1].end]
            known = (name for mark, name in _AUXILIARY.items() if mark in urn)
            names.add(next(known, "portrait matte" if b"matte" in urn else "alpha"))
    if tone_maps:
        names.add("gain map")
    if any(item not in parts for kind in _PICTURES for item in meta.items(kind)):
        names.add("further pictures")
    depth = meta.find(meta.primary, b"pixi")
    if depth and data[depth[1].end - 1] > 8:
        names.add("bits beyond 8")
    return names | _metadata(meta).extras


def set_orientation(data: bytes, orientation: Orientation) -> bytes:
    meta = find_meta(data)
    if meta is None or _has_box(data, b"moov"):
        raise CannotCorrect(
            "This file is an animation, which has no orientation that all viewers obey. "
            "Use mode=pixels to rotate its frames and compress them again."
        )
    return heif_rotation.rotated(meta, orientation)


def _exif(metadata: Metadata, transform: Orientation, size: tuple[int, int]) -> bytes | None:
    if metadata.first is None:
        return None
    # Pillow would rewrite a block that has an orientation, and break its maker notes.
    rotated = exif.transformed(bytes(metadata.first.block), transform, size)
    return exif.PREFIX + exif.edited(rotated, {exif.ORIENTATION: None})


def _colour_space(data: bytes) -> slice | None:
    """Where the picture's colour primaries and transfer curve are named."""
    meta = find_meta(data)
    for _, box in meta.properties(meta.primary) if meta else []:
        if box.kind == b"colr" and data[box.body : box.end - 7] == b"nclx":
            return slice(box.body + 4, box.body + 8)
    return None


def transform_pixels(data: bytes, transform: Orientation) -> bytes:
    """Compress the picture again at 8 bits, with its EXIF, XMP and colour space."""
    meta = find_meta(data)
    picture = _open(data, meta)
    options = {
        "icc_profile": picture.info.get("icc_profile"),
        "xmp": raw_xmp.transformed(picture.info.get("xmp") or b"", transform, alone=True),
    }
    if format_of(data) is AVIF:
        first, *others = (
            transpose_image(frame, transform) for frame in ImageSequence.Iterator(picture)
        )
        options["duration"] = [frame.info["duration"] for frame in (first, *others)]
        options["exif"] = _exif(_metadata(meta), transform, picture.size)
        return encode(first, data, save_all=True, append_images=others, **options)
    from_displayed = _orientation(picture, meta).inverse().then(transform)
    image = transpose_image(_decode_heic(picture), from_displayed)
    options["exif"] = _exif(_metadata(meta), transform, transform.size(*image.size))
    return encode(image, data, **options)


def encode(image: Image.Image, model: bytes, **options: Any) -> bytes:
    """A new file with the codec and the colour space of `model`."""
    buffer = io.BytesIO()
    if format_of(model) is AVIF:
        image.save(buffer, "AVIF", quality=_QUALITY, speed=8, **options)
    else:
        picture = _pillow_heif().from_pillow(image)
        picture.save(buffer, quality=_QUALITY, enc_params={"preset": "fast"}, **options)
    encoded = bytearray(buffer.getvalue())
    if (old := _colour_space(model)) and (new := _colour_space(buffer.getvalue())):
        encoded[new] = model[old]
    return bytes(encoded)


CODEC = Codec(read, single_page(transform_pixels), single_page(set_orientation), extras)
