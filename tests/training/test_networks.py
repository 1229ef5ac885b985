import numpy as np
import pytest
from PIL import Image

import upright
from model_build.__main__ import main
from tests.support import turned

torch = pytest.importorskip("torch", reason="needs the extra `networks`")


def test_both_networks_are_trained_and_served(training_photos, tmp_path):
    flags = "--verifier-steps 60 --verifier-passes 1 --scene-steps 3 --no-pretrained"
    flags += " --pca-features 12 --mining-rounds 0"
    folders = "--output", str(tmp_path / "model"), "--work", str(tmp_path / "work")
    main(["train", str(training_photos), *folders, *flags.split()])
    analyzer = upright.Analyzer(tmp_path / "model")
    assert set(analyzer.card.files) == {"layers.npz", "verifier.onnx", "scene.onnx"}
    assert analyzer.card.verifier_sigmoid.alpha < 0
    result = analyzer.analyze(turned(Image.open(training_photos / "1.jpg"), 270), min_confidence=0)
    assert result.rotate_clockwise == result.faces[0].rotate_clockwise == 270


@pytest.mark.parametrize(("stride", "side"), [(1, 7), (2, 10), (2, 9)])
def test_the_quick_depthwise_gradient_is_pytorchs(stride, side):
    from model_build.networks.depthwise import freeze_slow_depthwise

    torch.manual_seed(0)
    conv = torch.nn.Conv2d(4, 4, 5, stride, 2, groups=4, bias=False)
    x = torch.randn(2, 4, side, side, requires_grad=True)
    (expected,) = torch.autograd.grad((conv(x) ** 2).sum(), x)
    freeze_slow_depthwise(conv)
    (quick,) = torch.autograd.grad((conv(x) ** 2).sum(), x)
    assert np.allclose(quick, expected, atol=1e-5)


def test_an_interrupted_fit_ends_where_an_unbroken_one_does(tmp_path):
    from model_build.networks.fitting import fit

    def run(name, stop_at=2.0):
        torch.manual_seed(0)
        network, seen = torch.nn.Linear(3, 1), []

        def loss(rng, progress):
            if progress > stop_at:
                raise KeyboardInterrupt
            seen.append(progress)
            return network(torch.from_numpy(rng.random((4, 3), np.float32))).float().square().mean()

        fit(network, loss, steps=300, learning_rate=0.01, checkpoint=tmp_path / name, seed=0)
        return network.weight.tolist(), len(seen)

    with pytest.raises(KeyboardInterrupt):
        run("broken.pt", 0.9)
    assert run("broken.pt") == (run("whole.pt")[0], 50)
