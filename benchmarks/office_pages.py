"""Upright pages made by other programs than the one that draws the training pages.

Needs `pip install fpdf2`, and Debian's `abcm2ps` and `ghostscript`.
"""

import subprocess
from collections.abc import Callable, Iterator
from functools import cache
from pydoc_data.topics import topics
from typing import Any

import cv2
import numpy as np
import pypdfium2 as pdfium
from fpdf import FPDF
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from upright.arrays import Pixels

Rng = np.random.Generator


@cache
def _vocabulary() -> list[str]:
    return [word for word in " ".join(topics.values()).split() if word.isalpha() and word.isascii()]


def _words(rng: Rng, fewest: int, most: int) -> str:
    chosen = rng.integers(len(_vocabulary()), size=rng.integers(fewest, most + 1))
    return " ".join(_vocabulary()[index] for index in chosen).capitalize()


def _sheet(rng: Rng) -> FPDF:
    """A4 in points, with a heading and at times a page number. The body's font is set."""
    pdf = FPDF("L" if rng.random() < 0.25 else "P", "pt")
    pdf.set_auto_page_break(False)
    pdf.add_page()
    pdf.set_font(rng.choice(["helvetica", "times", "courier"]), size=int(rng.integers(12, 19)))
    pdf.text(50, 50, _words(rng, 3, 6))
    pdf.set_font_size(int(rng.integers(7, 12)))
    if rng.random() < 0.5:
        pdf.text(pdf.w / 2, pdf.h - 25, str(rng.integers(1, 99)))
    return pdf


def _rendered(pdf: bytes, rng: Rng) -> Pixels:
    with pdfium.PdfDocument(pdf) as document:
        return np.array(document[0].render(rng.uniform(100, 220) / 72).to_pil().convert("L"))


def ruled_table(rng: Rng) -> Pixels:
    """Right-aligned figures in ruled cells."""
    pdf = _sheet(rng)
    columns, height = int(rng.integers(4, 11)), pdf.font_size * rng.uniform(1.3, 2.2)
    style, largest = rng.choice([".2f", ",.2f", ",.0f", ".1f"]), 10 ** rng.integers(2, 6)
    width = (pdf.w - 100) / columns
    for row, y in enumerate(np.arange(70, pdf.h * rng.uniform(0.5, 0.92), height)):
        pdf.set_xy(50, y)
        for value in rng.uniform(0, largest, columns):
            text = format(value, style) if row else _words(rng, 1, 1)[:7]
            pdf.cell(width, height, text, border=1, align="R")
    return _rendered(bytes(pdf.output()), rng)


def roster(rng: Rng) -> Pixels:
    """Names run upwards over narrow columns."""
    pdf = _sheet(rng)
    side = pdf.font_size * rng.uniform(1.6, 2.6)
    xs = np.arange(150, pdf.w * rng.uniform(0.65, 0.9), side)
    for x in xs:
        pdf.rect(x, 70, side, 140)
        with pdf.rotation(90, x + 0.7 * side, 205):
            pdf.text(x + 0.7 * side, 205, _words(rng, 2, 4)[:21])
    for row in range(rng.integers(3, 13)):
        pdf.set_xy(50, 210 + row * side)
        pdf.cell(100, side, _words(rng, 1, 2)[:14], border=1)
        for _ in xs:
            pdf.cell(side, side, "x" * (rng.random() < 0.25), border=1, align="C")
    return _rendered(bytes(pdf.output()), rng)


def music(rng: Rng) -> Pixels:
    """A random tune, for one voice or two, engraved by abcm2ps."""
    notes = list("CDEFGABcdefga")

    def bar() -> str:
        pitches = (rng.integers(13) + rng.integers(-2, 3, 8).cumsum()).clip(0, 12)
        rhythm = rng.choice(
            ["#### ####", "#2 ## #2 ##", "#2 #2 #4", "#/#/#/#/ ## z2 #2", "#3 # [##]4"]
        )
        return str(rhythm).replace("#", "{}").format(*(notes[pitch] for pitch in pitches))

    tune = f"%%scale {rng.uniform(0.6, 0.95):.2f}\nX:1\nT:{_words(rng, 2, 4)}\nM:4/4\nL:1/8\n"
    tune += f"K:{rng.choice(['C', 'G', 'D', 'F', 'Eb'])}\n"
    bars = rng.integers(20, 60)
    for voice in range(rng.integers(1, 3)):
        tune += f"V:{voice + 1}\n" + "|".join(bar() for _ in range(bars)) + "|]\n"
    data = tune.encode()
    for command in (["abcm2ps", "-q", "-c", "-O", "-", "-"], ["ps2pdf", "-", "-"]):
        data = subprocess.run(command, input=data, capture_output=True).stdout
    return _rendered(data, rng)


