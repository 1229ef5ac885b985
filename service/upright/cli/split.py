"""`upright split`: find the scans, split them in workers, and print what was written."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import chain

from upright.cli import INTERRUPTED, preparation
from upright.cli.pool import workers
from upright.cli.request import Split
from upright.cli.split_summary import HEADING, SplitScan, SplitSummary, lines_of
from upright.cli.task import FileTask
from upright.cli.terminal import print_line, progress, say
from upright.errors import UprightError
from upright.library import output
from upright.library.companions import extension
from upright.library.decision import RunId
from upright.library.faults import Fault
from upright.library.original import Original
from upright.library.search import PDF, Found, PhotoFile
from upright.library.split import PrintWriter
from upright.library.split_record import Scan, with_stems
from upright.library.watch import Watcher
from upright.options import SplitOptions

_USUAL_MEMORY = 512 << 20
"""Bytes to split an A4 scan at 600 dpi. It is assumed for PDFs, and for scans yet to come."""


def split(request: Split) -> int:
    preparation.require_watched_paths(request)
    found, summary = preparation.find(request), SplitSummary(request)
    if not (request.watch or found.entries or found.unreadable):
        say(f"upright: no scans in {', '.join(request.paths)}.")
        return 1
    preparation.prepare(request, found.entries)
    writer = _writer_for(request, found)
    many = request.watch or len(found.entries) > 1
    jobs = (request.jobs or _jobs_that_fit(writer, found.entries)) if many else 0

    def arrivals(should_stop: Callable[[], bool]) -> Iterator[tuple[list[Scan], list[Fault]]]:
        """The scans and the unreadable folders: once, or under `--watch` as they come."""
        watcher = Watcher(lambda: preparation.find(request))
        for batch in watcher.arrivals(should_stop) if request.watch else [found]:
            if request.watch:
                preparation.prepare(request, batch.entries)
            preparation.tidy(request, batch.entries)
            summary.expect(batch)
            yield with_stems(batch.entries, request.folder), batch.unreadable

    if request.review:
        from upright.cli.split_review import review_outlines

        review_outlines(request, writer, arrivals, max(jobs, 1), summary)
    else:
        task, warm_up = _SplitTask(writer), cache(writer.analyzer.warm_up)
        if not request.json:
            print_line(HEADING)
        with workers(task, task.lost, jobs, lambda: warm_up(request.options.effort)) as pool:
            preparation.announce_watch(request)
            for scans, unreadable in arrivals(lambda: pool.stopping):
                with progress(len(scans) + len(unreadable), quiet=request.quiet) as show:
                    for outcome in chain(unreadable, pool.map(scans, task.without_reading)):
                        summary.add(outcome)
                        is_error = isinstance(outcome, Fault) and not request.json
                        show(lines_of(outcome, as_json=request.json), is_error=is_error)

    for line in () if request.quiet else summary.lines():
        say(line)
    if request.watch:
        return 0
    return INTERRUPTED if summary.unfinished and not request.review else 1 if summary.failed else 0


@dataclass(frozen=True)
class _SplitTask(FileTask[Scan, SplitScan]):
    """All that is done for one scan. It runs in a worker."""

    writer: PrintWriter

    def work(self, job: Scan, may_read: bool) -> SplitScan:
        return SplitScan(job.entry.path, self.writer.split(job, may_read=may_read))


def _writer_for(request: Split, found: Found) -> PrintWriter:
    assert isinstance(request.options, SplitOptions)
    settings = request.options.model_dump_json(exclude_defaults=True)
    settings += ascii(os.path.realpath(request.model)) if request.model else ""
    inside = os.path.join(request.folder.resolve(), "")  # noqa: PTH118
    among_scans = output.lies_among(request.folder, found) or any(
        os.path.realpath(entry.path).startswith(inside) for entry in found.entries
    )
    analyzer, run = preparation.judge_for(request).analyzer, RunId.start("split")
    return PrintWriter(analyzer, request.options, settings, run, request.overwrite, among_scans)


def _jobs_that_fit(writer: PrintWriter, entries: Sequence[PhotoFile]) -> int:
    """One for each CPU, or as many as have room for the largest scan of each format."""
    import cv2
    import psutil

    from upright.api.admission.memory import container_memory

    largest: dict[str, tuple[int, PhotoFile]] = {}
    for entry in entries:
        with suppress(OSError):
            sized, suffix = (os.path.getsize(entry.path), entry), extension(entry.path)  # noqa: PTH202
            largest[suffix] = max(largest.get(suffix, sized), sized, key=lambda pair: pair[0])
    needed = _USUAL_MEMORY
    for size, entry in (pair for suffix, pair in largest.items() if suffix != PDF):
        with suppress(UprightError, OSError):  # It is reported when the scan is split.
            photo = Original.at(entry, writer.analyzer.limits).photo
            needed = max(needed, 2 * size + writer.analyzer.memory_to_split(photo, writer.options))
    room: int = psutil.virtual_memory().available
    if limit := container_memory():
        room = min(room, limit - psutil.Process().memory_info().rss)
    return max(1, min(cv2.getNumberOfCPUs(), room // needed))
