"""`upright analyze` and `upright fix`: find the photos, share them out, and tell what happened."""

import os
import signal
from argparse import Namespace
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import chain
from typing import TYPE_CHECKING, Any

from upright.cli import INTERRUPTED, destinations, settle
from upright.cli.outcome import Job, Outcome
from upright.cli.search import Found, annotation_name, find_photos, make_names_distinct
from upright.cli.task import Task
from upright.cli.terminal import heading, print_line, progress, say
from upright.photo.source import Limits

if TYPE_CHECKING:
    from upright.analysis.analyzer import Analyzer
    from upright.client import Client


def run(arguments: Namespace) -> int:
    folders = [folder for folder in (arguments.output, arguments.annotate) if folder]
    found = find_photos(arguments.paths, folders, by_target=arguments.in_place)
    jobs, total = found.jobs, len(found.jobs) + len(found.unreadable)
    if not total:
        say(f"upright: no photos in {', '.join(arguments.paths)}")
        return 1
    if folders:
        make_names_distinct(jobs, annotation_name if arguments.annotate else str)
    limits = Limits(max_bytes=arguments.max_bytes, max_pixels=arguments.max_pixels)
    task = Task(_engine(arguments, limits, many=len(jobs) > 1), arguments, limits)
    destinations.prepare(arguments, jobs)
    report = None
    if arguments.report:
        from upright.cli.report import Report

        report = Report(arguments.report, overwrite=arguments.overwrite)

    counts: Counter[str] = Counter()
    if not arguments.json:
        print_line(heading(fixing=arguments.command == "fix"))
    with ExitStack() as stack:
        stack.callback(destinations.tidy, arguments, jobs)
        outcomes = stack.enter_context(_outcomes(task, jobs, arguments.jobs))
        show = stack.enter_context(progress(total, quiet=arguments.quiet))
        for outcome in chain((task.failure(*entry) for entry in found.unreadable), outcomes):
            counts[outcome.group] += 1
            show(outcome.line, is_error=outcome.group == "failed" and not arguments.json)
            if report:
                report.add(outcome)

    summary = _summary(arguments, counts, found, total)
    if report:
        report.write(counts, summary)
    if not arguments.quiet and (total > 1 or arguments.command == "fix"):
        say(summary)
    return INTERRUPTED if counts.total() < total else 1 if counts["failed"] else 0


def _engine(arguments: Namespace, limits: Limits, *, many: bool) -> "Analyzer | Client":
    if arguments.server is not None:
        from upright.client import Client

        key = os.environ.get("UPRIGHT_API_KEY")
        if many:  # One message for a wrong address or key, and no connection for forks to share.
            with Client(arguments.server, api_key=key) as probe:
                _ = probe.card
        return Client(arguments.server, api_key=key, limits=limits)

    import cv2

    from upright.analysis.analyzer import Analyzer

    cv2.setNumThreads(0)
    analyzer = Analyzer(arguments.model, limits)
    if many:
        analyzer.warm_up()  # Once, and not in every worker.
    return analyzer


@contextmanager
def _outcomes(task: Task, jobs: list[Job], size: int | None) -> Iterator[Iterable[Outcome]]:
    """The first Ctrl-C or SIGTERM finishes the photos in hand, so that all that is done is told."""
    if len(jobs) < 2:
        settle()
        yield map(task, jobs)
        return

    from loky import cpu_count

    from upright.cli.pool import Pool

    pool = Pool(task, task.lost, jobs, size or cpu_count())

    def stop(*_: Any) -> None:
        if pool.stopping:
            raise KeyboardInterrupt
        pool.stopping = True

    with closing(pool), ExitStack() as stack:
        for number in (signal.SIGINT, signal.SIGTERM):
            stack.callback(signal.signal, number, signal.signal(number, stop))
        settle()
        yield pool


def _summary(arguments: Namespace, counts: Counter[str], found: Found, total: int) -> str:
    writes = arguments.command == "fix" and not arguments.dry_run
    labels = {
        "upright": "right side up",
        "turn": "turned" if writes else "to turn",
        "undecided": "undecided",
        "failed": "failed",
    }
    parts = ", ".join(
        f"{counts[group]:,} {text}" for group, text in labels.items() if counts[group]
    )
    photos = f"{total:,} photo{'s' * (total != 1)}"
    if counts.total() < total:
        photos = f"Stopped after {counts.total():,} of {photos}"
    sentences = [f"{photos}: {parts}." if parts else f"{photos}."]
    if found.skipped:
        sentences.append(f"{found.skipped:,} other file{'s' * (found.skipped != 1)} skipped.")
    if arguments.dry_run:
        sentences.append("This was a dry run.")
    elif arguments.in_place and counts["turn"]:
        sentences.append("`upright undo` on the same paths takes this back.")
    return " ".join(sentences)
