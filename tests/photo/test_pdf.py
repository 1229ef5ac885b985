"""Reading PDFs in a child process, and correcting them by an appended update."""

import io
import re
import signal
import subprocess
import sys
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pikepdf
import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pikepdf import Dictionary, Name
from PIL import Image

from tests.photo.samples import (
    PICTURE,
    clockwise,
    difference,
    document,
    readers,
    shown,
    shown_pages,
)
from upright import errors
from upright.photo.correct import correct
from upright.photo.cutout import cut_out
from upright.photo.decode import Limits, open_photo
from upright.photo.formats import pdf, pdf_child, pdf_update
from upright.photo.formats.pdf_process import Document
from upright.photo.formats.pdf_types import Refused
from upright.photo.orientation import Orientation


def edited_pdf(edit, **options):
    buffer = io.BytesIO()
    with pikepdf.open(io.BytesIO(document("PDF"))) as file:
        edit(file)
        file.save(buffer, **options)
    return buffer.getvalue()


def furnish(file):
    file.Root.Pages.Rotate = 90
    field = pikepdf.Dictionary(FT=pikepdf.Name.Tx, T="name", V="Ada")
    blank = pikepdf.Dictionary(FT=pikepdf.Name.Sig, T="not yet signed")
    file.Root.AcroForm = pikepdf.Dictionary(Fields=list(map(file.make_indirect, (field, blank))))
    file.pages[1].contents_add(b"BT (hidden text) Tj ET")
    with file.open_outline() as outline:
        outline.root.append(pikepdf.OutlineItem("Last", 2))


def streams(file):
    found = (item for item in file.objects if isinstance(item, pikepdf.Stream))
    return sorted(item.read_raw_bytes() for item in found)


def test_a_pdf_changes_by_its_rotations_alone():
    data = edited_pdf(furnish)
    assert correct(data, 0, "pixels") == (data, "unchanged", (), ())
    fixed, method, dropped, _ = correct(data, [270, 0, 90])
    before, after = (pikepdf.open(io.BytesIO(file)) for file in (data, fixed))
    assert ([page.Rotate for page in after.pages], method, dropped) == ([0, 90, 180], "tag", ())
    assert streams(after) == streams(before)
    assert after.Root.AcroForm.Fields[0].V == "Ada"
    assert after.open_outline().root[0].destination[0] == after.pages[2].obj


def updated(data, quarters):
    """The correction, made in this process to save starting two others."""
    return data + Document(data).update(quarters)[0]


def inspected(data):
    """Each page's `/Rotate`, and qpdf's complaints."""
    with pikepdf.open(io.BytesIO(data)) as file:
        return [page.get("/Rotate", 0) for page in file.pages], file.check_pdf_syntax()


def annotate(file):
    """Strings inside a page's own dictionary, and a note that stays upright as the page rotates."""
    note = Dictionary(Subtype=Name.Text, Rect=[5, 5, 25, 25], F=28, Contents="A (private) note")
    file.pages[0].Annots = [note]
    file.pages[0].LastModified = "D:20240101"


STREAMS = pikepdf.ObjectStreamMode.generate
LAYOUTS = {
    "table": edited_pdf(annotate),
    "streams": edited_pdf(annotate, object_stream_mode=STREAMS),
    "linearized": edited_pdf(annotate, linearize=True),
    "linearized streams": edited_pdf(annotate, linearize=True, object_stream_mode=STREAMS),
    "after a mail header": b"Subject: scan\r\n\r\n" + edited_pdf(annotate),
    "no final newline": edited_pdf(annotate).rstrip(),
}
QUARTERS = st.dictionaries(st.integers(0, 2), st.integers(1, 3), min_size=1)


@settings(max_examples=40)
@given(st.sampled_from(list(LAYOUTS)), st.lists(QUARTERS, min_size=1, max_size=3))
def test_updates_keep_every_old_byte_and_add_up(layout, steps):
    data = LAYOUTS[layout]
    for quarters in steps:
        before, data = data, updated(data, quarters)
        assert data.startswith(before)
        assert len(data) - len(before) < 1500
    angles = [90 * sum(step.get(index, 0) for step in steps) % 360 for index in range(3)]
    assert inspected(data) == (angles, [])


