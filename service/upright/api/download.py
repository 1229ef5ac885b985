"""The response that carries a corrected photo."""

import asyncio
from contextlib import suppress

from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from upright.result import Fixed

HEADERS = {
    "Upright-Verdict": "The verdict on the photo as it was sent.",
    "Upright-Rotate-Clockwise": "The turn that was applied, in degrees.",
    "Upright-Confidence": "The confidence of the verdict.",
    "Upright-Method": "`unchanged`, `tag`, `lossless` or `reencoded`.",
    "Upright-Result": "The whole answer as compact JSON, with `faces` null.",
}
_MEDIA_TYPES = {"MPO": "image/jpeg", "PPM": "image/x-portable-anymap"}
_PIECE = 1 << 18


class Download(Response):
    """Sent piece by piece, so a client that does not read cannot leave photos in send buffers."""

    def __init__(self, fixed: Fixed, stall_timeout: float, whole_timeout: float) -> None:
        result = fixed.result
        values = (
            result.verdict,
            str(fixed.rotate_clockwise),
            str(result.confidence),
            fixed.method,
            result.model_copy(update={"faces": None}).model_dump_json(),
        )
        kind = str(result.image.format)
        media_type = _MEDIA_TYPES.get(kind, f"image/{kind.lower()}")
        super().__init__(fixed.data, 200, dict(zip(HEADERS, values, strict=True)), media_type)
        self._stall_timeout = stall_timeout
        self._whole_timeout = whole_timeout

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
        with suppress(TimeoutError):  # The server closes a connection left without its ending.
            async with asyncio.timeout(self._whole_timeout):
                for start in range(0, len(self.body), _PIECE):
                    end = start + _PIECE
                    piece = {"body": self.body[start:end], "more_body": end < len(self.body)}
                    async with asyncio.timeout(self._stall_timeout):
                        await send({"type": "http.response.body", **piece})
