import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import skimage.data
from PIL import Image, ImageOps

import upright
from model_build.evaluation.trials import svm_layers_alone
from tests.support import encode, turned
from upright.errors import BadOption
from upright.photo.formats import jpeg_decode

VERDICTS = {0: "right_side_up", 90: "sideways", 180: "upside_down", 270: "sideways"}
FACE = {"x": 178, "y": 62, "width": 92, "height": 116}
HEAD = 144, 32, 304, 192


@pytest.mark.parametrize("degrees", VERDICTS)
def test_a_portrait_is_put_right_at_every_turn(analyzer, portrait, degrees):
    result = analyzer.analyze(encode(turned(portrait.crop((0, 0, 512, 400)), degrees)))
    assert (result.verdict, result.rotate_clockwise) == (VERDICTS[degrees], degrees)
    assert sum(result.probabilities.values()) == pytest.approx(1)
    assert result.confidence == result.probabilities[str(degrees)]
    assert result.reason in ("scene", "faces_and_scene")
    (face,) = result.faces
    assert face.rotate_clockwise == degrees
    assert face.upright_box.model_dump() == pytest.approx(FACE, abs=12)


@pytest.mark.parametrize("degrees", VERDICTS)
def test_layers_1_and_2_alone_tell_a_portraits_turn(analyzer, portrait, degrees):
    """They are trained to miss few faces, and are seldom sure alone."""
    alone = upright.Analyzer(svm_layers_alone(analyzer.model))
    result = alone.analyze(turned(portrait.crop((0, 0, 512, 400)), degrees), min_confidence=0.6)
    assert (result.rotate_clockwise, result.reason) == (degrees, "faces")


@pytest.mark.parametrize("degrees", VERDICTS)
@pytest.mark.parametrize("faces", [True, False])
def test_a_scene_without_faces_is_put_right(analyzer, pagoda, degrees, faces):
    result = analyzer.analyze(encode(turned(pagoda, degrees)), faces=faces)
    assert (result.rotate_clockwise, result.reason) == (degrees, "scene")
    assert result.faces == ([] if faces else None)


def test_an_old_print_is_put_right(analyzer, pagoda):
    sepia = ImageOps.colorize(pagoda.convert("L"), "#402a14", "#f5e8cc")
    scan = ImageOps.expand(sepia, 30, "white").rotate(
        2, Image.Resampling.BILINEAR, fillcolor="white"
    )
    assert analyzer.analyze(encode(turned(scan, 270))).rotate_clockwise == 270


def test_faces_alone_say_nothing_of_a_scene(analyzer, pagoda):
    result = analyzer.analyze(pagoda, evidence="faces")
    assert (result.verdict, result.rotate_clockwise) == ("undecided", None)
    assert result.reason == "no_evidence"


def test_turning_a_doubtful_picture_turns_its_probabilities(analyzer):
    picture = skimage.data.immunohistochemistry()
    answers = [analyzer.analyze(np.rot90(picture, k)).probabilities for k in range(4)]
    rolled = [np.roll(list(answer.values()), -k) for k, answer in enumerate(answers)]
    assert np.ptp(rolled, axis=0).max() < 0.1


def no_way_up():
    rng = np.random.default_rng(0)
    for shade in (0, 128, 255):
        yield np.full((300, 400, 3), shade, np.uint8)
    yield rng.integers(256, size=(300, 400, 3), dtype=np.uint8)
    yield rng.normal(200, 4, (400, 300)).astype(np.uint8)
    yield from (skimage.data.grass(), skimage.data.gravel(), skimage.data.checkerboard())
    for shape in ((1, 1), (1, 5000), (3000, 2), (13, 13)):
        yield rng.integers(256, size=shape, dtype=np.uint8)


@pytest.mark.parametrize("picture", list(no_way_up()), ids=lambda picture: str(picture.shape))
@pytest.mark.parametrize("faces", [True, False])
def test_blank_noise_and_texture_are_undecided(analyzer, picture, faces):
    result = analyzer.analyze(picture, faces=faces)
    assert result.verdict == "undecided"
    assert not result.faces


def test_one_sideways_head_does_not_turn_a_group(analyzer, portrait, pagoda):
    group = pagoda.copy()
    for place, (side, degrees) in enumerate([(100, 0), (100, 0), (150, 90), (100, 0)]):
        group.paste(turned(portrait.crop(HEAD).resize((side, side)), degrees), (160 * place, 260))
    result = analyzer.analyze(group)
    assert result.rotate_clockwise == 0
    assert sorted(face.rotate_clockwise for face in result.faces) == [0, 0, 0, 90]


