"""Makes large uploads take turns, so that the event loop stays responsive under overload.

Most clients send their whole body before they look for an answer, so even a refused one has to be
read. Left alone, uvicorn reads from every connection in each pass of the loop, and accepts one
new connection a pass: behind a few hundred uploads, a health check waits for seconds.
"""

import asyncio
from collections import deque
from typing import ClassVar

from uvicorn.protocols.http.flow_control import HIGH_WATER_LIMIT, FlowControl
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol


class PacedProtocol(HttpToolsProtocol):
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
