"""Each page of a TIFF or a PDF is read and corrected on its own."""

import io
import struct
import subprocess
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pikepdf
import psutil
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from tests.photo.samples import PICTURE, clockwise, difference, program, tiff_file
from tests.support import encode, turned
from upright import errors
from upright.photo.correct import correct
from upright.photo.decode import Limits, open_photo
from upright.photo.formats import pdf, pdf_process

PAGES = [PICTURE, PICTURE.convert("L").resize((30, 50)), PICTURE.rotate(90, expand=True)]


def document(format, pages=PAGES, **options):
    first, *others = (page.copy() for page in pages)  # Saving leaves settings on an image.
    return encode(first, format, save_all=True, append_images=others, **options)


def shown_pages(data):
    return [page.pixels(9999) for page in open_photo(data).pages()]


@pytest.mark.parametrize("options", [{}, {"compression": "tiff_lzw"}, {"big_tiff": True}], ids=str)
def test_each_page_of_a_tiff_is_a_photo(options):
    photo = open_photo(data := document("TIFF", **options))
    assert (photo.has_pages, photo.page_count, photo.width) == (True, 3, 61)
    assert all(map(np.array_equal, shown_pages(data), PAGES))
    with pytest.raises(errors.BadOption, match="no page 4"):
        photo.page(3)


def test_an_ordinary_photo_is_its_own_only_page():
    photo = open_photo(encode(PICTURE, "TIFF"))
    assert (photo.has_pages, list(photo.pages())) == (False, [photo])


turns = st.lists(st.sampled_from([0, 90, 180, 270]), min_size=3, max_size=3)


@settings(max_examples=40)
@given(
    st.lists(st.tuples(turns, st.sampled_from(["lossless", "pixels"])), max_size=3), st.booleans()
)
def test_the_rotations_of_each_tiff_page_add_up(steps, compressed):
    data = document("TIFF", compression="tiff_lzw" if compressed else None)
    for step in steps:
        data = correct(data, *step).data
    image = Image.open(io.BytesIO(data))
    for index, page in enumerate(PAGES):
        image.seek(index)
        assert np.array_equal(image, clockwise(page, sum(step[0][index] for step in steps)))


def pyramid(kind):
    buffer, levels = io.BytesIO(), [np.asarray(PICTURE.reduce(factor)) for factor in (1, 2, 4)]
    with tifffile.TiffWriter(buffer) as file:
        for _ in range(2):
            file.write(levels[0], tile=(16, 16), subifds=2 if kind == "nested" else None)
            for level in levels[1:]:
                file.write(level, tile=(16, 16), subfiletype=int(kind != "unmarked"))
    return buffer.getvalue(), levels


