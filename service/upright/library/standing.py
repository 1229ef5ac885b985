"""What the journal remembers of a photo: whether a person settled it, and how it was turned."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from upright.errors import UprightError
from upright.library import record
from upright.library.original import Original
from upright.library.record import Record
from upright.library.search import PhotoFile
from upright.photo.source import DEFAULT_LIMITS, Limits

if TYPE_CHECKING:
    from upright.photo.decode import Photo

_FINGERPRINT_SIDE, _FINGERPRINT_TOLERANCE = 16, 6


@dataclass(frozen=True)
class ReviewState:
    settled: bool = False
    """A person has said which way is up, for the whole file or for `settled_pages`."""
    settled_pages: frozenset[int] | None = None
    """Counted from 0. None unless some pages are settled and others are not."""
    turned_by_person: int = 0
    turned_by_fix: int = 0
    """Degrees. Records of format 1 do not say, so see `changed_by_fix` too."""
    changed_by_fix: bool = False


def standing(entry: PhotoFile, limits: Limits = DEFAULT_LIMITS) -> ReviewState:
    """The photo is read only if it has a record, and its size or time has changed since."""
    latest = latest_record(entry, cache(partial(Original.read, entry, limits)))
    if latest is None:
        return ReviewState()
    meaning = latest.meaning
    pages = frozenset(meaning.pages) or None
    if meaning.choice is not None:
        return ReviewState(True, pages, turned_by_person=meaning.turn)
    changed = any(edit.name == latest.name for edit in latest.edits)
    return ReviewState(bool(pages), pages, turned_by_fix=meaning.turn, changed_by_fix=changed)


def last_change(original: Original, run: int) -> Record | None:
    """The photo's latest record. A person's choice is found even if the file was renamed since."""
    if latest := latest_record(original.entry, lambda: original):
        return latest
    choices = _choices_by_content(Path(original.entry.path).parent, run)
    return choices.get(record.digest(original.data)) if choices else None


def latest_record(entry: PhotoFile, read: Callable[[], Original]) -> Record | None:
    """The last record of this name, if it is about the picture that is there now."""
    path = Path(entry.path)
    for place in (path, path.resolve()) if entry.is_link else (path,):
        for stored in reversed(record.paths_of(place)):
            with suppress(UprightError, FileNotFoundError):
                latest, status = record.read(stored), path.stat()
                if (
                    latest.stamp == (status.st_size, status.st_mtime_ns)
                    or latest.content == record.digest(read().data)
                    or (
                        (drawn := latest.meaning.sketch)
                        and _alike(drawn, fingerprint(read().photo))
                    )
                ):
                    return latest
                if not any(edit.before == record.digest(read().data) for edit in latest.edits):
                    break  # Otherwise a kill kept this change from being made.
    return None


def fingerprint(photo: "Photo") -> str:
    """A few grey values of the picture as displayed."""
    from PIL import Image

    grey = Image.fromarray(photo.pixels(8 * _FINGERPRINT_SIDE)).convert("L")
    small = grey.resize((_FINGERPRINT_SIDE, _FINGERPRINT_SIDE), Image.Resampling.BOX)
    return small.tobytes().hex()


def _alike(one: str, other: str) -> bool:
    pairs = zip(bytes.fromhex(one), bytes.fromhex(other), strict=False)
    return len(one) == len(other) and all(abs(a - b) <= _FINGERPRINT_TOLERANCE for a, b in pairs)


@lru_cache(maxsize=4)
def _choices_by_content(folder: Path, run: int) -> dict[str, Record]:
    """Of the photos that their names no longer lead to. Read once for each run."""
    choices = {}
    for paths in record.paths_in(folder).values():
        with suppress(UprightError, OSError):
            latest = record.read(paths[-1])
            if latest.meaning.sketch and not _still_there(folder / latest.name, latest):
                choices[latest.content] = latest
    return choices


def _still_there(path: Path, latest: Record) -> bool:
    if not os.path.exists(path):  # noqa: PTH110
        return False
    return latest.stamp == (path.stat().st_size, path.stat().st_mtime_ns)
