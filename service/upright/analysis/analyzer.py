"""The pipeline: bytes, picture, evidence, verdict, answer. The cheapest evidence comes first."""

import os
from functools import cache
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from upright.analysis.answer import build_answer
from upright.analysis.evidence import Evidence, face_evidence
from upright.analysis.scene import Scene, brightest_side_up
from upright.arrays import Floats, Pixels
from upright.faces.detector import Detections
from upright.faces.finder import FaceFinder, min_face_size
from upright.model.folder import SHIPPED, Model, load_model
from upright.options import MIN_CONFIDENCE, FixOptions, Options
from upright.photo.correct import fix_photo
from upright.photo.decode import Limits, Photo, Source, open_photo
from upright.photo.source import DEFAULT_LIMITS, read_bytes
from upright.result import Fixed, Result

_SETTLED_DOUBT = 0.25
"""Work stops early only if the doubt left is this share of what `min_confidence` allows."""
SCENE_SIDE = 200
"""The longer side of the decode that the scene networks need."""
_PLAUSIBLE = 0.1
"""A turn at least this probable is searched for faint faces as well as clear ones."""
_LARGE_FACE = 1 / 12
"""Of the longer side. A search for faces this large costs little."""


class Analyzer:
    """Analyses photos with one model. Thread-safe, and picklable together with its model."""

    def __init__(
        self, model: str | os.PathLike[str] | Model | None = None, limits: Limits = DEFAULT_LIMITS
    ) -> None:
        if not isinstance(model, Model):
            model = load_model(SHIPPED if model is None else Path(model))
        self.model, self.limits = model, limits
        self.card, self.model_id = model.card, model.id
        self.finder = FaceFinder(model)
        self.scene = Scene({look.network: model.networks[look.network] for look in self.card.looks})

    def __reduce__(self) -> tuple[type["Analyzer"], tuple[Model, Limits]]:
        return type(self), (self.model, self.limits)

    def analyze(
        self, source: Source | Photo, options: Options | None = None, **keywords: Any
    ) -> Result:
        """The faces in a photo and which way is up. The keywords are the fields of `Options`."""
        return self.analyze_timed(source, Options.parse(keywords, options))[0]

    def fix(self, source: Source, options: FixOptions | None = None, **keywords: Any) -> Fixed:
        """The photo, put right. The keywords are the fields of `FixOptions`."""
        options = FixOptions.parse(keywords, options)
        photo = open_photo(read_bytes(source, self.limits), self.limits)
        return fix_photo(photo, self.analyze(photo, options), options, self.limits)

    def analyze_timed(
        self, source: Source | Photo, options: Options
    ) -> tuple[Result, dict[str, float]]:
        """The answer, and the seconds spent in each stage."""
        inquiry = _Inquiry(self, source, options)
        return inquiry.run(), inquiry.seconds

    def memory_needed(self, photo: Photo, options: Options) -> int:
        """An upper estimate of the bytes that analysing `photo` takes."""
        size = photo.width, photo.height
        side = self.finder.side_needed(size, min_face_size(*size, options.min_face_size))
        first_level = side * side * min(size) // max(size)
        return photo.memory_needed(max(side, SCENE_SIDE)) + 32 * first_level

    def warm_up(self) -> None:
        """Load or compile the kernels and run every network once."""
        noise = np.random.default_rng(0).integers(256, size=(96, 96, 3), dtype=np.uint8)
        self.analyze(noise, min_confidence=1)


class _Inquiry:
    """Gathers evidence about one photo until its verdict is settled."""

    def __init__(self, analyzer: Analyzer, source: Source | Photo, options: Options) -> None:
        self.seconds: dict[str, float] = {}
        self._clock = perf_counter()
        self._analyzer, self._options = analyzer, options
        self._photo = source if isinstance(source, Photo) else open_photo(source, analyzer.limits)
        self._size = self._photo.width, self._photo.height
        self._min_face = min_face_size(*self._size, options.min_face_size)
        self._goal = max(MIN_CONFIDENCE, options.min_confidence)
        self._evidence = Evidence(analyzer.card.fusion, range(0, 4, 4 // options.turns))
        self._belief = self._evidence.posterior()
        self._found: tuple[Detections, Floats] | None = None
        self._frame: int | None = None
        self._side = SCENE_SIDE
        if options.faces:
            self._side = max(SCENE_SIDE, analyzer.finder.side_needed(self._size, self._min_face))

    def run(self) -> Result:
        options = self._options
        looks = [self._look] * (len(self._analyzer.card.looks) if options.evidence == "all" else 0)
        search = self._find_faces if options.faces else self._find_large_faces
        steps = [*looks[:1], search, *looks[1:]]
        required = steps.index(search) + 1 if options.faces else 1
        for index, step in enumerate(steps):
            if index >= required and self._settled():
                break
            step()
        if not options.faces and max(self._belief) < self._goal:
            self._find_faces()  # A last resort, as small faces need a finer decode.
        found = self._found if options.faces else None
        result = build_answer(self._photo, options, self._evidence, found, self._analyzer.model_id)
        self._lap("answer")
        return result

    def _settled(self) -> bool:
        confidence = max(self._belief)
        doubt_allowed = (1 - self._goal) * _SETTLED_DOUBT
        if 1 - confidence > doubt_allowed:
            return False
        # A clear face that the scene does not back may be someone lying down.
        return not self._evidence.looks or self._evidence.scene_backs(
            self._belief.index(confidence)
        )

    def _look(self) -> None:
        pixels, looks = self._pixels(self._side), self._evidence.looks
        if self._frame is None:
            self._frame = brightest_side_up(pixels)
        look = self._analyzer.card.looks[len(looks)]
        looks.append(self._analyzer.scene.look(pixels, look, self._frame))
        self._belief = self._evidence.posterior()
        self._lap("scene")

    def _find_large_faces(self) -> None:
        self._search(max(self._min_face, _LARGE_FACE * max(self._size)))

    def _find_faces(self) -> None:
        self._search(self._min_face)

    def _search(self, min_face: float) -> None:
        finder = self._analyzer.finder
        pixels = self._pixels(max(self._side, finder.side_needed(self._size, min_face)))
        # The scene leaves little for faint faces to add, unless they are wanted for themselves.
        wanted = self._options.faces or not self._evidence.looks
        thorough = {t: wanted and self._belief[t] >= _PLAUSIBLE for t in self._evidence.turns}
        self._found = found, log_odds = finder.find(pixels, self._size, min_face, thorough)
        self._evidence.faces = face_evidence(found.turns, log_odds)
        self._belief = self._evidence.posterior()
        self._lap("faces")

    def _pixels(self, long_side: int) -> Pixels:
        pixels = self._photo.pixels(long_side)
        self._lap("decode")
        return pixels

    def _lap(self, stage: str) -> None:
        start, self._clock = self._clock, perf_counter()
        self.seconds[stage] = self.seconds.get(stage, 0.0) + self._clock - start


@cache
def _shipped() -> Analyzer:
    return Analyzer()


def analyze(source: Source, **options: Any) -> Result:
    """`Analyzer.analyze` with the shipped model."""
    return _shipped().analyze(source, **options)


def fix(source: Source, **options: Any) -> Fixed:
    """`Analyzer.fix` with the shipped model."""
    return _shipped().fix(source, **options)
