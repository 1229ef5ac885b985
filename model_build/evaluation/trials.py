"""Shows each photo to a judge turned and saved again, and records what it says."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import Image
from PIL.ExifTags import IFD, Base

from model_build.data import scans
from model_build.data.corpus import Example, read_photos, saved_turned
from model_build.faces.boxes import grade
from upright.analysis.analyzer import Analyzer
from upright.arrays import Flags, Floats, Pixels
from upright.model.folder import Model
from upright.options import FixOptions, Options
from upright.photo.orientation import Orientation
from upright.photo.resample import to_rgb

EVERY_TURN = range(4)
_MAX_SIDE = 2000
"""Larger photos are reduced, which leaves the analysis as it is: it needs no more."""
_CHANGES: dict[str | None, Callable[[Pixels, np.random.Generator], Pixels]] = {
    "old-prints": lambda pixels, _: scans.black_and_white_print(pixels),
    "on-a-bed": lambda pixels, rng: scans.on_a_bed([pixels], rng),
    "negatives": scans.negative,
}


@dataclass(frozen=True)
class Opinion:
    probabilities: list[float]
    """For 0, 1, 2 and 3 clockwise quarter turns."""
    decided: bool
    faces: list[tuple[int, int, int, int]]
    face_probabilities: list[float]
    """Falling."""
    lists_faces: bool = True


Judge = Callable[[bytes], Opinion]


@dataclass(frozen=True)
class Trial:
    path: Path
    needed: int
    probabilities: Floats
    """Rolled so that the true turn comes first."""
    decided: bool
    true_faces: int | None
    """None if the photo has no annotation."""
    face_probabilities: Floats
    face_is_true: Flags


def svm_layers_alone(model: Model) -> Model:
    card = model.card
    alone = card.svm_alone or card.faces_alone
    fields: dict[str, object] = {"verifier_sigmoid": None, "refiner_sigmoids": {}}
    fields |= {"tiers": [alone], "faces_alone": alone}
    return replace(model, card=card.model_copy(update=fields))


def model_judge(model: Model, layers: str = "all", *, fix: bool = False, **given: str) -> Judge:
    """The product at the defaults of `fix`, or of `analyze` but listing improbable faces too."""
    analyzer = Analyzer(svm_layers_alone(model) if layers == "svm" else model)
    options = (FixOptions if fix else Options).parse(
        {"min_face_probability": 0.01, "evidence": "all" if layers == "all" else "faces", **given}
    )

    def judge(data: bytes) -> Opinion:
        result = analyzer.analyze(data, options)
        faces = result.faces or []
        return Opinion(
            list(result.probabilities.values()),
            result.rotate_clockwise is not None,
            [(face.box.x, face.box.y, face.box.width, face.box.height) for face in faces],
            [face.probability for face in faces],
            result.faces is not None,
        )

    return judge


def run_trials(
    judge: Judge,
    examples: Sequence[Example],
    condition: str | None = None,
    turns: Sequence[int] | None = EVERY_TURN,
) -> list[Trial]:
    """Without `turns`, each photo is shown once, at the turn after the last one's."""
    trials, exif = [], camera_exif() if condition == "from-a-camera" else b""
    for index, photo in read_photos([example.path for example in examples], "photos", _MAX_SIDE):
        example, pixels = examples[index], photo.pixels(_MAX_SIDE)
        scale, inner = photo.width / pixels.shape[1], pixels.shape[1]
        if condition in _CHANGES:
            pixels = _CHANGES[condition](to_rgb(pixels), np.random.default_rng(index))
        border = (pixels.shape[1] - inner) / 2
        for needed in turns or [index % 4]:
            opinion, turn = judge(saved_turned(pixels, needed, exif)), Orientation(needed)
            graded = example.labelled and opinion.lists_faces and condition != "on-a-bed"
            size = turn.size(pixels.shape[1], pixels.shape[0])
            boxes = np.reshape([turn.box(box, *size) for box in opinion.faces], (-1, 4))
            boxes = (boxes - (border, border, 0, 0)) * scale
            true, known = grade(boxes, example.faces, example.doubtful)
            trials.append(
                Trial(
                    example.path,
                    needed,
                    np.roll(opinion.probabilities, -needed),
                    opinion.decided,
                    len(example.faces) if graded else None,
                    np.array(opinion.face_probabilities)[known],
                    true[known],
                )
            )
    return trials


def camera_exif() -> bytes:
    exif = Image.Exif()
    exif[Base.Orientation] = 1
    exif.get_ifd(IFD.Exif).update({Base.ExposureTime: 1 / 125, Base.FNumber: 4.0})
    return exif.tobytes()
