"""What the server of `upright review` writes, and whom and what it refuses."""

import io
import json
import os
import sys
from contextlib import ExitStack
from unittest import mock

import httpx
import pikepdf
import psutil
import pytest
from PIL import Image, ImageOps, ImageSequence
from starlette.testclient import TestClient

from tests.api.harness import eventually
from tests.page.using import (
    XMP_HALF_TURN,
    noise,
    noise_image,
    reviewing,
    rotation_of,
    shown,
    upright,
    with_signature,
)
from tests.photo.test_dropped import signed
from tests.support import encode, turned
from upright.api.review.app import create_app
from upright.api.review.session import Session
from upright.cli import main
from upright.library import journal
from upright.library.cache import Cache
from upright.library.judge import Judge
from upright.options import FixOptions


def orientation(degrees, mirrored=False):
    return None if degrees is None else {"degrees": degrees, "mirrored": mirrored}


class Review(TestClient):
    """The application in this process, with every photo judged. It acts as one tab would."""

    def __init__(self, session):
        super().__init__(create_app(session))
        eventually(lambda: not session.feed.since(0).waiting)
        self.reload()

    def reload(self):
        latest = {item["id"]: item for item in self.get("photos").json()["photos"]}
        self.items = [item for item in latest.values() if item["state"] != "gone"]
        return self

    def item(self, name, page=1):
        return next(item for item in self.items if (item["name"], item["page"]) == (name, page))

    def states(self):
        return {item["name"]: item["state"] for item in self.reload().items}

    def choose(self, name, degrees, page=1, mirrored=False):
        """Returns the item as it is afterwards, with any `refusal`."""
        item, choice = self.item(name, page), orientation(degrees, mirrored)
        request = {"id": item["id"], "choice": choice, "replaces": item["choice"]}
        reply = self.put("choices", json=[request]).json()
        item.update(*reply["photos"])
        return item | {"refusal": reply["refusals"].get(item["id"])}

    def picture(self, name, page=1):
        return self.get(f"photos/{self.item(name, page)['id']}/picture")


@pytest.fixture
def start(analyzer):
    """Starts a review, which lasts until the test ends."""

    def start(*paths, cache=None, **options):
        judge = Judge(analyzer, FixOptions(**options), cache)
        session = Session(list(map(str, paths)), judge)
        running.enter_context(session.judging())
        return Review(session)

    with ExitStack() as running:
        yield start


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


def test_judging_matches_fix_and_writes_nothing(start, analyzer, box, portrait, photo):
    odd = os.fsdecode(b"caf\xe9.jpg")
    files = {"b.jpg": photo, odd: encode(portrait), "cut.jpg": photo[:300], "notes.txt": b"words"}
    files["back.png"] = encode(Image.new("L", (850, 1100), 250), "PNG")
    for name, data in files.items():
        (box / name).write_bytes(data)
    review = start(box)
    assert {item["name"]: item["state"] for item in review.items} == {
        "a.jpg": "doubtful",
        "b.jpg": "proposed",
        "back.png": "blank",
        "caf?.jpg": "upright",
        "cut.jpg": "failed",
    }
    probabilities = review.item("a.jpg")["answer"]["probabilities"]
    assert probabilities == analyzer.fix(noise()).result.probabilities
    assert {path.name: path.read_bytes() for path in box.iterdir()} == files | {"a.jpg": noise()}


def test_choices_and_pictures_refer_to_the_photo_as_it_first_was(start, box):
    review = start(box)
    for degrees in (90, 90, 180, 0, 270):
        assert review.choose("a.jpg", degrees)["choice"] == orientation(degrees)
        assert rotation_of((box / "a.jpg").read_bytes(), noise()) == degrees
        assert rotation_of(review.picture("a.jpg").content, noise()) == 0
    assert review.choose("a.jpg", None)["choice"] is None
    assert (box / "a.jpg").read_bytes() == noise()
    assert start(box).item("a.jpg")["state"] == "doubtful"


