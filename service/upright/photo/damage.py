"""Reports damage to a file of any format in one way."""

import re
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

import cv2
from PIL import Image

from upright.errors import DamagedPhoto, TooManyPixels, UnsupportedFormat, UprightError

DAMAGE: tuple[type[Exception], ...] = (
    ArithmeticError,
    EOFError,
    LookupError,
    OSError,
    RuntimeError,
    SyntaxError,
    TypeError,
    ValueError,
    Image.DecompressionBombError,
    cv2.error,
    struct.error,
    zlib.error,
)
"""What the parsers and Pillow's decoders raise on bytes that break their format's rules."""

_UNSUPPORTED = re.compile("Unsupported (BMP|feature)|unknown pixel mode")
_CUT_SHORT = re.compile("truncated|not enough|end of file|unpack|buffer is smaller", re.IGNORECASE)


@contextmanager
def reporting_damage() -> Iterator[None]:
    try:
        yield
    except UprightError:
        raise
    except DAMAGE as error:
        raise _damaged(error) from error


def _damaged(error: Exception) -> UprightError:
    cause = " ".join(str(error).split())[:200].rstrip(".")
    if isinstance(error, Image.DecompressionBombError):
        return TooManyPixels(
            "The picture has more pixels than its decoder allows. Use PNG or JPEG."
        )
    if _UNSUPPORTED.search(cause):
        return UnsupportedFormat(
            f"This variant of the format is not supported ({cause}). Convert it to PNG or JPEG."
        )
    if isinstance(error, EOFError) or _CUT_SHORT.search(cause):
        return DamagedPhoto(
            "The photo is truncated: the file ends before the picture does. "
            "Copy or upload it again."
        )
    return DamagedPhoto(
        f"The photo is damaged or truncated ({cause}). Copy it again, or save it from its source."
    )
