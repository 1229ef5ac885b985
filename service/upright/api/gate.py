"""Lets a request in or refuses it before its body is read, and reports errors as problems."""

import asyncio
import hmac
from contextlib import suppress

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from upright.api.budget import Budget
from upright.api.metrics import Metrics
from upright.api.problems import Problem
from upright.api.settings import Settings
from upright.api.upload import Upload
from upright.errors import Busy, Unauthorized

BATCH_PATH = "/v1/analyze/batch"
_NEEDS_KEY = ("/v1/", "/metrics")
_BUSY = "The service is at capacity. Try again in a second."


class Gate:
    def __init__(self, app: ASGIApp, settings: Settings, metrics: Metrics) -> None:
        self._app = app
        self._settings = settings
        self._metrics = metrics
        self._key = settings.api_key.get_secret_value().encode() if settings.api_key else None
        self._admitted = 0
        self._memory = Budget(settings.upload_memory)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        headers = Headers(scope=scope)
        try:
            if self._key and scope["path"].startswith(_NEEDS_KEY):
                _check_key(headers, self._key)
            if scope["method"] == "POST" and scope["path"].startswith("/v1/"):
                await self._admit(headers, scope, receive, send)
            else:
                await self._app(scope, receive, send)
            return
        except Exception as error:
            problem = Problem.of(error)
            response = problem.response()
            if isinstance(error, HTTPException):
                response.headers.update(error.headers or {})
        scope["upright.refusal"] = problem.code
        closing = headers.get("connection", "").lower() == "close" or scope["http_version"] == "1.0"
        if closing or "expect" in headers:  # A client that asked first may never send its body.
            response.headers["Connection"] = "close"
            await self._refuse_and_linger(response, scope, receive, send)
        else:
            await response(scope, receive, send)

    async def _admit(self, headers: Headers, scope: Scope, receive: Receive, send: Send) -> None:
        """Hold a place, and memory for the body, until the response has been sent."""
        held = 0

        def reserve(size: int) -> None:
            nonlocal held
            if not self._memory.resize(held, size):
                raise Busy(_BUSY)
            self._metrics.upload_bytes.inc(size - held)
            held = size

        upload = Upload(headers, receive, reserve, self._settings, scope["path"] == BATCH_PATH)
        if self._admitted >= self._settings.max_requests:
            raise Busy(_BUSY)
        reserve(upload.declared_size)
        scope["upright.upload"] = upload
        self._admitted += 1
        self._metrics.in_flight.inc()
        try:
            await self._app(scope, receive, send)
        finally:
            reserve(0)
            self._admitted -= 1
            self._metrics.in_flight.dec()

    async def _refuse_and_linger(
        self, response: Response, scope: Scope, receive: Receive, send: Send
    ) -> None:
        """Answer at once, but discard the rest of the body before the connection closes.

        Closing on unread bytes resets the connection, and a client that is still sending then
        sees a broken pipe in place of the answer.
        """
        status, headers = response.status_code, response.raw_headers
        await send({"type": "http.response.start", "status": status, "headers": headers})
        await send({"type": "http.response.body", "body": response.body, "more_body": True})
        upload = scope.get("upright.upload")
        if not (upload and upload.ended):
            with suppress(TimeoutError):
                async with asyncio.timeout(self._settings.stall_timeout):
                    while (await receive()).get("more_body"):
                        pass
        await send({"type": "http.response.body"})


def _check_key(headers: Headers, key: bytes) -> None:
    scheme, _, token = headers.get("authorization", "").partition(" ")
    offers = (token.strip() if scheme.lower() == "bearer" else "", headers.get("x-api-key", ""))
    if not any(hmac.compare_digest(offer.encode("latin-1"), key) for offer in offers):
        raise Unauthorized(
            "The API key is missing or wrong. Send it as `Authorization: Bearer KEY` or "
            "`X-API-Key: KEY`."
        )
