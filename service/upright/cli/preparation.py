"""Turns a checked command line into the parts of a run: photos, judge and destination."""

import os
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from upright.cli.request import Batch, Judging
from upright.cli.task import Task, annotation_name
from upright.cli.terminal import say
from upright.errors import BadOption
from upright.library import files, journal, output
from upright.library.apply import Destination, InPlace, Nowhere, ToSidecar
from upright.library.copier import Copier, ToStream
from upright.library.plan import RemoteJudge
from upright.library.search import STDIN, Found, PhotoFile, find_photos
from upright.options import FixOptions

if TYPE_CHECKING:
    from upright.library.judge import Judge


def require_watched_paths(batch: Batch) -> None:
    """A mistyped path would otherwise be watched for ever, without a word."""
    for path in batch.paths if batch.watch else ():
        Path(path).stat()


def announce_watch(batch: Batch) -> None:
    if batch.watch and not batch.quiet:
        say(f"Watching {', '.join(batch.paths)}. Press Ctrl-C to stop.")


def find(batch: Batch) -> Found:
    if batch.paths == [STDIN]:
        found = Found([PhotoFile(STDIN, "stdin", named=True)])
    else:
        left_out = [folder for folder, _ in _result_folders(batch)]
        found = find_photos(
            batch.paths, left_out, by_target=batch.in_place, extensions=batch.extensions
        )
    if batch.output_file:
        found.entries = [found.entries[0]._replace(name=batch.output_file.name, companions=())]
    for folder, places in _result_folders(batch):
        found.entries = output.with_distinct_names(found.entries, folder, places)
    return found


def judge_for(request: Judging) -> "Judge":
    import cv2

    from upright.analysis.analyzer import Analyzer
    from upright.library.cache import Cache, default_path
    from upright.library.judge import Judge

    cv2.setNumThreads(0)  # Photos are worked on side by side, one thread each.
    store = Cache(default_path() if request.cache else None)
    return Judge(Analyzer(request.model, request.limits), request.options, store)


def task_for(batch: Batch, found: Found, *, many: bool) -> Task:
    destination = _destination(batch, found)
    apart = batch.annotate is not None and not output.lies_among(batch.annotate, found)
    if batch.server is None:
        judge = judge_for(batch)
        return Task(batch, judge, judge, destination, batch.overwrite and apart)

    from upright.client import Client

    key = os.environ.get("UPRIGHT_API_KEY")
    if many:  # One message for a wrong address or key, and no connection for forks to share.
        with Client(batch.server, api_key=key) as probe:
            _ = probe.card
    remote = RemoteJudge(Client(batch.server, api_key=key, limits=batch.limits), batch.options)
    return Task(batch, remote, None, destination, batch.overwrite and apart)


def before_fork(task: Task) -> Callable[[], None]:
    """The networks are opened once for all workers, and only if some photo has to be read."""
    if (judge := task.judge) is None:
        return lambda: None
    warm_up = cache(lambda: judge.analyzer.warm_up(task.batch.options.effort))

    def prepare_parent() -> None:
        warm_up()
        judge.cache.close()

    return prepare_parent


def prepare(batch: Batch, entries: list[PhotoFile]) -> None:
    """Refuse a run whose results would land on its own photos, and make the folders."""
    if batch.output and batch.annotate and batch.output.resolve() == batch.annotate.resolve():
        raise BadOption("--output and --annotate need different folders")
    report = batch.report and files.identity(batch.report)
    if report and any(files.identity(entry.path) == report for entry in entries):
        raise BadOption(f"{batch.report} is one of the photos; choose another name for the report")
    if batch.output_file and batch.paths != [STDIN]:
        target = files.identity(batch.output_file)
        if target and target == files.identity(batch.paths[0]):
            raise BadOption(f"{batch.output_file} is the photo itself; use --in-place to change it")
    for folder, places in _result_folders(batch):
        writes = folder is batch.annotate or not batch.dry_run
        output.refuse_originals(entries, folder, places, may_write=writes)
        if writes:
            files.prepare_folder(folder)


def tidy(batch: Batch, entries: list[PhotoFile]) -> None:
    """Remove what an earlier run that was killed left half done."""
    if batch.dry_run:
        return
    if batch.in_place or batch.sidecar:
        paths = (
            os.path.realpath(e.path) if e.is_link and batch.in_place else e.path for e in entries
        )
        for folder in set(map(os.path.dirname, paths)):
            journal.tidy(Path(folder))
    for top, _ in _result_folders(batch):
        for folder in {os.path.dirname(entry.name) for entry in entries}:  # noqa: PTH120
            files.sweep(top / folder)


def _result_folders(batch: Batch) -> list[tuple[Path, output.Places]]:
    both: list[tuple[Path | None, output.Places]] = [
        (batch.output, output.copies),
        (batch.annotate, lambda entry: {annotation_name(entry): entry.path}),
    ]
    return [(folder, places) for folder, places in both if folder]


def _destination(batch: Batch, found: Found) -> Destination:
    """`--overwrite` does not reach into the folders that were searched: they hold originals."""
    if batch.to_stdout and not batch.dry_run:
        return ToStream(sys.stdout.buffer)
    if batch.output and isinstance(batch.options, FixOptions):
        among = output.lies_among(batch.output, found)
        return Copier(batch.output, batch.dry_run, batch.overwrite, among, batch.options.mode)
    if batch.in_place:
        return InPlace(batch.dry_run)
    return ToSidecar(batch.dry_run, batch.sidecars_for_faces) if batch.sidecar else Nowhere()