@pytest.mark.parametrize("mode", ["lossless", "pixels"])
@pytest.mark.parametrize("kind", ["chained", "nested", "unmarked"])
def test_every_level_of_a_pyramid_rotates_with_its_page(kind, mode):
    data, levels = pyramid(kind)
    assert open_photo(data).page_count == 2
    file = tifffile.TiffFile(io.BytesIO(correct(data, [90, 180], mode).data))
    found = [level for page in file.pages for level in (page, *(page.pages or ()))]
    assert len(found) == 6
    for index, level in enumerate(found):
        degrees, tag = [(90, 6), (180, 3)][index // 3]
        assert level.is_tiled
        assert level.tags.valueof(274, 1) == (tag if mode == "lossless" else 1)
        expected = clockwise(levels[index % 3], degrees * (mode == "pixels"))
        assert np.array_equal(level.asarray(), expected)


def test_libvips_reads_its_own_pyramid_rotated(tmp_path):
    PICTURE.resize((600, 400)).save(tmp_path / "plain.png")
    path, vips = tmp_path / "pyramid.tif", program("vips")
    options = "[pyramid,tile,compression=jpeg,Q=85]"
    subprocess.run([vips, "copy", tmp_path / "plain.png", f"{path}{options}"], check=True)
    assert not open_photo(path).has_pages
    path.write_bytes(correct(path.read_bytes(), 90, "pixels").data)
    subprocess.run([vips, "copy", f"{path}[page=2]", tmp_path / "level.png"], check=True)
    expected = clockwise(PICTURE.resize((150, 100)), 90)
    assert difference(Image.open(tmp_path / "level.png"), expected) < 6


def test_a_thumbnail_ahead_of_the_picture_is_not_taken_for_it():
    buffer = io.BytesIO()
    with tifffile.TiffWriter(buffer) as file:
        file.write(np.asarray(PICTURE.reduce(4)), subfiletype=1)
        file.write(np.asarray(PICTURE))
    fixed = correct(buffer.getvalue(), 90).data
    assert [page.shape for page in shown_pages(fixed)] == [(61, 43, 3)]
    assert [page.tags[274].value for page in tifffile.TiffFile(io.BytesIO(fixed)).pages] == [6, 6]


def test_a_tiff_whose_pages_run_in_a_circle_ends():
    data = bytearray(tiff_file(np.asarray(PICTURE)))
    struct.pack_into("<I", data, 10 + 12 * data[8], 8)
    assert open_photo(bytes(data)).page_count == 1


def test_a_tiff_that_lacks_its_later_pages_is_truncated():
    data = document("TIFF", compression="tiff_lzw")
    with pytest.raises(errors.DamagedPhoto, match="truncated"):
        open_photo(data[:-500])


@pytest.mark.parametrize("format", ["TIFF", "PDF"])
def test_pages_are_limited_and_counted(format):
    data = document(format)
    assert open_photo(data, Limits(max_pages=3)).page_count == 3
    with pytest.raises(errors.TooManyPixels, match="max_pages"):
        open_photo(data, Limits(max_pages=2))
    with pytest.raises(errors.BadOption, match="2 turns for 3 pages"):
        correct(data, [90, 0])


def test_all_pages_together_are_limited():
    with pytest.raises(errors.TooManyPixels, match="together"):
        open_photo(document("TIFF", [PICTURE] * 41), Limits(max_pixels=61 * 43))


@pytest.mark.parametrize("format", ["TIFF", "PDF"])
def test_each_page_follows_its_own_verdict(analyzer, portrait, format):
    data = document(format, [turned(portrait, degrees) for degrees in (90, 0, 180)])
    fixed = analyzer.fix(data, min_confidence=0.8)
    assert [page.rotate_clockwise for page in fixed.result.pages] == [90, 0, 180]
    assert analyzer.fix(fixed.data, min_confidence=0.8).data == fixed.data
    assert (fixed.rotate_clockwise, fixed.method) == (90, "tag")
    for page in shown_pages(fixed.data):
        assert difference(Image.fromarray(page).resize(portrait.size), portrait) < 8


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
    assert correct(data, 0, "pixels") == (data, "unchanged", ())
    fixed, method, dropped = correct(data, [270, 0, 90])
    before, after = (pikepdf.open(io.BytesIO(file)) for file in (data, fixed))
    assert ([page.Rotate for page in after.pages], method, dropped) == ([0, 90, 180], "tag", ())
    assert streams(after) == streams(before)
    assert after.Root.AcroForm.Fields[0].V == "Ada"
    assert after.open_outline().root[0].destination[0] == after.pages[2].obj


def test_a_pdf_with_a_wrong_index_is_still_corrected():
    data = document("PDF").replace(b"startxref\n", b"startxref\n1")
    for old, new in zip(shown_pages(data), shown_pages(correct(data, 90).data), strict=True):
        assert difference(new, clockwise(old, 90)) < 6


@pytest.mark.parametrize("password", ["", "secret"])
def test_an_encrypted_pdf_is_refused(password):
    data = edited_pdf(furnish, encryption=pikepdf.Encryption(owner="owner", user=password, R=4))
    with pytest.raises(errors.UnsupportedFormat, match="encrypted"):
        open_photo(data)


def test_a_signed_pdf_is_not_changed():
    def sign(file):
        furnish(file)
        file.Root.AcroForm.Fields[1].V = pikepdf.Dictionary(ByteRange=[0, 1, 2, 3], Contents="x")

    with pytest.raises(errors.Signed, match="signed"):
        correct(edited_pdf(sign), 90)


def test_a_huge_page_is_drawn_small():
    data = edited_pdf(lambda file: setattr(file.pages[0], "MediaBox", [0, 0, 14400, 720]))
    photo = open_photo(data)
    assert (photo.format, photo.width, photo.height) == ("PDF", 3000, 150)


def test_a_page_that_takes_too_long_is_given_up(monkeypatch):
    def fill(file):
        file.pages[0].MediaBox = [0, 0, 1400, 1400]
        drawing = zlib.compress(b"0 0 m 1400 9 l 700 1400 l f\n" * 100_000)
        file.pages[0].Contents = file.make_stream(drawing, Filter=pikepdf.Name.FlateDecode)

    photo = open_photo(edited_pdf(fill))
    with monkeypatch.context() as patch, pytest.raises(errors.DamagedPhoto, match="takes longer"):
        patch.setattr(pdf, "PAGE_SECONDS", 0.2)
        photo.pixels(100)
    assert photo.page(1).pixels(9999).shape == (104, 63, 3)


def readers():
    return [p for p in psutil.Process().children() if str(pdf._PROGRAM) in p.cmdline()]


def test_a_crash_of_the_pdf_library_is_an_error_and_no_process_stays():
    others = readers()
    photo = open_photo(document("PDF"))
    assert readers() == others
    photo.pixels(10)
    (reader,) = set(readers()) - set(others)
    assert sys.platform != "linux" or 0 < reader.rlimit(psutil.RLIMIT_AS)[0] < 2 << 30
    reader.kill()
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


@pytest.mark.parametrize("format", ["TIFF", "PDF"])
def test_memory_does_not_grow_with_the_pages(format):
    data = document(
        format, [Image.new("RGB", (800, 800))] * 25, compression="tiff_lzw", dpi=(150, 150)
    )
    photo, used, own = open_photo(data), [], psutil.Process()
    for page in photo.pages():
        page.pixels(800)
        used.append(sum(process.memory_info().rss for process in (own, *readers())))
    assert used[-1] - used[4] < 20e6


def test_a_pdf_that_does_not_read_back_is_never_returned(monkeypatch):
    data = document("PDF")
    monkeypatch.setattr(pikepdf.Pdf, "save", lambda _, file, **options: file.write(data))
    with pytest.raises(pdf_process.Refused, match="changed"):
        pdf_process.Document(data).rotated({0: 1})