def _figure(rng: Rng, plot: Callable[[Any], object]) -> Pixels:
    """A page with a heading, one Matplotlib chart, and at times a caption and a page number."""
    inches = (11.69, 8.27) if rng.random() < 0.3 else (8.27, 11.69)
    canvas = FigureCanvasAgg(figure := Figure(inches, rng.uniform(100, 170)))
    family = rng.choice(["DejaVu Sans", "DejaVu Serif", "STIXGeneral"])
    figure.text(0.1, 0.94, _words(rng, 3, 6), size=rng.integers(12, 19), family=family)
    if rng.random() < 0.6:
        figure.text(0.1, 0.08, f"Figure 3: {_words(rng, 5, 9)}", size=10, family=family)
        figure.text(0.5, 0.03, str(rng.integers(1, 99)), size=10, family=family)
    bottom = rng.uniform(0.35, 0.55)
    plot(figure.add_axes((0.13, bottom, 0.77, 0.9 - bottom)))
    return _drawn(canvas)


def _drawn(canvas: FigureCanvasAgg) -> Pixels:
    canvas.draw()  # type: ignore[no-untyped-call]
    rgba = np.asarray(canvas.buffer_rgba())  # type: ignore[no-untyped-call]
    return np.asarray(cv2.cvtColor(rgba, cv2.COLOR_RGBA2GRAY))


def chart(rng: Rng) -> Pixels:
    """Bars whose labels run upwards, or in one chart of five downwards."""

    def plot(axes: Any) -> None:
        count = rng.integers(6, 32)
        axes.bar(range(count), rng.uniform(5, 90, count), color=str(rng.uniform(0.1, 0.7)))
        labels = [_words(rng, 1, 4)[:24] for _ in range(count)]
        degrees = 90 if rng.random() < 0.8 else 270
        axes.set_xticks(range(count), labels, rotation=degrees, size=rng.integers(8, 13))
        axes.set_ylabel(_words(rng, 1, 3))

    return _figure(rng, plot)


def cropped_chart(rng: Rng) -> Pixels:
    """As Matplotlib saves it. Long labels fill up to half of it, under a short title."""
    inches = [(6.4, 4.8), (8, 6), (10, 5)][rng.integers(3)]
    canvas = FigureCanvasAgg(figure := Figure(inches, rng.uniform(90, 170), layout="tight"))
    axes, count = figure.add_subplot(title=_words(rng, 2, 5)), int(rng.integers(8, 40))
    axes.bar(range(count), rng.uniform(5, 90, count))
    axes.set_xticks(range(count), [_words(rng, 2, 5)[:30] for _ in range(count)], rotation=90)
    return _drawn(canvas)


def untaught_plot(rng: Rng) -> Pixels:
    """Kinds of plot that training never draws."""
    field = cv2.resize(rng.normal(size=(5, 5)), (24, 24), interpolation=cv2.INTER_CUBIC)
    plots: list[Callable[[Any], object]] = [
        lambda axes: axes.pie(rng.random(7), labels=[_words(rng, 1, 2) for _ in range(7)]),
        lambda axes: axes.clabel(axes.contour(field, colors="k")),
        lambda axes: axes.quiver(*np.gradient(field)),
        lambda axes: axes.barbs(*60 * np.array(np.gradient(field[::2, ::2]))),
        lambda axes: axes.boxplot(rng.standard_t(3, (60, rng.integers(4, 20)))),
        lambda axes: axes.eventplot(rng.random((rng.integers(5, 25), 50)), linelengths=0.6),
        lambda axes: axes.triplot(*rng.random((2, 150)), "o-"),
        lambda axes: axes.imshow(rng.random((30, 40)) < 0.3, cmap="binary"),
        lambda axes: [axes.plot(row + rng.normal(size=300) ** 3 / 25, "k") for row in range(9)],
    ]
    return _figure(rng, plots[rng.integers(len(plots))])


def office_pages(kind: Callable[[Rng], Pixels], count: int, seed: int) -> Iterator[Pixels]:
    return (kind(np.random.default_rng([seed, index])) for index in range(count))


def born_digital(pages: int) -> bytes:
    """A PDF with 50 lines of prose on each page."""
    pdf, rng = FPDF(unit="pt"), np.random.default_rng(0)
    pdf.set_font("times", size=11)
    for _ in range(pages):
        pdf.add_page()
        for line in range(50):
            pdf.text(60, 70 + 14 * line, _words(rng, 12, 14))
    return bytes(pdf.output())
