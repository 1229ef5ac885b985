"""Opens an uploaded photo by its header, and says what the work on it will take."""

from functools import partial
from time import perf_counter

from upright.analysis.analyzer import Analyzer
from upright.api.admission.scheduler import Job, JobSize, memory_for_pdf_process
from upright.api.metrics import Metrics
from upright.api.preview import PreviewOptions, preview
from upright.api.settings import MIB
from upright.options import FixOptions, Options
from upright.photo.decode import Limits, Photo, open_photo
from upright.result import Fixed, Result

_SMALL_PIXELS = 2_500_000
_MEDIUM_MEMORY = 128 * MIB
_MEDIUM_PAGES = 4

_ENCODER_BYTES_PER_PIXEL = {"WEBP": 2, "AVIF": 16, "HEIF": 12}
"""Measured, beyond what a full decode is allowed. The other encoders work row by row."""
_BYTES_PER_LATER_PIXEL = 8
"""Of an animation's other frames and a TIFF's other pages, which are all held once turned."""
_RETAGGED = ("JPEG", "PNG", "TIFF", "AVIF", "HEIF")


class Jobs:
    def __init__(self, analyzer: Analyzer, limits: Limits, metrics: Metrics) -> None:
        self._analyzer = analyzer
        self._limits = limits
        self._metrics = metrics

    def analyze(self, data: bytes, options: Options) -> Job[Result]:
        photo = open_photo(data, self._limits)
        memory = self._memory_to_analyze(photo, options)
        return Job(partial(self._analyze, photo, options), memory, _size(photo, memory))

    def fix(self, data: bytes, options: FixOptions) -> Job[Fixed]:
        photo = open_photo(data, self._limits)
        memory, encodes = self._memory_to_analyze(photo, options), False
        if photo.format == "PDF":
            memory += memory_for_pdf_process(data)
        elif encodes := photo.format not in _RETAGGED or options.mode == "pixels":
            memory = max(memory, _memory_to_turn_pixels(photo))
        memory += 2 * len(data)
        return Job(partial(self._fix, photo, options), memory, _size(photo, memory, encodes))

    def preview(self, data: bytes, options: PreviewOptions) -> Job[bytes]:
        page = open_photo(data, self._limits).page(options.page - 1)
        memory = page.memory_needed(options.side)
        return Job(partial(preview, page, options.side), memory, _size(page, memory))

    def _memory_to_analyze(self, photo: Photo, options: Options) -> int:
        return max(self._analyzer.memory_needed(page, options) for page in photo.pages())

    def _analyze(self, photo: Photo, options: Options) -> Result:
        result, seconds_by_stage = self._analyzer.analyze_timed(photo, options)
        self._metrics.record_verdict(result, seconds_by_stage)
        return result

    def _fix(self, photo: Photo, options: FixOptions) -> Fixed:
        started = perf_counter()
        fixed = self._analyzer.fix(photo, options)
        self._metrics.record_verdict(fixed.result, {"fix": perf_counter() - started})
        return fixed


def _memory_to_turn_pixels(photo: Photo) -> int:
    """The picture, its turned copy, an encoder, and the copy that is read back."""
    sizes = [(p.width * p.height, p.memory_needed(max(p.width, p.height))) for p in photo.pages()]
    pixels, decode = max(sizes)
    later = sum(count for count, _ in sizes) * photo.frame_count - pixels
    encoder = _ENCODER_BYTES_PER_PIXEL.get(str(photo.format), 0)
    return decode + encoder * pixels + _BYTES_PER_LATER_PIXEL * later


def _size(photo: Photo, memory: int, encodes: bool = False) -> JobSize:
    """Work takes time roughly as it takes memory. Pages and encoding take longer."""
    if memory > _MEDIUM_MEMORY or photo.page_count > _MEDIUM_PAGES:
        return JobSize.LARGE
    if encodes or photo.has_pages or photo.width * photo.height > _SMALL_PIXELS:
        return JobSize.MEDIUM
    return JobSize.SMALL
