import json
import shutil

import pytest

import upright
from upright.errors import BadModel
from upright.model.folder import SHIPPED, load_model, save_model


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(SHIPPED, tmp_path / "model")


def edit_card(folder, **fields):
    card = json.loads((folder / "card.json").read_text())
    (folder / "card.json").write_text(json.dumps(card | fields))


def test_the_shipped_model_is_the_papers_size_and_small():
    layers = load_model(SHIPPED).layers
    assert layers.basis.shape[1] == 60
    assert (layers.coefficients != 0).sum() == 1000
    assert sum(path.stat().st_size for path in SHIPPED.iterdir()) < 35e6


def test_the_id_follows_the_content(folder, tmp_path):
    model = load_model(folder)
    save_model(model, tmp_path / "copy")
    assert load_model(tmp_path / "copy").id == model.id
    edit_card(folder, sigmoid={"alpha": -1, "beta": 0})
    assert load_model(folder).id != model.id


def test_a_card_saved_on_windows_is_the_same_model(folder):
    text = (folder / "card.json").read_text().replace("\n", "\r\n")
    (folder / "card.json").write_bytes(text.encode("utf-8-sig"))
    assert load_model(folder).id == load_model(SHIPPED).id


@pytest.mark.parametrize("name", sorted(path.name for path in SHIPPED.iterdir()))
def test_a_cut_or_missing_file_is_refused(folder, name):
    (folder / name).write_bytes((folder / name).read_bytes()[:-20])
    with pytest.raises(BadModel, match="damaged"):
        upright.Analyzer(folder)
    (folder / name).unlink()
    with pytest.raises(BadModel, match=name):
        upright.Analyzer(folder)


@pytest.mark.parametrize(
    "fields",
    [{"pca_features": 59}, {"window_features": "memo"}, {"tiers": []}, {"files": {}}],
    ids=str,
)
def test_a_card_that_does_not_fit_its_arrays_is_refused(folder, fields):
    edit_card(folder, **fields)
    with pytest.raises(BadModel, match="damaged"):
        load_model(folder)


def test_a_newer_format_asks_for_an_upgrade(folder):
    edit_card(folder, format_version=99, something_new=1)
    with pytest.raises(BadModel, match=r"format 99.*Upgrade"):
        load_model(folder)
