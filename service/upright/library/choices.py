"""Applies a person's choices to the pages of one photo, in place, and lets them be changed."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from upright.errors import BadOption, FileRefused
from upright.library import files, journal, record, restore
from upright.library.apply import Correction, InPlace
from upright.library.decision import Decision, RunId
from upright.library.memory import recall
from upright.library.original import Original
from upright.library.plan import plan_choices
from upright.library.record import Record
from upright.options import Mode
from upright.photo.orientation import Orientation


def choose(
    original: Original,
    choices: Sequence[Orientation | None],
    run: RunId,
    mode: Mode = "lossless",
    *,
    overwrite: bool = False,
) -> Correction:
    """Make one choice for each page, in one atomic write. None says nothing about a page.

    While an earlier choice of `run` is the photo's latest change, the new choices replace it and
    refer to the photo as it was before. So a photo is compressed again at most once, and None for
    every page takes that choice back. `overwrite` replaces an orientation set in the sidecar.
    """
    if len(choices) != (count := original.photo.page_count):
        raise BadOption(f"{len(choices)} pages were chosen, but the file has {count}.")
    earlier = own_change(original, run)
    if earlier and any(earlier.photo_path.with_name(e.name).is_symlink() for e in earlier.edits):
        raise FileRefused("its sidecar is a link; take that choice back with `upright undo`")
    if not any(choices):
        if earlier:
            restore.revert(earlier)
            journal.tidy(earlier.photo_path.parent)
        return Correction((Decision(),) * count)
    base = _before(earlier, original) if earlier else original
    plan = plan_choices(base, choices, run, recall(base, run, without=earlier), overwrite=overwrite)
    return InPlace(amends=earlier).apply(plan.with_correction(mode))


def own_change(original: Original, run: RunId) -> Record | None:
    """The record of `run`, if that is the last thing that happened to the photo."""
    for path in record.paths_of(Path(original.entry.path).resolve())[-1:]:
        try:
            latest = record.read(path)
        except FileRefused:
            return None
        if latest.run == run and latest.content == original.content:
            return latest
    return None


def _before(earlier: Record, original: Original) -> Original:
    """The photo and its sidecar as they were before a change, with their present status."""
    old = {each.path.name: each.data for each in restore.restorations(earlier)}
    base = original.with_content(old.get(earlier.name) or original.data)
    base.examined = original.examined
    for edit in earlier.edits:
        if edit is not earlier.photo_edit:
            if original.sidecar.path.name != edit.name:
                raise files.changed_meanwhile(Path(edit.name))
            data = old.get(edit.name) or original.sidecar.data
            vars(base)["sidecar"] = replace(original.sidecar, data=data)
    return base
