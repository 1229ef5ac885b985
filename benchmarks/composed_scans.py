"""Scans with known outlines, for measuring the print finder.

They share no code with the training scans. They are A4 at 200 dpi with prints of the usual
sizes, drawn by Pillow, with a thin shadow at each paper edge, and saved as JPEG.
"""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageFilter, ImageOps

from upright.prints.outline import Outline

_BED = 1654, 2339
_PIXELS_PER_MM = 200 / 25.4
_PRINTS_MM = (127, 89), (102, 76), (89, 89), (90, 60), (130, 90), (100, 70)
_BEDS = (250, 250, 250), (238, 240, 242), (18, 18, 20), (226, 214, 184), (96, 120, 140)
_GAPS_MM = 0, 1, 3, 8, 15


@dataclass(frozen=True)
class ComposedPrint:
    outline: Outline
    quarters: int
    """The clockwise quarter turns that put it right."""
    alone: bytes
    """The same print in a file of its own, lying the same way."""


@dataclass(frozen=True)
class ComposedScan:
    file: bytes
    prints: list[ComposedPrint]
    gap_mm: int


def compose(photos: Sequence[Path], seed: int) -> ComposedScan:
    """Two to six prints in rows, with or without white borders, each lying any way."""
    rng = np.random.default_rng(seed)
    bed, gap_mm = Image.new("RGB", _BED, _BEDS[seed % 5]), _GAPS_MM[seed // 5 % 5]
    gap, bordered = gap_mm * _PIXELS_PER_MM, rng.random() < 0.4
    margin = rng.uniform(0, 60)
    left = top = bottom = margin
    prints: list[ComposedPrint] = []
    for index in rng.choice(len(photos), rng.integers(2, 7), replace=False):
        quarters = int(rng.integers(4))
        sheet = _print_of(photos[index], bordered, rng).rotate(90 * quarters, expand=True)
        skew = rng.uniform(-1, 1) * min(gap_mm, 10)
        width, height = np.ptp(Outline(0, 0, *sheet.size, skew).corners, axis=0)
        if left + width > _BED[0]:
            left, top = margin, bottom + gap
        if top + height <= _BED[1]:
            outline = Outline(left + width / 2, top + height / 2, *sheet.size, skew)
            _lay(bed, sheet, outline)
            prints.append(ComposedPrint(outline, quarters, _jpeg(sheet)))
            left, bottom = left + width + gap, max(bottom, top + height)
    grain = 2 * rng.standard_normal((_BED[1], _BED[0], 1), np.float32)
    scanned = (np.asarray(bed) + grain).clip(0, 255).astype(np.uint8)
    return ComposedScan(_jpeg(Image.fromarray(scanned)), prints, gap_mm)


def _print_of(path: Path, bordered: bool, rng: np.random.Generator) -> Image.Image:
    photo = Image.open(path).convert("RGB")
    long, short = (round(mm * _PIXELS_PER_MM) for mm in _PRINTS_MM[rng.integers(len(_PRINTS_MM))])
    size = (long, short) if photo.width >= photo.height else (short, long)
    border = round(rng.uniform(3, 6) * _PIXELS_PER_MM) if bordered else 0
    inner = ImageOps.fit(photo, (size[0] - 2 * border, size[1] - 2 * border))
    return ImageOps.expand(inner, border, (246, 244, 238))


def _lay(bed: Image.Image, sheet: Image.Image, outline: Outline) -> None:
    left, top = np.floor(outline.corners.min(0)).astype(int) - 8
    size = tuple(np.ceil(np.ptp(outline.corners, axis=0)).astype(int) + 17)
    origin = outline.axes @ ((left, top) - outline.corners[0]) + 4
    matrix = np.column_stack([outline.axes, origin]).ravel().tolist()
    padded = ImageOps.expand(sheet.convert("RGBA"), 4, (0, 0, 0, 0))
    laid = padded.transform(size, Image.Transform.AFFINE, matrix, Image.Resampling.BILINEAR)
    shadow = laid.getchannel("A").filter(ImageFilter.BoxBlur(2)).point(lambda level: level // 4)
    bed.paste((0, 0, 0), (left, top + 1, left + size[0], top + 1 + size[1]), shadow)
    bed.paste(laid, (left, top), laid)


def _jpeg(image: Image.Image) -> bytes:
    file = io.BytesIO()
    image.save(file, "JPEG", quality=88)
    return file.getvalue()