def test_choice_of_an_earlier_review_can_be_changed_and_is_never_taken_back(start, box):
    start(box).choose("a.jpg", 90)
    review = start(box)
    assert review.item("a.jpg")["choice"] == orientation(0)
    for degrees, on_disk in ((90, 180), (0, 90), (None, 90)):
        assert review.choose("a.jpg", degrees)["choice"] == orientation(degrees or 0)
        assert rotation_of((box / "a.jpg").read_bytes(), noise()) == on_disk
    assert len(list((box / ".upright-undo").iterdir())) == 1


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF"])
@pytest.mark.parametrize("degrees", [0, 90])
def test_picture_is_mirrored_without_loss(start, tmp_path, format, degrees):
    (path := tmp_path / f"slide.{format}").write_bytes(original := noise(format=format))
    review = start(path)
    assert review.choose(path.name, degrees, mirrored=True)["choice"] == orientation(degrees, True)
    expected = ImageOps.mirror(shown(original)).rotate(-degrees, expand=True)
    assert shown(path.read_bytes()).tobytes() == expected.tobytes()
    assert rotation_of(review.picture(path.name).content, original) == 0
    assert start(path).item(path.name)["earlier"] == orientation(degrees, True)


def test_second_tab_cannot_replace_a_choice_that_it_has_not_seen(start, box):
    review = start(box)
    review.choose("a.jpg", 90)
    review.item("a.jpg")["choice"] = None  # As a second tab still has it.
    assert "another tab" in review.choose("a.jpg", 180)["refusal"]
    assert rotation_of((box / "a.jpg").read_bytes(), noise()) == 90
    assert review.choose("a.jpg", 180)["refusal"] is None


def test_undo_and_fix_in_another_terminal_are_noticed(start, box, photo):
    (box / "b.jpg").write_bytes(photo)
    review = start(box)
    review.choose("a.jpg", 0)  # This changes the records, and not the photo.
    upright("undo", box)
    eventually(lambda: not any(item["choice"] for item in review.reload().items))
    upright("fix", "--in-place", "--jobs=1", box)
    eventually(lambda: review.states() == {"a.jpg": "doubtful", "b.jpg": "turned"})
    assert review.item("b.jpg")["earlier"] == orientation(180)
    (box / "a.jpg").unlink()
    eventually(lambda: review.states() == {"b.jpg": "turned"})


def test_choice_survives_when_another_program_only_touches_the_file(start, box):
    review = start(box)
    review.choose("a.jpg", 90)
    os.utime(box / "a.jpg", (0, 0))
    assert review.picture("a.jpg").status_code == 409
    assert review.reload().item("a.jpg")["choice"] == orientation(90)
    assert rotation_of(review.picture("a.jpg").content, noise()) == 0
    review.choose("a.jpg", 180)
    assert rotation_of((box / "a.jpg").read_bytes(), noise()) == 180


def test_pages_that_fix_turned_say_so_and_a_screenful_is_one_write(start, box, portrait):
    later = [portrait.copy(), noise_image(1), noise_image(2)]
    path = box / "scan.pdf"
    path.write_bytes(encode(turned(portrait, 90), "PDF", save_all=True, append_images=later))
    upright("fix", "--in-place", "--jobs=1", path)
    review = start(path)
    assert [(item["state"], item["earlier"]) for item in review.items[:2]] == [
        ("turned", orientation(90)),
        ("upright", None),
    ]
    assert not any(item["mirrorable"] for item in review.items)
    both = [{"id": i["id"], "choice": orientation(180), "replaces": None} for i in review.items[2:]]
    with mock.patch("upright.library.journal.change", wraps=journal.change) as write:
        assert not review.put("choices", json=both).json()["refusals"]
    assert write.call_count == 1
    with pikepdf.open(path) as document:
        assert [page.get("/Rotate", 0) for page in document.pages] == [90, 0, 180, 180]


def test_signed_pdf_is_refused_once_and_then_left_alone(start, box):
    pages = noise(1, "PDF", save_all=True, append_images=[noise_image(2)])
    (path := box / "signed.pdf").write_bytes(original := with_signature(pages))
    review = start(path)
    assert "signed" in review.choose("signed.pdf", 90)["refusal"]
    assert [(i["state"], i["choice"]) for i in review.reload().items] == [("held", None)] * 2
    assert path.read_bytes() == original


def test_photo_with_an_orientation_in_its_sidecar_is_left_alone(start, box, photo):
    (box / "b.jpg").write_bytes(photo)
    (box / "b.jpg.xmp").write_bytes(sidecar := XMP_HALF_TURN.replace(b'"3"', b'"6"'))
    review = start(box)
    assert review.item("b.jpg")["state"] == "held"
    assert "sidecar" in review.choose("b.jpg", 180)["refusal"]
    assert (box / "b.jpg.xmp").read_bytes() == sidecar


