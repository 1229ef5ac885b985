"""All that is done for one photo. It runs in a worker."""

import os
from argparse import Namespace
from typing import TYPE_CHECKING

from upright.cli import destinations
from upright.cli.outcome import Correction, Job, Outcome, explain
from upright.cli.terminal import answer_line, error_line
from upright.errors import UprightError
from upright.options import FixOptions, Options
from upright.photo.source import Limits, read_bytes
from upright.result import Result

if TYPE_CHECKING:
    from upright.analysis.analyzer import Analyzer
    from upright.client import Client


class WorkerDied(UprightError):
    code = "worker_died"


class Task:
    def __init__(self, engine: "Analyzer | Client", arguments: Namespace, limits: Limits) -> None:
        self._engine, self._arguments, self._limits = engine, arguments, limits

    def __call__(self, job: Job) -> Outcome:
        try:
            return self._attempt(job)
        except Exception as error:  # One bad file never stops the run.
            return self.failure(job.path, error)

    def lost(self, job: Job, exit_code: int) -> Outcome:
        cause = f"signal {-exit_code}" if exit_code < 0 else f"exit code {exit_code}"
        advice = "If memory ran out, try it again with --jobs 1."
        return self.failure(job.path, WorkerDied(f"Its worker ended with {cause}. {advice}"))

    def failure(self, path: str, error: Exception) -> Outcome:
        line = error_line(path, error, as_json=self._arguments.json)
        if not self._arguments.report:
            return Outcome("failed", line)

        from upright.cli.report import error_figure

        return Outcome("failed", line, figure=error_figure(path, explain(error, path)))

    def _attempt(self, job: Job) -> Outcome:
        arguments = self._arguments
        as_read = os.stat(job.path)  # noqa: PTH116 (a Path would drop a trailing slash)
        data = read_bytes(job.path, self._limits)
        if arguments.command == "analyze":
            result = self._engine.analyze(data, **arguments.options)
            return self._outcome(job, result, None, self._draw(job, data, result, None))
        if arguments.sidecar:
            chosen = FixOptions.parse({"faces": True, **arguments.options}).model_dump()
            result = self._engine.analyze(data, **{k: chosen[k] for k in Options.model_fields})
            degrees = chosen["rotate_clockwise"]
            thumbnail = self._draw(job, data, result, degrees)
            done = destinations.to_sidecar(job, result, degrees, arguments)
            return self._outcome(job, result, done, thumbnail)
        fixed = self._engine.fix(data, **arguments.options)
        # The correction is written last, so that a photo listed as failed is one left alone.
        thumbnail = self._draw(job, data, fixed.result, fixed.rotate_clockwise)
        done = Correction(fixed.rotate_clockwise, fixed.method)
        if arguments.output:
            done.output = destinations.to_folder(job, fixed.data, arguments)
        elif arguments.in_place and fixed.method != "unchanged":
            done.note = destinations.in_place(job, data, fixed.data, as_read, arguments)
        return self._outcome(job, fixed.result, done, thumbnail)

    def _draw(self, job: Job, data: bytes, result: Result, degrees: int | None) -> bytes:
        """Write the annotated picture and return the thumbnail, as far as they are wanted."""
        arguments = self._arguments
        if not (arguments.annotate or arguments.report):
            return b""

        from upright.cli import pictures
        from upright.photo.decode import open_photo

        photo = open_photo(data, self._limits)
        turn = (result.rotate_clockwise or 0) if degrees is None else degrees
        if arguments.annotate:
            destinations.to_annotations(job, pictures.annotation(photo, result, turn), arguments)
        return pictures.thumbnail(photo, result, turn) if arguments.report else b""

    def _outcome(
        self, job: Job, result: Result, done: Correction | None, thumbnail: bytes
    ) -> Outcome:
        if done.applied if done else result.rotate_clockwise:
            group = "turn"
        else:
            group = "upright" if result.verdict == "right_side_up" else "undecided"
        line = answer_line(job.path, result, done, as_json=self._arguments.json)
        if not thumbnail:
            return Outcome(group, line)

        from upright.cli.report import photo_figure

        figure = photo_figure(job.path, result, done, thumbnail)
        return Outcome(group, line, result.confidence, figure)