@pytest.mark.parametrize("layout", ["table", "linearized"])
@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data.replace(b"startxref\n", b"startxref\n1"),
        lambda data: data.replace(b"\n1 0 obj", b"\n% moved\n1 0 obj"),
    ],
)
def test_a_wrong_cross_reference_is_replaced(layout, damage):
    data = damage(LAYOUTS[layout])
    fixed = updated(data, {0: 1, 2: 3})
    assert fixed.startswith(data)
    assert inspected(fixed)[0] == [90, 0, 270]
    assert difference(shown_pages(fixed)[2], clockwise(shown_pages(data)[2], 270)) < 6


def test_a_new_cross_reference_that_would_lose_the_title_is_refused():
    """qpdf recovers the one of a linearized file's two trailers that does not name `/Info`."""

    def entitle(file):
        file.docinfo.Title = "Box 4"

    data = edited_pdf(entitle, linearize=True, object_stream_mode=STREAMS)
    with pytest.raises(Refused, match="changed"):
        updated(data.replace(b"startxref\n", b"startxref\n1"), {0: 1})


def test_a_note_and_a_harmless_warning_cause_no_refusal():
    data = LAYOUTS["table"].replace(b"/Size 1", b"/Size 2")
    assert inspected(data)[1]
    assert inspected(updated(data, {0: 1}))[0] == [90, 0, 0]


def test_a_page_that_is_listed_twice_is_rotated_in_one_place():
    with pikepdf.open(io.BytesIO(data := LAYOUTS["table"])) as file:
        first, second = (b"%d 0 R" % page.objgen[0] for page in file.pages[:2])
    data = data.replace(first + b" " + second, first + b" " + first.ljust(len(second)))
    assert data != LAYOUTS["table"]
    assert inspected(updated(data, {1: 2}))[0] == [0, 180, 0]
    assert inspected(updated(data, {0: 1}))[0] == [90, 0, 0]


@pytest.mark.parametrize("streams", [STREAMS, pikepdf.ObjectStreamMode.disable])
@pytest.mark.parametrize(("revision", "aes"), [(2, 0), (3, 0), (4, 0), (4, 1), (6, 1)])
def test_a_pdf_that_opens_without_a_password_stays_encrypted(revision, aes, streams):
    encryption = pikepdf.Encryption(
        owner="owner",
        user="",
        R=revision,
        aes=bool(aes),
        metadata=bool(aes),
        allow=pikepdf.Permissions(modify_assembly=True),
    )
    data = edited_pdf(annotate, encryption=encryption, object_stream_mode=streams)
    fixed = updated(updated(data, {0: 1}), {0: 1})
    assert inspected(fixed) == ([180, 0, 0], [])
    assert b"private" not in fixed
    with pikepdf.open(io.BytesIO(fixed), password="owner") as file:
        assert (file.encryption.R, file.owner_password_matched) == (revision, True)
        assert file.pages[0].Annots[0].Contents == "A (private) note"


@pytest.mark.parametrize("revision", [4, 6])
def test_an_encrypted_pdf_with_a_wrong_cross_reference_keeps_its_strings(revision):
    allow = pikepdf.Permissions(modify_assembly=True)
    data = edited_pdf(annotate, encryption=pikepdf.Encryption(owner="o", R=revision, allow=allow))
    data = data.replace(b"startxref\n", b"startxref\n1")
    fixed = updated(data, {0: 1})
    assert fixed.startswith(data)
    assert inspected(fixed) == ([90, 0, 0], [])
    with pikepdf.open(io.BytesIO(fixed)) as file:
        assert file.is_encrypted
        assert file.pages[0].Annots[0].Contents == "A (private) note"


def test_a_pdf_that_forbids_assembly_is_read_but_not_changed():
    allow = pikepdf.Permissions(modify_assembly=False)
    data = edited_pdf(furnish, encryption=pikepdf.Encryption(owner="owner", allow=allow))
    assert difference(shown(data), shown(edited_pdf(furnish))) == 0
    with pytest.raises(errors.CannotCorrect, match="permissions"):
        correct(data, 90)


def test_a_pdf_that_needs_a_password_is_refused():
    data = edited_pdf(furnish, encryption=pikepdf.Encryption(owner="owner", user="secret", R=4))
    with pytest.raises(errors.UnsupportedFormat, match="password"):
        open_photo(data)


def test_a_pdf_cannot_be_mirrored():
    with pytest.raises(errors.CannotCorrect, match="mirrored"):
        correct(LAYOUTS["table"], Orientation(mirrored=True))


