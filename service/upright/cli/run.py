"""`upright analyze` and `upright fix`: find the photos, process them, and print the outcome."""

import os
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, redirect_stdout
from typing import TYPE_CHECKING

from upright.cli import INTERRUPTED, preparation
from upright.cli.outcome import Judged, Outcome
from upright.cli.pool import Pool, workers
from upright.cli.request import Batch
from upright.cli.summary import Summary
from upright.cli.task import Survey, Surveyed, Task, Visit
from upright.cli.terminal import Show, heading, line_of, print_line, progress, say
from upright.library.decision import RunId
from upright.library.faults import Fault
from upright.library.prior import FEWEST_PHOTOS, PhotoGroup, PriorSample, learn_priors
from upright.library.search import Found, PhotoFile
from upright.library.watch import Watcher

if TYPE_CHECKING:
    from upright.cli.report import Report

_LEAST_AT_ONCE = 256
"""Small folders are taken together up to so many photos, to keep all workers busy."""


def run(batch: Batch) -> int:
    preparation.require_watched_paths(batch)
    found, summary = preparation.find(batch), Summary(batch)
    if not batch.watch:
        summary.expect(found)
        if not summary.total:
            say(" ".join([f"upright: no photos in {', '.join(batch.paths)}.", *summary.others()]))
            return 1
    many = batch.watch or len(found.entries) > 1
    task = preparation.task_for(batch, found, many=many)
    preparation.prepare(batch, found.entries)
    report = None
    if batch.report:
        from upright.cli.report import Report

        report = Report(batch.report, overwrite=batch.overwrite)

    with ExitStack() as stack:
        if task.judge:
            stack.callback(task.judge.cache.close)
        if batch.to_stdout:  # The photo goes there, so the table gives way.
            stack.enter_context(redirect_stdout(sys.stderr))
        if not batch.json:
            print_line(heading(batch.options))
        size = batch.jobs if many else 0
        pool = stack.enter_context(workers(task, task.lost, size, preparation.before_fork(task)))
        runner = _Runner(task, pool, summary, report)
        if batch.watch:
            runner.watch()
        else:
            runner.run(found)

    if report:
        report.write(summary, batch.options.min_confidence)
    if not batch.quiet and (summary.total > 1 or batch.fixing):
        for path in summary.not_copied:
            say(f"not copied: {path}")
        for line in summary.lines():
            say(line)
    if batch.watch:
        return 0
    return INTERRUPTED if summary.stopped else 1 if summary.groups["failed"] else 0


class _Runner:
    def __init__(
        self,
        task: Task,
        pool: Pool[Survey | Visit, Surveyed | Outcome],
        summary: Summary,
        report: "Report | None",
    ) -> None:
        self._task, self._pool, self._summary, self._report = task, pool, summary, report
        self._batch = task.batch
        self._watcher = Watcher(lambda: preparation.find(self._batch))
        self._earlier_samples: dict[str, PriorSample] = {}
        """By path. While watching, earlier photos count towards the prior of new arrivals."""

    def watch(self) -> None:
        """Each set of arrivals is a run of its own, for `undo`."""
        preparation.announce_watch(self._batch)
        for found in self._watcher.arrivals(lambda: self._pool.stopping):
            earlier = self._earlier_samples.items()
            self._earlier_samples = {p: sample for p, sample in earlier if self._watcher.knows(p)}
            preparation.prepare(self._batch, found.entries)
            self._summary.expect(found)
            self.run(found)

    def run(self, found: Found) -> None:
        run, to_survey = RunId.start("fix"), self._to_survey(found.entries)
        steps = len(to_survey) + len(found.entries) + len(found.unreadable)
        try:
            with progress(steps, quiet=self._batch.quiet) as show:
                for fault in found.unreadable:
                    self._report_outcome(fault, show)
                for entries in _whole_folders(found.entries):
                    visits = self._visits(entries, to_survey, run, show)
                    for outcome in self._pool.map(visits, self._task.without_reading):
                        assert not isinstance(outcome, Surveyed)
                        self._report_outcome(outcome, show)
        finally:
            preparation.tidy(self._batch, found.entries)

    def _to_survey(self, entries: Sequence[PhotoFile]) -> set[str]:
        """The paths of the photos in folders that are large enough to learn a prior from."""
        judge = self._task.judge
        paths = [entry.path for entry in entries if judge and judge.may_learn_from(entry)]
        sizes = Counter(map(os.path.dirname, paths))
        fewest = 0 if self._batch.watch else FEWEST_PHOTOS
        return {path for path in paths if sizes[os.path.dirname(path)] >= fewest}  # noqa: PTH120

    def _visits(
        self, entries: Sequence[PhotoFile], to_survey: set[str], run: RunId, show: Show
    ) -> list[Visit]:
        """Gather the evidence of whole folders, and give each photo the prior of its group."""
        surveys = [Survey(entry, run) for entry in entries if entry.path in to_survey]
        surveyed: dict[str, Surveyed] = {}
        groups: dict[PhotoGroup, PhotoGroup] = {}
        answers = self._pool.map(surveys, self._task.without_reading)
        for answer, job in zip(answers, surveys, strict=False):
            show(None)
            # A failure is met again, and reported, on the visit.
            if isinstance(answer, Surveyed):
                if sample := answer.sample:  # Its photos share one copy of a group's names.
                    group = groups.setdefault(sample.group, sample.group)
                    answer = answer._replace(sample=sample._replace(group=group))
                surveyed[job.entry.path] = answer
        if self._pool.stopping:
            return []
        samples = {path: each.sample for path, each in surveyed.items() if each.sample}
        if self._batch.watch:
            samples = self._earlier_samples = self._earlier_samples | samples
        priors = learn_priors(samples.values(), self._batch.options.turns)

        def visit(entry: PhotoFile) -> Visit:
            known = surveyed.get(entry.path, Surveyed())
            return Visit(
                entry, run, priors.get(known.sample.group) if known.sample else None, known
            )

        return list(map(visit, entries))

    def _report_outcome(self, outcome: Outcome, show: Show) -> None:
        self._summary.add(outcome)
        line = line_of(outcome, as_json=self._batch.json, options=self._batch.options)
        show(line, is_error=isinstance(outcome, Fault) and not self._batch.json)
        if self._report:
            self._report.add(outcome)
        done = outcome.correction if isinstance(outcome, Judged) else None
        if done and done.written and self._batch.watch:
            self._watcher.wrote(outcome.path, done.written)


def _whole_folders(entries: Sequence[PhotoFile]) -> Iterator[Sequence[PhotoFile]]:
    """The photos in their order, cut only where every folder so far is complete."""
    last_of = {os.path.dirname(entry.path): i for i, entry in enumerate(entries)}  # noqa: PTH120
    start = reach = 0
    for index, entry in enumerate(entries):
        reach = max(reach, last_of[os.path.dirname(entry.path)])  # noqa: PTH120
        if index == reach and (index + 1 - start >= _LEAST_AT_ONCE or index + 1 == len(entries)):
            yield entries[start : index + 1]
            start = index + 1
