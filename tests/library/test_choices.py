"""The calls behind `upright review`."""

import os
import resource
import signal
from pathlib import Path

import pytest
from PIL import Image, ImageOps

from tests.cli.conftest import snapshot, tag
from tests.photo.test_pdf import SIGNERS, edited_pdf, furnish
from tests.support import encode, turned
from upright.errors import FileRefused, Signed
from upright.library import choices, files, record
from upright.library.decision import RunId
from upright.library.memory import recall
from upright.library.original import Original
from upright.library.search import entry_of, photos
from upright.photo.decode import open_photo
from upright.photo.orientation import Orientation
from upright.photo.xmp import XmpPacket

REVIEW = RunId(1, "review")


def choose(path, *changes, run=REVIEW, **keywords):
    each = [Orientation.clockwise(c) if isinstance(c, int) else c for c in changes]
    return choices.choose(Original.at(entry_of(path)), each, run, **keywords)


def remembered(path):
    """Who decided on each page, and the degrees by which it was turned."""
    pages = recall(Original.at(entry_of(path)), RunId.start("test")).pages
    return {index: (page.by, 90 * page.total.quarters) for index, page in pages.items()}


def sidecar(orientation):
    packet = XmpPacket(b"")
    packet.set_orientation(orientation)
    return packet.to_bytes()


@pytest.mark.parametrize(("degrees", "chosen_tag"), [(0, 1), (90, 6)])
def test_a_choice_is_written_remembered_and_taken_back(put, tmp_path, degrees, chosen_tag):
    photo = put("a.jpg")
    put("a.jpg.xmp", sidecar(1))
    before = snapshot(tmp_path)
    for earlier in (270, 180):
        choose(photo, earlier)
    choose(photo, degrees)
    assert tag(photo) == XmpPacket(Path(f"{photo}.xmp").read_bytes()).orientation == chosen_tag
    assert (remembered(photo), len(record.paths_of(photo))) == ({0: ("person", degrees)}, 1)
    choose(photo, None)
    assert (snapshot(tmp_path), remembered(photo)) == (before, {})


def test_changing_a_choice_compresses_only_once(put):
    once, often = put("a.jpg", 90), put("b.jpg", 90)
    choose(once, 90, mode="pixels")
    for degrees in (180, 270, 90):
        choose(often, degrees, mode="pixels")
    assert often.read_bytes() == once.read_bytes()


def test_a_choice_may_mirror(put, cli):
    photo = put("a.jpg", 180)
    expected = ImageOps.mirror(Image.open(photo)).rotate(-90, expand=True)
    choose(photo, Orientation(1, mirrored=True))
    assert "1 kept as chosen" in cli("fix", "a.jpg", "--in-place").err
    assert ImageOps.exif_transpose(Image.open(photo)).tobytes() == expected.tobytes()


def test_a_mirrored_copy_is_not_replaced(put, cli):
    put("box/a.jpg")
    cli("fix", "box", "-o", "out")
    choose("out/a.jpg", Orientation(mirrored=True))
    chosen = snapshot("out")
    assert (cli("fix", "box", "-o", "out", "--overwrite").status, snapshot("out")) == (0, chosen)


def test_a_choice_on_a_signed_pdf_fails_and_is_not_recorded(put, tmp_path):
    sign = next(iter(SIGNERS.values()))
    document = put("a.pdf", edited_pdf(lambda file: (furnish(file), sign(file))))
    with pytest.raises(Signed):
        choose(document, *[90] * open_photo(document).page_count)
    assert list(tmp_path.iterdir()) == [document]


def test_a_choice_lies_over_what_fix_did(put, cli):
    photo = put("a.jpg", 90)
    cli("fix", ".", "--in-place")
    fixed = photo.read_bytes()
    choose(photo, None)
    assert remembered(photo) == {0: ("verdict", 90)}
    choose(photo, 180)
    assert remembered(photo) == {0: ("person", 270)}
    cli("undo", ".")
    assert (remembered(photo), photo.read_bytes()) == ({0: ("verdict", 90)}, fixed)


def test_an_orientation_in_a_sidecar_is_replaced_only_when_told(put):
    photo, theirs = put("a.jpg"), put("a.jpg.xmp", sidecar(6))
    for degrees in (0, 180):
        with pytest.raises(FileRefused, match="--overwrite"):
            choose(photo, degrees)
    assert theirs.read_bytes() == sidecar(6)
    choose(photo, 180, overwrite=True)
    assert XmpPacket(theirs.read_bytes()).orientation == 3


@pytest.fixture(params=["tiff", "pdf"])
def half_reviewed(request, put, portrait):
    """A document of three oblong pages, of which two were turned, and how it was before."""
    pages = [turned(portrait.crop((40 * n, 0, 400, 200)), 90) for n in range(3)]
    data = encode(pages[0], request.param, save_all=True, append_images=pages[1:], resolution=300)
    path = put(f"box/a.{request.param}", data)
    before = snapshot(path.parent)
    choose(path, 90, None, None)
    choose(path, 90, 90, None)
    return path, before


def wide_pages(path):
    return [page.width > page.height for page in open_photo(path).pages()]


@pytest.mark.parametrize(
    ("step", "number"), [(0, signal.SIGKILL), (3, signal.SIGHUP), (4, signal.SIGKILL)]
)
def test_saved_pages_survive_a_kill_during_the_next_save(half_reviewed, cli, step, number):
    """The steps are the syncs: of the record, of two folders, of the file and of its folder."""
    (path, before), steps = half_reviewed, iter(range(step))
    if (child := os.fork()) == 0:
        signal.signal(signal.SIGHUP, signal.SIG_DFL)
        os.fsync = lambda _: next(steps, None) is None and os.kill(os.getpid(), number)
        try:
            choose(path, 90, 90, 90)
        finally:
            os._exit(1)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -number
    saved = [True, True, step == 4]
    assert (wide_pages(path), len(remembered(path))) == (saved, sum(saved))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(files, "_STARTED", float("inf"))
        assert (cli("undo", "box").status, snapshot("box")) == (0, before)


def test_saved_pages_survive_a_full_disk(half_reviewed):
    path, _ = half_reviewed
    saved, limit = snapshot(path.parent), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (8000, limit[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            choose(path, 90, 90, 90)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limit)
    assert (snapshot(path.parent), wide_pages(path)) == (saved, [True, True, False])


def test_photos_come_one_by_one_and_never_through_a_found_link(tmp_path):
    for name in ("box/a.jpg", "box/later/b.jpg", "outside.jpg"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "box/link.jpg").symlink_to(tmp_path / "outside.jpg")
    listed = photos([str(tmp_path / "box"), str(tmp_path / "box/a.jpg")])
    assert next(listed).name == "box/a.jpg"
    (tmp_path / "box/later/c.jpg").touch()
    assert [entry.name for entry in listed] == ["box/later/b.jpg", "box/later/c.jpg"]


def test_a_choice_follows_no_link_out_of_the_folder(put, tmp_path, tmp_path_factory):
    photo, outside = put("a.jpg"), tmp_path_factory.mktemp("outside")
    (outside / "a.xmp").write_bytes(sidecar(1))
    (tmp_path / "a.jpg.xmp").symlink_to(outside / "a.xmp")
    (tmp_path / ".upright-undo").symlink_to(outside)
    with pytest.raises(FileRefused, match="must be a folder"):
        choose(photo, 90)
    (tmp_path / ".upright-undo").unlink()
    assert "a.jpg.xmp is a link" in choose(photo, 90).notes[0]
    assert [path.read_bytes() for path in outside.iterdir()] == [sidecar(1)]
