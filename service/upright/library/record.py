"""One change to one photo and its sidecar, as it is stored in the hidden folder beside them.

A record has a line with its format and a checksum, a line of JSON, and then a `delta` for each
file that changed. It is named by a hash of the photo's name, and numbered in the order of the
changes. `older_records` reads the formats of earlier releases.
"""

import base64
import hashlib
import json
import os
import re
import stat
import zlib
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from itertools import count, takewhile
from pathlib import Path
from typing import Any

from upright.errors import FileRefused
from upright.library import delta, fingerprint
from upright.library.decision import AS_IT_IS, Author, Decision, RunId
from upright.photo.orientation import Orientation

FOLDER = ".upright-undo"
FORMAT = 3
UNDONE = "undone"
_NAME = re.compile(rf"([0-9a-f]{{32}})\.(\d+|{UNDONE})")
_CHANGES = ("change", "total", "pending")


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
    size: int = 0
    """Its size before."""


@dataclass(frozen=True)
class PageRecord:
    """What is remembered of one page."""

    by: Author = "nobody"
    run_started_ns: int | None = None
    """Of the run in which that was decided. None if it was in another program, or by `undo`."""
    fingerprint: bytes = b""
    """Of the page as the change left it."""
    change: Orientation = AS_IT_IS
    """What this record's change did to the page in the photo's own file."""
    total: Orientation = AS_IT_IS
    """What all changes so far did to it. Records of format 1 do not say."""
    pending: Orientation = AS_IT_IS
    """What the file still needs, because the decision went into a sidecar."""

    @property
    def decision(self) -> Decision:
        return Decision(self.pending, self.by)

    @property
    def was_set_elsewhere(self) -> bool:
        """Whether a person decided in another program or by `undo`, and not in a run."""
        return self.by == "person" and self.run_started_ns is None


@dataclass(frozen=True, kw_only=True)
class Record:
    """Its `pages` repeat all that earlier records say, so the latest record alone is consulted."""

    name: str
    run: RunId
    time_ns: int = 0
    content: str = ""
    """A hash of the photo as the change left it."""
    stamp: tuple[int, ...] = ()
    """The size and modification time of the photo as the change left it."""
    found: tuple[int, ...] = ()
    """The modification and status times of the photo before the change."""
    edits: tuple[Edit, ...] = ()
    moved_pixels: bool = False
    """The pixels were rotated, and the record holds the whole original."""
    sidecar_tags: tuple[int, ...] = ()
    """The orientation that the sidecar gave the photo before the change, and after it."""
    pages: Mapping[int, PageRecord] = field(default_factory=dict)
    """The pages that were rotated or chosen, counted from 0."""
    page_count: int = 0
    log_likelihoods: tuple[float, ...] = ()
    """Of the four rotations, before any change. The folder's prior is learned from these."""
    other_pages: PageRecord = field(default_factory=PageRecord)
    """Format 2 has one choice for all pages, and does not count them."""
    format: int = FORMAT
    path: Path = field(default=Path(), compare=False)
    header_size: int = field(default=0, compare=False)

    @property
    def photo_path(self) -> Path:
        return self.path.parent.parent / self.name

    @property
    def photo_edit(self) -> Edit | None:
        return next((edit for edit in self.edits if edit.name == self.name), None)

    def has_stamp(self, status: os.stat_result) -> bool:
        return self.stamp == (status.st_size, status.st_mtime_ns)

    def never_reached(self, status: os.stat_result) -> bool:
        """Whether the photo is untouched since before the change, as after a kill."""
        return self.found == (status.st_mtime_ns, status.st_ctime_ns) and bool(self.photo_edit)

    def header(self) -> bytes:
        left_out = ("other_pages", "format", "path", "header_size")
        fields = {name: value for name, value in vars(self).items() if name not in left_out}
        fields["edits"] = [asdict(edit) for edit in self.edits]
        fields["pages"] = {index: _page_to_json(page) for index, page in self.pages.items()}
        body = json.dumps(fields, separators=(",", ":")).encode() + b"\n"
        return json.dumps({"format": FORMAT, "crc32": zlib.crc32(body)}).encode() + b"\n" + body

    def earlier(self, edit: Edit, current: bytes) -> bytes | None:
        """The file as it was before `edit`, if that can be made from this and `current`."""
        from upright.library import older_records

        start = sum(other.kept for other in self.edits[: self.edits.index(edit)])
        with self.path.open("rb") as file:
            file.seek(self.header_size + start)
            kept = file.read() if edit.kept < 0 else file.read()[: edit.kept]
        if self.format < FORMAT:
            versions = older_records.recover(self.format, kept, current)
        else:
            versions = iter([delta.recover(kept, current, edit.size)])
        return next((old for old in versions if digest(old) == edit.before), None)


