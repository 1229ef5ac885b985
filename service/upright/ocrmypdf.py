"""A plugin that has OCRmyPDF ask Upright for each page's orientation and skew.

    ocrmypdf --plugin upright.ocrmypdf --rotate-pages --deskew in.pdf out.pdf

Tesseract still reads the words.
"""

import logging
import math
from pathlib import Path
from typing import Any

from ocrmypdf import OrientationConfidence, hookimpl
from ocrmypdf.builtin_plugins.tesseract_ocr import TesseractOcrEngine

from upright import Result, UprightError, analyze
from upright.options import MIN_CONFIDENCE_TO_WRITE

_DEFAULT_THRESHOLD = 14.0
"""OCRmyPDF rotates a page when the confidence reaches `--rotate-pages-threshold`."""

_log = logging.getLogger(__name__)


class UprightEngine(TesseractOcrEngine):
    @staticmethod
    def get_orientation(input_file: Path, options: Any) -> OrientationConfidence:
        """The anticlockwise degrees that put the page right, and the confidence in them.

        The confidence is the log-odds, scaled so that the least that `fix` acts on is OCRmyPDF's
        default threshold. An undecided page has none, so no threshold can rotate it.
        """
        result = _analyze(input_file, skew=False)
        if result is None or result.rotate_clockwise is None:
            return OrientationConfidence(0, 0.0)
        ratio = _log_odds(result.confidence) / _log_odds(MIN_CONFIDENCE_TO_WRITE)
        return OrientationConfidence(-result.rotate_clockwise % 360, _DEFAULT_THRESHOLD * ratio)

    @staticmethod
    def get_deskew(input_file: Path, options: Any) -> float:
        """The anticlockwise degrees that level the writing, which is its clockwise lean."""
        result = _analyze(input_file, skew=True)
        return (result and result.skew) or 0.0


@hookimpl
def get_ocr_engine(options: Any) -> UprightEngine | None:
    """Stands in for Tesseract, but not for another engine that `--ocr-engine` names."""
    wanted = options is None or options.ocr_engine in ("auto", "tesseract")
    return UprightEngine() if wanted else None


def _analyze(page: Path, skew: bool) -> Result | None:
    """A page that Upright refuses, for its size say, is left as it is and still gets its OCR."""
    try:
        return analyze(page, faces=False, skew=skew, min_confidence=MIN_CONFIDENCE_TO_WRITE)
    except UprightError as error:
        _log.warning("Upright left the page as it is. %s", error)
        return None


def _log_odds(probability: float) -> float:
    return math.log(probability / max(1 - probability, 1e-9))
