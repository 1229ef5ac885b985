"""What a pool thread does with an uploaded photo, within the bound on decoding memory."""

import io
from time import perf_counter

from PIL import Image

from upright.analysis.analyzer import Analyzer
from upright.api.budget import Budget
from upright.api.metrics import Metrics
from upright.api.settings import Settings
from upright.options import FixOptions, Options
from upright.photo.decode import open_photo
from upright.result import Fixed, Result

PREVIEW_SIDE = 640
_TURNING_BYTES_PER_PIXEL = 50
"""Turning pixels holds the picture, its turned copy, an encoder and the copy read back."""
_RETAGGED = ("JPEG", "PNG", "TIFF", "AVIF")


class Jobs:
    def __init__(self, analyzer: Analyzer, settings: Settings, metrics: Metrics) -> None:
        self._analyzer = analyzer
        self._limits = settings.limits
        self._memory = Budget(settings.decode_memory)
        self._metrics = metrics

    def analyze(self, data: bytes, options: Options) -> Result:
        photo = open_photo(data, self._limits)
        with self._memory.hold(self._analyzer.memory_needed(photo, options)):
            result, seconds_by_stage = self._analyzer.analyze_timed(photo, options)
        self._metrics.judged(result, seconds_by_stage)
        return result

    def fix(self, data: bytes, options: FixOptions) -> Fixed:
        photo = open_photo(data, self._limits)
        needed = self._analyzer.memory_needed(photo, options) + 2 * len(data)
        if options.mode == "pixels" or photo.format not in _RETAGGED:
            needed += _TURNING_BYTES_PER_PIXEL * photo.width * photo.height
        del photo
        with self._memory.hold(needed):
            started = perf_counter()
            fixed = self._analyzer.fix(data, **options.model_dump(exclude_unset=True))
        self._metrics.judged(fixed.result, {"fix": perf_counter() - started})
        return fixed

    def preview(self, data: bytes) -> bytes:
        photo = open_photo(data, self._limits)
        with self._memory.hold(photo.memory_needed(PREVIEW_SIDE)):
            picture = Image.fromarray(photo.pixels(PREVIEW_SIDE))
            picture.thumbnail((PREVIEW_SIDE, PREVIEW_SIDE))
        jpeg = io.BytesIO()
        picture.save(jpeg, "JPEG", quality=85)
        return jpeg.getvalue()
