"""Draws an answer on its photo, for `--annotate` and for the report."""

import io
from functools import cache
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from upright.cli.terminal import percent
from upright.photo.decode import Photo
from upright.publish.encode import on_white
from upright.publish.faces import faces_in_copy
from upright.publish.render import render
from upright.result import Result

ANNOTATION_SIDE, THUMBNAIL_SIDE = 2048, 176
_MARK = b"Annotated by Upright"
_GREEN, _DARK = (60, 235, 130), (15, 20, 25)


def annotation(photo: Photo, result: Result, degrees: int) -> bytes:
    """A JPEG of the photo rotated by `degrees`, with boxes, landmarks and the verdict."""
    picture = _with_boxes(photo, result, degrees, ANNOTATION_SIDE, labelled=True)
    applied = f", turned {degrees}°" if degrees else ""
    caption = f"{result.verdict.replace('_', ' ')} ({percent(result.confidence)}){applied}"
    _label(picture, caption, 0, picture.height, max(13, min(picture.size) // 30), "white", _DARK)
    return _encode(picture, "JPEG", quality=88, comment=_MARK)


def is_annotation(path: Path) -> bool:
    with path.open("rb") as file:
        return _MARK in file.read(64)


def thumbnail(photo: Photo, result: Result, degrees: int) -> bytes:
    picture = _with_boxes(photo, result, degrees, THUMBNAIL_SIDE, labelled=False)
    return _encode(picture, "WEBP", quality=45, method=2)


def _with_boxes(
    photo: Photo, result: Result, degrees: int, side: int, *, labelled: bool
) -> Image.Image:
    picture = on_white(render(photo, side, degrees)).convert("RGB")
    draw, stroke = ImageDraw.Draw(picture), max(2, max(picture.size) // 350)
    for face in reversed(faces_in_copy(result, degrees, picture.size) or []):
        x, y, w, h = face.box.x, face.box.y, face.box.width, face.box.height
        draw.rectangle((x, y, x + w, y + h), outline=_GREEN, width=stroke)
        if labelled and face.landmarks:
            points = [(point.x, point.y) for _, point in face.landmarks]
            _mark(draw, points, max(1, min(w / 30, stroke)))
        if labelled:
            size = max(10, min(w // 5, 8 * stroke))
            _label(picture, percent(face.probability), x, y, size, _DARK, _GREEN)
    return picture


def _mark(draw: ImageDraw.ImageDraw, landmarks: list[tuple[float, float]], radius: float) -> None:
    """A dot on each, and a line through the eyes, which shows the roll."""
    draw.line(landmarks[:2], _GREEN, max(1, round(radius / 2)))
    for point in landmarks:
        draw.circle(point, radius, _GREEN)


def _label(
    picture: Image.Image,
    text: str,
    left: int,
    bottom: int,
    size: int,
    ink: str | tuple[int, int, int],
    paper: tuple[int, int, int],
) -> None:
    """Text on a plate, moved as far as keeps it inside the picture."""
    draw, font, margin = ImageDraw.Draw(picture), _font(size), size // 4
    width, height = round(font.getlength(text)) + 2 * margin, size + 2 * margin
    left, top = max(0, min(left, picture.width - width)), max(0, bottom - height)
    draw.rectangle((left, top, left + width, top + height), fill=paper)
    draw.text((left + margin, top + height / 2), text, ink, font, anchor="lm")


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


def _encode(picture: Image.Image, format: str, **options: object) -> bytes:
    buffer = io.BytesIO()
    picture.save(buffer, format, **options)
    return buffer.getvalue()
