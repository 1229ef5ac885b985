"""Sheet music. A note looks much the same upside down, so the network must not trust it."""

from functools import cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from model_build.text.draft import Draft, Ink, ellipse
from model_build.text.pen import pick
from model_build.text.scripts import font_files
from upright.arrays import Floats, Pixels

_CLEFS = "\U0001d11e\U0001d11e\U0001d122\U0001d121"
_ACCIDENTALS = "\u266d\u266e\u266f"
_RESTS_AND_NOTES = "\U0001d13d\U0001d13e\U0001d13f\U0001d15d\U0001d160\U0001d161"


def score(draft: Draft) -> None:
    """Staves of notes, chords, beams, slurs and rests, at times with lyrics."""
    rng = draft.rng
    draft.length = int(rng.uniform(1000, 1900))
    width, height = draft.start(rng.uniform(1.25, 1.5), 0.15)
    if rng.random() < 0.7:
        draft.heading(3)
    gap = draft.length / rng.uniform(110, 240)
    lyrics = draft.pen(65, 95) if rng.random() < 0.3 else None
    engraver = _Engraver(draft, gap)
    pitch = gap * (rng.uniform(8.5, 14) + 3 * bool(lyrics))
    for top in np.arange(0.11 * height, height * min(0.87, rng.uniform(0.4, 1.6)), pitch):
        engraver.staff(0.06 * width, 0.94 * width, top)
        if lyrics:
            draft.line(lyrics, 0.12 * width, 0.94 * width, top + 8 * gap)


class _Engraver:
    """Draws staves in one random style. `gap` is the distance between their lines, in pixels."""

    def __init__(self, draft: Draft, gap: float) -> None:
        self._draft, self._gap, self._rng = draft, gap, draft.rng
        rng = draft.rng
        self._spacing, self._slant = gap * rng.uniform(1.8, 4.5), pick([0, 0.3, 0.4], rng)
        self._chords, self._symbols, self._slurs, self._hollow = rng.uniform(-0.3, 0.45, 4)
        self._stems = pick([0, 0, 0, -1, 1], rng)
        """Up (-1), down (1), or by the pitch."""
        self._beamed, self._longest = rng.uniform(0.1, 1.1), pick([2, 4, 4, 6], rng)

    def staff(self, left: float, right: float, top: float) -> None:
        rng, gap = self._rng, self._gap
        for line in range(5):
            y = round(top + line * gap)
            self._draft.masks[Ink.NOTATION][y : y + 1 + (gap > 11), int(left) : int(right)] = 230
        self._symbol(pick(_CLEFS, rng), left, top)
        x = left + 5 * gap
        while x < right - 2 * self._spacing:
            count = int(rng.integers(2, self._longest + 1)) if rng.random() < self._beamed else 1
            xs = x + self._spacing * np.arange(count)
            if rng.random() < self._symbols:
                xs = xs[:1]
                self._symbol(pick(_RESTS_AND_NOTES, rng), x - gap, top)
            else:
                self._notes(xs[xs < right - gap], top)
            x = xs[-1] + self._spacing * rng.uniform(1, 1.3)
            if rng.random() < 0.3 and x < right:
                self._path([(x, top), (x, top + 4 * gap)])
                x += 2 * gap

    def _notes(self, xs: Floats, top: float) -> None:
        """One note or chord at each x. Several are joined by a beam."""
        rng, gap = self._rng, self._gap
        ys = top + gap / 2 * (rng.integers(-1, 10) + rng.integers(-2, 3, len(xs)).cumsum())
        way = self._stems or (1 if ys.mean() < top + 2 * gap else -1)
        ends = np.linspace(ys[0], (ys[0] + ys[-1]) / 2, len(xs))
        ends += way * (3 * gap + (way * (ys - ends)).max())
        stems = xs - way * 0.58 * gap
        for x, y, stem, end in zip(xs, ys, stems, ends, strict=True):
            hollow = len(xs) == 1 and rng.random() < self._hollow
            for note in range(rng.integers(2, 4) if rng.random() < self._chords else 1):
                head = ellipse(x, y + way * note * gap, 0.62 * gap, 0.45 * gap, 12)
                head[:, 1] -= self._slant * (head[:, 0] - x)
                self._draft.path(head, 1 if hollow else -1, True, Ink.NOTATION)
            self._path([(stem, y), (stem, end)])
            if abs(y - top - 2 * gap) > 2.7 * gap:
                self._path([(x - gap, y), (x + gap, y)])
            if rng.random() < self._symbols / 2:
                self._symbol(pick(_ACCIDENTALS, rng), x - 2 * gap, y - 3.5 * gap)
        for beam in range(pick([1, 1, 2], rng) * (len(xs) > 1)):
            edge = np.column_stack([stems, ends - way * 0.8 * gap * beam])[[0, -1]]
            self._path([*edge, *(edge[::-1] - (0, way * gap / 2))], -1)
        if rng.random() < self._slurs:
            along = np.linspace(0, 1, 12)
            arc = ys[0] - way * gap * (1.2 + 4 * along * (1 - along))
            self._path(np.column_stack([xs[0] + along * len(xs) * self._spacing, arc]))

    def _path(self, points: object, thickness: int = 1) -> None:
        self._draft.path(points, thickness, ink=Ink.NOTATION)

    def _symbol(self, symbol: str, x: float, top: float) -> None:
        mask = _glyph(symbol, round(self._gap))
        self._draft.put(mask, x, top - 2 * self._gap, Ink.NOTATION)


@cache
def _glyph(symbol: str, gap: int) -> Pixels:
    """With two gaps of room above and below the staff."""
    font = ImageFont.truetype(font_files("NotoMusic-*")[0], 4 * gap)
    mask = Image.new("L", (4 * gap, 8 * gap))
    ImageDraw.Draw(mask).text((0, 6 * gap), symbol, 255, font, "ls")
    return np.asarray(mask)
