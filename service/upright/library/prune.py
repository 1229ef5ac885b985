"""Clears the records of photos that are gone, and with them any originals that they hold."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from upright.errors import UprightError
from upright.library import files, journal, memory, record, search
from upright.library.faults import Fault
from upright.library.original import Original


@dataclass(frozen=True)
class Pruned:
    path: str
    """Where the photo was."""
    size: int
    """Of its records, in bytes."""


def prune(folders: Sequence[str], *, dry_run: bool = False) -> Iterator[Pruned | Fault]:
    """A photo that was only renamed within its folder keeps its records."""
    for listing in (listing for top in folders for listing in search.walk(top)):
        try:
            if listing.error:
                raise listing.error
            yield from _prune_folder(listing, dry_run)
        except (UprightError, OSError) as error:
            yield Fault.of(listing.folder, error)


def _prune_folder(listing: search.Listing, dry_run: bool) -> Iterator[Pruned]:
    folder = Path(listing.folder)
    if not (keys := record.paths_in(folder).keys()):
        return
    gone = keys - {record.key(name) for name in os.listdir(folder)}  # noqa: PTH208
    orphans = [stored for stored in memory.records_in(folder) if record.key(stored.name) in gone]
    for file in listing.files:
        if orphans and search.is_photo(file, search.ALL_EXTENSIONS):
            with suppress(UprightError):
                original = Original.of(Path(file))
                shown = {stored.name for stored in orphans if memory.pages_in(original, stored)}
                orphans = [stored for stored in orphans if stored.name not in shown]
                gone -= set(map(record.key, shown))
    photo_paths = {record.key(stored.name): stored.photo_path for stored in orphans}
    paths: dict[str, list[Path]] = {key: [] for key in sorted(gone)}
    for path in (folder / record.FOLDER).iterdir():
        paths.get(path.name.partition(".")[0], []).append(path)
    for key, stored in paths.items():
        size = sum(path.lstat().st_size for path in stored)
        if not dry_run:
            with files.locked(folder):
                for path in stored:
                    path.unlink()
        yield Pruned(str(photo_paths.get(key, stored[0])), size)
    if not dry_run:
        journal.tidy(folder)
