"""One of the user's files, from when it is judged until the review ends."""

import io
import threading
from pathlib import Path

from PIL import Image

from upright.api.preview import preview
from upright.api.review.bounds import Bounds
from upright.api.review.items import Item, Trouble
from upright.errors import FileRefused, UprightError
from upright.library import choices, files
from upright.library.decision import Decision
from upright.library.memory import Memory, recall
from upright.library.original import Original
from upright.library.plan import Planner, pages_of
from upright.library.search import PhotoFile
from upright.photo.orientation import Orientation
from upright.photo.source import Limits
from upright.result import Degrees

_MAY_HAVE_PAGES = (".tif", ".tiff", ".pdf")
_SIGNED = "A turn would invalidate its Content Credentials."


class File:
    """Its pictures and turns refer to the file as it first was, whatever is written since.

    So a choice can be sent twice without harm. A new choice starts from the original too, and a
    photo is compressed again at most once.
    """

    def __init__(self, entry: PhotoFile, bounds: Bounds, planner: Planner, limits: Limits) -> None:
        self.entry = entry
        self.items: list[Item] = []
        self._past = Memory()
        self._bounds, self._planner, self._limits = bounds, planner, limits
        self._written: list[Degrees | None] | None = None
        """The choice for each page, if this review has one on disk."""
        self._caution = ""
        self._stamp: tuple[int, int, int] | None = None
        self._lock = threading.Lock()

    @property
    def was_settled(self) -> bool:
        return self._past.page(0).by == "person"

    def recall(self) -> None:
        """Fill `items` from the journal, if the photo was settled or turned in an earlier run."""
        original, name = self._open(), self.entry.name
        self._past = recall(original, self._planner.run, verify=False)
        page = self._past.page(0)
        if page.by == "nobody" or _has_pages(original):
            return  # Some of its pages may be doubtful still.
        if page.by == "person":
            degrees = 90 * page.total.quarters
            note = f"Turned {degrees}° earlier." if degrees else ""
            self.items = [Item(name=name, standing="upright", choice=0, note=note)]
        elif page.decision == Decision(by="verdict"):
            self.items = [Item(name=name, standing="turned")]

    def judge(self) -> None:
        original = self._open()
        result, plan = self._planner.plan(original)
        pages, self._past = pages_of(result), plan.memory
        self.items = [
            Item.judged(self.entry.name, page, number, len(pages))
            for number, page in enumerate(pages, 1)
        ]
        for index, item in enumerate(self.items):
            if self._past.page(index).decision == Decision(by="verdict"):
                item.standing = "turned"
            elif plan.held:
                item.standing = "upright"
        self._show_choices()
        is_signed = original.examined is not None and original.examined.has_credentials
        self._caution = _sentences([plan.held]) if plan.held else _SIGNED if is_signed else ""
        self.items[0].note = self._caution

    def picture(self, item: Item, side: int) -> bytes:
        with self._lock:
            photo, turn = self._open().photo, self._written and self._written[item.page - 1]
        jpeg = preview(photo.page(item.page - 1), side)
        if not turn:
            return jpeg
        as_it_was = io.BytesIO()
        Image.open(io.BytesIO(jpeg)).rotate(turn, expand=True).save(as_it_was, "JPEG", quality=90)
        return as_it_was.getvalue()

    def choose(self, item: Item, turn: Degrees | None) -> None:
        """None takes the choice back. Afterwards the items say what is on disk, and what failed."""
        with self._lock:
            wanted = [turn if other is item else other.choice for other in self.items]
            try:
                if turn != item.choice:
                    item.note = self._write(wanted)
                item.problem = None
            except (UprightError, OSError) as error:
                item.problem = Trouble.of(self.entry.path, error)
            self._show_choices()

    def _show_choices(self) -> None:
        for item, choice in zip(self.items, self._written or self._earlier_choices(), strict=True):
            item.choice = choice

    def _earlier_choices(self) -> list[Degrees | None]:
        """A page that was settled before this review is right as it stands."""
        pages = map(self._past.page, range(len(self.items)))
        return [0 if page.by == "person" else None for page in pages]

    def _write(self, wanted: list[Degrees | None]) -> str:
        """Returns what the user should know."""
        changes = [
            None if degrees is None or degrees == earlier else Orientation.clockwise(degrees)
            for degrees, earlier in zip(wanted, self._earlier_choices(), strict=True)
        ]
        planner = self._planner
        done = choices.choose(
            self._open(), changes, planner.run, planner.options.mode, overwrite=planner.overwrite
        )
        self._written, self._stamp = wanted if any(changes) else None, self._present_stamp()
        if not self._written:
            return self._caution
        return _sentences(["compressed again"] * (done.method == "reencoded") + list(done.notes))

    def _open(self) -> Original:
        self._require_as_seen()
        return Original.at(self.entry, self._limits)

    def _require_as_seen(self) -> None:
        self._bounds.require(self.entry)
        present = self._present_stamp()
        self._stamp = self._stamp or present
        if present != self._stamp:
            raise _changed_meanwhile()

    def _present_stamp(self) -> tuple[int, int, int]:
        status = files.regular_status(Path(self.entry.path))
        return status.st_ino, status.st_size, status.st_mtime_ns


def _has_pages(original: Original) -> bool:
    return original.entry.name.lower().endswith(_MAY_HAVE_PAGES) and original.photo.page_count > 1


def _sentences(notes: list[str]) -> str:
    return " ".join(f"{note[0].upper()}{note[1:].rstrip('.')}." for note in notes)


def _changed_meanwhile() -> FileRefused:
    return FileRefused("Another program has changed it, so it waits for the next review")
