"""Composes a scan of prints from ordinary photos, and pictures that only resemble such a scan."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import cast

import cv2
import numpy as np

from model_build.data import scans
from model_build.prints.backgrounds import draw_album, draw_bed
from model_build.prints.drawing import Random, fill, flat, noise, paste, shade, write
from model_build.prints.layouts import lay_out
from upright.arrays import Floats, Pixels
from upright.photo.resample import resize, to_grey, to_rgb
from upright.prints.outline import Outline

_SIDE = 512
"""The longer side of a composed scan. All lengths here are in its pixels."""

Supply = Callable[[], Pixels]
"""Gives another RGB picture at each call."""


@dataclass(frozen=True)
class Scan:
    pixels: Pixels
    prints: list[Outline]
    """With their borders, from the lowest to the topmost."""


def compose_scan(photos: Supply, rng: Random) -> Scan:
    if rng.random() < 0.07:
        return _film(photos, rng)
    height = round(_SIDE * rng.choice([0.707, 0.727, 0.773, rng.uniform(0.45, 1)]))
    canvas = draw_bed((height, _SIDE), rng)
    area = Outline(_SIDE / 2, height / 2, _SIDE, height)
    in_album = rng.random() < 0.45
    if in_album:
        page, inner = draw_album(canvas, rng), rng.uniform(0.85, 1)
        area = replace(page, width=inner * page.width, height=inner * page.height)
    places = lay_out(area, rng) if rng.random() > 0.025 else []
    if rng.random() < (0.6 if in_album else 0.1):
        _draw_captions(canvas, places, rng)
    border = rng.choice([0, 0, rng.uniform(0.015, 0.05), rng.uniform(0.04, 0.12)])
    depth = rng.choice([0, rng.uniform(0.05, 0.25), rng.uniform(0.1, 0.6)], p=[0.25, 0.45, 0.3])
    shadow = np.array([depth, rng.uniform(0.4, 0.9 + 3 * depth), *rng.normal(0, 0.3 + depth, 2)])
    mixed, mounted, one_era = rng.random(3) < (0.4, 0.3 * in_album, 0.4)
    era = int(rng.integers(2**31))
    for place in places:
        share = rng.choice([0, rng.uniform(0.015, 0.1)]) if mixed else border
        picture = _aged(photos(), np.random.default_rng(era) if one_era else rng)
        _draw_print(canvas, picture, place, share, shadow, rng)
        if mounted:
            _draw_mounts(canvas, place, np.random.default_rng(era))
    if rng.random() < (0.4 if in_album else 0.05):
        _draw_glare(canvas, rng)
    return Scan(_scanned(canvas, rng), places)


def compose_photo(photos: Supply, rng: Random) -> Pixels:
    """One photo that fills the picture, with or without a border of its own."""
    photo = photos()
    if rng.random() < 0.4:
        photo = _aged(photo, rng)
    if rng.random() < 0.2:
        shares = rng.uniform(0.01, 0.07) * rng.uniform(0.8, 1.2, 4)
        if rng.random() < 0.25:  # The bars of a letterbox.
            shares *= (2, 2, 0, 0)
        photo = scans.add_border(photo, tuple(shares), int(rng.choice([255, 245, 230, 0])))
        photo = scans.skew(photo, rng.normal(0, 0.5))
    return scans.negative(photo, rng) if rng.random() < 0.03 else photo


def compose_page(pages: Supply, photos: Supply, rng: Random) -> Pixels:
    """A page of writing, sometimes with figures in it and sometimes on a bed."""
    page = resize(pages(), 362, _SIDE)
    for _ in range(rng.choice(3, p=[0.6, 0.3, 0.1])):
        x, y, width, height = rng.uniform((110, 90, 70, 50), (250, 420, 200, 140))
        fill(page, Outline(x, y, width + 10, height + 10), np.median(page[::9, ::9], (0, 1)))
        figure = resize(photos(), round(width), round(height))
        paste(page, figure, np.full(figure.shape[:2], 255, np.uint8), Outline(x, y, width, height))
    if rng.random() < 0.25:
        bed, scale = draw_bed(page.shape[:2], rng), rng.uniform(0.6, 0.98)
        place = Outline(181, 256, 362 * scale, _SIDE * scale, rng.normal(0, 3))
        paste(bed, page, np.full(page.shape[:2], 255, np.uint8), place)
        page = bed
    return _scanned(page, rng)


def _aged(photo: Pixels, rng: Random) -> Pixels:
    """A crop, recoloured, and at times so overexposed that its sky is as white as paper."""
    top, bottom, left, right = (rng.uniform(0, 0.2, 4) * len(photo)).astype(int)
    photo = scans.recolour(photo[top : len(photo) - bottom, left : photo.shape[1] - right], rng)
    gain = rng.choice([1, rng.uniform(1, 1.5), rng.uniform(0.4, 1)], p=[0.65, 0.23, 0.12])
    return cast(Pixels, cv2.convertScaleAbs(photo, alpha=gain))


def _draw_print(
    canvas: Pixels, picture: Pixels, place: Outline, border: float, shadow: Floats, rng: Random
) -> None:
    width, height = round(place.width), round(place.height)
    paper = rng.uniform(222, 256) - rng.exponential(12) * np.array([0, 0.3, 1])
    rim = round(border * min(width, height))
    if rim and rng.random() < 0.06:  # A card mount.
        paper, rim = rng.uniform(40, 220) + rng.normal(0, 12, 3), round(1.5 * rim)
    row, column = np.clip((place.y, place.x), 0, np.subtract(canvas.shape[:2], 1)).astype(int)
    if rim and abs(canvas[row, column] - paper).max() < 7:  # A border must show to be learnt.
        shadow = np.array([max(shadow[0], rng.uniform(0.08, 0.2)), *shadow[1:]])
    foot = min(3 * rim, height // 4) if rng.random() < 0.08 else rim  # An instant print.
    sheet = flat((height, width), paper)
    picture = np.ascontiguousarray(np.rot90(picture, int(rng.integers(4))))
    inner = resize(picture, width - 2 * rim, height - rim - foot)
    sheet[rim : height - foot, rim : width - rim] = cv2.min(inner, flat(inner.shape, paper + 8))
    if foot > 5 and rng.random() < 0.3:
        write(sheet, rng.uniform(0, width / 2), height - foot / 4, foot / 40, rng)
    paste(canvas, sheet, _cut_edge(width, height, rim, rng), place, shadow)


def _cut_edge(width: int, height: int, rim: int, rng: Random) -> Pixels:
    """A print's opacity: its edge is straight, deckled, or has rounded corners."""
    alpha = np.full((height, width), 255, np.uint8)
    if rim > 3 and rng.random() < 0.25:
        period = rng.uniform(3, 8)
        for side in (np.rot90(alpha, quarters) for quarters in range(4)):
            teeth = np.arange(side.shape[1]) % period < period / 2
            side[0, teeth], side[1, teeth] = 0, rng.choice([128, 255])
    elif rng.random() < 0.15:
        radius = int(rng.integers(2, 9))
        outside = np.hypot(*np.mgrid[radius:0:-1, radius:0:-1]) > radius + 0.5
        for quarters in range(4):
            np.rot90(alpha, quarters)[:radius, :radius][outside] = 0
    return alpha


