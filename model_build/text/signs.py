"""Incidental writing in a photo, which says nothing of which way up the photo goes."""

import cv2
import numpy as np

from model_build.text.pen import Pen, pick
from model_build.text.scripts import KNOWN, font_files
from upright.arrays import Pixels
from upright.photo.resample import to_rgb

_LATIN = KNOWN[0]


def with_date_stamp(photo: Pixels, rng: np.random.Generator) -> Pixels:
    """Orange figures in a corner, running any of the four ways."""
    year, month, day = rng.integers((70, 1, 1), (100, 13, 29))
    date = pick(
        [
            f"'{year} {month} {day}",
            f"{day:02}/{month:02}/19{year}",
            f"19{year}.{month}.{day} 14:{day:02}",
        ],
        rng,
    )
    ink = _pen(photo, rng.uniform(0.025, 0.05), rng).render(date)
    return _pasted(photo, ink, (255, int(rng.integers(110, 220)), 40), None, (0.95, 0.95), rng)


def with_sign(photo: Pixels, rng: np.random.Generator) -> Pixels:
    """Two or three words on a board, like a shop's sign or a book's spine, running any way."""
    pen = _pen(photo, rng.uniform(0.025, 0.06), rng)
    ink = np.hstack([np.pad(pen.word(), ((0, 0), (4, 4))) for _ in range(rng.integers(2, 4))])
    light, dark = tuple(rng.integers(190, 256, 3)), tuple(rng.integers(90, size=3))
    colour, board = (light, dark) if rng.random() < 0.5 else (dark, light)
    return _pasted(photo, ink, colour, board, tuple(rng.random(2)), rng)


def _pen(photo: Pixels, share: float, rng: np.random.Generator) -> Pen:
    font = pick(font_files(pick(_LATIN.fonts.split(), rng)), rng)
    return Pen(_LATIN, font, max(8, round(share * max(photo.shape[:2]))), rng)


def _pasted(
    photo: Pixels,
    ink: Pixels,
    colour: tuple[int, ...],
    board: tuple[int, ...] | None,
    place: tuple[float, ...],
    rng: np.random.Generator,
) -> Pixels:
    result = to_rgb(photo).copy()
    rotated = np.rot90(result, int(rng.integers(4)))
    ink = ink[: rotated.shape[0], : rotated.shape[1]]
    top, left = (np.subtract(rotated.shape[:2], ink.shape) * place).astype(int)
    region = rotated[top : top + ink.shape[0], left : left + ink.shape[1]]
    cover = cv2.GaussianBlur(ink, (3, 3), 0.5)[..., None] / 255
    region[:] = cover * colour + (1 - cover) * (region if board is None else board)
    return result
