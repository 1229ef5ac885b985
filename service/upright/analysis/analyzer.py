"""The pipeline: bytes, picture, stages, posterior, faces, answer. `_answer` reads in that order."""

import os
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from upright.analysis.answer import build_answer
from upright.analysis.evidence import pooled
from upright.analysis.picture import Picture, Stopwatch
from upright.analysis.stages import Stages
from upright.faces import refiner, verifier
from upright.faces.finder import Search, min_face_size
from upright.model.folder import SHIPPED, Model, load_model
from upright.options import Effort, FixOptions, Options
from upright.photo.correct import fix_photo
from upright.photo.decode import ANALYSIS_SIDE, Limits, Photo, Source, open_photo
from upright.photo.source import DEFAULT_LIMITS, read_bytes
from upright.result import Fixed, Result

_PLAUSIBLE = 0.1
"""A turn at least this probable has its faint faces listed as well as its clear ones."""


class Analyzer:
    """Analyses photos with one model. Thread-safe, and picklable together with its model."""

    def __init__(
        self, model: str | os.PathLike[str] | Model | None = None, limits: Limits = DEFAULT_LIMITS
    ) -> None:
        if not isinstance(model, Model):
            model = load_model(SHIPPED if model is None else Path(model))
        self.model, self.limits = model, limits
        self.card, self.model_id = model.card, model.id
        self._stages = Stages(model)

    def __reduce__(self) -> tuple[type["Analyzer"], tuple[Model, Limits]]:
        return type(self), (self.model, self.limits)

    def analyze(
        self, source: Source | Photo, options: Options | None = None, **keywords: Any
    ) -> Result:
        """The faces in a photo and which way is up. The keywords are the fields of `Options`."""
        return self.analyze_timed(source, Options.parse(keywords, options))[0]

    def fix(
        self, source: Source | Photo, options: FixOptions | None = None, **keywords: Any
    ) -> Fixed:
        """The photo, put right. The keywords are the fields of `FixOptions`."""
        options = FixOptions.parse(keywords, options)
        photo = self._open(source if isinstance(source, Photo) else read_bytes(source, self.limits))
        return fix_photo(photo, self.analyze(photo, options), options, self.limits)

    def analyze_timed(
        self, source: Source | Photo, options: Options
    ) -> tuple[Result, dict[str, float]]:
        """The answer, and the seconds spent in each stage."""
        stopwatch = Stopwatch()
        photo = self._open(source)
        pages = [self._answer(page, options, stopwatch) for page in photo.pages()]
        result = pages[0].model_copy(update={"pages": pages}) if photo.has_pages else pages[0]
        return result, stopwatch.seconds

    def memory_needed(self, photo: Photo, options: Options) -> int:
        """An upper estimate of the bytes that analysing `photo` takes."""
        if photo.has_pages:
            return max(self.memory_needed(page, options) for page in photo.pages())
        size = photo.width, photo.height
        effort = options.effort if options.faces else "fast"
        smallest = min(min_face_size(*size), min_face_size(*size, options.min_face_size, effort))
        side = self._stages.finder.side_needed(size, smallest)
        # Leaning heads are sought in a square, whatever the picture's shape.
        scanned = side * side * (max(size) if effort == "thorough" else min(size)) // max(size)
        return photo.memory_needed(max(side, ANALYSIS_SIDE)) + 32 * scanned

    def warm_up(self, effort: Effort = "thorough") -> None:
        """Load or compile the kernels, and open every network that `effort` may need."""
        self._stages.open_networks(effort)
        noise = np.random.default_rng(0).integers(256, size=(96, 96, 3), dtype=np.uint8)
        self.analyze(noise, effort=effort, min_confidence=1)
        refiner.standardise(noise[None])  # Noise holds no face to verify or refine.
        verifier.standardise(noise[None, :32, :32, 0].copy())

    def _open(self, source: Source | Photo) -> Photo:
        return source if isinstance(source, Photo) else open_photo(source, self.limits)

    def _answer(self, photo: Photo, options: Options, stopwatch: Stopwatch) -> Result:
        smallest = min_face_size(photo.width, photo.height, options.min_face_size, options.effort)
        picture = Picture.of(photo, self._stages.finder, stopwatch)
        prints = self._stages.weigh_prints(picture, options)
        faces = None
        if options.faces:
            faint = frozenset(t for t, share in enumerate(pooled(prints)) if share >= _PLAUSIBLE)
            search = Search(smallest, frozenset(prints[0].turns), faint, options.effort)
            faces = picture.faces(self._stages.finder, search)
            stopwatch.lap("faces")
        result = build_answer(photo, options, prints, faces, self.model_id)
        stopwatch.lap("answer")
        return result


@cache
def _shipped() -> Analyzer:
    return Analyzer()


def analyze(source: Source, **options: Any) -> Result:
    """`Analyzer.analyze` with the shipped model."""
    return _shipped().analyze(source, **options)


def fix(source: Source, **options: Any) -> Fixed:
    """`Analyzer.fix` with the shipped model."""
    return _shipped().fix(source, **options)
