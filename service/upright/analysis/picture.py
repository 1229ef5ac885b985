"""What the stages look at: a photo, or one print that lies on a scanner's bed in it."""

import math
from functools import cached_property
from time import perf_counter

from upright.analysis.prints import Print, find_prints
from upright.analysis.scene import brightest_side_up
from upright.arrays import Floats, Pixels
from upright.faces.finder import FaceFinder, Faces, min_face_size
from upright.photo.decode import ANALYSIS_SIDE, Photo
from upright.photo.resample import to_grey
from upright.text.reader import Reader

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
        self._greys: dict[int, Pixels] = {}
        self._writing: Floats | None = None
        self._search: tuple[float, dict[int, bool], Faces] | None = None

    @staticmethod
    def of(photo: Photo, finder: FaceFinder, stopwatch: Stopwatch) -> "Picture":
        side, size = SCENE_SIDE, (photo.width, photo.height)
        if photo.format == "JPEG":  # A second decode costs more than a finer first one.
            side = max(side, finder.side_needed(size, min_face_size(*size)))
        return Picture(photo, side, stopwatch)

    def prints(self) -> list["Picture"]:
        """The prints that lie on a bed in this picture, or else the picture itself."""
        parts = find_prints(self.pixels(), self.size)
        self.stopwatch.lap("prints")
        return [Picture(self.photo, SCENE_SIDE, self.stopwatch, part) for part in parts] or [self]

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

    @cached_property
    def brightest_side(self) -> int:
        return brightest_side_up(self.pixels())

    def writing(self, reader: Reader) -> Floats:
        """`Reader.read`, done once."""
        if self._writing is None:
            self._writing = reader.read(self)
        return self._writing

    def faces(self, finder: FaceFinder, smallest: float, faint: dict[int, bool]) -> Faces:
        """`FaceFinder.find`, unless the last search has found all that this one would."""
        if self._search:
            last_smallest, last_faint, found = self._search
            if last_smallest == smallest and (last_faint == faint or all(last_faint.values())):
                return found
        side = max(finder.side_needed(self.size, smallest), self._side)
        if side not in self._greys:
            self._greys[side] = to_grey(self.pixels(side))
        self._search = smallest, faint, finder.find(self._greys[side], self.size, smallest, faint)
        return self._search[2]
