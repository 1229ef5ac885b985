"""Opens an uploaded photo by its header, and says what the work on it will take."""

from collections.abc import Callable
from functools import partial
from time import perf_counter
from typing import TypeVar

from upright.analysis.analyzer import Analyzer
from upright.api.admission.interruption import Shutdown, interruptible
from upright.api.admission.scheduler import MEDIUM_MEMORY, Job, JobSize
from upright.api.admission.transfer import Departure
from upright.api.metrics import Metrics
from upright.api.schemas import PreviewOptions
from upright.api.settings import MIB
from upright.errors import TooMuchMemory
from upright.options import FixOptions, NormalizeOptions, Options, SplitOptions
from upright.photo.decode import Limits, Photo, open_photo
from upright.photo.format import format_of
from upright.publish.encode import ENCODERS
from upright.publish.render import memory_to_render, preview
from upright.result import Cut, Fixed, Normalized, Result

T = TypeVar("T")
Made = TypeVar("Made", Fixed, Normalized)
_SMALL_PIXELS = 2_500_000
_MEDIUM_PAGES = 4
_CUTS_OF_PAGES = 64 * MIB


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
        memory += kind.memory_to_open(len(data))  # A second process writes a PDF.
        memory = max(memory, photo.memory_to_correct(options.mode)) + 2 * len(data)
        work = partial(self._timed, "fix", self._analyzer.fix, photo, options)
        return Job(work, memory, _size(photo, memory, encodes))

    def normalize(self, photo: Photo, options: NormalizeOptions) -> Job[Normalized]:
        page = photo.page(options.page - 1)
        analysis = self._analyzer.memory_needed(page, options)
        memory = memory_to_render(page, options.max_side, ENCODERS[options.format], analysis)
        work = partial(self._timed, "normalize", self._analyzer.normalize, photo, options)
        return Job(work, memory, _size(page, memory, encodes=options.format != "jpeg"))

    def split(self, photo: Photo, options: SplitOptions, pack: Callable[[list[Cut]], T]) -> Job[T]:
        """`pack` makes the response as part of the job, since it may copy all the files."""
        # The estimate covers one page. The prints of several can outgrow the file without bound.
        allowance = 2 * len(photo.data or b"") + _CUTS_OF_PAGES if photo.page_count > 1 else 0
        memory = allowance + max(allowance, self._analyzer.memory_to_split(photo, options))

        def work() -> T:
            started, cuts, size = perf_counter(), [], 0
            for cut in self._analyzer.cuts(photo, options):
                if 0 < allowance < (size := size + len(cut.data)):
                    raise TooMuchMemory(
                        f"The prints up to page {cut.page} take over {allowance // MIB:,} MiB, "
                        "which is all that one answer may hold. Send fewer pages at a time."
                    )
                cuts.append(cut)
                self._metrics.record_verdict(cut.result, {})
            self._metrics.stages.labels("split").observe(perf_counter() - started)
            return pack(cuts)

        return Job(work, memory, _size(photo, memory, encodes=True))

    def preview(self, photo: Photo, options: PreviewOptions) -> Job[bytes]:
        page = photo.page(options.page - 1)
        memory = memory_to_render(page, options.side, ENCODERS["jpeg"])
        return Job(partial(preview, page, options.side), memory, _size(page, memory))

    def _analyze(self, photo: Photo, options: Options) -> Result:
        result, seconds_by_stage = self._analyzer.analyze_timed(photo, options)
        self._metrics.record_verdict(result, seconds_by_stage)
        return result

    def _timed(self, stage: str, call: Callable[..., Made], *arguments: object) -> Made:
        started = perf_counter()
        made = call(*arguments)
        self._metrics.record_verdict(made.result, {stage: perf_counter() - started})
        return made


def _size(photo: Photo, memory: int, encodes: bool = False) -> JobSize:
    """Time grows roughly with memory, but pages and encoding take longer than that suggests."""
    if memory > MEDIUM_MEMORY or photo.page_count > _MEDIUM_PAGES:
        return JobSize.LARGE
    if encodes or photo.has_pages or photo.width * photo.height > _SMALL_PIXELS:
        return JobSize.MEDIUM
    return JobSize.SMALL
