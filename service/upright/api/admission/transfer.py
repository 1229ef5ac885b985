"""Moves one request's bodies, in memory and within the limits on bytes and time."""

import asyncio
import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress

from starlette.datastructures import Headers
from starlette.types import Receive, Scope, Send

from upright.api.admission.capacity import BUSY, Capacity
from upright.api.admission.pace import Pace
from upright.api.admission.ticket import State, Ticket
from upright.api.form import Form, FormPart
from upright.api.problems import ClientGone
from upright.api.settings import Settings
from upright.errors import BadUpload, Busy, StalledUpload, TooManyBytes

Departure = asyncio.Task[None]
"""Done once the client has left."""

_FORM_FRAMING = 16 * 1024
"""Bytes allowed for the boundaries and headers around a single photo."""
_CHUNK = 256 * 1024


class Transfer:
    """Once the upload has been read, the request holds a slot for its work."""

    def __init__(self, scope: Scope, receive: Receive, capacity: Capacity, settings: Settings):
        self.ticket = Ticket(Pace(settings.stall_timeout, settings.upload_timeout))
        self._receive, self._capacity, self._settings = receive, capacity, settings
        self._headers = Headers(scope=scope)
        self._content_type = self._headers.get("content-type", "")
        self._is_form = self._content_type.lower().startswith("multipart/form-data")
        self._ended, self._received = False, 0

    async def read_photo(self) -> bytes:
        """The raw body, or the form's field `file`."""
        limit = self._settings.max_bytes, "UPRIGHT_MAX_BYTES"
        if self._is_form:
            with closing(Form(self._content_type, "file", 1)) as form:
                await self._read(form.write, *limit, _FORM_FRAMING)
                return form.parts()[0].content.getvalue()
        body = io.BytesIO()
        await self._read(body.write, *limit)
        return body.getvalue()

    async def read_batch(self) -> list[FormPart]:
        if not self._is_form:
            raise BadUpload("A batch is a multipart form. Send each photo in the field `files`.")
        with closing(Form(self._content_type, "files", self._settings.max_batch_files)) as form:
            await self._read(form.write, self._settings.max_batch_bytes, "UPRIGHT_MAX_BATCH_BYTES")
            parts = form.parts()
        if not all(part.filename for part in parts):
            raise BadUpload("A part of the batch is not a named file. Give each a filename.")
        return parts

    def mark_large(self) -> None:
        self._capacity.mark_large(self.ticket)

    @contextmanager
    def watching(self) -> Iterator[Departure]:
        """For use once the upload has been read."""

        async def until_gone() -> None:
            while (await self._receive())["type"] != "http.disconnect":
                pass

        departure = asyncio.create_task(until_gone())
        try:
            yield departure
        finally:
            departure.cancel()

    async def send_body(self, send: Send, parts: Sequence[bytes]) -> None:
        """Send in chunks, so that a client that does not read cannot fill the send buffers."""
        left, pace = sum(map(len, parts)), self.ticket.pace
        self._capacity.start_sending(self.ticket, left)
        pace.restart()
        chunks = (part[at : at + _CHUNK] for part in parts for at in range(0, len(part), _CHUNK))
        with suppress(TimeoutError):  # The server closes a connection whose response is unfinished.
            for chunk in chunks:
                if self.ticket.state == State.EVICTED:
                    return
                left -= len(chunk)
                async with pace.waiting():
                    await send({"type": "http.response.body", "body": chunk, "more_body": left > 0})
                pace.credit(len(chunk))

    async def discard_upload(self) -> None:
        """Read what is left of a refused body, for a limited time."""
        with suppress(TimeoutError, StalledUpload, ClientGone):
            async with asyncio.timeout(self._settings.stall_timeout):
                while not self._ended:
                    await self._next_chunk()

    async def _read(
        self, write: Callable[[bytes], object], limit: int, setting: str, framing: int = 0
    ) -> None:
        def checked(size: int) -> int:
            if size > limit + framing:
                raise TooManyBytes(
                    f"The upload is over the limit of {limit:,} bytes. "
                    f"Send less, or raise {setting}."
                )
            return size

        declared = int(self._headers.get("content-length", 0))
        self._capacity.start_receiving(self.ticket, checked(declared))
        while not self._ended:
            chunk = await self._next_chunk()
            self._capacity.hold_upload(self.ticket, checked(self._received))
            write(chunk)
        self._capacity.start_working(self.ticket)

    async def _next_chunk(self) -> bytes:
        pace, message = self.ticket.pace, None
        if self._received > _CHUNK:
            await pace.queue_for(self._capacity.readers)
        with suppress(TimeoutError):
            async with pace.waiting():
                message = await self._receive()
        evicted = self.ticket.state == State.EVICTED
        self._ended = not (message.get("more_body") if message else evicted)
        if evicted:
            raise Busy(f"This slow transfer gave way to others. {BUSY}")
        if message is None:
            stall, whole = self._settings.stall_timeout, self._settings.upload_timeout
            raise StalledUpload(
                f"The upload paused for {stall:g} s (UPRIGHT_STALL_TIMEOUT) or took over "
                f"{whole:g} s (UPRIGHT_UPLOAD_TIMEOUT). Send it again, or raise the limit."
            )
        if message["type"] == "http.disconnect":
            raise ClientGone
        chunk: bytes = message.get("body", b"")
        self._received += len(chunk)
        pace.credit(len(chunk))
        return chunk
