"""A photo's pixels as a browser should show them: resized, rotated and in sRGB."""

import math
from dataclasses import replace
from typing import cast

import cv2
from PIL import Image

from upright.arrays import Pixels
from upright.photo.decode import Photo
from upright.photo.orientation import Orientation
from upright.photo.raster import as_image
from upright.photo.resample import halve
from upright.photo.transpose import transpose_image
from upright.publish.colour import to_srgb
from upright.publish.encode import ENCODERS, Encoder


def render(photo: Photo, max_side: int, degrees: int = 0) -> Image.Image:
    """The photo as displayed, rotated clockwise by `degrees`, and at most `max_side` long.

    The image is L, LA, RGB or RGBA, and carries no metadata. It is resized first, so that the
    other steps have fewer pixels to work on.
    """
    stored = Photo(replace(photo.stored, tag=1), photo.file_format)
    size = _fitted_size(stored, max_side)
    samples = stored.samples(max_side)
    if samples.shape[2:] in ((), (3,)):
        image = Image.fromarray(_reduced(samples, *size))
    else:  # Pillow is slower, but weights colours by their alpha, which prevents dark fringes.
        image = as_image(samples, stored.is_cmyk).resize(size, Image.Resampling.HAMMING)
    transform = Orientation.from_exif(photo.exif_orientation).then(Orientation.clockwise(degrees))
    image = to_srgb(image, photo.metadata)
    return image if transform == Orientation() else transpose_image(image, transform)


def preview(photo: Photo, max_side: int) -> bytes:
    """A JPEG of the photo as displayed, for formats that browsers cannot show."""
    return ENCODERS["jpeg"].encode(render(photo, max_side))


def memory_to_render(photo: Photo, max_side: int, encoder: Encoder, meanwhile: int = 0) -> int:
    """An upper estimate, in bytes. `meanwhile` is for other work between decoding and resizing."""
    # A decode is reduced by a power of two, of at most 8, that leaves at least `max_side`.
    decoded = max(math.prod(_fitted_size(photo, 2 * max_side)), photo.width * photo.height // 64)
    may_have_alpha = not photo.stored.is_plain
    held = decoded * (8 if may_have_alpha else 4)
    per_pixel = encoder.bytes_per_pixel + may_have_alpha * encoder.bytes_per_alpha
    output = math.prod(_fitted_size(photo, max_side)) * per_pixel
    return held + max(meanwhile, photo.memory_needed(1) + output)


def _reduced(pixels: Pixels, width: int, height: int) -> Pixels:
    """Low-pass, then interpolate. This is closer to Lanczos than INTER_AREA, in half the time."""
    while any(halves := (pixels.shape[1] >= 2 * width, pixels.shape[0] >= 2 * height)):
        pixels = halve(pixels, across=halves[0], down=halves[1])
    if pixels.shape[:2] == (height, width):
        return pixels
    # A pixel is taken to have a blur of 0.4 of its width. This adds what the larger ones lack.
    ratio = max(pixels.shape[1] / width, pixels.shape[0] / height)
    blurred = cv2.GaussianBlur(pixels, (3, 3), 0.4 * math.sqrt(ratio**2 - 1))
    return cast(Pixels, cv2.resize(blurred, (width, height), interpolation=cv2.INTER_CUBIC))


def _fitted_size(photo: Photo, max_side: int) -> tuple[int, int]:
    scale = min(1, max_side / max(photo.width, photo.height))
    return max(1, round(photo.width * scale)), max(1, round(photo.height * scale))
