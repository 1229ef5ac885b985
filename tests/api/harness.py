"""Ways to watch the service and to hold it still."""

import asyncio
import email
import json
import os
import shutil
import socket
import subprocess
import tempfile
import threading
import time
from contextlib import asynccontextmanager, contextmanager
from http.client import HTTPResponse
from pathlib import Path

import httpx
from fastapi import FastAPI
from prometheus_client.parser import text_string_to_metric_families

import upright
from tests.support import free_port
from upright.api.app import create_app
from upright.api.settings import Settings

NGINX = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")
CONFIGURATION = Path(__file__).parents[2] / "service/deploy/nginx.conf"
FORM = "multipart/form-data"
ORIGIN = "https://album.example"


class HeldAnalyzer:
    """The real analyzer. Photos at least `least_width` wide wait until the test releases them."""

    def __init__(self, analyzer):
        self._analyzer = analyzer
        self.card, self.memory_needed = analyzer.card, analyzer.memory_needed
        self.released = threading.Event()
        self.calls = []
        self.least_width = 0

    def analyze_timed(self, photo, options):
        if photo.width >= self.least_width:
            self.calls.append(photo.width)
            assert self.released.wait(30)
        return self._analyzer.analyze_timed(photo, options)


def mounted():
    """A factory for uvicorn: the service under /photos/ in another app."""
    app = FastAPI()
    app.mount("/photos", create_app(Settings(), upright.Analyzer()))
    return app


@contextmanager
def proxy(*replica_urls, read_timeout=120):
    """Only the addresses, the paths and the timeouts differ from what is shipped."""
    port = free_port()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)  # Started as root, nginx works as another user.
        text = CONFIGURATION.read_text()
        for shipped, here in {
            "listen 8080": f"listen 127.0.0.1:{port}",
            "/dev/shm/": f"{folder}/",
            "/dev/stdout": f"{folder}/access.log",
            "client_header_timeout 10s": "client_header_timeout 1s",
            "proxy_read_timeout 120s": f"proxy_read_timeout {read_timeout * 1000:.0f}ms",
            "upstream_timeout 60s": f"upstream_timeout {read_timeout * 500:.0f}ms",
        }.items():
            assert shipped in text
            text = text.replace(shipped, here)
        (folder / "nginx.conf").write_text(text)
        line = CONFIGURATION.with_name("replicas.conf").read_text().splitlines()[-1]
        line = line.replace(" resolve", "")
        servers = (
            line.replace("upright:8000", httpx.URL(url).netloc.decode()) for url in replica_urls
        )
        (folder / "replicas.conf").write_text("\n".join(servers))
        options = ["-e", "stderr", "-c", folder / "nginx.conf", "-g", "daemon off;"]
        process = subprocess.Popen([NGINX, *options])
        try:
            eventually(lambda: process.poll() is not None or any(folder.glob("*.pid")))
            with httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=30) as client:
                yield client
        finally:
            process.terminate()
            process.wait(30)


class Post:
    """A request made straight to the app, whose client sends, reads and leaves when told to."""

    def __init__(self, app, length, body, path, reads):
        self._incoming, self._sent, self._reads = asyncio.Queue(), [], reads
        self._left = length
        route, _, query = path.partition("?")
        scope = {"type": "http", "method": "POST", "path": route, "query_string": query.encode()}
        scope["headers"] = [(b"content-length", b"%d" % length)]
        self.task = asyncio.create_task(app(scope, self._incoming.get, self._take))
        if body:
            self.send(body)

    def send(self, body):
        self._left -= len(body)
        self._incoming.put_nowait({"type": "http.request", "body": body, "more_body": self._left})

    def leave(self):
        self._incoming.put_nowait({"type": "http.disconnect"})

    @property
    def answered(self):
        return len(self._sent) > 1

    async def response(self):
        await until(lambda: self.answered)
        start, *pieces = self._sent
        content = b"".join(piece.get("body", b"") for piece in pieces)
        return httpx.Response(start["status"], headers=start["headers"], content=content)

    async def _take(self, message):
        self._sent.append(message)
        if self.answered and not self._reads:
            await asyncio.Event().wait()


class Direct(httpx.AsyncClient):
    """Calls an app with no server in between."""

    def __init__(self, app):
        super().__init__(transport=httpx.ASGITransport(app), base_url="http://test")
        self.app, self.posts = app, []

    def begin(self, length, body=b"", path="/v1/analyze", reads=True):
        self.posts.append(Post(self.app, length, body, path, reads))
        return self.posts[-1]

    async def metric(self, name, **labels):
        return _total((await self.get("/metrics")).text, name, labels)

    async def reaches(self, name, value, **labels):
        async with asyncio.timeout(30):
            while await self.metric(name, **labels) != value:
                await asyncio.sleep(0.005)


@asynccontextmanager
async def direct(analyzer, **settings):
    client = Direct(create_app(Settings(**settings), analyzer))
    try:
        yield client
    finally:
        for post in client.posts:
            post.task.cancel()


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.005)


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)


def metric(client, name, **labels):
    """The sum of the samples of `upright_<name>` that have these labels."""
    return _total(client.get("/metrics").text, name, labels)


def _total(exposition, name, labels):
    return sum(
        sample.value
        for family in text_string_to_metric_families(exposition)
        for sample in family.samples
        if sample.name == f"upright_{name}" and labels.items() <= sample.labels.items()
    )


def begin_post(client, length, body=b"", path="/v1/analyze", method="POST", headers=None):
    """A socket on which a request has promised `length` bytes and sent `body`."""
    connection = socket.create_connection(("127.0.0.1", client.base_url.port), timeout=30)
    fields = {"Host": "test", "Content-Length": length, **(headers or {})}
    lines = [f"{method} {path} HTTP/1.1", *(f"{name}: {value}" for name, value in fields.items())]
    head = "\r\n".join([*lines, "", ""])
    connection.sendall(head.encode() + body)
    return connection


def answer_on(connection):
    response = HTTPResponse(connection)
    response.begin()
    return httpx.Response(response.status, headers=response.getheaders(), content=response.read())


def problem(response):
    """The status and code of a response, which must be a whole problem."""
    assert response.headers["content-type"] == "application/problem+json"
    body = response.json()
    assert body["status"] == response.status_code
    assert body["title"] and body["detail"] and response.headers["x-request-id"]
    return response.status_code, body["code"]


def log_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def form_parts(response):
    """The parts of a response that is a form, by the standard library's parser."""
    head = f"Content-Type: {response.headers['content-type']}\r\n\r\n".encode()
    return email.message_from_bytes(head + response.content).get_payload()
