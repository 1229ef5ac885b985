"""Splits scans into a folder of prints, in a way that can be repeated without losing any work."""

import stat
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np

from upright.errors import FileRefused
from upright.library import files, fingerprint, notes, output, split_record
from upright.library.companions import extension
from upright.library.decision import AS_IT_IS, RunId
from upright.library.memory import recall_at
from upright.library.original import Original
from upright.library.record import digest
from upright.library.search import entry_of
from upright.library.split_record import PrintRecord, Quad, Scan, SplitPageRecord, SplitRecord
from upright.options import SplitOptions
from upright.photo.format import FORMATS
from upright.result import Cut, Result

if TYPE_CHECKING:
    from upright.analysis.analyzer import Analyzer

_SAME_OUTLINE = 0.5
"""Pixels by which the corners of one outline may differ, as they do after rounding."""


@dataclass(frozen=True)
class PrintFile:
    path: str
    corners: Quad
    result: Result
    status: Literal["written", "kept", "missing"]
    is_settled: bool
    """Whether a person has decided which way is up in this file."""

    @property
    def needs_review(self) -> bool:
        is_open = self.result.verdict == "undecided" and self.result.reason != "blank"
        return is_open and not self.is_settled


@dataclass(frozen=True)
class SplitPage:
    """What the folder holds of one page of a scan."""

    index: int
    page_count: int
    prints: list[PrintFile]
    former: list[str]
    """The paths of files that a person has changed, and whose outlines are gone."""
    doubtful: bool
    checked: bool
    is_whole: bool

    @property
    def is_complete(self) -> bool:
        return all(each.status != "missing" for each in self.prints)


