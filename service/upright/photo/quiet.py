"""Keeps the imaging libraries off stderr. What matters of their complaints is raised as errors."""

import ctypes
import logging
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from PIL import Image

_FILTERS = threading.RLock()


@contextmanager
def no_warnings() -> Iterator[None]:
    """For short calls only: the filters belong to the process, so threads run one at a time."""
    with _FILTERS, warnings.catch_warnings(action="ignore"):
        yield


def silence_tiff_libraries() -> None:
    for name in ("PIL.TiffImagePlugin", "tifffile"):
        logging.getLogger(name).addHandler(logging.NullHandler())
    # Pillow turns libtiff's warnings off, but not its errors. Its Windows build hides the call.
    with suppress(AttributeError, OSError):
        ctypes.CDLL(Image.core.__file__).TIFFSetErrorHandler(None)  # type: ignore[attr-defined]
