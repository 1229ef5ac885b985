"""Measures recall by group and pose, and the errors of landmarks and roll, beside YuNet.

python -m benchmarks.faces [--model DIR] [--only fddb|groups|rotated|cut|landmarks]
"""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from benchmarks import peers
from model_build.data.annotations import box_from_landmarks
from model_build.data.corpus import Example, list_photos, load_corpus
from model_build.data.yunet import YuNet
from model_build.evaluation import metrics
from model_build.evaluation.trials import model_judge, run_trials
from model_build.faces.boxes import FOUND_AT, best_overlap
from model_build.papers.data import read_truth
from model_build.steps import Steps
from upright.analysis.analyzer import Analyzer
from upright.arrays import Floats, Pixels
from upright.faces.detections import centres
from upright.model.folder import SHIPPED, Model, load_model
from upright.options import Effort
from upright.photo.decode import open_photo
from upright.photo.orientation import Orientation
from upright.photo.resample import resize, to_rgb

FaceLister = Callable[[Pixels], Floats]
"""Gives N x 15: a box, the roll in degrees, and x and y of five landmarks."""
_EFFORTS: tuple[Effort, ...] = "fast", "thorough"
_CMU = peers.DATA / "cmu_mit"
_FULL_SIZE, _PEER_SCORE, _OUTSIDE, _FULL_BIN = 4000, 0.7, 0.3, 50


def _ours(analyzer: Analyzer, effort: Effort, pixels: Pixels) -> Floats:
    rows = [
        [*dict(face.box).values(), face.roll, *(v for _, p in face.landmarks for v in (p.x, p.y))]
        for face in analyzer.analyze(pixels, effort=effort).faces or []
        if face.landmarks
    ]
    return np.reshape(np.array(rows, float), (-1, 15))


def _peer(network: YuNet, rotations: int, pixels: Pixels) -> Floats:
    """Runs YuNet at full size. Its roll is that of the line of its eyes."""
    rows = []
    for orientation in map(Orientation, range(rotations)):
        shown = to_rgb(np.ascontiguousarray(orientation.apply(pixels)))
        back = partial(orientation.inverse().box, width=shown.shape[1], height=shown.shape[0])
        for x, y, w, h, _, *marks in network.detect(shown, _PEER_SCORE).tolist():
            points = np.array([back((u, v, 0, 0))[:2] for u, v in np.reshape(marks, (5, 2))])
            rows.append([*back((x, y, w, h)), _eye_line(points), *points.ravel()])
    return np.reshape(rows, (-1, 15))


def _eye_line(points: Floats) -> float:
    return float(np.angle((points[1] - points[0]) @ (1, 1j), deg=True))


def _row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def fddb(model: Model, photos: list[Example]) -> None:
    judges = {effort: model_judge(model, effort=effort) for effort in _EFFORTS}
    cells, gaps = [], []
    for judge in (judges | {"YuNet": peers.yunet()}).values():
        trials = run_trials(judge, photos)
        found = [v for name, v in metrics.summarise(trials).items() if "false_turn" in name]
        cells.append(f"{min(found):.1%}")
        probabilities, true = metrics.faces([trial for trial in trials if trial.needed == 0])
        stated, actual, shares = metrics.reliability(probabilities, true)
        gaps.append(f"{abs(stated - actual)[shares * len(true) >= _FULL_BIN].max():.2f}")
    _row("FDDB, found at the worst rotation", *cells)
    _row(f"FDDB, worst error of a probability bin of {_FULL_BIN} or more", *gaps[:2], "")


def groups(listers: list[FaceLister]) -> None:
    """Each crop is 32 px, in the middle of a grey square of 320."""
    for folder in sorted((peers.GATHERED / "groups").iterdir()):
        crops = [
            resize(to_rgb(open_photo(path).pixels(200)), 32, 32) for path in list_photos(folder)
        ]
        squares = [np.pad(crop, [(144,), (144,), (0,)], constant_values=128) for crop in crops]
        face = np.array([[144, 144, 32, 32]], float)
        _found(f"Group `{folder.name}`", listers, [(square, face) for square in squares])


def _cmu(*sets: str) -> Iterator[tuple[Pixels, Floats]]:
    """Each picture, and N x 6 x 2 points."""
    truth = read_truth(_CMU / "ground_truth.txt")
    for path in (path for name in sets for path in list_photos(_CMU / name)):
        yield open_photo(path).pixels(_FULL_SIZE), truth.get(path.name, np.empty((0, 6, 2)))


