"""The stages that a model is given, from the networks that it has. Calibration weighs them."""

from collections.abc import Collection
from typing import Any

from upright.model.card import FaceStage, SceneStage, Stage, TextStage

SMALL, LARGE, TEXT = "scene.onnx", "large.onnx", "text.onnx"
FACES_ALONE = FaceStage(faint=True)

_LARGE_VIEW: dict[str, Any] = {"network": LARGE, "start": "best_guess", "effort": "thorough"}
_ALL: list[Stage] = [
    SceneStage(name="view 1", network=SMALL, side=128),
    TextStage(network=TEXT, doubt=6),  # The scene says nothing of a page, so most photos skip this.
    # Always, since one view is now and then sure and wrong about a portrait.
    FaceStage(smallest=1 / 12, doubt=0),
    SceneStage(name="view 2", network=SMALL, side=160, quarters=2, mirrored=True),
    SceneStage(name="view 3", network=SMALL, side=224, quarters=1),
    TextStage(network=TEXT, doubt=1),
    FaceStage(doubt=1),
    SceneStage(name="large view 1", side=140, **_LARGE_VIEW),
    SceneStage(name="large view 2", side=196, doubt=1, mirrored=True, **_LARGE_VIEW),
]


def plan_stages(networks: Collection[str]) -> list[Stage]:
    """Cheapest first. Without the small network, faint faces must speak too."""
    stages = [stage for stage in _ALL if stage.kind == "faces" or stage.network in networks]
    if SMALL in networks:
        return stages
    return [FACES_ALONE, *(stage for stage in stages if stage.kind != "faces")]
