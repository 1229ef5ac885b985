"""Takes back the last run that changed anything under some paths, or gets its originals out."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from upright.errors import FileRefused, UprightError
from upright.library import files, journal, output, record, search
from upright.library.faults import Fault
from upright.library.record import Record

_GET_OUT = "; `upright undo --output DIR` gets the original out"


@dataclass(frozen=True)
class Restored:
    path: str
    output: str | None = None


@dataclass
class _History:
    """One photo's records, oldest first."""

    path: str
    name: str
    """Its place within an output folder."""
    records: list[Record]


def undo(paths: Sequence[str]) -> Iterator[Restored | Fault]:
    """What cannot be taken back is told once. The next call goes on to the run before."""
    histories, faults, folders = _histories(paths)
    yield from faults
    told = False
    while not told and (last := _last_run([h for h in histories if not _passed(h)] or histories)):
        for history in last:
            try:
                if _take_back(history):
                    told = True
                    yield Restored(history.path)
            except (UprightError, OSError) as error:
                told = True
                yield _blocked(history, error)
        histories = [history for history in histories if history.records]
    for folder in folders:
        journal.tidy(folder)


def originals(paths: Sequence[str], folder: Path) -> Iterator[Restored | Fault]:
    """Write into `folder` what `undo` would restore, edited since or not, and change nothing."""
    histories, faults, _ = _histories(paths)
    yield from faults
    for history in _last_run([h for h in histories if any(r.edits for r in h.records)]):
        run = history.records[-1].run
        records = [r for r in history.records if r.run == run] if run else history.records[-1:]
        try:
            for name, (data, mtime) in _before(records).items():
                target = (folder / history.name).with_name(name)
                like = records[0].path  # It has the photo's permissions.
                output.write(target, data, like, mtime=mtime, advice="choose an empty folder")
                yield Restored(str(Path(history.path).with_name(name)), str(target))
        except (UprightError, OSError) as error:
            yield Fault.of(history.path, error)


def _last_run(histories: list[_History]) -> list[_History]:
    last = max((history.records[-1].run for history in histories), default=None)
    return [history for history in histories if history.records[-1].run == last]


def _take_back(history: _History) -> bool:
    """All of the photo's latest run. Where runs are not known, its latest change."""
    run, changed = history.records[-1].run, False
    while history.records and history.records[-1].run == run and not (changed and run == 0):
        changed |= journal.revert(history.records[-1])
        history.records.pop()
    return changed


def _blocked(history: _History, error: Exception) -> Fault:
    with suppress(OSError):
        journal.passed_mark(history.records[-1].path).touch()
    if isinstance(error, journal.EditedSince):
        error = FileRefused(f"{error}{_GET_OUT}")
    return Fault.of(history.path, error)


def _passed(history: _History) -> bool:
    """Whether it was told before that this cannot be taken back, and that is still so."""
    latest = history.records[-1]
    try:
        if journal.passed_mark(latest.path).exists():
            journal.restorations(latest, latest.edits)
    except (UprightError, OSError):
        return True
    return False


def _before(records: list[Record]) -> dict[str, tuple[bytes, int | None]]:
    """The content and time of each file before `records`."""
    versions: dict[str, tuple[bytes, int | None]] = {}
    for entry in reversed(records):
        for edit in (edit for edit in entry.edits if edit.before):
            path = entry.path.parent.parent / edit.name
            if edit.name in versions:
                current = versions[edit.name][0]
            else:
                current = path.read_bytes() if path.is_file() else b""
            if (old := entry.earlier(edit, current)) is None:
                raise FileRefused(
                    f"the fix left the picture in {edit.name} as it was, so its record holds no "
                    "copy, and that picture has since been replaced or moved"
                )
            versions[edit.name] = old, edit.mtime
    return versions


def _histories(paths: Sequence[str]) -> tuple[list[_History], list[Fault], set[Path]]:
    """Each photo once, however often it is named. Also the folders that were looked at."""
    histories: dict[tuple[files.Identity | None, str], _History] = {}
    faults: list[Fault] = []
    folders, listed = set(), cache(record.paths_in)

    def add(folder: Path, key: str, path: str, name: str) -> None:
        try:
            records = sorted(map(record.read, listed(folder).get(key, ())), key=lambda r: r.run)
        except (UprightError, OSError) as error:
            faults.append(Fault.of(path, error))
        else:
            if records:
                histories.setdefault((files.identity(folder), key), _History(path, name, records))

    for path in paths:
        given = Path(path)
        if not os.path.isdir(path):  # noqa: PTH112
            places = {given.parent.resolve() / given.name, Path(os.path.realpath(path))}
            for place in places:
                folders.add(place.parent)
                add(place.parent, record.key(place.name), path, given.name)
            if not given.exists() and not any(map(record.paths_of, places)):
                faults.append(Fault(path, "not_found", "No such file or directory"))
            continue
        for listing in search.walk(path):
            folder = Path(listing.folder)
            folders.add(folder)
            if listing.error:
                faults.append(Fault.of(listing.folder, listing.error))
                continue
            within = search.place_of(listing.folder, path, several=len(paths) > 1)
            for name, key in _names(listed(folder), listing):
                add(folder, key, str(folder / name), within + name)
    return list(histories.values()), faults, folders


def _names(records: dict[str, list[Path]], listing: search.Listing) -> list[tuple[str, str]]:
    """The name and key of each photo that has records, whether or not it is still there."""
    names = {record.key(file.name): file.name for file in listing.files if records}
    for key in records.keys() - names.keys():
        with suppress(UprightError, OSError):
            names[key] = record.read(records[key][0]).name
    return sorted((names.get(key, record.FOLDER), key) for key in records)
