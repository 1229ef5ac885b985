"""What came of one photo, and how it is counted."""

from dataclasses import dataclass
from typing import Literal

from upright.library.apply import Correction
from upright.library.decision import Decision
from upright.library.faults import Fault
from upright.library.plan import pages_of
from upright.library.prior import LearnedPrior
from upright.result import Result

Group = Literal["upright", "turn", "chosen", "undecided", "blank", "held", "failed"]


@dataclass(frozen=True)
class Judged:
    path: str
    result: Result
    decisions: tuple[Decision, ...]
    learned: LearnedPrior | None = None
    correction: Correction | None = None
    """None for `analyze`."""
    thumbnail: bytes = b""

    @property
    def degrees(self) -> tuple[int, ...]:
        """The clockwise rotation of each page."""
        return tuple(decision.degrees for decision in self.decisions)

    @property
    def doubtful_pages(self) -> list[int]:
        """Counted from 1. A person's choice leaves no doubt, and a blank page has no way up."""
        if self.correction and self.correction.held:
            return []
        return [
            index + 1
            for index, page in enumerate(pages_of(self.result))
            if page.verdict == "undecided" and page.reason != "blank" and not self.is_chosen(index)
        ]

    def is_chosen(self, page: int) -> bool:
        return self.decisions[page].by == "person"

    @property
    def confidence(self) -> float:
        """Of the least certain page that is not blank."""
        pages = pages_of(self.result)
        return min(page.confidence for page in [p for p in pages if p.reason != "blank"] or pages)


Outcome = Judged | Fault


def group_of(outcome: Outcome) -> Group:
    if isinstance(outcome, Fault):
        return "failed"
    if any(outcome.degrees):
        return "turn"
    if outcome.correction and outcome.correction.chosen:
        return "chosen"
    if outcome.correction and outcome.correction.held:
        return "held"
    if outcome.doubtful_pages:
        return "undecided"
    return "blank" if all(p.reason == "blank" for p in pages_of(outcome.result)) else "upright"
