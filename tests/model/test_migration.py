"""The files here are frozen as they were released: users hold ones like them."""

import json
import shutil
from pathlib import Path

import pytest
import skimage.data

import upright
from tests.support import turned
from upright.model.folder import SHIPPED, load_model, save_model

HERE = Path(__file__).parent


def around_todays_files(name, folder):
    """A card that was shipped, around today's files, which have the same inputs and outputs."""
    card = json.loads((HERE / name).read_text())
    for file in card["files"]:
        shutil.copy(SHIPPED / file, folder)
    card["files"] = {file: load_model(SHIPPED).card.files[file] for file in card["files"]}
    (folder / "card.json").write_text(json.dumps(card))
    return card


@pytest.fixture
def with_networks(tmp_path):
    around_todays_files("format-1-card-with-networks.json", tmp_path)
    return tmp_path


def test_format_1_without_networks_answers_as_it_did(portrait):
    result = upright.Analyzer(HERE / "format-1").analyze(portrait.rotate(90), min_confidence=0)
    assert list(result.probabilities.values()) == pytest.approx(
        [0.001, 0.997, 0.001, 0.001], abs=1e-3
    )
    assert result.faces[0].rotate_clockwise == 90
    assert result.faces[0].upright_box.x == pytest.approx(178, abs=25)


def test_format_1_with_networks_keeps_every_view_weight_and_setting(with_networks, portrait):
    old, analyzer = (
        json.loads((with_networks / "card.json").read_text()),
        upright.Analyzer(with_networks),
    )
    card = analyzer.card
    assert [tier.kind for tier in card.tiers] == ["scene", "faces", "scene", "scene", "faces"]
    views = [tier for tier in card.tiers if tier.kind == "scene"]
    assert [view.model_dump(include=set(old["looks"][0])) for view in views] == old["looks"]
    for tier, fusion in zip(
        [card.faces_alone, *views, card.svm_alone], [*old["fusion"], old["svm_fusion"]], strict=True
    ):
        assert list(tier.weights.values()) == [fusion["faces"], *([w] for w in fusion["looks"])]
    assert card.runs[0].settings == old["recipe"]
    assert card.model_dump()["training_data"] == old["training_data"]
    assert analyzer.analyze(turned(portrait, 270)).rotate_clockwise == 270


def test_loading_changes_no_file_and_saving_gives_format_4(with_networks):
    before = (with_networks / "card.json").read_bytes()
    model = load_model(with_networks)
    assert (with_networks / "card.json").read_bytes() == before
    save_model(model, with_networks / "saved")
    assert json.loads((with_networks / "saved" / "card.json").read_text())["format_version"] == 4
    assert load_model(with_networks / "saved").card.tiers == model.card.tiers


@pytest.mark.parametrize("version", [2, 3])
def test_formats_2_and_3_keep_their_fields_and_their_stages_become_tiers(tmp_path, version):
    old = around_todays_files(f"format-{version}-card.json", tmp_path)
    new = load_model(tmp_path).card.model_dump()
    for name in old.keys() - {"format_version", "stages", "faces_alone", "svm_alone"}:
        assert load_model(tmp_path).card.model_dump(exclude_unset=True)[name] == old[name]
    stages = [stage for stage in old["stages"] if stage["kind"] != "text"]
    tiers = [tier for tier in new["tiers"] if tier["kind"] != "text"]
    assert len(new["tiers"]) == len(tiers) + 1
    for stage, tier in zip(
        [*stages, old["faces_alone"]], [*tiers, new["faces_alone"]], strict=True
    ):
        doubt, effort, thresholds = stage.pop("doubt"), stage.pop("effort"), tier.pop("thresholds")
        assert tier == stage
        assert ("fast" in thresholds) == (effort == "fast")
        assert thresholds["thorough"] == pytest.approx(1 - 0.015 * doubt)


@pytest.mark.parametrize("effort", ["fast", "thorough"])
@pytest.mark.parametrize("version", [2, 3])
def test_formats_2_and_3_judge_photos_and_pages(tmp_path, portrait, version, effort):
    around_todays_files(f"format-{version}-card.json", tmp_path)
    analyzer = upright.Analyzer(tmp_path)
    result = analyzer.analyze(turned(portrait, 270), effort=effort)
    assert result.rotate_clockwise == result.faces[0].rotate_clockwise == 270
    assert (result.faces[0].landmarks is None) == (version == 2)
    page = analyzer.analyze(skimage.data.page()[::-1, ::-1], effort=effort)
    assert (page.rotate_clockwise, page.reason) == (180, "text")
