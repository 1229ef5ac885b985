"""The verdict on a photo, under any prior, from evidence that is gathered once and cached."""

import hashlib
import os
import stat
import time
from collections.abc import Sequence
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import BaseModel, ValidationError

from upright.analysis.answer import build_result
from upright.analysis.evidence import PageEvidence
from upright.library.cache import Cache
from upright.library.companions import extension
from upright.library.decision import RunId
from upright.library.files import COARSEST_CLOCK_NS, stamp_of
from upright.library.memory import recall
from upright.library.original import Original
from upright.library.plan import Plan
from upright.library.prior import PhotoGroup, PriorSample
from upright.library.search import PDF, PhotoFile
from upright.once import once
from upright.options import FixOptions, Mode, Options
from upright.photo.orientation import Orientation
from upright.result import Result

if TYPE_CHECKING:
    from upright.analysis.analyzer import Analyzer
    from upright.photo.decode import Photo

_PACKAGE = Path(__file__).parents[1]


class Examined(BaseModel):
    """All that a run needs to know of a file that it does not change. The cache holds these."""

    pages: list[PageEvidence]
    """From as many tiers as the photo needs when it is judged alone."""
    all_tiers: list[PageEvidence] | None = None
    """From every tier, once a folder's prior has called for more."""
    camera: str
    has_exposure: bool
    has_faulty_tag: bool
    """Programs read different orientations from it, which `fix` mends even without a rotation."""
    has_credentials: bool

    def is_plain(self, mode: Mode) -> bool:
        """Whether a correction that rotates no page leaves the file as it is."""
        has_tag = any(page.image.exif_orientation != 1 for page in self.pages)
        return not self.has_faulty_tag and not (mode == "pixels" and has_tag)

    @property
    def log_likelihoods(self) -> tuple[float, ...]:
        """Empty for a document or a scan of several prints, which say nothing of their folder."""
        page = self.pages[0]
        is_single = not page.is_one_of_many and len(page.regions) == 1
        return tuple(page.regions[0].log_likelihoods) if is_single else ()


