import pytest
from PIL import Image, ImageOps

from tests.support import encode, turned
from upright.errors import FileRefused
from upright.library import apply, journal
from upright.library.choices import choose, take_back
from upright.library.original import Original
from upright.library.plan import Planner
from upright.library.search import entry_of, photos
from upright.library.standing import ReviewState, standing
from upright.library.undo import undo
from upright.options import FixOptions
from upright.photo.source import DEFAULT_LIMITS
from upright.photo.xmp import XmpPacket


@pytest.fixture
def entry(tmp_path, portrait):
    (tmp_path / "a.jpg").write_bytes(encode(turned(portrait.crop((60, 0, 420, 300)), 90)))
    return entry_of(tmp_path / "a.jpg")


def displayed_size(entry):
    with Image.open(entry.path) as image:
        return ImageOps.exif_transpose(image).size


@pytest.mark.parametrize(("degrees", "size"), [(0, (300, 360)), (90, (360, 300))])
def test_a_choice_is_written_remembered_and_taken_back(entry, tmp_path, degrees, size):
    photo = tmp_path / "a.jpg"
    before = photo.read_bytes(), photo.stat().st_mtime_ns
    assert standing(entry) == ReviewState()
    assert choose(entry, degrees, journal.new_run()).applied == degrees
    assert displayed_size(entry) == size
    assert standing(entry) == ReviewState(settled=True, turned_by_person=degrees)
    assert (take_back(entry), take_back(entry)) == (True, False)
    assert (photo.read_bytes(), photo.stat().st_mtime_ns) == before
    assert (standing(entry), list(tmp_path.iterdir())) == (ReviewState(), [photo])


def test_a_choice_lies_over_what_fix_did(entry, analyzer, tmp_path):
    original, run = Original.read(entry, DEFAULT_LIMITS), journal.new_run()
    _, plan = Planner(analyzer).plan(original, FixOptions(min_confidence=0.6), run)
    apply.in_place(plan, run)
    by_fix = ReviewState(turned_by_fix=90, changed_by_fix=True)
    assert (standing(entry), take_back(entry)) == (by_fix, False)

    review = journal.new_run()
    for degrees in (180, 90):
        choose(entry, degrees, review)
    assert len(list(undo([str(tmp_path)]))) == 1
    assert (standing(entry), (tmp_path / "a.jpg").read_bytes()) == (by_fix, plan.data)


def test_photos_come_one_by_one_and_never_through_a_found_link(tmp_path):
    for name in ("box/a.jpg", "box/later/b.jpg", "outside.jpg"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "box/link.jpg").symlink_to(tmp_path / "outside.jpg")
    listed = photos([str(tmp_path / "box"), str(tmp_path / "box/a.jpg")])
    assert next(listed).name == "box/a.jpg"
    (tmp_path / "box/later/c.jpg").touch()
    assert [entry.name for entry in listed] == ["box/later/b.jpg", "box/later/c.jpg"]


def test_a_choice_follows_no_link_out_of_the_folder(entry, tmp_path, tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside")
    packet = XmpPacket(b"")
    packet.set_orientation(1)
    (outside / "a.xmp").write_bytes(packet.to_bytes())
    (tmp_path / "a.jpg.xmp").symlink_to(outside / "a.xmp")
    (tmp_path / ".upright-undo").symlink_to(outside)
    with pytest.raises(FileRefused, match="must be a folder"):
        choose(entry, 90, journal.new_run())
    (tmp_path / ".upright-undo").unlink()
    assert "a.jpg.xmp is a link" in choose(entry, 90, journal.new_run()).notes[0]
    assert [path.read_bytes() for path in outside.iterdir()] == [packet.to_bytes()]
