"""`upright split`: what it writes, what it says, and what a repeat leaves alone."""

import json
import os
import shlex
import subprocess
import sys
from dataclasses import replace
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import skimage.data
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from tests.cli.conftest import edit_metadata, snapshot
from tests.support import encode, turned
from upright.cli import split as command
from upright.errors import FileRefused
from upright.library import output, split_record
from upright.library.decision import RunId
from upright.library.original import Original
from upright.library.record import paths_of
from upright.library.search import PhotoFile, entry_of
from upright.library.split import PrintWriter
from upright.options import SplitOptions

BED = 850, 1170
PLACES = {"cat": (60, 80), "coffee": (460, 90), "rocket": (70, 520)}
SIZE = 330, 240


@cache
def photo(name):
    picture = Image.fromarray(getattr(skimage.data, name)())
    return ImageOps.fit(picture, SIZE)


def bed(**places):
    """A white bed with the named photos at these places, by default those of `PLACES`."""
    scan = Image.new("RGB", BED, (250, 250, 250))
    for name, place in (places or PLACES).items():
        scan.paste(photo(name), place)
    return scan


@cache
def scan_file(format="JPEG"):
    return encode(bed(), format, **({"quality": 92, "dpi": (100, 100)} if format == "JPEG" else {}))


def outline(name):
    (x, y), (width, height) = PLACES[name], SIZE
    return [(x, y), (x + width, y), (x + width, y + height), (x, y + height)]


def subject(path):
    """Which of the photos a file shows, at any rotation."""

    def small(image):
        return np.asarray(image.convert("RGB").resize((16, 16), Image.Resampling.BOX), float)

    with Image.open(path) as image:
        shown = small(image)
    errors = {
        name: min(np.abs(np.rot90(shown, k) - small(photo(name))).mean() for k in range(4))
        for name in PLACES
    }
    return min(errors, key=errors.get) if min(errors.values()) < 12 else None


def subjects(folder="out"):
    return {path.name: subject(path) for path in Path(folder).iterdir() if path.is_file()}


def names(folder="out"):
    return sorted(path.name for path in Path(folder).iterdir() if path.is_file())


def settle(cli, path, degrees=180):
    """As `review` does: a rotation that is recorded as a person's choice."""
    assert cli("fix", "--in-place", "--rotate-clockwise", degrees, path).status == 0
    return Path(path).read_bytes()


@pytest.fixture
def split(cli, put):
    put("in/scan.jpg", scan_file())
    return lambda *words: cli("split", "in", "--output", "out", *words)


@pytest.fixture
def draw(analyzer):
    """Writes the prints of in/scan.jpg along a person's outlines, as `--review` does."""

    def write(*outlines):
        writer = PrintWriter(analyzer, SplitOptions(), "{}", RunId.start("split"))
        (scan,) = split_record.with_stems([entry_of("in/scan.jpg")], Path("out"))
        return writer.split_page(scan, Original.at(scan.entry), 0, outlines, checked=True)

    return write


ALL_THREE = {"scan-1.jpg": "cat", "scan-2.jpg": "coffee", "scan-3.jpg": "rocket"}


def test_prints_are_numbered_in_reading_order_and_keep_the_scans_date(split):
    os.utime("in/scan.jpg", (10**9, 10**9))
    Path("in/scan.jpg").chmod(0o440)
    before = snapshot("in")
    ran = split()
    assert (ran.status, subjects(), snapshot("in")) == (0, ALL_THREE, before)
    assert "1 scan gave 3 prints: 3 written." in ran.err
    assert "in/scan.jpg -> out/scan-2.jpg" in ran.out
    status = Path("out/scan-2.jpg").stat()
    assert (status.st_mtime, status.st_mode & 0o777) == (10**9, 0o640)


def test_json_gives_each_prints_file_place_and_rotation(cli, put, portrait):
    scan = bed(cat=PLACES["cat"])
    scan.paste(turned(portrait.resize((360, 360)), 90), (400, 600))
    put("scan.png", encode(scan, "PNG"))
    (row,) = cli("split", "scan.png", "-o", "out", "--json").rows
    _, second = row["prints"]
    assert (second["output"], second["status"], second["page"]) == ("out/scan-2.png", "written", 1)
    assert second["corners"][0] == pytest.approx({"x": 400, "y": 600}, abs=6)
    assert second["result"]["rotate_clockwise"] == 90
    assert cli("analyze", "out/scan-2.png", "--json").rows[0]["rotate_clockwise"] == 0


