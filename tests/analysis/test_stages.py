"""The one list of stages: what may change a probability, and what may not."""

import math
from dataclasses import replace

import numpy as np
import pytest
import skimage.data
from PIL import Image, ImageDraw, ImageFont

import upright
from model_build.evaluation.trials import camera_exif
from tests.support import encode, turned
from upright.analysis.evidence import Evidence
from upright.analysis.scene import view_scene
from upright.model import runtime
from upright.model.card import FaceStage, SceneStage
from upright.options import FixOptions, Options
from upright.photo.orientation import Orientation

NOISE = np.random.default_rng(0).integers(256, size=(200, 300, 3), dtype=np.uint8)


def with_stages(analyzer, *stages):
    card = analyzer.card.model_copy(update={"stages": list(stages)})
    return upright.Analyzer(replace(analyzer.model, card=card))


def first_view(analyzer):
    return next(stage for stage in analyzer.card.stages if stage.kind == "scene")


def as_sure_as(confidence, analyzer, photo):
    """An analyzer of one stage, weighted so that it is about that sure of `photo`."""
    first = first_view(analyzer)

    def weighted(weight):
        return with_stages(analyzer, first.model_copy(update={"weights": {first.name: [weight]}}))

    shares = np.array(list(weighted(1).analyze(photo, faces=False).probabilities.values()))
    return weighted(
        min(np.arange(0, 4, 0.01), key=lambda w: abs(max(shares**w) / sum(shares**w) - confidence))
    )


@pytest.mark.parametrize("effort", ["fast", "thorough"])
@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
def test_listing_faces_changes_no_probability(analyzer, portrait, pagoda, effort, kind):
    doubtful = Image.fromarray(skimage.data.immunohistochemistry())
    doubtful.paste(portrait.resize((150, 150)), (40, 300))
    for picture in (turned(portrait, 90), pagoda.resize((1300, 870)), doubtful):
        photo = encode(picture, kind, compress_level=1)
        bare = analyzer.analyze(photo, faces=False, effort=effort)
        for listing in (
            {},
            {"min_face_size": 14},
            {"min_face_size": 300, "min_face_probability": 0},
        ):
            listed = analyzer.analyze(photo, effort=effort, **listing)
            assert listed.model_copy(update={"faces": None}) == bare


@pytest.mark.parametrize("tag", range(1, 9))
@pytest.mark.parametrize("needed", range(4))
def test_every_view_speaks_of_the_picture_as_it_came(analyzer, portrait, tag, needed):
    network = runtime.Network(analyzer.model.networks["scene.onnx"])
    pixels = np.asarray(turned(portrait, 90 * needed))
    assert view_scene(network, pixels, 160, Orientation.from_exif(tag)).argmax() == needed


def test_fix_asks_for_more_confidence_than_analyze(analyzer, pagoda):
    photo = encode(turned(pagoda, 180))
    doubtful, fairly_sure, sure = (as_sure_as(c, analyzer, photo) for c in (0.85, 0.972, 0.998))
    assert doubtful.analyze(photo).verdict == "undecided"
    assert fairly_sure.analyze(photo).rotate_clockwise == 180
    assert fairly_sure.fix(photo).data == photo
    assert sure.fix(photo).rotate_clockwise == 180


def test_networks_are_opened_when_first_needed(monkeypatch, pagoda):
    opened, open_network = [], runtime.open_network
    monkeypatch.setattr(
        runtime, "open_network", lambda onnx: opened.append(onnx) or open_network(onnx)
    )
    analyzer = upright.Analyzer()
    networks = analyzer.model.networks
    assert opened == []
    analyzer.analyze(pagoda, faces=False, effort="thorough")
    assert networks["scene.onnx"] in opened
    analyzer.analyze(NOISE)
    assert networks["large.onnx"] not in opened
    analyzer.warm_up()
    assert sorted(map(len, opened)) == sorted(map(len, networks.values()))


