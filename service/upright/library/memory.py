"""Looks up what was decided earlier about each page of a photo.

A decision belongs to the picture and not to its file. It is found by the file's name, size and
time where those still fit, and otherwise by the fingerprint of each page, also among the records
of photos that have lost their names. If a picture's orientation is not the one that Upright left,
a person has changed it.
"""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, lru_cache
from itertools import zip_longest
from pathlib import Path

from upright.errors import FileRefused, UprightError
from upright.library import fingerprint, record
from upright.library.decision import AS_IT_IS, RunId
from upright.library.faults import explain
from upright.library.original import Original
from upright.library.record import PageRecord, Record
from upright.photo.orientation import Orientation
from upright.photo.source import Limits

_NO_DECISION = PageRecord()
_LOOSE_SLACK, _TIGHT_SLACK = 2.0, 0.1


@dataclass(frozen=True)
class EarlierDecisions:
    record: Record | None = None
    """The latest record about this picture."""
    pages: Mapping[int, PageRecord] = field(default_factory=dict)
    """By their place in the file as it is now."""
    record_count: int = 0
    """Under the photo's name. A change is refused if another run has added one meanwhile."""
    unreadable: str | None = None
    """If the latest record cannot be read, the reason to give for leaving the photo alone."""

    def page(self, index: int) -> PageRecord:
        return self.pages.get(index, self.record.other_pages if self.record else _NO_DECISION)

    @property
    def has_choice(self) -> bool:
        return any(page.by == "person" for page in self.pages.values())


def recall(
    original: Original, run: RunId, *, verify: bool = True, without: Record | None = None
) -> EarlierDecisions:
    """The photo is read only if its folder has records that may concern it.

    Without `verify` it is read only if a person's choice is at stake: an unchanged size and time
    are believed, and no other photo's records are searched. `without` is a record to pass over.
    """
    entry = original.entry
    places = [os.path.realpath(entry.path), entry.path] if entry.is_link else [entry.path]
    places = [p for p in places if not entry.is_stdin and record.has_journal(os.path.dirname(p))]  # noqa: PTH120
    count = 0
    for place in map(Path, places):
        paths = record.paths_of(place)
        count = count or len(paths)
        try:
            earlier = [path for path in paths if not without or path != without.path]
            latest = _latest(earlier, record.undone_path_of(place), original)
        except (FileRefused, OSError) as error:
            reason = f"{explain(error)}, and may hold a person's choice"
            return EarlierDecisions(record_count=count, unreadable=reason)
        if latest is None:
            continue
        believed = EarlierDecisions(latest, latest.pages, count)
        if not verify and latest.has_stamp(original.as_read):
            return believed
        if (verify or believed.has_choice) and (pages := pages_in(original, latest)) is not None:
            return EarlierDecisions(latest, pages, count)
    if verify and places:
        found = [
            EarlierDecisions(stray, pages, count)
            for stray in _strays(Path(places[0]).parent, run)
            if (pages := pages_in(original, stray)) and _has_lost_its_photo(stray, original)
        ]
        if found:
            return max(reversed(found), key=lambda memory: len(memory.pages))
    return EarlierDecisions(record_count=count)


def recall_at(path: Path, limits: Limits, run: RunId, *, verify: bool) -> EarlierDecisions:
    """`recall` for a copy or a print. Nothing is remembered of one that is missing or no photo."""
    with suppress(UprightError, OSError):
        return recall(Original.of(path, limits), run, verify=verify)
    return EarlierDecisions()


def pages_in(original: Original, stored: Record) -> Mapping[int, PageRecord] | None:
    """The pages of a record that the photo shows, as they lie now. None for another picture."""
    if stored.content == original.content:
        return stored.pages
    if stored.format < record.FORMAT:
        return _older_pages_in(original, stored)
    count, unclaimed = original.photo.page_count, dict(stored.pages)
    pages: dict[int, PageRecord] = {}
    compare = _comparison(original)

    def claim(pairs: Iterable[tuple[int, Iterable[int]]], *, may_be_rotated: bool) -> None:
        for index, candidates in pairs:
            for earlier in () if index in pages else filter(unclaimed.__contains__, candidates):
                change = compare(unclaimed[earlier].fingerprint, index)
                if change == AS_IT_IS or (change and may_be_rotated):
                    pages[index] = _after_outside_change(unclaimed.pop(earlier), change or AS_IT_IS)
                    break

    # Each record goes to one page, the most similar first, since a document may repeat a page.
    if count == stored.page_count:
        claim(((index, [index]) for index in range(count)), may_be_rotated=True)
    for may_be_rotated in (False, True):
        claim(((index, list(unclaimed)) for index in range(count)), may_be_rotated=may_be_rotated)
    return pages or None


