"""The response that carries a corrected photo."""

import json
import secrets

from pydantic import TypeAdapter
from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from upright.api.admission.gate import transfer_of
from upright.photo.format import format_of
from upright.result import Fixed

HEADERS = {
    "Upright-Verdict": "The verdict on the photo as it was sent.",
    "Upright-Rotate-Clockwise": "The rotation that was applied, in degrees.",
    "Upright-Confidence": "The confidence of the verdict.",
    "Upright-Method": "`unchanged`, `tag`, `lossless` or `reencoded`.",
    "Upright-Dropped": "What the corrected file no longer holds, as a JSON array.",
    "Upright-Result": "The answer as compact JSON, with `faces` and `pages` null.",
}
FORM = "multipart/form-data"
_FIXED = TypeAdapter(Fixed)


class Download(Response):
    """Proxies limit the size of headers, and the lists of faces and pages have no limit.

    So the whole answer goes only to a client that accepts a form, as a field beside the photo.
    """

    def __init__(self, fixed: Fixed, request_headers: Headers) -> None:
        result = fixed.result
        values = (
            result.verdict,
            str(fixed.rotate_clockwise),
            str(result.confidence),
            fixed.method,
            json.dumps(fixed.dropped),
            result.model_copy(update={"faces": None, "pages": None}).model_dump_json(),
        )
        media_type = format_of(fixed.data).media_type
        self._parts = [fixed.data]
        if FORM in request_headers.get("accept", ""):
            self._parts, media_type = _form(fixed, media_type)
        length = sum(map(len, self._parts))
        headers = dict(zip(HEADERS, values, strict=True))
        super().__init__(None, 200, {**headers, "Content-Length": str(length)}, media_type)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
        await transfer_of(scope).send_body(send, self._parts)


def _form(fixed: Fixed, media_type: str) -> tuple[list[bytes], str]:
    """The pieces of a form with the fields `answer` and `file`, and its media type."""
    boundary = secrets.token_hex(16)
    field = f"--{boundary}\r\nContent-Disposition: form-data; name="
    answer = _FIXED.dump_json(fixed, exclude={"data"}).decode()
    head = (
        f'{field}"answer"\r\nContent-Type: application/json\r\n\r\n{answer}\r\n'
        f'{field}"file"; filename="fixed"\r\nContent-Type: {media_type}\r\n\r\n'
    )
    parts = [head.encode(), fixed.data, f"\r\n--{boundary}--\r\n".encode()]
    return parts, f"{FORM}; boundary={boundary}"
