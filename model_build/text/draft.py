"""A page while it is being drawn, with a separate mask for each type of ink."""

from collections import defaultdict
from collections.abc import Callable
from enum import Enum, auto
from typing import Any

import cv2
import numpy as np

from model_build.text.pen import Pen, pick
from model_build.text.scripts import Script, font_files
from upright.arrays import Pixels

Box = tuple[float, float, float, float]
"""Left, top, right and bottom, in pixels."""


class Ink(Enum):
    WORDS = auto()
    """Upright writing."""
    SIDEWAYS = auto()
    """Writing that runs up or down the page."""
    NOTATION = auto()
    """Music."""
    MARKS = auto()
    """Everything else: rules, pictures, symbols, and words set diagonally."""


class Draft:
    def __init__(self, script: Script, held_out: bool, rng: np.random.Generator) -> None:
        self.script, self.held_out, self.rng = script, held_out, rng
        self.length = int(rng.uniform(760, 1700))
        self.by_hand = False

    def start(self, aspect: float, wide: float) -> tuple[int, int]:
        """Lay out a sheet, which is wider than tall with probability `wide`."""
        width, height = int(self.length / aspect), self.length
        if self.rng.random() < wide:
            width, height = height, width
        self.masks: dict[Ink, Pixels] = defaultdict(lambda: np.zeros((height, width), np.uint8))
        self.words, self.marks = self.masks[Ink.WORDS], self.masks[Ink.MARKS]
        return width, height

    def pen(self, fewest: float, most: float, *, hand: bool = False, figures: float = 0.03) -> Pen:
        """A random font, of which the sheet's length holds `fewest` to `most` heights."""
        script, rng = self.script, self.rng
        fonts = script.held_out_fonts if self.held_out else script.fonts
        hands = script.held_out_hands if self.held_out else script.hands
        file = pick(font_files(pick((hands if hand and hands else fonts).split(), rng)), rng)
        smallest = 11 if script.name == "Latin" and not hand else 14
        size = max(smallest, round(self.length / rng.uniform(fewest, most)))
        return Pen(script, file, size, rng, figures)

    def put(self, mask: Pixels, x: float, y: float, ink: Ink = Ink.WORDS) -> None:
        left, top = max(0, int(x)), max(0, int(y))
        place = self.masks[ink][top : top + mask.shape[0], left : left + mask.shape[1]]
        np.maximum(place, mask[: place.shape[0], : place.shape[1]], out=place)

    def label(
        self, mask: Pixels, x: float, y: float, align: float = 0.5, degrees: float = 0
    ) -> None:
        """Set words at a point, rotated anticlockwise about it.

        `align` is the share of their length that lies before the point: 1 aligns them right.
        """
        ink = Ink.WORDS if abs(degrees) < 20 else Ink.SIDEWAYS if abs(degrees) > 70 else Ink.MARKS
        height, width = mask.shape
        anchor = np.array([align * width, height / 2])
        if degrees:
            linear = cv2.getRotationMatrix2D((0, 0), degrees, 1)[:, :2].round(6)
            corners = np.array([[0, 0], [width, 0], [0, height], [width, height]]) @ linear.T
            matrix = np.column_stack([linear, -corners.min(0)])
            size = np.ceil(np.ptp(corners, axis=0)).astype(int).tolist()
            mask, anchor = np.asarray(cv2.warpAffine(mask, matrix, size)), matrix @ [*anchor, 1]
        self.put(mask, x - anchor[0], y - anchor[1], ink)

    def heading(self, most: int = 5) -> None:
        """A title above the page's content, and at times a caption and a page number below it."""
        rng, (height, width) = self.rng, self.words.shape
        align = pick([0, 0, 0.5], rng)
        title = self.pen(35, 70).phrase(rng.integers(2, most + 1))
        self.label(title, (0.08 + 0.84 * align) * width, 0.05 * height, align)
        small = self.pen(65, 95)
        if rng.random() < 0.5:
            self.line(small, 0.08 * width, 0.92 * width, 0.93 * height, int(rng.integers(3, 12)))
        if rng.random() < 0.5:
            self.label(small.figures("##"), width / 2, 0.97 * height)

    def path(
        self, points: Any, thickness: int = 1, closed: bool = False, ink: Ink = Ink.MARKS
    ) -> None:
        """Straight lines through x, y points. The polygon is filled if `thickness` is -1."""
        sixteenths = [np.round(16 * np.asarray(points)).astype(np.int32)]
        if thickness < 0:
            cv2.fillPoly(self.masks[ink], sixteenths, 255, cv2.LINE_AA, 4)
        else:
            cv2.polylines(self.masks[ink], sixteenths, closed, 255, thickness, cv2.LINE_AA, 4)

    def line(self, pen: Pen, left: float, right: float, y: float, most: int = 99) -> None:
        """Up to `most` words, from the side where the script starts. `y` is the middle."""
        spaced = self.script.name not in ("Chinese", "Japanese")
        backwards = self.script.name in ("Arabic", "Hebrew")
        used, slope = 0.0, self.rng.normal(0, 0.015) * self.by_hand
        for _ in range(most):
            word = pen.word()
            if used + word.shape[1] > right - left:
                if used:
                    return
                word = word[:, : max(1, int(right - left))]
            x = right - used - word.shape[1] if backwards else left + used
            self.put(word, x, y - pen.size + slope * used)
            used += word.shape[1] - 2 + spaced * pen.size * (0.5 if self.by_hand else 0.3)

    def paragraphs(self, pen: Pen, box: Box, leading: float) -> None:
        left, top, right, bottom = box
        y = top
        while y < bottom:
            last = self.rng.random() < 0.15
            self.line(pen, left, right, y, int(self.rng.integers(1, 8)) if last else 99)
            y += pen.size * leading * (1 + last * self.rng.integers(2))

    def frame(self, box: Box, thickness: int = 1, shade: int = 255) -> None:
        """A rule if the box is flat, and filled if `thickness` is -1."""
        left, top, right, bottom = map(int, box)
        cv2.rectangle(self.marks, (left, top), (right, bottom), shade, thickness)

    def picture(self, box: Box) -> None:
        left, top, right, bottom = map(int, box)
        place = self.marks[top:bottom, left:right]
        blots = self.rng.integers(230, size=self.rng.integers(3, 14, 2), dtype=np.uint8)
        place[:] = cv2.resize(blots, place.shape[::-1], interpolation=cv2.INTER_CUBIC)


Layout = Callable[[Draft], None]


def ellipse(x: float, y: float, across: float, down: float, corners: int = 24) -> Any:
    """Points on an ellipse with these radii. Few corners make a regular polygon."""
    angles = np.linspace(0, 2 * np.pi, corners, endpoint=False)
    return np.column_stack([x + across * np.sin(angles), y - down * np.cos(angles)])
