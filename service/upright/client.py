"""The service's calls over HTTP, with the answers and the errors of `Analyzer`."""

import io
import random
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any, Self, cast

import httpx

from upright.errors import BadOption, ServiceError, UprightError
from upright.options import FixOptions, Options
from upright.photo.source import DEFAULT_LIMITS, Limits, Source, read_bytes
from upright.result import Degrees, Fixed, ImageInfo, Method, Result

if TYPE_CHECKING:
    from upright.model.card import Card

_BATCH_BYTES = 32 << 20
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_Upload = tuple[bytes, ImageInfo | None]
"""The bytes to send and, for a picture that had to be encoded, what it was before."""


class Client:
    """Thread-safe and picklable. A busy service is asked again for up to `patience` seconds."""

    def __init__(
        self,
        url: str = "http://localhost:8000",
        *,
        api_key: str | None = None,
        timeout: float = 120,
        patience: float = 60,
        limits: Limits = DEFAULT_LIMITS,
    ) -> None:
        base = _parse_url(url)
        if api_key and not (api_key.isascii() and api_key.isprintable()):
            raise BadOption("api_key: it holds a line break or a character outside ASCII")
        self._copy = partial(
            Client, url, api_key=api_key, timeout=timeout, patience=patience, limits=limits
        )
        self._patience, self._limits = patience, limits
        self._address = str(base.copy_with(userinfo=b"", query=None))
        self._http = httpx.Client(
            base_url=base,
            headers={"Authorization": f"Bearer {api_key.strip()}"} if api_key else None,
            timeout=httpx.Timeout(timeout, connect=min(timeout, 10)),
            trust_env=base.host not in _LOOPBACK,  # No proxy sees photos meant for this machine.
        )

    def analyze(self, source: Source, options: Options | None = None, **keywords: Any) -> Result:
        query = _query(Options.parse(keywords, options), Options)
        data, info = self._upload(source)
        response = self._request("POST", "v1/analyze", params=query, content=data)
        with self._reading():
            return _result(response.json(), info)

    def analyze_batch(
        self, sources: Iterable[Source], *, batch_size: int = 32, **options: Any
    ) -> list[Result | UprightError]:
        """Each photo's answer or error, in order, with `batch_size` photos to a request."""
        query = _query(Options.parse(options), Options)
        if isinstance(sources, str | bytes):
            raise BadOption("sources: pass a list of photos; `analyze` takes a single one")
        answers: dict[int, Result | UprightError] = {}
        batch: dict[int, _Upload] = {}
        for index, source in enumerate(sources):
            try:
                upload = self._upload(source)
            except UprightError as error:
                answers[index] = error
                continue
            size = len(upload[0]) + sum(len(data) for data, _ in batch.values())
            if batch and (len(batch) >= batch_size or size > _BATCH_BYTES):
                answers |= self._send_batch(batch, query)
                batch = {}
            batch[index] = upload
        if batch:
            answers |= self._send_batch(batch, query)
        return [answers[index] for index in range(len(answers))]

    def fix(self, source: Source, options: FixOptions | None = None, **keywords: Any) -> Fixed:
        options = FixOptions.parse(keywords, options)
        query = _query(options, FixOptions)
        data = read_bytes(source, self._limits)
        response = self._request("POST", "v1/fix", params={**query, "faces": False}, content=data)
        with self._reading():
            result = Result.model_validate_json(response.headers["Upright-Result"])
            method = cast(Method, response.headers["Upright-Method"])
            degrees = cast(Degrees, int(response.headers["Upright-Rotate-Clockwise"]))
        if query.get("faces"):  # They would not fit in a header.
            result = self.analyze(data, options)
        return Fixed(response.content, method, result, degrees)

    @property
    def card(self) -> "Card":
        """The card of the model that the service runs."""
        from upright.model.card import Card

        response = self._request("GET", "v1/model")
        with self._reading():
            return Card.model_validate_json(response.content, extra="ignore")

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        return self._copy, ()

    def _upload(self, source: Source) -> _Upload:
        if not hasattr(type(source), "__array_interface__"):  # Neither array nor PIL image.
            return read_bytes(source, self._limits), None

        from PIL import Image

        from upright.photo.decode import open_photo

        photo, png = open_photo(source, self._limits), io.BytesIO()
        pixels = photo.pixels(max(photo.width, photo.height))
        Image.fromarray(pixels).save(png, "PNG", compress_level=1)
        return png.getvalue(), ImageInfo.model_validate(photo, from_attributes=True)

    def _send_batch(
        self, batch: dict[int, _Upload], query: dict[str, Any]
    ) -> dict[int, Result | UprightError]:
        files = [("files", (str(index), data)) for index, (data, _) in batch.items()]
        response = self._request("POST", "v1/analyze/batch", params=query, files=files)
        with self._reading():
            return {
                index: _error(entry["error"])
                if entry.get("error")
                else _result(entry["result"], info)
                for (index, (_, info)), entry in zip(batch.items(), response.json(), strict=True)
            }

    def _request(self, method: str, route: str, **parts: Any) -> httpx.Response:
        deadline = time.monotonic() + self._patience
        while True:
            try:
                response = self._http.request(method, route, **parts)
            except httpx.RequestError as error:
                raise ServiceError(
                    f"No answer from {self._address} ({str(error) or type(error).__name__}). "
                    "Check the address, and that the service is running."
                ) from error
            if response.is_success:
                return response
            pause = response.headers.get("Retry-After", "")
            # Spread out, so that clients refused together do not return together.
            seconds = (int(pause) if pause.isdecimal() else 1) + random.uniform(0.01, 0.25)
            if response.status_code != 503 or time.monotonic() + seconds > deadline:
                with self._reading(f" (HTTP {response.status_code} {response.reason_phrase})"):
                    refusal = _error(response.json())
                raise refusal
            time.sleep(seconds)

    @contextmanager
    def _reading(self, status: str = "") -> Iterator[None]:
        try:
            yield
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise ServiceError(
                f"The answer from {self._address}{status} is not Upright's. "
                "Check the address, and any proxy in between."
            ) from error


def _parse_url(url: str) -> httpx.URL:
    try:
        parsed = httpx.URL(url if "://" in url else f"http://{url}")
        if parsed.scheme in ("http", "https") and parsed.host:
            return parsed
    except httpx.InvalidURL:
        pass
    raise BadOption("url: give the service's address, such as http://localhost:8000")


def _query(options: Options, route: type[Options]) -> dict[str, Any]:
    """The options that were given, or whose defaults are not those of the `route`."""
    given = {name: getattr(options, name) for name in route.model_fields}
    return {
        name: value
        for name, value in given.items()
        if value is not None
        and (name in options.model_fields_set or value != route.model_fields[name].default)
    }


def _result(answer: object, info: ImageInfo | None) -> Result:
    result = Result.model_validate(answer)
    return result.model_copy(update={"image": info}) if info else result


def _error(problem: dict[str, Any]) -> UprightError:
    kinds = {kind.code: kind for kind in UprightError.__subclasses__()}
    error = kinds.get(problem["code"], UprightError)(problem["detail"])
    error.code, error.status = problem["code"], problem.get("status", error.status)
    return error
