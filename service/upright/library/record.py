"""One change to one photo and its sidecar, as it is stored in the hidden folder beside them.

A record is a line of JSON, followed by what `delta` keeps of each file that changed. It is named
by a hash of the photo's name, and numbered.
"""

import hashlib
import json
import os
import re
import stat
from collections import defaultdict
from dataclasses import asdict, dataclass, field
from itertools import count, takewhile
from pathlib import Path

from upright.errors import FileRefused
from upright.library import delta
from upright.result import DEGREES

FOLDER = ".upright-undo"
FORMAT = 2
_NAME = re.compile(r"([0-9a-f]{32})\.(\d+)")


@dataclass(frozen=True)
class Edit:
    """What became of one file. `before` and `after` are hashes of its content."""

    name: str
    before: str | None
    """None if the file was made."""
    after: str
    mtime: int | None = None
    """Its time before, in nanoseconds. None if the change kept it."""
    kept: int = -1
    """The length of its part of the record."""


@dataclass(frozen=True)
class Decision:
    """What a change says about which way is up."""

    turn: int = 0
    """Degrees by which the photo itself, or its first page, was turned."""
    choice: int | None = None
    """If a person chose, the turn that the file still needs: 0, unless a sidecar holds the turn."""
    pages: tuple[int, ...] = ()
    """If a person has settled only some pages, now or before: those, counted from 0."""
    sketch: str = ""
    """The picture in a few grey values, to know it again when its metadata has been edited."""

    @property
    def settled(self) -> bool:
        return self.choice is not None and not self.pages


@dataclass(frozen=True)
class Record:
    name: str
    run: int
    """When its run began, in nanoseconds. Format 1 knows no runs, and counts as run 0."""
    content: str
    """A hash of the photo as the change left it."""
    edits: tuple[Edit, ...]
    stamp: tuple[int, ...] = ()
    """The size and time of the photo as the change left it."""
    meaning: Decision = field(default_factory=Decision)
    format: int = FORMAT
    path: Path = field(default=Path(), compare=False)

    def header(self) -> bytes:
        return json.dumps({k: v for k, v in asdict(self).items() if k != "path"}).encode() + b"\n"

    def earlier(self, edit: Edit, current: bytes) -> bytes | None:
        """The file as it was before `edit`, if that can be made from this and `current`."""
        with self.path.open("rb") as file:
            file.readline()
            file.seek(sum(e.kept for e in self.edits[: self.edits.index(edit)]), os.SEEK_CUR)
            kept = file.read()[: edit.kept] if self.format > 1 else file.read()
        recover = delta.recover if self.format > 1 else delta.recover_format_1
        return next((old for old in recover(kept, current) if digest(old) == edit.before), None)


def read(path: Path) -> Record:
    try:
        if not stat.S_ISREG(path.lstat().st_mode):
            raise damaged(path)
        with path.open("rb") as file:
            header = json.loads(file.readline(1 << 16))
        if header.get("format", 1) > FORMAT:
            raise FileRefused(f"its record, {FOLDER}/{path.name}, needs a newer Upright")
        if "format" not in header:
            edit = Edit(header["name"], header["before"], header["after"])
            record = Record(edit.name, 0, edit.after, (edit,), format=1, path=path)
        else:
            meaning = header["meaning"]
            header["meaning"] = Decision(**meaning | {"pages": tuple(meaning["pages"])})
            header["edits"] = tuple(Edit(**edit) for edit in header["edits"])
            record = Record(**header | {"stamp": tuple(header["stamp"])}, path=path)
        if _is_sound(record):
            return record
    except (ValueError, LookupError, TypeError, AttributeError):
        pass
    raise damaged(path)


def _is_sound(record: Record) -> bool:
    """It names only files of its own folder, and its numbers are numbers."""
    meaning, names = record.meaning, [record.name, *(edit.name for edit in record.edits)]
    numbers = [record.run, meaning.turn, *meaning.pages]
    numbers += [number for edit in record.edits for number in (edit.kept, edit.mtime or 0)]
    return (
        all(Path(name).name == name not in ("", "..") for name in names)
        and all(isinstance(number, int) for number in numbers)
        and meaning.choice in (None, *DEGREES)
        and bytes.fromhex(meaning.sketch).hex() == meaning.sketch
    )


def damaged(path: Path) -> FileRefused:
    return FileRefused(f"its record, {FOLDER}/{path.name}, is damaged; the photo is left as it is")


def key(name: str) -> str:
    return digest(os.fsencode(name))[:32]


def has_journal(folder: Path) -> bool:
    """A link is none: it would lead to the records of other photos."""
    return os.path.isdir(folder / FOLDER) and not (folder / FOLDER).is_symlink()  # noqa: PTH112


def path_of(photo: Path, number: int) -> Path:
    return photo.parent / FOLDER / f"{key(photo.name)}.{number}"


def paths_of(photo: Path) -> list[Path]:
    """A photo's records, oldest first, without listing the folder."""
    paths = (path_of(photo, number) for number in count()) if has_journal(photo.parent) else ()
    return list(takewhile(os.path.lexists, paths))


def paths_in(folder: Path) -> dict[str, list[Path]]:
    """All records of the photos in `folder`, by `key`, oldest first."""
    found = defaultdict(list)
    paths = (folder / FOLDER).iterdir() if has_journal(folder) else ()
    for name, number in (match.groups() for p in paths if (match := _NAME.fullmatch(p.name))):
        found[name].append(int(number))
    return {k: [folder / FOLDER / f"{k}.{n}" for n in sorted(ns)] for k, ns in found.items()}


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
