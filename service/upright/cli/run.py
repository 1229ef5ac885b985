"""`upright analyze` and `upright fix`: find the photos, share them out, and tell what happened."""

import os
import signal
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

from upright.cli import INTERRUPTED
from upright.cli.outcome import Outcome
from upright.cli.request import Batch
from upright.cli.summary import Summary
from upright.cli.task import Task, annotation_name
from upright.cli.terminal import heading, line_of, print_line, progress, say
from upright.errors import BadOption
from upright.library import files, journal, output
from upright.library.copier import Copier
from upright.library.faults import Fault
from upright.library.plan import Planner
from upright.library.search import PDF, PHOTO_EXTENSIONS, Found, PhotoFile, find_photos
from upright.options import FixOptions


def run(batch: Batch) -> int:
    found = _find(batch)
    entries, summary = found.entries, Summary(batch, found)
    if not summary.total:
        say(" ".join([f"upright: no photos in {', '.join(batch.paths)}.", *summary.others()]))
        return 1
    task = _task(batch, found)
    _prepare(batch, entries)
    report = None
    if batch.report:
        from upright.cli.report import Report

        report = Report(batch.report, overwrite=batch.overwrite)

    if not batch.json:
        print_line(heading(fixing=batch.fixing))
    with ExitStack() as stack:
        stack.callback(_tidy, batch, entries)
        outcomes = stack.enter_context(_outcomes(task, entries, batch.jobs))
        show = stack.enter_context(progress(summary.total, quiet=batch.quiet))
        for outcome in chain(found.unreadable, outcomes):
            summary.add(outcome)
            is_error = isinstance(outcome, Fault) and not batch.json
            show(line_of(outcome, as_json=batch.json), is_error=is_error)
            if report:
                report.add(outcome)

    if report:
        report.write(summary, batch.options.min_confidence)
    if not batch.quiet and (summary.total > 1 or batch.fixing):
        for line in chain((f"not copied: {path}" for path in summary.not_copied), summary.lines()):
            say(line)
    return INTERRUPTED if summary.stopped else 1 if summary.groups["failed"] else 0


def _result_folders(batch: Batch) -> list[tuple[Path, output.Places]]:
    both: list[tuple[Path | None, output.Places]] = [
        (batch.output, output.copies),
        (batch.annotate, lambda entry: {annotation_name(entry): entry.path}),
    ]
    return [(folder, places) for folder, places in both if folder]


def _find(batch: Batch) -> Found:
    folders = _result_folders(batch)
    found = find_photos(
        batch.paths,
        [folder for folder, _ in folders],
        by_target=batch.in_place,
        extensions=PHOTO_EXTENSIONS | ({PDF} if batch.pdf else set()),
    )
    for folder, places in folders:
        found.entries = output.with_distinct_names(found.entries, folder, places)
    return found


def _planner(batch: Batch, *, many: bool) -> Planner:
    if batch.server is not None:
        from upright.client import Client

        key = os.environ.get("UPRIGHT_API_KEY")
        if many:  # One message for a wrong address or key, and no connection for forks to share.
            with Client(batch.server, api_key=key) as probe:
                _ = probe.card
        return Planner(Client(batch.server, api_key=key, limits=batch.limits), remote=True)

    import cv2

    from upright.analysis.analyzer import Analyzer

    cv2.setNumThreads(0)
    analyzer = Analyzer(batch.model, batch.limits)
    if many:
        analyzer.warm_up(batch.options.effort)  # Once, and not in every worker.
    return Planner(analyzer)


def _task(batch: Batch, found: Found) -> Task:
    """`--overwrite` does not reach into the folders that were searched: they hold originals."""
    copier = None
    if batch.output and isinstance(batch.options, FixOptions):
        among = output.lies_among(batch.output, found)
        copier = Copier(batch.output, batch.overwrite, among, batch.options.mode)
    apart = batch.annotate is not None and not output.lies_among(batch.annotate, found)
    planner = _planner(batch, many=len(found.entries) > 1)
    return Task(batch, planner, journal.new_run(), copier, batch.overwrite and apart)


def _prepare(batch: Batch, entries: list[PhotoFile]) -> None:
    """Refuse a run whose results would land on its own photos, and make the folders."""
    if batch.output and batch.annotate and batch.output.resolve() == batch.annotate.resolve():
        raise BadOption("--output and --annotate need different folders")
    report = batch.report and files.identity(batch.report)
    if report and any(files.identity(entry.path) == report for entry in entries):
        raise BadOption(f"{batch.report} is one of the photos; choose another name for the report")
    for folder, places in _result_folders(batch):
        writes = folder is batch.annotate or not batch.dry_run
        output.refuse_originals(entries, folder, places, may_write=writes)
        if writes:
            files.prepare_folder(folder)


def _tidy(batch: Batch, entries: list[PhotoFile]) -> None:
    """Remove what an earlier run that was killed left half done."""
    if batch.dry_run:
        return
    if batch.in_place or batch.sidecar:
        paths = (
            os.path.realpath(e.path) if e.is_link and batch.in_place else e.path for e in entries
        )
        for folder in {Path(path).parent for path in paths}:
            journal.tidy(folder)
    for top, _ in _result_folders(batch):
        for folder in {(top / entry.name).parent for entry in entries}:
            files.sweep(folder)


@contextmanager
def _outcomes(
    task: Task, entries: list[PhotoFile], size: int | None
) -> Iterator[Iterable[Outcome]]:
    """The first Ctrl-C or SIGTERM finishes the photos in hand, so that all that is done is told."""
    if len(entries) < 2:
        yield map(task, entries)
        return

    import cv2

    from upright.cli.pool import Pool

    pool = Pool(task, task.lost, entries, size or cv2.getNumberOfCPUs())

    def stop(*_: Any) -> None:
        if pool.stopping:
            raise KeyboardInterrupt
        pool.stopping = True

    with closing(pool), ExitStack() as stack:
        for number in (signal.SIGINT, signal.SIGTERM):
            stack.callback(signal.signal, number, signal.signal(number, stop))
        yield pool
