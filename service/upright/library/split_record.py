"""What `split` remembers of each scan, in a hidden folder beside its prints, and their names.

A record is one JSON file, named by a hash of the scan's name. It lets a later run tell its own
files from those that a person has changed, and holds the outlines that a person has checked.
"""

import json
import os
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Annotated, NamedTuple

from pydantic import Field, TypeAdapter, field_validator
from pydantic.dataclasses import dataclass

from upright.errors import FileRefused
from upright.library import files
from upright.library.companions import extension, folded, stem
from upright.library.fingerprint import SIDE
from upright.library.record import key
from upright.library.search import PhotoFile
from upright.result import Result

FOLDER = ".upright-split"
FORMAT = 1

Quad = Annotated[list[tuple[float, float]], Field(min_length=4, max_length=4)]
"""An outline: four x, y points, clockwise in the page as displayed."""


@dataclass(frozen=True)
class PrintRecord:
    number: int
    suffix: Annotated[str, Field(pattern=r"^\.\w+$")]
    corners: Quad
    content: str
    """A hash of the file as it was written."""
    result: Result


@dataclass(frozen=True)
class SplitPageRecord:
    size: tuple[int, int]
    settings: str
    """The options and the model with which the prints were judged."""
    prints: list[PrintRecord]
    former: list[PrintRecord]
    """Files that a person has changed, and that therefore outlived their outlines."""
    doubtful: bool
    checked: bool
    """Whether a person has drawn or accepted the outlines."""
    fingerprint: Annotated[str, Field(pattern=f"^[0-9a-f]{{{2 * SIDE**2}}}$")]
    """In hex. It recognises the page if the scan is saved again."""

    @property
    def outlines(self) -> list[Quad]:
        return [each.corners for each in self.prints]

    @property
    def is_whole(self) -> bool:
        """Whether the page is one picture, and no scan of prints."""
        width, height = self.size
        return self.outlines == [[(0, 0), (width, 0), (width, height), (0, height)]]


@dataclass(frozen=True)
class SplitRecord:
    stem: str
    """What the names of the prints start with."""
    content: str
    """A hash of the scan."""
    stamp: tuple[int, ...]
    page_count: int
    pages: dict[int, SplitPageRecord]
    """Those that have been split, counted from 0."""

    @field_validator("stem")
    @classmethod
    def _stays_in_its_folder(cls, text: str) -> str:
        if Path(f"{text}-1").name != f"{text}-1":
            raise ValueError("it names another folder")
        return text

    def name_of(self, page: int, number: int, suffix: str) -> str:
        """All after the last hyphen counts the print, so different stems never share a name."""
        place = f"p{page + 1}_{number}" if self.page_count > 1 else number
        return f"{self.stem}-{place}{suffix}"


_RECORD = TypeAdapter(SplitRecord)


class Scan(NamedTuple):
    """A scan, and where its prints go."""

    entry: PhotoFile
    folder: Path
    stem: str

    @property
    def record_path(self) -> Path:
        return self.folder / FOLDER / _record_name(self.entry)


def read(path: Path) -> SplitRecord | None:
    try:
        fields = json.loads(path.read_bytes())
        if fields["format"] > FORMAT:
            raise FileRefused(f"its record, {path}, needs a newer Upright")
        return _RECORD.validate_python(fields)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (ValueError, LookupError, TypeError):
        raise FileRefused(f"its record, {path}, is damaged; remove it to start afresh") from None


def write(scan: Scan, record: SplitRecord) -> None:
    """The record is as private as its scan, since it holds a fingerprint of each page."""
    scan.record_path.parent.mkdir(exist_ok=True)
    fields = {"format": FORMAT, **_RECORD.dump_python(record)}
    content, like = json.dumps(fields).encode(), Path(scan.entry.path)
    files.create(scan.record_path, [content], like, mtime=time.time_ns(), overwrite=True)


def with_stems(entries: Sequence[PhotoFile], output: Path) -> list[Scan]:
    """Give each scan a stem of its own, and the same one as in any earlier run.

    It is the scan's name without its suffix. If `scan.jpg` has that, `scan.png` gets `scan-png`.
    """
    by_folder = defaultdict(list)
    for entry in entries:
        by_folder[output / os.path.dirname(entry.name)].append(entry)  # noqa: PTH120
    scans: dict[PhotoFile, Scan] = {}
    for folder, group in by_folder.items():
        stems = dict(_recorded_stems(folder))
        taken = set(map(folded, stems.values()))
        for attempt in count():  # In rounds, so that no scan loses its own name to a made-up one.
            if not (left := [entry for entry in group if _record_name(entry) not in stems]):
                break
            for entry in left:
                if folded(wanted := _candidate(Path(entry.name).name, attempt)) not in taken:
                    stems[_record_name(entry)] = wanted
                    taken.add(folded(wanted))
        scans |= {entry: Scan(entry, folder, stems[_record_name(entry)]) for entry in group}
    return [scans[entry] for entry in entries]


def _candidate(name: str, attempt: int) -> str:
    parts = [stem(name), extension(name)[1:] if attempt else "", str(attempt) * (attempt > 1)]
    return "-".join(filter(None, parts))


def _record_name(entry: PhotoFile) -> str:
    return f"{key(Path(entry.name).name)}.json"


def _recorded_stems(folder: Path) -> Iterator[tuple[str, str]]:
    """A record that cannot be read is reported when its scan is split."""
    for path in (folder / FOLDER).glob("*.json"):
        with suppress(FileRefused, OSError):
            if record := read(path):
                yield path.name, record.stem
