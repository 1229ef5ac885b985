"""One of the user's files, from when it is judged until the review ends."""

import io
import threading
from pathlib import Path

from PIL import Image

from upright.analysis.analyzer import Analyzer
from upright.api.preview import preview
from upright.api.review.bounds import Bounds
from upright.api.review.items import Item, Trouble
from upright.errors import FileRefused, UprightError
from upright.library import choices, files
from upright.library.search import PhotoFile
from upright.library.standing import ReviewState, standing
from upright.options import FixOptions
from upright.photo.decode import open_photo
from upright.photo.source import DEFAULT_LIMITS, read_bytes
from upright.result import Degrees

_MAY_HAVE_PAGES = (".tif", ".tiff", ".pdf")
_SIGNED = "A turn would invalidate its Content Credentials."


class File:
    """Its pictures and turns refer to the file as it first was, whatever is written since.

    So a choice can be sent twice without harm. A new choice starts from the original too, and a
    photo is compressed again at most once.
    """

    def __init__(self, entry: PhotoFile, bounds: Bounds) -> None:
        self.entry = entry
        self.items: list[Item] = []
        self.past = ReviewState()
        self._bounds = bounds
        self._written: list[Degrees | None] | None = None
        """The choice for each page, if this review has one on disk."""
        self._caution = ""
        self._stamp: tuple[int, int, int] | None = None
        self._lock = threading.Lock()

    @property
    def changed(self) -> bool:
        return self._written is not None

    def recall(self) -> None:
        """Fill `items` from the journal, if the photo was settled or turned in an earlier run."""
        self.past = past = standing(self.entry)
        name = self.entry.name
        if (past.settled or past.changed_by_fix) and self._has_pages():
            return  # Some of them may be doubtful still.
        if past.settled:
            note = f"Turned {past.turned_by_person}° earlier." if past.turned_by_person else ""
            self.items = [Item(name=name, standing="upright", choice=0, note=note)]
        elif past.changed_by_fix:
            self.items = [Item(name=name, standing="turned")]

    def judge(self, analyzer: Analyzer) -> None:
        photo = open_photo(self._read())
        result = analyzer.analyze(photo, FixOptions())
        pages = result.pages or [result]
        self.items = [
            Item.judged(self.entry.name, page, number, len(pages))
            for number, page in enumerate(pages, 1)
        ]
        self._show_choices()
        self._caution = self.items[0].note = _SIGNED if photo.has_credentials else ""

    def picture(self, item: Item, side: int) -> bytes:
        with self._lock:
            data, turn = self._read(), self._written and self._written[item.page - 1]
        jpeg = preview(open_photo(data).page(item.page - 1), side)
        if not turn:
            return jpeg
        as_it_was = io.BytesIO()
        Image.open(io.BytesIO(jpeg)).rotate(turn, expand=True).save(as_it_was, "JPEG", quality=90)
        return as_it_was.getvalue()

    def choose(self, item: Item, turn: Degrees | None, run: int) -> None:
        """None takes the choice back. Afterwards the items say what is on disk, and what failed."""
        with self._lock:
            wanted = [turn if other is item else other.choice for other in self.items]
            try:
                if turn != item.choice:
                    self._require_as_seen()
                    self._take_back()
                    if wanted != self._earlier_choices():
                        item.note = self._write(wanted, run)
                item.problem = None
            except (UprightError, OSError) as error:
                item.problem = Trouble.of(self.entry.path, error)
            self._show_choices()

    def _show_choices(self) -> None:
        for item, choice in zip(self.items, self._written or self._earlier_choices(), strict=True):
            item.choice = choice

    def _earlier_choices(self) -> list[Degrees | None]:
        """A page that was settled before this review is right as it stands."""
        pages = range(len(self.items))
        settled = (self.past.settled_pages or pages) if self.past.settled else ()
        return [0 if page in settled else None for page in pages]

    def _has_pages(self) -> bool:
        may_have = self.entry.name.lower().endswith(_MAY_HAVE_PAGES)
        return may_have and open_photo(self._read()).page_count > 1

    def _take_back(self) -> None:
        if self._written:
            if not choices.take_back(self.entry):
                raise _changed_meanwhile()
            self._written, self._stamp = None, self._present_stamp()
            for item in self.items:
                item.note = self._caution

    def _write(self, wanted: list[Degrees | None], run: int) -> str:
        """Returns what the user should know."""
        done = choices.choose(self.entry, wanted, run)
        self._written, self._stamp = wanted, self._present_stamp()
        notes = ["compressed again"] * (done.method == "reencoded") + list(done.notes)
        return " ".join(f"{note[0].upper()}{note[1:]}." for note in notes)

    def _read(self) -> bytes:
        self._require_as_seen()
        return read_bytes(self.entry.path, DEFAULT_LIMITS)

    def _require_as_seen(self) -> None:
        self._bounds.require(self.entry)
        present = self._present_stamp()
        self._stamp = self._stamp or present
        if present != self._stamp:
            raise _changed_meanwhile()

    def _present_stamp(self) -> tuple[int, int, int]:
        status = files.regular_status(Path(self.entry.path))
        return status.st_ino, status.st_size, status.st_mtime_ns


def _changed_meanwhile() -> FileRefused:
    return FileRefused("Another program has changed it, so it waits for the next review")