SIGNATURE = {"/ByteRange": [0, 1, 2, 3], "/Contents": "x"}
MANIFEST = {"/AFRelationship": Name.C2PA_Manifest}
SIGNERS = {
    "field": lambda file: setattr(file.Root.AcroForm.Fields[1], "V", SIGNATURE),
    "usage rights": lambda file: setattr(file.Root, "Perms", {"/UR3": SIGNATURE}),
    "direct widget": lambda file: setattr(file.pages[1], "Annots", [{"/V": SIGNATURE}]),
    "credentials": lambda file: setattr(file.Root, "AF", [MANIFEST]),
}


@pytest.mark.parametrize("name", SIGNERS)
def test_a_signed_pdf_is_not_changed(name):
    with pytest.raises(errors.Signed, match="signed"):
        correct(edited_pdf(lambda file: (furnish(file), SIGNERS[name](file))), 90)


@pytest.mark.parametrize(
    "fault",
    [
        lambda update: b"",
        lambda update: update.replace(b"/Rotate 90", b"/Rotate 0 "),
        lambda update: update.replace(b"/MediaBox", b"/MediaBix"),
        lambda update: update.replace(b"/Contents", b"/Contints"),
    ],
)
def test_a_pdf_that_does_not_read_back_is_never_returned(monkeypatch, fault):
    write = pdf_update._update
    monkeypatch.setattr(pdf_update, "_update", lambda *given: fault(write(*given)))
    with pytest.raises(Refused, match="changed"):
        updated(LAYOUTS["table"], {0: 1})


