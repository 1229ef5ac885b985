"""Words in one font, shaped by Pillow's raqm. They come from GTK's and GLib's translations."""

import gettext
import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import TypeVar

import cv2
import numpy as np
from fontTools.ttLib import TTFont  # type: ignore[import-untyped]
from PIL import Image, ImageDraw, ImageFont

from model_build.data.annotations import BadData
from model_build.text.scripts import Script
from upright.arrays import Pixels

Option = TypeVar("Option")

_LOCALES = Path("/usr/share/locale")
_CATALOGUES = "gtk20", "gtk20-properties", "glib20"
_VARIETY = 70
"""The most words that a pen renders. A page repeats them, which makes it quick to draw."""
_CASES: list[Callable[[str], str]] = [str, str, str, str, str.title, str.upper]
_FIGURES = "#,###.##", "##/##/19##", "##.##.20##", "#.##", "##%", "###-####", "####", "##", "$##.##"


@cache
def _messages(language: str) -> list[str]:
    messages: list[str] = []
    for name in _CATALOGUES:
        if (path := _LOCALES / language / "LC_MESSAGES" / f"{name}.mo").exists():
            with path.open("rb") as file:
                messages += vars(gettext.GNUTranslations(file))["_catalog"].values()
    if not messages:
        raise BadData(f"No {language} messages in {_LOCALES}. See docs/text.md.")
    return messages


@cache
def _running_text(language: str, script: Script) -> list[str]:
    """Words, as often as they occur. Long runs of CJK characters are cut into several."""
    text = " ".join(_messages(language)).replace("_", "")
    words = re.findall(r"\S{1,6}" if script.square else r"\S{1,14}", text)
    stray = re.compile(r"[%<>\\=/]" if script.name == "Latin" else r"[%<>\\=/A-Za-z]")
    return [word for word in words if not stray.search(word)]


@cache
def _characters(font: Path) -> frozenset[str]:
    with TTFont(font, fontNumber=0, lazy=True) as opened:
        return frozenset(map(chr, opened.getBestCmap()))


@cache
def _letters(font: Path) -> list[str]:
    return sorted(
        s for s in _characters(font) if unicodedata.category(s)[0] == "L" and ord(s) > 0x2FF
    )


def pick(options: Sequence[Option], rng: np.random.Generator) -> Option:
    return options[int(rng.integers(len(options)))]


class Pen:
    """Gives words as masks of ink, each two `size`s high, with the baseline at 1.35."""

    def __init__(
        self, script: Script, font: Path, size: int, rng: np.random.Generator, figures: float = 0.03
    ) -> None:
        self.size, self._script, self._file, self._rng = size, script, font, rng
        self._font = ImageFont.truetype(font, size, layout_engine=ImageFont.Layout.RAQM)
        self._has_digits = _characters(font).issuperset("0123456789$%/.,-")
        self._figures = figures * self._has_digits
        self._language = pick(script.languages.split() or [""], rng)
        self._case = pick(_CASES if self._language else _CASES[:1], rng)
        self._words: list[Pixels] = []

    def word(self) -> Pixels:
        if len(self._words) == _VARIETY:
            return self._words[self._rng.integers(_VARIETY)]
        self._words.append(self.render(self._text()))
        return self._words[-1]

    def phrase(self, count: int | np.integer) -> Pixels:
        space = np.zeros((2 * self.size, self.size // 4), np.uint8)
        return np.hstack([part for _ in range(count) for part in (space, self.word())][1:])

    def figures(self, pattern: str) -> Pixels:
        """`pattern` with a random digit for each #. A word, if the font has no digits."""
        return self.render(self._filled(pattern)) if self._has_digits else self.word()

    def column(self, length: int) -> Pixels:
        """CJK characters, upright and one above the other, in at most `length` pixels."""
        size, squares = self.size, list[Pixels]()
        while len(squares) < length // size:
            row = self.word()[size * 47 // 100 :][:size]
            if (count := round(row.shape[1] / size)) > 0:
                squares += np.hsplit(np.asarray(cv2.resize(row, (count * size, size))), count)
        return np.concatenate(squares)[: length // size * size]

    def render(self, text: str) -> Pixels:
        mask = Image.new("L", (int(self._font.getlength(text)) + 2, 2 * self.size))
        ImageDraw.Draw(mask).text((1, self.size * 135 // 100), text, 255, self._font, "ls")
        return np.asarray(mask)

    def _filled(self, pattern: str) -> str:
        return re.sub("#", lambda _: str(self._rng.integers(10)), pattern)

    def _text(self) -> str:
        rng = self._rng
        if rng.random() < self._figures:
            return self._filled(pick(_FIGURES, rng))
        if not self._language:
            return "".join(pick(_letters(self._file), rng) for _ in range(rng.integers(2, 8)))
        words = _running_text(self._language, self._script)
        for _ in range(200):
            if _characters(self._file).issuperset(word := self._case(pick(words, rng))):
                return word
        raise BadData(f"The font {self._file} cannot write {self._language}.")
