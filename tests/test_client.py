import asyncio
import io
import json
import pickle
import re
import shutil
import ssl
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import httpx
import numpy as np
import pytest
from fastapi.testclient import TestClient
from PIL import Image

import upright
from tests.support import encode, free_port, turned
from tests.text.papers import leaning, page
from upright import errors


@pytest.fixture(scope="module")
def client(server):
    with upright.Client(server) as client:
        yield client


@pytest.fixture(scope="module")
def jpeg(portrait):
    return encode(turned(portrait.resize((256, 256)), 90))


@contextmanager
def scripted(*replies, tls=None):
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
        if tls:
            listener.socket = tls.wrap_socket(listener.socket, server_side=True)
        threading.Thread(target=listener.serve_forever, args=(0.01,)).start()
        try:
            yield f"{'https' if tls else 'http'}://127.0.0.1:{listener.server_port}", requests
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


@pytest.fixture(scope="module")
def photos(portrait, jpeg):
    """A clear photo, and doubtful ones, on which every stage runs."""
    doubtful = [portrait.crop(box) for box in ((0, 260, 250, 512), (300, 0, 512, 300))]
    return [jpeg, *(encode(turned(picture, 180)) for picture in doubtful)]


@pytest.mark.parametrize(
    "options",
    [{}, {"faces": True}, {"min_confidence": 0.6}, {"rotate_clockwise": 0}, {"mode": "pixels"}],
)
def test_python_the_client_and_http_fix_alike(server, client, analyzer, photos, options):
    for photo in photos:
        local = analyzer.fix(photo, **options)
        assert client.fix(photo, **options) == local
        response = httpx.post(f"{server}/v1/fix", params=options, content=photo)
        assert response.content == local.data
        result = upright.Result.model_validate_json(response.headers["upright-result"])
        assert result == local.result.model_copy(update={"faces": None})


@pytest.mark.parametrize("exposed", [True, False])
def test_a_camera_s_prior_travels_with_a_pil_image(client, analyzer, photos, exposed):
    exif = Image.Exif()
    exif[0x0112] = 6
    if exposed:
        exif.get_ifd(0x8769)[0x829A] = 0.01
    file = encode(Image.open(io.BytesIO(photos[1])), exif=exif)
    image, options = Image.open(io.BytesIO(file)), {"prior_upright": "auto"}
    local = analyzer.analyze(image, **options)
    assert (local != analyzer.analyze(image)) == exposed
    assert client.analyze(image, **options) == local
    assert client.analyze_batch([image], **options) == [local]
    assert client.fix(file, prior_upright=None) == analyzer.fix(file, prior_upright=None)


@pytest.mark.anyio
async def test_the_async_client_has_the_same_calls(server, analyzer, photos, tmp_path):
    (path := tmp_path / "a.jpg").write_bytes(photos[0])
    async with pickle.loads(pickle.dumps(upright.AsyncClient(server))) as client:
        expected = [analyzer.analyze(photo) for photo in photos]
        assert await asyncio.gather(*map(client.analyze, photos)) == expected
        assert await client.analyze_batch(photos, batch_size=2) == expected
        assert await client.fix(path, faces=True) == analyzer.fix(path, faces=True)
        assert await client.normalize(path) == analyzer.normalize(path)
        assert await client.card == analyzer.card
        with pytest.raises(errors.UnsupportedFormat):
            await client.analyze(b"text")
    async with upright.AsyncClient(f"127.0.0.1:{free_port()}") as client:
        with pytest.raises(errors.ServiceError, match="No answer"):
            await client.analyze(path)


@pytest.mark.anyio
async def test_the_async_client_lets_other_tasks_run_while_the_service_is_busy(analyzer, jpeg):
    busy = 503, {"Retry-After": "1"}, json.dumps({"code": "busy", "detail": "Full."})
    answer, ticks = analyzer.analyze(jpeg), 0
    with scripted(busy, (200, {}, answer.model_dump_json())) as (url, _):
        call = asyncio.create_task(upright.AsyncClient(url).analyze(jpeg))
        while not call.done():
            await asyncio.sleep(0.005)
            ticks += 1
    assert call.result() == answer
    assert ticks > 40


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"format": "webp", "max_side": 100, "quality": 50},
        {"rotate_clockwise": 0, "faces": False},
    ],
)
def test_python_the_client_and_http_normalize_alike(server, client, analyzer, jpeg, options):
    local = analyzer.normalize(jpeg, **options)
    assert client.normalize(jpeg, **options) == local
    response = httpx.post(f"{server}/v1/normalize", params=options, content=jpeg)
    assert (response.content, response.headers["content-type"]) == (local.data, local.media_type)
    stated = [
        int(response.headers[f"upright-{n}"]) for n in ("width", "height", "rotate-clockwise")
    ]
    assert stated == [local.width, local.height, local.rotate_clockwise]


def test_a_picture_in_memory_is_normalized_with_its_alpha(client, analyzer, portrait):
    picture = portrait.resize((256, 256))
    picture.putalpha(230)
    made = client.normalize(picture, format="png")
    assert made == analyzer.normalize(picture, format="png")
    assert Image.open(io.BytesIO(made.data)).getchannel("A").getextrema() == (230, 230)