@pytest.mark.parametrize(
    ("box", "unit", "size", "legible"),
    [
        ((595, 842), 1, (1240, 1754), 1024),
        ((595 / 72, 842 / 72), 72, (1240, 1754), 1024),
        ((595, 14400), 1, (813, 19678), 17427),
        ((2384, 3370), 1, (3364, 4756), 4072),
        ((14400, 14400), 75000, (4000, 4000), 1024),
    ],
)
def test_a_page_is_rendered_at_a_size_that_shows_its_type(box, unit, size, legible):
    def resize(file):
        file.pages[0].MediaBox, file.pages[0].UserUnit = [0, 0, *box], unit

    photo = open_photo(edited_pdf(resize))
    assert (photo.width, photo.height) == size
    assert photo.legible_side == pytest.approx(legible, abs=3)
    assert max(photo.pixels(300).shape) <= max(600, -(-max(size) // 8))


@pytest.mark.parametrize(("mode", "suffix"), [("RGB", ".jpg"), ("L", ".jpg"), ("P", ".png")])
def test_a_scanned_page_is_cut_at_the_resolution_of_its_picture(mode, suffix):
    scan = PICTURE.resize((600, 400)).convert(mode)
    data = document("PDF", [scan], dpi=(600, 600), quality=95, title="Box 4")
    page = open_photo(correct(data, 90).data).page(0)
    (found,) = cut_out(page, [[(90, 10), (90, 110), (20, 110), (20, 10)]])
    expected = scan.crop((40, 40, 440, 320)).convert("L" if mode == "L" else "RGB")
    assert found.format.suffixes[0] == suffix
    assert difference(shown(found.data), expected) <= (0 if mode == "P" else 2)
    result = open_photo(found.data)
    assert result.metadata.dpi == pytest.approx((600, 600), abs=0.1)
    assert result.description.caption == "Box 4"


def test_a_title_that_ends_in_half_a_character_is_still_read():
    def entitle(file):
        file.docinfo.Title = pikepdf.String(b"\xfe\xff\0A\xd8\x3d")

    assert Document(edited_pdf(entitle)).pictures()[1]["Title"] == "A"


def test_the_pixel_limit_sees_every_picture_of_a_page():
    def add_pictures(file):
        picture = partial(file.make_stream, b"", Subtype=Name.Image)
        pictures = file.pages[0].Resources.XObject
        pictures.Colour = picture(Width=3000, Height=3000, BitsPerComponent=8)
        pictures.Bilevel = picture(Width=6000, Height=6000, BitsPerComponent=1)
        pictures.Sizeless = picture()

    header = Document(edited_pdf(add_pictures)).headers(9)[0]
    assert header.largest_picture == (6000, 6000)
    assert header.picture_bytes >= 4 * 3000 * 3000


def test_a_page_that_takes_too_long_is_given_up(monkeypatch):
    photo = open_photo(edited_pdf(endless))
    with monkeypatch.context() as patch, pytest.raises(errors.DamagedPhoto, match="takes longer"):
        patch.setattr(pdf, "PAGE_SECONDS", 0.2)
        photo.pixels(100)
    assert photo.page(1).pixels(9999).shape == (104, 63, 3)


def test_a_crash_of_the_pdf_library_is_an_error_and_no_process_stays():
    others = readers()
    photo = open_photo(document("PDF"))
    assert readers() == others
    photo.pixels(10)
    (reader,) = set(readers()) - set(others)
    assert sys.platform != "linux" or 0 < reader.rlimit(psutil.RLIMIT_AS)[0] < 2 << 30
    reader.send_signal(signal.SIGSEGV)
    with pytest.raises(errors.DamagedPhoto):
        photo.page(1).pixels(10)
    with ThreadPoolExecutor(3) as pool:
        shapes = list(pool.map(lambda page: page.pixels(9999).shape[:2], photo.pages()))
    assert shapes == [(90, 127), (104, 63), (127, 90)]
    del photo
    assert set(readers()) <= set(others)


@pytest.mark.parametrize("data", [b"%PDF-1.7 and no more", document("PDF")[:300]], ids=len)
def test_a_damaged_pdf_says_so(data, capfd):
    with pytest.raises(errors.DamagedPhoto, match="PDF is damaged"):
        open_photo(data)
    assert capfd.readouterr().err == ""


def test_pdf_without_the_extra_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "pypdfium2", None)
    with pytest.raises(errors.UnsupportedFormat, match=r"pip install '\.\[pdf\]'"):
        open_photo(document("PDF"))


def test_a_killed_process_does_not_make_a_sound_file_damaged(monkeypatch, tmp_path):
    others, photo = readers(), open_photo(document("PDF"))
    photo.pixels(10)
    (reader,) = set(readers()) - set(others)
    reader.kill()
    assert photo.page(1).pixels(9999).shape == (104, 63, 3)
    (tmp_path / "killed.py").write_text("import os; os.kill(os.getpid(), 9)")
    monkeypatch.setattr(pdf_child, "PROGRAM", tmp_path / "killed.py")
    with pytest.raises(errors.Busy, match="memory"):
        open_photo(document("PDF"))


def endless(file):
    file.pages[0].MediaBox = [0, 0, 1400, 1400]
    drawing = zlib.compress(b"0 0 m 1400 9 l 700 1400 l f\n" * 100_000)
    file.pages[0].Contents = file.make_stream(drawing, Filter=Name.FlateDecode)


CALLER = """
import sys
from upright.photo.decode import open_photo
photo = open_photo(sys.argv[1])
photo.page(1).pixels(1)
print(flush=True)
photo.pixels(1)
"""


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def within(seconds, condition):
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


def test_a_busy_process_ends_with_its_caller(tmp_path):
    (path := tmp_path / "slow.pdf").write_bytes(edited_pdf(endless))
    with subprocess.Popen([sys.executable, "-c", CALLER, path], stdout=subprocess.PIPE) as caller:
        caller.stdout.readline()
        (reader,) = psutil.Process(caller.pid).children()
        idle = reader.cpu_times().user
        assert within(20, lambda: reader.cpu_times().user > idle + 0.2)
        caller.terminate()
    assert within(5, lambda: has_ended(reader))


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("wrapping", ["page", "form"])
def test_the_memory_estimate_counts_a_pages_pictures(wrapping):
    data = document(
        "PDF",
        [Image.new("RGB", (6000, 5000), "red")],
        dpi=(3000, 3000),
        progressive=True,
        subsampling=0,
    )
    if wrapping == "form":
        with pikepdf.open(io.BytesIO(data)) as file:
            form = file.pages[0].as_form_xobject()
            file.pages[0].Resources = {"/XObject": {"/Inner": file.make_indirect(form)}}
            form.write(b"144 0 0 120 0 0 cm /image Do")
            file.pages[0].Contents = file.make_stream(b"/Inner Do")
            file.save(buffer := io.BytesIO())
        data = buffer.getvalue()
    others, photo = readers(), open_photo(data)
    assert photo.pixels(100)[9, 9, 1] < 9
    (reader,) = set(readers()) - set(others)
    status = Path(f"/proc/{reader.pid}/status").read_text()
    used = 1024 * int(re.search(r"VmHWM:\s*(\d+)", status)[1])
    assert 100e6 < used < photo.memory_needed() < 3 * used
    with pytest.raises(errors.TooManyPixels, match="6000 x 5000"):
        open_photo(data, Limits(max_pixels=20_000_000))
