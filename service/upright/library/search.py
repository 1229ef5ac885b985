"""Finds the photos under some paths."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import NamedTuple

from upright.errors import UnsupportedFormat
from upright.library.companions import Neighbours, extension, folded
from upright.library.faults import Fault
from upright.library.files import Identity, identity
from upright.photo.format import FORMATS, format_of

# Names decide, since a camera's raw files and an editor's backups look like photos inside.
PHOTO_EXTENSIONS = frozenset(s for each in FORMATS if not each.is_document for s in each.suffixes)
PDF = ".pdf"
ALL_EXTENSIONS = PHOTO_EXTENSIONS | {PDF}
STDIN = "-"
SYSTEM_FOLDERS = frozenset(
    {"@eaDir", "#recycle", "$RECYCLE.BIN", "System Volume Information", "__MACOSX"}
)
LIBRARY_SUFFIXES = (".photoslibrary", ".aplibrary", ".lrdata")
"""Another program's database, which a change behind its back would contradict."""
_EXTENSION = re.compile(r"\.\d?[A-Za-z][\w~-]*\Z")


class PhotoFile(NamedTuple):
    """A photo, and what lies beside it."""

    path: str
    name: str
    """Its place within the folder given, and so within an output folder."""
    named: bool = False
    """Among the paths given, and not merely found in a folder."""
    is_link: bool = False
    companions: tuple[str, ...] = ()
    short_sidecar: str | None = None

    @property
    def is_stdin(self) -> bool:
        return self.path == STDIN


@dataclass
class Found:
    entries: list[PhotoFile] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    """Files that are no photos, and folders that were not entered."""
    unreadable: list[Fault] = field(default_factory=list)
    folders: set[Identity | None] = field(default_factory=set)
    """Those that were searched, or that the search met and left out."""


@dataclass
class Listing:
    """One folder, without the names that start with a dot."""

    folder: str
    files: list[os.DirEntry[str]] = field(default_factory=list)
    closed: list[str] = field(default_factory=list)
    """Folders in it that belong to another program."""
    left_out: list[Identity | None] = field(default_factory=list)
    error: OSError | None = None


def photos(
    paths: Sequence[str], extensions: Collection[str] = PHOTO_EXTENSIONS
) -> Iterator[PhotoFile]:
    """The photos that may be changed in place, one by one: no link that was not named."""
    seen = set()
    for entry in _entries(paths, Found(), (), extensions):
        if (entry.named or not entry.is_link) and (place := _place(entry, True)) not in seen:
            seen.add(place)
            yield entry


def find_photos(
    paths: Sequence[str],
    leave_out: Iterable[Path] = (),
    *,
    by_target: bool = False,
    extensions: Collection[str] = PHOTO_EXTENSIONS,
) -> Found:
    """Each photo once. With `by_target`, a link and what it points to count as one photo."""
    found = Found()
    places: dict[object, PhotoFile] = {}
    for entry in _entries(paths, found, {identity(f) for f in leave_out} - {None}, extensions):
        first = places.setdefault(place := _place(entry, by_target), entry)
        if by_target and not first.named and (entry.named or (first.is_link and not entry.is_link)):
            places[place] = entry
    found.entries = list(places.values())
    return found


def entry_of(path: str | os.PathLike[str]) -> PhotoFile:
    """The entry for one file that is named."""
    return _named(os.fspath(path), _neighbours(Path(path).parent))


def walk(top: str, leave_out: Collection[Identity | None] = ()) -> Iterator[Listing]:
    """Each visible folder, by name. Links to folders are not followed."""
    pending = [top]
    while pending:
        listing, inner = Listing(pending.pop()), []
        try:
            with os.scandir(listing.folder) as scan:
                visible = sorted((e for e in scan if e.name[0] != "."), key=lambda e: e.name)
        except OSError as error:
            listing.error, visible = error, []
        for entry in visible:
            if not entry.is_dir(follow_symlinks=False):
                listing.files.append(entry)
            elif entry.name in SYSTEM_FOLDERS or entry.name.endswith(LIBRARY_SUFFIXES):
                listing.closed.append(entry.path)
            elif leave_out and (found := identity(entry)) in leave_out:
                listing.left_out.append(found)
            else:
                inner.append(entry.path)
        pending += reversed(inner)
        yield listing


