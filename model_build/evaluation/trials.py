"""Shows each photo to a judge at all four turns, and records what it says."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from model_build.data import scans
from model_build.data.corpus import Example, read_photos, saved_turned
from model_build.faces.boxes import grade
from upright.analysis.analyzer import Analyzer
from upright.arrays import Flags, Floats
from upright.model.folder import Model
from upright.photo.orientation import Orientation

_MAX_SIDE = 2000
"""Larger photos are reduced, which leaves the analysis as it is: it needs no more."""


@dataclass(frozen=True)
class Opinion:
    probabilities: list[float]
    """For 0, 1, 2 and 3 clockwise quarter turns."""
    decided: bool
    faces: list[tuple[int, int, int, int]]
    face_probabilities: list[float]
    """Falling."""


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
    fields = {"verifier_sigmoid": None, "looks": [], "fusion": [card.svm_fusion or card.fusion[0]]}
    return replace(model, card=card.model_copy(update=fields))


def model_judge(model: Model, layers: str = "all") -> Judge:
    """The product at its default options, but listing every face however improbable."""
    model = svm_layers_alone(model) if layers == "svm" else model
    analyzer, evidence = Analyzer(model), "all" if layers == "all" else "faces"

    def judge(data: bytes) -> Opinion:
        result = analyzer.analyze(data, min_face_probability=0.01, evidence=evidence)
        faces = result.faces or []
        return Opinion(
            list(result.probabilities.values()),
            result.rotate_clockwise is not None,
            [(face.box.x, face.box.y, face.box.width, face.box.height) for face in faces],
            [face.probability for face in faces],
        )

    return judge


def run_trials(
    judge: Judge, examples: Sequence[Example], *, old_prints: bool = False, every_turn: bool = True
) -> list[Trial]:
    """Without `every_turn`, each photo is shown once, at the turn after the last one's."""
    trials = []
    for index, photo in read_photos([example.path for example in examples], "photos", _MAX_SIDE):
        example, pixels = examples[index], photo.pixels(_MAX_SIDE)
        scale, inner = photo.width / pixels.shape[1], pixels.shape[1]
        if old_prints:
            pixels = scans.black_and_white_print(pixels)
        border = (pixels.shape[1] - inner) / 2
        for needed in range(4) if every_turn else [index % 4]:
            opinion, turn = judge(saved_turned(pixels, needed)), Orientation(needed)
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
                    len(example.faces) if example.labelled else None,
                    np.array(opinion.face_probabilities)[known],
                    true[known],
                )
            )
    return trials
