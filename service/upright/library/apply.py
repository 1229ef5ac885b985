"""Carries out a plan: in place, in a sidecar, or nowhere. `copier` has the other destinations."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Protocol

from upright.errors import FileRefused
from upright.library import files, fingerprint, journal, record, search
from upright.library.companions import partners
from upright.library.decision import AS_IT_IS, Decision
from upright.library.files import Rewrite
from upright.library.plan import Plan
from upright.library.record import PageRecord, Record
from upright.library.sidecar import Sidecar
from upright.photo.orientation import Orientation
from upright.photo.xmp import XmpPacket
from upright.result import Method, Result


@dataclass(frozen=True)
class Correction:
    """What was done to a photo, or in a dry run would be."""

    decisions: tuple[Decision, ...]
    method: Method | Literal["sidecar"] = "unchanged"
    size_before: int = 0
    size_after: int = 0
    """Both are 0 unless the photo was rewritten."""
    dropped: tuple[str, ...] = ()
    held: str | None = None
    """Why the photo is left alone, whatever the verdict."""
    output: str | None = None
    """The copy or the sidecar."""
    companions: tuple[str, ...] = ()
    """The copies that were made beside the photo's."""
    unrotated: tuple[str, ...] = ()
    """The raw files and videos of a rotated photo, which stay as they were."""
    remarks: tuple[str, ...] = ()
    written: os.stat_result | None = None
    """The status of a photo that was changed in place."""
    original_kept_in: str | None = None
    """The folder whose record holds the whole old file."""

    @staticmethod
    def of(plan: Plan) -> "Correction":
        unrotated = partners(plan.original.entry.companions) if plan.rotates_a_page else ()
        done = Correction(plan.decisions, held=plan.held, unrotated=tuple(unrotated))
        if (corrected := plan.corrected) is None:
            return done
        return replace(
            done,
            method=corrected.method,
            size_before=len(plan.original.data),
            size_after=len(corrected.data),
            dropped=corrected.dropped,
            remarks=corrected.notices,
        )

    @property
    def chosen(self) -> bool:
        return all(decision.by == "person" for decision in self.decisions)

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
            self.unrotated and f"not turned with it: {', '.join(self.unrotated)}",
            *self.remarks,
        )
        return tuple(note for note in notes if isinstance(note, str))


class Destination(Protocol):
    def apply(self, plan: Plan, result: Result) -> Correction: ...


class Nowhere:
    """A dry run that names no destination."""

    def apply(self, plan: Plan, result: Result) -> Correction:
        return Correction.of(plan)


@dataclass(frozen=True)
class InPlace:
    """Changes the photo, keeps its sidecar in step, and records who decided."""

    dry_run: bool = False
    amends: Record | None = None
    """An earlier change of the same run that this one replaces."""

    def apply(self, plan: Plan, result: Result | None = None) -> Correction:
        original, entry, done = plan.original, plan.original.entry, Correction.of(plan)
        if not (plan.corrected or plan.is_new_choice):
            return done
        files.regular_status(path := Path(entry.path))
        if entry.is_link:
            path = path.resolve()
            if not entry.named:
                raise FileRefused(
                    f"it is a link to {path}, outside these folders; name it to fix it"
                )
        sidecar, remarks = sidecar_in_step(plan, path if entry.is_link else None)
        if sidecar and sidecar.changes and sidecar.path.is_symlink():
            remarks = (f"{sidecar.path.name} is a link, and is left as it is",)
            sidecar = None
        if original.as_read.st_nlink > 1 and plan.corrected:
            remarks += ("its other hard links are not changed",)
        photo = Rewrite(path, original.data, plan.data, original.as_read)
        journal.check([photo, *filter(None, [sidecar])])
        done = replace(done, remarks=done.remarks + remarks)
        if self.dry_run:
            return done
        draft = draft_record(plan, path.name, sidecar, in_file=True, amends=self.amends)
        written = journal.change(photo, sidecar, draft, plan.memory.record_count, self.amends)
        kept_in = str(path.parent / record.FOLDER) if draft.moved_pixels else None
        return replace(done, written=written, original_kept_in=kept_in)


