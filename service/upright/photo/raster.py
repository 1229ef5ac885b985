"""Decoded pixels of any depth and colour model, brought to 8-bit grey or RGB at a reduced size.

The work goes band by band, so that no conversion holds a second copy of a large picture.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, cast

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from upright.arrays import Pixels
from upright.once import once
from upright.photo.resample import halve

Samples = NDArray[Any]
"""Rows x columns, with an optional last axis of 1 (grey), 2 (with alpha), 3 (RGB) or 4 (RGBA)."""

_BAND_PIXELS = 1 << 19
BAND_MEMORY = 64 * _BAND_PIXELS
"""Bytes that the conversion of one band may take."""

_PLAIN_MODES = frozenset({"1", "L", "LA", "RGB", "RGBA", "CMYK"})


@dataclass(frozen=True)
class Raster:
    width: int
    height: int
    rows: Callable[[int, int], Samples]
    """The samples from one row up to another."""
    ceiling: float = math.inf
    """The value of white, where the file states one."""
    is_cmyk: bool = False
    """The four channels are inks, and not RGBA."""
    image: Image.Image | None = None
    """The same picture in Pillow, if that is precise enough for 8-bit results. It is quicker."""

    @staticmethod
    def of_array(samples: Samples, ceiling: float = math.inf) -> "Raster":
        height, width = samples.shape[:2]
        return Raster(width, height, lambda top, bottom: samples[top:bottom], ceiling)

    @staticmethod
    def of_image(image: Image.Image) -> "Raster":
        rows = partial(_image_rows, image)
        return Raster(*image.size, rows, is_cmyk=image.mode == "CMYK", image=image)

    @staticmethod
    def of_halves(high: Image.Image, low: Callable[[], Image.Image]) -> "Raster":
        """16-bit colour, which Pillow can only hold as one image for each byte."""
        low = cache(low)

        def rows(top: int, bottom: int) -> Samples:
            samples = np.asarray(_band(high, top, bottom), np.uint16) << 8
            samples |= np.asarray(_band(low(), top, bottom))
            return samples

        # The high bytes alone give 8-bit results, unless the file uses only its lowest bits.
        is_cmyk = high.mode == "CMYK"
        enough = is_cmyk or Raster.of_image(high).peak(lambda band: band[..., :3]) >= 64
        return Raster(*high.size, rows, is_cmyk=is_cmyk, image=high if enough else None)

    def reduced(self, factor: int) -> Pixels:
        """Averages of squares of `factor` pixels; as in JPEG, a part of a square counts as one."""
        image = self.image
        if image and image.mode in ("L", "RGB") and "transparency" not in image.info:
            return np.asarray(image.reduce(factor) if factor > 1 else image)
        is_ready = factor == 1 and not image and self.ceiling >= 255
        if is_ready and _is_grey_or_rgb(self.rows(0, 1)):
            return self.rows(0, self.height)
        source, bands = self._coarse, []
        for band in source._bands():
            bands.append(_shrink(_flattened(source.eight_bit(band), self.is_cmyk), factor))
        pixels = bands[0] if len(bands) == 1 else np.concatenate(bands)
        if factor == 1 and band.dtype == np.bool_:
            # Dithering stands for greys, and has not been averaged into them by any reduction.
            return cast(Pixels, cv2.GaussianBlur(pixels, (3, 3), 0))
        return pixels

    @property
    def is_plain(self) -> bool:
        """Whether it is grey or RGB, without alpha, and has more than one bit."""
        row = np.atleast_3d(self._coarse.rows(0, 1))
        return row.shape[2] in (1, 3) and row.dtype != np.bool_

    def reduced_channels(self, factor: int) -> Pixels:
        """As `reduced`, but alpha and inks are kept, and a 1-bit picture is not smoothed."""
        source, bands = self._coarse, []
        for band in map(source.eight_bit, source._bands()):
            image = as_image(band, self.is_cmyk)  # Pillow weighs colours by their alpha.
            bands.append(np.asarray(image.reduce(factor)))
        return np.concatenate(bands)

    @property
    def _coarse(self) -> "Raster":
        """The quickest source that is precise enough for 8-bit results."""
        return Raster.of_image(self.image) if self.image else self

    def _bands(self) -> Iterator[Samples]:
        step = max(1, _BAND_PIXELS // (8 * self.width)) * 8
        for top in range(0, self.height, step):
            band = self.rows(top, min(top + step, self.height))
            band = np.nan_to_num(band, posinf=0, neginf=0) if band.dtype.kind == "f" else band
            yield band if band.ndim == 3 else band[..., None]

    def eight_bit(self, band: Samples) -> Pixels:
        if band.dtype == np.bool_:
            return band.astype(np.uint8) * np.uint8(255)
        if band.dtype == np.uint8 and self.ceiling >= 255:
            return band
        black, white = self._levels
        with np.errstate(over="ignore", invalid="ignore"):
            scaled = (band.astype(np.float32) - black) * (255 / (white - black)) + 0.5
            return cast(Pixels, scaled.clip(0, 255, out=scaled).astype(np.uint8))

    @property
    def white(self) -> float:
        return float(self._levels[1][0])

    @once
    def _levels(self) -> tuple[Samples, Samples]:
        """Black and white for each channel, found from the values: many 16-bit files use less."""
        sample = np.atleast_3d(self.rows(0, 1))
        colours, fractions = 3 if sample.shape[2] >= 3 else 1, sample.dtype.kind == "f"
        low = 0.0
        if sample.dtype.kind != "u":
            low = min(low, -self.peak(lambda band: -band[..., :colours].astype(np.float64)))
        tops = [self.peak(lambda band: band[..., :colours])] * colours
        if sample.shape[2] > colours:
            tops.append(max(float(band[..., colours].max()) for band in self._bands()))
        white = [min(self.ceiling, _full_scale(top, fractions)) for top in tops]
        return np.array([low] * colours + [0], np.float32)[: len(tops)], np.array(white, np.float32)

    def peak(self, values: Callable[[Samples], Samples]) -> float:
        """The highest value that a fiftieth of the rows and of the columns reach.

        So hot pixels and lines do not set it, and it is the same at every rotation of the picture.
        """
        rows, columns = [], np.full(self.width, -np.inf)
        for band in map(values, self._bands()):
            rows.append(band.reshape(len(band), -1).max(axis=1))
            columns = np.maximum(columns, band.max(axis=0).max(axis=1))
        lines = np.sort(np.concatenate(rows)), np.sort(columns)
        return min(float(line[-1 - (len(line) + 42) // 50]) for line in lines)


def _is_grey_or_rgb(samples: Samples) -> bool:
    return samples.dtype == np.uint8 and samples.shape[2:] in ((), (3,))


def _full_scale(top: float, fractions: bool) -> float:
    if fractions and top < 8:
        return max(top, 1.0)
    return next((2**bits - 1 for bits in (8, 10, 12, 14, 16) if top < 2**bits), top)


def _band(image: Image.Image, top: int, bottom: int) -> Image.Image:
    whole = (top, bottom) == (0, image.height)
    return image if whole else image.crop((0, top, image.width, bottom))


def _image_rows(image: Image.Image, top: int, bottom: int) -> Samples:
    band = _band(image, top, bottom)
    if band.mode.startswith(("I", "F")):
        return np.asarray(band)
    if band.has_transparency_data and band.mode not in ("LA", "RGBA"):
        band = band.convert("LA" if band.mode in ("1", "L", "La") else "RGBA")
    return np.asarray(band if band.mode in _PLAIN_MODES else band.convert("RGB"))


def as_image(samples: Samples, is_cmyk: bool = False) -> Image.Image:
    if is_cmyk:
        return Image.frombytes("CMYK", samples.shape[1::-1], np.ascontiguousarray(samples).data)
    return Image.fromarray(samples[..., 0] if samples.shape[2:] == (1,) else samples)


def _flattened(band: Pixels, is_cmyk: bool) -> Pixels:
    """The band as grey, without a channel axis, or as RGB. What is transparent becomes white."""
    if is_cmyk:
        return np.asarray(as_image(band, is_cmyk).convert("RGB"))
    channels = band.shape[2]
    if channels % 2:
        return band if channels == 3 else band[..., 0]
    layer = Image.fromarray(band)
    page = Image.new("RGB" if channels == 4 else "L", layer.size, "white")
    page.paste(layer, mask=layer)
    return np.asarray(page)


def _shrink(band: Pixels, factor: int) -> Pixels:
    below, beside = -band.shape[0] % factor, -band.shape[1] % factor
    if below or beside:
        band = cast(Pixels, cv2.copyMakeBorder(band, 0, below, 0, beside, cv2.BORDER_REPLICATE))
    for _ in range(factor.bit_length() - 1):  # OpenCV vectorises only the factor 2.
        band = halve(band)
    return band
