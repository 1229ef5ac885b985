"""The stages that a model is given, from the networks that it has. Calibration weighs them."""

from collections.abc import Collection

from upright.model.card import FaceStage, SceneStage, Stage, TextStage

SMALL, LARGE, TEXT = "scene.onnx", "large.onnx", "text.onnx"
FACES_ALONE = FaceStage(faint=True)

_ALL: list[Stage] = [
    SceneStage(name="view 1", network=SMALL, side=128),
    TextStage(network=TEXT),
    FaceStage(smallest=1 / 12),
    SceneStage(name="view 2", network=SMALL, side=160, quarters=2, mirrored=True),
    SceneStage(name="view 3", network=SMALL, side=224, quarters=1),
    FaceStage(doubt=1),
    SceneStage(name="large view 1", network=LARGE, side=140, start="best_guess", effort="thorough"),
    SceneStage(
        name="large view 2",
        network=LARGE,
        side=196,
        start="best_guess",
        mirrored=True,
        effort="thorough",
    ),
]


def plan_stages(networks: Collection[str]) -> list[Stage]:
    """Cheapest first. Without the small network, faint faces must speak too."""
    stages = [stage for stage in _ALL if stage.kind == "faces" or stage.network in networks]
    if SMALL in networks:
        return stages
    return [FACES_ALONE, *(stage for stage in stages if stage.kind != "faces")]
