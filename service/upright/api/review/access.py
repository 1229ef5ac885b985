"""Answers only to the review's own link: its host name, and the token that starts its path."""

import hmac

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse, RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from upright.api.review.link import Link

_PRIVATE = {
    b"cache-control": b"no-store",
    b"referrer-policy": b"no-referrer",
    b"x-content-type-options": b"nosniff",
    b"cross-origin-resource-policy": b"same-origin",
}
_REFUSAL = "Open the link that `upright` printed. Each run has its own."


class Access:
    def __init__(self, app: ASGIApp, link: Link) -> None:
        self._app, self._link = app, link
        self._ticket_used = False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_privately(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = list((dict(message["headers"]) | _PRIVATE).items())
            await send(message)

        answer = self._answerer(scope)
        await answer({**scope, "root_path": f"/{self._link.token}"}, receive, send_privately)

    def _answerer(self, scope: Scope) -> ASGIApp:
        offered = scope["path"].removeprefix("/").partition("/")[0].encode(errors="replace")
        # A page elsewhere can point its own host name at this machine, but not send ours.
        if Headers(scope=scope).get("host") == self._link.host:
            if hmac.compare_digest(offered, self._link.token.encode()):
                return self._app
            if hmac.compare_digest(offered, self._link.ticket.encode()) and not self._ticket_used:
                self._ticket_used = True
                return RedirectResponse(self._link.url)
        return PlainTextResponse(_REFUSAL, 403)