def _draw_mounts(canvas: Pixels, place: Outline, rng: Random) -> None:
    """Photo corners, or strips of tape."""
    corners, size = place.corners, rng.uniform(6, 18)
    colour = rng.choice([rng.uniform(0, 60), rng.uniform(170, 250)]) * np.array([1, 0.92, 0.72])
    is_tape = rng.random() < 0.4
    for index, corner in enumerate(corners):
        sides = corners[[index - 1, index - 3]] - corner
        sides /= np.linalg.norm(sides, axis=1, keepdims=True)
        if not is_tape:
            triangle = np.vstack([corner, corner + size * sides]) - 1.5 * sides.sum(0)
            cv2.fillConvexPoly(canvas, triangle.round().astype(int), colour.tolist(), cv2.LINE_AA)
        elif rng.random() < 0.6:
            tape = Outline(corner[0], corner[1], 2.2 * size, 0.7 * size, rng.choice([0, 45, -45]))
            fill(canvas, tape, np.array([225.0, 205, 150]), 0.6)


def _draw_captions(canvas: Pixels, places: list[Outline], rng: Random) -> None:
    """Writing under the prints and elsewhere, some of it on labels."""
    points = [(each.x - each.width / 3, each.y + each.height / 2 + 12) for each in places]
    points += rng.uniform(0, canvas.shape[1::-1], (rng.integers(3), 2)).tolist()
    on_labels = rng.random() < 0.2
    for x, y in points:
        if rng.random() < 0.6:
            if on_labels:
                label = Outline(x + 35, y - 3, rng.uniform(60, 100), rng.uniform(10, 22))
                fill(canvas, label, np.full(3, rng.uniform(220, 255)))
            write(canvas, x, y, rng.uniform(0.25, 0.45 if on_labels else 0.7), rng)


