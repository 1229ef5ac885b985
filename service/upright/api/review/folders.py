"""Notices which of a review's files another program may have changed.

Upright, like most programs, replaces a file by renaming a new one over it, and keeps each choice
in a record of its own. Both change a folder's time, so an idle folder costs two `stat` calls. This
is polling because network shares send no notifications.
"""

import os
import time
from contextlib import suppress
from pathlib import Path

from upright.api.review.file import ReviewedFile
from upright.library import record
from upright.library.files import COARSEST_CLOCK_NS


class WatchedFolder:
    def __init__(self, path: Path) -> None:
        self._photos, self._records = _FolderListing(path), _FolderListing(path / record.FOLDER)
        self._files: dict[str, ReviewedFile] = {}
        """By the key that names their records."""
        self._written: set[ReviewedFile] = set()

    def add(self, file: ReviewedFile) -> None:
        self._files[record.key(Path(file.target).name)] = file

    def note_written(self, file: ReviewedFile) -> None:
        """A choice that is undone before the next listing would leave no trace in it."""
        self._written.add(file)

    def changed_files(self) -> set[ReviewedFile]:
        """Those whose file or records were added, removed or replaced since the last call."""
        written = {self._written.pop() for _ in range(len(self._written))}
        keys = {record.key(name) for name in self._photos.changed_names()}
        keys |= {name.partition(".")[0] for name in self._records.changed_names()}
        return written | {self._files[key] for key in keys if key in self._files}


class _FolderListing:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._time_ns: int | None = None
        self._entries: set[tuple[str, int]] = set()
        self.changed_names()

    def changed_names(self) -> set[str]:
        entries, time_ns = set(), None
        with suppress(OSError):
            if (time_ns := self._path.stat().st_mtime_ns) == self._time_ns:
                return set()
            with os.scandir(self._path) as scan:
                entries = {(entry.name, entry.inode()) for entry in scan}
        is_final = time_ns is not None and abs(time.time_ns() - time_ns) > COARSEST_CLOCK_NS
        changed = entries ^ self._entries
        self._entries, self._time_ns = entries, time_ns if is_final else None
        return {name for name, _ in changed}
