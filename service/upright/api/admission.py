"""Lets a request in or refuses it, and reports every error as a problem."""

from typing import cast

from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from upright.api.access import check_key
from upright.api.capacity import Capacity
from upright.api.problems import Problem
from upright.api.settings import Settings
from upright.api.upload import Upload


def upload_of(scope: Scope) -> Upload:
    """The body of an admitted request, not yet read."""
    return cast(Upload, scope["upright.upload"])


class Admission:
    """Checks the key, and lends each request a share of the capacity until it is answered."""

    def __init__(self, app: ASGIApp, settings: Settings, capacity: Capacity) -> None:
        self._app = app
        self._settings = settings
        self._capacity = capacity
        self._key = settings.api_key.get_secret_value().encode() if settings.api_key else None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        try:
            with self._capacity.share() as share:
                upload = scope["upright.upload"] = Upload(scope, receive, share, self._settings)
                if self._key:
                    check_key(scope, self._key)
                await self._app(scope, receive, send)
                return
        except Exception as error:
            problem = Problem.of(error)
            response = problem.response()
            if isinstance(error, HTTPException):
                response.headers.update(error.headers or {})
        scope["upright.refusal"] = problem.code
        await _refuse(response, upload, send)


async def _refuse(response: Response, upload: Upload, send: Send) -> None:
    """Answer at once, but end the response only when the rest of the body has been discarded.

    Closing on unread bytes resets the connection, and a client that is still sending then sees
    a broken pipe in place of the answer.
    """
    if upload.asked_first:  # It may never send its body.
        response.headers["Connection"] = "close"
    status, headers = response.status_code, response.raw_headers
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": response.body, "more_body": True})
    await upload.discard()
    await send({"type": "http.response.body"})
