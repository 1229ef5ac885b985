"""TIFF and BigTIFF. Each page turns on its own, together with its levels and thumbnails."""

import io
from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from PIL import TiffImagePlugin as Tags

from upright.errors import CannotCorrect
from upright.photo.formats import exif, tiff_decode, tiff_pages, xmp
from upright.photo.formats.exif import Directory
from upright.photo.formats.tiff_decode import Picture
from upright.photo.metadata import Metadata
from upright.photo.orientation import Orientation
from upright.photo.source import Limits
from upright.photo.stored import Stored, decoded_once


def read(data: bytes, limits: Limits) -> Stored:
    pages = tiff_pages.pages(data)
    pictures = [picture for page in pages for picture in page]
    limits.check_pages(len(pages), [picture.size for picture in pictures])
    for picture in pictures:
        limits.check_pixels(*tiff_decode.piece(picture))
    readers = [partial(_read_page, page[0]) for page in pages]
    return replace(readers[0](), pages=readers if len(readers) > 1 else ())


def _read_page(directory: Directory) -> Stored:
    picture = Picture(directory)
    iptc = directory.value(Tags.IPTC_NAA_CHUNK) or directory.value(Tags.PHOTOSHOP_CHUNK)
    metadata = Metadata(directory, directory.value(Tags.XMP), iptc)
    decode = decoded_once(picture.decoded)
    return Stored(
        "TIFF",
        *picture.size,
        metadata.tag,
        (lambda factor: ~decode(factor)) if picture.is_negative else decode,
        picture.memory,
        metadata,
        lambda: picture.coded,
    )


def _pictures(data: bytes, pages: Mapping[int, Orientation]) -> list[tuple[Directory, Orientation]]:
    """Every picture of the given pages, with its turn.

    An edit may move a directory, so each comes before the one that points to it.
    """
    found = tiff_pages.pages(data)
    turns = {picture.start: turn for index, turn in pages.items() for picture in found[index]}
    in_order = [picture for family in tiff_pages.chain(Directory(data)) for picture in family]
    return [(p, turns[p.start]) for p in reversed(in_order) if p.start in turns]


def retag(data: bytes, pages: Mapping[int, Orientation]) -> bytes:
    file = io.BytesIO(data)  # One copy of the file, where a bytearray would take two.
    for picture, turn in _pictures(data, pages):
        with file.getbuffer() as block:
            writes = Directory(block, picture.pointer).writes(picture.retagged(turn.exif))
        if packet := picture.span(Tags.XMP):
            writes.append((packet.start, xmp.in_step(picture.value(Tags.XMP), turn.exif)))
        for at, content in writes:
            file.seek(at)
            file.write(content)
    return file.getvalue()


def turn_pixels(data: bytes, pages: Mapping[int, Orientation]) -> bytes:
    """Replace the strips or tiles of the given pages. Every other tag and page stays in place."""
    from upright.photo.formats import tiff_strips

    main = tiff_pages.pages(data)[0][0]
    if tiff_pages.is_raw(main) or tiff_pages.is_preview(main):
        raise CannotCorrect(
            "This file is a camera raw file, or holds only a preview, so its pixels cannot be "
            "turned. Leave out mode=pixels to correct its orientation tag."
        )
    right = {index: turn for index, turn in pages.items() if turn == Orientation()}
    data = retag(data, right)
    others = _pictures(data, {index: pages[index] for index in pages.keys() - right.keys()})
    turning = [(picture, turn) for picture, turn in others if all(picture.size)]
    block = bytearray(data)
    space = tiff_strips.Space(block, [picture for picture, _ in turning])
    for picture, turn in turning:
        samples, photometric = Picture(picture).samples()
        changes = {**tiff_strips.written(picture, turn.apply(samples), photometric, space)}
        old = picture.value(Tags.XMP)
        if (packet := xmp.for_turned_pixels(old, turn)) != old:
            changes[Tags.XMP] = exif.BYTE, packet
        Directory(block, picture.pointer).follow_pixels(turn, picture.size)
        Directory(block, picture.pointer).edit(changes)
    return bytes(block)
