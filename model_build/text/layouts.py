"""Pages that consist mainly of words, in the layouts that people scan and upload."""

from itertools import pairwise

import cv2
import numpy as np

from model_build.text.draft import Draft, Layout
from model_build.text.pen import pick


def prose(draft: Draft) -> None:
    """A heading and one to three columns, often on a part of the page only."""
    rng = draft.rng
    width, height = draft.start(rng.uniform(1.25, 1.55), 0.2)
    margin, columns = width * rng.uniform(0.04, 0.14), pick([1, 1, 1, 2, 3], rng)
    draft.line(draft.pen(25, 45), margin, width - margin, 0.07 * height, 4)
    pen, leading, step = draft.pen(38, 95), rng.uniform(1.15, 1.9), (width - 2 * margin) / columns
    bottom = height * min(0.94, rng.uniform(0.25, 1.4))
    for left in margin + step * np.arange(columns):
        draft.paragraphs(pen, (left, 0.13 * height, left + step - pen.size, bottom), leading)
    if bottom < 0.7 * height and rng.random() < 0.4:
        draft.picture((margin, bottom + 2 * pen.size, width - margin, 0.93 * height))


def letter(draft: Draft) -> None:
    """Written by hand, at times on ruled paper."""
    rng, draft.by_hand = draft.rng, True
    width, height = draft.start(rng.uniform(1.25, 1.55), 0.2)
    pen, leading = draft.pen(22, 50, hand=True), rng.uniform(1.2, 2)
    box = 0.08 * width, 0.08 * height, 0.95 * width, height * rng.uniform(0.4, 0.95)
    draft.paragraphs(pen, box, leading)
    if rng.random() < 0.3:
        for y in np.arange(box[1] + 0.4 * pen.size, height, pen.size * leading):
            draft.frame((0, y, width, y), shade=70)


def table(draft: Draft) -> None:
    """Labels, then columns of figures or words, with or without rules."""
    rng = draft.rng
    width, height = draft.start(rng.uniform(1.25, 1.6), 0.35)
    labels, cells = draft.pen(45, 95), draft.pen(55, 95, figures=pick([0.2, 0.7, 1], rng))
    edges = np.linspace(0.3, 0.94, rng.integers(3, 7)) * width
    step = max(labels.size, cells.size) * rng.uniform(1.3, 2.6)
    rows = np.arange(0.12 * height, height * rng.uniform(0.45, 0.95), step)
    across, down = rng.random(2) < 0.55
    draft.line(draft.pen(25, 50), 0.06 * width, 0.94 * width, 0.06 * height, 5)
    for y in rows:
        draft.line(labels, 0.07 * width, edges[0], y, 3)
        for left, right in pairwise(edges):
            draft.line(cells, left + cells.size / 2, right, y, 1)
        if across:
            draft.frame((0.06 * width, y + step / 2, edges[-1], y + step / 2))
    for x in edges if down else []:
        draft.frame((x, rows[0] - step / 2, x, rows[-1] + step / 2))


def form(draft: Draft) -> None:
    """Short labels among rules, boxes and filled panels, as on forms and screens."""
    rng = draft.rng
    width, height = draft.start(rng.uniform(1.2, 2.1), 0.35)
    pens = draft.pen(50, 100, figures=0.15), draft.pen(35, 80, hand=rng.random() < 0.3, figures=0.3)
    y, columns = 0.06 * height, int(rng.integers(1, 4))
    while y < 0.94 * height:
        pen, step = pick(pens, rng), 0.88 * width / columns
        for left in 0.06 * width + step * np.arange(columns):
            middle, right = left + step * rng.uniform(0.35, 0.8), left + step - pen.size
            draft.line(pen, left, middle, y, int(rng.integers(1, 6)))
            kind, half = rng.integers(5), pen.size * 0.6
            if kind < 3:
                box = middle, y - half if kind else y + half, right, y + half
                draft.frame(box, -1 if kind == 2 else 1, int(rng.integers(60, 256)))
        y += pen.size * rng.uniform(1.4, 4)


def card(draft: Draft) -> None:
    """A mock identity card: a title, a portrait's place and fields, on a wavy ground."""
    rng = draft.rng
    draft.length = draft.length * 2 // 3
    width, height = draft.start(1.586, 1)
    x = np.arange(0, width, 4)
    wave = np.sin(x / rng.uniform(10, 50)) * rng.uniform(4, 30)
    waves = [np.column_stack([x, wave + y]).astype(np.int32) for y in range(0, height, 11)]
    cv2.polylines(draft.marks, waves, False, int(rng.integers(45)), 1, cv2.LINE_AA)
    draft.picture((0.04 * width, 0.24 * height, 0.3 * width, 0.8 * height))
    draft.line(draft.pen(18, 28), 0.05 * width, 0.95 * width, 0.11 * height)
    labels, values = draft.pen(42, 55), draft.pen(26, 36, figures=0.35)
    for y in np.arange(0.24 * height, 0.85 * height, 1.3 * (labels.size + values.size)):
        draft.line(labels, 0.34 * width, 0.96 * width, y, 3)
        draft.line(values, 0.34 * width, 0.96 * width, y + 1.15 * values.size, 3)


def back(draft: Draft) -> None:
    """A few words on the back of a print."""
    rng = draft.rng
    draft.by_hand = rng.random() < 0.75
    width, height = draft.start(rng.uniform(1.2, 1.55), 0.6)
    pen = draft.pen(16, 42, hand=draft.by_hand, figures=0.15)
    left, y = width * rng.uniform(0.05, 0.35), height * rng.uniform(0.1, 0.65)
    for row in range(rng.integers(1, 4)):
        draft.line(pen, left, 0.96 * width, y + 1.6 * row * pen.size, int(rng.integers(3, 6)))


def columns(draft: Draft) -> None:
    """CJK characters running down the page, from the right."""
    rng = draft.rng
    width, height = draft.start(rng.uniform(1.25, 1.55), 0.25)
    pen = draft.pen(35, 75, figures=0)
    for x in np.arange(
        0.88 * width, width * rng.uniform(0.05, 0.5), -pen.size * rng.uniform(1.4, 2)
    ):
        length = height * min(0.84, rng.uniform(0.2, 3))
        draft.put(pen.column(int(length)), x, 0.08 * height)


LAYOUTS: dict[Layout, int] = {
    prose: 5,
    letter: 3,
    table: 2,
    form: 3,
    card: 2,
    back: 4,
    columns: 4,
}
"""How often each is drawn. `columns` is only for square scripts."""
