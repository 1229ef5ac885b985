"""Carries out a plan: in place, or in a sidecar."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from upright.errors import FileRefused
from upright.library import files, journal, search, standing
from upright.library.companions import partners
from upright.library.journal import Rewrite
from upright.library.plan import Plan
from upright.library.record import Decision
from upright.library.search import PhotoFile
from upright.library.sidecar import Sidecar
from upright.result import Method, Result


@dataclass(frozen=True)
class Correction:
    """What was done to a photo, or in a dry run would be."""

    turns: tuple[int, ...]
    """Degrees clockwise, for each page."""
    method: Method | Literal["sidecar"]
    size_before: int
    size_after: int
    dropped: tuple[str, ...] = ()
    chosen: bool = False
    settled_pages: tuple[int, ...] = ()
    held: str | None = None
    """Why the photo is left alone, though the verdict would turn it."""
    output: str | None = None
    """The copy or the sidecar."""
    companions: tuple[str, ...] = ()
    """The copies that were made beside the photo's."""
    unturned: tuple[str, ...] = ()
    """The raw files and videos of a turned photo, which stay as they were."""
    remarks: tuple[str, ...] = ()

    @staticmethod
    def of(plan: Plan) -> "Correction":
        return Correction(
            plan.turns,
            plan.method,
            len(plan.original.data),
            len(plan.data),
            plan.dropped,
            plan.chosen,
            plan.settled_pages,
            plan.held,
            unturned=tuple(partners(plan.original.entry.companions)) if any(plan.turns) else (),
        )

    @property
    def applied(self) -> int:
        return self.turns[0]

    @property
    def growth(self) -> float | None:
        """The new size over the old, if the file grew by more than a tag explains."""
        grew = self.size_after > 1.2 * self.size_before + 1024
        return self.size_after / self.size_before if grew else None

    @property
    def notes(self) -> tuple[str, ...]:
        """All that a person should know, in words."""
        notes = (
            self.held,
            self.dropped and f"dropped: {', '.join(self.dropped)}",
            self.growth and f"grew to {self.growth:.1f} times its size",
            self.unturned and f"not turned with it: {', '.join(self.unturned)}",
            *self.remarks,
        )
        return tuple(note for note in notes if isinstance(note, str))


def in_place(plan: Plan, run: int, *, dry_run: bool = False) -> Correction:
    """Change the photo, keep its sidecar in step, and remember a person's choice."""
    original, entry = plan.original, plan.original.entry
    if plan.method == "unchanged" and not plan.is_new_choice:
        return Correction.of(plan)
    files.regular_status(Path(entry.path))
    if entry.is_link:
        target = Path(entry.path).resolve()
        if not entry.named:
            raise FileRefused(f"it is a link to {target}, outside these folders; name it to fix it")
        entry = search.entry_of(target)
    sidecar, remarks = sidecar_in_step(plan, entry)
    if sidecar and sidecar.changes and sidecar.path.is_symlink():
        remarks = (f"{sidecar.path.name} is a link, and is left as it is",)
        sidecar = None
    if original.as_read.st_nlink > 1 and plan.method != "unchanged":
        remarks += ("its other hard links are not changed",)
    photo = Rewrite(Path(entry.path), original.data, plan.data, original.as_read)
    journal.check([photo, *filter(None, [sidecar])])
    if not dry_run:
        commit(plan, photo, sidecar, run, turn=plan.turns[0])
    return replace(Correction.of(plan), remarks=remarks)


def to_sidecar(
    plan: Plan, result: Result, run: int, *, for_faces: bool = False, dry_run: bool = False
) -> Correction:
    """Leave the photo as it is. `for_faces` writes a sidecar even if no turn is needed."""
    original, path = plan.original, Path(plan.original.entry.path)
    files.regular_status(path)
    if result.pages and any(plan.turns):
        raise FileRefused("a sidecar cannot turn pages; use --in-place or --output")
    degrees = plan.turns[0] if plan.chosen or plan.turns[0] else None
    sidecar = Sidecar.of(original.entry).correcting(
        original.photo, result, degrees, for_faces=for_faces and not result.pages
    )
    if sidecar.changes or plan.is_new_choice:
        journal.check([sidecar])
        if not dry_run:
            photo = Rewrite(path, original.data, original.data, original.as_read)
            commit(plan, photo, sidecar, run, turn=0)
    return replace(
        Correction.of(plan),
        method="sidecar" if sidecar.changes else "unchanged",
        output=str(sidecar.path) if sidecar.changes or sidecar.as_read else None,
    )


def sidecar_in_step(plan: Plan, entry: PhotoFile) -> tuple[Rewrite | None, tuple[str, ...]]:
    """What an existing sidecar is to hold once the photo is corrected, or why it stays."""
    if plan.method == "unchanged" and not plan.is_new_choice:
        return None, ()
    try:
        sidecar = Sidecar.of(entry)
    except FileRefused as error:
        return None, (str(error),)
    if not sidecar.as_read:
        return None, ()
    by_tag = plan.method in ("tag", "unchanged")
    return sidecar.following(plan.original.photo.exif_orientation, plan.turns[0], by_tag=by_tag), ()


def commit(plan: Plan, photo: Rewrite, sidecar: Rewrite | None, run: int, turn: int) -> None:
    """Change the files through the journal. `turn` is what the photo's own file is turned by."""
    choice = plan.turns[0] - turn if plan.chosen else None
    sketch = (
        standing.fingerprint(plan.corrected_photo()) if plan.chosen or plan.settled_pages else ""
    )
    journal.change(photo, sidecar, run, Decision(turn, choice, plan.settled_pages, sketch))
