"""Ways to watch the service and to hold it still."""

import json
import socket
import threading
import time
from contextlib import contextmanager
from http.client import HTTPResponse

import httpx
import uvicorn
from prometheus_client.parser import text_string_to_metric_families

from tests.support import free_port
from upright.api.app import create_app
from upright.api.protocol import PacedProtocol
from upright.api.settings import Settings


class HeldAnalyzer:
    """The real analyzer, behind a barrier that the test opens."""

    def __init__(self, analyzer):
        self._analyzer = analyzer
        self.card, self.memory_needed = analyzer.card, analyzer.memory_needed
        self.released = threading.Event()
        self.calls = []

    def analyze_timed(self, photo, options):
        self.calls.append(options)
        assert self.released.wait(30)
        return self._analyzer.analyze_timed(photo, options)


@contextmanager
def serving(analyzer, **settings):
    """A client of real uvicorn on a thread of this process, which starts in no time."""
    port = free_port()
    app = create_app(Settings(**settings), analyzer)
    server = uvicorn.Server(uvicorn.Config(app, port=port, http=PacedProtocol, log_config=None))
    thread = threading.Thread(target=server.run, daemon=True)
    thread.start()
    try:
        eventually(lambda: server.started)
        with httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=30) as client:
            yield client
    finally:
        server.should_exit = True
        thread.join(30)


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)


def metric(client, name, **labels):
    """The sum of the samples of `upright_<name>` that have these labels."""
    return sum(
        sample.value
        for family in text_string_to_metric_families(client.get("/metrics").text)
        for sample in family.samples
        if sample.name == f"upright_{name}" and labels.items() <= sample.labels.items()
    )


def begin_post(client, length, body=b"", path="/v1/analyze"):
    """A socket on which a request has promised `length` bytes and sent `body`."""
    connection = socket.create_connection(("127.0.0.1", client.base_url.port), timeout=30)
    head = f"POST {path} HTTP/1.1\r\nHost: test\r\nContent-Length: {length}\r\n\r\n"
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