def test_the_guide_s_fastapi_app_works(server, analyzer, jpeg, monkeypatch, tmp_path):
    manual = (Path(__file__).parents[1] / "docs/guides/uploads.md").read_text()
    _, app_code, cropping = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    monkeypatch.setenv("PHOTO_SERVICE_URL", server)
    monkeypatch.setenv("PHOTO_FOLDER", str(tmp_path))
    made = analyzer.normalize(jpeg, format="webp")
    exec(app_code + cropping, recipe := {"made": made})
    assert re.search(r"position: 4\d% 2\d%", recipe["style"])
    with TestClient(recipe["app"]) as app:
        answer = app.post("/photos", files={"file": jpeg}).json()
        assert (tmp_path / answer["name"]).read_bytes() == made.data
        assert answer["faces"] == [made.faces[0].box.model_dump()]
        refusal = app.post("/photos", files={"file": b"text"})
    assert (refusal.status_code, refusal.json()["code"]) == (415, "unsupported_format")


def test_the_client_loads_no_numerical_library(server, jpeg):
    script = (
        "import sys, upright; c, data = upright.Client(sys.argv[1]), sys.stdin.buffer.read();"
        "c.fix(data); c.normalize(data);"
        "sys.exit(bool({'numba', 'numpy', 'onnxruntime', 'cv2'} & set(sys.modules)))"
    )
    subprocess.run([sys.executable, "-c", script, server], input=jpeg, check=True)


def test_what_a_correction_dropped_is_reported(server, client, analyzer, jpeg):
    motion = jpeg + b"\0\0\0\x18ftypmp42" + bytes(100)
    options = {"rotate_clockwise": 90, "mode": "pixels"}
    dropped = analyzer.fix(motion, **options).dropped
    assert client.fix(motion, **options).dropped == dropped != ()
    response = httpx.post(f"{server}/v1/fix", params=options, content=motion)
    assert json.loads(response.headers["upright-dropped"]) == list(dropped)


def test_skew_reaches_the_client(server, client, analyzer):
    scan = encode(Image.fromarray(np.asarray(leaning(page(), 3))), "PNG")
    result = client.analyze(scan, skew=True)
    assert (result, result.skew) == (analyzer.analyze(scan, skew=True), pytest.approx(3, abs=0.2))
    header = httpx.post(f"{server}/v1/fix?skew=true", content=scan).headers["upright-result"]
    assert json.loads(header)["skew"] == result.skew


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


@pytest.mark.parametrize("scheme", ["http", "socks5", "socks4"])
def test_photos_for_this_machine_skip_the_proxy(server, jpeg, monkeypatch, scheme):
    monkeypatch.setenv("all_proxy", f"{scheme}://127.0.0.1:{free_port()}")
    monkeypatch.setenv("no_proxy", "")
    assert upright.Client(server).analyze(jpeg).image.width == 256


def test_other_services_are_reached_through_a_socks_proxy(analyzer, jpeg, monkeypatch):
    answer, asked = analyzer.analyze(jpeg), []

    class SocksThenService(BaseHTTPRequestHandler):
        def handle(self):
            self.rfile.read(self.rfile.read(2)[1])
            self.wfile.write(b"\x05\x00")
            asked.append(self.rfile.read(self.rfile.read(5)[4] + 2)[:-2])
            self.wfile.write(b"\x05\x00\x00\x01" + bytes(6))
            super().handle()

        def do_POST(self):
            self.rfile.read(len(jpeg))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(answer.model_dump_json().encode())

    for name in ("http_proxy", "no_proxy"):
        monkeypatch.setenv(name, "")
    with HTTPServer(("127.0.0.1", 0), SocksThenService) as socks:
        monkeypatch.setenv("all_proxy", f"socks5://127.0.0.1:{socks.server_port}")
        threading.Thread(target=socks.handle_request, daemon=True).start()
        assert upright.Client("photos.invalid").analyze(jpeg) == answer
    assert asked == [b"photos.invalid"]
    monkeypatch.setenv("all_proxy", "socks4://user:secret@127.0.0.1:1")
    with pytest.raises(errors.BadSetting, match="ALL_PROXY") as raised:
        upright.Client("photos.invalid")
    assert "secret" not in str(raised.value)


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
def test_a_private_certificate_is_trusted_on_this_machine(analyzer, jpeg, tmp_path, monkeypatch):
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    request += " -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out certificate.pem"
    subprocess.run(["openssl", *request.split()], cwd=tmp_path, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "certificate.pem", tmp_path / "key.pem")
    answer = analyzer.analyze(jpeg)
    with scripted((200, {}, answer.model_dump_json()), tls=tls) as (url, _):
        with pytest.raises(errors.ServiceError, match="CERTIFICATE_VERIFY_FAILED"):
            upright.Client(url).analyze(jpeg)
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "certificate.pem"))
        assert upright.Client(url).analyze(jpeg) == answer
