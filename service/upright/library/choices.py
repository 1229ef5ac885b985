"""A person settles one photo, in place, and may think better of it."""

from collections.abc import Sequence
from functools import cache, partial

from upright.errors import BadOption, FileRefused
from upright.library import apply, journal
from upright.library.apply import Correction
from upright.library.original import Original
from upright.library.plan import Plan
from upright.library.search import PhotoFile
from upright.library.standing import last_change, latest_record
from upright.photo.correct import correct
from upright.photo.source import DEFAULT_LIMITS, Limits


def choose(
    entry: PhotoFile, degrees: int | Sequence[int | None], run: int, limits: Limits = DEFAULT_LIMITS
) -> Correction:
    """Turn the photo as it is displayed now, by 0 degrees too, and remember that it is settled.

    A sequence gives each page its turn, and None says nothing about a page.
    """
    original = Original.read(entry, limits)
    given = [degrees] * original.photo.page_count if isinstance(degrees, int) else degrees
    turns = tuple(turn or 0 for turn in given)
    last = last_change(original, run)
    settled = {page for page, turn in enumerate(given) if turn is not None}
    if not settled:
        raise BadOption("A choice needs a turn for at least one page.")
    if last:
        settled.update(range(len(turns)) if last.meaning.settled else last.meaning.pages)
    corrected = correct(original.photo, turns, limits=limits)
    some = tuple(sorted(settled)) if len(settled) < len(turns) else ()
    return apply.in_place(
        Plan(original, turns, *corrected[:3], chosen=True, settled_pages=some), run
    )


def take_back(entry: PhotoFile, limits: Limits = DEFAULT_LIMITS) -> bool:
    """Undo the photo's last change and forget it. False unless that was a person's choice."""
    latest = latest_record(entry, cache(partial(Original.read, entry, limits)))
    if latest is None or latest.meaning.choice is None:
        return False
    folder = latest.path.parent.parent
    if any((folder / edit.name).is_symlink() for edit in latest.edits):
        raise FileRefused("its sidecar is a link; take that choice back with `upright undo`")
    undone = journal.revert(latest)
    journal.tidy(folder)
    return undone
