"""Runs the real OCRmyPDF and Tesseract. Needs the `ocr` extra and Debian's `tesseract-ocr`."""

import shutil
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pypdfium2 as pdfium
import pytest
from PIL import Image

pytest.importorskip("ocrmypdf")

from tests.text.papers import leaning, page
from upright import analyze
from upright.ocrmypdf import UprightEngine, get_ocr_engine


@pytest.mark.skipif(not shutil.which("tesseract"), reason="needs Tesseract")
def test_rotated_and_leaning_pages_come_out_upright_level_and_legible(tmp_path):
    cases = [(0, 0), (1, 4), (2, -9), (3, 0)]
    letter = page(lines=4, paper=255)[:500]
    scans = [Image.fromarray(np.rot90(leaning(letter, lean, 255), k)) for k, lean in cases]
    scans.append(Image.new("L", (600, 800), 250))
    scans[0].save(tmp_path / "in.pdf", save_all=True, append_images=scans[1:], resolution=150)
    command = "--plugin upright.ocrmypdf --rotate-pages --deskew --output-type pdf -O0 -j1"
    arguments = [*command.split(), tmp_path / "in.pdf", tmp_path / "out.pdf"]
    subprocess.run([sys.executable, "-m", "ocrmypdf", *arguments], check=True)

    *written, blank = pdfium.PdfDocument(tmp_path / "out.pdf")
    assert len(written) == len(cases)
    for each in written:
        assert "photographs" in each.get_textpage().get_text_range()
        result = analyze(each.render(2).to_pil(), faces=False, skew=True)
        assert result.rotate_clockwise == 0 and abs(result.skew) <= 0.2
    assert blank.get_width() < blank.get_height()


def test_a_verdict_passes_the_default_threshold_and_a_doubt_passes_none(tmp_path):
    Image.fromarray(np.rot90(page())).save(tmp_path / "sideways.png")
    angle, confidence = UprightEngine.get_orientation(tmp_path / "sideways.png", None)
    assert angle == 270 and confidence >= 14
    Image.fromarray(page(lines=0)).save(tmp_path / "blank.png")
    assert UprightEngine.get_orientation(tmp_path / "blank.png", None) == (0, 0)


def test_a_page_that_is_refused_is_left_with_a_warning(tmp_path, caplog):
    (path := tmp_path / "page.png").write_bytes(b"not a picture")
    assert UprightEngine.get_orientation(path, None) == (0, 0)
    assert UprightEngine.get_deskew(path, None) == 0
    assert "left the page" in caplog.text


def test_another_engine_is_not_displaced():
    assert get_ocr_engine(SimpleNamespace(ocr_engine="none")) is None