@dataclass(frozen=True)
class ToSidecar:
    """Leaves the photo as it is, so it takes a plan without a corrected file."""

    dry_run: bool = False
    for_faces: bool = False
    """Write a sidecar for the faces alone, even if no rotation is needed."""

    def apply(self, plan: Plan, result: Result) -> Correction:
        original, path = plan.original, Path(plan.original.entry.path)
        files.regular_status(path)
        if result.pages and plan.rotates_a_page:
            raise FileRefused("a sidecar cannot turn pages; use --in-place or --output")
        change = plan.changes[0] if plan.is_new_choice or plan.rotates_a_page else None
        sidecar = original.sidecar.correcting(
            lambda: original.photo, result, change, for_faces=self.for_faces and not result.pages
        )
        if sidecar.changes or plan.is_new_choice:
            journal.check([sidecar])
            if not self.dry_run:
                photo = Rewrite(path, original.data, original.data, original.as_read)
                draft = draft_record(plan, path.name, sidecar, in_file=False)
                count = None if original.entry.is_link else plan.memory.record_count
                journal.change(photo, sidecar, draft, count)
        return replace(
            Correction.of(plan),
            method="sidecar" if sidecar.changes else "unchanged",
            output=str(sidecar.path) if sidecar.changes or sidecar.as_read else None,
        )


def sidecar_in_step(
    plan: Plan, link_target: Path | None = None
) -> tuple[Rewrite | None, tuple[str, ...]]:
    """What an existing sidecar is to hold once the photo is corrected, or why it stays."""
    if not (plan.corrected or plan.is_new_choice):
        return None, ()
    try:
        sidecar = Sidecar.of(search.entry_of(link_target)) if link_target else plan.original.sidecar
    except FileRefused as error:
        return None, (str(error),)
    if not sidecar.as_read:
        return None, ()
    tag, by_tag = plan.original.photo.exif_orientation, plan.method in ("tag", "unchanged")
    return sidecar.following(tag, plan.changes[0], by_tag=by_tag), ()


def draft_record(
    plan: Plan, name: str, sidecar: Rewrite | None, *, in_file: bool, amends: Record | None = None
) -> Record:
    """What the journal is to remember. Without `in_file`, the changes go into the sidecar alone."""
    original, earlier, pages = plan.original, plan.memory.record, {}
    corrected = original.with_content(plan.data)
    file_format = original.photo.file_format

    def fingerprint_after(index: int, change: Orientation, known: bytes) -> bytes:
        if amends and index in amends.pages and amends.pages[index].change == change:
            return amends.pages[index].fingerprint  # Or each choice would render all chosen pages.
        if change != AS_IT_IS and file_format and file_format.is_document:
            return corrected.fingerprint(index)  # Text is rendered differently at each rotation.
        is_current = fingerprint.side_of(known) == fingerprint.SIDE
        return fingerprint.oriented(known if is_current else original.fingerprint(index), change)

    for index, decision in enumerate(plan.decisions):
        page = plan.memory.page(index)
        is_chosen_now = plan.is_new_choice and decision.by == "person"
        if is_chosen_now or (decision.by == "verdict" and decision.change != AS_IT_IS):
            page = PageRecord(decision.by, plan.run.started_ns, page.fingerprint, total=page.total)
        if page.by == "nobody":
            continue
        made, pending = (decision.change, AS_IT_IS) if in_file else (AS_IT_IS, decision.change)
        pages[index] = replace(
            page,
            fingerprint=fingerprint_after(index, made, page.fingerprint),
            change=made,
            total=page.total.then(made),
            pending=pending,
        )
    likelihoods = original.examined.log_likelihoods if original.examined else ()
    tag = original.photo.exif_orientation
    packets = (XmpPacket(sidecar.old), XmpPacket(sidecar.new)) if sidecar else ()
    return Record(
        name=name,
        run=plan.run,
        moved_pixels=plan.method in ("lossless", "reencoded"),
        sidecar_tags=tuple(packet.orientation or tag for packet in packets),
        pages=pages,
        page_count=len(plan.decisions),
        log_likelihoods=(earlier.log_likelihoods if earlier else ()) or likelihoods,
    )