def _draw_glare(canvas: Pixels, rng: Random) -> None:
    """Reflections in a sleeve: broad bands, or thin creases."""
    for _ in range(rng.integers(1, 6)):
        x, y = rng.uniform(0, canvas.shape[1::-1])
        width = rng.choice([rng.uniform(1, 3), rng.uniform(10, 70)])
        streak = Outline(x, y, width, rng.uniform(8, 25) * width, rng.uniform(0, 180))
        opacity = rng.uniform(0.05, 0.3 if width > 5 else 0.6)
        fill(canvas, replace(streak, height=min(streak.height, 700)), np.full(3, 255.0), opacity)


def _film(photos: Supply, rng: Random) -> Scan:
    """Strips of 35 mm film, negative or positive, on a light box or in a dark holder."""
    strips, frames = int(rng.choice([1, 1, 2, 3, 4])), int(rng.integers(2, 7))
    pitch = min(_SIDE * rng.uniform(0.8, 1) / frames, 0.85 * _SIDE / strips)
    tall, spacing = pitch * 35 / 38, pitch * rng.uniform(0.95, 1.15)
    height = min(_SIDE, round(strips * spacing * rng.choice([0.97, rng.uniform(1, 2.5)])))
    canvas, places = draw_bed((height, _SIDE), rng), []
    is_negative, look, perforated = rng.random() < 0.65, rng.integers(2**31), rng.random() < 0.75
    for strip in range(strips):
        film = flat((round(tall), round(frames * pitch)), np.full(3, rng.uniform(0, 18)))
        size = round(pitch * rng.uniform(0.92, 0.96)), round(pitch * 24 / 38)
        top, lefts = (len(film) - size[1]) // 2, (np.arange(frames) + 0.5) * pitch - size[0] / 2
        for left in lefts.astype(int):
            frame = np.rot90(photos(), int(rng.integers(4))).copy()
            film[top : top + size[1], left : left + size[0]] = resize(frame, *size)
        if is_negative:
            film = scans.negative(film, np.random.default_rng(look))
        alpha, hole = np.full(film.shape[:2], 255, np.uint8), max(1, round(tall * 0.08))
        if perforated:
            holes = np.arange(film.shape[1]) % (pitch / 8) < pitch / 19
            alpha[hole : 2 * hole, holes] = alpha[-2 * hole : -hole, holes] = 0
        y, degrees = height / 2 + (strip - (strips - 1) / 2) * spacing, rng.normal(0, 0.5)
        paste(canvas, film, alpha, Outline(_SIDE / 2, y, film.shape[1], len(film), degrees))
        for offset in lefts.astype(int) + (size[0] - film.shape[1]) / 2:
            rise = offset * np.radians(degrees)
            places.append(Outline(_SIDE / 2 + offset, y + rise, *size, degrees))
    return Scan(_scanned(canvas, rng), places)


def _scanned(canvas: Pixels, rng: Random) -> Pixels:
    """The scanner's own marks: dust, uneven light, clipped whites, grain and soft focus."""
    for x, y in rng.uniform(0, canvas.shape[1::-1], (rng.poisson(3), 2)).astype(int).tolist():
        cv2.circle(canvas, (x, y), int(rng.random() < 0.3), [rng.uniform(40, 220)] * 3, cv2.FILLED)
    gain = rng.choice([1, rng.uniform(0.88, 1.06)])
    light = rng.choice([0, 0.01, 0.05], p=[0.45, 0.45, 0.1]) * noise(canvas.shape, (2, 3), rng)
    grain = rng.uniform(0, 0.015) * noise(canvas.shape, (200, 200), rng) * (rng.random() < 0.6)
    shade(canvas, gain + light + grain)
    if rng.random() < 0.3:
        canvas = cast(Pixels, cv2.GaussianBlur(canvas, (0, 0), rng.uniform(0.4, 1)))
    return to_rgb(to_grey(canvas)) if rng.random() < 0.08 else canvas
