"""The pipeline: a file, its pages, their regions, the evidence about each, a prior, the answer."""

import os
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from upright.analysis.answer import build_result
from upright.analysis.evidence import PageEvidence, Row
from upright.analysis.examiner import Examiner
from upright.analysis.posterior import Posterior, prior_for
from upright.analysis.splitting import Splitter
from upright.analysis.stopwatch import Stopwatch
from upright.analysis.tiers import should_run
from upright.faces import refiner, verifier
from upright.faces.finder import min_face_size
from upright.model.folder import SHIPPED, Model, load_model
from upright.options import Effort, FixOptions, NormalizeOptions, Options, SplitOptions
from upright.photo.correct import fix_photo
from upright.photo.cutout import Corners, memory_to_cut_out
from upright.photo.decode import ANALYSIS_SIDE, Limits, Photo, Source, open_photo
from upright.photo.formats import jpeg_eighth
from upright.photo.source import DEFAULT_LIMITS, read_bytes
from upright.prints.finder import Layout
from upright.publish import normalize as publishing
from upright.result import Cut, Fixed, Normalized, Result


class Analyzer:
    """Analyses photos with one model. Thread-safe, and picklable together with its model."""

    def __init__(
        self, model: str | os.PathLike[str] | Model | None = None, limits: Limits = DEFAULT_LIMITS
    ) -> None:
        if not isinstance(model, Model):
            model = load_model(SHIPPED if model is None else Path(model))
        self.model, self.limits = model, limits
        self.card, self.model_id = model.card, model.id
        self._examiner = Examiner(model)
        self._splitter = Splitter(self._examiner, model.id, limits)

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

    def split(
        self, source: Source | Photo, options: SplitOptions | None = None, **keywords: Any
    ) -> list[Cut]:
        """A file for each print on a scan. The keywords are the fields of `SplitOptions`."""
        return list(self.cuts(source, SplitOptions.parse(keywords, options)))

    def normalize(
        self, source: Source | Photo, options: NormalizeOptions | None = None, **keywords: Any
    ) -> Normalized:
        """A picture that is fit to publish. The keywords are the fields of `NormalizeOptions`."""
        parsed = NormalizeOptions.parse(keywords, options)
        return publishing.normalize(
            self._open(source), parsed, partial(self.analyze, options=parsed)
        )

    def analyze_timed(
        self, source: Source | Photo, options: Options
    ) -> tuple[Result, dict[str, float]]:
        """The answer, and the seconds spent in each step."""
        stopwatch = Stopwatch()
        pages = list(self.examine(source, options, stopwatch=stopwatch))
        result = build_result(pages, options, self.model_id)
        stopwatch.lap("answer")
        return result, stopwatch.seconds

    def examine(
        self,
        source: Source | Photo,
        options: Options,
        prior: Row | None = None,
        stopwatch: Stopwatch | None = None,
    ) -> Iterator[PageEvidence]:
        """The evidence about each page in turn, from which `build_result` makes the answer.

        `prior` is not part of the evidence. It only decides how many tiers are needed.
        """
        photo, stopwatch = self._open(source), stopwatch or Stopwatch()
        for page in photo.pages():
            whole = self._examiner.page(page, stopwatch)
            found = self._examiner.examine(whole, options, prior)
            yield found.model_copy(update={"is_one_of_many": True}) if photo.has_pages else found

    def layouts(self, source: Source | Photo) -> Iterator[Layout]:
        """Where the prints lie on each page."""
        for page in self._open(source).pages():
            yield self._splitter.layout(self._examiner.page(page, Stopwatch()))

    def cuts(
        self,
        source: Source | Photo,
        options: SplitOptions,
        outlines: Mapping[int, Sequence[Corners]] | None = None,
    ) -> Iterator[Cut]:
        """`split`, one cut at a time. `outlines` replaces the finder on some pages, by index."""
        for index, page in enumerate(self._open(source).pages()):
            yield from self._splitter.cuts(page, index + 1, options, (outlines or {}).get(index))

    def needs_more_evidence(self, page: PageEvidence, options: Options, prior: Row | None) -> bool:
        """Whether `examine` would run further tiers on this page under `prior`."""
        prior = prior_for(options, page.from_camera, prior)
        return any(
            should_run(tier, Posterior(region, prior), options)
            for region in page.regions
            for tier in self.card.tiers
            if tier.name in region.unused_tiers
        )

    def memory_needed(self, photo: Photo, options: Options) -> int:
        """An upper estimate of the bytes that analysing `photo` takes."""
        if photo.has_pages:
            return max(self.memory_needed(page, options) for page in photo.pages())
        size = photo.width, photo.height
        effort = options.effort if options.faces else "fast"
        smallest = min(min_face_size(*size), min_face_size(*size, options.min_face_size, effort))
        side = self._examiner.tiers.finder.side_needed(size, smallest)
        # Leaning heads are sought in a square, whatever the picture's shape.
        scanned = side * side * (max(size) if effort == "thorough" else min(size)) // max(size)
        return photo.memory_needed(max(side, ANALYSIS_SIDE, photo.legible_side)) + 32 * scanned

    def memory_to_split(self, photo: Photo, options: Options) -> int:
        """An upper estimate of the bytes that splitting `photo` takes, besides the cuts."""
        return self.memory_needed(photo, options) + max(map(memory_to_cut_out, photo.pages()))

    def warm_up(self, effort: Effort = "thorough") -> None:
        """Load or compile the kernels, and open every network that `effort` may need."""
        self._examiner.tiers.open_networks(effort)
        noise = np.random.default_rng(0).integers(256, size=(96, 96, 3), dtype=np.uint8)
        self.analyze(noise, effort=effort, min_confidence=1, skew=True)
        jpeg_eighth.warm_up()
        refiner.standardise(noise[None])  # Noise holds no face to verify or refine.
        verifier.standardise(noise[None, :32, :32, 0].copy())

    def _open(self, source: Source | Photo) -> Photo:
        return source if isinstance(source, Photo) else open_photo(source, self.limits)


@cache
def _shipped() -> Analyzer:
    return Analyzer()


def analyze(source: Source, **options: Any) -> Result:
    """`Analyzer.analyze` with the shipped model."""
    return _shipped().analyze(source, **options)


def fix(source: Source, **options: Any) -> Fixed:
    """`Analyzer.fix` with the shipped model."""
    return _shipped().fix(source, **options)


def split(source: Source, **options: Any) -> list[Cut]:
    """`Analyzer.split` with the shipped model."""
    return _shipped().split(source, **options)


def normalize(source: Source, **options: Any) -> Normalized:
    """`Analyzer.normalize` with the shipped model."""
    return _shipped().normalize(source, **options)
