"""Puts the evidence about a photo into the public shape."""

import math
from collections.abc import Sequence

from upright.analysis.evidence import Evidence, disagree, pooled
from upright.faces.detections import Detections
from upright.faces.finder import ASKEW
from upright.options import Options
from upright.photo.decode import Photo
from upright.photo.orientation import Orientation, Rectangle
from upright.result import DEGREES, Landmarks, Reason, Result, Verdict

_VERDICTS: tuple[Verdict, ...] = ("right_side_up", "sideways", "upside_down", "sideways")
_SIDES = ("x", "y", "width", "height")
_POINTS = tuple(Landmarks.model_fields)


def build_answer(
    photo: Photo,
    options: Options,
    prints: Sequence[Evidence],
    found: Detections | None,
    model_id: str,
) -> Result:
    """`prints` has the evidence on each print in the photo, or on the photo as a whole."""
    posterior = pooled(prints)
    confidence = max(posterior)
    turn = posterior.index(confidence)
    decided = confidence >= options.min_confidence
    correction = Orientation(turn if decided else 0)
    faces = None if found is None else _faces(photo, found, posterior, correction, options)
    return Result.model_validate(
        {
            "verdict": _VERDICTS[turn] if decided else "undecided",
            "rotate_clockwise": DEGREES[turn] if decided else None,
            "confidence": confidence,
            "probabilities": dict(zip(("0", "90", "180", "270"), posterior, strict=True)),
            "reason": prints[0].reason_for(turn) if decided else _reason_for_doubt(prints),
            "faces": faces,
            "image": {
                "width": photo.width,
                "height": photo.height,
                "format": photo.format,
                "exif_orientation": photo.exif_orientation,
            },
            "model": model_id,
        }
    )


def _reason_for_doubt(prints: Sequence[Evidence]) -> Reason:
    if disagree(prints):
        return "several_pictures"
    return min(prints, key=lambda each: max(each.posterior)).reason_for_doubt()


def _faces(
    photo: Photo,
    found: Detections,
    posterior: list[float],
    correction: Orientation,
    options: Options,
) -> list[dict[str, object]]:
    priors = [share + ASKEW * (1 - share) for share in posterior]
    faces = []
    for index, (turn, log_odds) in enumerate(
        zip(found.turns.tolist(), found.scores.tolist(), strict=True)
    ):
        odds = priors[turn] * math.exp(min(log_odds, 30))
        if (probability := odds / (1 + odds)) < options.min_face_probability:
            continue
        box = _inside(found.boxes[index].tolist(), photo.width, photo.height)
        if min(box[2:]) > 0:
            upright_box = correction.box(box, photo.width, photo.height)
            face = {
                "box": dict(zip(_SIDES, box, strict=True)),
                "upright_box": dict(zip(_SIDES, upright_box, strict=True)),
                "probability": probability,
                "rotate_clockwise": DEGREES[turn],
            }
            faces.append((probability, face | _pose(found, index)))
    return [face for _, face in sorted(faces, key=lambda each: -each[0])]


def _pose(found: Detections, index: int) -> dict[str, object]:
    """Nothing, from a model without a refiner."""
    points = [
        {"x": round(z.real, 1), "y": round(z.imag, 1)} for z in found.landmarks[index].tolist()
    ]
    if not points:
        return {}
    roll = round(math.degrees(found.rolls[index]), 1)
    return {"landmarks": dict(zip(_POINTS, points, strict=True)), "roll": roll}


def _inside(box: list[float], width: int, height: int) -> Rectangle:
    x, y, w, h = box
    left, top = max(round(x), 0), max(round(y), 0)
    return left, top, min(round(x + w), width) - left, min(round(y + h), height) - top
