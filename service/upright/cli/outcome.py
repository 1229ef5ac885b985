"""What came of one photo, and how it is counted."""

from dataclasses import dataclass
from typing import Literal

from upright.library.apply import Correction
from upright.library.faults import Fault
from upright.library.plan import pages_of, turns_of
from upright.result import Result

Group = Literal["upright", "turn", "chosen", "undecided", "held", "failed"]


@dataclass(frozen=True)
class Judged:
    path: str
    result: Result
    correction: Correction | None = None
    """None for `analyze`."""
    thumbnail: bytes = b""

    @property
    def turns(self) -> tuple[int, ...]:
        return self.correction.turns if self.correction else turns_of(self.result)

    @property
    def doubtful_pages(self) -> list[int]:
        """Counted from 1. A person's choice leaves no doubt."""
        pages = enumerate(pages_of(self.result))
        return [i + 1 for i, page in pages if page.verdict == "undecided" and not self.is_chosen(i)]

    def is_chosen(self, page: int) -> bool:
        done = self.correction
        return done is not None and (done.chosen or page in done.settled_pages)

    @property
    def confidence(self) -> float:
        """Of the least certain page."""
        return min(page.confidence for page in pages_of(self.result))


Outcome = Judged | Fault


def group_of(outcome: Outcome) -> Group:
    if isinstance(outcome, Fault):
        return "failed"
    if any(outcome.turns):
        return "turn"
    if outcome.correction and outcome.correction.chosen:
        return "chosen"
    if outcome.correction and outcome.correction.held:
        return "held"
    return "undecided" if outcome.doubtful_pages else "upright"
