"""Corrects a photo file: by its tag where viewers obey one, otherwise by rotating its pixels."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from upright.errors import BadOption, CannotCorrect, Signed, UnsupportedFormat
from upright.options import FixOptions, Mode
from upright.photo.damage import reporting_damage
from upright.photo.decode import Photo, open_photo
from upright.photo.format import Format
from upright.photo.orientation import Orientation
from upright.photo.read_back import reads_back
from upright.photo.source import DEFAULT_LIMITS, Limits
from upright.photo.trailers import with_offsets_updated
from upright.result import DEGREES, Fixed, Method, Result

Change = Orientation | int | None
"""What to do to a page as displayed: a transform, degrees clockwise, or None for no verdict."""


class Corrected(NamedTuple):
    data: bytes
    method: Method
    dropped: tuple[str, ...] = ()
    """What the file held and no longer does."""
    notices: tuple[str, ...] = ()
    """Sentences about anything else that the file's owner should know."""


def fix_photo(photo: Photo, result: Result, options: FixOptions, limits: Limits) -> Fixed:
    """Rotate each page as `result` advises, or as the option `rotate_clockwise` says."""
    chosen = options.rotate_clockwise
    advice = [page.rotate_clockwise for page in result.pages or [result]]
    degrees = advice if chosen is None else chosen
    fixed = correct(photo, degrees, options.mode, limits, chosen=chosen is not None)
    first = degrees if isinstance(degrees, int) else degrees[0] or 0
    return Fixed(
        fixed.data, fixed.method, result, DEGREES[first // 90], fixed.dropped, fixed.notices
    )


def correct(
    source: bytes | Photo,
    changes: Change | Sequence[Change],
    mode: Mode = "lossless",
    limits: Limits = DEFAULT_LIMITS,
    *,
    chosen: bool = True,
) -> Corrected:
    """Apply one change to every page, or one to each. `mode="pixels"` also applies any tag.

    Changes that a person has `chosen` are made despite Content Credentials, and even at 0 degrees
    they restate an orientation that some viewers miss. A verdict of 0 only repairs a faulty tag.
    """
    if mode not in ("lossless", "pixels"):
        raise BadOption("A mode is lossless or pixels.")
    photo = source if isinstance(source, Photo) else open_photo(source, limits)
    if photo.data is None or photo.file_format is None:
        raise UnsupportedFormat("A photo file is needed, not a picture in memory. Pass its bytes.")
    transforms = {}
    for index, change in enumerate(_for_each_page(photo, changes)):
        metadata = (page := photo.page(index)).stored.metadata
        if chosen:
            restate = metadata.is_disputed or metadata.is_missed_by_browsers
        else:
            restate = metadata.is_disputed and not (photo.has_pages or photo.has_credentials)
        tag = Orientation.from_exif(page.exif_orientation)
        if (change and (change.exif != 1 or restate)) or (mode == "pixels" and tag.exif != 1):
            transforms[index] = tag.then(change or Orientation())
    if not transforms:
        return Corrected(photo.data, "unchanged")
    if photo.has_credentials and not chosen:
        raise Signed(
            "The photo is signed with Content Credentials, which any change would invalidate. "
            "To rotate it all the same, choose the rotation with rotate_clockwise."
        )
    return _verified(photo, photo.file_format, photo.data, transforms, mode, limits)


def _for_each_page(photo: Photo, changes: Change | Sequence[Change]) -> list[Orientation | None]:
    each = changes if isinstance(changes, Sequence) else [changes] * photo.page_count
    if len(each) != photo.page_count:
        raise BadOption(
            f"rotate_clockwise has {len(each)} rotations for {photo.page_count} pages. "
            "Give one rotation for all pages, or one for each."
        )
    if not all(isinstance(change, Orientation | None) or change in DEGREES for change in each):
        raise BadOption("A rotation is 0, 90, 180 or 270 degrees.")
    return [c if isinstance(c, Orientation | None) else Orientation.clockwise(c) for c in each]


def _verified(
    photo: Photo,
    file_format: Format,
    data: bytes,
    transforms: Mapping[int, Orientation],
    mode: Mode,
    limits: Limits,
) -> Corrected:
    """Write the file and read it back. `transforms` start from each page's stored pixels."""
    codec, corrected = file_format.codec, None
    if codec.rotate_pages:
        corrected, notices = codec.rotate_pages(data, transforms)
        return Corrected(corrected, "tag", notices=notices)
    assert codec.transform_pixels
    if not photo.has_pages:
        photo.check()
    method: Method = "tag"
    with reporting_damage():
        if codec.set_orientation and mode == "lossless":
            corrected = codec.set_orientation(data, transforms)
        elif codec.set_orientation and set(transforms.values()) == {Orientation()}:
            with suppress(CannotCorrect):  # The stored pixels are right, and only the tag is not.
                corrected = codec.set_orientation(data, transforms)
        if corrected is None:
            limits.check_pixels(photo.width, photo.height, photo.frame_count)
            corrected = codec.transform_pixels(data, transforms)
            method = "reencoded" if file_format.is_lossy else "lossless"
        corrected = with_offsets_updated(data, corrected)
        if not reads_back(corrected, photo, transforms, method, limits):
            remedy = "Try mode=pixels." if mode == "lossless" else "Rotate it in an image editor."
            raise CannotCorrect(
                f"The corrected {photo.format} file did not read back as the rotated picture, "
                f"so it was discarded. {remedy}"
            )
        dropped = {"valid Content Credentials"} if photo.has_credentials else set()
        if method != "tag":
            dropped |= codec.extras(data) - codec.extras(corrected)
    return Corrected(corrected, method, tuple(sorted(dropped)))
