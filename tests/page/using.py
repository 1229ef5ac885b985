"""Test pictures, and helpers that act on the page as a user does."""

import io
import os
import subprocess
import zipfile
from contextlib import contextmanager
from sys import executable
from unittest import mock

import numpy as np
import pikepdf
from PIL import Image, ImageOps
from playwright.sync_api import expect

from tests.support import encode
from upright.cli import main

XMP_HALF_TURN = b"""<x:xmpmeta xmlns:x="adobe:ns:meta/">
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description xmlns:tiff="http://ns.adobe.com/tiff/1.0/" tiff:Orientation="3"/>
</rdf:RDF></x:xmpmeta>"""


def noise(seed=0, format="JPEG", **save_options):
    """A picture with no way up, 150 x 100, which no model should be sure of."""
    return encode(noise_image(seed), format, **save_options)


def noise_image(seed):
    blocks = np.random.default_rng(seed).integers(96, 160, size=(20, 30), dtype=np.uint8)
    return Image.fromarray(blocks).resize((150, 100), Image.Resampling.BICUBIC).convert("RGB")


def doubtful(count):
    return [(f"{number}.jpg", noise(number)) for number in range(count)]


def with_signature(pdf):
    """The PDF with a signature field, which any change would invalidate."""
    with pikepdf.open(io.BytesIO(pdf)) as document:
        signature = pikepdf.Dictionary(Type=pikepdf.Name.Sig, ByteRange=[0, 1, 2, 3], Contents=b"0")
        field = pikepdf.Dictionary(FT=pikepdf.Name.Sig, V=document.make_indirect(signature))
        document.Root.AcroForm = pikepdf.Dictionary(Fields=[document.make_indirect(field)])
        document.save(saved := io.BytesIO())
    return saved.getvalue()


def shown(data):
    return ImageOps.exif_transpose(Image.open(io.BytesIO(data))).convert("RGB")


def difference(one, other):
    thumbnails = [np.asarray(picture.resize((32, 32)), float) for picture in (one, other)]
    return np.abs(thumbnails[0] - thumbnails[1]).mean()


def rotation_of(data, original):
    """The degrees clockwise by which `data` shows `original` turned."""
    picture = shown(original) if isinstance(original, bytes) else original
    after = shown(data) if isinstance(data, bytes) else data
    gaps = {d: difference(after, picture.rotate(-d, expand=True)) for d in (0, 90, 180, 270)}
    assert min(gaps.values()) < 4
    return min(gaps, key=gaps.get)


def pick(page, *files):
    payloads = [{"name": name, "mimeType": "", "buffer": data} for name, data in files]
    page.set_input_files("#picker", payloads)


def summary(page, text):
    expect(page.locator("#summary")).to_have_text(text)


def check(page, count):
    """Add doubtful photos, and open the viewer on them."""
    pick(page, *doubtful(count))
    summary(page, f"{count} photos: {count} to check")
    page.locator("#check").click()


def look(page, name):
    """Wait for the viewer to show `name`, for long enough to accept it. Returns its rotation."""
    expect(page.locator("#name")).to_have_text(name)
    expect(page.locator("#large img")).to_be_visible()
    page.wait_for_timeout(250)
    return int(page.locator("#large .frame").get_attribute("data-degrees"))


def in_view(page):
    """The name of the photo that the viewer shows, once there is one."""
    expect(page.locator("#name")).not_to_be_empty()
    return page.locator("#name").text_content()


def downloaded(page, action):
    with page.expect_download() as download:
        action()
    return download.value.path().read_bytes()


def unzipped(data):
    archive = zipfile.ZipFile(io.BytesIO(data))
    return {name: archive.read(name) for name in archive.namelist()}


def download_all(page):
    return unzipped(downloaded(page, page.locator("#download-all").click))


def upright(*arguments):
    """Run a command in this process, as if in another terminal. It must succeed."""
    with mock.patch.dict(os.environ):
        assert main(list(map(str, arguments))) == 0


@contextmanager
def reviewing(*paths, options=("--no-browser",), **popen_options):
    """A real `upright review`: its process, with the printed link as `url`."""
    command = [executable, "-m", "upright", "review", *options, *map(str, paths)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes, **popen_options) as process:
        try:
            process.url = process.stdout.readline().strip()
            yield process
        finally:
            process.terminate()
