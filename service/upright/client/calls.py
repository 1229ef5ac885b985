"""What each call sends and how its answer is read, apart from any waiting.

A call is a generator. It yields a request and is sent the response, or the seconds to pause.
"""

import io
import json
import random
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import httpx
from pydantic import TypeAdapter

from upright.errors import BadOption, ServiceError, UprightError
from upright.options import FixOptions, NormalizeOptions, Options, SplitOptions
from upright.photo.source import Limits, Source, read_bytes
from upright.result import Cut, Fixed, ImageInfo, Normalized, Result

if TYPE_CHECKING:
    from upright.model.card import Card


T = TypeVar("T")
Step = httpx.Request | float
Call = Generator[Step, httpx.Response, T]

_BATCH_BYTES = 32 << 20
_FIXED, _NORMALIZED, _CUT = TypeAdapter(Fixed), TypeAdapter(Normalized), TypeAdapter(Cut)


class _RequestBody(NamedTuple):
    data: bytes
    original: ImageInfo | None = None
    """What a picture was, if it had to be encoded."""

    def result(self, answer: object) -> Result:
        result = Result.model_validate(answer)
        return result.model_copy(update={"image": self.original}) if self.original else result


@dataclass(frozen=True)
class Calls:
    build_request: Callable[..., httpx.Request]
    address: str
    patience: float
    limits: Limits

    def analyze(self, source: Source, options: Options) -> Call[Result]:
        upload, query = _upload(source, self.limits), _query(options, Options)
        response = yield from self._request("POST", "v1/analyze", params=query, content=upload.data)
        with self._reading():
            return upload.result(response.json())

    def analyze_batch(
        self, sources: Iterable[Source], batch_size: int, options: Options
    ) -> Call[list[Result | UprightError]]:
        if isinstance(sources, str | bytes):
            raise BadOption("sources: pass a list of photos; `analyze` takes a single one")
        answers: dict[int, Result | UprightError] = {}
        batch: dict[int, _RequestBody] = {}
        for index, source in enumerate(sources):
            try:
                upload = _upload(source, self.limits)
            except UprightError as error:
                answers[index] = error
                continue
            size = sum(len(each.data) for each in (upload, *batch.values()))
            if batch and (len(batch) >= batch_size or size > _BATCH_BYTES):
                answers |= yield from self._batch(batch, options)
                batch = {}
            batch[index] = upload
        if batch:
            answers |= yield from self._batch(batch, options)
        return [answers[index] for index in range(len(answers))]

    def fix(self, source: Source, options: FixOptions) -> Call[Fixed]:
        upload, query = read_bytes(source, self.limits), _query(options, FixOptions)
        response = yield from self._form("v1/fix", upload, query)
        with self._reading():
            answer, data = _fields(response)
            return _FIXED.validate_python({**json.loads(answer), "data": data})

    def normalize(self, source: Source, options: NormalizeOptions) -> Call[Normalized]:
        upload = _upload(source, self.limits, as_shown=True)
        response = yield from self._form(
            "v1/normalize", upload.data, _query(options, NormalizeOptions)
        )
        with self._reading():
            answer, data = _fields(response)
            made = _NORMALIZED.validate_python({**json.loads(answer), "data": data})
            return replace(made, result=upload.result(made.result))

    def split(self, source: Source, options: SplitOptions) -> Call[list[Cut]]:
        upload, query = _upload(source, self.limits, as_shown=True), _query(options, SplitOptions)
        response = yield from self._form("v1/split", upload.data, query)
        with self._reading():
            answer, *files = _fields(response)
            cuts = zip(json.loads(answer)["cuts"], files, strict=True)
            return [_CUT.validate_python({**cut, "data": data}) for cut, data in cuts]

    def card(self) -> Call["Card"]:
        from upright.model.card import Card

        response = yield from self._request("GET", "v1/model")
        with self._reading():
            return Card.model_validate_json(response.content, extra="ignore")

    @contextmanager
    def sending(self) -> Iterator[None]:
        """Wraps the sending of a request, to name the address that did not answer."""
        try:
            yield
        except httpx.RequestError as error:
            raise ServiceError(
                f"No answer from {self.address} ({str(error) or type(error).__name__}). "
                "Check the address, and that the service is running."
            ) from error

    def _batch(
        self, batch: dict[int, _RequestBody], options: Options
    ) -> Call[dict[int, Result | UprightError]]:
        files = [("files", (str(index), upload.data)) for index, upload in batch.items()]
        query = _query(options, Options)
        response = yield from self._request("POST", "v1/analyze/batch", params=query, files=files)
        with self._reading():
            return {
                index: _error(entry["error"]) if "error" in entry else each.result(entry["result"])
                for (index, each), entry in zip(batch.items(), response.json(), strict=True)
            }

    def _form(self, route: str, data: bytes, query: dict[str, Any]) -> Call[httpx.Response]:
        accept = {"Accept": "multipart/form-data"}
        return self._request("POST", route, params=query, content=data, headers=accept)

    def _request(self, method: str, route: str, **parts: Any) -> Call[httpx.Response]:
        deadline = time.monotonic() + self.patience
        while not (response := (yield self.build_request(method, route, **parts))).is_success:
            advice = response.headers.get("Retry-After", "")
            # Spread out, so that clients refused together do not return together.
            seconds = (int(advice) if advice.isdecimal() else 1) + random.uniform(0.01, 0.25)
            if response.status_code != 503 or time.monotonic() + seconds > deadline:
                with self._reading(f" (HTTP {response.status_code} {response.reason_phrase})"):
                    refusal = _error(response.json())
                raise refusal
            yield seconds
        return response

    @contextmanager
    def _reading(self, status: str = "") -> Iterator[None]:
        try:
            yield
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise ServiceError(
                f"The answer from {self.address}{status} is not Upright's. "
                "Check the address, and any proxy in between."
            ) from error


