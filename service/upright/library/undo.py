"""Takes back the last run that changed anything under some paths, or gets its originals out."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from upright.errors import FileRefused, UprightError
from upright.library import files, journal, notes, output, record, restore, search
from upright.library.decision import RunId
from upright.library.faults import Fault
from upright.library.memory import recall
from upright.library.original import Original
from upright.library.record import Record

_RECOVERY_ADVICE = "; `upright undo --output DIR` gets the original out"


@dataclass(frozen=True)
class Restored:
    path: str
    output: str | None = None
    stays: bool = False
    """It now counts as a person's decision that the photo stays as it is."""
    is_untouched: bool = False
    """A person has rotated the photo since the run, so there was nothing to restore."""


@dataclass
class _PhotoHistory:
    path: str
    name: str
    """Its place within an output folder."""
    named: bool
    records: list[Record] = field(default_factory=list)
    """The sound ones, oldest first."""
    has_gaps: bool = False
    """One of its records is damaged."""


class History:
    """The records of all photos under some paths."""

    def __init__(self, paths: Sequence[str]) -> None:
        self.faults: list[Fault] = []
        """Paths and records that cannot be read."""
        self.run: RunId | None = None
        """The run that `undo` or `originals` has dealt with."""
        self._photos: dict[tuple[files.Identity | None, str], _PhotoHistory] = {}
        self._folders: set[Path] = set()
        self._own_run = RunId.start("undo")
        self._listed = cache(record.paths_in)
        for path in search.as_spelled_on_disk(paths):
            if os.path.isdir(path):  # noqa: PTH112
                self._add_tree(path, several=len(paths) > 1)
            else:
                self._add_named(Path(path), path)

    def runs(self) -> set[RunId]:
        """Those that have changes left."""
        return {stored.run for photo in self._photos.values() for stored in photo.records}

    def changed_by(self, run: RunId) -> int:
        """The number of photos that still have a change of that run."""
        return sum(any(r.run == run for r in photo.records) for photo in self._photos.values())

    def undo(self, started_ns: int | None = None) -> Iterator[Restored | Fault]:
        """The run that changed something last, or the one that started at `started_ns`.

        What cannot be taken back is reported once. The next call goes on to the run before.
        """
        yield from self.faults
        told = False
        while not told and (photos := self._choose_run(started_ns, skip_blocked=True)):
            for photo in photos:
                try:
                    outcome: Restored | Fault | None = self._take_back(photo)
                except (UprightError, OSError) as error:
                    outcome = _blocked(photo, error)
                if outcome:
                    told = True
                    yield outcome
        for folder in self._folders:
            journal.tidy(folder)

    def originals(self, folder: Path, started_ns: int | None = None) -> Iterator[Restored | Fault]:
        """Write into `folder` what `undo` would restore, edited since or not. Nothing changes."""
        yield from self.faults
        self._photos = {k: p for k, p in self._photos.items() if any(r.edits for r in p.records)}
        for photo in self._choose_run(started_ns, skip_blocked=False):
            records = [stored for stored in photo.records if stored.run == self.run]
            records = records[-1:] if records[-1].format == 1 else records
            try:
                for name, (data, mtime) in _before(records).items():
                    target = (folder / photo.name).with_name(name)
                    like = records[0].path  # It has the photo's permissions.
                    output.write(target, data, like, mtime=mtime, advice="choose an empty folder")
                    yield Restored(str(Path(photo.path).with_name(name)), str(target))
            except (UprightError, OSError) as error:
                yield Fault.of(photo.path, error)

    def _choose_run(self, started_ns: int | None, *, skip_blocked: bool) -> list[_PhotoHistory]:
        """Set `run`, and return its photos."""
        photos = [photo for photo in self._photos.values() if photo.records]
        if started_ns is not None:
            self.run = next((run for run in self.runs() if run.started_ns == started_ns), None)
            return [photo for photo in photos if any(r.run == self.run for r in photo.records)]
        photos = [
            photo for photo in photos if not (skip_blocked and _is_still_blocked(photo))
        ] or photos
        latest = max((p.records[-1] for p in photos), key=lambda r: r.time_ns, default=None)
        self.run = latest.run if latest else None
        return [photo for photo in photos if photo.records[-1].run == self.run]

    def _take_back(self, photo: _PhotoHistory) -> Restored | None:
        """All of the run's changes to the photo. Where runs are not known, the latest change."""
        latest, changed = photo.records[-1], False
        if latest.run != self.run:
            raise FileRefused("a later run has changed it since; take that one back first")
        staying = _pages_that_stay(photo, self._own_run)
        status = latest.photo_path.stat() if staying and latest.photo_edit else None
        while photo.records and photo.records[-1].run == self.run:
            changed |= restore.revert(photo.records[-1], exactly=photo.has_gaps)
            photo.records.pop()
            if changed and latest.format == 1:
                break
        if staying:
            notes.note_decision(latest.photo_path, staying, self._own_run)
        if not (changed or staying):
            return None
        is_untouched = status is not None and (
            files.stamp_of(status) == files.stamp_of(latest.photo_path.stat())
        )
        return Restored(photo.path, stays=bool(staying), is_untouched=is_untouched)

    def _add_named(self, given: Path, path: str) -> None:
        places = {given.parent.resolve() / given.name, Path(os.path.realpath(path))}
        for place in places:
            self._add(place.parent, record.key(place.name), _PhotoHistory(path, given.name, True))
        if not given.exists() and not any(map(record.paths_of, places)):
            self.faults.append(Fault(path, "not_found", "No such file or directory"))

    def _add_tree(self, top: str, *, several: bool) -> None:
        for listing in search.walk(top):
            folder = Path(listing.folder)
            self._folders.add(folder)
            if listing.error:
                self.faults.append(Fault.of(listing.folder, listing.error))
                continue
            within = search.place_of(listing.folder, top, several=several)
            for name, key in _names(self._listed(folder), listing):
                self._add(folder, key, _PhotoHistory(str(folder / name), within + name, False))

    def _add(self, folder: Path, key: str, photo: _PhotoHistory) -> None:
        """Each photo once, however often it is named."""
        self._folders.add(folder)
        known = self._photos.setdefault((files.identity(folder), key), photo)
        known.named |= photo.named
        for path in self._listed(folder).get(key, ()) if known is photo else ():
            try:
                photo.records.append(record.read(path))
            except (UprightError, OSError) as error:
                self.faults.append(Fault.of(photo.path, error))
                photo.has_gaps = True
        photo.records.sort(key=lambda stored: stored.format > 1)  # Format 1 could skip numbers.


