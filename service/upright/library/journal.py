"""Changes a photo and its sidecar in place, and takes such a change back.

Each change leaves a record in a hidden folder beside the photo, so that it moves with the photos.
The record is on disk before a file is swapped: wherever a run is killed, the files are either
as they were or can be made so.
"""

import os
import stat
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from upright.errors import FileRefused
from upright.library import delta, files, record
from upright.library.record import FOLDER, Decision, Edit, Record, digest


@dataclass(frozen=True)
class Rewrite:
    """A file as it was read, and what it is to hold."""

    path: Path
    old: bytes
    new: bytes
    as_read: os.stat_result | None
    """None if there is no such file yet."""

    @property
    def changes(self) -> bool:
        return self.new != self.old

    @property
    def noticeable_time(self) -> int:
        """Later than the file's, so that programs that compare times see the change.

        But only a little later, since its time places an undated scan in a timeline.
        """
        return (self.as_read.st_mtime_ns if self.as_read else 0) + files.NOTICEABLE


class EditedSince(FileRefused):
    """Taking a change back would lose what was done to the file afterwards."""


def new_run() -> int:
    """What marks changes as belonging together. Later runs have larger numbers."""
    return time.time_ns()


def check(rewrites: Sequence[Rewrite]) -> None:
    """Raise what `change` would raise for want of permission."""
    for rewrite in rewrites:
        if rewrite.changes and rewrite.as_read:
            files.require_writable(rewrite.path)
        files.require_writable_folder(rewrite.path.parent)


def change(photo: Rewrite, sidecar: Rewrite | None, run: int, meaning: Decision) -> None:
    """Record the change, and make it."""
    assert photo.as_read
    rewrites = [rewrite for rewrite in (sidecar, photo) if rewrite and rewrite.changes]
    kept = [delta.keep(rewrite.old, rewrite.new) for rewrite in rewrites]
    edits = tuple(map(_edit, rewrites, kept))
    stamp = len(photo.new), photo.noticeable_time if photo.changes else photo.as_read.st_mtime_ns
    entry = Record(photo.path.name, run, digest(photo.new), edits, stamp, meaning)
    with files.locked(photo.path.parent):
        files.require_unchanged(photo.path, photo.as_read)
        entry = _store(entry, kept, photo.path)
        for index, rewrite in enumerate(rewrites):
            try:
                _write(rewrite, is_photo=rewrite is photo)
            except (OSError, FileRefused):
                _revert(entry, edits[:index])
                raise


def revert(entry: Record) -> bool:
    """Take the change back. False if a kill kept it from being made, or it is undone already."""
    folder = entry.path.parent.parent
    files.require_writable_folder(folder)
    with files.locked(folder):
        if not entry.path.exists() or record.read(entry.path) != entry:  # Another `undo` was first.
            return False
        return _revert(entry, entry.edits) or not entry.edits


def restorations(entry: Record, edits: Sequence[Edit]) -> list[tuple[Edit, Rewrite]]:
    """How to take back those of `edits` that are in effect. Raises if any cannot be."""
    found = []
    for edit in edits:
        path = entry.path.parent.parent / edit.name
        subject = "it" if edit.name == entry.name else edit.name
        if edit.before is None and not os.path.lexists(path):
            continue
        if not path.exists() or (path.is_symlink() and edit.name == entry.name):
            raise FileRefused(
                f"{subject} was moved or renamed after the fix; put it back to undo that"
            )
        as_read, current = files.regular_status(path), path.read_bytes()
        if (content := digest(current)) == edit.before:
            continue
        if content != edit.after:
            raise EditedSince(
                f"{subject} was edited after the fix, and undoing would lose that edit"
            )
        if (old := b"" if edit.before is None else entry.earlier(edit, current)) is None:
            raise record.damaged(entry.path)
        files.require_writable(path)
        found.append((edit, Rewrite(path, current, old, as_read)))
    return found


def tidy(folder: Path) -> None:
    """Remove what a killed run left in `folder`, and its journal if that is empty."""
    with suppress(OSError):
        if files.has_leftovers(folder):
            with files.locked(folder):
                files.sweep(folder)
                if record.has_journal(folder):
                    files.sweep(folder / FOLDER)
                    (folder / FOLDER).rmdir()


def _edit(rewrite: Rewrite, kept: bytes) -> Edit:
    before = digest(rewrite.old) if rewrite.as_read else None
    mtime = rewrite.as_read.st_mtime_ns if rewrite.as_read else None
    return Edit(rewrite.path.name, before, digest(rewrite.new), mtime, len(kept))


def _store(entry: Record, kept: list[bytes], photo: Path) -> Record:
    """The record holds parts of the photo, so only those who may read that may read this."""
    path = record.path_of(photo, len(record.paths_of(photo)))
    with suppress(FileExistsError):
        path.parent.mkdir()
        files.copy_access(photo.parent, path.parent)
    if not record.has_journal(photo.parent):
        raise FileRefused(f"{path.parent} is a link or a file, and must be a folder; remove it")
    files.create(path, [entry.header(), *kept], photo)
    with suppress(PermissionError):
        path.chmod(path.stat().st_mode | stat.S_IWUSR)
    files.sync_folder(path.parent)
    files.sync_folder(photo.parent)
    return replace(entry, path=path)


def _write(rewrite: Rewrite, *, is_photo: bool) -> None:
    if rewrite.as_read is None:
        try:
            files.create(rewrite.path, [rewrite.new])
        except FileExistsError:
            raise files.ChangedMeanwhile(
                f"{rewrite.path.name} is in the way; run this again, or remove it"
            ) from None
        return
    mtime = rewrite.noticeable_time if is_photo else max(rewrite.noticeable_time, time.time_ns())
    files.replace(rewrite.path.resolve(), rewrite.new, rewrite.as_read, mtime)


def _revert(entry: Record, edits: Sequence[Edit]) -> bool:
    found = restorations(entry, edits)
    for edit, rewrite in found:
        assert rewrite.as_read
        if edit.before is None:
            rewrite.path.unlink()
        else:
            mtime = rewrite.as_read.st_mtime_ns if edit.mtime is None else edit.mtime
            files.replace(rewrite.path.resolve(), rewrite.new, rewrite.as_read, mtime)
    files.sync_folder(entry.path.parent.parent)
    passed_mark(entry.path).unlink(missing_ok=True)
    entry.path.unlink()
    return bool(found)


def passed_mark(path: Path) -> Path:
    """Exists once `undo` has told that it cannot take back the record at `path`."""
    return path.with_name(f"{path.name}.passed")
