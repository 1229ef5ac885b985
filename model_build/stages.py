"""The stages that a model is given, from the networks that it has. Calibration weighs them."""

from collections.abc import Collection
from typing import Any

from upright.model.card import FaceStage, SceneStage, Stage, TextStage

SMALL, MEDIUM, LARGE, TEXT = "scene.onnx", "medium.onnx", "large.onnx", "text.onnx"
FACES_ALONE = FaceStage(faint=True)

_LARGE_VIEW: dict[str, Any] = {"network": LARGE, "start": "best_guess", "effort": "thorough"}
_ALL: list[Stage] = [
    TextStage(network=TEXT, least_plain=0.5),  # A clear page needs nothing else.
    SceneStage(name="view 1", network=SMALL, side=128),
    TextStage(network=TEXT, doubt=9),  # The scene says nothing of a page, so most photos skip this.
    TextStage(network=TEXT, doubt=30, least_ink=0, effort="thorough"),  # Faint or shaded writing.
    FaceStage(smallest=1 / 12, doubt=0.5),
    SceneStage(name="view 2", network=SMALL, side=224, quarters=3, mirrored=True, doubt=0.5),
    SceneStage(name="medium view", network=MEDIUM, side=160, start="best_guess", doubt=1),
    TextStage(network=TEXT, doubt=1),
    FaceStage(doubt=10),
    SceneStage(name="large view 1", side=140, doubt=0.6, **_LARGE_VIEW),
    FaceStage(doubt=1, faint=True, effort="thorough"),
    SceneStage(name="large view 2", side=168, doubt=1, mirrored=True, **_LARGE_VIEW),
    TextStage(network=TEXT, doubt=20, least_ink=0, effort="thorough"),
]


def plan_stages(networks: Collection[str]) -> list[Stage]:
    """Cheapest first. Without the small network, faint faces must speak too."""
    stages = [stage for stage in _ALL if stage.kind == "faces" or stage.network in networks]
    if SMALL in networks:
        return stages
    return [FACES_ALONE, *(stage for stage in stages if stage.kind != "faces")]