def _comparison(original: Original) -> Callable[[bytes, int], Orientation | None]:
    """Tells what has become of a fingerprinted picture, if a page of `original` shows it."""
    from upright.photo.correct import correct

    @cache
    def rotated(change: Orientation) -> Original:
        return original.with_content(correct(original.photo, change, limits=original.limits).data)

    def compare(known: bytes, index: int) -> Orientation | None:
        change = fingerprint.change_between(known, present := original.fingerprint(index))
        file_format = original.photo.file_format
        if change == AS_IT_IS or not (file_format and file_format.is_document):
            return change
        # Text is rendered differently at each rotation, by as much as two invoices differ. So a
        # rough likeness is checked on the page as it would lie if it were rotated back.
        if rough := fingerprint.change_between(known, present, _LOOSE_SLACK):
            with suppress(UprightError):
                back = rotated(rough.inverse()).fingerprint(index)
                return rough if fingerprint.change_between(known, back, _TIGHT_SLACK) else None
        return None

    return compare


def _after_outside_change(page: PageRecord, change: Orientation) -> PageRecord:
    """The record of a page that has undergone `change` in another program."""
    if change == AS_IT_IS:
        return page
    present = page.fingerprint and fingerprint.oriented(page.fingerprint, change)
    return PageRecord("person", None, present, total=page.total.then(change))


def _older_pages_in(original: Original, stored: Record) -> Mapping[int, PageRecord] | None:
    """Formats 1 and 2 can recognise the first page at most, and the others go with it."""
    first, edit = stored.pages[0], stored.photo_edit
    known = first.fingerprint
    if not known and edit and original.entry.path.endswith(stored.name):
        if edit.before == original.content:
            return dict.fromkeys(range(original.photo.page_count), PageRecord("person"))
        with suppress(UprightError, OSError):
            if old := stored.earlier(edit, original.data):
                known = fingerprint.oriented(
                    original.with_content(old).fingerprint(0), first.change
                )
    if not known:
        return None
    change = fingerprint.change_between(known, original.fingerprint(0, fingerprint.side_of(known)))
    return {**stored.pages, 0: _after_outside_change(first, change)} if change else None


def _latest(paths: Sequence[Path], undone: Path, original: Original) -> Record | None:
    """The last record whose change was made, or else the note if that came later."""
    candidates = []
    for path in reversed(paths):
        with suppress(FileNotFoundError):  # An `undo` is removing it.
            if not _was_interrupted(stored := record.read(path), original):
                candidates.append(stored)
                break
    if os.path.lexists(undone):
        candidates.append(record.read(undone))
    return max(candidates, key=lambda stored: stored.time_ns, default=None)


def _was_interrupted(stored: Record, original: Original) -> bool:
    if (edit := stored.photo_edit) is None:
        return False
    if stored.format == 2:
        return edit.mtime == original.as_read.st_mtime_ns and edit.before == original.content
    return stored.never_reached(original.as_read)


def records_in(folder: Path) -> Iterator[Record]:
    """The readable records and notes in `folder`, except those that the next record builds on.

    So one name may give several, as when each scan is renamed and the next one takes its name.
    """
    for key, paths in record.paths_in(folder).items():
        found = []
        for path in [*paths, folder / record.FOLDER / f"{key}.{record.UNDONE}"]:
            with suppress(FileRefused, OSError):
                found.append(record.read(path))
        for stored, following in zip_longest(found, found[1:]):
            edit = following and following.photo_edit
            if not (edit and edit.before == stored.content):
                yield stored


@lru_cache(maxsize=4)
def _strays(folder: Path, run: RunId) -> list[Record]:
    """The records whose photos were renamed, edited or removed, oldest first. Read once a run."""

    def is_stray(stored: Record) -> bool:
        try:
            return stored.run != run and not stored.has_stamp(stored.photo_path.stat())
        except OSError:
            return True

    return sorted(filter(is_stray, records_in(folder)), key=lambda stored: stored.time_ns)


def _has_lost_its_photo(stray: Record, original: Original) -> bool:
    """Otherwise `original` is a second copy of the picture, about which nothing was decided."""
    if not stray.path.exists():
        return False
    try:
        owner = Original.of(stray.photo_path, original.limits)
        return not (stray.photo_path.is_file() and pages_in(owner, stray)) or _was_replaced(stray)
    except (UprightError, OSError):
        return True


def _was_replaced(stored: Record) -> bool:
    """Whether a later note says that the file of this name is a new print or copy."""
    with suppress(FileRefused, OSError):
        note = record.read(record.undone_path_of(stored.photo_path))
        return note.run.command != "undo" and note.time_ns > stored.time_ns
    return False