def test_a_thorough_stage_runs_only_at_that_effort(analyzer):
    first = first_view(analyzer)
    two = with_stages(analyzer, first, FaceStage(effort="thorough"))
    for effort, searched in {"fast": False, "thorough": True}.items():
        seconds = two.analyze_timed(NOISE, Options(faces=False, effort=effort))[1]
        assert ("faces" in seconds) == searched


@pytest.mark.parametrize("turns", [2, 4])
def test_without_evidence_the_posterior_is_the_prior(analyzer, turns):
    blank = np.full((200, 200), 128, np.uint8)
    result = analyzer.analyze(blank, evidence="faces", prior_upright=0.7, turns=turns)
    assert result.probabilities["0"] == pytest.approx(0.7)
    assert result.probabilities["180"] == pytest.approx(0.3 / (turns - 1))
    assert result.reason == "no_evidence"


def test_a_cameras_photo_needs_more_evidence_to_be_turned(analyzer, pagoda):
    scan, shot = encode(turned(pagoda, 90)), encode(turned(pagoda, 90), exif=camera_exif())
    sure = as_sure_as(0.998, analyzer, scan)
    assert sure.fix(scan).rotate_clockwise == 90
    assert sure.fix(shot).data == shot
    assert sure.analyze(shot).probabilities == sure.analyze(scan).probabilities
    assert as_sure_as(0.99999, analyzer, scan).fix(shot).rotate_clockwise == 90


def test_a_cameras_photo_needs_less_evidence_to_be_left_alone(analyzer, pagoda):
    scan, shot = encode(pagoda), encode(pagoda, exif=camera_exif())
    unsure = as_sure_as(0.8, analyzer, scan)
    assert unsure.fix(scan).result.verdict == "undecided"
    assert unsure.fix(shot).result.verdict == "right_side_up"


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
@pytest.mark.parametrize("mask", [(1, 1, 1), (1, 0.65, 0.45)], ids=["plain", "orange"])
def test_a_negative_is_put_right(analyzer, portrait, degrees, mask):
    negative = ((255 - np.asarray(turned(portrait, degrees))) * mask).astype(np.uint8)
    assert analyzer.fix(encode(Image.fromarray(negative))).rotate_clockwise == degrees


@pytest.mark.parametrize("prior", [0, 1, -0.1, "nan", "camera"])
def test_a_prior_is_a_share_or_auto(analyzer, prior):
    with pytest.raises(upright.errors.BadOption, match=r"^prior_upright: [^;]*auto[^;]*$"):
        analyzer.analyze(NOISE, prior_upright=prior)


def test_a_face_that_nothing_backs_leaves_the_verdict_open():
    weights = {"view": [1.0], "faces": [2.0, 0.0, 0.0]}
    view = SceneStage(name="view", network="scene.onnx", side=128, weights=weights)
    for scene_lead, still_open in {0.5: True, 2.5: False}.items():
        evidence = Evidence()
        evidence.add(view, [[0, scene_lead, 0, 0]])
        evidence.add(FaceStage(weights=weights), [[0, 5, 0, 0]] * 3)
        assert evidence.posterior[1] == pytest.approx(1 / (1 + 3 * math.exp(-10 - scene_lead)))
        assert (evidence.doubt > 0.01) == still_open


def test_a_clear_page_and_a_clear_scene_each_take_one_network(analyzer, pagoda):
    page = Image.new("L", (900, 1200), 250)
    words = "\n".join(["The parcel arrived on Tuesday, with the photographs of the house."] * 25)
    ImageDraw.Draw(page).text((60, 80), words, 10, ImageFont.load_default(24), spacing=16)
    result, seconds = analyzer.analyze_timed(page, FixOptions())
    assert (result.reason, seconds.keys() & {"scene", "faces"}) == ("text", set())
    result, seconds = analyzer.analyze_timed(pagoda, Options(faces=False))
    assert (result.reason, seconds.keys() & {"faces", "large"}) == ("scene", set())