def _upload(source: Source, limits: Limits, *, as_shown: bool = False) -> _RequestBody:
    """A file as it is, or a picture as a PNG: `as_shown` with its alpha and in sRGB."""
    if not hasattr(type(source), "__array_interface__"):  # Neither array nor PIL image.
        return _RequestBody(read_bytes(source, limits))

    from PIL import ExifTags, Image

    from upright.photo.decode import open_photo
    from upright.publish.render import render

    photo, exif, png = open_photo(source, limits), Image.Exif(), io.BytesIO()
    if photo.from_camera:  # All that `prior_upright="auto"` asks of the metadata.
        exif[ExifTags.Base.Orientation] = 1
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.ExposureTime] = 1
    side = max(photo.width, photo.height)
    image = render(photo, side) if as_shown else Image.fromarray(photo.pixels(side))
    image.save(png, "PNG", compress_level=1, exif=exif)
    return _RequestBody(png.getvalue(), ImageInfo.model_validate(photo, from_attributes=True))


def _query(options: Options, route: type[Options]) -> dict[str, Any]:
    """The options that were given, or whose defaults are not those of the `route`."""
    query = {}
    for name, declared in route.model_fields.items():
        value = getattr(options, name)
        if value != declared.default or (value is not None and name in options.model_fields_set):
            query[name] = ",".join(map(str, value)) if isinstance(value, tuple) else value
    if "prior_upright" in query and options.prior_upright is None:  # A query cannot say null.
        query["prior_upright"] = 1 / options.turns
    return query


def _fields(response: httpx.Response) -> list[bytes]:
    """The content of each field of the service's form."""
    boundary = response.headers["Content-Type"].split("boundary=")[1]
    fields = response.content.split(f"--{boundary}".encode())[1:-1]
    return [field[field.index(b"\r\n\r\n") + 4 : -2] for field in fields]


def _error(problem: dict[str, Any]) -> UprightError:
    kinds = {kind.code: kind for kind in UprightError.__subclasses__()}
    error = kinds.get(problem["code"], UprightError)(problem["detail"])
    error.code, error.status = problem["code"], problem.get("status", error.status)
    return error
