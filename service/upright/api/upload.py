"""Reads a request's body into memory, within the limits on bytes and time."""

import asyncio
import io
from collections.abc import Callable
from contextlib import closing

from starlette.datastructures import Headers
from starlette.types import Receive

from upright.api.form import Form, Part
from upright.api.problems import ClientGone
from upright.api.settings import Settings
from upright.errors import BadUpload, StalledUpload, TooManyBytes

_FORM_FRAMING = 16 * 1024
"""Bytes allowed for the boundaries and headers round a single photo."""


class Upload:
    """The body of one request. `reserve` is asked for room whenever it outgrows its promise."""

    def __init__(
        self,
        headers: Headers,
        receive: Receive,
        reserve: Callable[[int], None],
        settings: Settings,
        batch: bool,
    ) -> None:
        self._receive = receive
        self._reserve = reserve
        self._settings = settings
        self._batch = batch
        self._content_type = headers.get("content-type", "")
        self._is_form = self._content_type.lower().startswith("multipart/form-data")
        self._limit: int = settings.max_batch_bytes if batch else settings.max_bytes
        self._framing = _FORM_FRAMING if self._is_form and not batch else 0
        self.ended = False
        self.declared_size = int(headers.get("content-length", 0))
        self._check_size(self.declared_size)

    async def photo(self) -> bytes:
        """The raw body, or the form's field `file`."""
        if self._is_form:
            (part,) = await self._read_form("file", 1)
            return part.content.getvalue()
        body = io.BytesIO()
        await self._read(body.write)
        return body.getvalue()

    async def files(self) -> list[Part]:
        if not self._is_form:
            raise BadUpload("A batch is a multipart form. Send each photo in the field `files`.")
        parts = await self._read_form("files", self._settings.max_batch_files)
        if not all(part.filename for part in parts):
            raise BadUpload("A part of the batch is not a named file. Give each a filename.")
        return parts

    async def departure(self) -> None:
        """Once the body has been read, returns when the client leaves."""
        while (await self._receive())["type"] != "http.disconnect":
            pass

    async def _read_form(self, name: str, max_files: int) -> list[Part]:
        with closing(Form(self._content_type, name, max_files)) as form:
            await self._read(form.write)
            return form.parts()

    async def _read(self, write: Callable[[bytes], object]) -> None:
        stall, whole = self._settings.stall_timeout, self._settings.upload_timeout
        now = asyncio.get_running_loop().time
        deadline, size = now() + whole, 0
        try:
            while not self.ended:
                async with asyncio.timeout_at(min(now() + stall, deadline)):
                    message = await self._receive()
                if message["type"] == "http.disconnect":
                    raise ClientGone
                self.ended = not message.get("more_body")
                chunk = message.get("body", b"")
                size += len(chunk)
                if size > self.declared_size:
                    self._check_size(size)
                    self._reserve(size)
                write(chunk)
        except TimeoutError:
            self.ended = True
            raise StalledUpload(
                f"The upload paused for {stall:g} s (UPRIGHT_STALL_TIMEOUT) or took over "
                f"{whole:g} s (UPRIGHT_UPLOAD_TIMEOUT). Send it again, or raise the limit."
            ) from None

    def _check_size(self, size: int) -> None:
        if size > self._limit + self._framing:
            setting = "UPRIGHT_MAX_BATCH_BYTES" if self._batch else "UPRIGHT_MAX_BYTES"
            raise TooManyBytes(
                f"The upload is over the limit of {self._limit:,} bytes. "
                f"Send less, or raise {setting}."
            )
