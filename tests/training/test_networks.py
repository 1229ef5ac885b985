import numpy as np
import pytest
from PIL import Image

import upright
from model_build.__main__ import main
from tests.support import turned

torch = pytest.importorskip("torch", reason="needs the extra `networks`")


def train(photos, folder, name, flags):
    folders = "--output", str(folder / name), "--work", str(folder / "work")
    main(["train", str(photos), *folders, "--no-pretrained", *flags.split()])
    return upright.Analyzer(folder / name)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("models")


@pytest.fixture(scope="module")
def base(training_photos, folder):
    flags = "--verifier-steps 60 --refiner-steps 60 --scene-steps 3"
    return train(training_photos, folder, "base", f"{flags} --pca-features 12 --mining-rounds 0")


def test_the_networks_are_trained_and_served(training_photos, base):
    assert set(base.card.files) == {"layers.npz", "verifier.onnx", "refiner.onnx", "scene.onnx"}
    assert base.card.verifier_sigmoid.alpha < 0
    result = base.analyze(turned(Image.open(training_photos / "1.jpg"), 270), min_confidence=0)
    assert result.rotate_clockwise == result.faces[0].rotate_clockwise == 270
    eyes = result.faces[0].landmarks.right_eye, result.faces[0].landmarks.left_eye
    assert eyes[0].y < eyes[1].y


def test_parts_are_added_and_replaced_and_the_others_kept(training_photos, folder, base):
    added = train(training_photos, folder, "added", f"--base {folder}/base --large-steps 1")
    assert added.card.files.items() > base.card.files.items()
    assert [set(t.thresholds) for t in added.card.tiers if "large" in t.name] == [{"thorough"}] * 2
    assert added.card.runs[:-1] == base.card.runs
    assert added.card.runs[-1].made == ["large.onnx"]
    assert "pca_features" not in added.card.runs[-1].settings

    flags = f"--base {folder}/added --medium-steps 1 --scene-steps 2"
    again = train(training_photos, folder, "again", flags)
    changed = dict(again.card.files.items() - added.card.files.items())
    assert sorted(changed) == again.card.runs[-1].made == ["medium.onnx", "scene.onnx"]


@pytest.mark.parametrize(
    ("schedule", "backbone"), [("MEDIUM", "medium_backbone"), ("LARGE", "large_backbone")]
)
def test_a_transformer_sees_what_its_backbone_would(schedule, backbone, portrait):
    import timm

    from model_build.networks import transformer
    from model_build.recipe import Recipe

    schedule, backbone = getattr(transformer, schedule), getattr(Recipe(), backbone)
    side, seen = 16 * schedule.patch, []
    pixels = torch.from_numpy(np.array(portrait.resize((side, side))))[None]
    torch.manual_seed(0)
    source = timm.create_model(backbone, img_size=side)
    torch.manual_seed(0)
    network = transformer.Transformer(backbone, schedule, pretrained=False)
    for each in (source, network):
        each.blocks.register_forward_pre_hook(lambda _, tokens: seen.append(tokens[0]))
    mean, deviation = (np.mean(source.pretrained_cfg[key]) for key in ("mean", "std"))
    with torch.no_grad():
        source((pixels.permute(0, 3, 1, 2) / 255 - mean) / deviation)
        network(pixels)
    assert torch.allclose(*seen, atol=1e-4)


def test_fewer_steps_do_not_reuse_a_longer_runs_network(training_photos, folder, base):
    flags = "--scene-steps 2 --pca-features 12 --mining-rounds 0"
    shorter = train(training_photos, folder, "shorter", flags)
    assert shorter.card.runs[0].settings["scene_steps"] == 2
    assert shorter.card.files["scene.onnx"] != base.card.files["scene.onnx"]


def test_a_restored_network_says_what_its_file_says(analyzer, portrait):
    from model_build.networks.restore import restore
    from model_build.networks.small import SmallNetwork
    from model_build.recipe import Recipe
    from upright.model.runtime import Network

    onnx, network = (
        analyzer.model.networks["scene.onnx"],
        SmallNetwork(Recipe().backbone, pretrained=False),
    )
    views = np.array([turned(portrait.resize((128, 128)), 90 * turn) for turn in range(4)])
    restore(network, onnx, torch.from_numpy(views))
    expected = [Network(onnx)(view[None])[0] for view in views]
    assert network.eval()(torch.from_numpy(views)).detach() == pytest.approx(
        np.array(expected), abs=2
    )


@pytest.mark.parametrize(
    ("has", "kind"), [({"avx2": True}, "float32"), ({"avx512_bf16": True}, "bfloat16")]
)
def test_bfloat16_is_used_only_where_the_cpu_has_it(monkeypatch, has, kind):
    from model_build.networks.fitting import quick_arithmetic

    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: has)
    with quick_arithmetic():
        assert (torch.eye(2) @ torch.eye(2)).dtype == getattr(torch, kind)


@pytest.mark.parametrize(("width", "stride", "side"), [(5, 1, 7), (5, 2, 10), (5, 2, 9), (3, 2, 8)])
def test_the_quick_depthwise_gradient_is_pytorchs(width, stride, side):
    from model_build.networks.depthwise import freeze_slow_depthwise

    torch.manual_seed(0)
    conv = torch.nn.Conv2d(4, 4, width, stride, width // 2, groups=4, bias=False)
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

        settings = {"steps": 300, "learning_rate": 0.01, "seed": 0, "filters": [network.weight]}
        fit(network, loss, checkpoint=tmp_path / name, **settings)
        return network.weight.tolist(), len(seen)

    with pytest.raises(KeyboardInterrupt):
        run("broken.pt", 0.9)
    assert run("broken.pt") == (run("whole.pt")[0], 50)


def test_a_print_finder_is_added_to_a_base(training_photos, folder, base):
    added = train(training_photos, folder, "prints", f"--base {folder}/base --print-steps 2")
    assert added.card.runs[-1].made == ["prints.onnx", "screening.onnx"]
    assert added.card.files.items() > base.card.files.items()
    (layout,) = added.layouts(training_photos / "1.jpg")
    assert not layout.is_empty_bed
