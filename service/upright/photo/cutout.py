"""Cuts prints out of a scan, each resampled once from the full-size picture."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import cv2
import numpy as np

from upright.arrays import Floats
from upright.errors import BadOption
from upright.photo.damage import reporting_damage
from upright.photo.decode import Photo
from upright.photo.encode import encode, output_format
from upright.photo.format import JPEG, Format
from upright.photo.inherit import inherited_metadata
from upright.photo.orientation import Orientation
from upright.photo.raster import Raster, Samples
from upright.photo.stored import StoredImage

Corners = Sequence[Sequence[float]] | Floats
"""Four x, y points, clockwise in the page as displayed. (0, 0) is the page's top left corner."""

_MAX_BICUBIC_PIXELS = 16_000_000
"""Larger scans (A4 above 400 dpi) resolve more than a print holds, so bilinear loses nothing."""
_TILE = 384
"""A print is resampled in squares of this side, so that a sideways one's source stays cached."""
_MARGIN = 3
"""Pixels around a print that the interpolation may read."""
_TOLERANCE = 0.25
"""Pixels by which corners may miss a simpler shape, and still be taken for it."""


class Cutout(NamedTuple):
    data: bytes
    format: Format
    """It has the media type and the suffixes."""
    width: int
    height: int


def cut_out(photo: Photo, rectangles: Iterable[Corners]) -> Iterator[Cutout]:
    """A file for each rectangle of one page, in the scan's format and with its metadata.

    The first corner becomes the top left, so the order of the corners carries the rotation.
    Four corners that are no rectangle are corrected for perspective.
    """
    with reporting_damage():
        scan = _full_size(photo)
        raster, file_format = scan.load(), output_format(photo, scan)
    for rectangle in rectangles:
        corners = _in_stored_frame(photo, checked_corners(photo, rectangle))
        corners *= np.divide((scan.width, scan.height), (photo.stored.width, photo.stored.height))
        across, down = np.abs(corners[1] - corners[0])
        with reporting_damage():
            samples = _resampled(raster, corners, pads_rgb=file_format is JPEG)
            metadata = inherited_metadata(scan.metadata, is_sideways=down > across)
            data = encode(samples, raster, metadata, file_format, photo)
        height, width = samples.shape[:2]
        del samples  # It would otherwise be held while the next print is resampled.
        yield Cutout(data, file_format, width, height)


def memory_to_cut_out(photo: Photo) -> int:
    """An upper estimate of the bytes that `cut_out` takes beyond `Photo.memory_needed`.

    It allows for one print that fills the scan.
    """
    scan = _full_size(photo)
    pixels, file_format = scan.width * scan.height, output_format(photo, scan)
    if file_format is JPEG and scan.is_plain:
        per_pixel = 5 if scan.is_lossy else 7  # A JPEG's own decode is not counted elsewhere.
    else:  # The print, and up to three copies of it while it is read or encoded.
        per_pixel = 4 * scan.bytes_per_pixel + file_format.encoder_bytes_per_pixel
        per_pixel += 0 if scan.is_plain else 16  # Colours are weighed by alpha in floats.
    finer_rendering = max(0, scan.memory - photo.stored.memory)
    return finer_rendering + per_pixel * pixels + 2 * len(photo.data or b"") * file_format.is_lossy


def _full_size(photo: Photo) -> StoredImage:
    return photo.stored.at_scan_resolution() if photo.stored.at_scan_resolution else photo.stored


def checked_corners(photo: Photo, rectangle: Corners) -> Floats:
    """The corners as a 4 x 2 array. Raises `BadOption` unless they can be a print's outline."""
    corners = np.asarray(rectangle, np.float64)
    size = np.array([photo.width, photo.height])
    if corners.shape != (4, 2) or not np.all(np.abs(corners - size / 2) <= size):
        raise BadOption("A print's outline is four x, y points in or near the scan.")
    sides = np.roll(corners, -1, axis=0) - corners
    following = np.roll(sides, -1, axis=0)
    if np.any(sides[:, 0] * following[:, 1] <= sides[:, 1] * following[:, 0]):
        raise BadOption("A print's four corners must run clockwise, and its sides must not cross.")
    return corners


def _in_stored_frame(photo: Photo, corners: Floats) -> Floats:
    size = float(photo.width), float(photo.height)
    to_stored = Orientation.from_exif(photo.exif_orientation).inverse()
    return np.array([to_stored.box((x, y, 0.0, 0.0), *size)[:2] for x, y in corners])