def test_a_repeat_reads_no_scan_and_restores_only_a_missing_print(split, monkeypatch):
    split()
    before = snapshot("out")
    with monkeypatch.context() as patch:
        patch.setattr(PrintWriter, "split_page", None)
        assert "3 prints: 3 there already" in split().err
    assert snapshot("out") == before
    Path("out/scan-2.jpg").unlink()
    (row,) = split("--json").rows
    assert [each["status"] for each in row["prints"]] == ["kept", "written", "kept"]
    assert subjects() == ALL_THREE


@pytest.mark.parametrize("flags", [(), ("--overwrite",), ("--min-confidence", 0.3)])
def test_a_repeat_keeps_a_rotation_that_a_person_chose(split, cli, flags):
    split()
    chosen = settle(cli, "out/scan-2.jpg")
    Path("out/scan-1.jpg").unlink()
    ran = split(*flags)
    assert (ran.status, Path("out/scan-2.jpg").read_bytes(), subjects()) == (0, chosen, ALL_THREE)
    assert "out/scan-2.jpg (as chosen)" in ran.out


def test_a_rotated_print_that_is_cut_again_is_not_settled(split, cli):
    split()
    settle(cli, "out/scan-1.jpg")
    settle(cli, "out/scan-2.jpg")
    Path("out/scan-1.jpg").unlink()
    Path("out/scan-2.jpg").rename("out/grandma.jpg")
    (row,) = split("--json").rows
    assert [each["chosen"] for each in row["prints"]] == [False] * 3
    edit_metadata("out/scan-1.jpg")
    rows = cli("fix", "out", "--dry-run", "--json").rows
    assert [row["path"] for row in rows if "chosen" in row] == ["out/grandma.jpg"]


@pytest.mark.parametrize("sign", ["damaged record", "sidecar"])
def test_overwrite_spares_a_print_that_may_hold_a_choice(split, cli, put, sign):
    split()
    if sign == "sidecar":
        put("out/scan-1.jpg.xmp", b"<x/>")
        put("in/scan.jpg", encode(bed(rocket=(60, 80))))
    else:
        settle(cli, "out/scan-1.jpg")
        paths_of(Path("out/scan-1.jpg"))[0].write_bytes(bytes(100))
    before = Path("out/scan-1.jpg").read_bytes()
    assert (split("--overwrite").status, Path("out/scan-1.jpg").read_bytes()) == (0, before)


def test_a_print_edited_elsewhere_is_replaced_only_by_overwrite(split):
    split()
    edit_metadata("out/scan-1.jpg")
    assert split("--min-confidence", 0.3).status == 0
    assert b"Grandma" in Path("out/scan-1.jpg").read_bytes()
    assert split("--overwrite").status == 0
    assert b"Grandma" not in Path("out/scan-1.jpg").read_bytes()
    assert subjects() == ALL_THREE


def test_corrected_outlines_renumber_the_prints_and_outlast_every_repeat(split, draw):
    split()
    draw(outline("rocket"), outline("coffee"))
    expected = {"scan-1.jpg": "coffee", "scan-2.jpg": "rocket"}
    assert subjects() == expected
    for path in Path("out").glob("*.jpg"):
        path.unlink()
    for flags in ((), ("--overwrite",), ("--effort", "fast")):
        assert (split(*flags).status, subjects()) == (0, expected)
    edit_metadata("in/scan.jpg")
    assert (split("--overwrite").status, subjects()) == (0, expected)


def test_a_changed_print_keeps_its_number_and_outlives_its_outline(split, draw, cli):
    draw(outline("coffee"), outline("rocket"))
    chosen = settle(cli, "out/scan-1.jpg")
    draw(*map(outline, PLACES))
    expected = {"scan-1.jpg": "coffee", "scan-2.jpg": "cat", "scan-3.jpg": "rocket"}
    assert subjects() == expected
    Path("out/scan-2.jpg").unlink()
    assert (split().status, subjects()) == (0, expected)

    draw(outline("rocket"))
    assert subjects() == {"scan-1.jpg": "coffee", "scan-2.jpg": "rocket"}
    assert Path("out/scan-1.jpg").read_bytes() == chosen
    assert "because you changed it: out/scan-1.jpg" in split().err


def test_a_print_with_a_sidecar_is_not_renumbered(split, draw):
    draw(outline("coffee"))
    Path("out/scan-1.jpg.xmp").write_text("<x/>")
    draw(outline("cat"), outline("coffee"))
    assert (subject("out/scan-1.jpg"), subject("out/scan-2.jpg")) == ("coffee", "cat")


