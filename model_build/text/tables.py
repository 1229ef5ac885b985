"""Pages set in rows and columns, where alignment must not be taken for a sign of direction."""

import inspect
from itertools import pairwise, product
from typing import Any

import numpy as np

from model_build.text.draft import Draft, ellipse
from model_build.text.pen import Pen, pick
from model_build.text.scripts import KNOWN, font_files

_NUMBERS = (
    "####.## ###.## ##.## #,###.## ##,### #,###,### ###,## #.### ##.# 0.#### ###### #### ### ## # "
    "-##.# $#,### $##.## ##.#% ##% (###) ##:## ##.##.## 20##-##-## ##/## 1## #00 #.00"
)
_MONOSPACED = "DejaVuSansMono* LiberationMono-* FreeMono* NimbusMonoPS-*", "PTM[57]*"
"""For training, and held out."""


def figures(draft: Draft) -> None:
    """A ledger or spreadsheet: numbers aligned left, right or centre, with any kind of ruling."""
    rng = draft.rng
    draft.length = int(rng.uniform(1000, 1900))
    width, height = draft.start(rng.uniform(1.25, 1.5), 0.3)
    pen = draft.pen(65, 150, figures=0)
    if rng.random() < 0.7:
        draft.heading()
    step, padding = pen.size * rng.uniform(1.15, 2.4), pen.size * rng.uniform(0.1, 0.7)
    rows = np.arange(0.1 * height, height * min(0.89, rng.uniform(0.3, 1.4)), step)
    drop = rng.uniform(-0.45, 0.45) * (step - pen.size)
    patterns = [pick(_NUMBERS.split(), rng) for _ in range(pick([1, 1, 2, 4], rng))]
    cells = [
        [
            pen.figures(each[rng.random() < 0.2 and len(each) > 2 :])
            for _ in range(60 // len(patterns))
        ]
        for each in patterns
    ]
    align, filled = pick([1, 1, 1, 0.5, 0], rng), min(1, rng.uniform(0.5, 2))
    edges, slack = [rng.uniform(0.04, 0.12) * width], pen.size * rng.uniform(0, 3.5)
    while True:
        of_words = rng.random() < (0.4 if len(edges) == 1 else 0.04)
        column = [pen.word() for _ in range(15)] if of_words else pick(cells, rng)
        inner = max(cell.shape[1] for cell in column) + slack
        if edges[-1] + inner > 0.95 * width:
            break
        side = pick([0, 0, align], rng) if of_words else align
        x = edges[-1] + padding + side * inner
        draft.label(pen.word()[:, : int(inner)], x, rows[0] + drop, side)
        for y in rows[1:][rng.random(len(rows) - 1) < filled]:
            draft.label(pick(column, rng), x, y + drop, side)
        edges.append(edges[-1] + inner + 2 * padding)
    _rule(draft, edges, np.append(rows, rows[-1] + step) - step / 2, 0.75)


def roster(draft: Draft) -> None:
    """Narrow columns under vertical headings, with ticks or figures in some cells."""
    rng = draft.rng
    width, height = draft.start(rng.uniform(1.25, 1.5), 0.4)
    draft.heading()
    pen, degrees = draft.pen(60, 105), pick([90, 90, 90, -90], rng)
    top, step = height * rng.uniform(0.24, 0.36), pen.size * rng.uniform(1.4, 2.6)
    xs = np.arange(0.26 * width, width * rng.uniform(0.7, 0.95), step)
    ys = np.arange(top, height * rng.uniform(0.45, 0.9), pen.size * rng.uniform(1.4, 2.6))
    for x in xs[:-1]:
        words = pen.phrase(rng.integers(1, 4))[:, : int(top - 0.1 * height)]
        draft.label(words, x + step / 2, top - 4, degrees < 0, degrees)
    filled = rng.uniform(0, 0.7)
    ticks = [pen.figures("#") for _ in range(9)] if rng.random() < 0.4 else []
    corners = pick([3, 4, 12], rng)
    for above, below in pairwise(ys):
        y = (above + below) / 2
        draft.line(pen, 0.07 * width, xs[0], y, 2)
        for x in xs[:-1][rng.random(len(xs) - 1) < filled] + step / 2:
            if ticks:
                draft.label(pick(ticks, rng), x, y)
            else:
                draft.path(ellipse(x, y, pen.size / 3, pen.size / 3, corners), -1)
    _rule(draft, [0.06 * width, *xs], [0.09 * height, *ys], 0.9)


def grid(draft: Draft) -> None:
    """Squared or dotted paper, an answer sheet, a crossword, or a calendar or number puzzle."""
    rng = draft.rng
    width, height = draft.start(rng.uniform(1.25, 1.5), 0.3)
    if rng.random() < 0.6:
        draft.heading()
    style = pick(["squared", "dotted", "bubbles", "crossword", "numbers", "numbers"], rng)
    step = draft.length / (
        rng.uniform(25, 70) if style in ("squared", "dotted") else rng.uniform(10, 32)
    )
    xs = np.arange(0.07 * width, 0.95 * width, step)
    ys = np.arange(0.1 * height, height * rng.uniform(0.6, 0.9), step)
    if style not in ("dotted", "bubbles"):
        _rule(draft, xs, ys, 1)
    small = style == "crossword" or rng.random() < 0.5
    pen = draft.pen(70, 100) if small else draft.pen(*[1.7 * draft.length / step] * 2)
    numbers = [pen.figures("##" if small else "#") for _ in range(30)]
    across, filled = pick([0.25, 0.25, 0.75], rng) if small else 0.5, rng.uniform(0.3, 1)
    for x, y in product(xs[:-1], ys[:-1]) if style != "squared" else ():
        if style == "dotted":
            draft.frame((x, y, x + 2, y + 2), -1)
        elif style == "bubbles":
            draft.path(ellipse(x, y, step / 3, step / 4), -1 if rng.random() < 0.2 else 1, True)
        elif style == "crossword" and rng.random() < 0.25:
            draft.frame((x, y, x + step, y + step), -1)
        elif rng.random() < filled:
            draft.label(pick(numbers, rng), x + across * step, y + step * (0.25 if small else 0.5))


def code(draft: Draft) -> None:
    """A listing of some of Python's own source, or a hexadecimal dump."""
    rng = draft.rng
    width, height = draft.start(rng.uniform(1.25, 1.7), 0.35)
    font = pick(font_files(pick(_MONOSPACED[draft.held_out].split(), rng)), rng)
    pen = Pen(KNOWN[0], font, max(11, round(draft.length / rng.uniform(55, 105))), rng)
    source, numbered = inspect.getsource(inspect).splitlines(), rng.random() < 0.4
    first, dump = rng.integers(len(source) - 200), rng.random() < 0.2
    ys = np.arange(0.05 * height, height * rng.uniform(0.5, 0.95), pen.size * rng.uniform(1.1, 1.6))
    for number, y in enumerate(ys, int(first)):
        text = rng.bytes(16).hex(" ") if dump else source[number]
        draft.label(pen.render(f"{number:4}  " * numbered + text), 0.06 * width, y, 0)


def _rule(draft: Draft, xs: Any, ys: Any, chance: float) -> None:
    """Lines at these edges, in each direction with probability `chance`. Some rows are shaded."""
    rng = draft.rng
    thickness, shade = pick([1, 1, 1, 2], rng), min(255, int(rng.uniform(70, 400)))
    if rng.random() < 0.2:
        tint = int(rng.integers(15, 70))
        for above, below in list(pairwise(ys))[::2]:
            draft.frame((xs[0], above, xs[-1], below), -1, tint)
    for y in ys if rng.random() < chance else [ys[0], ys[-1]]:
        draft.frame((xs[0], y, xs[-1], y), thickness, shade)
    for x in xs if rng.random() < chance else []:
        draft.frame((x, ys[0], x, ys[-1]), thickness, shade)
