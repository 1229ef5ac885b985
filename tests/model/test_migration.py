"""The files here are frozen as they were released: users hold ones like them."""

import json
import shutil
from pathlib import Path

import pytest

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
    assert [stage.kind for stage in card.stages] == ["scene", "faces", "scene", "scene", "faces"]
    views = [stage for stage in card.stages if stage.kind == "scene"]
    assert [view.model_dump(include=set(old["looks"][0])) for view in views] == old["looks"]
    for stage, fusion in zip(
        [card.faces_alone, *views, card.svm_alone], [*old["fusion"], old["svm_fusion"]], strict=True
    ):
        assert list(stage.weights.values()) == [fusion["faces"], *([w] for w in fusion["looks"])]
    assert card.runs[0].settings == old["recipe"]
    assert card.model_dump()["training_data"] == old["training_data"]
    assert analyzer.analyze(turned(portrait, 270)).rotate_clockwise == 270


def test_loading_changes_no_file_and_saving_gives_format_3(with_networks):
    before = (with_networks / "card.json").read_bytes()
    model = load_model(with_networks)
    assert (with_networks / "card.json").read_bytes() == before
    save_model(model, with_networks / "saved")
    assert json.loads((with_networks / "saved" / "card.json").read_text())["format_version"] == 3
    assert load_model(with_networks / "saved").card.stages == model.card.stages


@pytest.mark.parametrize("effort", ["fast", "thorough"])
def test_format_2_keeps_every_field_and_lists_faces_without_landmarks(tmp_path, portrait, effort):
    old, analyzer = around_todays_files("format-2-card.json", tmp_path), upright.Analyzer(tmp_path)
    assert analyzer.card.model_dump(exclude_unset=True) == old | {"format_version": 3}
    result = analyzer.analyze(turned(portrait, 270), effort=effort)
    assert result.rotate_clockwise == result.faces[0].rotate_clockwise == 270
    assert result.faces[0].landmarks is result.faces[0].roll is None
