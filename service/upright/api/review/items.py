"""What the page is told about each photo, and the feed of changes that it follows."""

import threading
from typing import Literal

from pydantic import BaseModel, field_validator

from upright.library.faults import Fault
from upright.result import Degrees, Result

_MOST_AT_ONCE = 1000


def _printable(text: str) -> str:
    """A file's name may hold bytes that are not text."""
    return text.encode(errors="replace").decode()


class Trouble(BaseModel):
    code: str
    detail: str

    @staticmethod
    def of(path: str, error: Exception) -> "Trouble":
        fault = Fault.of(path, error)
        return Trouble(code=fault.code, detail=_printable(fault.detail))


class Finding(BaseModel):
    probabilities: dict[str, float]
    reason: str


class Item(BaseModel, validate_assignment=True):
    """A photo, or one page of a file. The fields are those of `Photo` in the page's album.js."""

    id: int = 0
    version: int = 0
    name: str
    page: int = 1
    pages: int = 1
    standing: Literal["doubtful", "proposed", "turned", "upright", "failed"]
    answer: Finding | None = None
    choice: Degrees | None = None
    problem: Trouble | None = None
    note: str = ""

    _as_text = field_validator("name", "note")(_printable)

    @staticmethod
    def judged(name: str, result: Result, page: int, pages: int) -> "Item":
        turn = result.rotate_clockwise
        return Item(
            name=name,
            page=page,
            pages=pages,
            standing="doubtful" if turn is None else "proposed" if turn else "upright",
            answer=Finding(probabilities=result.probabilities, reason=result.reason),
        )


class News(BaseModel):
    photos: list[Item]
    next: int
    """The `since` to ask with next time."""
    more: bool
    waiting: int
    """Files that are still to be judged."""


class Feed:
    """Every state that an item has been in, in order."""

    def __init__(self) -> None:
        self._states: list[Item] = []
        self._waiting = 1  # The search itself, so that an unfinished review never looks finished.
        self._lock = threading.Lock()

    def post(self, *items: Item, waiting: int = 0) -> None:
        """`waiting` is the change in the number of files that are still to be judged."""
        with self._lock:
            self._waiting += waiting
            for item in items:
                item.version = len(self._states)
                self._states.append(item.model_copy())

    def since(self, start: int) -> News:
        with self._lock:
            photos = self._states[start : start + _MOST_AT_ONCE]
            end = start + len(photos)
            unsent = len(self._states) - end
            return News(photos=photos, next=end, more=unsent > 0, waiting=self._waiting + unsent)