def _resampled(raster: Raster, corners: Floats, *, pads_rgb: bool) -> Samples:
    """The print as rows x columns x channels, at the scan's own scale and depth.

    With `pads_rgb`, RGB gets a fourth byte. That is Pillow's layout, so it need not copy the print.
    """
    top_side, right, bottom_side, left = np.hypot(*(np.roll(corners, -1, axis=0) - corners).T)
    width, height = max(1, round((top_side + bottom_side) / 2)), max(1, round((left + right) / 2))
    limit = np.array([raster.width, raster.height])
    start = np.clip(np.floor(corners.min(axis=0)).astype(int) - _MARGIN, 0, limit - 1)
    stop = np.clip(np.ceil(corners.max(axis=0)).astype(int) + _MARGIN, start + 1, limit)
    source = np.atleast_3d(raster.rows(start[1], stop[1]))[:, start[0] : stop[0]]
    matrix, is_aligned = _homography(corners - start, width, height)
    if is_aligned:
        interpolation = cv2.INTER_NEAREST
    else:
        interpolation = cv2.INTER_CUBIC if limit.prod() <= _MAX_BICUBIC_PIXELS else cv2.INTER_LINEAR
    warp = partial(_warped, matrix=matrix, size=(width, height), interpolation=interpolation)
    if pads_rgb and source.shape[2] == 3:
        return warp(source, pads_rgb=True)
    if source.dtype == np.bool_:
        return warp(source * np.uint8(255)) > 127
    has_alpha = source.shape[2] % 2 == 0 and not raster.is_cmyk
    blends = has_alpha and not is_aligned and source[..., -1].min() < source[..., -1].max()
    if blends or source.dtype.kind != "u" or source.itemsize > 2:
        return _warped_as_floats(source, warp, blends)
    warped = warp(source.astype(source.dtype.newbyteorder("="), copy=False))
    # Bicubic overshoots, which must not take a 12-bit scan beyond its range.
    is_full_range = source.itemsize == 1 and raster.ceiling >= 255
    return warped if is_full_range else warped.clip(max=source.max(), out=warped)


def _warped_as_floats(source: Samples, warp: Callable[[Samples], Samples], blends: bool) -> Samples:
    """If it `blends`, colours are weighed by alpha, so that transparent ones do not bleed in."""
    coverage = np.maximum(warp(source[..., -1:].astype(np.float32)), 1e-6) if blends else 1
    low, high, channels = np.nanmin(source), np.nanmax(source), []
    for index in range(source.shape[2]):
        values = source[..., index, None].astype(np.float32)
        if is_weighed := blends and index < source.shape[2] - 1:
            values *= source[..., -1:]
        values = warp(values)
        values /= coverage if is_weighed else 1
        values.clip(low, high, out=values)
        values = values if source.dtype.kind == "f" else values.round(out=values)
        channels.append(values.astype(source.dtype))
    return np.concatenate(channels, axis=2)


def _homography(corners: Floats, width: int, height: int) -> tuple[Floats, bool]:
    """The map from the print's pixels to the scan's, and whether it lands on whole pixels."""
    sides = np.roll(corners, -1, axis=0) - corners
    is_aligned = bool(np.abs(sides).min(axis=1).max() <= _TOLERANCE)
    if np.abs(sides[0] + sides[2]).max() <= _TOLERANCE:
        axes = np.column_stack([(sides[0] - sides[2]) / width, (sides[3] - sides[1]) / -height]) / 2
        axes = np.round(axes) if is_aligned else axes
        origin = np.round(corners[0]) if is_aligned else corners[0]
        matrix = np.vstack([np.column_stack([axes, origin]), [0, 0, 1]])
    else:
        target = np.array([[0, 0], [width, 0], [width, height], [0, height]], np.float32)
        matrix, is_aligned = cv2.getPerspectiveTransform(target, corners.astype(np.float32)), False
    # OpenCV counts from the centre of the first pixel, and corners from its edge.
    return _shift(-0.5, -0.5) @ matrix @ _shift(0.5, 0.5), is_aligned


def _shift(x: float, y: float) -> Floats:
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]], np.float64)


def _warped(
    source: Samples,
    matrix: Floats,
    size: tuple[int, int],
    interpolation: int,
    pads_rgb: bool = False,
) -> Samples:
    width, height = size
    warped = np.empty((height, width, source.shape[2] + pads_rgb), source.dtype)
    is_affine = not matrix[2, :2].any()
    warp: Any = cv2.warpAffine if is_affine else cv2.warpPerspective
    # OpenCV would copy a source whose pixels are not in order, and do so for each tile.
    source = source if source.strides[0] > source.strides[1] > 0 else np.ascontiguousarray(source)
    flags = interpolation | cv2.WARP_INVERSE_MAP
    for top, left in product(range(0, height, _TILE), range(0, width, _TILE)):
        tile = warped[top : top + _TILE, left : left + _TILE]
        moved = (matrix @ _shift(left, top))[: 3 - is_affine]
        target = None if pads_rgb else tile
        result = warp(source, moved, tile.shape[1::-1], target, flags, cv2.BORDER_REPLICATE)
        if pads_rgb:
            cv2.cvtColor(result, cv2.COLOR_RGB2RGBA, tile)
    return warped
