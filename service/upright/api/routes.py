"""The routes that take photos.

They read the request themselves, since FastAPI's parameters would spool uploads to disk and
serialise each answer twice. `openapi.py` declares what they take.
"""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from fastapi import FastAPI, Request, Response
from pydantic import TypeAdapter

from upright.api import download, openapi
from upright.api.admission.gate import transfer_of
from upright.api.admission.scheduler import Job, JobSize, Scheduler
from upright.api.admission.transfer import Departure
from upright.api.form import FormPart
from upright.api.jobs import Jobs
from upright.api.metrics import Metrics
from upright.api.problems import ClientGone, Problem
from upright.api.schemas import BatchEntry, BatchFailure, BatchSuccess, PreviewOptions
from upright.errors import BadOption
from upright.options import BaseOptions, FixOptions, NormalizeOptions, Options, SplitOptions
from upright.photo.decode import Photo
from upright.result import Result

T = TypeVar("T")
OptionsT = TypeVar("OptionsT", bound=BaseOptions)
_ENTRIES = TypeAdapter(list[BatchEntry])


def add_photo_routes(app: FastAPI, jobs: Jobs, scheduler: Scheduler, metrics: Metrics) -> None:
    async def one_photo(request: Request, work: Callable[[Photo], Job[T]]) -> T:
        transfer = transfer_of(request.scope)
        data = await transfer.read_photo()
        with transfer.watching() as departure:
            job = await scheduler.plan(partial(jobs.plan, work, departure), data, departure)
            if job.size != JobSize.SMALL:
                transfer.mark_large()
            return await scheduler.run(job, departure)

    @app.post("/v1/analyze", response_model=Result, **openapi.ANALYZE)
    async def analyze(request: Request) -> Response:
        """Find the faces in one photo, and tell which way is up."""
        result = await one_photo(request, partial(jobs.analyze, options=_options(request, Options)))
        return Response(result.model_dump_json(), media_type="application/json")

    @app.post("/v1/analyze/batch", response_model=list[BatchEntry], **openapi.BATCH)
    async def analyze_batch(request: Request) -> Response:
        """Analyse several photos. There is one entry per file, in order, even if some fail."""
        work = partial(jobs.analyze, options=_options(request, Options))
        transfer = transfer_of(request.scope)
        parts = await transfer.read_batch()
        transfer.mark_large()
        slots = asyncio.Semaphore(scheduler.threads)  # Single photos never wait for a whole batch.

        async def entry(part: FormPart, departure: Departure) -> BatchEntry:
            try:
                async with slots:
                    plan = partial(jobs.plan, work, departure)
                    job = await scheduler.plan(plan, part.content.getvalue(), departure)
                    result = await scheduler.run(job, departure)
            except Exception as error:
                problem = Problem.of(error)
                if not isinstance(error, ClientGone):
                    metrics.refusals.labels(problem.code).inc()
                return BatchFailure(filename=part.filename, error=problem)
            return BatchSuccess(filename=part.filename, result=result)

        with transfer.watching() as departure:
            entries = await asyncio.gather(*(entry(part, departure) for part in parts))
            if departure.done():
                raise ClientGone
        return Response(_ENTRIES.dump_json(entries), media_type="application/json")

    @app.post("/v1/fix", response_class=Response, **openapi.FIX)
    async def fix(request: Request) -> Response:
        """Return the photo, corrected. An upright or undecided one comes back byte for byte."""
        work = partial(jobs.fix, options=_options(request, FixOptions))
        return download.of_fixed(await one_photo(request, work), request)

    @app.post("/v1/normalize", response_class=Response, **openapi.NORMALIZE)
    async def normalize(request: Request) -> Response:
        """Return a picture to publish: upright, resized, in sRGB and without any metadata."""
        work = partial(jobs.normalize, options=_options(request, NormalizeOptions))
        return download.of_normalized(await one_photo(request, work), request)

    @app.post("/v1/split", response_class=Response, **openapi.SPLIT)
    async def split(request: Request) -> Response:
        """Return each print on a scan as a file: cut out, straight and upright."""
        options, pack = _options(request, SplitOptions), partial(download.of_cuts, request=request)
        return await one_photo(request, partial(jobs.split, options=options, pack=pack))

    @app.post("/v1/preview", response_class=Response, **openapi.PREVIEW)
    async def preview(request: Request) -> Response:
        """Return a small JPEG of the photo as displayed, for formats that browsers cannot show."""
        work = partial(jobs.preview, options=_options(request, PreviewOptions))
        return Response(await one_photo(request, work), media_type="image/jpeg")


def _options(request: Request, kind: type[OptionsT]) -> OptionsT:
    values: dict[str, str] = {}
    for name, value in request.query_params.multi_items():
        if name in values:
            raise BadOption(f"{name}: given more than once. Give it once.")
        values[name] = value
    return kind.parse(values)
