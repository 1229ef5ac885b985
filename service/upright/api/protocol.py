"""Two amendments to uvicorn's HTTP/1.1 protocol."""

import asyncio
import sys
from collections import deque
from typing import ClassVar, cast

import httptools
from uvicorn.protocols.http.flow_control import HIGH_WATER_LIMIT, FlowControl
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol


class _IgnoresUpgrades(HttpToolsProtocol):
    """Serves a request that offers another protocol as if it had not.

    Java's HttpClient and `curl --http2` offer HTTP/2 in this way, and the parser then drops
    their body. So the request is parsed again, without the offer.
    """

    _data = b""

    def data_received(self, data: bytes) -> None:
        self._data = data
        super().data_received(data)
        self._data = b""

    def _should_upgrade(self) -> bool:
        return self._get_upgrade() is not None

    def handle_websocket_upgrade(self) -> None:
        (body_start,) = cast(httptools.HttpParserUpgrade, sys.exception()).args
        head = [b"%b %b HTTP/1.1" % (self.parser.get_method(), self.url)]
        head += [b"%b: %b" % header for header in self.headers if header[0] != b"upgrade"]
        self.parser = httptools.HttpRequestParser(self)
        self.data_received(b"\r\n".join([*head, b"", self._data[body_start:]]))


class PacedProtocol(_IgnoresUpgrades):
    """Makes large uploads take turns, so that the event loop stays responsive under overload.

    Most clients send their whole body before they look for an answer, so even a refused one has
    to be read. Left alone, uvicorn reads from every connection in each pass of the loop, and
    accepts one connection a pass: behind a few hundred uploads, a health check waits for seconds.
    """

    _discarded = 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.flow = _PacedFlow(transport)

    def on_body(self, body: bytes) -> None:
        """Pause a refused body as often as uvicorn pauses an admitted one."""
        super().on_body(body)
        if self.cycle.response_complete:
            self._discarded += len(body)
            if self._discarded > HIGH_WATER_LIMIT:
                self._discarded = 0
                self.flow.pause_reading()
                self.flow.resume_reading()


class _PacedFlow(FlowControl):
    """Resumes one paused connection in each pass of the loop, in order of asking."""

    _line: ClassVar[deque["_PacedFlow"]] = deque()
    _in_line = False

    def resume_reading(self) -> None:
        if self.read_paused and not self._in_line:
            self._in_line = True
            self._line.append(self)
            if len(self._line) == 1:
                asyncio.get_running_loop().call_soon(self._take_turn)

    def _take_turn(self) -> None:
        self._line.popleft()
        self._in_line = False
        if self._line:
            asyncio.get_running_loop().call_soon(self._line[0]._take_turn)
        if not self._transport.is_closing():
            super().resume_reading()
