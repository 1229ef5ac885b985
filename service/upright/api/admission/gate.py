"""The middleware that lets a request in or refuses it, and reports every error as a problem."""

import hmac
from typing import cast

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from upright.api.admission.capacity import Capacity
from upright.api.admission.transfer import Transfer
from upright.api.observe import route_of
from upright.api.problems import problem_response
from upright.api.settings import Settings
from upright.errors import Unauthorized

_OPEN = frozenset({"/", "/docs", "/openapi.json", "/healthz", "/readyz"})
_OPEN_FOLDERS = ("/page/", "/docs/")
"""With a key set, every other path needs it."""


def transfer_of(scope: Scope) -> Transfer:
    return cast(Transfer, scope["upright.transfer"])


class Gate:
    def __init__(self, app: ASGIApp, settings: Settings, capacity: Capacity) -> None:
        self._app, self._settings, self._capacity = app, settings, capacity
        self._key = settings.api_key.get_secret_value().encode() if settings.api_key else None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        transfer = Transfer(scope, receive, self._capacity, self._settings)
        scope["upright.transfer"] = transfer
        try:
            if self._key:
                _check_key(scope, self._key)
            return await self._app(scope, receive, send)
        except Exception as error:
            scope["upright.refusal"], response = problem_response(error)
        finally:
            self._capacity.release(transfer.ticket)

        # Answer at once, but end the response only after discarding the upload. Closing on unread
        # bytes resets the connection, and the client would see a broken pipe, not the answer.
        if "expect" in Headers(scope=scope):  # This client may never send its body.
            response.headers["Connection"] = "close"
        status, headers = response.status_code, response.raw_headers
        await send({"type": "http.response.start", "status": status, "headers": headers})
        await send({"type": "http.response.body", "body": response.body, "more_body": True})
        await transfer.discard_upload()
        return await send({"type": "http.response.body"})


def _check_key(scope: Scope, key: bytes) -> None:
    route, headers = route_of(scope), Headers(scope=scope)
    if route in _OPEN or route.startswith(_OPEN_FOLDERS):
        return
    scheme, _, token = headers.get("authorization", "").partition(" ")
    offers = (token.strip() if scheme.lower() == "bearer" else "", headers.get("x-api-key", ""))
    if not any(hmac.compare_digest(offer.encode("latin-1"), key) for offer in offers):
        raise Unauthorized(
            "The API key is missing or wrong. Send it as `Authorization: Bearer KEY` or "
            "`X-API-Key: KEY`."
        )
