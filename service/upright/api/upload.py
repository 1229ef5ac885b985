"""Reads a request's body into memory, within the limits on bytes and time."""

import asyncio
import io
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress

from starlette.datastructures import Headers
from starlette.types import Receive, Scope

from upright.api.capacity import Share
from upright.api.form import Form, Part
from upright.api.problems import ClientGone
from upright.api.settings import Settings
from upright.errors import BadUpload, StalledUpload, TooManyBytes

Departure = asyncio.Task[None]
"""Done once the client has left."""

_FORM_FRAMING = 16 * 1024
"""Bytes allowed for the boundaries and headers round a single photo."""
_READ_AT_ONCE = 256 * 1024
"""Past this many bytes a body takes turns with the others, refused ones included."""


class Upload:
    """The body of one request. Once it has been read, the request has a place for its work."""

    def __init__(self, scope: Scope, receive: Receive, share: Share, settings: Settings) -> None:
        self.share = share
        self._receive = receive
        self._settings = settings
        self._headers = Headers(scope=scope)
        self._content_type = self._headers.get("content-type", "")
        self._is_form = self._content_type.lower().startswith("multipart/form-data")
        self._ended = False
        self._received = 0

    @property
    def asked_first(self) -> bool:
        return "expect" in self._headers

    async def photo(self) -> bytes:
        """The raw body, or the form's field `file`."""
        limit = self._settings.max_bytes, "UPRIGHT_MAX_BYTES"
        if self._is_form:
            with closing(Form(self._content_type, "file", 1)) as form:
                await self._read(form.write, *limit, _FORM_FRAMING)
                return form.parts()[0].content.getvalue()
        body = io.BytesIO()
        await self._read(body.write, *limit)
        return body.getvalue()

    async def files(self) -> list[Part]:
        if not self._is_form:
            raise BadUpload("A batch is a multipart form. Send each photo in the field `files`.")
        with closing(Form(self._content_type, "files", self._settings.max_batch_files)) as form:
            await self._read(form.write, self._settings.max_batch_bytes, "UPRIGHT_MAX_BATCH_BYTES")
            parts = form.parts()
        if not all(part.filename for part in parts):
            raise BadUpload("A part of the batch is not a named file. Give each a filename.")
        return parts

    async def discard(self) -> None:
        """Read what is left of a refused body, for a limited time."""
        with suppress(TimeoutError, ClientGone):
            async with asyncio.timeout(self._settings.stall_timeout):
                while not self._ended:
                    await self._turn()
                    await self._next_chunk()

    @contextmanager
    def watching(self) -> Iterator[Departure]:
        """For use once the body has been read."""

        async def until_gone() -> None:
            while (await self._receive())["type"] != "http.disconnect":
                pass

        departure = asyncio.create_task(until_gone())
        try:
            yield departure
        finally:
            departure.cancel()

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

        self.share.expect(checked(int(self._headers.get("content-length", 0))))
        try:
            while not self._ended:
                await self._turn()
                async with self.share.waiting():
                    chunk = await self._next_chunk()
                self.share.arrived(checked(self._received))
                write(chunk)
        except TimeoutError:
            self._ended = True
            stall, whole = self._settings.stall_timeout, self._settings.upload_timeout
            raise StalledUpload(
                f"The upload paused for {stall:g} s (UPRIGHT_STALL_TIMEOUT) or took over "
                f"{whole:g} s (UPRIGHT_UPLOAD_TIMEOUT). Send it again, or raise the limit."
            ) from None
        self.share.take_place()

    async def _turn(self) -> None:
        if self._received > _READ_AT_ONCE:
            await self.share.take_turn()

    async def _next_chunk(self) -> bytes:
        message = await self._receive()
        self._ended = not message.get("more_body")
        if message["type"] == "http.disconnect":
            raise ClientGone
        chunk: bytes = message.get("body", b"")
        self._received += len(chunk)
        return chunk
