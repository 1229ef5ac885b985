"""The routes that take photos.

They read the request themselves, since FastAPI's parameters would spool uploads to disk and
serialise each answer twice. `openapi.py` declares what they take.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from fastapi import FastAPI, Request, Response
from pydantic import TypeAdapter

from upright.api import openapi
from upright.api.admission import upload_of
from upright.api.capacity import SMALL_UPLOAD
from upright.api.download import Download
from upright.api.form import Part
from upright.api.jobs import Jobs
from upright.api.metrics import Metrics
from upright.api.preview import PreviewOptions
from upright.api.problems import ClientGone, Problem
from upright.api.scheduler import Job, Scheduler, Size
from upright.api.schemas import BatchEntry, BatchFailure, BatchSuccess
from upright.api.upload import Departure
from upright.errors import BadOption
from upright.options import FixOptions, Options

T = TypeVar("T")
OptionsT = TypeVar("OptionsT", Options, FixOptions, PreviewOptions)
Plan = Callable[[bytes, OptionsT], Job[T]]
_ENTRIES = TypeAdapter(list[BatchEntry])


def add_photo_routes(app: FastAPI, jobs: Jobs, scheduler: Scheduler, metrics: Metrics) -> None:
    small_files, large_files = (ThreadPoolExecutor(scheduler.threads, "upright") for _ in range(2))

    async def opened(plan: Plan[OptionsT, T], data: bytes, options: OptionsT) -> Job[T]:
        """Off the event loop, since a header can be as long as its file."""
        threads = small_files if len(data) <= SMALL_UPLOAD else large_files
        return await asyncio.get_running_loop().run_in_executor(threads, plan, data, options)

    async def one_photo(request: Request, plan: Plan[OptionsT, T], kind: type[OptionsT]) -> T:
        options, upload = _options(request, kind), upload_of(request.scope)
        job = await opened(plan, await upload.photo(), options)
        if job.size != Size.SMALL:
            upload.share.take_place(large_work=True)
        with upload.watching() as departure:
            return await scheduler.run(job, departure)

    @app.post("/v1/analyze", **openapi.ANALYZE)
    async def analyze(request: Request) -> Response:
        """Find the faces in one photo, and tell which way is up."""
        result = await one_photo(request, jobs.analyze, Options)
        return Response(result.model_dump_json(), media_type="application/json")

    @app.post("/v1/analyze/batch", **openapi.BATCH)
    async def analyze_batch(request: Request) -> Response:
        """Analyse several photos. There is one entry per file, in order, even if some fail."""
        options, upload = _options(request, Options), upload_of(request.scope)
        parts = await upload.files()
        upload.share.take_place(large_work=True)
        turns = asyncio.Semaphore(scheduler.threads)  # Single photos never wait for a whole batch.

        async def entry(part: Part, departure: Departure) -> BatchEntry:
            try:
                async with turns:
                    job = await opened(jobs.analyze, part.content.getvalue(), options)
                    result = await scheduler.run(job, departure)
            except Exception as error:
                problem = Problem.of(error)
                if not isinstance(error, ClientGone):
                    metrics.refusals.labels(problem.code).inc()
                return BatchFailure(filename=part.filename, error=problem)
            return BatchSuccess(filename=part.filename, result=result)

        with upload.watching() as departure:
            entries = await asyncio.gather(*(entry(part, departure) for part in parts))
            if departure.done():
                raise ClientGone
        return Response(_ENTRIES.dump_json(entries), media_type="application/json")

    @app.post("/v1/fix", **openapi.FIX)
    async def fix(request: Request) -> Response:
        """Return the photo, corrected. An upright or undecided one comes back byte for byte."""
        return Download(await one_photo(request, jobs.fix, FixOptions), request.headers)

    @app.post("/v1/preview", **openapi.PREVIEW)
    async def preview(request: Request) -> Response:
        """Return a small JPEG of the photo as displayed, for formats that browsers cannot show."""
        jpeg = await one_photo(request, jobs.preview, PreviewOptions)
        return Response(jpeg, media_type="image/jpeg")


def _options(request: Request, kind: type[OptionsT]) -> OptionsT:
    values: dict[str, str] = {}
    for name, value in request.query_params.multi_items():
        if name in values:
            raise BadOption(f"{name}: given more than once. Give it once.")
        values[name] = value
    return kind.parse(values)
