"""The tiers of a model, given the networks that it has. Calibration sets their weights."""

from collections.abc import Collection

from upright.model.card import FaceTier, SceneTier, TextTier, Tier

SMALL, MEDIUM, LARGE, TEXT = "scene.onnx", "medium.onnx", "large.onnx", "text.onnx"
FACES_ALONE = FaceTier(faint=True, thresholds={"fast": 0.99, "thorough": 0.996})

_ALL: list[Tier] = [
    SceneTier(name="small", network=SMALL, side=128, thresholds={"fast": 0.99, "thorough": 0.996}),
    FaceTier(smallest=1 / 12, thresholds={"fast": 0.98, "thorough": 0.9925}),
    TextTier(network=TEXT, min_ink={"fast": 0.07}, thresholds={"fast": 0.98, "thorough": 0.9925}),
    SceneTier(
        name="small, finer",
        network=SMALL,
        side=224,
        quarters=3,
        mirrored=True,
        thresholds={"fast": 0.98, "thorough": 0.9925},
    ),
    SceneTier(
        name="medium",
        network=MEDIUM,
        side=160,
        start="best_guess",
        thresholds={"fast": 0.96, "thorough": 0.985},
    ),
    SceneTier(
        name="large", network=LARGE, side=140, start="best_guess", thresholds={"thorough": 0.991}
    ),
    FaceTier(name="faint faces", faint=True, thresholds={"thorough": 0.985}),
    SceneTier(
        name="large, finer",
        network=LARGE,
        side=168,
        start="best_guess",
        mirrored=True,
        thresholds={"thorough": 0.985},
    ),
]


def plan_tiers(networks: Collection[str]) -> list[Tier]:
    """Cheapest first. A model without the small network relies on faint faces too."""
    tiers = [tier for tier in _ALL if tier.kind == "faces" or tier.network in networks]
    if SMALL in networks:
        return tiers
    return [FACES_ALONE, *(tier for tier in tiers if tier.kind != "faces")]
