"""Changes a photo and its sidecar in place, with a record by which that can be taken back.

The record lies in a hidden folder beside the photo, so that it moves with the photos. It is on
disk before a file is swapped: wherever a run is killed, the files are either as they were or can
be made so.
"""

import os
import stat
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from upright.errors import FileRefused
from upright.library import delta, files, record
from upright.library.files import Rewrite
from upright.library.record import FOLDER, Edit, Record, digest


def check(rewrites: Sequence[Rewrite]) -> None:
    """Raise what `change` would raise for want of permission."""
    for rewrite in rewrites:
        if rewrite.changes and rewrite.as_read:
            files.require_writable(rewrite.path)
        files.require_writable_folder(rewrite.path.parent)


def change(
    photo: Rewrite,
    sidecar: Rewrite | None,
    draft: Record,
    record_count: int | None = None,
    amends: Record | None = None,
) -> os.stat_result:
    """Complete and store the record, make the change, and return the photo's new status.

    `record_count` is how many records the photo had when the change was planned. With `amends`,
    the rewrites start from the files as they were before that record, which the new one replaces.
    Each file is still written only once.
    """
    assert photo.as_read
    amended = {edit.name: edit for edit in amends.edits} if amends else {}
    rewrites = [r for r in (sidecar, photo) if r and (r.changes or r.path.name in amended)]
    kept = [
        delta.whole(r.old) if r is photo and draft.moved_pixels else delta.keep(r.old, r.new)
        for r in rewrites
    ]
    mtime = photo.noticeable_time if rewrites[-1:] == [photo] else photo.as_read.st_mtime_ns
    stored = replace(
        draft,
        content=digest(photo.new),
        stamp=(len(photo.new), mtime),
        edits=tuple(_edit(r, k, amended) for r, k in zip(rewrites, kept, strict=True)),
    )
    with files.locked(photo.path.parent):
        status = files.require_unchanged(photo.path, photo.as_read)
        number = len(record.paths_of(photo.path))
        if record_count is not None and number > record_count:
            raise files.changed_meanwhile(photo.path)
        stored = replace(
            stored, time_ns=time.time_ns(), found=(status.st_mtime_ns, status.st_ctime_ns)
        )
        path = record.path_of(photo.path, number)
        _store(path, [stored.header(), *kept], photo.path)
        _write_all(rewrites, photo, path)
        if amends:
            files.sync_folder(photo.path.parent)
            remove(amends)
        return photo.path.stat()


def store_note(photo: Path, draft: Record) -> None:
    """Keep a record that changes no file, and that no `undo` takes back."""
    with files.locked(photo.parent):
        header = replace(draft, time_ns=time.time_ns()).header()
        _store(record.undone_path_of(photo), [header], photo, overwrite=True)


def remove(stored: Record) -> None:
    """Delete a record and close the gap in the numbers. The folder must be locked."""
    paths = record.paths_of(stored.photo_path)
    later = paths[paths.index(stored.path) + 1 :] if stored.path in paths else []
    blocked_marker(stored.path).unlink(missing_ok=True)
    for target, source in zip([stored.path, *later], later, strict=False):
        source.replace(target)
    if not later:
        stored.path.unlink()


def tidy(folder: Path) -> None:
    """Remove what a killed run left in `folder`, and its journal if that is empty."""
    with suppress(OSError):
        if files.has_leftovers(folder):
            with files.locked(folder):
                files.sweep(folder)
                if record.has_journal(folder):
                    files.sweep(folder / FOLDER)
                    (folder / FOLDER).rmdir()


def blocked_marker(path: Path) -> Path:
    """Exists once `undo` has reported that it cannot take back the record at `path`."""
    return path.with_name(f"{path.name}.passed")


def _edit(rewrite: Rewrite, kept: bytes, amended: dict[str, Edit]) -> Edit:
    name, as_read = rewrite.path.name, rewrite.as_read
    before, mtime = (digest(rewrite.old), as_read.st_mtime_ns) if as_read else (None, None)
    mtime = amended[name].mtime if name in amended else mtime
    return Edit(name, before, digest(rewrite.new), mtime, len(kept), len(rewrite.old))


def _store(path: Path, chunks: list[bytes], photo: Path, *, overwrite: bool = False) -> None:
    """The record holds parts of the photo, so only those who may read that may read this."""
    with suppress(FileExistsError):
        path.parent.mkdir()
        files.copy_access(photo.parent, path.parent)
    if not record.has_journal(photo.parent):
        raise FileRefused(f"{path.parent} is a link or a file, and must be a folder; remove it")
    try:
        files.create(path, chunks, photo, overwrite=overwrite)
    except FileExistsError:  # On a share without locks, another run was first.
        raise files.changed_meanwhile(photo) from None
    with suppress(OSError):
        path.chmod(path.stat().st_mode | stat.S_IWUSR)
    files.sync_folder(path.parent)
    files.sync_folder(photo.parent)


def _write_all(rewrites: list[Rewrite], photo: Rewrite, record_path: Path) -> None:
    """If a file cannot be written, the sidecar is put back, and the record goes."""
    written: list[tuple[Rewrite, bytes]] = []
    try:
        for rewrite in rewrites:
            is_photo = rewrite is photo
            on_disk = rewrite.path.read_bytes() if rewrite.as_read and not is_photo else b""
            _write(rewrite, is_photo=is_photo)
            written.append((rewrite, on_disk))
    except (OSError, FileRefused):
        for rewrite, on_disk in written:
            if rewrite.as_read:
                path = rewrite.path.resolve()
                files.replace(path, on_disk, path.stat(), rewrite.as_read.st_mtime_ns)
            else:
                rewrite.path.unlink()
        record_path.unlink()
        raise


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
