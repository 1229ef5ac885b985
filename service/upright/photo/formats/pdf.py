"""PDF. Pages are drawn for the analysis, and corrected by their `/Rotate` alone."""

import os
import pickle
import subprocess
import sys
import threading
import time
import weakref
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from PIL import Image

from upright.errors import CannotCorrect, DamagedPhoto, Signed, UnsupportedFormat
from upright.photo.orientation import Orientation
from upright.photo.source import Limits
from upright.photo.stored import Codec, StoredImage, decoded_once

DOTS_PER_INCH = 150
MAX_SIDE = 3000
PAGE_SECONDS = 30.0
FILE_SECONDS = 600.0

_PROGRAM = Path(__file__).with_name("pdf_process.py")
_PROCESS_MEMORY = 64 << 20
_REFUSALS = {
    "encrypted": (
        UnsupportedFormat,
        "The PDF is encrypted. Save a copy without its password and restrictions.",
    ),
    "signed": (
        Signed,
        "The PDF is signed, and turning a page would break the signature. "
        "Correct an unsigned copy, and sign that.",
    ),
    "changed": (
        CannotCorrect,
        "The corrected PDF did not read back as the turned pages, so it was discarded. "
        "Save it again from a PDF viewer, which repairs it.",
    ),
    "damaged": (
        DamagedPhoto,
        "The PDF is damaged or truncated, or needs more memory than is allowed. "
        "Copy it again, or save it from its source.",
    ),
    "slow": (
        DamagedPhoto,
        "The PDF takes longer to read than is allowed, so it may be damaged. "
        "Save it again from its source, or split it.",
    ),
}


class _Process:
    """Calls `pdf_process.Document` in a process that lives from the first call until this goes."""

    def __init__(self, data: bytes) -> None:
        self._data, self._seconds_left = data, FILE_SECONDS
        self._lock = threading.Lock()
        self._child: Any = None

    def call(self, seconds: float, name: str, *arguments: object) -> Any:
        with self._lock:
            seconds, started = min(seconds, self._seconds_left), time.monotonic()
            try:
                refusal, answer = self._ask((seconds, name, arguments))
            except (EOFError, BrokenPipeError, pickle.UnpicklingError):
                refusal = "slow" if time.monotonic() - started >= seconds else "damaged"
                _stop(self._child)
                self._child = None
            self._seconds_left -= time.monotonic() - started
        if refusal:
            error, message = _REFUSALS[refusal]
            raise error(message)
        return answer

    def _ask(self, request: tuple[float, str, object]) -> Any:
        if request[0] <= 0:
            return "slow", None
        if self._child is None:
            self._child = subprocess.Popen(
                [sys.executable, "-P", _PROGRAM],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
                start_new_session=True,  # Ctrl-C is the caller's to handle.
            )
            weakref.finalize(self, _stop, self._child)
            pickle.dump(self._data, self._child.stdin)
        pickle.dump(request, self._child.stdin)
        self._child.stdin.flush()
        return pickle.load(self._child.stdout)


def _stop(child: "subprocess.Popen[bytes]") -> None:
    with suppress(OSError), child:
        child.kill()


def _pixels(points: tuple[float, float]) -> tuple[int, int]:
    scale = min(DOTS_PER_INCH / 72, MAX_SIDE / max(points))
    return max(1, round(points[0] * scale)), max(1, round(points[1] * scale))


def read(data: bytes, limits: Limits) -> StoredImage:
    if not (find_spec("pypdfium2") and find_spec("pikepdf")):
        raise UnsupportedFormat(
            "Reading PDF needs Upright's extra 'pdf'. Run pip install '.[pdf]' in its source "
            "folder, or pip install pypdfium2 pikepdf."
        )
    # This process ends at once, so that an opened photo holds none while it is queued.
    sizes = list(map(_pixels, _Process(data).call(PAGE_SECONDS, "sizes", limits.max_pages)))
    limits.check_pages(len(sizes), sizes)
    process = _Process(data)

    def page(index: int, size: tuple[int, int]) -> StoredImage:
        def render() -> Image.Image:
            return Image.frombytes("RGB", size, process.call(PAGE_SECONDS, "render", index, *size))

        memory = _PROCESS_MEMORY + len(data) + 13 * size[0] * size[1]
        return StoredImage(*size, 1, decoded_once(render), memory)

    readers = [partial(page, index, size) for index, size in enumerate(sizes)]
    return replace(readers[0](), pages=readers)


def rotated(data: bytes, pages: Mapping[int, Orientation]) -> bytes:
    if any(transform.mirrored for transform in pages.values()):
        raise CannotCorrect(
            "A PDF's page can be rotated, but not mirrored. Mirror the scan itself."
        )
    quarters = {index: transform.quarters for index, transform in pages.items()}
    return bytes(_Process(data).call(4 * PAGE_SECONDS, "rotated", quarters))


CODEC = Codec(read, rotated, rotated)
