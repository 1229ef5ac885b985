"""Brings the card of an earlier format up to date, in memory. The folder is never changed."""

from typing import Any

Fields = dict[str, Any]

_ALLOWED_ERROR = {"fast": 0.04, "thorough": 0.015}
"""One less the default `min_confidence` at each effort. Format 3's `doubt` multiplies it."""


def migrate(card: Fields) -> Fields:
    if card["format_version"] == 1:
        card = _from_format_1(card)
    if card["format_version"] in (2, 3):  # Format 3 only added fields that have defaults.
        card = _from_format_3(card)
    return card


def _from_format_3(old: Fields) -> Fields:
    """Each of its `stages` becomes a tier, but those that read text become a single one."""
    card: Fields = {**old, "format_version": 4}
    stages = card.pop("stages")
    reading = [stage for stage in stages if stage["kind"] == "text"]
    # The last reading that every effort reached is the one for pictures that are not plain.
    late = [stage for stage in reading if stage.get("effort") != "thorough"][-1:] or reading[-1:]
    card["tiers"] = []
    for stage in stages:
        if stage["kind"] != "text":
            card["tiers"].append(_tier(stage))
        elif stage is late[0]:
            card["tiers"].append(_text_tier(stage, reading))
    for name in ("faces_alone", "svm_alone"):
        card[name] = card.get(name) and _tier(card[name])
    return card


def _tier(stage: Fields) -> Fields:
    tier = dict(stage)
    doubt, least_effort = tier.pop("doubt", 0.25), tier.pop("effort", "fast")
    tier["thresholds"] = {
        effort: round(max(0, 1 - doubt * error), 6)
        for effort, error in _ALLOWED_ERROR.items()
        if least_effort in ("fast", effort)
    }
    return tier


def _text_tier(stage: Fields, reading: list[Fields]) -> Fields:
    tier = {name: value for name, value in _tier(stage).items() if not name.startswith("least_")}
    tier["first_if_plain"] = reading[0].get("least_plain") or 1
    tier["min_ink"] = {
        "fast": stage.get("least_ink", 0.07),
        "thorough": min(each.get("least_ink", 0.07) for each in reading),
    }
    return tier


def _from_format_1(old: Fields) -> Fields:
    """Format 1 listed `looks` of the scene network, and `fusion` weights for each number of them.

    The stages are those that it ran for a verdict without a list of faces.
    """
    card: Fields = {**old, "format_version": 2}
    looks, fusion = card.pop("looks", []), card.pop("fusion")
    names = [f"view {number + 1}" for number in range(len(looks))]

    def weights(fused: Fields) -> Fields:
        views = zip(names[: len(fused["looks"])], fused["looks"], strict=True)
        return {"faces": fused["faces"]} | {name: [weight] for name, weight in views}

    def faces(fused: Fields, **settings: object) -> Fields:
        return {"kind": "faces", "weights": weights(fused), **settings}

    card["faces_alone"] = faces(fusion[0], faint=True)
    if svm_fusion := card.pop("svm_fusion", None):
        card["svm_alone"] = faces(svm_fusion, faint=True)
    views = [
        {"kind": "scene", "name": name, "weights": weights(fused), **look}
        for name, look, fused in zip(names, looks, fusion[1:], strict=True)
    ]
    card["stages"] = [card["faces_alone"]]
    if views:
        large, small = faces(fusion[1], smallest=1 / 12), faces(fusion[-1], doubt=1)
        card["stages"] = [views[0], large, *views[1:], small]
    card["runs"] = [{"made": list(card["files"]), "settings": card.pop("recipe", {})}]
    return card
