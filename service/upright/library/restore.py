"""Takes back the change of one record.

A file that is as the change left it is restored byte for byte. In one whose metadata was edited
since, only the orientation is set back, and the edits stay.
"""

import os
from dataclasses import dataclass
from pathlib import Path

from upright.errors import FileRefused
from upright.library import files, journal, memory, record
from upright.library.decision import AS_IT_IS
from upright.library.original import Original
from upright.library.record import Edit, Record, digest
from upright.photo.xmp import XmpPacket


class EditedSince(FileRefused):
    """Taking a change back would lose what was done to the file afterwards."""


@dataclass(frozen=True)
class Restoration:
    path: Path
    as_read: os.stat_result
    data: bytes | None
    """None removes a file that the change made."""
    mtime: int


def revert(stored: Record, *, exactly: bool = False) -> bool:
    """False if a kill kept the change from being made, or if another `undo` was first."""
    folder = stored.photo_path.parent
    files.require_writable_folder(folder)
    with files.locked(folder):
        if not stored.path.exists() or record.read(stored.path) != stored:
            return False
        found = restorations(stored, exactly=exactly)
        was_made = bool(found) or not stored.edits or _was_rotated_back(stored)
        for each in found:
            if each.data is None:
                each.path.unlink()
            else:
                files.replace(each.path.resolve(), each.data, each.as_read, each.mtime)
        files.sync_folder(folder)
        journal.remove(stored)
    return was_made


def restorations(stored: Record, *, exactly: bool = False) -> list[Restoration]:
    """What each file of the record is to become. Raises if any cannot be restored."""
    found = []
    for edit in stored.edits:
        path, is_photo = stored.photo_path.with_name(edit.name), edit.name == stored.name
        if edit.before is None and not os.path.lexists(path):
            continue
        if not path.exists() or (path.is_symlink() and is_photo):
            subject = "it" if is_photo else edit.name
            raise FileRefused(
                f"{subject} was moved or renamed after the fix; put it back to undo that"
            )
        as_read, current = files.regular_status(path), path.read_bytes()
        content = digest(current)
        if (is_photo and stored.never_reached(as_read)) or content == edit.before != edit.after:
            continue
        if content == edit.after:
            data = None if edit.before is None else stored.earlier(edit, current)
            if data is None and edit.before:
                raise record.damaged(stored.path)
            mtime = as_read.st_mtime_ns if edit.mtime is None else edit.mtime
        elif exactly:
            raise _edited_since(stored, edit)
        elif (data := with_orientation_set_back(stored, edit, current)) == current:
            continue
        else:
            mtime = as_read.st_mtime_ns + files.NOTICEABLE
        files.require_writable(path)
        found.append(Restoration(path, as_read, data, mtime))
    return found


def with_orientation_set_back(stored: Record, edit: Edit, current: bytes) -> bytes:
    """An orientation that someone has changed since is theirs, and stays."""
    from upright.photo.correct import correct

    if stored.format < record.FORMAT or stored.moved_pixels:
        raise _edited_since(stored, edit)
    if edit.name != stored.name:
        packet, (before, after) = XmpPacket(current), stored.sidecar_tags
        if before == after or packet.orientation != after:
            return current
        packet.set_orientation(before)
        return packet.to_bytes()
    original = Original.of(stored.photo_path).with_content(current)
    if (pages := memory.pages_in(original, stored)) is None:
        raise _edited_since(stored, edit)
    changes = {i: page.change.inverse() for i, page in pages.items() if page.change != AS_IT_IS}
    each_page = [changes.get(index) for index in range(original.photo.page_count)]
    corrected = correct(original.photo, each_page, chosen=False)
    if corrected.method not in ("tag", "unchanged"):
        raise _edited_since(stored, edit)
    return corrected.data


def _was_rotated_back(stored: Record) -> bool:
    """For a record with nothing left to restore: whether its change had been made at all."""
    is_known = stored.format == record.FORMAT and stored.photo_path.exists()
    return is_known and not stored.never_reached(stored.photo_path.stat())


def _edited_since(stored: Record, edit: Edit) -> EditedSince:
    subject = "it" if edit.name == stored.name else edit.name
    return EditedSince(f"{subject} was edited after the fix, and undoing would lose that edit")
