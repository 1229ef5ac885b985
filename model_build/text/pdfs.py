"""Pages of real PDFs, rendered upright by the direction of their text layer."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pypdfium2 as pdfium

from upright.arrays import Pixels

_DOTS_PER_INCH, _MAX_SIDE = 150, 2400
_MIN_CHARACTERS, _MIN_AGREEMENT = 40, 0.9


def upright_pages(path: Path) -> Iterator[Pixels]:
    """In grey. Pages with little text, or with over a tenth of it running another way, are left."""
    with pdfium.PdfDocument(path) as document:
        for page in document:
            text, counts = page.get_textpage(), np.zeros(4)
            for index in range(text.count_chars()):
                if chr(pdfium.raw.FPDFText_GetUnicode(text, index)).isalnum():
                    clockwise_radians = pdfium.raw.FPDFText_GetCharAngle(text, index)
                    counts[round(clockwise_radians / (math.pi / 2)) % 4] += 1
            if counts.max() >= max(_MIN_CHARACTERS, _MIN_AGREEMENT * counts.sum()):
                page.set_rotation(-90 * int(counts.argmax()) % 360)
                scale = min(_DOTS_PER_INCH / 72, _MAX_SIDE / max(page.get_size()))
                yield np.array(page.render(scale).to_pil().convert("L"))