def test_renumbering_that_was_cut_short_is_completed(split, draw, monkeypatch):
    draw(outline("coffee"), outline("rocket"))
    write = output.write

    def fail_at_the_second(path, *rest, dry_run=False, **options):
        if path.name == "scan-2.jpg" and not dry_run:
            raise KeyboardInterrupt
        write(path, *rest, dry_run=dry_run, **options)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(output, "write", fail_at_the_second)
        draw(*map(outline, PLACES))
    assert split().status == 0
    assert subjects() == ALL_THREE


def test_a_file_in_the_way_stops_the_whole_scan_unless_overwritten(split, put):
    put("out/scan-2.jpg", b"mine")
    ran = split()
    assert (ran.status, names()) == (1, ["scan-2.jpg"])
    assert "out/scan-2.jpg exists and differs" in ran.err
    assert (split("--overwrite").status, subjects()) == (0, ALL_THREE)


def test_another_scan_of_the_same_name_replaces_no_print_unasked(split, put, cli):
    split()
    settle(cli, "out/scan-1.jpg")
    before = snapshot("out")
    put("in/scan.jpg", encode(bed(rocket=(60, 80), coffee=(400, 700))))
    ran = split()
    assert (ran.status, snapshot("out")) == (1, before)
    assert "rename the scan, or pass --overwrite" in ran.err
    assert split("--overwrite").status == 0
    assert subjects() == {"scan-1.jpg": "cat", "scan-2.jpg": "rocket", "scan-3.jpg": "coffee"}


def test_scans_are_safe_from_the_output(split, cli, put):
    ran = cli("split", "in", "-o", "in")
    assert (ran.status, names("in")) == (2, ["scan.jpg"])
    original = put("in/prints/scan-1.jpg", b"an original")
    assert cli("split", "in", "-o", "in/prints", "--overwrite").status == 1
    assert original.read_bytes() == b"an original"
    original.unlink()
    for _ in range(2):  # The prints are not taken for scans.
        assert cli("split", "in", "-o", "in/prints").status == 0
    assert subjects("in/prints") == ALL_THREE


def test_namesakes_get_their_own_names_whichever_came_first(split, put):
    put("in/scan.png", scan_file("PNG"))
    Path("in/scan.jpg").rename("in/scan-1.jpg")
    split("--jobs", 2)
    put("in/scan.jpg", scan_file())
    put("in/box/scan.JPEG", scan_file())
    assert split("--jobs", 2).status == 0
    stems = {"scan": "png", "scan-1": "jpg", "scan-jpg": "jpg"}
    assert names() == sorted(f"{s}-{n}.{end}" for s, end in stems.items() for n in (1, 2, 3))
    assert names("out/box") == ["scan-1.JPEG", "scan-2.JPEG", "scan-3.JPEG"]


@given(st.sets(st.from_regex(r"[aA](-1|-p1_1|-png|-jpg|-2){0,2}\.(jpg|png)", fullmatch=True)))
def test_no_two_scans_share_the_name_of_a_print(scan_names):
    entries = [PhotoFile(name, name) for name in sorted(scan_names)]
    made = [
        split_record.SplitRecord(scan.stem, "", (), pages, {}).name_of(0, number, "").lower()
        for scan in split_record.with_stems(entries, Path("no such folder"))
        for pages in (1, 2)
        for number in (1, 2)
    ]
    assert len(set(made)) == len(made)


@pytest.mark.parametrize(("format", "suffix"), [("PDF", "jpg"), ("TIFF", "tif")])
def test_pages_are_named_and_a_blank_one_is_reported(cli, put, format, suffix):
    pages = [Image.new("RGB", BED, "white"), bed(rocket=(60, 80), cat=(400, 700))]
    name = f"in/album.{format[:3].lower()}"
    put(name, encode(bed(), format, save_all=True, append_images=pages, resolution=100))
    ran = cli("split", "in", "-o", "out")
    places = {"p1_1": "cat", "p1_2": "coffee", "p1_3": "rocket", "p3_1": "rocket", "p3_2": "cat"}
    assert subjects() == {f"album-{place}.{suffix}": name for place, name in places.items()}
    assert f"No print: {name}, page 2" in ran.err


def test_a_photo_is_kept_whole_and_a_bad_file_stops_nothing(cli, put, jpegs):
    put("in/bad.jpg", b"no picture")
    put(os.fsdecode(b"in/caf\xe9.jpg"), 0)
    for _ in range(2):
        ran = cli("split", "in", "-o", "out")
        assert "1 picture kept whole. 1 scan failed." in ran.err
    assert ran.status == 1
    assert Path(os.fsdecode(b"out/caf\xe9-1.jpg")).read_bytes() == jpegs[0]


