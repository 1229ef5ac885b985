"""The memo's application (section 7): response maps, and which way is up in real photos."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from model_build.data.corpus import Example, fingerprint
from model_build.evaluation import metrics
from model_build.evaluation.trials import model_judge, run_trials
from model_build.faces.views import View
from model_build.papers.histograms import framing, full_pyramid
from model_build.papers.output import OutputFolder, found_at
from model_build.steps import Arrays, Steps
from upright.arrays import Floats
from upright.faces.memo import MemoScanner
from upright.faces.pyramid import Pyramid
from upright.model.folder import Model
from upright.photo.decode import open_photo

_SHOWN = "two_way_accuracy", "four_way_accuracy", "right", "wrong", "undecided"


def response_maps(system: Model, pyramid: Pyramid, level: int) -> Floats:
    """2 x rows x columns: layer 1 on one level, as it is and rotated by 180 degrees."""
    thresholds = np.array([-np.inf, np.inf] * 2).repeat(2).reshape(4, 2)
    positions, scores = MemoScanner(system.layers).scan(pyramid, thresholds)
    maps, here = np.empty((2, *pyramid.grids()[level])), positions[:, 0] == level
    maps[positions[here, 3] // 2, positions[here, 1], positions[here, 2]] = scores[here, 0]
    return np.array([maps[0], maps[1, ::-1, ::-1]])


def show_responses(system: Model, examples: Sequence[Example], output: OutputFolder) -> None:
    """For the first picture with a face, in the level that suits its largest."""
    example = next(example for example in examples if len(example.faces))
    photo = open_photo(example.path)
    view = View(full_pyramid(photo), example.faces, example.doubtful)
    level = int(np.median(framing(view, example.faces[example.faces[:, 2].argmax()])[:, 0]))
    maps, pixels = response_maps(system, view.pyramid, level), photo.pixels(400)
    with output.figure("memo-fig9-responses", 3, 2, (3, 3)) as panels:
        for half, name in enumerate(("As it is", "Rotated by 180 degrees")):
            picture, response, passed = panels[3 * half : 3 * half + 3]
            picture.imshow(np.rot90(pixels, 2 * half), cmap="gray")
            response.imshow(maps[half], cmap="gray", vmin=maps.min(), vmax=maps.max())
            passed.imshow(maps[half] > system.card.wide_gate.linear, cmap="gray_r", vmin=0, vmax=1)
            picture.set_title(name)
            response.set_title("Layer 1")
            passed.set_title("Passed on (black)")


def orient_photos(
    system: Model, collections: Mapping[str, Sequence[Example]], steps: Steps, output: OutputFolder
) -> None:
    """Each photo is rotated, saved again and given to the analyzer, as a user's would be."""
    rows = []
    with output.figure("memo-fig10-photos", 2) as (verdicts, faces):
        for name, examples in collections.items():
            photos = fingerprint([example.path for example in examples])
            saved = steps.given(photos).run("orientation", partial(_evaluate, system, examples))
            row: dict[str, str | float] = {"photos": name, "count": len(examples)}
            row |= {key.replace("_", " "): saved[key].item() for key in _SHOWN}
            row["faces found at 0.1 false a photo"] = "no annotation"
            verdicts.plot(*saved["verdicts"], label=name)
            if "faces" in saved:
                faces.plot(*saved["faces"], label=name)
                row["faces found at 0.1 false a photo"] = found_at(tuple(saved["faces"]), 0.1)
            rows.append(row)
        verdicts.set(xlabel="wrong, of all photos", ylabel="right", xlim=(0, 0.2), ylim=(0, 1))
        faces.set(xlabel="false faces a photo", ylabel="faces found", xlim=(0, 2), ylim=(0, 1))
    output.table("memo-orientation", "Section 7: which way is up", rows)


def _evaluate(system: Model, examples: Sequence[Example]) -> Arrays:
    trials = run_trials(model_judge(system), examples, turns=None)
    arrays = {name: np.array(value) for name, value in metrics.summarise(trials).items()}
    arrays["verdicts"] = np.array(metrics.trade_off(*metrics.verdicts(trials))) / len(trials)
    if labelled := metrics.annotated(trials):
        arrays["faces"] = np.array(metrics.face_curve(labelled))
    return arrays
