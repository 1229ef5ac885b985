"""Changes photos in place, and takes changes back.

Each change leaves a record in a hidden folder beside the photo, so that it moves with the photos.
The record is on disk before the photo is swapped: wherever a run is killed, the photo is either
as it was or can be made so.
"""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import count, takewhile
from pathlib import Path

from upright.cli import delta, files
from upright.errors import FileRefused

FOLDER = ".upright-undo"


def change(photo: Path, old: bytes, new: bytes, as_read: os.stat_result) -> None:
    header = {"name": photo.name, "size": len(old), "before": _hash(old), "after": _hash(new)}
    record = _record(photo, len(_records(photo)))
    with suppress(FileExistsError):
        record.parent.mkdir()
        files.copy_access(photo.parent, record.parent)
    files.create(record, [json.dumps(header).encode(), b"\n", delta.difference(old, new)], photo)
    files.sync_folder(record.parent)
    files.sync_folder(photo.parent)
    try:
        files.replace(photo, new, as_read)
    except (OSError, FileRefused):
        record.unlink()
        raise


def undo(photo: Path) -> bool:
    """Take back the last change to `photo`. False if there is none."""
    records = _records(photo)
    if records and (photo.is_symlink() or not photo.exists()):
        raise FileRefused("it was moved or renamed after the fix; put it back to undo that")
    as_read = files.regular_status(photo)
    if not records:
        return False
    new = photo.read_bytes()
    for record in reversed(records):
        old = _earlier_version(new, record)
        if old is not None:
            files.require_writable(photo)
            files.replace(photo, old, as_read)
            files.sync_folder(photo.parent)
        record.unlink()
        if old is not None:
            return True
    return False


def changed_names(folder: Path) -> Iterator[str]:
    """The photos that have a record in `folder`, whether or not they are still there."""
    records = {record.name: record for record in (folder / FOLDER).glob("*.0")}
    for path in folder.iterdir() if records else ():
        if records.pop(_record(path, 0).name, None):
            yield path.name
    for record in records.values():
        with suppress(OSError, ValueError, LookupError, TypeError), record.open("rb") as file:
            yield Path(json.loads(file.readline())["name"]).name


def tidy(folder: Path) -> None:
    """Remove what a killed run left in `folder`, and its journal if that is empty."""
    files.sweep(folder)
    files.sweep(folder / FOLDER)
    with suppress(OSError):
        (folder / FOLDER).rmdir()


def _earlier_version(new: bytes, record: Path) -> bytes | None:
    """None if the recorded change was never made, or is already taken back."""
    line, _, difference = record.read_bytes().partition(b"\n")
    current = _hash(new)
    try:
        header = json.loads(line)
        if current == header["before"]:
            return None
        if current != header["after"]:
            raise FileRefused("it was edited after the fix, and undoing would lose that edit")
        old = delta.restore(new, difference, header["size"])
        if _hash(old) == header["before"]:
            return old
    except (ValueError, LookupError, TypeError):
        pass
    raise FileRefused(f"its record, {FOLDER}/{record.name}, is damaged; the photo is left as it is")


def _records(photo: Path) -> list[Path]:
    """Oldest first."""
    return list(takewhile(Path.exists, (_record(photo, number) for number in count())))


def _record(photo: Path, number: int) -> Path:
    return photo.parent / FOLDER / f"{_hash(os.fsencode(photo.name))[:32]}.{number}"


def _hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
