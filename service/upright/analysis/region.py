"""What the tiers look at: a page, or one print on it."""

import math

from upright.analysis.stopwatch import Stopwatch
from upright.analysis.thumbnail import ThumbnailStatistics, measure_thumbnail
from upright.arrays import Pixels
from upright.faces.detections import Detections
from upright.faces.finder import FaceFinder, Search, min_face_size
from upright.once import once
from upright.photo.decode import ANALYSIS_SIDE, Photo
from upright.prints.outline import Outline

SCENE_SIDE = 200
"""The longer side of the decode that the scene networks need."""


class Region:
    """Its pixels depend on no option, so that listing faces cannot change a probability."""

    def __init__(
        self, photo: Photo, side: int, stopwatch: Stopwatch, outline: Outline | None = None
    ) -> None:
        self.photo, self.stopwatch = photo, stopwatch
        shape = outline or photo
        self.size = max(1, round(shape.width)), max(1, round(shape.height))
        self._side, self.outline = side, outline
        self._pixels: dict[int, Pixels] = {}
        self._found: tuple[Search, Detections] | None = None

    @staticmethod
    def whole(photo: Photo, finder: FaceFinder, stopwatch: Stopwatch) -> "Region":
        side, size = SCENE_SIDE, (photo.width, photo.height)
        if photo.file_format and photo.file_format.decodes_reduced:
            # A second decode for the faces would cost more than a finer first one.
            side = max(side, finder.side_needed(size, min_face_size(*size)))
        return Region(photo, side, stopwatch)

    def part(self, outline: Outline) -> "Region":
        return Region(self.photo, SCENE_SIDE, self.stopwatch, outline)

    def pixels(self, long_side: int = 0) -> Pixels:
        """The region, reduced no further than to `long_side` and to what the scene tiers need."""
        long_side = max(long_side, self._side)
        if long_side not in self._pixels:
            whole = max(self.photo.width, self.photo.height)
            enlarged = math.ceil(long_side * whole / max(self.size))
            pixels = self.photo.pixels(max(long_side, min(enlarged, ANALYSIS_SIDE)))
            if self.outline:
                pixels = self.outline.scaled(max(pixels.shape[:2]) / whole).cut_from(pixels)
            self._pixels[long_side] = pixels
            self.stopwatch.lap("decode")
        return self._pixels[long_side]

    @property
    def legible_side(self) -> int:
        """The longer side at which ordinary type would be legible."""
        return ANALYSIS_SIDE if self.outline else self.photo.legible_side

    @once
    def thumbnail(self) -> ThumbnailStatistics:
        return measure_thumbnail(self.pixels())

    def faces(self, finder: FaceFinder, search: Search) -> Detections:
        """`FaceFinder.find`, unless the last search has found all that this one would."""
        if not (self._found and self._found[0].covers(search)):
            pixels = self.pixels(finder.side_needed(self.size, search.min_face))
            self._found = search, finder.find(pixels, self.size, search)
        return self._found[1]
