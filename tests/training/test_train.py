import json

import httpx
import pytest
from PIL import Image

import upright
from model_build.__main__ import main
from model_build.data.corpus import load_corpus
from model_build.faces import cascade
from model_build.steps import Steps
from tests.support import encode, running_server, turned
from upright.model.folder import load_model

TINY = ["--pca-features", "12", "--quadratic-terms", "50", "--mining-rounds", "1"]


def train(photos, folder, *flags):
    main(["train", str(photos), "--output", f"{folder}/model", "--work", f"{folder}/work", *flags])
    return folder / "model"


@pytest.fixture(scope="module")
def tiny(training_photos, tmp_path_factory):
    return train(training_photos, tmp_path_factory.mktemp("tiny"), *TINY)


def test_a_tiny_model_is_trained_and_served(tiny, portrait):
    assert {path.name for path in tiny.iterdir()} == {"card.json", "layers.npz"}
    with running_server("--model", tiny) as server:
        card = httpx.get(f"{server.url}/v1/model").json()
        answer = httpx.post(f"{server.url}/v1/analyze", content=encode(turned(portrait, 90))).json()
    assert (card["pca_features"], card["quadratic_terms"]) == (12, 50)
    assert card["training_data"][0]["labels"] == "published"
    assert max(answer["probabilities"], key=answer["probabilities"].get) == "90"
    assert answer["faces"][0]["upright_box"]["x"] == pytest.approx(178, abs=25)


def test_the_same_seed_gives_the_same_model(tiny, training_photos, tmp_path):
    assert load_model(train(training_photos, tmp_path, *TINY)).id == load_model(tiny).id


def test_finished_steps_are_not_run_again(tiny, training_photos, monkeypatch):
    before = load_model(tiny).id
    monkeypatch.setattr(cascade, "views", None)
    assert load_model(train(training_photos, tiny.parent, *TINY)).id == before
    with pytest.raises(TypeError):
        train(training_photos, tiny.parent, *TINY, "--seed", "1")


def test_the_memo_features_train_too(training_photos, tmp_path):
    flags = "--window-features", "memo", "--mining-photos", "5"
    analyzer = upright.Analyzer(train(training_photos, tmp_path, *TINY, *flags))
    photo = encode(turned(Image.open(training_photos / "1.jpg"), 180))
    assert analyzer.card.window_features == "memo"
    assert analyzer.analyze(photo, min_confidence=0).rotate_clockwise == 180


def test_evaluate_reports_and_draws(tiny, training_photos, tmp_path, capsys):
    main(["evaluate", str(training_photos), "--model", str(tiny), "--output", str(tmp_path)])
    report = json.loads((tmp_path / "report.json").read_text())
    assert report["photos"] == 60
    assert report["right"] + report["wrong"] + report["undecided"] == pytest.approx(1, abs=1e-4)
    assert report["four_way_accuracy"] > 0.9
    assert min(report[f"faces_found_at_0.1_false_turn_{d}"] for d in (0, 90, 180, 270)) > 0.8
    assert (tmp_path / "curves.png").read_bytes().startswith(b"\x89PNG")
    assert "cut.jpg" in capsys.readouterr().out


def test_unlabelled_photos_alone_ask_for_a_detector(portrait, tmp_path):
    portrait.save(tmp_path / "only.jpg")
    with pytest.raises(SystemExit, match="--detector"):
        train(tmp_path, tmp_path)


def test_a_named_detector_labels_the_faces(shared, portrait, tmp_path):
    portrait.resize((1536, 1536)).save(tmp_path / "only.jpg")
    detector = shared / "data" / "peers" / "yunet_n_dynamic.onnx"
    (example,) = load_corpus([tmp_path], detector, Steps(tmp_path))
    assert example.faces.ravel() / 3 == pytest.approx([178, 62, 92, 116], abs=10)
    assert example.landmarks[0, :2].ravel() / 3 == pytest.approx([203, 101, 246, 103], abs=5)