def read(path: Path) -> Record:
    try:
        if not stat.S_ISREG(path.lstat().st_mode):
            raise damaged(path)
        with path.open("rb") as file:
            first = json.loads(file.readline(1 << 16))
            if first.get("format", 1) > FORMAT:
                raise FileRefused(f"its record, {FOLDER}/{path.name}, needs a newer Upright")
            if first.get("format") == FORMAT:
                if zlib.crc32(body := file.readline()) != first["crc32"]:
                    raise damaged(path)
                record = _from_json(json.loads(body))
            else:
                from upright.library import older_records

                record = older_records.from_json(first)
            if _is_sound(record):
                return replace(record, path=path, header_size=file.tell())
    except (ValueError, LookupError, TypeError, AttributeError, zlib.error):
        pass
    raise damaged(path)


def _page_to_json(page: PageRecord) -> dict[str, object]:
    packed = base64.b64encode(zlib.compress(page.fingerprint)).decode()
    return vars(page) | {name: vars(page)[name].exif for name in _CHANGES} | {"fingerprint": packed}


def _page_from_json(fields: dict[str, Any]) -> PageRecord:
    fields |= {name: Orientation.from_exif(fields[name]) for name in _CHANGES}
    packed = base64.b64decode(fields["fingerprint"])
    fields["fingerprint"] = zlib.decompressobj().decompress(packed, fingerprint.SIDE**2)
    return PageRecord(**fields)


def _from_json(fields: dict[str, Any]) -> Record:
    for name in ("stamp", "found", "sidecar_tags", "log_likelihoods"):
        fields[name] = tuple(fields[name])
    fields["run"] = RunId(*fields["run"])
    fields["edits"] = tuple(Edit(**edit) for edit in fields["edits"])
    fields["pages"] = {int(index): _page_from_json(page) for index, page in fields["pages"].items()}
    return Record(**fields)


def _is_sound(record: Record) -> bool:
    """It names only files of its own folder, and its numbers are numbers."""
    names = [record.name, *(edit.name for edit in record.edits)]
    numbers = [record.run.started_ns, record.time_ns, record.page_count, *record.pages]
    numbers += [n for edit in record.edits for n in (edit.kept, edit.mtime or 0, edit.size)]
    sizes = (0, fingerprint.FORMAT_2_SIDE**2, fingerprint.SIDE**2)
    return (
        all(Path(name).name == name not in ("", "..") for name in names)
        and all(isinstance(number, int) for number in numbers)
        and all(len(page.fingerprint) in sizes for page in record.pages.values())
    )


def damaged(path: Path) -> FileRefused:
    return FileRefused(f"its record, {FOLDER}/{path.name}, is damaged")


def key(name: str) -> str:
    return digest(os.fsencode(name))[:32]


def has_journal(folder: str | Path) -> bool:
    """A link is none: it would lead to the records of other photos."""
    try:
        return stat.S_ISDIR(os.lstat(os.path.join(folder, FOLDER)).st_mode)  # noqa: PTH118
    except OSError:
        return False


def path_of(photo: Path, number: int | str) -> Path:
    return photo.parent / FOLDER / f"{key(photo.name)}.{number}"


def undone_path_of(photo: Path) -> Path:
    """The place of the photo's one note (see `notes`), which is no change to take back."""
    return path_of(photo, UNDONE)


def paths_of(photo: Path) -> list[Path]:
    """A photo's numbered records, oldest first, without listing the folder."""
    paths = (path_of(photo, number) for number in count()) if has_journal(photo.parent) else ()
    return list(takewhile(os.path.lexists, paths))


def paths_in(folder: Path) -> dict[str, list[Path]]:
    """The same for all photos in `folder`, by `key`. One that has only a note has none."""
    found: dict[str, list[int]] = defaultdict(list)
    paths = (folder / FOLDER).iterdir() if has_journal(folder) else ()
    for name, number in (match.groups() for p in paths if (match := _NAME.fullmatch(p.name))):
        found[name] += [] if number == UNDONE else [int(number)]
    return {k: [folder / FOLDER / f"{k}.{n}" for n in sorted(ns)] for k, ns in found.items()}


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