@dataclass(frozen=True)
class PrintWriter:
    analyzer: "Analyzer"
    options: SplitOptions
    settings: str
    """Names the options and the model. Prints that were cut under other settings are cut again."""
    run: RunId
    overwrite: bool = False
    among_scans: bool = False
    """A file that is in the way may be an original, so not even `overwrite` replaces it."""

    def split(self, scan: Scan, *, may_read: bool = True) -> list[SplitPage]:
        """Write what is missing or outdated. Without `may_read`, that raises `NeedsReading`."""
        original = Original.at(scan.entry, self.analyzer.limits, may_read)
        record, pages = self.record_of(scan, original), []
        for index in range(record.page_count):
            page = self.on_disk(scan, record, index)
            if page is None or not self.is_current(record, page):
                page = self.split_page(scan, original, index)
            pages.append(page)
        return pages

    def split_page(
        self,
        scan: Scan,
        original: Original,
        index: int,
        outlines: Sequence[Quad] | None = None,
        *,
        checked: bool = False,
    ) -> SplitPage:
        """Cut along `outlines`, or else along those of the last run, or else the finder's."""
        earlier = self.record_of(scan, original).pages.get(index)
        doubtful = False
        if outlines is not None:
            outlines = _in_reading_order(outlines)
        elif earlier and (earlier.checked or not self.overwrite):
            outlines, doubtful = earlier.outlines, earlier.doubtful
            checked = checked or earlier.checked
        page = original.photo.page(index).sharing_one_decode()
        cuts = list(
            self.analyzer.cuts(page, self.options, None if outlines is None else {0: outlines})
        )
        draft = SplitPageRecord(
            size=(page.width, page.height),
            settings=self.settings,
            prints=[],
            former=[],
            doubtful=not checked and (doubtful or any(cut.doubtful for cut in cuts)),
            checked=checked,
            fingerprint=fingerprint.fingerprint_of(page).hex(),
        )
        scan.folder.mkdir(parents=True, exist_ok=True)
        with files.locked(scan.folder):
            record = self.record_of(scan, original)
            if record.pages.get(index) != earlier:  # Another run may have stored a person's work.
                raise files.changed_meanwhile(Path(scan.entry.path))
            update = _PageUpdate(self, scan, record, index, cuts)
            page_record = replace(draft, prints=update.prints, former=update.former)
            record = replace(record, pages=record.pages | {index: page_record})
            # In this order a run that is killed leaves prints missing, which the next one writes.
            # It never leaves a file that the record takes for another print.
            for path in update.to_remove:
                path.unlink(missing_ok=True)
            split_record.write(scan, record)
            for path, data in update.to_write.items():
                output.write(path, data, Path(scan.entry.path))
                with suppress(OSError):  # Scans are often read-only, but prints go to `review`.
                    path.chmod(path.stat().st_mode | stat.S_IWUSR)
        for path in update.to_write:
            notes.note_new_file(path, self.analyzer.limits, self.run)
        result = self.on_disk(scan, record, index, list(update.to_write))
        assert result
        return result

    def record_of(self, scan: Scan, original: Original) -> SplitRecord:
        """What is known of the scan as it is now."""
        stored, stamp = split_record.read(scan.record_path), files.stamp_of(original.as_read)
        if stored and (stored.stamp == stamp or stored.content == original.content):
            return replace(stored, stamp=stamp)
        record = SplitRecord(scan.stem, original.content, stamp, original.photo.page_count, {})
        if stored is None:
            return record
        earlier = (self.on_disk(scan, stored, index) for index in stored.pages)
        paths = [p.path for page in earlier if page for p in page.prints if p.status == "kept"]
        if paths and not self.overwrite:
            raise FileRefused(
                f"{paths[0]} exists, and was cut from another scan of this name or an earlier "
                "version; rename the scan, or pass --overwrite"
            )
        return replace(record, stem=stored.stem, pages=dict(_still_shown(stored, original)))

    def on_disk(
        self, scan: Scan, record: SplitRecord, index: int, written: Sequence[Path] = ()
    ) -> SplitPage | None:
        """None if the page has not been split yet."""
        if (page := record.pages.get(index)) is None:
            return None

        def path_of(each: PrintRecord) -> Path:
            return scan.folder / record.name_of(index, each.number, each.suffix)

        def file_of(each: PrintRecord) -> PrintFile:
            if not (path := path_of(each)).is_file():
                return PrintFile(str(path), each.corners, each.result, "missing", False)
            status: Literal["written", "kept"] = "written" if path in written else "kept"
            is_settled = recall_at(path, self.analyzer.limits, self.run, verify=False).has_choice
            return PrintFile(str(path), each.corners, each.result, status, is_settled)

        former = [str(path) for path in map(path_of, page.former) if path.is_file()]
        prints = list(map(file_of, page.prints))
        return SplitPage(
            index, record.page_count, prints, former, page.doubtful, page.checked, page.is_whole
        )

    def is_current(self, record: SplitRecord, page: SplitPage) -> bool:
        """Whether this run has nothing to write for the page."""
        is_alike = record.pages[page.index].settings == self.settings
        return page.is_complete and is_alike and not self.overwrite

    def is_protected(self, path: Path) -> bool:
        """Whether a person has decided how this print lies, or may have, or given it a sidecar."""
        memory = recall_at(path, self.analyzer.limits, self.run, verify=True)
        return bool(memory.has_choice or memory.unreadable or entry_of(path).companions)


