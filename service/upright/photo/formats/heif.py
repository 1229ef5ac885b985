"""HEIC and AVIF: one container, two codecs."""

import io
from typing import Any

from PIL import AvifImagePlugin, Image, ImageSequence

from upright.errors import CannotCorrect, UnsupportedFormat
from upright.photo.formats import exif, heif_rotation, xmp
from upright.photo.formats.heif_boxes import Meta, boxes, find_meta
from upright.photo.metadata import Metadata
from upright.photo.orientation import Orientation
from upright.photo.source import Limits
from upright.photo.stored import Stored, decoded_once
from upright.photo.transpose import turn_array, turn_image

_QUALITY = 90
_BYTES_PER_PIXEL = 20


def _is_avif(data: bytes) -> bool:
    brands = data[8 : min(int.from_bytes(data[:4]), 256)]
    return b"avif" in brands or b"avis" in brands


def _is_sequence(data: bytes) -> bool:
    return any(box.kind == b"moov" for box in boxes(data, 0, len(data)))


def _pillow_heif() -> Any:
    try:
        import pillow_heif
    except ImportError:
        raise UnsupportedFormat(
            "Reading HEIC needs Upright's extra 'heic': run pip install '.[heic]' in its source "
            "folder, or pip install pillow-heif. Or convert the photo to JPEG."
        ) from None
    return pillow_heif


def _open(data: bytes, meta: Meta | None) -> Any:
    """The codec's view of the picture, with EXIF hidden, as both codecs stop at damage in it."""
    if meta is None and not _is_sequence(data):
        raise EOFError
    hidden = bytearray(data)
    if meta:
        if any(extent.end > len(data) for extents in meta.extents.values() for extent in extents):
            raise EOFError
        for item in meta.items(b"Exif"):
            meta.types[item].write(hidden, int.from_bytes(b"skip"))
    if _is_avif(data):
        return AvifImagePlugin.AvifImageFile(io.BytesIO(hidden))
    pictures = _pillow_heif().open_heif(io.BytesIO(hidden), remove_stride=False)
    return pictures[pictures.primary_index]


def _decode_heic(picture: Any) -> Image.Image:
    """As displayed: libheif applies the orientation."""
    pixels = picture.data
    return Image.frombytes(picture.mode, picture.size, pixels, "raw", picture.mode, picture.stride)


def _heic_orientation(meta: Meta | None) -> Orientation:
    return heif_rotation.orientation(meta, meta.primary) if meta else Orientation()


def _metadata(meta: Meta | None) -> Metadata:
    if meta is None:
        return Metadata()
    blocks, texts = (
        [meta.data[span] for span in heif_rotation.metadata_spans(meta, kind)]
        for kind in (b"Exif", b"mime")
    )
    packet = next((text for text in texts if b"rdf:RDF" in text), b"")
    return Metadata(exif.directory(blocks[0]) if blocks else None, packet)


def read(data: bytes, limits: Limits) -> Stored:
    meta = find_meta(data)
    picture = _open(data, meta)
    width, height = picture.size
    memory = 3 * len(data) + _BYTES_PER_PIXEL * width * height
    metadata = _metadata(meta)
    if _is_avif(data):
        # With the file's own EXIF hidden, Pillow makes a block from `irot` and `imir`.
        tag = exif.orientation(picture.info.get("exif", b"").removeprefix(exif.PREFIX)) or 1
        return Stored("AVIF", width, height, tag, decoded_once(lambda: picture), memory, metadata)
    turn = _heic_orientation(meta)
    displayed = decoded_once(lambda: _decode_heic(picture))
    return Stored(
        "HEIF",
        *turn.size(width, height),
        turn.exif,
        lambda factor: turn_array(displayed(factor), turn.inverse()),
        memory,
        metadata,
    )


def retag(data: bytes, tag: int) -> bytes:
    meta = find_meta(data)
    if meta is None or _is_sequence(data):
        raise CannotCorrect(
            "This file is an animation, which has no orientation that all viewers obey. "
            "Use mode=pixels to compress it again, turned."
        )
    return heif_rotation.rotated(meta, tag)


def _exif(meta: Meta | None, turn: Orientation, size: tuple[int, int]) -> bytes | None:
    spans = heif_rotation.metadata_spans(meta, b"Exif") if meta else []
    if not (meta and spans and exif.is_readable(block := meta.data[spans[0]])):
        return None
    # Pillow would rewrite a block that has an orientation, and break its maker notes.
    turned = exif.Directory(exif.for_turned_pixels(block, turn, size))
    return exif.PREFIX + turned.edited({exif.ORIENTATION: None})


def _colour_space(data: bytes) -> slice | None:
    """Where the picture's colour primaries and transfer curve are named."""
    meta = find_meta(data)
    for _, box in meta.properties(meta.primary) if meta else []:
        if box.kind == b"colr" and data[box.body : box.end - 7] == b"nclx":
            return slice(box.body + 4, box.body + 8)
    return None


def turn_pixels(data: bytes, turn: Orientation, limits: Limits) -> bytes:
    """Compress the picture again at 8 bits, with its EXIF, XMP and colour space."""
    meta = find_meta(data)
    picture, buffer = _open(data, meta), io.BytesIO()
    options = {
        "quality": _QUALITY,
        "icc_profile": picture.info.get("icc_profile"),
        "xmp": xmp.with_orientation(picture.info.get("xmp") or b"", 1),
    }
    if _is_avif(data):
        limits.check_pixels(picture.width, picture.height, picture.n_frames)
        first, *others = (turn_image(frame, turn) for frame in ImageSequence.Iterator(picture))
        options["duration"] = [frame.info["duration"] for frame in (first, *others)]
        options["exif"] = _exif(meta, turn, first.size)
        first.save(buffer, "AVIF", save_all=True, append_images=others, speed=8, **options)
    else:
        image = turn_image(_decode_heic(picture), _heic_orientation(meta).inverse().then(turn))
        options["exif"] = _exif(meta, turn, image.size)
        options["enc_params"] = {"preset": "fast"}
        _pillow_heif().from_pillow(image).save(buffer, **options)
    encoded = bytearray(buffer.getvalue())
    if (old := _colour_space(data)) and (new := _colour_space(buffer.getvalue())):
        encoded[new] = data[old]
    return bytes(encoded)