def _nearest(rows: Floats, points: Floats) -> Floats | None:
    """The listed face that is centred on these points and has about their size."""
    size = np.sqrt(box_from_landmarks(points[[0, 1, 2, 4]])[2:].prod())
    away = abs(centres(rows[:, :4]) - points[[0, 1, 4]].mean(0) @ (1, 1j)) / size
    away[abs(np.log(np.sqrt(rows[:, 2] * rows[:, 3]) / size)) > np.log(2)] = np.inf
    return rows[away.argmin()] if away.min(initial=np.inf) < 0.4 else None


def _matched(listers: list[FaceLister], *sets: str) -> list[tuple[Floats, list[Floats | None]]]:
    """Each true face's points, and each detector's match for it."""
    faces = []
    for pixels, truth in _cmu(*sets):
        listed = [lister(pixels) for lister in listers]
        faces += [(points, [_nearest(rows, points) for rows in listed]) for points in truth]
    return faces


def rotated(listers: list[FaceLister]) -> None:
    faces = _matched(listers, "rotated")
    shares = np.mean([[row is not None for row in rows] for _, rows in faces], axis=0)
    _row(f"CMU's {len(faces)} rotated faces", *(f"{share:.1%}" for share in shares))
    _pose("rotated", faces)


def landmarks(listers: list[FaceLister]) -> None:
    _pose("upright", _matched(listers, "test", "newtest", "test-low"))


def _pose(name: str, faces: list[tuple[Floats, list[Floats | None]]]) -> None:
    """Prints the errors of landmarks and roll, on the faces that every detector has found."""
    errors, rolls = [], []
    for points, found in faces:
        if len(rows := np.array([row for row in found if row is not None])) == len(found):
            apart = rows[:, 5:].reshape(-1, 5, 2) - points[[0, 1, 2, 3, 5]]
            eyes = np.linalg.norm(points[1] - points[0])
            errors.append(np.linalg.norm(apart, axis=2).mean(1) / eyes)
            rolls.append(abs((rows[:, 4] - _eye_line(points) + 180) % 360 - 180))
    label = f"{len(errors)} {name} CMU faces"
    _row(f"Mean landmark error, {label}", *(f"{e:.1%}" for e in np.mean(errors, axis=0)))
    _row(f"Median error of roll, {label}", *(f"{e:.1f}°" for e in np.median(rolls, axis=0)))


def cut(listers: list[FaceLister], photos: list[Example]) -> None:
    """Each photo's largest face, cut by the frame at one of its four sides."""
    cases = []
    for index, example in enumerate(photos[::3]):
        orientation, pixels = Orientation(index % 4), open_photo(example.path).pixels(_FULL_SIZE)
        face = example.faces[example.faces[:, 2].argmax()].tolist()
        x, y, w, h = orientation.box(tuple(face), pixels.shape[1], pixels.shape[0])
        edge = max(0, round(x + _OUTSIDE * w))
        rest = orientation.apply(pixels)[:, edge:]
        box = orientation.inverse().box((0, y, x + w - edge, h), rest.shape[1], rest.shape[0])
        cases.append((np.ascontiguousarray(orientation.inverse().apply(rest)), np.array([box])))
    _found(f"{len(cases)} faces {_OUTSIDE:.0%} outside the frame", listers, cases)


def _found(name: str, listers: list[FaceLister], cases: list[tuple[Pixels, Floats]]) -> None:
    shares = (
        np.mean([best_overlap(face, lister(pixels)[:, :4]) >= FOUND_AT for pixels, face in cases])
        for lister in listers
    )
    _row(name, *(f"{share:.1%}" for share in shares))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", type=Path, default=SHIPPED)
    parser.add_argument("--only", nargs="+")
    arguments = parser.parse_args()
    cv2.setNumThreads(0)
    model, network = load_model(arguments.model), YuNet(peers.YUNET)
    photos = load_corpus([peers.DATA / "fddb"], None, Steps(Path("build")))
    ours: list[FaceLister] = [partial(_ours, Analyzer(model), effort) for effort in _EFFORTS]
    peer: dict[int, FaceLister] = {
        rotations: partial(_peer, network, rotations) for rotations in (1, 4)
    }
    upright, any_rotation = [*ours, peer[1]], [*ours, peer[4]]
    parts = {
        "fddb": partial(fddb, model, photos),
        "groups": partial(groups, upright),
        "rotated": partial(rotated, any_rotation),
        "cut": partial(cut, upright, photos),
        "landmarks": partial(landmarks, upright),
    }
    print("| | `fast` | `thorough` | YuNet |\n|---|---|---|---|")
    for name in arguments.only or parts:
        parts[name]()


if __name__ == "__main__":
    main()
