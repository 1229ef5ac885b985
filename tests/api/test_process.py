"""`upright serve` as an operator sees it: signals, workers, logs and system calls."""

import re
import shutil
import subprocess
import sys
from contextlib import ExitStack

import httpx
import psutil
import pytest

from tests.api.harness import answer_on, begin_post, eventually, log_lines, metric, problem
from tests.support import UPRIGHT, encode, free_port, running_server


def listeners(process):
    return [c.laddr.ip for c in process.net_connections() if c.status == psutil.CONN_LISTEN]


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_sigterm_finishes_the_request_in_flight_and_the_log_tells_of_it(tmp_path, photo):
    log = tmp_path / "log"
    with (
        log.open("w") as stream,
        running_server(stderr=stream) as server,
        httpx.Client(base_url=server.url) as client,
        begin_post(client, len(photo), photo[:100]) as connection,
    ):
        process = psutil.Process(server.process.pid)
        assert listeners(process) == ["127.0.0.1"]
        eventually(lambda: metric(client, "requests_in_flight") == 1)
        process.terminate()
        eventually(lambda: not listeners(process))
        connection.sendall(photo[100:])
        response = answer_on(connection)
        assert response.json()["verdict"] == "upside_down"
        assert server.process.wait(30) == 0
    (line,) = (line for line in log_lines(log) if line["message"] == "request")
    assert line["request_id"] == response.headers["x-request-id"]
    assert (line["route"], line["status"]) == ("/v1/analyze", 200)


def test_metrics_add_up_over_workers_and_forget_a_dead_one_s_gauges(photo):
    with (
        running_server("--workers", 2) as server,
        httpx.Client(base_url=server.url, headers={"connection": "close"}, timeout=60) as client,
        ExitStack() as stack,
    ):
        children = psutil.Process(server.process.pid).children()
        workers = [child for child in children if "spawn_main" in " ".join(child.cmdline())]
        eventually(lambda: all(listeners(worker) for worker in workers))
        for count, paused in enumerate(workers, 1):  # So that the other one must answer.
            paused.suspend()
            try:
                assert client.post("/v1/analyze", content=photo).status_code == 200
                stack.enter_context(begin_post(client, 1000))
                eventually(lambda count=count: metric(client, "requests_in_flight") == count)
            finally:
                paused.resume()
        assert metric(client, "verdicts_total", verdict="upside_down") == 2
        assert metric(client, "stage_seconds_count", stage="decode") == 2
        workers[0].kill()
        eventually(lambda: not workers[0].is_running())
        eventually(lambda: metric(client, "requests_in_flight") == 1)
        assert metric(client, "requests_total", route="/v1/analyze", status="200") == 2


def test_workers_stop_when_their_supervisor_is_killed(tmp_path):
    with running_server("--workers", 2, env={"TMPDIR": tmp_path}) as server:
        children = psutil.Process(server.process.pid).children()
        server.process.kill()
        try:
            eventually(lambda: not any(map(is_alive, children)))
        finally:
            for child in filter(is_alive, children):
                child.kill()
    assert len(children) >= 2


@pytest.mark.skipif(sys.platform != "linux", reason="the allocator is tuned on Linux only")
def test_memory_is_given_back_and_work_that_cannot_fit_is_refused(portrait):
    large, huge = (encode(portrait.resize((side, side), 0)) for side in (4000, 9000))
    with (
        running_server(env={"UPRIGHT_MEMORY": "1GB"}) as server,
        httpx.Client(base_url=server.url, timeout=60) as client,
    ):
        process, fix = psutil.Process(server.process.pid), "/v1/fix?rotate_clockwise=90"
        idle = process.memory_info().rss
        refusal = client.post(f"{fix}&mode=pixels", content=huge)
        assert problem(refusal) == (413, "too_much_memory")
        assert client.post(fix, content=huge).status_code == 200
        assert client.post(f"{fix}&mode=pixels", content=large).status_code == 200
        assert process.memory_info().rss - idle < 40_000_000


@pytest.mark.parametrize("workers", ["1", "2"])
def test_bad_model_stops_the_service_with_the_reason(tmp_path, workers):
    options = ["--port", str(free_port()), "--workers", workers, "--model", tmp_path]
    command = [*UPRIGHT, *options]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert ended.returncode != 0
    assert tmp_path.name in ended.stderr
    assert "Traceback" not in ended.stderr


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
@pytest.mark.usefixtures("server")  # Fills the cache of kernels, which is written to disk.
def test_uploads_reach_no_disk_log_or_network(tmp_path, portrait):
    marker = "private-marker"
    scan = encode(portrait.resize((900, 900)), "TIFF", description=marker)
    trace, log = tmp_path / "trace", tmp_path / "log"
    calls = "trace=/^(open|openat|creat|connect|sendmsg|sendmmsg|sendto|listen)$"
    strace = ["strace", "-f", "--seccomp-bpf", "-e", calls, "-o", trace]
    env = {
        "PYTHONDONTWRITEBYTECODE": 1,
        "UPRIGHT_LOG_LEVEL": "debug",
        "FASTAPI_OTEL_AUTO_CONFIGURE": "true",
        "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{free_port()}",
    }
    with (
        log.open("w") as stream,
        running_server(
            program=[*strace, *UPRIGHT], env=env, stdout=stream, stderr=stream
        ) as server,
        httpx.Client(base_url=server.url, timeout=60) as client,
    ):
        try:
            for route, field, good in [
                ("analyze", "file", 200),
                ("analyze/batch", "files", 200),
                ("fix?rotate_clockwise=90&mode=pixels", "file", 200),
                ("normalize", "file", 200),
                ("split", "file", 200),
                ("preview", "file", 200),
                (f"{marker}?{marker}", "file", 404),
            ]:
                client.post(f"/v1/{route}", files={field: (marker, scan[:-5000])})
                response = client.post(f"/v1/{route}", files={field: (marker, scan)})
                assert response.status_code == good
        finally:
            psutil.Process(server.process.pid).children()[0].terminate()
            server.process.wait(60)

    starting, listening, running = trace.read_text().partition("listen(")
    assert listening and "O_RDONLY" in starting
    assert not re.findall(r".*(?:connect|send\w+)\(.*AF_INET.*", starting + running)
    assert not re.findall(r".*(?:O_WRONLY|O_RDWR|creat\().*", running)
    assert sum(line.get("method") == "POST" for line in log_lines(log)) == 14
    assert marker not in log.read_text()
