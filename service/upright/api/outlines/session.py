"""One review of outlines: finds them in the background, and writes each page when told to."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from PIL import Image
from pydantic import BaseModel

from upright.api.review.items import FileProblem, printable
from upright.library import files
from upright.library.faults import Fault
from upright.library.original import Original
from upright.library.split import PrintWriter, SplitPage
from upright.library.split_record import Quad, Scan
from upright.photo.decode import Photo
from upright.publish.encode import ENCODERS
from upright.publish.render import preview

Arrivals = Callable[[Callable[[], bool]], Iterator[tuple[list[Scan], list[Fault]]]]
"""Takes a test for when to stop, and yields scans together with the folders that are unreadable."""

_THUMBNAIL_SIDE, _PICTURE_SIDE = 256, 2048


class ScanView(BaseModel):
    """What the browser is told about a scan, or about one page of a file of several."""

    id: int = 0
    version: int = 0
    revision: str = ""
    """Changes when the scan's file does."""
    name: str
    width: int = 0
    height: int = 0
    """0 if the scan cannot be shown."""
    outlines: list[Quad] | None = None
    """None if no prints were found, and nothing has been written yet."""
    doubtful: bool = False
    checked: bool = False
    files: list[str] | None = None
    """The name of each outline's file. None until all of them are on disk."""
    former: list[str] = []
    problem: FileProblem | None = None

    def showing(self, page: SplitPage) -> "ScanView":
        names = [printable(Path(each.path).name) for each in page.prints]
        facts = {
            "outlines": [each.corners for each in page.prints],
            "doubtful": page.doubtful,
            "checked": page.checked,
            "files": names if page.is_complete else None,
            "former": [printable(Path(path).name) for path in page.former],
            "problem": None,
        }
        return self.model_copy(update=facts)


class ScanChanges(BaseModel):
    scans: list[ScanView]
    next: int
    """The `since` to ask with next time."""
    searching: bool
    """Whether more scans are about to be listed."""


@dataclass(frozen=True)
class _ListedPage:
    scan: Scan
    index: int
    thumbnail: bytes


class OutlineSession:
    def __init__(
        self, writer: PrintWriter, report: Callable[[str, SplitPage | Fault], None], jobs: int
    ) -> None:
        """`report` gets a scan's path with each page that is on disk, and with each failure."""
        self._writer, self._report, self._jobs = writer, report, jobs
        self._ids: dict[tuple[str, int], int] = {}
        """By path and page. The browser never names a path."""
        self._views: dict[int, ScanView] = {}
        self._pages: dict[int, _ListedPage] = {}
        self._version = 0
        self._lock = threading.Lock()
        self._decoding = threading.Semaphore(jobs)
        """Bounds the memory for what the browser asks. The search has as many threads again."""
        self._is_searching, self._is_stopped = True, False

    @contextmanager
    def searching(self, arrivals: Arrivals) -> Iterator[None]:
        with ThreadPoolExecutor(1) as thread:
            search = thread.submit(self._search, arrivals)
            try:
                yield
            finally:
                self._is_stopped = True
        search.result()

    def __contains__(self, id: int) -> bool:
        return id in self._pages

    def changes(self, since: int) -> ScanChanges:
        with self._lock:
            views = [view for view in self._views.values() if view.version > since]
            return ScanChanges(scans=views, next=self._version, searching=self._is_searching)

    def thumbnail(self, id: int) -> bytes:
        return self._pages[id].thumbnail

    def picture(self, id: int) -> bytes:
        listed = self._pages[id]
        with self._decoding:
            photo = self._unchanged(listed, self._views[id].revision).photo
            return preview(photo.page(listed.index), _PICTURE_SIDE)

    def write(
        self, id: int, revision: str, outlines: Sequence[Quad] | None, *, checked: bool
    ) -> ScanView:
        listed, view = self._pages[id], self._views[id]
        path = listed.scan.entry.path
        try:
            with self._decoding:
                original = self._unchanged(listed, revision)
                page = self._writer.split_page(
                    listed.scan, original, listed.index, outlines, checked=checked
                )
        except Exception as error:
            return self._fail(listed.index, view, Fault.of(path, error))
        return self._post(path, listed.index, view.showing(page), page)

    def _unchanged(self, listed: _ListedPage, revision: str) -> Original:
        """The outlines in the browser belong to the scan as it was listed."""
        original = Original.at(listed.scan.entry, self._writer.analyzer.limits)
        if _revision(original) != revision:
            raise files.changed_meanwhile(Path(listed.scan.entry.path))
        return original

    def _search(self, arrivals: Arrivals) -> None:
        try:
            with ThreadPoolExecutor(self._jobs) as pool:
                for scans, unreadable in arrivals(lambda: self._is_stopped):
                    self._is_searching = True
                    for fault in unreadable:
                        self._fail(0, ScanView(name=printable(fault.path)), fault)
                    list(pool.map(self._list, scans))
                    self._is_searching = False
        finally:
            self._is_searching = False

    def _list(self, scan: Scan) -> None:
        path, name, index = scan.entry.path, printable(scan.entry.name), 0
        if self._is_stopped:
            return
        try:
            original = Original.at(scan.entry, self._writer.analyzer.limits)
            record = self._writer.record_of(scan, original)
            for index in range(record.page_count):
                if self._is_stopped:
                    return
                page, split = original.photo.page(index), self._writer.on_disk(scan, record, index)
                title = f"{name}, page {index + 1}" if record.page_count > 1 else name
                view = ScanView(
                    name=title, revision=_revision(original), width=page.width, height=page.height
                )
                view = view.showing(split) if split else self._with_found_outlines(view, page)
                is_current = split and self._writer.is_current(record, split)
                view.files = view.files if is_current else None
                listed = _ListedPage(scan, index, _thumbnail(page))
                self._post(path, index, view, split if is_current else None, listed)
        except Exception as error:  # One bad file never stops the review.
            self._fail(index, ScanView(name=name), Fault.of(path, error))

    def _with_found_outlines(self, view: ScanView, page: Photo) -> ScanView:
        (layout,) = self._writer.analyzer.layouts(page)
        found = [list(map(tuple, each.corners.round(1).tolist())) for each in layout.outlines]
        return view.model_copy(update={"outlines": found or None, "doubtful": layout.doubtful})

    def _fail(self, index: int, view: ScanView, fault: Fault) -> ScanView:
        view = view.model_copy(update={"problem": FileProblem.of(fault)})
        return self._post(fault.path, index, view, fault)

    def _post(
        self,
        path: str,
        index: int,
        view: ScanView,
        outcome: SplitPage | Fault | None,
        listed: _ListedPage | None = None,
    ) -> ScanView:
        with self._lock:
            self._version += 1
            view.id = self._ids.setdefault((path, index), len(self._ids))
            view.version = self._version
            self._views[view.id] = view
            if listed:
                self._pages[view.id] = listed
            if outcome:
                self._report(path, outcome)
        return view


def _revision(original: Original) -> str:
    return f"{original.as_read.st_size}-{original.as_read.st_mtime_ns}"


def _thumbnail(page: Photo) -> bytes:
    """From the pixels that the finder has decoded already."""
    image = Image.fromarray(page.pixels(_THUMBNAIL_SIDE))
    image.thumbnail((_THUMBNAIL_SIDE, _THUMBNAIL_SIDE))
    return ENCODERS["jpeg"].encode(image)
