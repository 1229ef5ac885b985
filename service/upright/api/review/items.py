"""What the page is told about each photo, and the feed of changes that it polls."""

import threading
from dataclasses import dataclass, replace
from typing import Literal

from pydantic import BaseModel

from upright.library.faults import Fault
from upright.photo.orientation import Orientation
from upright.result import DEGREES, Degrees

_MOST_AT_ONCE = 1000

ReviewState = Literal[
    "doubtful", "proposed", "turned", "upright", "blank", "held", "failed", "gone"
]
"""An item is "gone" once another program has changed its file. New items take its place."""


def printable(text: str) -> str:
    """A file's name may hold bytes that are not text."""
    return text.encode(errors="replace").decode()


class FileProblem(BaseModel):
    code: str
    detail: str

    @staticmethod
    def of(fault: Fault) -> "FileProblem":
        return FileProblem(code=fault.code, detail=printable(fault.detail))


@dataclass(frozen=True, slots=True)
class PageOrientation:
    """An `Orientation` as the page's orientation.js writes it."""

    degrees: Degrees = 0
    mirrored: bool = False

    @staticmethod
    def of(orientation: Orientation) -> "PageOrientation":
        return PageOrientation(DEGREES[orientation.quarters], orientation.mirrored)

    @property
    def orientation(self) -> Orientation:
        return Orientation(self.degrees // 90, self.mirrored)


@dataclass(frozen=True, slots=True)
class Estimate:
    probabilities: dict[str, float]
    reason: str


@dataclass(frozen=True, slots=True)
class Item:
    """A photo, or one page of a file. The fields are those of `AlbumPhoto` in album.js."""

    id: str
    name: str
    state: ReviewState
    page: int = 1
    pages: int = 1
    answer: Estimate | None = None
    choice: PageOrientation | None = None
    earlier: PageOrientation | None = None
    problem: FileProblem | None = None
    note: str = ""
    mirrorable: bool = False
    priority: float = 0
    version: int = 0
    """Its place in the feed, by which the page tells the newer of two states."""


class ChoiceRequest(BaseModel):
    id: str
    choice: PageOrientation | None
    """None takes the choice back."""
    replaces: PageOrientation | None
    """The choice that the page last knew of. If another tab has changed it, this one is refused."""


class Changes(BaseModel):
    photos: list[Item]
    next: int
    """The `since` to ask with next time."""
    more: bool
    waiting: int
    """Files that are still to be judged."""


class Feed:
    """The latest state of each item, in the order in which they changed."""

    def __init__(self) -> None:
        self._states: list[Item | None] = []
        """By version. None where a later state has replaced one."""
        self._waiting = 0
        self._lock = threading.Lock()

    def post(self, item: Item, earlier: Item | None) -> Item:
        """Returns the item with its version, which is the earlier one if nothing has changed."""
        if earlier and replace(item, version=earlier.version) == earlier:
            return earlier
        with self._lock:
            if earlier:
                self._states[earlier.version] = None
            self._states.append(item := replace(item, version=len(self._states)))
            return item

    def add_waiting(self, count: int) -> None:
        with self._lock:
            self._waiting += count

    def since(self, start: int) -> Changes:
        with self._lock:
            states = self._states[start : start + _MOST_AT_ONCE]
            photos, end = list(filter(None, states)), start + len(states)
            unsent = len(self._states) - end
            return Changes(photos=photos, next=end, more=unsent > 0, waiting=self._waiting + unsent)
