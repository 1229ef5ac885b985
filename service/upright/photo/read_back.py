"""Proves that a corrected file shows the rotated picture, by our reader and another library's."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

import cv2
import numpy as np

from upright.errors import UprightError
from upright.photo.damage import DAMAGE
from upright.photo.decode import Photo, open_photo
from upright.photo.orientation import Orientation
from upright.photo.quiet import no_warnings
from upright.photo.resample import to_grey
from upright.photo.source import MAX_SIDE, Limits
from upright.photo.stored import EncodedBytes
from upright.photo.transpose import transpose_array
from upright.result import Method

_TOLERANCE = 12
"""Mean difference in grey levels that compressing again may cause."""
_UNREADABLE: tuple[type[Exception], ...] = UprightError, *DAMAGE
_PIECE = 1 << 20


def reads_back(
    data: bytes,
    before: Photo,
    transforms: Mapping[int, Orientation],
    method: Method,
    limits: Limits,
) -> bool:
    """Whether `data` shows the given pages transformed, and no other change."""
    try:
        after = open_photo(data, replace(limits, max_bytes=len(data)))
        if (after.format, after.page_count) != (before.format, before.page_count):
            return False
        for index, (old, new) in enumerate(zip(before.pages(), after.pages(), strict=True)):
            orientation = transforms.get(index, Orientation.from_exif(old.exif_orientation))
            if method == "tag" or index not in transforms:
                same = new.exif_orientation == orientation.exif and _same_stored(old, new)
            else:
                same = new.exif_orientation == 1 and _same_pixels(old, new, orientation, method)
            if not same:
                return False
    except _UNREADABLE:
        return False
    if (seen := _independent_tags(after)) is None:
        return _independent_tags(before) is None
    return all(
        seen[i] == (orientation.exif if method == "tag" else 1)
        for i, orientation in transforms.items()
    )


def _same_stored(before: Photo, after: Photo) -> bool:
    """The same encoded bytes need no decode. They may differ where a tag lies among them."""
    old, new = before.stored, after.stored
    if (old.width, old.height) != (new.width, new.height):
        return False
    if old.encoded and new.encoded and _same_bytes(old.encoded(), new.encoded()):
        return True
    return np.array_equal(old.decode(1), new.decode(1))


def _same_bytes(old: EncodedBytes, new: EncodedBytes) -> bool:
    return list(map(len, old)) == list(map(len, new)) and all(
        bytes(one[at : at + _PIECE]) == bytes(other[at : at + _PIECE])
        for one, other in zip(old, new, strict=True)
        for at in range(0, len(one), _PIECE)
    )


def _same_pixels(old: Photo, new: Photo, orientation: Orientation, method: Method) -> bool:
    transform = Orientation.from_exif(old.exif_orientation).inverse().then(orientation)
    expected, actual = transpose_array(old.pixels(MAX_SIDE), transform), new.pixels(MAX_SIDE)
    if method == "lossless" or expected.shape[:2] != actual.shape[:2]:
        return np.array_equal(expected, actual)
    difference = cv2.norm(to_grey(expected), to_grey(actual), cv2.NORM_L1)
    return difference <= _TOLERANCE * old.width * old.height


def _independent_tags(photo: Photo) -> list[int] | None:
    """Each page's orientation by a parser that is not ours, or None if none can read the file."""
    read = photo.file_format and photo.file_format.codec.independent_tags
    # Neither Pillow nor tifffile says what damaged metadata makes it raise.
    with suppress(Exception), no_warnings():
        return read(photo.data or b"") if read else None
    return None
