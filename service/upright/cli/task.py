"""All that is done for one photo. It runs in a worker, and returns data for the parent to tell."""

import re
from dataclasses import dataclass, replace

from upright.cli.arguments import flag
from upright.cli.outcome import Judged, Outcome
from upright.cli.request import Batch
from upright.errors import FileRefused
from upright.library import apply, files, output
from upright.library.apply import Correction
from upright.library.copier import Copier
from upright.library.faults import Fault
from upright.library.original import Original
from upright.library.plan import Plan, Planner, pages_of, turns_of
from upright.library.search import PhotoFile
from upright.options import FixOptions
from upright.result import Result

_OPTION = re.compile(r"\b(rotate_clockwise|max_(?:bytes|pixels|pages)|mode(?==))\b")


def annotation_name(entry: PhotoFile, page: int = 0) -> str:
    if page:
        return f"{entry.name}.page-{page + 1}.jpg"
    return entry.name if entry.name.lower().endswith((".jpg", ".jpeg")) else f"{entry.name}.jpg"


def _with_flags(message: str) -> str:
    """The library's advice names options as Python does."""
    return _OPTION.sub(lambda name: flag(name[0]), message)


@dataclass(frozen=True)
class Task:
    batch: Batch
    planner: Planner
    run: int
    copier: Copier | None
    annotates_over_others: bool

    def __call__(self, entry: PhotoFile) -> Outcome:
        try:
            try:
                return self._attempt(entry)
            except files.ChangedMeanwhile:  # As by a second run. The photo is judged as it is now.
                return self._attempt(entry)
        except (FileRefused, OSError) as error:
            return Fault.of(entry.path, error)
        except Exception as error:  # One bad file never stops the run.
            fault = Fault.of(entry.path, error)
            return replace(fault, detail=_with_flags(fault.detail))

    def lost(self, entry: PhotoFile, exit_code: int) -> Outcome:
        cause = f"signal {-exit_code}" if exit_code < 0 else f"exit code {exit_code}"
        advice = "If memory ran out, try it again with --jobs 1."
        return Fault(entry.path, "worker_died", f"Its worker ended with {cause}. {advice}")

    def _attempt(self, entry: PhotoFile) -> Judged:
        batch, original = self.batch, Original.read(entry, self.batch.limits)
        if not isinstance(batch.options, FixOptions):
            result = self.planner.analyze(original, batch.options)
            return self._drawn(original, result, turns_of(result))
        result, plan = self.planner.plan(
            original, batch.options, self.run, corrects=not batch.sidecar, overwrite=batch.overwrite
        )
        plan = replace(plan, held=plan.held and _with_flags(plan.held))
        # The correction is written last, so that a photo listed as failed is one left alone.
        answer = self._drawn(original, result, plan.turns)
        return replace(answer, correction=self._apply(plan, result))

    def _apply(self, plan: Plan, result: Result) -> Correction:
        batch = self.batch
        if self.copier:
            return self.copier.copy(plan, result, self.run, dry_run=batch.dry_run)
        if batch.in_place:
            return apply.in_place(plan, self.run, dry_run=batch.dry_run)
        if batch.sidecar:
            return apply.to_sidecar(
                plan, result, self.run, for_faces=batch.sidecars_for_faces, dry_run=batch.dry_run
            )
        return Correction.of(plan)

    def _drawn(self, original: Original, result: Result, turns: tuple[int, ...]) -> Judged:
        """Write the annotated picture and make the thumbnail, as far as they are wanted."""
        batch, answer = self.batch, Judged(original.entry.path, result)
        if not (batch.annotate or batch.report):
            return answer

        from upright.cli import pictures

        pages = zip(original.photo.pages(), pages_of(result), turns, strict=True)
        for index, (photo, page, degrees) in enumerate(pages):
            if batch.annotate:
                target = batch.annotate / annotation_name(original.entry, index)
                ours = target.is_file() and pictures.is_annotation(target)
                overwrite = ours or self.annotates_over_others
                jpeg = pictures.annotation(photo, page, degrees)
                output.write(target, jpeg, None, overwrite=overwrite, advice="move it away")
            if batch.report and index == 0:
                answer = replace(answer, thumbnail=pictures.thumbnail(photo, page, degrees))
        return answer
