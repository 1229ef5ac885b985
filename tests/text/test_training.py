"""Needs the `networks` extra. Drawing needs the packages of model_build/text/packages.txt."""

from itertools import chain

import numpy as np
import pytest
from PIL import Image
from skimage import data

torch = pytest.importorskip("torch")

from model_build.data.corpus import load_corpus  # noqa: E402
from model_build.steps import Steps  # noqa: E402
from model_build.text.network import TextNetwork  # noqa: E402
from model_build.text.training import build_text  # noqa: E402
from upright.model.folder import SHIPPED, load_model  # noqa: E402
from upright.model.runtime import Network  # noqa: E402

PATCHES = np.ascontiguousarray(data.page()[20:164, 100:148].reshape(3, 48, 48))


def assert_turns_with_its_input(network, tolerance):
    upright = network(PATCHES)
    assert np.ptp(upright[:, :4], axis=1).min() > 10 * tolerance
    for needed in (1, 2, 3):
        expected = np.hstack([np.roll(upright[:, :4], needed, 1), upright[:, 4:]])
        turned = np.rot90(PATCHES, needed, (1, 2)).copy()
        assert network(turned) == pytest.approx(expected, abs=tolerance)


def test_any_weights_turn_with_the_patch_ignore_polarity_and_survive_freezing():
    torch.manual_seed(0)
    network = TextNetwork()
    for _ in range(40):
        network(torch.from_numpy(PATCHES))

    def run(patches):
        return network.eval()(torch.from_numpy(patches)).detach().numpy()

    before = run(PATCHES)
    assert_turns_with_its_input(run, 1e-4)
    assert run(255 - PATCHES) == pytest.approx(before, abs=1e-4)
    network.freeze()
    assert run(PATCHES) == pytest.approx(before, abs=1e-4)


def test_training_can_go_on_from_the_shipped_network():
    shipped, network = load_model(SHIPPED).networks["text.onnx"], TextNetwork()
    network.restore(shipped, torch.from_numpy(PATCHES))
    restored = network(torch.from_numpy(PATCHES)).detach().numpy()
    assert restored == pytest.approx(Network(shipped)(PATCHES), abs=0.05)


@pytest.mark.usefixtures("fonts")
def test_a_short_run_exports_a_network_reuses_its_work_and_skips_held_out_pictures(tmp_path):
    steps, sets = Steps(tmp_path / "work"), []
    for name, pixels in {"pages": data.page(), "photos": data.chelsea()}.items():
        (tmp_path / name).mkdir()
        for index in range(24):
            Image.fromarray(pixels[index:]).save(tmp_path / name / f"{index}.png")
        sets.append(load_corpus([tmp_path / name], None, steps))
    held_out = [each for each in chain(*sets) if each.held_out]
    assert held_out
    for each in held_out:
        each.path.unlink()

    onnx = build_text(*sets, 12, 0, steps, drawn_count=4)
    assert_turns_with_its_input(Network(onnx), 2e-3)
    written = {path: path.stat().st_mtime_ns for path in steps.folder.iterdir()}
    again = build_text(*sets, 12, 0, steps, drawn_count=4)
    assert {path: path.stat().st_mtime_ns for path in steps.folder.iterdir()} == written
    assert Network(again)(PATCHES) == pytest.approx(Network(onnx)(PATCHES))
