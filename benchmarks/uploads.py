"""The files that `benchmarks.load` sends, all made from one public-domain portrait."""

import io
import random
import struct
import zlib
from functools import cache
from typing import Any

import cv2
import numpy as np
import pillow_heif
import skimage.data
from PIL import Image

_SAVING: dict[str, dict[str, Any]] = {
    "JPEG": {"quality": 90},
    "PNG": {"compress_level": 1},
    "WEBP": {"method": 0},
    "AVIF": {"speed": 10},
    "HEIF": {"quality": 50, "enc_params": {"preset": "ultrafast"}, "tile_size": 512},
}


def encoded(picture: Image.Image, format: str, **options: Any) -> bytes:
    file, options = io.BytesIO(), _SAVING.get(format, {}) | options
    if format == "HEIF":
        pillow_heif.from_pillow(picture).save(file, **options)
    else:
        picture.save(file, format, **options)
    return file.getvalue()


@cache
def portrait() -> Image.Image:
    return Image.fromarray(skimage.data.astronaut())  # type: ignore[no-untyped-call]


def small_photos() -> list[bytes]:
    """The portrait, and a corner with no face that is left in doubt, at each rotation."""
    pictures = portrait(), portrait().crop((0, 260, 250, 512)).resize((500, 500))
    return [encoded(picture.rotate(90 * step), "JPEG") for step in range(4) for picture in pictures]


@cache
def _twelve_megapixels() -> Image.Image:
    grain = np.random.default_rng(0).integers(-8, 9, (3000, 4000, 1), np.int16)
    pixels = np.asarray(portrait().rotate(180).resize((4000, 3000))) + grain
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


@cache
def phone_photo(format: str) -> bytes:
    """12 MP and upside down, with grain, which gives it about the bytes of a camera's."""
    return encoded(_twelve_megapixels(), format)


def ordinary_files() -> dict[str, bytes]:
    """Large files of every kind that phones, cameras and scanners write, within the limits."""
    picture = _twelve_megapixels()
    formats = ("JPEG", "HEIF", "AVIF", "WEBP", "PNG", "TIFF", "BMP", "PPM")
    deep = np.asarray(picture)[..., ::-1].astype(np.uint16) * 257
    page = picture.resize((2480, 3508), Image.Resampling.NEAREST)
    frames = [portrait().rotate(angle) for angle in range(60)]

    def enlarged(width: int, height: int, format: str, **options: Any) -> bytes:
        return encoded(portrait().resize((width, height), 0), format, **options)

    def several(first: Image.Image, others: list[Image.Image], format: str, **more: Any) -> bytes:
        return encoded(first, format, save_all=True, append_images=others, **more)

    return {
        **{f"12 MP {format}": phone_photo(format) for format in formats},
        "12 MP GIF": encoded(picture.convert("L"), "GIF"),
        "12 MP PNG of 16 bits": cv2.imencode(".png", deep)[1].tobytes(),
        "12 MP TIFF of 16 bits": cv2.imencode(".tif", deep)[1].tobytes(),
        "24 MP JPEG": enlarged(6000, 4000, "JPEG"),
        "48 MP progressive JPEG": enlarged(8000, 6000, "JPEG", progressive=True),
        "48 MP PNG": enlarged(8000, 6000, "PNG"),
        "48 MP WEBP": enlarged(8000, 6000, "WEBP"),
        "200 MP JPEG": enlarged(16320, 12240, "JPEG"),
        "TIFF of 5 A4 pages": several(page, [page] * 4, "TIFF", compression="jpeg"),
        "PDF of 5 A4 pages": several(page, [page] * 4, "PDF", resolution=300),
        "PDF with a 70 MP picture": enlarged(7000, 10000, "PDF", resolution=850),
        "WEBP of 60 frames": several(frames[0], frames[1:], "WEBP"),
    }


def damaged(count: int) -> list[bytes]:
    formats = ("JPEG", "PNG", "WEBP", "TIFF", "GIF", "BMP", "AVIF", "PPM")
    files = [encoded(portrait().resize((160, 160)), format) for format in formats]

    def spoiled(chance: random.Random) -> bytes:
        data = bytearray(chance.choice(files))
        if chance.random() < 0.25:
            del data[chance.randrange(len(data)) :]
        else:
            reach = chance.choice((64, 512, len(data)))
            for _ in range(chance.randint(1, 8)):
                data[chance.randrange(min(reach, len(data)))] = chance.randrange(256)
        return bytes(data)

    return [spoiled(random.Random(number)) for number in range(count)]


def blank_png(side: int) -> bytes:
    def chunk(content: bytes) -> bytes:
        return struct.pack(">I", len(content) - 4) + content + zlib.crc32(content).to_bytes(4)

    packer = zlib.compressobj(1)
    rows = b"".join(packer.compress(bytes(side + 1)) for _ in range(side)) + packer.flush()
    header = b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 0, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(header) + chunk(b"IDAT" + rows) + chunk(b"IEND")
