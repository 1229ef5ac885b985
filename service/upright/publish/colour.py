"""Converts pixels to sRGB, which browsers assume for a file that names no colour space."""

import io
from functools import cache, lru_cache
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageCms

from upright.photo.metadata import Metadata


class _RgbSpace(NamedTuple):
    """The xy chromaticities of the primaries. White is D65."""

    red: tuple[float, float]
    green: tuple[float, float]
    blue: tuple[float, float]
    gamma: float | None = None
    """None for the transfer function of sRGB."""


_D65 = 0.3127, 0.3290
_SRGB = _RgbSpace((0.64, 0.33), (0.30, 0.60), (0.15, 0.06))
_ADOBE_RGB = _RgbSpace((0.64, 0.33), (0.21, 0.71), (0.15, 0.06), gamma=563 / 256)
_BY_H273_CODE: dict[int | None, _RgbSpace] = {
    9: _RgbSpace((0.708, 0.292), (0.170, 0.797), (0.131, 0.046)),  # BT.2020
    12: _RgbSpace((0.680, 0.320), (0.265, 0.690), (0.150, 0.060)),  # Display P3
}
_LINEAR_WHITE = 65535


def to_srgb(image: Image.Image, metadata: Metadata) -> Image.Image:
    """L, LA, RGB and RGBA keep their mode, and CMYK becomes RGB."""
    if image.has_transparency_data:
        converted = to_srgb(image.convert(Image.getmodebase(image.mode)), metadata)
        converted.putalpha(image.getchannel("A"))
        return converted
    mode = "L" if image.mode == "L" else "RGB"
    if metadata.icc_profile:
        if transform := _transform(metadata.icc_profile, image.mode):
            image = transform.apply(image)
            image.info.clear()  # The transform leaves a profile there, which PNG would save.
    elif image.mode == "RGB":
        space = _ADOBE_RGB if metadata.is_adobe_rgb else _BY_H273_CODE.get(metadata.primaries)
        image = _from_space(image, space) if space else image
    return image if image.mode == mode else image.convert(mode)


@lru_cache(maxsize=8)
def _transform(icc_profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None for a profile that changes no colour visibly, or that a browser would ignore too."""
    try:
        srgb = ImageCms.createProfile("sRGB")
        transform = ImageCms.buildTransform(io.BytesIO(icc_profile), srgb, mode, "RGB")
    except ImageCms.PyCMSError:  # It is damaged, or is for other channels than the picture's.
        return None
    grid = np.indices((16, 16, 16), np.uint8).reshape(3, 64, 64).transpose(1, 2, 0) * np.uint8(17)
    probe = Image.fromarray(grid).convert(mode)
    change = np.asarray(transform.apply(probe), np.int16) - np.asarray(probe.convert("RGB"))
    return transform if np.abs(change).max() > 2 else None


def _from_space(image: Image.Image, space: _RgbSpace) -> Image.Image:
    """Change the primaries in 16-bit linear light, and clip what lies outside sRGB."""
    linear: Any = cv2.LUT(np.asarray(image), _to_linear(space).round().astype(np.uint16))
    matrix = np.linalg.inv(_to_xyz(_SRGB)) @ _to_xyz(space)
    linear = cv2.transform(linear, matrix)
    return Image.fromarray(_from_linear()[linear])


def _to_xyz(space: _RgbSpace) -> NDArray[np.float64]:
    """The 3 x 3 matrix from linear RGB to CIE XYZ that takes (1, 1, 1) to D65."""
    x, y = np.transpose([space.red, space.green, space.blue, _D65])
    columns = np.array([x, y, 1 - x - y]) / y
    return np.asarray(columns[:, :3] * np.linalg.solve(columns[:, :3], columns[:, 3]))


def _to_linear(space: _RgbSpace) -> NDArray[np.float64]:
    """The linear light of each 8-bit value. The piecewise curve is that of IEC 61966-2-1."""
    value = np.arange(256) / 255
    piecewise = np.where(value <= 0.04045, value / 12.92, ((value + 0.055) / 1.055) ** 2.4)
    return _LINEAR_WHITE * (value**space.gamma if space.gamma else piecewise)


@cache
def _from_linear() -> NDArray[Any]:
    """The nearest 8-bit sRGB value to each level of linear light."""
    values = np.interp(np.arange(_LINEAR_WHITE + 1), _to_linear(_SRGB), np.arange(256))
    return values.round().astype(np.uint8)
