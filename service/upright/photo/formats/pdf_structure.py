"""What PDFium does not tell of a PDF, read by qpdf: user units, pictures' sizes and signatures."""

import io
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import pikepdf
from pikepdf import Array, Dictionary, Stream

_PICTURE_CACHE = 100 << 20
"""Bytes of decoded pictures that PDFium keeps while it renders the rest of a page."""
_PROGRESSIVE = b"\xff\xc2"
_UNREADABLE = (
    pikepdf.PikepdfError,
    AttributeError,
    LookupError,
    TypeError,
    ValueError,
    RuntimeError,
)


class _EmbeddedPicture(NamedTuple):
    memory: int
    width: int
    height: int


def open_pdf(data: bytes) -> pikepdf.Pdf:
    return pikepdf.open(io.BytesIO(data), inherit_page_attributes=False)


def units_and_pictures(data: bytes, count: int) -> list[tuple[float, tuple[int, int], int]]:
    """For each of `count` pages: its `/UserUnit`, its largest picture, and its pictures' memory.

    Whether a file can be read is for PDFium to say, so damage here only leaves the defaults.
    """
    found: list[tuple[float, tuple[int, int], int]] = [(1.0, (0, 0), 0)] * count
    known: dict[tuple[int, int], set[_EmbeddedPicture]] = {}
    with suppress(*_UNREADABLE), open_pdf(data) as pdf:
        for index, page in zip(range(count), pdf.pages, strict=False):
            with suppress(*_UNREADABLE):
                unit = float(page.obj.get("/UserUnit", 1))
                found[index] = (unit if 0.01 <= unit <= 75_000 else 1, (0, 0), 0)
            with suppress(*_UNREADABLE):
                pictures = _pictures(_resources(page.obj), known)
                for annotation in page.obj.get("/Annots", ()):
                    if isinstance(annotation, Dictionary):
                        pictures = pictures | _pictures(annotation.get("/AP"), known)
                if pictures:
                    most, *others = sorted((p.memory for p in pictures), reverse=True)
                    memory = most + min(sum(others), _PICTURE_CACHE)
                    largest = max(pictures, key=lambda p: p.width * p.height)
                    found[index] = found[index][0], largest[1:], memory
    return found


def _resources(page: Any) -> Any:
    for _ in range(64):  # The parents of a damaged page may run in a circle.
        if "/Resources" in page or "/Parent" not in page:
            break
        page = page.Parent
    return page.get("/Resources")


def _pictures(
    item: Any, known: dict[tuple[int, int], set[_EmbeddedPicture]]
) -> set[_EmbeddedPicture]:
    """The pictures that resources or an appearance can draw, through forms, patterns and masks."""
    if not isinstance(item, Dictionary | Stream):
        return set()
    if item.is_indirect and item.objgen in known:
        return known[item.objgen]
    found = known[item.objgen] = set()  # A form that draws itself meets this empty set.
    if isinstance(item, Stream) and item.get("/Subtype") == "/Image":
        masks = [mask for key in ("/SMask", "/Mask") if isinstance(mask := item.get(key), Stream)]
        with suppress(*_UNREADABLE):  # One broken picture must not hide the others.
            memory = _picture_memory(item) + sum(_picture_memory(m) + 2 * _area(m) for m in masks)
            found.add(_EmbeddedPicture(memory, int(item.Width), int(item.Height)))
    elif isinstance(item, Stream):
        found |= _pictures(item.get("/Resources"), known)
    else:
        for key, value in item.items():
            if key not in ("/Font", "/Properties", "/Parent", "/P"):
                found |= _pictures(value, known)
    return found


def _area(picture: Any) -> int:
    return int(picture.Width) * int(picture.Height)


def _picture_memory(picture: Any) -> int:
    """PDFium holds a small picture whole, and reads a large one row by row if its codec can."""
    filters, pixels = picture.get("/Filter"), _area(picture)
    filters = list(filters) if isinstance(filters, Array) else [filters]
    if "/JPXDecode" in filters:
        return 20 * pixels
    if picture.get("/ImageMask") or picture.get("/BitsPerComponent") == 1:
        return pixels // 2
    channels = 1 if picture.get("/ColorSpace") == "/DeviceGray" else 4
    # libjpeg keeps two bytes for each sample of a progressive JPEG. Another filter would hide that.
    is_progressive = "/DCTDecode" in filters and (
        len(filters) > 1 or _PROGRESSIVE in picture.read_raw_bytes()
    )
    return min(channels * pixels, _PICTURE_CACHE) + 2 * channels * pixels * is_progressive


def is_signed(pdf: pikepdf.Pdf) -> bool:
    """Whether any object holds a signature or Content Credentials, however deeply it is nested."""
    for item in pdf.objects:
        whole = item.stream_dict if isinstance(item, Stream) else item
        if not isinstance(whole, Dictionary | Array):
            continue
        # Searching the object's text first is much quicker than visiting all its parts.
        text = whole.unparse(resolved=True)
        may_sign = b"/ByteRange" in text or b"/Sig" in text or b"/C2PA_Manifest" in text
        if may_sign and any(map(_signs, containers(whole))):
            return True
    return False


def containers(item: Any) -> Iterator[Any]:
    """A dictionary or array, and each one that is written inside it and not merely referred to."""
    yield item
    for value in item.values() if isinstance(item, Dictionary) else item:
        if isinstance(value, Dictionary | Array) and not value.is_indirect:
            yield from containers(value)


def _signs(item: Any) -> bool:
    return isinstance(item, Dictionary) and (
        "/ByteRange" in item
        or (item.get("/FT") == "/Sig" and "/V" in item)
        or item.get("/AFRelationship") == "/C2PA_Manifest"
    )
