"""All that is done for one photo. It runs in a worker, and returns data for the parent to print."""

import re
from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar

from upright.cli.arguments import flag
from upright.cli.outcome import Judged
from upright.cli.request import Batch
from upright.errors import FileRefused, UprightError
from upright.library import files, output
from upright.library.apply import Destination
from upright.library.decision import RunId
from upright.library.faults import Fault
from upright.library.original import NeedsReading, Original
from upright.library.plan import Planner, Verdicts, decision_of, pages_of
from upright.library.prior import LearnedPrior, PriorSample
from upright.library.search import PhotoFile
from upright.options import FixOptions

if TYPE_CHECKING:
    from upright.library.judge import Judge
    from upright.library.split_record import Scan

_OPTION = re.compile(r"\b(rotate_clockwise|max_(?:bytes|pixels|pages)|mode(?==))\b")
_MOST_CARRIED = 1 << 16
"""Bytes of evidence in a job. More could fill a worker's pipe while it waits to answer."""


class Survey(NamedTuple):
    """The job of gathering a photo's evidence, from which its folder's prior is learned."""

    entry: PhotoFile
    run: RunId


class Surveyed(NamedTuple):
    sample: PriorSample | None = None
    stamp: files.Stamp | None = None
    evidence: bytes = b""
    """As JSON, so that the photo is not examined again where there is no cache."""


class Visit(NamedTuple):
    """The job of reaching a photo's verdict, and acting on it."""

    entry: PhotoFile
    run: RunId
    learned: LearnedPrior | None = None
    surveyed: Surveyed = Surveyed()


def annotation_name(entry: PhotoFile, page: int = 0) -> str:
    if page:
        return f"{entry.name}.page-{page + 1}.jpg"
    return entry.name if entry.name.lower().endswith((".jpg", ".jpeg")) else f"{entry.name}.jpg"


def with_flags(message: str) -> str:
    """The library's advice names options as Python does."""
    return _OPTION.sub(lambda name: flag(name[0]), message)


JobT = TypeVar("JobT", bound="Survey | Visit | Scan")
AnswerT = TypeVar("AnswerT")


class FileTask(ABC, Generic[JobT, AnswerT]):
    """Does the job on one file, and answers any failure with a `Fault`, so the run goes on."""

    @abstractmethod
    def work(self, job: JobT, may_read: bool) -> AnswerT: ...

    @property
    def retries(self) -> bool:
        """Whether to start again, once, if another run changes the file meanwhile."""
        return True

    def __call__(self, job: JobT, may_read: bool = True) -> AnswerT | Fault:
        try:
            if self.retries:
                with suppress(files.ChangedMeanwhile):
                    return self.work(job, may_read)
            return self.work(job, may_read)
        except NeedsReading:
            raise
        except Exception as error:
            fault = Fault.of(job.entry.path, error)
            names_files = isinstance(error, FileRefused | OSError)
            return fault if names_files else replace(fault, detail=with_flags(fault.detail))

    def without_reading(self, job: JobT) -> AnswerT | Fault | None:
        """The job's answer if the cache and the records give it, which takes no worker."""
        with suppress(NeedsReading):
            return self(job, may_read=False)
        return None

    def lost(self, job: JobT, exit_code: int) -> AnswerT | Fault:
        cause = f"signal {-exit_code}" if exit_code < 0 else f"exit code {exit_code}"
        advice = "If memory ran out, try it again with --jobs 1."
        return Fault(job.entry.path, "worker_died", f"Its worker ended with {cause}. {advice}")


@dataclass(frozen=True)
class Task(FileTask[Survey | Visit, Surveyed | Judged]):
    batch: Batch
    verdicts: Verdicts
    judge: "Judge | None"
    """The same as `verdicts`, unless a server judges."""
    destination: Destination
    annotates_over_others: bool

    @property
    def retries(self) -> bool:
        return not self.batch.watch  # A watched file comes up again when it has stopped changing.

    def work(self, job: Survey | Visit, may_read: bool) -> Surveyed | Judged:
        original = Original.at(job.entry, self.batch.limits, may_read)
        if isinstance(job, Survey):
            return self._survey(original, job.run)
        return self._visit(original, job)

    def _survey(self, original: Original, run: RunId) -> Surveyed:
        assert self.judge
        sample = self.judge.sample(original, run)
        if original.examined is None or not original.may_read or self.judge.is_cached(original):
            return Surveyed(sample)
        evidence = original.examined.model_dump_json().encode()
        carried = evidence if len(evidence) <= _MOST_CARRIED else b""
        return Surveyed(sample, files.stamp_of(original.as_read), carried)

    def _visit(self, original: Original, job: Visit) -> Judged:
        batch = self.batch
        if not isinstance(batch.options, FixOptions):
            result = self.verdicts.result(original)
            decisions = tuple(map(decision_of, pages_of(result)))
            return self._drawn(original, Judged(job.entry.path, result, decisions))
        if job.surveyed.evidence and job.surveyed.stamp == files.stamp_of(original.as_read):
            from upright.library.judge import Examined

            original.examined = Examined.model_validate_json(job.surveyed.evidence)
        planner = Planner(self.verdicts, batch.options, job.run, batch.overwrite)
        result, plan = planner.plan(original, job.learned)
        if not batch.sidecar:
            plan = plan.with_correction(batch.options.mode)
        if plan.held:
            plan = replace(plan, held=with_flags(plan.held))
        # The correction is written last, so that a photo listed as failed is one left alone.
        judged = self._drawn(original, Judged(job.entry.path, result, plan.decisions, job.learned))
        correction = self.destination.apply(plan, result)
        if self.judge and correction.written and plan.corrected:
            with suppress(UprightError):  # The photo is corrected, whatever the cache makes of it.
                self.judge.carry_over(plan, correction.written)
        return replace(judged, correction=correction, decisions=correction.decisions)

    def _drawn(self, original: Original, judged: Judged) -> Judged:
        """Write the annotated picture and make the thumbnail, as far as they are wanted."""
        batch = self.batch
        if not (batch.annotate or batch.report):
            return judged

        from upright.cli import pictures

        pages = zip(original.photo.pages(), pages_of(judged.result), judged.degrees, strict=True)
        for index, (photo, page, degrees) in enumerate(pages):
            if batch.annotate:
                target = batch.annotate / annotation_name(original.entry, index)
                ours = target.is_file() and pictures.is_annotation(target)
                overwrite = ours or self.annotates_over_others
                jpeg = pictures.annotation(photo, page, degrees)
                output.write(target, jpeg, None, overwrite=overwrite, advice="move it away")
            if batch.report and index == 0:
                judged = replace(judged, thumbnail=pictures.thumbnail(photo, page, degrees))
        return judged
