"""The responses that carry files.

Proxies limit the size of headers, and the lists of faces and pages have no limit. So the whole
answer goes only to a client that accepts a form, as a field beside the file.
"""

import io
import json
import secrets
from collections.abc import Mapping, Sequence
from zipfile import ZipFile

from pydantic import BaseModel
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from upright.api.admission.gate import transfer_of
from upright.api.schemas import FixAnswer, NormalizeAnswer, SplitAnswer
from upright.photo.format import format_of
from upright.result import Cut, Fixed, Normalized

FORM, ZIP = "multipart/form-data", "application/zip"
_VERDICT_HEADERS = {
    "Upright-Verdict": "The verdict on the photo as it was sent.",
    "Upright-Rotate-Clockwise": "The rotation that was applied, in degrees.",
    "Upright-Confidence": "The confidence of the verdict.",
    "Upright-Result": "The answer as compact JSON, with its lists null.",
}
FIX_HEADERS = _VERDICT_HEADERS | {
    "Upright-Method": "`unchanged`, `tag`, `lossless` or `reencoded`.",
    "Upright-Dropped": "What the corrected file no longer holds, as a JSON array.",
    "Upright-Notices": "Sentences for the user about the corrected file, as a JSON array.",
}
NORMALIZE_HEADERS = _VERDICT_HEADERS | {
    "Upright-Width": "Of the picture that is returned, in pixels.",
    "Upright-Height": "Of the picture that is returned, in pixels.",
}
HEADERS = [*(FIX_HEADERS | NORMALIZE_HEADERS), "Content-Disposition"]


class Download(Response):
    """A body that counts against the memory for transfers until the client has read it."""

    def __init__(
        self, parts: Sequence[bytes], media_type: str, headers: Mapping[str, str] | None = None
    ) -> None:
        self._parts = parts
        length = {"Content-Length": str(sum(map(len, parts)))}
        super().__init__(None, 200, {**(headers or {}), **length}, media_type)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
        await transfer_of(scope).send_body(send, self._parts)


def of_fixed(fixed: Fixed, request: Request) -> Download:
    values = *_verdict_values(fixed), fixed.method, *map(json.dumps, (fixed.dropped, fixed.notices))
    headers = dict(zip(FIX_HEADERS, values, strict=True))
    answer = FixAnswer.model_validate(fixed)
    return _one_file("fixed", fixed.data, answer, headers, request)


def of_normalized(made: Normalized, request: Request) -> Download:
    values = *_verdict_values(made), str(made.width), str(made.height)
    headers = dict(zip(NORMALIZE_HEADERS, values, strict=True))
    answer = NormalizeAnswer.model_validate(made)
    return _one_file("normalized", made.data, answer, headers, request)


def of_cuts(cuts: Sequence[Cut], request: Request) -> Download:
    files = {_file_name(f"print-{n}", cut.data): cut.data for n, cut in enumerate(cuts, 1)}
    described = ({**vars(cut), "filename": name} for name, cut in zip(files, cuts, strict=True))
    answer = SplitAnswer.model_validate({"cuts": described})
    if _accepts_form(request):
        return Download(*_form(answer, "files", files))
    with ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, data in {**files, "answer.json": answer.model_dump_json().encode()}.items():
            archive.writestr(name, data)
    return Download([buffer.getvalue()], ZIP, _attachment("prints.zip"))


def _verdict_values(made: Fixed | Normalized) -> tuple[str, ...]:
    result = made.result
    short = result.model_copy(update=dict.fromkeys(("faces", "pages", "prints")))
    return (
        result.verdict,
        str(made.rotate_clockwise),
        str(result.confidence),
        short.model_dump_json(),
    )


def _one_file(
    stem: str, data: bytes, answer: BaseModel, headers: dict[str, str], request: Request
) -> Download:
    name = _file_name(stem, data)
    if _accepts_form(request):
        return Download(*_form(answer, "file", {name: data}), headers)
    return Download([data], format_of(data).media_type, headers | _attachment(name))


def _accepts_form(request: Request) -> bool:
    return FORM in request.headers.get("accept", "")


def _file_name(stem: str, data: bytes) -> str:
    return stem + format_of(data).suffixes[0]


def _attachment(name: str) -> dict[str, str]:
    """Without this header, /docs offers no download."""
    return {"Content-Disposition": f'attachment; filename="{name}"'}


def _form(answer: BaseModel, field: str, files: Mapping[str, bytes]) -> tuple[list[bytes], str]:
    """The pieces of a form with `answer` and then the files, and its media type."""
    boundary = secrets.token_hex(16)

    def part(name: str, media_type: str, content: bytes) -> list[bytes]:
        disposition = f"Content-Disposition: form-data; name={name}"
        head = f"--{boundary}\r\n{disposition}\r\nContent-Type: {media_type}\r\n\r\n"
        return [head.encode(), content, b"\r\n"]

    pieces = part('"answer"', "application/json", answer.model_dump_json().encode())
    for name, data in files.items():
        pieces += part(f'"{field}"; filename="{name}"', format_of(data).media_type, data)
    return [*pieces, f"--{boundary}--\r\n".encode()], f"{FORM}; boundary={boundary}"