def test_options_of_fix_apply_and_the_likeliest_wrong_photo_comes_first(start, box, portrait):
    for name, degrees in (("b.jpg", 0), ("c.jpg", 90)):
        (box / name).write_bytes(encode(turned(portrait, degrees)))
    review = start(box, min_confidence=1.0, effort="fast")
    assert set(review.states().values()) == {"doubtful"}
    ranked = sorted(review.items, key=lambda item: -item["priority"])
    assert [item["name"] for item in ranked] == ["c.jpg", "a.jpg", "b.jpg"]


def test_folder_is_judged_as_fix_judges_it_and_a_second_review_reads_nothing(
    start, box, portrait, capsys
):
    small = encode(portrait.resize((160, 160)))
    for number in range(24):
        (box / f"b{number}.jpg").write_bytes(small)
    upright("fix", "--dry-run", "--json", "--jobs=1", "--no-cache", box)
    rows = map(json.loads, capsys.readouterr().out.splitlines())
    by_fix = next(row for row in rows if row.get("path", "").endswith("a.jpg"))["probabilities"]
    assert by_fix["0"] > 0.8  # Alone, the noise has about a quarter.

    cache = Cache(box.parent / "cache.sqlite")
    assert start(box, cache=cache).item("a.jpg")["answer"]["probabilities"] == by_fix
    with mock.patch("upright.library.original.read_bytes", side_effect=AssertionError):
        assert set(start(box, cache=cache).states().values()) <= {"upright", "doubtful"}
    cache.close()


def test_pages_are_settled_one_by_one_over_several_reviews(start, box, portrait):
    pages, path = [turned(portrait, 90), noise_image(1), noise_image(2)], box / "scan.tif"
    path.write_bytes(encode(pages[0], "TIFF", save_all=True, append_images=pages[1:]))
    review = start(path)
    review.choose("scan.tif", 90, page=1)
    review.choose("scan.tif", 180, page=2)
    assert rotation_of(review.picture("scan.tif", 2).content, pages[1]) == 0
    review = start(path)
    assert [item["choice"] for item in review.items] == [orientation(0)] * 2 + [None]
    review.choose("scan.tif", 270, page=3)
    document = Image.open(io.BytesIO(path.read_bytes()))
    after = [each.convert("RGB") for each in ImageSequence.Iterator(document)]
    assert list(map(rotation_of, after, pages)) == [90, 180, 270]


def test_signed_photo_carries_a_warning_until_it_is_turned(start, box, portrait):
    (box / "b.jpg").write_bytes(signed(turned(portrait, 90), "JPEG"))
    review = start(box)
    assert "would invalidate" in review.item("b.jpg")["note"]
    assert "Dropped" in review.choose("b.jpg", 90)["note"]
    assert "would invalidate" in review.choose("b.jpg", None)["note"]


def test_photo_that_another_program_changed_is_left_alone(start, box):
    review = start(box)
    (box / "a.jpg").write_bytes(noise(7))
    reply = review.choose("a.jpg", 90)
    assert reply["choice"] is None
    assert "another program" in reply["refusal"]
    assert rotation_of(review.reload().picture("a.jpg").content, noise(7)) == 0
    assert (box / "a.jpg").read_bytes() == noise(7)


def test_links_are_not_followed_out_of_the_paths(start, box, outside):
    (box / "link.jpg").symlink_to(outside / "a.jpg")
    (box / "folder").symlink_to(outside)
    review = start(box)
    assert [item["name"] for item in review.items] == ["a.jpg"]
    for id in (-1, 1, "..%2F..%2Fbox2%2Fa.jpg"):
        assert review.get(f"photos/{id}/picture").status_code in (404, 409)
    assert review.get("page/..%2F__init__.py").status_code == 404


@pytest.mark.parametrize(
    ("name", "target"),
    [("a.jpg", "a.jpg"), ("", ""), ("a.jpg.xmp", "a.jpg"), (".upright-undo", "")],
    ids=["photo", "folder", "sidecar", "journal"],
)
def test_link_that_appears_during_the_review_is_refused(start, box, outside, name, target):
    review = start(box)
    if (box / name).exists():
        (box / name).rename(box.parent / "moved")
    (box / name).symlink_to(outside / target)
    assert "outside the paths given" in review.picture("a.jpg").json()["detail"]
    assert review.choose("a.jpg", 90)["refusal"]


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


def test_missing_path_is_refused_before_a_link_is_printed(tmp_path, capsys):
    assert main(["review", str(tmp_path / "nowhere")]) == 2
    printed = capsys.readouterr()
    assert not printed.out
    assert "nowhere" in printed.err
