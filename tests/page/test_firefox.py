"""Both sources, from start to finish, in Firefox."""

import shutil
import time
import zipfile

import pytest

from tests.api.harness import eventually
from tests.page.firefox import ARROW_RIGHT, ENTER, launched
from tests.page.using import difference, noise, reviewing, rotation_of, shown, unzipped


@pytest.fixture(scope="module")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="module")
def firefox(tmp_path_factory, downloads):
    program = shutil.which("firefox-esr") or shutil.which("firefox") or pytest.skip("needs Firefox")
    with launched(program, tmp_path_factory.mktemp("profile"), downloads) as firefox:
        yield firefox


def turn_right_and_accept(firefox):
    """Returns the rotation that was accepted."""
    guess = firefox.on("#large .frame:not([hidden])", "GetElementAttribute", name="data-degrees")
    time.sleep(0.25)
    firefox.on("#viewer", "ElementSendKeys", text=ARROW_RIGHT + ENTER)
    firefox.wait_for("#end-title", "All checked")
    return (int(guess) + 90) % 360


def test_uploads_are_shown_checked_and_downloaded(
    firefox, downloads, server, tmp_path, portrait, photo
):
    files = {tmp_path / "portrait.jpg": photo, tmp_path / "noise.jpg": noise()}
    for path, data in files.items():
        path.write_bytes(data)
    firefox.call("Navigate", url=server)
    firefox.on("#picker", "ElementSendKeys", text="\n".join(map(str, files)))
    firefox.wait_for("#summary", "2 photos: 1 to check")
    eventually(lambda: difference(shown(firefox.screenshot(".card .stage")), portrait) < 12)
    firefox.on("#check", "ElementClick")
    degrees = turn_right_and_accept(firefox)
    firefox.on("#finish-download", "ElementClick")
    eventually(lambda: zipfile.is_zipfile(downloads / "upright.zip"))
    saved = unzipped((downloads / "upright.zip").read_bytes())
    assert [rotation_of(saved[path.name], data) for path, data in files.items()] == [180, degrees]


def test_review_writes_a_choice(firefox, tmp_path):
    (path := tmp_path / "noise.jpg").write_bytes(noise())
    with reviewing(tmp_path) as review:
        firefox.call("Navigate", url=review.url)
        degrees = turn_right_and_accept(firefox)
        firefox.wait_for("#viewer .saved", "Saved")
    assert rotation_of(path.read_bytes(), noise()) == degrees
    assert (tmp_path / ".upright-undo").is_dir()
