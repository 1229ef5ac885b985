"""Opens an uploaded photo by its header, and says what the work on it will take."""

from collections.abc import Callable
from functools import partial
from time import perf_counter
from typing import TypeVar

from upright.analysis.analyzer import Analyzer
from upright.api.admission.interruption import Shutdown, interruptible
from upright.api.admission.scheduler import MEDIUM_MEMORY, Job, JobSize, memory_for_pdf_process
from upright.api.admission.transfer import Departure
from upright.api.metrics import Metrics
from upright.api.preview import PreviewOptions, preview
from upright.options import FixOptions, Options
from upright.photo.decode import Limits, Photo, open_photo
from upright.photo.format import format_of
from upright.result import Fixed, Result

T = TypeVar("T")
_SMALL_PIXELS = 2_500_000
_MEDIUM_PAGES = 4


class Jobs:
    def __init__(
        self, analyzer: Analyzer, limits: Limits, metrics: Metrics, shutdown: Shutdown
    ) -> None:
        self._analyzer, self._limits = analyzer, limits
        self._metrics, self._shutdown = metrics, shutdown

    def plan(self, work: Callable[[Photo], Job[T]], departure: Departure, data: bytes) -> Job[T]:
        """Read the file's header. `work` is one of the methods below, with its options bound."""
        return work(interruptible(open_photo(data, self._limits), departure, self._shutdown))

    def analyze(self, photo: Photo, options: Options) -> Job[Result]:
        memory = self._analyzer.memory_needed(photo, options)
        return Job(partial(self._analyze, photo, options), memory, _size(photo, memory))

    def fix(self, photo: Photo, options: FixOptions) -> Job[Fixed]:
        data = photo.data or b""
        memory, kind = self._analyzer.memory_needed(photo, options), format_of(data)
        encodes = not kind.has_orientation_tag or options.mode == "pixels"
        if kind.is_document:  # A second process writes the file.
            memory += memory_for_pdf_process(data)
        memory = max(memory, photo.memory_to_correct(options.mode)) + 2 * len(data)
        return Job(partial(self._fix, photo, options), memory, _size(photo, memory, encodes))

    def preview(self, photo: Photo, options: PreviewOptions) -> Job[bytes]:
        page = photo.page(options.page - 1)
        memory = page.memory_needed(options.side)
        return Job(partial(preview, page, options.side), memory, _size(page, memory))

    def _analyze(self, photo: Photo, options: Options) -> Result:
        result, seconds_by_stage = self._analyzer.analyze_timed(photo, options)
        self._metrics.record_verdict(result, seconds_by_stage)
        return result

    def _fix(self, photo: Photo, options: FixOptions) -> Fixed:
        started = perf_counter()
        fixed = self._analyzer.fix(photo, options)
        self._metrics.record_verdict(fixed.result, {"fix": perf_counter() - started})
        return fixed


def _size(photo: Photo, memory: int, encodes: bool = False) -> JobSize:
    """Time grows roughly with memory, but pages and encoding take longer than that suggests."""
    if memory > MEDIUM_MEMORY or photo.page_count > _MEDIUM_PAGES:
        return JobSize.LARGE
    if encodes or photo.has_pages or photo.width * photo.height > _SMALL_PIXELS:
        return JobSize.MEDIUM
    return JobSize.SMALL
