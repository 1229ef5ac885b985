"""What the server of `upright review` writes, and whom and what it refuses."""

import io
import os
import sys

import httpx
import psutil
import pytest
from PIL import Image, ImageSequence
from starlette.testclient import TestClient

from tests.api.harness import eventually
from tests.page.using import noise, noise_image, reviewing, turn_of, upright
from tests.photo.test_dropped import signed
from tests.support import encode, turned
from upright.api.review.app import create_app
from upright.api.review.link import Link
from upright.api.review.session import Session
from upright.library.judge import Judge
from upright.options import FixOptions


class Review(TestClient):
    """The application in this process, with every photo judged."""

    def __init__(self, analyzer, *paths):
        session, link = Session(list(map(str, paths)), Judge(analyzer, FixOptions())), Link()
        link.socket.close()
        super().__init__(create_app(session, link), link.url)
        with session.judging():
            eventually(lambda: not session.feed.since(0).waiting)
        self.items = self.get("photos").json()["photos"]

    def item(self, name, page=1):
        return next(item for item in self.items if (item["name"], item["page"]) == (name, page))

    def choose(self, name, turn, page=1):
        return self.put(f"photos/{self.item(name, page)['id']}/choice", json={"turn": turn}).json()

    def picture(self, name, page=1):
        return self.get(f"photos/{self.item(name, page)['id']}/picture")


@pytest.fixture
def box(tmp_path):
    (tmp_path / "box").mkdir()
    (tmp_path / "box/a.jpg").write_bytes(noise())
    return tmp_path / "box"


@pytest.fixture
def outside(tmp_path):
    """Its name starts as the box's does."""
    (tmp_path / "box2").mkdir()
    (tmp_path / "box2/a.jpg").write_bytes(noise(1))
    yield tmp_path / "box2"
    assert {p.name: p.read_bytes() for p in (tmp_path / "box2").iterdir()} == {"a.jpg": noise(1)}


def test_photos_are_judged_as_fix_would_and_nothing_is_written(analyzer, box, portrait, photo):
    odd = os.fsdecode(b"caf\xe9.jpg")
    files = {"b.jpg": photo, odd: encode(portrait), "cut.jpg": photo[:300], "notes.txt": b"words"}
    for name, data in files.items():
        (box / name).write_bytes(data)
    review = Review(analyzer, box)
    assert {item["name"]: item["standing"] for item in review.items} == {
        "a.jpg": "doubtful",
        "b.jpg": "proposed",
        "caf?.jpg": "upright",
        "cut.jpg": "failed",
    }
    odds = review.item("a.jpg")["answer"]["probabilities"]
    assert odds == analyzer.fix(noise()).result.probabilities
    assert {path.name: path.read_bytes() for path in box.iterdir()} == files | {"a.jpg": noise()}


def test_choices_and_pictures_refer_to_the_photo_as_it_first_was(analyzer, box):
    review = Review(analyzer, box)
    for turn in (90, 90, 180, 0, 270):
        assert review.choose("a.jpg", turn)["choice"] == turn
        assert turn_of((box / "a.jpg").read_bytes(), noise()) == turn
        assert turn_of(review.picture("a.jpg").content, noise()) == 0
    assert review.choose("a.jpg", None)["choice"] is None
    assert (box / "a.jpg").read_bytes() == noise()
    assert Review(analyzer, box).item("a.jpg")["standing"] == "doubtful"


def test_choice_of_an_earlier_review_can_be_changed_and_is_never_taken_back(analyzer, box):
    Review(analyzer, box).choose("a.jpg", 90)
    review = Review(analyzer, box)
    assert review.item("a.jpg")["choice"] == 0
    for turn, on_disk in ((90, 180), (0, 90), (None, 90)):
        assert review.choose("a.jpg", turn)["choice"] == (turn or 0)
        assert turn_of((box / "a.jpg").read_bytes(), noise()) == on_disk
    assert len(list((box / ".upright-undo").iterdir())) == 1


def test_resumed_review_starts_where_the_last_one_ended(analyzer, box, monkeypatch):
    monkeypatch.setattr("upright.api.review.session._MOST_THREADS", 1)
    for name in "bcd":
        (box / f"{name}.jpg").write_bytes(noise(ord(name)))
    Review(analyzer, box).choose("b.jpg", 0)
    assert [item["name"][0] for item in Review(analyzer, box).items] == list("bcda")


