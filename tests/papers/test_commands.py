"""`train --recipe paper` and `reproduce`, run as a user runs them."""

import csv
import shutil

import httpx
import numpy as np
import pytest
from PIL import Image

import upright
from model_build.__main__ import main
from model_build.papers.histograms import full_pyramid
from model_build.papers.orientation import response_maps
from tests.support import encode, running_server, turned
from upright.model.folder import load_model
from upright.photo.decode import open_photo


def train(output, *arguments):
    folders = ["--output", output, "--work", output / "work"]
    main(["train", *map(str, [*arguments, "--recipe", "paper", *folders])])
    return load_model(output)


@pytest.fixture(scope="module")
def small(portrait):
    """128 x 128, with the face at about (45, 32), 45 x 56."""
    return portrait.crop((96, 0, 352, 256)).resize((128, 128))


@pytest.fixture(scope="module")
def system(tmp_path_factory, cbcl):
    return train(tmp_path_factory.mktemp("model"), "--data", cbcl)


@pytest.fixture(scope="module")
def data(tmp_path_factory, cbcl, small):
    folder = tmp_path_factory.mktemp("data")
    shutil.copytree(cbcl, folder / "cbcl")
    for name in ("test", "test-low", "newtest"):
        (folder / "cmu_mit" / name).mkdir(parents=True)
        small.convert("L").save(folder / "cmu_mit" / name / "a.gif")
    (folder / "cmu_mit" / "ground_truth.txt").write_text(
        "a.gif 54 50 75 52 64 63 55 71 64 73 73 72"
    )
    for name in ("fddb", "everyday"):
        (folder / name).mkdir()
        for index in range(4):
            small.save(folder / name / f"{index}.jpg")
    ellipses = "".join(f"{index}\n1\n29 22 1.57 64 59 1\n" for index in range(4))
    (folder / "fddb" / "FDDB-fold-01-ellipseList.txt").write_text(ellipses)
    return folder


def test_the_recipe_builds_the_memos_shapes(system):
    assert system.layers.linear.shape == (283,)
    assert (system.layers.basis.shape, len(system.layers.terms)) == ((283, 60), 1000)
    assert system.card.runs[0].settings["recipe"] == "paper"
    assert system.card.sigmoid.alpha < 0
    assert not system.networks


def test_a_rule_sets_the_number_of_features(tmp_path, cbcl):
    card = train(tmp_path, "--data", cbcl, "--pca-features", "bound").card
    assert card.runs[0].settings["pca_features"] == "bound"
    assert card.pca_features < 60


def test_photos_calibrate_it_and_leave_its_weights_alone(tmp_path, data, system):
    model = train(tmp_path, data / "fddb", "--data", data)
    assert np.array_equal(model.layers.coefficients, system.layers.coefficients)
    assert model.card.sigmoid != system.card.sigmoid
    assert model.card.tiers != system.card.tiers
    assert [each.name for each in model.card.training_data] == ["cbcl", "fddb"]


def test_the_response_to_a_rotated_picture_is_the_second_map(system, small):
    straight, inverted = (full_pyramid(open_photo(turned(small, degrees))) for degrees in (0, 180))
    maps = response_maps(system, straight, 0)
    assert np.allclose(maps[1], response_maps(system, inverted, 0)[0], atol=0.05)
    assert not np.allclose(maps[0], maps[1], atol=0.05)


def test_the_system_trained_on_cbcl_is_served(shared, tmp_path, portrait):
    train(tmp_path)
    photo = portrait.resize((256, 256))
    with running_server("--model", tmp_path, "--workers", 1) as server:
        assert httpx.get(f"{server.url}/v1/model").json()["window_features"] == "memo"
        answer = httpx.post(f"{server.url}/v1/analyze", content=encode(turned(photo, 180))).json()
    assert max(answer["probabilities"], key=answer["probabilities"].get) == "180"
    analyzer = upright.Analyzer(tmp_path)
    box = analyzer.analyze(photo).faces[0].box
    assert np.allclose([box.x, box.y, box.width, box.height], [89, 33, 46, 57], atol=8)
    blank = analyzer.analyze(Image.new("L", (90, 90)))
    assert (blank.verdict, blank.faces) == ("undecided", [])


def test_reproduce_writes_every_figure_and_table(tmp_path, data):
    main(["reproduce", *map(str, ["--data", data, "--output", tmp_path, "--work", tmp_path / "w"])])
    drawn = {"-".join(path.stem.split("-")[:2]) for path in tmp_path.glob("*.png")}
    assert drawn >= {f"memo-fig{number}" for number in range(2, 11)}
    assert drawn >= {f"popovici-fig{number}" for number in ("1", "1a", "1bc", "2")}

    def table(name):
        return list(csv.DictReader((tmp_path / f"{name}.csv").read_text().splitlines()))

    assert all(float(row["area"]) > 0.95 for row in table("memo-fig3-inputs"))
    assert all(float(row["area"]) > 0.95 for row in table("popovici-table1"))
    assert float(table("memo-fig4-6-8-roc")[-1]["found at 0.001 false"]) == 1
    assert [float(row["two way accuracy"]) for row in table("memo-orientation")] == [1, 1]
    assert (tmp_path / "tables.md").read_text().count("\n## ") == len(list(tmp_path.glob("*.csv")))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("train", "Name at least one FOLDER"),
        ("train --recipe paper --data nowhere", "neither cbcl.npz"),
        ("train --recipe paper --mining-rounds 3", "no use for --mining-rounds"),
        ("train everyday --recipe paper --data .", "No photo has known faces"),
        ("reproduce --data cbcl", "ground_truth.txt"),
        ("reproduce --row-step 0", "at least 1"),
    ],
)
def test_mistakes_get_a_message(data, monkeypatch, arguments, cause):
    monkeypatch.chdir(data)
    with pytest.raises(SystemExit, match=cause):
        main(arguments.split())
    assert not (data / "build").exists()
