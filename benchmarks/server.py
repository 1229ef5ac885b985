"""Starts a real server on loopback, for the benchmarks and the tests."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from typing import Any

UPRIGHT = (sys.executable, "-m", "upright", "serve")
UVICORN = (sys.executable, "-m", "uvicorn")
_START_SECONDS = 180
"""A first start compiles the kernels."""


@dataclass(frozen=True)
class Server:
    port: int
    process: "subprocess.Popen[bytes]"

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


@contextmanager
def running_server(
    *arguments: object,
    env: Mapping[str, object] | None = None,
    program: Sequence[object] = UPRIGHT,
    port: int | None = None,
    **popen_options: Any,
) -> Iterator[Server]:
    """`program` in a process of its own, once it answers. `env` adds to the environment."""
    port = port or free_port()
    command = [*program, "--host", "127.0.0.1", "--port", port, *arguments]
    environment = os.environ | {name: str(value) for name, value in (env or {}).items()}
    with subprocess.Popen(list(map(str, command)), env=environment, **popen_options) as process:
        try:
            deadline = time.monotonic() + _START_SECONDS
            while not _answers(port):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"{command} did not start. Run it alone to see why.")
                time.sleep(0.05)
            yield Server(port, process)
        finally:
            process.terminate()


def _answers(port: int) -> bool:
    with closing(HTTPConnection("127.0.0.1", port, timeout=_START_SECONDS)) as connection:
        try:
            connection.request("GET", "/readyz")
            connection.getresponse().read()
        except OSError:
            return False
    return True
