"""Carries out a plan on a copy: in a folder of copies, in one file, or on standard output."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO

from upright.errors import UprightError
from upright.library import apply, files, journal, memory, notes, output
from upright.library.apply import Correction
from upright.library.files import Rewrite
from upright.library.original import Original
from upright.library.plan import Plan, decision_of, pages_of
from upright.library.record import Record
from upright.options import Mode
from upright.result import DEGREES, Result


@dataclass(frozen=True)
class ToStream:
    stream: BinaryIO

    def apply(self, plan: Plan, result: Result) -> Correction:
        self.stream.write(plan.data)
        self.stream.flush()
        return Correction.of(plan)


@dataclass(frozen=True)
class Copier:
    """Puts each photo into `folder`, corrected or not, with its companions."""

    folder: Path
    dry_run: bool = False
    overwrite: bool = False
    among_photos: bool = False
    """The folder lies within one that was searched, so a file in the way may be an original."""
    mode: Mode = "lossless"

    def apply(self, plan: Plan, result: Result) -> Correction:
        original, target = plan.original, self.folder / plan.original.entry.name
        is_chosen = any(decision.by == "person" for decision in plan.decisions)
        if not is_chosen and (reason := self._reason_to_keep(target, plan)):
            return replace(Correction.of(plan.leaving_alone(reason)), output=str(target))

        source = Path(original.entry.path)
        copies: dict[Path, Path | Rewrite] = {}
        if original.entry.is_stdin or plan.corrected or not output.is_copy_of(target, source):
            as_read = None if original.entry.is_stdin else original.as_read
            copies[target] = Rewrite(source, original.data, plan.data, as_read)
        sidecar, remarks = apply.sidecar_in_step(plan) if original.entry.companions else (None, ())
        companions: dict[Path, Path | Rewrite] = {
            self.folder / name: sidecar if sidecar and sidecar.path == Path(path) else Path(path)
            for name, path in output.copies(original.entry).items()
            if path != original.entry.path and Path(path).is_file()
        }
        overwrite = self.overwrite and not self.among_photos
        replaces = overwrite or (self.overwrite and self._is_copy(target, original))
        earlier_file = files.identity(target)
        for only_checks in (True,) if self.dry_run else (True, False):  # All of the files, or none.
            for copy, content in (copies | companions).items():
                self._write(copy, content, replaces if copy == target else overwrite, only_checks)
        if files.identity(target) != earlier_file:
            notes.note_new_file(target, original.limits, plan.run)

        must_record = not self.dry_run and _overrules_verdict(plan, result)
        if must_record and not _recall(target, plan, verify=False).has_choice:
            # Without a record, a `fix` of the copies would reverse the choice.
            draft = apply.draft_record(plan, target.name, None, in_file=True)
            as_copied = Rewrite(target, plan.data, plan.data, target.stat())
            journal.change(as_copied, None, replace(draft, moved_pixels=False))
        done = Correction.of(plan)
        made = tuple(map(str, companions))
        return replace(done, output=str(target), companions=made, remarks=done.remarks + remarks)

    def _reason_to_keep(self, target: Path, plan: Plan) -> str | None:
        """A copy is kept if a person has decided how it lies, or may have."""
        earlier = _recall(target, plan, verify=self.overwrite)
        if earlier.record and earlier.has_choice and _is_about(earlier.record, plan.original):
            return "its copy stays at the rotation that was chosen"
        return earlier.unreadable if self.overwrite else None

    def _write(self, copy: Path, source: Path | Rewrite, overwrite: bool, dry_run: bool) -> None:
        content: bytes | Path
        if isinstance(source, Path):
            like, content, mtime = source, source, None
        else:
            like, content = source.path, source.new
            mtime = source.noticeable_time if source.changes and source.as_read else None
        is_file = like.is_file() and (isinstance(source, Path) or source.as_read is not None)
        output.write(
            copy,
            content,
            like if is_file else None,
            mtime=mtime,
            overwrite=overwrite,
            dry_run=dry_run,
            advice="it may be an original, so move it away" if self.among_photos else None,
        )

    def _is_copy(self, target: Path, original: Original) -> bool:
        """Whether the file is this photo at some rotation, so that replacing it loses nothing."""
        from upright.photo.correct import correct

        if output.is_copy_of(target, Path(original.entry.path)):
            return True
        for degrees in DEGREES if target.is_file() else ():
            with suppress(UprightError):
                rotated = correct(original.photo, degrees, self.mode, original.limits).data
                if output.holds(target, rotated):
                    return True
        return output.holds(target, original.data)


def _recall(target: Path, plan: Plan, *, verify: bool) -> memory.EarlierDecisions:
    return memory.recall_at(target, plan.original.limits, plan.run, verify=verify)


def _overrules_verdict(plan: Plan, result: Result) -> bool:
    return any(
        decision.by == "person" and replace(decision, by="verdict") != decision_of(page)
        for decision, page in zip(plan.decisions, pages_of(result), strict=True)
    )


def _is_about(stored: Record, original: Original) -> bool:
    """Whether a copy's record is about the pictures of `original`, however they lie."""
    has_same_pages = stored.page_count in (0, original.photo.page_count)
    return has_same_pages and bool(memory.pages_in(original, stored))
