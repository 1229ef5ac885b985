import io
import json
import pickle
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
from PIL import Image

import upright
from tests.support import encode, free_port, turned
from upright import errors


@pytest.fixture(scope="module")
def client(server):
    with upright.Client(server) as client:
        yield client


@pytest.fixture(scope="module")
def jpeg(portrait):
    return encode(turned(portrait.resize((256, 256)), 90))


@contextmanager
def scripted(*replies):
    """A server that gives each (status, headers, body) in turn, and the requests it got."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            status, headers, body = replies[len(requests)]
            self.body = self.rfile.read(int(self.headers["Content-Length"]))
            requests.append(self)
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body.encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as listener:
        threading.Thread(target=listener.serve_forever, args=(0.01,)).start()
        try:
            yield f"http://127.0.0.1:{listener.server_port}", requests
        finally:
            listener.shutdown()


def test_every_source_gets_the_local_answer(client, analyzer, jpeg, tmp_path):
    path = tmp_path / "a.jpg"
    path.write_bytes(jpeg)
    exif = Image.Exif()
    exif[0x0112] = 6
    tagged = Image.open(io.BytesIO(encode(Image.open(path), exif=exif)))
    array = np.asarray(Image.open(path))
    for source in (jpeg, path, str(path), io.BytesIO(jpeg), tagged, array, array[..., 1]):
        assert client.analyze(source) == analyzer.analyze(source)
    options = {"faces": False, "turns": 2, "min_face_size": None}
    assert client.analyze(jpeg, **options) == analyzer.analyze(jpeg, **options)
    assert client.analyze(jpeg, min_confidence=0.6).rotate_clockwise == 90
    assert client.card == analyzer.card


@pytest.mark.parametrize(
    "options",
    [{}, {"faces": True, "min_confidence": 0.6}, {"rotate_clockwise": 0}, {"mode": "pixels"}],
)
def test_fix_equals_the_local_fix(client, analyzer, jpeg, options):
    assert client.fix(jpeg, **options) == analyzer.fix(jpeg, **options)


def test_errors_are_the_local_ones(client, jpeg):
    with pytest.raises(errors.DamagedPhoto, match="truncated"):
        client.analyze(jpeg[:2000])
    with pytest.raises(errors.UnsupportedFormat):
        client.fix(b"text")
    with pytest.raises(errors.BadOption, match="turns"):
        client.analyze(jpeg, turns=3)


def test_a_batch_keeps_its_order_across_requests(client, analyzer, jpeg, portrait):
    answers = client.analyze_batch(iter([jpeg, b"", b"text", portrait, jpeg]), batch_size=2)
    assert [type(answer) for answer in answers[1:3]] == [
        errors.EmptyPhoto,
        errors.UnsupportedFormat,
    ]
    assert [answers[0], *answers[3:]] == [analyzer.analyze(s) for s in (jpeg, portrait, jpeg)]
    assert client.analyze_batch([]) == []


def test_a_busy_service_is_asked_again_when_it_says(analyzer, jpeg):
    busy = 503, {"Retry-After": "1"}, json.dumps({"code": "busy", "detail": "Full."})
    answer = analyzer.analyze(jpeg)
    with scripted(busy, (200, {}, answer.model_dump_json()), busy) as (url, requests):
        copy = pickle.loads(pickle.dumps(upright.Client(f"{url}/prefix", api_key="sesame")))
        start = time.monotonic()
        assert copy.analyze(jpeg) == answer
        assert time.monotonic() - start >= 1
        seen = [(r.path, r.headers["Authorization"], r.body) for r in requests]
        assert seen == [("/prefix/v1/analyze", "Bearer sesame", jpeg)] * 2
        with pytest.raises(errors.Busy, match="Full"):
            upright.Client(url, patience=0).analyze(jpeg)


@pytest.mark.parametrize(
    "reply",
    [(502, {}, "<html>"), (200, {}, "<html>"), (404, {}, "[]"), (307, {"Location": "/"}, "")],
)
def test_another_programs_answer_is_named(reply, jpeg):
    with scripted(reply) as (url, _), pytest.raises(errors.ServiceError, match="not Upright's"):
        upright.Client(url).analyze(jpeg)


def test_no_service_is_named_without_the_password(jpeg):
    with pytest.raises(errors.ServiceError, match=r"No answer from http://127\.0\.0\.1:\d+"):
        upright.Client(f"http://user:secret@127.0.0.1:{free_port()}").analyze(jpeg)
    with pytest.raises(errors.BadOption, match="url"):
        upright.Client("")


def test_photos_for_this_machine_skip_the_proxy(server, jpeg, monkeypatch):
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("no_proxy", "")
    assert upright.Client(server).analyze(jpeg).image.width == 256
