"""Starts and calls the process that opens a PDF, and turns its failures into our errors."""

import os
import pickle
import signal
import subprocess
import sys
import threading
import time
import weakref
from contextlib import suppress
from pathlib import Path
from typing import Any

from upright.errors import Busy, CannotCorrect, DamagedPhoto, Signed, UnsupportedFormat

FILE_SECONDS = 600.0
PROGRAM = Path(__file__).with_name("pdf_process.py")

_FROM_OUTSIDE = {
    -number for number in signal.Signals if number.name[3:] in ("KILL", "TERM", "INT", "HUP")
}
"""Exit codes of a process that was killed. One that crashes gets other signals."""
_REFUSALS = {
    "encrypted": (
        UnsupportedFormat,
        "The PDF is encrypted, and needs a password to open. Save a copy that needs none.",
    ),
    "forbidden": (
        CannotCorrect,
        "The PDF's permissions forbid rotating its pages. "
        "Ask its owner for a copy that allows document assembly.",
    ),
    "signed": (
        Signed,
        "The PDF is signed, and rotating a page would break the signature. "
        "Correct an unsigned copy, and sign that.",
    ),
    "changed": (
        CannotCorrect,
        "The corrected PDF did not read back as the rotated pages, so it was discarded. "
        "Save it again from a PDF viewer, which repairs it.",
    ),
    "malformed": (
        CannotCorrect,
        "The PDF's structure is too faulty to be updated safely. "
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
    "killed": (
        Busy,
        "The process that reads the PDF was killed twice, probably because the machine is short "
        "of memory. The file may well be sound: try again, or allow more memory.",
    ),
}


class ChildProcess:
    """Calls `pdf_process.Document` in a process that lives from the first call until this goes."""

    def __init__(self, data: bytes) -> None:
        self._data, self._seconds_left = data, FILE_SECONDS
        self._lock = threading.Lock()
        self._child: Any = None

    def call(self, seconds: float, name: str, *arguments: object, memory: int = 0) -> Any:
        """`memory` is what the call is known to need, besides the process's fixed allowance."""
        with self._lock:
            refusal, answer = self._attempt(seconds, memory, name, arguments)
            if refusal == "killed":
                refusal, answer = self._attempt(seconds, memory, name, arguments)
        if refusal:
            error, message = _REFUSALS[refusal]
            raise error(message)
        return answer

    def _attempt(self, seconds: float, *request: object) -> Any:
        seconds, started = min(seconds, self._seconds_left), time.monotonic()
        if seconds <= 0:
            return "slow", None
        try:
            if self._child is None:
                self._start()
            pickle.dump((seconds, *request), self._child.stdin)
            self._child.stdin.flush()
            return pickle.load(self._child.stdout)
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            child, self._child = self._child, None
            with suppress(subprocess.TimeoutExpired):
                child.wait(5)
            was_killed = child.returncode in _FROM_OUTSIDE
            _stop(child)
            is_late = time.monotonic() - started >= seconds
            return "killed" if was_killed else "slow" if is_late else "damaged", None
        finally:
            self._seconds_left -= time.monotonic() - started

    def _start(self) -> None:
        self._child = subprocess.Popen(
            [sys.executable, "-P", PROGRAM],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            start_new_session=True,  # Ctrl-C is the caller's to handle.
        )
        weakref.finalize(self, _stop, self._child)
        pickle.dump(self._data, self._child.stdin)


def _stop(child: "subprocess.Popen[bytes]") -> None:
    with suppress(OSError), child:
        child.kill()
