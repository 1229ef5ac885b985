import copy
import os
import resource
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.cli.conftest import set_tag
from tests.page.using import noise
from upright.analysis import analyzer as analyzers
from upright.analysis.analyzer import Analyzer
from upright.library import judge, original
from upright.library.cache import Cache, default_path


@pytest.fixture
def calls(tmp_path_factory, monkeypatch):
    """Gives the files that were read and the count of those examined since it was last called."""
    log = tmp_path_factory.mktemp("log") / "calls"  # A file, since workers are forked.

    def logged(call, describe):
        def wrapper(*arguments, **keywords):
            with log.open("a") as file:
                file.write(f"{describe(*arguments)}\n")
            return call(*arguments, **keywords)

        return wrapper

    monkeypatch.setattr(original, "read_bytes", logged(original.read_bytes, lambda path, _: path))
    monkeypatch.setattr(Analyzer, "warm_up", lambda *_: None)
    monkeypatch.setattr(Analyzer, "examine", logged(Analyzer.examine, lambda *_: "*"))

    def since():
        lines = log.read_text().splitlines() if log.exists() else []
        log.unlink(missing_ok=True)
        return sorted(set(lines) - {"*"}), lines.count("*")

    return since


def test_a_second_run_reads_no_unchanged_file_and_none_that_the_first_corrected(cli, put, calls):
    for degrees in (0, 90):
        put(f"box/{degrees}.jpg", degrees)
    put("box/doubt.jpg", noise())
    first = cli("fix", "box", "--in-place", "--json", confidence=0.9).rows
    assert calls()[1] == 3
    second = cli("fix", "box", "--in-place", "--json", confidence=0.9).rows
    assert calls() == ([], 0)
    assert (second[0], second[2]) == (first[0], first[2])
    assert second[1]["probabilities"]["0"] == pytest.approx(first[1]["probabilities"]["90"])
    afresh = cli("fix", "box", "-n", "--json", "--no-cache", confidence=0.9).rows
    assert (second[1]["image"], calls()[1]) == (afresh[1]["image"], 3)


def test_a_repeated_copy_reads_no_unchanged_file(cli, put, calls):
    for name in "ab":
        os.utime(put(f"box/{name}.jpg", 0), (1e9, 1e9))
    first = cli("fix", "box", "-o", "out", "--json")
    calls()
    assert (cli("fix", "box", "-o", "out", "--json"), calls()) == (first, ([], 0))


@pytest.mark.parametrize("change", ["file", "option", "limit", "release", "code", "model"])
def test_what_the_verdict_depends_on_is_part_of_the_key(cli, put, calls, monkeypatch, change):
    photo = put("a.jpg", 0)
    set_tag(photo, 1)
    status = photo.stat()
    cli("fix", "a.jpg", "-n")
    if change == "file":  # As `exiftool -P` does it: the size and the time stay.
        photo.write_bytes(photo.read_bytes().replace(b"\0\0\0\1\0\1\0\0", b"\0\0\0\1\0\3\0\0", 1))
        os.utime(photo, ns=(status.st_atime_ns, status.st_mtime_ns))
    elif change == "release":
        monkeypatch.setattr(judge, "version", lambda _: "99")
    elif change == "code":  # As between two commits that have one version number.
        monkeypatch.setattr(judge, "_PACKAGE", put("code/evidence.py", b"changed").parent)
    elif change == "model":
        retrained = copy.copy(analyzers.load_model(analyzers.SHIPPED))
        vars(retrained)["id"] = "retrained"
        monkeypatch.setattr(analyzers, "load_model", lambda _: retrained)
    flags = {"option": ["--turns", 2], "limit": ["--max-pages", 3]}.get(change, [])
    (row,) = cli("fix", "a.jpg", "-n", "--json", *flags).rows
    assert (row["applied"], calls()[1]) == (180 if change == "file" else 0, 2)


def test_the_cache_holds_no_names_and_no_cache_makes_none(cli, put):
    put("holiday/grandma.jpg")
    cli("fix", "holiday", "-n", "--no-cache")
    cli("analyze", "holiday")
    assert not default_path().exists()
    cli("fix", "holiday", "-n")
    stored = b"".join(path.read_bytes() for path in default_path().parent.iterdir())
    assert default_path().is_relative_to(os.environ["XDG_CACHE_HOME"])
    assert (b"regions" in stored, b"holiday" in stored, b"grandma" in stored) == (
        True,
        False,
        False,
    )


@pytest.mark.parametrize("fault", ["garbage", "cut short", "altered", "a file as its folder"])
def test_a_broken_cache_costs_only_time(cli, put, calls, fault):
    put("a.jpg")
    sound, path = cli("fix", ".", "-n", "--json"), default_path()
    data = path.read_bytes()
    if fault == "a file as its folder":
        path.parent.rename(path.parent.with_name("elsewhere"))
        path.parent.touch()
    else:
        altered = data.replace(b'"width":360', b'"width":860')
        path.write_bytes({"garbage": b"?" * 9000, "cut short": data[:5000]}.get(fault, altered))
    assert [cli("fix", ".", "-n", "--json") for _ in range(2)] == [sound, sound]
    assert calls()[1] == (3 if path.parent.is_file() else 2)


def test_a_full_or_locked_cache_keeps_what_it_has(tmp_path, monkeypatch):
    monkeypatch.setattr("upright.library.cache._BUSY_TIMEOUT_SECONDS", 0.01)
    path = Path(tmp_path, "cache.sqlite")
    with closing(Cache(path)) as one, closing(Cache(path)) as other:
        one.put(b"a", b"1", b"kept")
        limit = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, limit[1]))
        try:
            one.put(b"b", b"1", bytes(100_000))
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limit)
        with closing(sqlite3.connect(path)) as writer:
            writer.execute("BEGIN IMMEDIATE")
            one.put(b"c", b"1", b"late")
        assert [other.get(key, b"1") for key in (b"a", b"b", b"c")] == [b"kept", None, None]
        assert other.get(b"a", b"2") is None
