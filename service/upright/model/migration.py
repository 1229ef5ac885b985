"""Brings the card of an earlier format up to date, in memory. The folder is never changed."""

from typing import Any

Fields = dict[str, Any]


def migrate(card: Fields) -> Fields:
    """Format 3 only added fields to format 2, and each has a default."""
    if card["format_version"] == 1:
        card = _from_format_1(card)
    return {**card, "format_version": 3} if card["format_version"] == 2 else card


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
