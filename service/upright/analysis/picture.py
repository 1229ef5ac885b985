"""What the stages look at: a photo, or one print that lies on a scanner's bed in it."""

import math
from time import perf_counter

import numpy as np

from upright.analysis.glance import Glance, glance_at
from upright.analysis.prints import Print, find_prints
from upright.arrays import Floats, Pixels
from upright.faces.detections import Detections
from upright.faces.finder import FaceFinder, Search, min_face_size
from upright.once import once
from upright.photo.decode import ANALYSIS_SIDE, Photo
from upright.text.reader import Reader
from upright.text.sheet import Sheet

SCENE_SIDE = 200
"""The longer side of the decode that the scene networks need."""


class Stopwatch:
    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}
        self._last = perf_counter()

    def lap(self, work: str) -> None:
        """Put the time since the last lap down to `work`."""
        start, self._last = self._last, perf_counter()
        self.seconds[work] = self.seconds.get(work, 0.0) + self._last - start


class Picture:
    """Its pixels depend on no option, so that listing faces cannot change a probability."""

    def __init__(
        self, photo: Photo, side: int, stopwatch: Stopwatch, part: Print | None = None
    ) -> None:
        self.photo, self.stopwatch = photo, stopwatch
        self.size = part.size if part else (photo.width, photo.height)
        self._side, self._part = side, part
        self._pixels: dict[int, Pixels] = {}
        self._most_ink = 1.0
        self._writing: Floats | None = None
        self._found: tuple[Search, Detections] | None = None

    @staticmethod
    def of(photo: Photo, finder: FaceFinder, stopwatch: Stopwatch) -> "Picture":
        side, size = SCENE_SIDE, (photo.width, photo.height)
        if photo.format == "JPEG":  # A second decode costs more than a finer first one.
            side = max(side, finder.side_needed(size, min_face_size(*size)))
        return Picture(photo, side, stopwatch)

    def prints(self) -> list["Picture"]:
        """Those that lie on a bed in this picture."""
        bed = self.glance.bed
        parts = [] if bed is None else find_prints(self.pixels(), self.size, bed)
        self.stopwatch.lap("prints")
        return [Picture(self.photo, SCENE_SIDE, self.stopwatch, part) for part in parts]

    def pixels(self, long_side: int = 0) -> Pixels:
        """Reduced as far as leaves the scene networks enough, and the longer side `long_side`."""
        long_side = max(long_side, self._side)
        if long_side not in self._pixels:
            whole = max(self.photo.width, self.photo.height)
            enlarged = math.ceil(long_side * whole / max(self.size))
            pixels = self.photo.pixels(max(long_side, min(enlarged, ANALYSIS_SIDE)))
            if self._part:
                pixels = self._part.cut(pixels, max(pixels.shape[:2]) / whole)
            self._pixels[long_side] = pixels
            self.stopwatch.lap("decode")
        return self._pixels[long_side]

    @once
    def glance(self) -> Glance:
        return glance_at(self.pixels())

    def writing(self, reader: Reader, least_ink: float) -> Floats:
        """`Reader.read`, done once, and only if `Sheet.ink_share` reaches `least_ink`."""
        if self._writing is None and self._most_ink >= least_ink:
            sheet = Sheet(self)
            self._most_ink = sheet.ink_share()
            if self._most_ink >= least_ink:
                self._writing = reader.read(sheet)
        return np.zeros(4) if self._writing is None else self._writing

    def faces(self, finder: FaceFinder, search: Search) -> Detections:
        """`FaceFinder.find`, unless the last search has found all that this one would."""
        if not (self._found and self._found[0].covers(search)):
            pixels = self.pixels(finder.side_needed(self.size, search.min_face))
            self._found = search, finder.find(pixels, self.size, search)
        return self._found[1]
