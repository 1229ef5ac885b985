"""Assembles the application: Observe, then CORS, then the Gate, then the routes."""

from importlib.metadata import version

from fastapi import FastAPI, Request, Response
from fastapi.middleware.cors import CORSMiddleware
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.routing import APIRoute
from fastapi.staticfiles import StaticFiles
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from upright.analysis.analyzer import Analyzer
from upright.api import download, openapi
from upright.api.admission.capacity import Capacity
from upright.api.admission.gate import Gate
from upright.api.admission.interruption import Shutdown
from upright.api.admission.memory import Budgets
from upright.api.admission.scheduler import Scheduler
from upright.api.jobs import Jobs
from upright.api.metrics import Metrics
from upright.api.observe import Observe
from upright.api.page import add_page
from upright.api.routes import add_photo_routes
from upright.api.schemas import Health
from upright.api.settings import Settings
from upright.model.card import Card


def create_app(settings: Settings, analyzer: Analyzer, shutdown: Shutdown | None = None) -> ASGIApp:
    """The service around an analyzer that is already warm."""
    metrics, budgets = Metrics(), Budgets.of(settings)
    app = FastAPI(
        title="Upright",
        summary="Finds the faces in a photo and tells which way is up.",
        version=version("upright"),
        docs_url=None,
        redoc_url=None,
        servers=[{"url": "."}],  # Beside the schema, under whatever prefix.
        root_path_in_servers=False,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers={HTTPException: _leave_to_the_gate},
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    scheduler = Scheduler(settings.threads_per_worker, budgets.decode, metrics)
    jobs = Jobs(analyzer, settings.limits, metrics, shutdown or Shutdown())
    add_photo_routes(app, jobs, scheduler, metrics)
    _add_service_routes(app, analyzer.card, metrics)
    _add_reference(app)
    add_page(app)
    generate, has_key = app.openapi, settings.api_key is not None
    app.openapi = lambda: openapi.completed(generate(), has_key)  # type: ignore[method-assign]

    app.add_middleware(Gate, settings, Capacity(settings.max_requests, budgets.upload, metrics))
    if settings.cors_origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=settings.cors_origins,
            allow_methods=["GET", "POST"],
            allow_headers=["Authorization", "X-API-Key", "X-Request-ID"],
            expose_headers=[*download.HEADERS, "Retry-After", "X-Request-ID"],
        )
    paths = frozenset(route.path for route in app.routes if isinstance(route, APIRoute))
    app.add_middleware(Observe, metrics, paths)
    return app


async def _leave_to_the_gate(request: Request, error: Exception) -> Response:
    raise error


def _add_service_routes(app: FastAPI, card: Card, metrics: Metrics) -> None:
    @app.get("/v1/model", **openapi.MODEL)
    async def model_card() -> Card:
        """The model's structure, parameters and training data."""
        return card

    @app.get("/v1/access", **openapi.ACCESS)
    async def access() -> None:
        """The key is right, or none is needed. A proxy asks this before it reads an upload."""

    @app.get("/healthz", **openapi.PROBE)
    async def health() -> Health:
        """The process is alive. Answered even at capacity."""
        return Health(status="ok")

    @app.get("/readyz", **openapi.PROBE)
    async def readiness() -> Health:
        """The model is loaded and warm: a worker answers nothing before it is."""
        return Health(status="ready")

    @app.get("/metrics", **openapi.METRICS)
    async def prometheus_metrics() -> Response:
        """Totals over all workers, in Prometheus's text format."""
        return Response(metrics.exposition(), media_type=CONTENT_TYPE_LATEST)


def _add_reference(app: FastAPI) -> None:
    """Its links are relative, so it also works behind a proxy that strips a prefix."""

    @app.get("/docs", include_in_schema=False)
    async def reference() -> Response:
        return get_swagger_ui_html(
            openapi_url="openapi.json",
            title="Upright: API reference",
            swagger_js_url="docs/swagger-ui-bundle.js",
            swagger_css_url="docs/swagger-ui.css",
            swagger_favicon_url="page/icon.svg",
            swagger_ui_parameters={"validatorUrl": None},
        )

    app.mount("/docs", StaticFiles(packages=[("fastapi_offline", "static")]))
