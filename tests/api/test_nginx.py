"""The shipped nginx configuration, in front of two real replicas."""

import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest

import upright
from tests.api.harness import (
    NGINX,
    ORIGIN,
    answer_on,
    begin_post,
    eventually,
    metric,
    problem,
    proxy,
)
from tests.support import encode, running_server

pytestmark = pytest.mark.skipif(not NGINX, reason="needs nginx")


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


def test_answers_for_many_pages_pass_through(server, analyzer, portrait):
    first, *others = [portrait.resize((48, 48))] * 30
    tiff = encode(first, "TIFF", save_all=True, append_images=others)
    options = {"rotate_clockwise": (90, 0, 180) * 10, "effort": "fast"}
    with proxy(server) as client, upright.Client(str(client.base_url)) as remote:
        fixed = remote.fix(tiff, **options)
    assert fixed == analyzer.fix(tiff, **options)
    assert len(fixed.result.model_dump_json()) > 8192  # More than nginx allows for headers.


def test_nginx_s_own_refusals_are_problems(photo):
    with socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))
        with proxy(f"http://127.0.0.1:{dead.getsockname()[1]}") as client:
            response = client.post("/v1/analyze", content=photo)
            assert problem(response) == (503, "busy")
            assert response.headers["retry-after"] == "1"
            with begin_post(client, 10**10) as connection:
                too_large = answer_on(connection)
            assert problem(too_large) == (413, "too_many_bytes")
            for refusal in (response, too_large):
                assert refusal.headers["access-control-allow-origin"] == "*"
                assert "Retry-After" in refusal.headers["access-control-expose-headers"]


def test_request_that_times_out_is_not_repeated_and_both_replicas_stay_in_service():
    slow_requests, finished = [], threading.Event()

    class Replica(BaseHTTPRequestHandler):
        def do_GET(self):
            if self.path == "/slow":
                slow_requests.append(self.server.server_port)
                finished.wait(30)
                return
            self.send_response(200)
            self.send_header("Replica", self.server.server_port)
            self.end_headers()

    with ExitStack() as stack:
        ports = set()
        for _ in range(2):
            replica = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Replica))
            threading.Thread(target=replica.serve_forever, args=(0.01,)).start()
            stack.callback(replica.shutdown)
            ports.add(replica.server_port)
        stack.callback(finished.set)
        urls = [f"http://127.0.0.1:{port}" for port in ports]
        client = stack.enter_context(proxy(*urls, read_timeout=1))
        assert problem(client.get("/slow")) == (504, "timed_out")
        assert len(slow_requests) == 1
        assert {int(client.get("/").headers["replica"]) for _ in range(6)} == ports


def test_key_is_checked_before_an_upload_is_buffered(guarded, photo):
    asking = {"origin": ORIGIN, "access-control-request-method": "POST"}
    with proxy(str(guarded.base_url)) as client:
        for method, path in (("POST", "/v1/fix"), ("POST", "/"), ("OPTIONS", "/v1/fix")):
            with begin_post(client, 10**8, b"x", path, method, asking) as unsent:
                refusal = answer_on(unsent)
            assert problem(refusal) == (401, "unauthorized")
            assert refusal.headers["access-control-allow-origin"] == ORIGIN
            assert refusal.headers["www-authenticate"] == "Bearer"
        assert client.options("/v1/fix", headers=asking).status_code == 200
        assert client.get("/").status_code == 200
        assert problem(client.get("/v1/model")) == (401, "unauthorized")
        for body in (photo, iter([photo, bytes(2_000_000)])):
            response = client.post("/v1/analyze", content=body, headers={"x-api-key": "sesame"})
            assert response.json()["verdict"] == "upside_down"
