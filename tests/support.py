"""Small helpers that tests of every part share."""

import io
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import httpx


def encode(image, format="JPEG", **save_options):
    buffer = io.BytesIO()
    image.save(buffer, format, **save_options)
    return buffer.getvalue()


def turned(image, degrees):
    """The image that needs `degrees` clockwise to be right again."""
    return image.rotate(degrees, expand=True)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@dataclass
class Server:
    url: str
    process: subprocess.Popen


@contextmanager
def running_server(*cli_args, env=None, **popen_options):
    """A real `upright serve` on loopback, ready to answer."""
    port = free_port()
    command = [sys.executable, "-m", "upright", "serve", "--port", str(port), *map(str, cli_args)]
    process = subprocess.Popen(command, env={**os.environ, **(env or {})}, **popen_options)
    server = Server(f"http://127.0.0.1:{port}", process)
    try:
        _wait_until_ready(server)
        yield server
    finally:
        process.terminate()
        process.wait(60)


def _wait_until_ready(server):
    deadline = time.monotonic() + 180
    while time.monotonic() < deadline and server.process.poll() is None:
        with suppress(httpx.TransportError):
            if httpx.get(f"{server.url}/readyz").status_code == 200:
                return
        time.sleep(0.1)
    raise RuntimeError("the server did not become ready")
