"""A person settles one photo, in place, and may think better of it."""

from functools import cache, partial
from pathlib import Path

from upright.library import apply, journal
from upright.library.apply import Correction
from upright.library.original import Original
from upright.library.plan import Plan
from upright.library.search import Entry
from upright.library.standing import Standing, latest_record, standing
from upright.photo.correct import correct
from upright.photo.source import DEFAULT_LIMITS, Limits

__all__ = ["Standing", "choose", "standing", "take_back"]


def choose(
    entry: Entry, degrees: int | tuple[int, ...], run: int, limits: Limits = DEFAULT_LIMITS
) -> Correction:
    """Turn the photo as it is displayed now, by 0 degrees too, and remember that it is settled."""
    original = Original.read(entry, limits)
    turns = degrees if isinstance(degrees, tuple) else (degrees,)
    corrected = correct(original.photo, turns[0] if len(turns) == 1 else turns, limits=limits)  # type: ignore[arg-type]
    return apply.in_place(Plan(original, turns, *corrected, chosen=True), run)


def take_back(entry: Entry, limits: Limits = DEFAULT_LIMITS) -> bool:
    """Undo the photo's last change and forget it. False unless that was a person's choice."""
    latest = latest_record(entry, cache(partial(Original.read, entry, limits)))
    if latest is None or latest.choice is None:
        return False
    undone = journal.revert(latest)
    journal.tidy(Path(latest.path).parent.parent)
    return undone
