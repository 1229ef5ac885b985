"""TIFF and BigTIFF. Each page rotates on its own, together with its levels and thumbnails."""

import io
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from PIL import TiffImagePlugin as Tags

from upright.errors import CannotCorrect
from upright.photo.formats import exif, raw_xmp, tiff_decode, tiff_pages
from upright.photo.formats.exif import Directory
from upright.photo.formats.tiff_decode import TiffImage
from upright.photo.metadata import Metadata
from upright.photo.orientation import Orientation
from upright.photo.source import Limits
from upright.photo.stored import Codec, StoredImage, decoded_once


def read(data: bytes, limits: Limits) -> StoredImage:
    pages = tiff_pages.pages(data)
    pictures = [picture for page in pages for picture in page]
    limits.check_pages(len(pages), [picture.size for picture in pictures])
    for picture in pictures:
        limits.check_pixels(*tiff_decode.piece(picture))
    readers = [partial(_read_page, page[0]) for page in pages]
    return replace(readers[0](), pages=readers if len(readers) > 1 else ())


def _read_page(directory: Directory) -> StoredImage:
    picture = TiffImage(directory)
    iptc = directory.value(Tags.IPTC_NAA_CHUNK) or directory.value(Tags.PHOTOSHOP_CHUNK)
    profile = directory.value(Tags.ICCPROFILE)
    metadata = Metadata(directory, directory.value(Tags.XMP), iptc, icc_profile=profile)
    load = decoded_once(picture.decoded)
    return StoredImage(
        *picture.size,
        metadata.tag,
        load,
        picture.memory,
        metadata,
        lambda: picture.encoded,
        bytes_per_pixel=(3 if picture.mode == "P" else len(picture.getbands()))
        * -(-picture.depth // 8),
        is_plain=picture.mode in ("L", "RGB", "I;16", "I;16B"),
    )


def _pictures(data: bytes, pages: Mapping[int, Orientation]) -> list[tuple[Directory, Orientation]]:
    """Every picture of the given pages, with its transform.

    An edit may move a directory, so each comes before the one that points to it.
    """
    found = tiff_pages.pages(data)
    transforms = {
        picture.start: transform for index, transform in pages.items() for picture in found[index]
    }
    in_order = [picture for family in tiff_pages.chain(Directory(data)) for picture in family]
    return [(p, transforms[p.start]) for p in reversed(in_order) if p.start in transforms]


def set_orientation(data: bytes, pages: Mapping[int, Orientation]) -> bytes:
    file = io.BytesIO(data)  # One copy of the file, where a bytearray would take two.
    for picture, transform in _pictures(data, pages):
        with file.getbuffer() as block:
            writes = Directory(block, picture.pointer).writes(picture.tag_changes(transform.exif))
        if packet := picture.span(Tags.XMP):
            writes.append((packet.start, raw_xmp.retagged(picture.value(Tags.XMP), transform.exif)))
        for at, content in writes:
            file.seek(at)
            file.write(content)
    return file.getvalue()


def transform_pixels(data: bytes, pages: Mapping[int, Orientation]) -> bytes:
    """Replace the strips or tiles of the given pages. Every other tag and page stays in place."""
    from upright.photo.formats import tiff_strips

    main = tiff_pages.pages(data)[0][0]
    if tiff_pages.is_raw(main) or tiff_pages.is_preview(main):
        raise CannotCorrect(
            "This file is a camera raw file, or holds only a preview, so its pixels cannot be "
            "rotated. Leave out mode=pixels to correct its orientation tag."
        )
    right = {index: transform for index, transform in pages.items() if transform == Orientation()}
    data = set_orientation(data, right)
    others = _pictures(data, {index: pages[index] for index in pages.keys() - right.keys()})
    rotating = [(picture, transform) for picture, transform in others if all(picture.size)]
    block = bytearray(data)
    space = tiff_strips.StripAllocator(block, [picture for picture, _ in rotating])
    for picture, transform in rotating:
        samples, photometric = TiffImage(picture).samples()
        changes = {**tiff_strips.written(picture, transform.apply(samples), photometric, space)}
        old = picture.value(Tags.XMP)
        if (packet := raw_xmp.transformed(old, transform)) != old:
            changes[Tags.XMP] = exif.BYTE, packet
        Directory(block, picture.pointer).follow_pixels(transform, picture.size)
        Directory(block, picture.pointer).edit(changes)
    return bytes(block)


def _tifffile_tags(data: bytes) -> list[int]:
    import tifffile

    with tifffile.TiffFile(io.BytesIO(data)) as file:
        chain: Any = file.pages
        tags = {page.offset: page.aspage().tags.valueof(exif.ORIENTATION, 1) for page in chain}
    return [int(tags[page[0].start]) for page in tiff_pages.pages(data)]


CODEC = Codec(read, transform_pixels, set_orientation, independent_tags=_tifffile_tags)
