"""One photo's job, and what came of it."""

import os
from dataclasses import dataclass
from typing import NamedTuple

from upright.errors import UprightError


class Job(NamedTuple):
    path: str
    name: str
    """Where the photo goes within an output folder."""
    named: bool = False
    """On the command line, and not merely found in a folder."""


class Outcome(NamedTuple):
    """Made ready in the worker, so that the parent has little to do but print it."""

    group: str
    """`upright`, `turn`, `undecided` or `failed`."""
    line: str
    """A table row, or a line of JSON."""
    confidence: float = 0
    figure: str = ""
    """HTML for the report."""


@dataclass
class Correction:
    """What `fix` did, or with `--dry-run` would do."""

    applied: int
    method: str
    output: str | None = None
    note: str | None = None


def explain(error: Exception, about: str | None = None) -> str:
    """The cause. It names the file concerned, unless that is `about`."""
    if isinstance(error, UprightError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        name = error.filename2 or error.filename
        other = isinstance(name, str) and os.path.normpath(name) != os.path.normpath(about or "")
        return f"{error.strerror}: {name}" if other else error.strerror
    if isinstance(error, MemoryError):
        return "Out of memory. Try again with --jobs 1."
    return f"Unexpected {type(error).__name__}: {error}"


def code_of(error: Exception) -> str:
    if isinstance(error, UprightError):
        return error.code
    if isinstance(error, FileNotFoundError):
        return "not_found"
    return "file_error" if isinstance(error, OSError) else "internal_error"
