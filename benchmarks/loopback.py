"""A minimal HTTP client for load on loopback. One thread, so it leaves the service its CPUs."""

import asyncio
import re
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

import uvloop

NO_ANSWER = 0
"""In place of a status: the connection broke, or 120 s passed."""
Post = tuple[str, bytes | None]
"""A path and a body. Without a body, the request is a GET."""

_Connection = tuple[asyncio.StreamReader, asyncio.StreamWriter]
_HEAD_END = b"\r\n\r\n"
_PART = b'--edge-of-the-form\r\nContent-Disposition: form-data; name="files"; filename="a"\r\n\r\n'


def timed_call(port: int, path: str, body: bytes | None = None) -> tuple[int, float]:
    return uvloop.run(Loopback(port).timed(path, body))


class Loopback:
    def __init__(self, port: int) -> None:
        self.port = port
        self._idle: list[_Connection] = []

    async def call(self, path: str, body: bytes | None = None, ask_first: bool = False) -> int:
        """With `ask_first`, the body follows only if the service agrees, as with curl."""
        try:
            async with asyncio.timeout(120):
                return await self._exchange(path, body, ask_first)
        except (OSError, EOFError):
            return NO_ANSWER

    async def timed(self, path: str, body: bytes | None) -> tuple[int, float]:
        """The status and the milliseconds of one request, whose connection is then closed."""
        start = time.monotonic()
        outcome = await self.call(path, body), 1000 * (time.monotonic() - start)
        self.hang_up()
        return outcome

    async def call_until_admitted(self, path: str, body: bytes) -> int:
        for _ in range(120):
            if (status := await self.call(path, body, ask_first=True)) != 503:
                break
            await asyncio.sleep(1)
        return status

    async def trickle(self, declared: int, burst: int, seconds: float) -> int:
        """Send `burst` bytes, then 1 kB a second. Begin again if refused, and count how often."""
        begun = 0
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while True:
                    reader, writer = await asyncio.open_connection("127.0.0.1", self.port)
                    refusal = asyncio.create_task(reader.read(1))
                    begun += 1
                    try:
                        writer.write(_head("POST /v1/analyze", declared) + bytes(burst))
                        while not refusal.done():
                            writer.write(bytes(1000))
                            await asyncio.sleep(1)
                    finally:
                        refusal.cancel()
                        writer.transport.abort()
        return begun

    async def drive(self, clients: int, posts: Iterator[Post]) -> Counter[int]:
        """The statuses of `posts`, each sent as soon as one of the clients is free."""
        statuses: Counter[int] = Counter()

        async def client() -> None:
            for post in posts:
                status = await self.call(*post)
                statuses[status] += 1

        await asyncio.gather(*(client() for _ in range(clients)))
        self.hang_up()
        return statuses

    async def flood(self, upload: Post, rate: float, seconds: float) -> tuple[Counter[int], int]:
        """Post at a steady rate, however slowly answers come. Also counts those that asked first.

        Up to 200 at once push their whole body, refused or not. More than that means the machine
        cannot copy bytes any faster, so further ones ask first, which keeps up the rate.
        """
        pushers, start = asyncio.Semaphore(200), time.monotonic()
        asked = 0

        async def post() -> int:
            nonlocal asked
            if pushers.locked():
                asked += 1
                return await self.call(*upload, ask_first=True)
            async with pushers:
                return await self.call(*upload)

        posts: list[asyncio.Task[int]] = []
        while (elapsed := time.monotonic() - start) < seconds:
            posts += (asyncio.create_task(post()) for _ in range(int(elapsed * rate) - len(posts)))
            await asyncio.sleep(0.002)
        statuses = Counter(await asyncio.gather(*posts))
        self.hang_up()
        return statuses, asked

    def hang_up(self) -> None:
        while self._idle:
            self._idle.pop()[1].close()

    async def _exchange(self, path: str, body: bytes | None, ask_first: bool) -> int:
        if self._idle and not ask_first:
            reader, writer = self._idle.pop()
        else:
            reader, writer = await asyncio.open_connection("127.0.0.1", self.port)
        fields = ["Expect: 100-continue"] * ask_first
        if body and path.endswith("/batch"):
            body = b"".join((_PART, body, b"\r\n--edge-of-the-form--\r\n"))
            fields.append("Content-Type: multipart/form-data; boundary=edge-of-the-form")
        writer.write(
            _head(f"{'GET' if body is None else 'POST'} {path}", len(body or b""), *fields)
        )
        head = await reader.readuntil(_HEAD_END) if ask_first else b""
        if not head or head.startswith(b"HTTP/1.1 100"):
            writer.write(body or b"")
            await writer.drain()
            head = await reader.readuntil(_HEAD_END)
        await reader.readexactly(int(re.findall(rb"content-length: (\d+)", head)[0]))
        if ask_first:
            writer.close()
        else:
            self._idle.append((reader, writer))
        return int(head[9:12])


def _head(request: str, length: int, *fields: str) -> bytes:
    lines = [f"{request} HTTP/1.1", "Host: localhost", f"Content-Length: {length}", *fields]
    return "\r\n".join(lines).encode() + _HEAD_END
