"""Runs an app on this machine, for the one person who has its link."""

import signal
import threading
import webbrowser
from collections.abc import Callable
from contextlib import suppress

import uvicorn
from fastapi import FastAPI, Response
from starlette.types import ASGIApp

from upright.api.review.access import Access
from upright.api.review.items import FileProblem
from upright.api.review.link import Link
from upright.errors import UprightError
from upright.library.faults import Fault


def local_app() -> FastAPI:
    """An app without API docs or telemetry, whose page can probe it at /healthz."""
    app = FastAPI(
        openapi_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )

    @app.get("/healthz")
    async def health() -> None:
        pass

    return app


def jpeg_response(draw: Callable[[], bytes]) -> Response:
    """The picture, or the reason why its file can no longer be drawn."""
    try:
        return Response(draw(), media_type="image/jpeg")
    except (UprightError, OSError) as error:
        problem = FileProblem.of(Fault.of("", error)).model_dump_json()
        return Response(problem, 409, media_type="application/json")


def serve(app: ASGIApp, link: Link, *, open_browser: bool) -> None:
    """Until SIGINT or SIGTERM. Requests that are under way are finished first."""
    config = uvicorn.Config(
        Access(app, link),
        ws="none",
        lifespan="off",
        log_level="warning",
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=5,
    )
    if open_browser:  # With some browsers the call lasts until they close.
        threading.Thread(target=webbrowser.open, args=(link.ticket_url,), daemon=True).start()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):  # Uvicorn raises the signal again once it has drained.
        uvicorn.Server(config).run([link.socket])
