"""Scans of sheets with and without writing, drawn with Pillow's own font."""

import io

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from upright.photo.decode import open_photo

LETTER = (
    "Dear Margaret, the parcel arrived on Tuesday with the photographs of the old house by the "
    "river. Father says that the tall man at the gate is his brother, who left for Halifax in 1951."
)
WORDS = LETTER.split()
A4 = 1240, 1760


def page(lines=30, paper=245, ink=20, size=26):
    image = Image.new("L", A4, paper)
    rng = np.random.default_rng(0)
    text = "\n".join(" ".join(np.roll(WORDS, rng.integers(99))[:12]) for _ in range(lines))
    ImageDraw.Draw(image).text((100, 120), text, ink, ImageFont.load_default(size), spacing=14)
    return np.asarray(image)


def leaning(pixels, clockwise_degrees, fill=245):
    image = Image.fromarray(pixels).rotate(-clockwise_degrees, Image.BICUBIC, True, fillcolor=fill)
    return np.asarray(image)


def back(seed, note="", contrast=200, size=24):
    """A JPEG of a sheet's back with a random choice of blemishes, and `note` written on it."""
    rng = np.random.default_rng(seed)
    paper = int(rng.uniform(205, 252))
    image = Image.new("L", A4, paper)
    draw, (width, height) = ImageDraw.Draw(image), A4
    has_holes, has_edge, has_dust, has_fold, shows_through = rng.random(5) < 0.6
    for y in (0.365 * height, 0.635 * height) if has_holes else ():
        draw.circle((70, y), 18, 15 if seed % 2 else 255, 100, 2)
    if has_edge:
        draw.polygon(
            [(0, 0), (rng.uniform(5, 70), 0), (rng.uniform(0, 30), height), (0, height)], 25
        )
        draw.rectangle((0, height - rng.uniform(3, 60), width, height), 60)
    for _ in range(rng.integers(60) * has_dust):
        draw.circle(rng.random(2) * A4, rng.uniform(0.5, 3), int(rng.integers(150)))
    if has_fold:
        draw.line((0, height / 3, width, height / 3 + 9), paper - 25, 2)
    draw.text(rng.uniform(0.04, 0.8, 2) * A4, note, paper - contrast, ImageFont.load_default(size))
    front = Image.fromarray(page(rng.integers(12, 38), 0, 255)[:, ::-1])
    front = np.asarray(front.filter(ImageFilter.GaussianBlur(rng.uniform(1, 2.5))))
    scan = np.asarray(image) - shows_through * rng.uniform(0.03, 0.14) * front
    scan += np.linspace(0, rng.uniform(-10, 0), width)
    scan += rng.uniform(0.5, 6) * rng.standard_normal(scan.shape, np.float32)
    buffer = io.BytesIO()
    Image.fromarray(scan.clip(0, 255).astype(np.uint8)).save(buffer, "JPEG", quality=75)
    return open_photo(buffer.getvalue())