def as_spelled_on_disk(paths: Iterable[str]) -> list[str]:
    """Each path with the names that its folders list.

    A disk that ignores case opens one file by many spellings, and may number each differently.
    """

    @cache
    def listed(folder: str) -> tuple[set[str], dict[str, str]]:
        with suppress(OSError):
            names = os.listdir(folder or os.curdir)  # noqa: PTH208
            return set(names), {folded(name): name for name in names}
        return set(), {}

    def spelled(path: str) -> str:
        folder, name = os.path.split(path)
        if folder == path:
            return path
        exact, by_folded = listed(true_folder := spelled(folder))
        true_name = name if name in exact else by_folded.get(folded(name), name)
        is_same = (true_folder, true_name) == (folder, name) or not os.path.lexists(path)
        return path if is_same else os.path.join(true_folder, true_name)  # noqa: PTH118

    return list(map(spelled, paths))


def place_of(folder: str, top: str, *, several: bool) -> str:
    """What the names of the photos in `folder` start with. Among several paths, that is `top`."""
    within = Path(Path(top).resolve().name if several else "", os.path.relpath(folder, top))
    return f"{within}{os.sep}" if within.parts else ""


def _entries(
    paths: Sequence[str],
    found: Found,
    leave_out: Collection[Identity | None],
    extensions: Collection[str],
) -> Iterator[PhotoFile]:
    """All else that is met is noted in `found`."""
    neighbours_in = cache(_neighbours)
    for path in as_spelled_on_disk(paths):
        if not os.path.isdir(path):  # noqa: PTH112 (`Path.is_dir` raises on a name too long)
            yield _named(path, neighbours_in(Path(path).parent))
            continue
        for listing in walk(path, leave_out):
            if listing.error:
                found.unreadable.append(Fault.of(listing.folder, listing.error))
            found.folders.update([identity(listing.folder), *listing.left_out])
            found.skipped += listing.closed
            place = place_of(listing.folder, path, several=len(paths) > 1)
            near = Neighbours(file.name for file in listing.files)
            for file in listing.files:
                if is_photo(file, extensions):
                    beside = near.companions(file.name), near.short_sidecar(file.name)
                    yield PhotoFile(file.path, place + file.name, False, file.is_symlink(), *beside)
                else:
                    found.skipped.append(file.path)


def _named(path: str, near: Neighbours) -> PhotoFile:
    name, is_link = Path(path).name, os.path.islink(path)  # noqa: PTH114
    return PhotoFile(path, name, True, is_link, near.companions(name), near.short_sidecar(name))


def _neighbours(folder: Path) -> Neighbours:
    with suppress(OSError):
        return Neighbours(os.listdir(folder))  # noqa: PTH208
    return Neighbours(())


def _place(entry: PhotoFile, by_target: bool) -> object:
    """The same for all spellings of one name in one folder. Hard links are different photos."""
    path = os.path.realpath(entry.path) if by_target and entry.is_link else entry.path
    folder, name = os.path.split(path)
    try:
        status = os.lstat(path)
    except OSError:
        return os.path.normpath(path)
    if status.st_nlink == 1 and status.st_ino:
        return status.st_dev, status.st_ino
    return identity(folder or os.curdir), name


def is_photo(file: os.DirEntry[str], extensions: Collection[str]) -> bool:
    try:
        if not file.is_file():
            return False
        if extension(file.name) in extensions:
            return True
        if _EXTENSION.search(file.name):
            return False
        with Path(file).open("rb") as opened:
            return format_of(opened.read(64)).suffixes[0] in extensions
    except (OSError, UnsupportedFormat):
        return False
