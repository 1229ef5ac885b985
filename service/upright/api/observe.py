"""The outermost layer: gives each request an id, a log line and its metrics."""

import logging
import re
import secrets
from time import perf_counter

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from upright.api.logs import request_id
from upright.api.metrics import Metrics
from upright.api.problems import ClientGone

_PLAIN_ID = re.compile(r"[\w.:=-]{1,128}", re.ASCII)
_POLLED = frozenset({"/healthz", "/readyz", "/metrics", "/v1/access"})
_logger = logging.getLogger("upright")


def route_of(scope: Scope) -> str:
    """The request's path, without the prefix that the app is mounted under."""
    path: str = scope["path"]
    prefix = scope.get("root_path", "")
    return path.removeprefix(prefix) if path.startswith(f"{prefix}/") else path


def _restore_prefix(scope: Scope) -> None:
    """Mounts expect `path` to start with `root_path`, which a proxy may have stripped from it."""
    root = scope.get("root_path", "")
    if not f"{scope['path']}/".startswith(f"{root}/"):
        scope["path"] = scope.get("app_root_path", root) + scope["path"]


class Observe:
    def __init__(self, app: ASGIApp, metrics: Metrics, routes: frozenset[str]) -> None:
        self._app, self._metrics, self._routes = app, metrics, routes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started = perf_counter()
        _restore_prefix(scope)
        offered = Headers(scope=scope).get("x-request-id", "")
        identifier = offered if _PLAIN_ID.fullmatch(offered) else secrets.token_hex(8)
        request_id.set(identifier)
        # Only known paths: any other is the client's text, and would make labels without bound.
        route = path if (path := route_of(scope)) in self._routes else "other"
        status = ClientGone.status

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [
                    *message["headers"],
                    (b"x-request-id", identifier.encode()),
                    (b"x-content-type-options", b"nosniff"),
                ]
            await send(message)

        await self._app(scope, receive, send_with_id)
        return self._record(scope, route, status, perf_counter() - started)

    def _record(self, scope: Scope, route: str, status: int, seconds: float) -> None:
        fields = {"method": scope["method"], "route": route, "status": status}
        fields["ms"] = round(seconds * 1000, 2)
        self._metrics.requests.labels(route, status).inc()
        if code := scope.get("upright.refusal"):
            self._metrics.refusals.labels(code).inc()
            fields["code"] = code
        else:
            self._metrics.latency.labels(route).observe(seconds)
        level = logging.DEBUG if route in _POLLED else logging.INFO
        _logger.log(level, "request", extra={"fields": fields})
