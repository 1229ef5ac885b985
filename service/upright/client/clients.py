"""The two clients. They differ only in how they wait: `calls.py` says what is sent."""

import asyncio
import ipaddress
import time
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

import httpx

from upright.client.calls import Call, Calls, Step
from upright.errors import BadOption, BadSetting, UprightError
from upright.options import FixOptions, NormalizeOptions, Options, SplitOptions
from upright.photo.source import DEFAULT_LIMITS, Limits, Source
from upright.result import Cut, Fixed, Normalized, Result

if TYPE_CHECKING:
    from upright.model.card import Card

T = TypeVar("T")
Http = TypeVar("Http", httpx.Client, httpx.AsyncClient)


class _Connected(Generic[Http]):
    _http_class: type[Http]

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
        self._copy: Callable[[], object] = partial(
            type(self), url, api_key=api_key, timeout=timeout, patience=patience, limits=limits
        )
        try:
            self._http: Http = self._http_class(
                base_url=base,
                headers={"Authorization": f"Bearer {api_key.strip()}"} if api_key else None,
                timeout=httpx.Timeout(timeout, connect=min(timeout, 10), pool=None),
                verify=httpx.create_ssl_context(),
                trust_env=not _is_this_machine(base.host),  # No proxy sees photos that stay here.
            )
        except OSError as error:
            raise BadSetting(f"SSL_CERT_FILE or SSL_CERT_DIR cannot be read: {error}") from None
        except (ValueError, httpx.InvalidURL):  # The message would quote the proxy's password.
            raise BadSetting(
                "A proxy variable (ALL_PROXY, HTTP_PROXY, HTTPS_PROXY or NO_PROXY) is not "
                "understood. A proxy's address starts with http://, https:// or socks5://."
            ) from None
        address = str(base.copy_with(userinfo=b"", query=None))
        self._calls = Calls(self._http.build_request, address, patience, limits)

    def __reduce__(self) -> tuple[Any, ...]:
        return self._copy, ()


class Client(_Connected[httpx.Client]):
    """Thread-safe and picklable. A busy service is asked again for up to `patience` seconds."""

    _http_class = httpx.Client

    def analyze(self, source: Source, options: Options | None = None, **keywords: Any) -> Result:
        return self._run(self._calls.analyze(source, Options.parse(keywords, options)))

    def analyze_batch(
        self, sources: Iterable[Source], *, batch_size: int = 32, **options: Any
    ) -> list[Result | UprightError]:
        """Each photo's answer or error, in order, with `batch_size` photos to a request."""
        return self._run(self._calls.analyze_batch(sources, batch_size, Options.parse(options)))

    def fix(self, source: Source, options: FixOptions | None = None, **keywords: Any) -> Fixed:
        return self._run(self._calls.fix(source, FixOptions.parse(keywords, options)))

    def normalize(
        self, source: Source, options: NormalizeOptions | None = None, **keywords: Any
    ) -> Normalized:
        return self._run(self._calls.normalize(source, NormalizeOptions.parse(keywords, options)))

    def split(
        self, source: Source, options: SplitOptions | None = None, **keywords: Any
    ) -> list[Cut]:
        return self._run(self._calls.split(source, SplitOptions.parse(keywords, options)))

    @property
    def card(self) -> "Card":
        """The card of the model that the service runs."""
        return self._run(self._calls.card())

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _run(self, call: Call[T]) -> T:
        response = None
        while not isinstance(step := _advance(call, response), tuple):
            if isinstance(step, float):
                time.sleep(step)
            else:
                with self._calls.sending():
                    response = self._http.send(step)
        return step[0]


class AsyncClient(_Connected[httpx.AsyncClient]):
    """`Client`'s calls, awaited. Files are read and pictures encoded off the event loop."""

    _http_class = httpx.AsyncClient

    async def analyze(
        self, source: Source, options: Options | None = None, **keywords: Any
    ) -> Result:
        return await self._run(self._calls.analyze(source, Options.parse(keywords, options)))

    async def analyze_batch(
        self, sources: Iterable[Source], *, batch_size: int = 32, **options: Any
    ) -> list[Result | UprightError]:
        """Each photo's answer or error, in order, with `batch_size` photos to a request."""
        checked = Options.parse(options)
        return await self._run(self._calls.analyze_batch(sources, batch_size, checked))

    async def fix(
        self, source: Source, options: FixOptions | None = None, **keywords: Any
    ) -> Fixed:
        return await self._run(self._calls.fix(source, FixOptions.parse(keywords, options)))

    async def normalize(
        self, source: Source, options: NormalizeOptions | None = None, **keywords: Any
    ) -> Normalized:
        checked = NormalizeOptions.parse(keywords, options)
        return await self._run(self._calls.normalize(source, checked))

    async def split(
        self, source: Source, options: SplitOptions | None = None, **keywords: Any
    ) -> list[Cut]:
        return await self._run(self._calls.split(source, SplitOptions.parse(keywords, options)))

    @property
    def card(self) -> Awaitable["Card"]:
        """The card of the model that the service runs."""
        return self._run(self._calls.card())

    async def close(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _run(self, call: Call[T]) -> T:
        response = None
        while not isinstance(step := await asyncio.to_thread(_advance, call, response), tuple):
            if isinstance(step, float):
                await asyncio.sleep(step)
            else:
                with self._calls.sending():
                    response = await self._http.send(step)
        return step[0]


def _advance(call: Call[T], response: httpx.Response | None) -> Step | tuple[T]:
    """The call's next step, or its result in a tuple: StopIteration cannot cross threads."""
    try:
        return next(call) if response is None else call.send(response)
    except StopIteration as end:
        return (end.value,)


def _parse_url(url: str) -> httpx.URL:
    with suppress(httpx.InvalidURL):
        parsed = httpx.URL(url if "://" in url else f"http://{url}")
        if parsed.scheme in ("http", "https") and parsed.host:
            return parsed
    raise BadOption("url: give the service's address, such as http://localhost:8000")


def _is_this_machine(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return f".{host.rstrip('.')}".endswith(".localhost")
    return address.is_loopback or address.is_unspecified