@pytest.mark.parametrize("faces", [True, False])
def test_someone_lying_down_does_not_turn_the_photo(analyzer, portrait, pagoda, faces):
    photo = pagoda.copy()
    photo.paste(turned(portrait.crop((120, 20, 330, 400)).resize((105, 190)), 90), (380, 310))
    assert analyzer.analyze(photo, faces=faces).rotate_clockwise in (0, None)


@pytest.mark.parametrize("crop", [(175, 60, 275, 185), (190, 0, 512, 300), (0, 85, 400, 400)])
def test_a_face_may_fill_the_frame_or_be_cut_by_its_edge(analyzer, portrait, crop):
    picture = portrait.crop(crop)
    (face,) = analyzer.analyze(picture).faces
    box = face.box
    assert 0 <= box.x < 225 - crop[0] < box.x + box.width <= picture.width
    assert 0 <= box.y < 125 - crop[1] < box.y + box.height <= picture.height


def test_a_crowd_is_found_whole(analyzer, portrait):
    crowd = np.tile(np.asarray(portrait.crop(HEAD).resize((60, 60))), (20, 25, 1))
    faces = analyzer.analyze(crowd, min_face_size=24).faces
    assert len(faces) == 500
    assert [face.probability for face in faces] == sorted(f.probability for f in faces)[::-1]


def test_min_face_size_sets_what_is_looked_for(analyzer, portrait):
    picture = Image.new("RGB", (2400, 1600), "grey")
    picture.paste(portrait.resize((150, 150)), (900, 700))
    assert analyzer.analyze(picture).faces == []
    assert len(analyzer.analyze(picture, min_face_size=24).faces) == 1
    with pytest.raises(BadOption, match="smallest allowed is 15"):
        analyzer.analyze(picture, min_face_size=14)


def test_two_turns_leave_out_the_sideways_ones(analyzer, portrait):
    result = analyzer.analyze(turned(portrait, 180), turns=2)
    assert result.rotate_clockwise == 180
    assert result.probabilities["90"] == result.probabilities["270"] == 0


def test_undecided_leaves_the_boxes_as_they_are(analyzer, portrait):
    result = analyzer.analyze(turned(portrait, 90), min_confidence=1)
    assert (result.verdict, result.reason) == ("undecided", "weak_evidence")
    assert result.faces[0].box == result.faces[0].upright_box


def test_faces_at_odds_are_conflicting_evidence(analyzer, portrait):
    head = np.asarray(portrait.crop(HEAD))
    result = analyzer.analyze(np.hstack([head, head[::-1, ::-1]]))
    assert (result.verdict, result.reason) == ("undecided", "conflicting_evidence")


@pytest.mark.parametrize("option", [{"turns": 3}, {"min_confidence": 2}, {"face": False}], ids=str)
def test_a_bad_option_is_named(analyzer, portrait, option):
    with pytest.raises(BadOption, match=next(iter(option))):
        analyzer.analyze(portrait, **option)


def test_threads_and_pickled_copies_agree(analyzer, portrait):
    photos = [encode(turned(portrait, degrees)) for degrees in VERDICTS] * 8
    expected = [upright.analyze(photo) for photo in photos]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(pickle.loads(pickle.dumps(analyzer)).analyze, photos)) == expected


def test_serving_imports_nothing_of_training():
    script = (
        "import sys, upright; upright.Analyzer().warm_up();"
        "sys.exit(bool({'sklearn', 'torch', 'model_build'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_warming_up_leaves_no_kernel_to_compile(portrait, tmp_path):
    """A read-only container could not cache one."""
    portrait.save(tmp_path / "portrait.jpg")
    script = """
import gc, sys, numba, upright
def compiled():
    kernels = [each for each in gc.get_objects() if type(each).__name__ == "CPUDispatcher"]
    return sum(len(kernel.signatures) for kernel in kernels)
analyzer = upright.Analyzer()
analyzer.warm_up()
before = compiled()
for options in ({}, {"faces": False, "evidence": "faces"}, {"turns": 2, "min_face_size": 500}):
    analyzer.analyze(sys.argv[1], **options)
assert compiled() == before > 0
"""
    assert subprocess.run([sys.executable, "-c", script, tmp_path / "portrait.jpg"]).returncode == 0


def test_two_threads_decode_at_the_same_time(analyzer, portrait, monkeypatch):
    both, samples = threading.Barrier(2, timeout=5), jpeg_decode.pixels

    def meeting(*arguments):
        both.wait()
        return samples(*arguments)

    monkeypatch.setattr(jpeg_decode, "pixels", meeting)
    with ThreadPoolExecutor(2) as pool:
        results = pool.map(analyzer.analyze, [encode(portrait)] * 2)
    assert [result.verdict for result in results] == ["right_side_up"] * 2
