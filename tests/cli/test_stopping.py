import json
import multiprocessing
import os
import signal
import subprocess
import sys
import time
from contextlib import closing

import psutil
import pytest

from upright.cli import pool

COUNT = 80


def square(number):
    if number % 7 == 3:
        os.kill(os.getpid(), signal.SIGKILL)
    time.sleep(0.05 if number == 0 else 0)
    return number**2


@pytest.mark.parametrize("size", [1, 3])
def test_a_dead_worker_costs_only_its_job(size):
    with closing(pool.Pool(square, lambda _, code: code, size)) as workers:
        assert list(workers.map(range(40))) == [-9 if n % 7 == 3 else n**2 for n in range(40)]
        answers = workers.map(range(600), lambda n: None if n in (0, 300) else -n)
        assert list(answers) == [n**2 if n in (0, 300) else -n for n in range(600)]


def test_spawned_workers_give_the_same_answers(cli, put, monkeypatch):
    put("a.jpg")
    put("b.jpg", 90)
    forked = cli("analyze", ".", "--json")
    monkeypatch.setattr(pool, "_FORK", False)
    monkeypatch.setattr(pool, "_CONTEXT", multiprocessing.get_context("spawn"))
    assert cli("analyze", ".", "--json", "--jobs", 1) == forked


@pytest.fixture
def fixing(cli, put, tmp_path):
    """`upright fix --in-place` on many photos, once it has told of the first."""
    for number in range(COUNT):
        put(f"{number}.jpg")
    command = [sys.executable, "-m", "upright", "fix", tmp_path, "--in-place", "--json", "-j", "2"]
    command += ["--rotate-clockwise", "180"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, bufsize=0, start_new_session=True, **pipes) as process:
        process.first = process.stdout.readline()
        yield process
        process.kill()


def changed(folder, original):
    return {str(path) for path in folder.glob("*.jpg") if path.read_bytes() != original}


def test_ctrl_c_tells_all_that_was_done(fixing, tmp_path, jpegs):
    os.killpg(fixing.pid, signal.SIGINT)
    out, err = fixing.communicate(timeout=30)
    told = {json.loads(line)["path"] for line in (fixing.first + out).splitlines()}
    assert fixing.returncode == 130
    assert err.decode().startswith(f"Stopped after {len(told)} of {COUNT} photos")
    assert told == changed(tmp_path, jpegs[180])


def test_a_closed_pipe_ends_quietly(fixing, tmp_path):
    fixing.stdout.close()
    assert (fixing.stderr.read(), fixing.wait(30)) == (b"", 141)
    assert not list(tmp_path.rglob("*.part"))


def test_a_killed_worker_does_not_stop_the_run(fixing):
    psutil.Process(fixing.pid).children()[0].kill()
    rows = [json.loads(line) for line in fixing.communicate(timeout=120)[0].splitlines()]
    assert len(rows) == COUNT - 1
    assert [row["error"]["code"] for row in rows if "error" in row] == ["worker_died"]


def test_workers_end_with_a_killed_parent_and_all_can_be_undone(fixing, cli, tmp_path, jpegs):
    fixing.kill()
    fixing.communicate(timeout=30)  # The pipes close when the last worker has gone.
    assert 0 < len(changed(tmp_path, jpegs[180])) < COUNT
    assert cli("undo", ".").status == 0
    assert not changed(tmp_path, jpegs[180])
