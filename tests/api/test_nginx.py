"""The shipped nginx configuration, in front of two real replicas."""

import os
import shutil
import socket
import subprocess
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx
import pytest

from tests.api.harness import answer_on, begin_post, eventually, metric, problem
from tests.support import encode, free_port, running_server

NGINX = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")
CONFIGURATION = Path(__file__).parents[2] / "service/deploy/nginx.conf"
pytestmark = pytest.mark.skipif(not NGINX, reason="needs nginx")


@contextmanager
def proxy(*replica_urls):
    """Only the addresses, the paths and the wait for headers differ from what is shipped."""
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
        }.items():
            assert shipped in text
            text = text.replace(shipped, here)
        (folder / "nginx.conf").write_text(text)
        servers = (f"server {url.removeprefix('http://')};" for url in replica_urls)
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


def test_killing_a_replica_under_load_loses_no_request(server, portrait):
    scan = encode(portrait, "BMP")  # Larger than nginx's own buffer.
    statuses, stop = [], threading.Event()
    with ExitStack() as stack:
        doomed = stack.enter_context(running_server())
        direct = stack.enter_context(httpx.Client(base_url=doomed.url))
        client = stack.enter_context(proxy(server, doomed.url))
        pool = stack.enter_context(ThreadPoolExecutor(6))
        stack.callback(stop.set)

        def send():
            while not stop.is_set():
                statuses.append(client.post("/v1/analyze", content=scan).status_code)

        senders = [pool.submit(send) for _ in range(6)]
        eventually(lambda: metric(direct, "verdicts_total") >= 5)
        eventually(lambda: metric(direct, "requests_in_flight") > 0)
        doomed.process.kill()
        before = len(statuses)
        eventually(lambda: len(statuses) > before + 30)
    assert [sender.exception() for sender in senders] == [None] * 6
    assert set(statuses) == {200}


def test_slow_headers_are_cut_off_and_answers_pass_through(server, photo):
    with proxy(server) as client:
        with socket.create_connection(("127.0.0.1", client.base_url.port), timeout=8) as slow:
            slow.sendall(b"POST /v1/analyze HTTP/1.1\r\nHost: te")
            assert slow.recv(100) == b""
        response = client.post(
            "/v1/fix?rotate_clockwise=90", content=photo, headers={"x-request-id": "job-7"}
        )
        assert response.headers["x-request-id"] == "job-7"
        assert response.headers["upright-rotate-clockwise"] == "90"
        assert problem(client.post("/v1/analyze")) == (400, "empty_photo")


def test_nginx_s_own_refusals_are_problems(photo):
    with socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))
        with proxy(f"http://127.0.0.1:{dead.getsockname()[1]}") as client:
            response = client.post("/v1/analyze", content=photo)
            assert problem(response) == (503, "busy")
            assert response.headers["retry-after"] == "1"
            with begin_post(client, 10**10) as connection:
                assert problem(answer_on(connection)) == (413, "too_many_bytes")
