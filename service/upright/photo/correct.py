"""Corrects a photo file: by its tag where viewers obey one, otherwise by turning its pixels."""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from upright.errors import BadOption, CannotCorrect, UnsupportedFormat, UprightError
from upright.options import FixOptions, Mode
from upright.photo.containers import DAMAGE, container_of, damaged
from upright.photo.decode import Photo, open_photo
from upright.photo.orientation import Orientation
from upright.photo.resample import to_grey
from upright.photo.source import DEFAULT_LIMITS, Limits
from upright.photo.transpose import turn_array
from upright.result import DEGREES, Fixed, Method, Result

_LOSSY = frozenset({"JPEG", "AVIF", "HEIF"})
_TOLERANCE = 12
"""Mean difference in grey levels that compressing again, or resampling chroma, may cause."""


class Corrected(NamedTuple):
    data: bytes
    method: Method
    dropped: tuple[str, ...] = ()


def fix_photo(photo: Photo, result: Result, options: FixOptions, limits: Limits) -> Fixed:
    """Turn the photo as `result` advises, or as the option `rotate_clockwise` says."""
    degrees = options.rotate_clockwise
    if degrees is None:
        degrees = result.rotate_clockwise or 0
    data, method, dropped = correct(photo, degrees, options.mode, limits)
    return Fixed(data, method, result, degrees, dropped)


def correct(
    source: bytes | Photo, degrees: int, mode: Mode = "lossless", limits: Limits = DEFAULT_LIMITS
) -> Corrected:
    """Turn the picture, as displayed, `degrees` clockwise.

    With `mode="pixels"` the result needs no tag, so a tag is worked in even at 0 degrees.
    """
    if degrees not in DEGREES or mode not in ("lossless", "pixels"):
        raise BadOption("A turn is 0, 90, 180 or 270 degrees, and a mode is lossless or pixels.")
    photo = source if isinstance(source, Photo) else open_photo(source, limits)
    if (data := photo.data) is None:
        raise UnsupportedFormat("A photo file is needed, not a picture in memory. Pass its bytes.")
    turn = Orientation.clockwise(degrees)
    if degrees == 0 and (mode == "lossless" or photo.exif_orientation == 1):
        return Corrected(data, "unchanged")
    total = Orientation.from_exif(photo.exif_orientation).then(turn)
    try:
        corrected, method = _rewritten(data, photo, total, mode, limits)
    except DAMAGE as error:
        raise damaged(error) from error
    if not _reads_back(
        corrected, photo, turn, total.exif if method == "tag" else 1, method, limits
    ):
        remedy = "Try mode=pixels." if mode == "lossless" else "Turn it in an image editor."
        raise CannotCorrect(
            f"The corrected {photo.format} file did not read back as the turned picture, "
            f"so it was discarded. {remedy}"
        )
    return Corrected(corrected, method)


def _rewritten(
    data: bytes, photo: Photo, total: Orientation, mode: Mode, limits: Limits
) -> tuple[bytes, Method]:
    """The file that shows its stored pixels turned by `total`."""
    container = container_of(data)
    if hasattr(container, "retag"):
        if mode == "lossless":
            return container.retag(data, total.exif), "tag"
        if total.exif == 1:  # The turn only undoes the tag: the stored pixels are right already.
            with suppress(CannotCorrect):
                return container.retag(data, 1), "tag"
    method: Method = "reencoded" if photo.format in _LOSSY else "lossless"
    return container.turn_pixels(data, total, limits), method


def _reads_back(
    data: bytes, before: Photo, turn: Orientation, tag: int, method: Method, limits: Limits
) -> bool:
    # Reduced pixels can be compared only while the stored picture, and so their grid, is the same.
    same_decode = method == "tag" and before.format != "HEIF"
    side = 1 if same_decode else max(before.width, before.height)
    expected = turn_array(before.pixels(side), turn)
    try:
        after = open_photo(data, replace(limits, max_bytes=len(data)))
        actual = after.pixels(side)
    except UprightError:
        return False
    described = (after.format, after.exif_orientation, after.width, after.height)
    if described != (before.format, tag, *turn.size(before.width, before.height)):
        return False
    if same_decode or method == "lossless":
        return np.array_equal(expected, actual)
    difference = cv2.norm(to_grey(expected), to_grey(actual), cv2.NORM_L1)
    return difference <= _TOLERANCE * before.width * before.height
