"""The tiers: what may change a probability, and what may not."""

import math
from dataclasses import replace

import numpy as np
import pytest
import skimage.data
from PIL import Image, ImageDraw, ImageFont

import upright
from model_build.evaluation.trials import camera_exif
from tests.support import encode, turned
from upright.analysis.answer import build_result
from upright.analysis.evidence import PageEvidence, RegionEvidence
from upright.analysis.posterior import Posterior
from upright.analysis.scene import view_scene
from upright.analysis.tiers import Tiers
from upright.model import runtime
from upright.model.card import FaceTier
from upright.options import FixOptions, Options
from upright.photo.orientation import Orientation

EVEN = 1, 1, 1, 1
NOISE = np.random.default_rng(0).integers(256, size=(200, 300, 3), dtype=np.uint8)


def with_tiers(analyzer, *tiers):
    card = analyzer.card.model_copy(update={"tiers": list(tiers)})
    return upright.Analyzer(replace(analyzer.model, card=card))


def first_view(analyzer):
    return next(tier for tier in analyzer.card.tiers if tier.kind == "scene")


def as_sure_as(confidence, analyzer, photo):
    """An analyzer of one tier, weighted so that it is about that sure of `photo`."""
    first = first_view(analyzer)

    def weighted(weight):
        return with_tiers(analyzer, first.model_copy(update={"weights": {first.name: [weight]}}))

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


def test_a_thorough_tier_runs_only_at_that_effort(analyzer):
    first = first_view(analyzer)
    two = with_tiers(analyzer, first, FaceTier(thresholds={"thorough": 0.99}))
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


@pytest.mark.parametrize(("scene_lead", "settled"), [(0.5, False), (2.5, True)])
def test_a_face_that_nothing_supports_does_not_settle_the_verdict(scene_lead, settled):
    evidence = RegionEvidence(support={"scene": [0, scene_lead, 0, 0], "faces": [0, 10, 0, 0]})
    posterior = Posterior(evidence, EVEN)
    assert posterior.probabilities[1] == pytest.approx(1 / (1 + 3 * math.exp(-10 - scene_lead)))
    assert posterior.is_settled(0.99) == settled


def test_a_strong_prior_does_not_spare_a_photo_the_first_tier(analyzer, pagoda):
    result = analyzer.analyze(turned(pagoda, 180), prior_upright=0.99, effort="fast", faces=False)
    assert result.probabilities["180"] > 0.5


def test_each_tier_runs_at_most_once(analyzer, monkeypatch):
    ran, score = [], Tiers.score
    monkeypatch.setattr(
        Tiers, "score", lambda self, tier, *rest: ran.append(tier.name) or score(self, tier, *rest)
    )
    sign = Image.new("L", (400, 300), 255)
    ImageDraw.Draw(sign).text((110, 100), "SOS", 0, ImageFont.load_default(90))
    analyzer.analyze(sign, effort="thorough", min_confidence=1)
    assert ran[0] == "text"
    assert sorted(ran) == sorted({tier.name for tier in analyzer.card.tiers})


def test_stored_evidence_gives_the_same_answer_and_takes_any_prior(analyzer, portrait):
    photo, options = encode(turned(portrait, 90)), Options()
    (page,) = analyzer.examine(photo, options)
    page = PageEvidence.model_validate_json(page.model_dump_json())
    result = build_result([page], options, analyzer.model_id)
    assert result == analyzer.analyze(photo)
    assert not analyzer.needs_more_evidence(page, options, EVEN)

    prior = np.array([1, 1e-4, 1e-4, 1e-4])
    expected = prior * list(result.probabilities.values())
    doubted = build_result([page], options, analyzer.model_id, prior.tolist())
    assert list(doubted.probabilities.values()) == pytest.approx(expected / expected.sum())
    assert analyzer.needs_more_evidence(page, options, prior.tolist())
    (page,) = analyzer.examine(photo, options, prior.tolist())
    assert not analyzer.needs_more_evidence(page, options, prior.tolist())


@pytest.mark.parametrize("chosen", [0, 180])
def test_upright_box_follows_a_chosen_rotation(analyzer, portrait, chosen):
    fixed = analyzer.fix(encode(turned(portrait, 90)), rotate_clockwise=chosen, faces=True)
    (before,), (after,) = fixed.result.faces, analyzer.analyze(fixed.data).faces
    assert before.upright_box.model_dump() == pytest.approx(after.box.model_dump(), abs=10)


def test_a_clear_page_and_a_clear_scene_each_take_one_network(analyzer, pagoda):
    page = Image.new("L", (900, 1200), 250)
    words = "\n".join(["The parcel arrived on Tuesday, with the photographs of the house."] * 25)
    ImageDraw.Draw(page).text((60, 80), words, 10, ImageFont.load_default(24), spacing=16)
    result, seconds = analyzer.analyze_timed(page, FixOptions())
    assert (result.reason, seconds.keys() & {"scene", "faces"}) == ("text", set())
    result, seconds = analyzer.analyze_timed(pagoda, Options(faces=False))
    assert (result.reason, seconds.keys() & {"faces", "large"}) == ("scene", set())
