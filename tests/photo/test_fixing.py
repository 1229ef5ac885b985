"""Reading and correcting, with the shipped model as the judge."""

import subprocess
import sys

import numpy as np
import pytest

from tests.photo.samples import FORMS, TAGGED, difference, exif_block, shown, stored_for
from tests.support import encode, turned
from upright import errors


@pytest.fixture(scope="module")
def head(portrait):
    return portrait.crop((90, 0, 370, 320))


def best_box(result):
    return np.array(list(result.faces[0].box.model_dump().values()))


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gets_the_same_verdict_and_box(analyzer, head, name):
    picture = turned(head, 180)
    result = analyzer.analyze(FORMS[name](picture))
    assert result.verdict == "upside_down"
    assert np.abs(best_box(result) - best_box(analyzer.analyze(picture))).max() <= 6


@pytest.mark.parametrize("tag", range(2, 9))
def test_every_tag_gets_the_same_verdict_and_box(analyzer, head, tag):
    result = analyzer.analyze(encode(stored_for(head, tag), "PNG", exif=exif_block(tag)))
    assert (result.verdict, result.image.exif_orientation) == ("right_side_up", tag)
    assert result.faces == analyzer.analyze(head).faces


def test_every_sample_file_is_analyzed(analyzer, shared):
    paths = (shared / "data" / "formats").glob("*/*.*")
    results = [analyzer.analyze(p, faces=False) for p in paths if p.suffix not in (".txt", ".rst")]
    assert len(results) == 60
    assert {result.image.format for result in results} == set(TAGGED)


@pytest.mark.parametrize("mode", ["lossless", "pixels"])
@pytest.mark.parametrize("name", [name for name in FORMS if "-" not in name])
def test_fixing_twice_equals_fixing_once(analyzer, head, name, mode):
    once = analyzer.fix(FORMS[name](turned(head, 270)), mode=mode, min_confidence=0.8)
    assert (once.rotate_clockwise, once.result.verdict) == (270, "sideways")
    assert difference(shown(once.data), head) < 6
    twice = analyzer.fix(once.data, mode=mode, min_confidence=0.8)
    assert (twice.data, twice.method, twice.rotate_clockwise) == (once.data, "unchanged", 0)


def test_at_most_three_upright_photos_in_two_thousand_are_rotated(analyzer, shared):
    paths = [p for name in ("everyday", "fddb") for p in (shared / "data" / name).rglob("*.jpg")]
    wrong = [path for path in paths if analyzer.fix(path).method != "unchanged"]
    assert len(paths) > 2000
    assert len(wrong) <= 0.0015 * len(paths)


def test_an_undecided_photo_comes_back_byte_for_byte(analyzer, head):
    data = encode(head.point(lambda _: 128))
    fixed = analyzer.fix(data)
    assert (fixed.result.verdict, fixed.data, fixed.method) == ("undecided", data, "unchanged")


@pytest.mark.parametrize("degrees", [0, 90, "180"])
def test_a_chosen_rotation_overrules_the_verdict(analyzer, head, degrees):
    fixed = analyzer.fix(
        encode(turned(head, 270), "PNG"), rotate_clockwise=degrees, min_confidence=0.8
    )
    assert (fixed.rotate_clockwise, fixed.result.rotate_clockwise) == (int(degrees), 270)
    assert np.array_equal(shown(fixed.data), turned(head, 270 - int(degrees)))


@pytest.mark.parametrize("option", [{"rotate_clockwise": 45}, {"mode": "best"}, {"rotate": 90}])
def test_a_bad_option_is_named(analyzer, head, option):
    with pytest.raises(errors.BadOption, match=next(iter(option))):
        analyzer.fix(encode(head), **option)


def test_only_files_can_be_fixed(analyzer, head):
    with pytest.raises(errors.UnsupportedFormat, match="file is needed"):
        analyzer.fix(head)


def test_the_options_load_no_imaging_library():
    code = "import sys, upright.options; print({'PIL', 'cv2', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
