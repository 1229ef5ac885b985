import gc
import select
import time
import tracemalloc
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from tests.api.harness import answer_on, begin_post, eventually, metric, problem, serving
from tests.support import encode


def test_each_size_limit(analyzer, portrait):
    small, large = encode(portrait.resize((64, 64))), bytes(100_000)
    limits = {"max_bytes": 50_000, "max_batch_bytes": 150_000, "max_batch_files": 2}
    with serving(analyzer, max_pixels=100_000, **limits) as client:

        def batch(*files):
            return client.post("/v1/analyze/batch", files=[("files", file) for file in files])

        for request in ({"content": large}, {"content": iter([large])}, {"files": {"file": large}}):
            assert problem(client.post("/v1/analyze", **request)) == (413, "too_many_bytes")
        with begin_post(client, 10**12) as unsent:
            assert problem(answer_on(unsent)) == (413, "too_many_bytes")
        wide = encode(portrait, quality=20)
        assert problem(client.post("/v1/analyze", content=wide)) == (413, "too_many_pixels")
        assert problem(batch(small, small, small)) == (413, "too_many_files")
        assert problem(batch(large, large)) == (413, "too_many_bytes")
        first, second = batch(large, small).json()
        assert (first["error"]["code"], "result" in second) == ("too_many_bytes", True)


def test_client_that_closes_after_one_request_still_reads_its_refusal(analyzer):
    with serving(analyzer, max_bytes=1000) as client, pytest.raises(urllib.error.HTTPError) as sent:
        urllib.request.urlopen(str(client.base_url.join("/v1/analyze")), bytes(30_000_000))
    assert sent.value.status == 413


@pytest.mark.parametrize(
    ("limit", "drip"), [({"stall_timeout": 0.2}, b""), ({"upload_timeout": 0.3}, b"x")]
)
def test_stalled_or_dripping_upload_is_timed_out(analyzer, limit, drip):
    with serving(analyzer, **limit) as client, begin_post(client, 10**6, b"x") as connection:
        started = time.monotonic()
        while not select.select([connection], [], [], 0.07)[0]:
            connection.send(drip)
        assert problem(answer_on(connection)) == (408, "stalled_upload")
        assert time.monotonic() - started < 5
        assert metric(client, "requests_in_flight") == 0


def test_overload_is_refused_before_the_body_while_health_answers(held, photo):
    with serving(held, threads=1, max_requests=3) as client, ExitStack() as stack:
        admitted = [stack.enter_context(begin_post(client, len(photo), photo)) for _ in range(3)]
        eventually(lambda: held.calls and metric(client, "queue_depth") == 2)
        refusal = answer_on(stack.enter_context(begin_post(client, len(photo))))
        assert problem(refusal) == (503, "busy")
        assert refusal.headers["retry-after"] == "1"
        assert client.get("/healthz").status_code == 200
        held.released.set()
        assert [answer_on(connection).status_code for connection in admitted] == [200] * 3
        assert client.post("/v1/analyze", content=photo).status_code == 200
        assert metric(client, "refusals_total", code="busy") == 1


def test_uploads_are_admitted_by_memory(analyzer, photo):
    with serving(analyzer, upload_memory=1_000_000) as client, ExitStack() as stack:
        stack.enter_context(begin_post(client, 9_000_000))
        eventually(lambda: metric(client, "upload_bytes") == 9_000_000)
        assert problem(client.post("/v1/analyze", content=bytes(600_000))) == (503, "busy")
        assert client.post("/v1/analyze", content=photo).status_code == 200
        for _ in range(2):
            stack.enter_context(begin_post(client, 499_000))
        eventually(lambda: metric(client, "requests_in_flight") == 3)
        assert problem(client.post("/v1/analyze", content=photo)) == (503, "busy")
        assert problem(client.post("/v1/analyze", content=iter([photo]))) == (503, "busy")
        stack.close()
        eventually(lambda: metric(client, "upload_bytes") == 0)


@pytest.mark.parametrize(("memory", "at_once"), [("1MB", 1), ("1GB", 2)])
def test_decodes_run_together_only_if_memory_allows(held, photo, memory, at_once):
    with serving(held, threads=2, decode_memory=memory) as client, ExitStack() as stack:
        both = [stack.enter_context(begin_post(client, len(photo), photo)) for _ in range(2)]
        eventually(lambda: metric(client, "stage_seconds_count", stage="queue") == 2)
        eventually(lambda: len(held.calls) >= at_once)
        time.sleep(0.1)
        assert len(held.calls) == at_once
        held.released.set()
        assert [answer_on(connection).status_code for connection in both] == [200, 200]


def test_work_for_a_client_that_has_gone_is_dropped(held, photo):
    with serving(held, threads=1) as client, begin_post(client, len(photo), photo) as first:
        eventually(lambda: held.calls)
        with begin_post(client, len(photo), photo):
            eventually(lambda: metric(client, "queue_depth") == 1)
        assert metric(client, "requests_in_flight") == 2
        held.released.set()
        assert answer_on(first).status_code == 200
        eventually(lambda: metric(client, "refusals_total", code="client_gone") == 1)
        assert len(held.calls) == 1


def test_client_that_never_reads_its_download_loses_its_place(analyzer, portrait):
    large = encode(portrait.resize((2500, 2500)), "BMP")
    with (
        serving(analyzer, stall_timeout=1) as client,
        begin_post(client, len(large), large, "/v1/fix?rotate_clockwise=0") as connection,
    ):
        eventually(lambda: metric(client, "requests_total", route="/v1/fix"))
        assert metric(client, "upload_bytes") == 0
        assert 0 < len(connection.makefile("rb").read()) < len(large)


@pytest.mark.parametrize(("route", "field"), [("", "file"), ("/batch", "files")])
def test_refused_uploads_are_freed_without_a_garbage_collection(analyzer, route, field):
    form = (
        b'--b\r\nContent-Disposition: form-data; name="%s"; filename="a"\r\n\r\n' % field.encode()
    )
    form += bytes(2_000_000) + b"\r\n--b--\r\n"
    headers = {"content-type": "multipart/form-data; boundary=b"}
    with serving(analyzer) as client, ExitStack() as stack:
        gc.disable()
        stack.callback(gc.enable)
        tracemalloc.start()
        stack.callback(tracemalloc.stop)
        for _ in range(10):
            response = client.post(f"/v1/analyze{route}", content=form, headers=headers)
            assert "unsupported_format" in response.text
        assert tracemalloc.get_traced_memory()[0] < 8_000_000


def test_unforeseen_error_is_a_problem_that_reveals_nothing(held, photo, caplog):
    held.analyze_timed = lambda *_: {}["private"]
    with serving(held) as client:
        response = client.post("/v1/analyze", content=photo)
    assert problem(response) == (500, "internal_error")
    assert "private" not in response.text
    assert [r.fields["type"] for r in caplog.records if r.msg == "fault"] == ["KeyError"]


def test_many_large_bodies_all_get_their_turn(analyzer, portrait):
    large = encode(portrait.resize((1000, 1000)), "BMP")
    with serving(analyzer, max_requests=2) as client, ThreadPoolExecutor(12) as senders:
        answers = senders.map(lambda _: client.post("/v1/preview", content=large), range(36))
        assert {answer.status_code for answer in answers} == {200, 503}
