"""Corrects a photo file: by its tag where viewers obey one, otherwise by turning its pixels."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from upright.errors import BadOption, CannotCorrect, Signed, UnsupportedFormat
from upright.options import FixOptions, Mode
from upright.photo.containers import container_of, reporting_damage
from upright.photo.decode import Photo, open_photo
from upright.photo.orientation import Orientation
from upright.photo.read_back import reads_back
from upright.photo.source import DEFAULT_LIMITS, Limits
from upright.result import DEGREES, Degrees, Fixed, Method, Result

_LOSSY = frozenset({"JPEG", "AVIF", "HEIF"})


class Corrected(NamedTuple):
    data: bytes
    method: Method
    dropped: tuple[str, ...] = ()


def fix_photo(photo: Photo, result: Result, options: FixOptions, limits: Limits) -> Fixed:
    """Turn each page as `result` advises, or as the option `rotate_clockwise` says."""
    if (chosen := options.rotate_clockwise) is not None:
        turns = _for_each_page(photo, chosen)
        data, method, dropped = correct(photo, turns, options.mode, limits)
        return Fixed(data, method, result, turns[0], dropped)
    advice = [page.rotate_clockwise for page in result.pages or [result]]
    turns = [degrees or 0 for degrees in advice]
    needed = _totals(photo, turns, options.mode, restate=False)
    if needed and photo.has_credentials:
        raise Signed(
            "The photo is signed with Content Credentials, which any change would invalidate. "
            "To turn it all the same, choose the turn with rotate_clockwise."
        )
    if advice == [0] and photo.stored.metadata.is_disputed and not photo.has_credentials:
        needed = _totals(photo, turns, options.mode, restate=True)
    data, method, dropped = _corrected(photo, needed, options.mode, limits)
    return Fixed(data, method, result, turns[0], dropped)


def correct(
    source: bytes | Photo,
    degrees: int | Sequence[int],
    mode: Mode = "lossless",
    limits: Limits = DEFAULT_LIMITS,
) -> Corrected:
    """Make a chosen turn: `degrees` clockwise of the picture as displayed, or of each page.

    Even at 0 degrees, an orientation that some viewers miss is stated so that all obey it, and
    with `mode="pixels"` a tag is worked in.
    """
    if mode not in ("lossless", "pixels"):
        raise BadOption("A mode is lossless or pixels.")
    photo = source if isinstance(source, Photo) else open_photo(source, limits)
    totals = _totals(photo, _for_each_page(photo, degrees), mode, restate=True)
    return _corrected(photo, totals, mode, limits)


def _for_each_page(photo: Photo, degrees: int | Sequence[int]) -> list[Degrees]:
    turns = list(degrees) if isinstance(degrees, Sequence) else [degrees] * photo.page_count
    if len(turns) != photo.page_count:
        raise BadOption(
            f"rotate_clockwise has {len(turns)} turns for {photo.page_count} pages. "
            "Give one turn for all pages, or one for each."
        )
    if any(turn not in DEGREES for turn in turns):
        raise BadOption("A turn is 0, 90, 180 or 270 degrees.")
    return [DEGREES[turn // 90] for turn in turns]


def _totals(
    photo: Photo, turns: Sequence[int], mode: Mode, *, restate: bool
) -> dict[int, Orientation]:
    """For each page that must change, the turn from its stored pixels to the right picture."""
    totals = {}
    for index, degrees in enumerate(turns):
        page = photo.page(index)
        tag, metadata = Orientation.from_exif(page.exif_orientation), page.stored.metadata
        unclear = metadata.is_disputed or metadata.is_missed_by_browsers
        if degrees or (mode == "pixels" and tag.exif != 1) or (restate and unclear):
            totals[index] = tag.then(Orientation.clockwise(degrees))
    return totals


def _corrected(
    photo: Photo, totals: Mapping[int, Orientation], mode: Mode, limits: Limits
) -> Corrected:
    if (data := photo.data) is None:
        raise UnsupportedFormat("A photo file is needed, not a picture in memory. Pass its bytes.")
    if not totals:
        return Corrected(data, "unchanged")
    container = container_of(data)
    if photo.format == "PDF":
        return Corrected(container.rotated(data, totals), "tag")
    if not photo.has_pages:
        photo.check()
    with reporting_damage():
        corrected, method = _rewritten(photo, data, totals, mode, limits)
        if not reads_back(corrected, photo, totals, method, limits):
            remedy = "Try mode=pixels." if mode == "lossless" else "Turn it in an image editor."
            raise CannotCorrect(
                f"The corrected {photo.format} file did not read back as the turned picture, "
                f"so it was discarded. {remedy}"
            )
        dropped = {"valid Content Credentials"} if photo.has_credentials else set()
        if method != "tag" and hasattr(container, "extras"):
            dropped |= container.extras(data) - container.extras(corrected)
    return Corrected(corrected, method, tuple(sorted(dropped)))


def _rewritten(
    photo: Photo, data: bytes, totals: Mapping[int, Orientation], mode: Mode, limits: Limits
) -> tuple[bytes, Method]:
    container = container_of(data)
    total = totals if photo.format == "TIFF" else totals[0]
    if hasattr(container, "retag"):
        if mode == "lossless":
            return container.retag(data, total), "tag"
        if set(totals.values()) == {Orientation()}:  # The stored pixels are right already.
            with suppress(CannotCorrect):
                return container.retag(data, total), "tag"
    limits.check_pixels(photo.width, photo.height, photo.frame_count)
    method: Method = "reencoded" if photo.format in _LOSSY else "lossless"
    return container.turn_pixels(data, total), method
