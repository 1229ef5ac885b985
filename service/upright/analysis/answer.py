"""Puts the evidence about a photo into the public shape."""

import math
from collections.abc import Sequence

from upright.analysis.evidence import Evidence
from upright.faces.finder import Faces
from upright.options import Options
from upright.photo.decode import Photo
from upright.photo.orientation import Orientation, Rectangle
from upright.result import DEGREES, Reason, Result, Verdict

_VERDICTS: tuple[Verdict, ...] = ("right_side_up", "sideways", "upside_down", "sideways")
_ASKEW = 0.03
"""The prior odds of a face at another turn than its photo's, against one at the same turn."""
_SIDES = ("x", "y", "width", "height")


def pooled(prints: Sequence[Evidence]) -> list[float]:
    """The posterior of a photo: the mean of its prints', so it is sure only if all of them are."""
    return [sum(each.posterior[turn] for each in prints) / len(prints) for turn in range(4)]


def build_answer(
    photo: Photo, options: Options, prints: Sequence[Evidence], found: Faces | None, model_id: str
) -> Result:
    """`prints` has the evidence on each print in the photo, or on the photo as a whole."""
    posterior = pooled(prints)
    confidence = max(posterior)
    turn = posterior.index(confidence)
    decided = confidence >= options.min_confidence
    correction = Orientation(turn if decided else 0)
    return Result.model_validate(
        {
            "verdict": _VERDICTS[turn] if decided else "undecided",
            "rotate_clockwise": DEGREES[turn] if decided else None,
            "confidence": confidence,
            "probabilities": dict(zip(("0", "90", "180", "270"), posterior, strict=True)),
            "reason": prints[0].reason_for(turn) if decided else _reason_for_doubt(prints),
            "faces": found and _faces(photo, found, posterior, correction, options),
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
    if len({each.best_guess() for each in prints if max(each.posterior) > 0.5}) > 1:
        return "several_pictures"
    return min(prints, key=lambda each: max(each.posterior)).reason_for_doubt()


def _faces(
    photo: Photo,
    found: Faces,
    posterior: list[float],
    correction: Orientation,
    options: Options,
) -> list[dict[str, object]]:
    priors = [share + _ASKEW * (1 - share) for share in posterior]
    faces: list[tuple[float, Rectangle, int]] = []
    for index, (turn, value) in enumerate(
        zip(found.turns.tolist(), found.log_odds.tolist(), strict=True)
    ):
        odds = priors[turn] * math.exp(min(value, 30))
        probability = odds / (1 + odds)
        if probability >= options.min_face_probability:
            box = _inside(found.boxes[index].tolist(), photo.width, photo.height)
            if min(box[2:]) > 0:
                faces.append((probability, box, turn))
    return [
        {
            "box": dict(zip(_SIDES, box, strict=True)),
            "upright_box": dict(
                zip(_SIDES, correction.box(box, photo.width, photo.height), strict=True)
            ),
            "probability": probability,
            "rotate_clockwise": DEGREES[turn],
        }
        for probability, box, turn in sorted(faces, reverse=True)
    ]


def _inside(box: list[float], width: int, height: int) -> Rectangle:
    x, y, w, h = box
    left, top = max(round(x), 0), max(round(y), 0)
    return left, top, min(round(x + w), width) - left, min(round(y + h), height) - top