class _PageUpdate:
    """Works out how the files of one page must change, and raises if any other is in the way.

    A print that a person has changed is never replaced, renumbered or removed. The other prints
    take the remaining numbers in reading order.
    """

    def __init__(
        self, writer: PrintWriter, scan: Scan, record: SplitRecord, index: int, cuts: Sequence[Cut]
    ) -> None:
        self._writer, self._scan, self._record, self._index = writer, scan, record, index
        self._earlier = earlier = record.pages.get(index)
        known = [*earlier.prints, *earlier.former] if earlier else []
        present = [each for each in known if self._path(each).is_file()]
        pinned = list(filter(self._must_stay, present))
        ours = {self._path(each): each for each in present if each not in pinned}

        self.prints: list[PrintRecord] = []
        self.to_write: dict[Path, bytes] = {}
        for cut, new in zip(
            cuts, self._numbered(list(map(self._record_of, cuts)), pinned), strict=True
        ):
            old = ours.pop(path := self._path(new), None)
            if old and self._is_current(old, new):
                self.prints.append(old)
                continue
            self.prints.append(new)
            if new not in pinned and not output.holds(path, cut.data):
                if old is None:
                    self._require_free(path, cut.data)
                self.to_write[path] = cut.data
        self.former = [each for each in pinned if each not in self.prints]
        self.to_remove = [*self.to_write, *ours]

    def _numbered(
        self, fresh: Sequence[PrintRecord], pinned: Sequence[PrintRecord]
    ) -> Iterator[PrintRecord]:
        """A pinned print stands for the cut with its outline. A mere repeat renumbers nothing."""
        before, unclaimed = self._earlier.prints if self._earlier else [], list(pinned)
        is_repeat = len(before) == len(fresh) and all(map(_has_same_outline, before, fresh))
        numbers = (each.number for each in before) if is_repeat else count(1)
        free = (n for n in _then_upwards(numbers) if all(n != each.number for each in pinned))
        for new in fresh:
            if match := next((old for old in unclaimed if _has_same_outline(old, new)), None):
                unclaimed.remove(match)
                yield match
            else:
                yield next(filter(self._is_available, (replace(new, number=n) for n in free)))

    def _is_available(self, new: PrintRecord) -> bool:
        """Not even `overwrite` takes the name of another scan's print that is protected."""
        path = self._path(new)
        return not (self._writer.overwrite and path.is_file() and self._writer.is_protected(path))

    def _must_stay(self, old: PrintRecord) -> bool:
        """`overwrite` replaces another program's edit, but no rotation that a person chose."""
        path = self._path(old)
        if self._writer.is_protected(path):
            return True
        return not self._replaces_others and digest(path.read_bytes()) != old.content

    def _is_current(self, old: PrintRecord, new: PrintRecord) -> bool:
        is_alike = self._earlier is not None and self._earlier.settings == self._writer.settings
        return is_alike and not self._writer.overwrite and _has_same_outline(old, new)

    @property
    def _replaces_others(self) -> bool:
        return self._writer.overwrite and not self._writer.among_scans

    def _require_free(self, path: Path, data: bytes) -> None:
        advice = "it may be an original, so move it away" if self._writer.among_scans else None
        output.write(path, data, None, overwrite=self._replaces_others, dry_run=True, advice=advice)

    def _record_of(self, cut: Cut) -> PrintRecord:
        """The scan's own spelling of the suffix is kept, if that names the print's format."""
        suffixes = next(each.suffixes for each in FORMATS if each.media_type == cut.media_type)
        name = self._scan.entry.name
        suffix = Path(name).suffix if extension(name) in suffixes else suffixes[0]
        corners = [(point.x, point.y) for point in cut.corners]
        return PrintRecord(0, suffix, corners, digest(cut.data), cut.result)

    def _path(self, each: PrintRecord) -> Path:
        return self._scan.folder / self._record.name_of(self._index, each.number, each.suffix)


def _then_upwards(numbers: Iterator[int]) -> Iterator[int]:
    highest = 0
    for number in numbers:
        highest = max(highest, number)
        yield number
    yield from count(highest + 1)


def _has_same_outline(one: PrintRecord, other: PrintRecord) -> bool:
    return bool(np.allclose(one.corners, other.corners, rtol=0, atol=_SAME_OUTLINE))


def _in_reading_order(outlines: Sequence[Quad]) -> list[Quad]:
    from upright.prints.outline import Outline, in_reading_order

    by_rectangle = {Outline.around(corners): corners for corners in outlines}
    return [by_rectangle[rectangle] for rectangle in in_reading_order(by_rectangle)]


def _still_shown(stored: SplitRecord, original: Original) -> Iterator[tuple[int, SplitPageRecord]]:
    """The pages that a scan still shows after it was saved again, as with new keywords."""
    for index, earlier in stored.pages.items():
        if stored.page_count == original.photo.page_count:
            page, known = original.photo.page(index), bytes.fromhex(earlier.fingerprint)
            change = fingerprint.change_between(known, original.fingerprint(index))
            if change == AS_IT_IS and earlier.size == (page.width, page.height):
                yield index, replace(earlier, settings="")
