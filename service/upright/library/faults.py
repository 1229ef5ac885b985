"""Converts any exception about one file into an error code and a message."""

import os
from dataclasses import dataclass

from upright.errors import UprightError


@dataclass(frozen=True)
class Fault:
    path: str
    code: str
    detail: str

    @staticmethod
    def of(path: str, error: Exception) -> "Fault":
        return Fault(path, _code(error), explain(error, path))


def explain(error: Exception, about: str | None = None) -> str:
    """The cause. It names the file concerned, unless that is `about`."""
    if isinstance(error, UprightError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        name = error.filename2 or error.filename
        if isinstance(name, str) and os.path.basename(name).startswith(".upright-"):  # noqa: PTH119
            return f"{error.strerror}: cannot write in {os.path.dirname(name) or os.curdir}"  # noqa: PTH120
        other = isinstance(name, str) and os.path.normpath(name) != os.path.normpath(about or "")
        return f"{error.strerror}: {name}" if other else error.strerror
    if isinstance(error, MemoryError):
        return "Out of memory. Try again with --jobs 1."
    return f"Unexpected {type(error).__name__}: {error}"


def _code(error: Exception) -> str:
    if isinstance(error, UprightError):
        return error.code
    if isinstance(error, FileNotFoundError):
        return "not_found"
    return "file_error" if isinstance(error, OSError) else "internal_error"
