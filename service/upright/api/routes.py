"""The routes that take photos.

They read the request themselves, since FastAPI's parameters would spool uploads to disk and
serialise each answer twice. `openapi.py` declares what they take.
"""

import asyncio
from functools import lru_cache, partial
from typing import TypeVar, cast
from urllib.parse import parse_qsl

from fastapi import FastAPI, Request, Response
from pydantic import TypeAdapter

from upright.api import openapi
from upright.api.download import Download
from upright.api.form import Part
from upright.api.gate import BATCH_PATH
from upright.api.jobs import Jobs
from upright.api.metrics import Metrics
from upright.api.pool import Departure, Pool, watching
from upright.api.problems import ClientGone, Problem
from upright.api.schemas import BatchEntry, BatchFailure, BatchSuccess
from upright.api.settings import Settings
from upright.api.upload import Upload
from upright.errors import BadOption
from upright.options import FixOptions, Options

OptionsT = TypeVar("OptionsT", bound=Options)
_ENTRIES = TypeAdapter(list[BatchEntry])


def add_photo_routes(app: FastAPI, jobs: Jobs, settings: Settings, metrics: Metrics) -> None:
    pool = Pool(settings.threads_per_worker, metrics)

    @app.post("/v1/analyze", **openapi.ANALYZE)
    async def analyze(request: Request) -> Response:
        """Find the faces in one photo, and tell which way is up."""
        options, upload = _options(request, Options), _upload(request)
        job = partial(jobs.analyze, await upload.photo(), options)
        with watching(upload) as departure:
            result = await pool.run(job, departure)
        return Response(result.model_dump_json(), media_type="application/json")

    @app.post(BATCH_PATH, **openapi.BATCH)
    async def analyze_batch(request: Request) -> Response:
        """Analyse several photos. There is one entry per file, in order, even if some fail."""
        options, upload = _options(request, Options), _upload(request)
        parts = await upload.files()
        turns = asyncio.Semaphore(pool.threads)  # Single photos never wait for a whole batch.

        async def entry(part: Part, departure: Departure) -> BatchEntry:
            try:
                async with turns:
                    job = partial(jobs.analyze, part.content.getvalue(), options)
                    result = await pool.run(job, departure)
            except Exception as error:
                problem = Problem.of(error)
                if not isinstance(error, ClientGone):
                    metrics.refusals.labels(problem.code).inc()
                return BatchFailure(filename=part.filename, error=problem)
            return BatchSuccess(filename=part.filename, result=result)

        with watching(upload) as departure:
            entries = await asyncio.gather(*(entry(part, departure) for part in parts))
            if departure.done():
                raise ClientGone
        return Response(_ENTRIES.dump_json(entries), media_type="application/json")

    @app.post("/v1/fix", **openapi.FIX)
    async def fix(request: Request) -> Response:
        """Return the photo, corrected. An upright or undecided one comes back byte for byte."""
        options, upload = _options(request, FixOptions), _upload(request)
        job = partial(jobs.fix, await upload.photo(), options)
        with watching(upload) as departure:
            fixed = await pool.run(job, departure)
        return Download(fixed, settings.stall_timeout, settings.upload_timeout)

    @app.post("/v1/preview", **openapi.PREVIEW)
    async def preview(request: Request) -> Response:
        """Return a small JPEG of the photo as displayed, for formats that browsers cannot show."""
        upload = _upload(request)
        job = partial(jobs.preview, await upload.photo())
        with watching(upload) as departure:
            return Response(await pool.run(job, departure), media_type="image/jpeg")


def _upload(request: Request) -> Upload:
    return cast(Upload, request.scope["upright.upload"])


def _options(request: Request, kind: type[OptionsT]) -> OptionsT:
    return cast(OptionsT, _parse_query(request.scope["query_string"], kind))


@lru_cache(maxsize=64)
def _parse_query(query: bytes, kind: type[Options]) -> Options:
    values: dict[str, str] = {}
    for name, value in parse_qsl(query.decode("latin-1"), keep_blank_values=True):
        if name in values:
            raise BadOption(f"{name}: given more than once. Give it once.")
        values[name] = value
    return kind.parse(values)