def test_pages_are_settled_one_by_one_over_several_reviews(analyzer, box, portrait):
    pages, path = [turned(portrait, 90), noise_image(1), noise_image(2)], box / "scan.tif"
    path.write_bytes(encode(pages[0], "TIFF", save_all=True, append_images=pages[1:]))
    review = Review(analyzer, path)
    review.choose("scan.tif", 90, page=1)
    review.choose("scan.tif", 180, page=2)
    assert turn_of(review.picture("scan.tif", 2).content, pages[1]) == 0
    review = Review(analyzer, path)
    assert [item["choice"] for item in review.items] == [0, 0, None]
    review.choose("scan.tif", 270, page=3)
    document = Image.open(io.BytesIO(path.read_bytes()))
    after = [each.convert("RGB") for each in ImageSequence.Iterator(document)]
    assert list(map(turn_of, after, pages)) == [90, 180, 270]


def test_signed_photo_carries_a_warning_until_it_is_turned(analyzer, box, portrait):
    (box / "b.jpg").write_bytes(signed(turned(portrait, 90), "JPEG"))
    review = Review(analyzer, box)
    assert "would invalidate" in review.item("b.jpg")["note"]
    assert "Dropped" in review.choose("b.jpg", 90)["note"]
    assert "would invalidate" in review.choose("b.jpg", None)["note"]


def test_photo_that_another_program_changed_is_left_alone(analyzer, box):
    review = Review(analyzer, box)
    (box / "a.jpg").write_bytes(noise(7))
    reply = review.choose("a.jpg", 90)
    assert reply["choice"] is None
    assert "Another program" in reply["problem"]["detail"]
    assert (box / "a.jpg").read_bytes() == noise(7)


def test_links_are_not_followed_out_of_the_paths(analyzer, box, outside):
    (box / "link.jpg").symlink_to(outside / "a.jpg")
    (box / "folder").symlink_to(outside)
    review = Review(analyzer, box)
    assert [item["name"] for item in review.items] == ["a.jpg"]
    for id in (-1, 1, "..%2F..%2Fbox2%2Fa.jpg"):
        assert review.get(f"photos/{id}/picture").status_code in (404, 422)
    assert review.get("page/..%2F__init__.py").status_code == 404


@pytest.mark.parametrize(
    ("name", "target"),
    [("a.jpg", "a.jpg"), ("", ""), ("a.jpg.xmp", "a.jpg"), (".upright-undo", "")],
    ids=["photo", "folder", "sidecar", "journal"],
)
def test_link_that_appears_during_the_review_is_refused(analyzer, box, outside, name, target):
    review = Review(analyzer, box)
    if (box / name).exists():
        (box / name).rename(box.parent / "moved")
    (box / name).symlink_to(outside / target)
    assert "outside the paths given" in review.picture("a.jpg").json()["detail"]
    assert "outside the paths given" in review.choose("a.jpg", 90)["problem"]["detail"]


def test_only_its_own_link_is_answered_and_the_browser_gets_a_ticket(box, tmp_path):
    told = tmp_path / "told"
    browser = f"""{sys.executable} -c 'import sys; open("{told}", "w").write(sys.argv[1])' %s"""
    with reviewing(box, options=(), env=os.environ | {"BROWSER": browser}) as review:
        link = httpx.URL(review.url)
        with httpx.Client(base_url=link, timeout=60) as client:
            page = client.get("")
            assert (page.status_code, page.headers["cache-control"]) == (200, "no-store")
            listening = psutil.Process(review.pid).net_connections()
            assert {each.laddr.ip for each in listening} == {"127.0.0.1"}

            for path in ("/", "/photos", f"/{'0' * 32}/photos", f"{link.path[:-2]}/photos"):
                assert client.get(link.copy_with(path=path)).status_code == 403
            for host in ("photos.example", f"photos.example:{link.port}", "127.0.0.1"):
                assert client.get("photos", headers={"Host": host}).status_code == 403

            eventually(lambda: told.exists() and told.read_text())
            assert link.path not in told.read_text()
            assert client.get(told.read_text()).headers["location"] == review.url
            assert client.get(told.read_text()).status_code == 403


def test_missing_path_is_refused_before_a_link_is_printed(tmp_path):
    run = upright("review", tmp_path / "nowhere")
    assert (run.returncode, run.stdout) == (2, "")
    assert "nowhere" in run.stderr