def test_doubts_and_undecided_prints_are_named_until_they_are_settled(
    split, cli, draw, monkeypatch
):
    from upright.prints.finder import PrintFinder

    find = PrintFinder.find
    monkeypatch.setattr(PrintFinder, "find", lambda *args: replace(find(*args), doubtful=True))
    for _ in range(2):
        err = split("--min-confidence", 1).err
        assert "Outlines in doubt: in/scan.jpg" in err
        assert "upright split in --output out --review --min-confidence 1.0" in err
        assert "To settle 3 undecided prints by eye: upright review out" in err
    settle(cli, "out/scan-1.jpg", 0)
    assert "To settle 2 undecided prints" in split("--min-confidence", 1).err
    draw(*map(outline, PLACES))
    assert "doubt" not in split().err


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda text: text[:100], "is damaged"),
        (lambda text: "[]", "is damaged"),
        (lambda text: json.dumps(json.loads(text) | {"stem": "../in/scan"}), "is damaged"),
        (lambda text: json.dumps(json.loads(text) | {"format": 2}), "needs a newer Upright"),
    ],
)
def test_a_record_that_cannot_be_read_is_not_written_over(split, draw, change, cause):
    draw(outline("cat"))
    (record,) = Path("out", split_record.FOLDER).iterdir()
    record.write_text(change(record.read_text()))
    before, ran = snapshot("."), split("--overwrite")
    assert (ran.status, snapshot(".")) == (1, before)
    assert cause in ran.err


def test_outlines_stored_by_another_run_meanwhile_are_not_lost(split, draw, analyzer):
    def cuts(*args):
        draw(outline("rocket"))
        return analyzer.cuts(*args)

    slow = SimpleNamespace(cuts=cuts, limits=analyzer.limits)
    (scan,) = split_record.with_stems([entry_of("in/scan.jpg")], Path("out"))
    with pytest.raises(FileRefused):
        PrintWriter(slow, SplitOptions(), "{}", RunId.start("split")).split(scan)
    assert subjects() == {"scan-1.jpg": "rocket"}


@pytest.mark.parametrize(("gigabytes", "jobs"), [(0.1, 1), (3.5, 3), (100, 8)])
def test_no_more_workers_start_than_have_room(put, analyzer, monkeypatch, gigabytes, jobs):
    monkeypatch.setattr("cv2.getNumberOfCPUs", lambda: 8)
    monkeypatch.setattr("upright.api.admission.memory.container_memory", lambda: None)
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=gigabytes * 1e9))
    large = SimpleNamespace(limits=analyzer.limits, memory_to_split=lambda *_: 10**9)
    writer = PrintWriter(large, SplitOptions(), "{}", RunId.start("split"))
    assert command._jobs_that_fit(writer, [entry_of(put("scan.jpg", scan_file()))]) == jobs


@pytest.mark.parametrize("words", ["in", "- -o out", "in -o -", "in -o out --in-place"])
def test_a_command_without_a_folder_for_the_prints_is_refused(cli, words):
    assert cli("split", *shlex.split(words)).status == 2


def test_watch_refuses_a_folder_that_is_not_there(cli, monkeypatch):
    monkeypatch.setattr("upright.library.watch.Watcher.arrivals", lambda *_: iter(()))
    ran = cli("split", "typo", "-o", "out", "--watch")
    assert (ran.status, "No such file or directory: typo" in ran.err) == (2, True)


def test_watch_splits_each_scan_that_arrives(tmp_path):
    (tmp_path / "in").mkdir()
    script = (
        "import sys, upright.cli, upright.library.watch as watch;"
        "watch.QUIET_SECONDS = watch.PAUSE_SECONDS = 0.1; sys.exit(upright.cli.main())"
    )
    words = [sys.executable, "-c", script, "split", "in", "-o", "in/out", "--watch", "--json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(words, cwd=tmp_path, **pipes) as process:
        try:
            assert "Watching" in process.stderr.readline()
            for name in ("a.jpg", "b.jpg"):
                (tmp_path / "in" / name).write_bytes(scan_file())
                assert json.loads(process.stdout.readline())["path"] == f"in/{name}"
        finally:
            process.terminate()
        assert "2 scans gave 6 prints" in process.stderr.read()
    assert process.returncode == 0