class Judge:
    """Thread-safe. What it returns never depends on what the cache happens to hold."""

    def __init__(self, analyzer: "Analyzer", options: Options, cache: Cache | None = None) -> None:
        self.analyzer, self.options, self.cache = analyzer, options, cache or Cache(None)

    @once
    def _settings(self) -> bytes:
        """All that the evidence depends on besides the file.

        The source code is part of it, since two commits may have one version number.
        """
        judging = self.options.model_dump(include=set(Options.model_fields))
        code = _hash(b"".join(path.read_bytes() for path in sorted(_PACKAGE.rglob("*.py"))))
        release, analyzer = version("upright"), self.analyzer
        return repr((release, code, analyzer.model_id, analyzer.limits, judging)).encode()

    def may_learn_from(self, entry: PhotoFile) -> bool:
        """Priors are learned for the photos found in folders, unless the options give one."""
        options = self.options
        is_open = isinstance(options, FixOptions) and options.rotate_clockwise is None
        is_photo = not entry.named and extension(entry.name) != PDF
        return is_open and is_photo and options.prior_upright == "auto"

    def sample(self, original: Original, run: RunId) -> PriorSample | None:
        """What the photo tells about its group, as it lay before any correction."""
        if self._cached(original) is None and original.photo.has_pages:
            return None
        examined = self.examine(original)
        if not examined.log_likelihoods:
            return None
        folder = os.path.dirname(original.entry.path)  # noqa: PTH120
        stored = recall(original, run, verify=False).record
        likelihoods = (stored.log_likelihoods if stored else ()) or examined.log_likelihoods
        return PriorSample(PhotoGroup(folder, examined.camera, examined.has_exposure), likelihoods)

    def examine(self, original: Original) -> Examined:
        if examined := self._cached(original):
            return examined
        photo = original.photo
        pages = list(self.analyzer.examine(photo, self.options))
        return self._keep(original, _examined(photo, pages))

    def result(self, original: Original, prior: Sequence[float] | None = None) -> Result:
        """Without `prior`, the options and the camera give one."""
        examined = self.examine(original)
        pages, needs_more = examined.pages, self.analyzer.needs_more_evidence
        if prior and any(needs_more(page, self.options, prior) for page in pages):
            if examined.all_tiers is None:  # All of them, so that this serves any later prior.
                never_sure = self.options.model_copy(update={"min_confidence": 1.0})
                further = list(self.analyzer.examine(original.photo, never_sure))
                examined = self._keep(original, examined.model_copy(update={"all_tiers": further}))
            pages = examined.all_tiers or pages
        return build_result(pages, self.options, self.analyzer.model_id, prior)

    def carry_over(self, plan: Plan, written: os.stat_result) -> None:
        """Cache the evidence for a photo that was corrected in place, to spare the next run."""
        original, examined = plan.original, plan.original.examined
        if examined is None or not all(map(_can_be_rotated, examined.pages)):
            return
        corrected = Original(original.entry, written, original.limits).with_content(plan.data)

        def rotated(pages: list[PageEvidence]) -> list[PageEvidence]:
            return list(map(_rotated, pages, plan.changes, corrected.photo.pages()))

        carried = _examined(corrected.photo, rotated(examined.pages))
        carried.all_tiers = examined.all_tiers and rotated(examined.all_tiers)
        self._keep(corrected, carried)

    def is_cached(self, original: Original) -> bool:
        place = self._place(original)
        return place is not None and self.cache.get(*place) is not None

    def _cached(self, original: Original) -> Examined | None:
        if original.examined is None and (place := self._place(original)):
            with suppress(ValidationError):
                stored = self.cache.get(*place)
                original.examined = Examined.model_validate_json(stored) if stored else None
        return original.examined

    def _keep(self, original: Original, examined: Examined) -> Examined:
        original.examined = examined
        if place := self._place(original):
            self.cache.put(*place, examined.model_dump_json().encode())
        return examined

    def _place(self, original: Original) -> tuple[bytes, bytes] | None:
        """The key and version in the cache. None if a change of the file could go unnoticed."""
        status = original.as_read
        if not (self.cache.is_on and stat.S_ISREG(status.st_mode)):
            return None
        is_coarse = status.st_ctime_ns % 10**9 == 0
        if is_coarse and abs(time.time_ns() - status.st_ctime_ns) < COARSEST_CLOCK_NS:
            return None
        path = os.fsencode(os.path.abspath(original.entry.path))  # noqa: PTH100
        return _hash(self._settings + path), _hash(repr(stamp_of(status)).encode())


def _examined(photo: "Photo", pages: list[PageEvidence]) -> Examined:
    metadata = photo.stored.metadata
    return Examined(
        pages=pages,
        camera=photo.camera,
        has_exposure=metadata.has_exposure,
        has_faulty_tag=metadata.is_disputed,
        has_credentials=photo.has_credentials,
    )


def _can_be_rotated(page: PageEvidence) -> bool:
    """Faces and the outlines of prints are found afresh."""
    return page.faces is None and all(region.outline is None for region in page.regions)


def _rotated(page: PageEvidence, change: Orientation, corrected: "Photo") -> PageEvidence:
    def shifted(row: list[float]) -> list[float]:
        return row[change.quarters :] + row[: change.quarters]

    regions = [
        region.model_copy(
            update={
                "support": {kind: shifted(row) for kind, row in region.support.items()},
                "best_faces": shifted(region.best_faces),
            }
        )
        for region in page.regions
    ]
    shown = {name: getattr(corrected, name) for name in ("width", "height", "exif_orientation")}
    image = page.image.model_copy(update=shown)
    return page.model_copy(
        update={"image": image, "regions": regions, "from_camera": corrected.from_camera}
    )


def _hash(data: bytes) -> bytes:
    return hashlib.blake2b(data, digest_size=16).digest()