def _pages_that_stay(photo: _PhotoHistory, run: RunId) -> set[int]:
    """The pages that a person has rotated since the run, or rejects by naming their photo."""
    latest = photo.records[-1]
    with suppress(UprightError, OSError):
        original = Original.of(latest.photo_path)
        has_choice = any(page.by == "person" for page in latest.pages.values())
        if latest.format < record.FORMAT and photo.named and not has_choice:
            return set(range(original.photo.page_count))  # The record does not say which pages.
        memory = recall(original, run)
        if memory.record == latest:
            rejected = ("verdict", latest.run.started_ns) if photo.named else None
            return {
                index
                for index, page in memory.pages.items()
                if page.was_set_elsewhere or (page.by, page.run_started_ns) == rejected
            }
    return set()


def _blocked(photo: _PhotoHistory, error: Exception) -> Fault:
    with suppress(OSError):
        journal.blocked_marker(photo.records[-1].path).touch()
    if isinstance(error, restore.EditedSince):
        error = FileRefused(f"{error}{_RECOVERY_ADVICE}")
    return Fault.of(photo.path, error)


def _is_still_blocked(photo: _PhotoHistory) -> bool:
    """Whether an earlier `undo` reported that it cannot take this back, and that is still so."""
    try:
        if journal.blocked_marker(photo.records[-1].path).exists():
            restore.restorations(photo.records[-1], exactly=photo.has_gaps)
    except (UprightError, OSError):
        return True
    return False


def _before(records: list[Record]) -> dict[str, tuple[bytes, int | None]]:
    """The content and time of each file before `records`."""
    versions: dict[str, tuple[bytes, int | None]] = {}
    for stored in reversed(records):
        for edit in (edit for edit in stored.edits if edit.before):
            path = stored.photo_path.with_name(edit.name)
            if edit.name in versions:
                current = versions[edit.name][0]
            else:
                current = path.read_bytes() if path.is_file() else b""
            if (old := stored.earlier(edit, current)) is None and current:
                with suppress(UprightError):
                    old = restore.with_orientation_set_back(stored, edit, current)
            if old is None:
                raise FileRefused(
                    f"the fix left the picture in {edit.name} as it was, so its record holds no "
                    "copy, and that picture has since been replaced or moved"
                )
            versions[edit.name] = old, edit.mtime
    return versions


def _names(records: dict[str, list[Path]], listing: search.Listing) -> list[tuple[str, str]]:
    """The name and key of each photo that has records, whether or not it is still there."""
    names = {record.key(file.name): file.name for file in listing.files if records}
    for key in records.keys() - names.keys():
        for path in records[key]:
            with suppress(UprightError, OSError):
                names[key] = record.read(path).name
    return sorted((names.get(key, record.FOLDER), key) for key in records)
