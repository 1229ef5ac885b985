"""Applies a prior to the evidence about a file, and puts the outcome into the public shape."""

import math
from collections.abc import Sequence
from typing import Any

from upright.analysis.evidence import PageEvidence, Row
from upright.analysis.posterior import Posterior, disagree, pooled, prior_for
from upright.arrays import Floats
from upright.faces.finder import OTHER_ROTATION_ODDS
from upright.options import FixOptions, NormalizeOptions, Options
from upright.photo.orientation import Orientation, Rectangle
from upright.result import DEGREES, Landmarks, Point, Print, Reason, Result, Verdict

_VERDICTS: tuple[Verdict, ...] = ("right_side_up", "sideways", "upside_down", "sideways")
_SIDES = ("x", "y", "width", "height")
_POINTS = tuple(Landmarks.model_fields)


def build_result(
    pages: Sequence[PageEvidence], options: Options, model_id: str, prior: Row | None = None
) -> Result:
    """The answer for a file. Without `prior`, the options and the camera give one."""
    chosen: Sequence[int | None] = [None] * len(pages)
    if isinstance(options, FixOptions):
        chosen = options.chosen_degrees(len(pages)) or chosen
    elif isinstance(options, NormalizeOptions):
        chosen = [options.rotate_clockwise] * len(pages)
    results = [
        _page_result(page, options, model_id, prior_for(options, page.from_camera, prior), degrees)
        for page, degrees in zip(pages, chosen, strict=True)
    ]
    if pages[0].is_one_of_many:
        return results[0].model_copy(update={"pages": results})
    return results[0]


def _page_result(
    page: PageEvidence, options: Options, model_id: str, prior: Row, chosen_degrees: int | None
) -> Result:
    regions = [Posterior(region, prior) for region in page.regions]
    probabilities = pooled(regions)
    judgement = _judgement(probabilities, options)
    degrees = judgement["rotate_clockwise"]
    reason = _reason_undecided(regions) if degrees is None else regions[0].reason_for(degrees // 90)
    correction = Orientation.clockwise((degrees or 0) if chosen_degrees is None else chosen_degrees)
    prints = [
        Print(
            **_judgement(region.probabilities, options),
            corners=points(outline.corners),
            skew=round(outline.skew, 2) + 0.0,
        )
        for region in regions
        if (outline := region.evidence.outline)
    ]
    return Result.model_validate(
        {
            **judgement,
            "reason": reason,
            "faces": _faces(page, probabilities, correction, options),
            "prints": prints or None,
            "skew": page.skew,
            "image": page.image,
            "model": model_id,
        }
    )


def _judgement(probabilities: Row, options: Options) -> dict[str, Any]:
    """The fields of `Judgement`."""
    confidence = max(probabilities)
    quarters = probabilities.index(confidence)
    decided = confidence >= options.min_confidence
    return {
        "verdict": _VERDICTS[quarters] if decided else "undecided",
        "rotate_clockwise": DEGREES[quarters] if decided else None,
        "confidence": confidence,
        "probabilities": dict(zip(("0", "90", "180", "270"), probabilities, strict=True)),
    }


def points(corners: Floats) -> list[Point]:
    return [Point(x=round(x, 1), y=round(y, 1)) for x, y in corners.tolist()]


def _reason_undecided(regions: Sequence[Posterior]) -> Reason:
    if disagree(regions):
        return "several_pictures"
    return min(regions, key=lambda each: each.confidence).reason_undecided()


def _faces(
    page: PageEvidence, probabilities: Row, correction: Orientation, options: Options
) -> list[dict[str, object]] | None:
    """Most probable first. A face counts for less at a rotation that the page does not have."""
    if page.faces is None:
        return None
    size, listed = (page.image.width, page.image.height), []
    for found in page.faces:
        share = probabilities[found.quarters]
        odds = (share + OTHER_ROTATION_ODDS * (1 - share)) * math.exp(min(found.log_odds, 30))
        probability, box = odds / (1 + odds), _clipped(found.box, *size)
        if probability < options.min_face_probability or min(box[2:]) <= 0:
            continue
        face: dict[str, object] = {
            "box": dict(zip(_SIDES, box, strict=True)),
            "upright_box": dict(zip(_SIDES, correction.box(box, *size), strict=True)),
            "probability": probability,
            "rotate_clockwise": DEGREES[found.quarters],
        }
        if found.landmarks:
            marks = ({"x": round(x, 1), "y": round(y, 1)} for x, y in found.landmarks)
            face["landmarks"] = dict(zip(_POINTS, marks, strict=True))
            face["roll"] = round(found.roll_degrees, 1)
        listed.append((probability, face))
    return [face for _, face in sorted(listed, key=lambda each: -each[0])]


def _clipped(box: Sequence[float], width: int, height: int) -> Rectangle:
    x, y, w, h = box
    left, top = max(round(x), 0), max(round(y), 0)
    return left, top, min(round(x + w), width) - left, min(round(y + h), height) - top
