"""Readers for published face annotations, found by their published file names."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.io import loadmat

from upright.arrays import Flags, Floats
from upright.errors import UprightError
from upright.faces.detections import boxes_around


class BadData(UprightError):
    """The photos or annotations cannot be trained or evaluated on."""

    code = "bad_data"


@dataclass(frozen=True)
class Annotation:
    boxes: Floats
    """N x 4: x, y, width, height."""
    clear: Flags
    """False where the annotators marked a face as unusable or mostly hidden."""
    complete: bool
    """Whether every face in the photo is listed, with a box of the annotators' own."""
    landmarks: Floats | None = None
    """N x 5 x 2, in the order of `upright.result.Landmarks`. NaN where a point is not given."""


Entries = Iterator[tuple[str, Annotation]]
"""Annotations by the end of their photo's path, without its suffix."""


def read_lines(path: Path) -> Iterator[tuple[int, list[str]]]:
    lines = path.read_text(encoding="utf-8-sig").splitlines()
    return ((number, line.split()) for number, line in enumerate(lines, 1) if line.strip())


def read_numbers(words: list[str], count: int, line: int) -> Floats:
    try:
        values = np.array(words[:count], float)
    except ValueError:
        values = np.empty(0)
    if len(values) < count or not np.isfinite(values).all():
        raise ValueError(f"line {line} should hold {count} numbers")
    return values


def box_from_landmarks(points: Floats) -> Floats:
    """A face's box from x, y of both eyes, the nose and the mouth.

    The proportions are the medians, on Caltech's faces, of boxes in WIDER FACE's convention.
    """
    left, right, nose, mouth = points.reshape(4, 2)
    eyes = (left + right) / 2
    unit = (np.linalg.norm(right - left) + np.linalg.norm(mouth - eyes)) / 2
    centre = eyes + np.array([-0.36 * (nose[0] - eyes[0]), 0.28 * np.linalg.norm(mouth - eyes)])
    size = unit * np.array([2.13, 2.78])
    return np.concatenate([centre - size / 2, size])


def read_caltech(path: Path) -> Entries:
    """A line a face: the photo's name, then x, y of both eyes, the nose and the mouth."""
    faces = defaultdict(list)
    for line, (name, *words) in read_lines(path):
        faces[name.rsplit(".", 1)[0]].append(read_numbers(words, 8, line))
    for name, rows in faces.items():
        landmarks = np.full((len(rows), 5, 2), np.nan)
        landmarks[:, :3] = np.reshape(rows, (-1, 4, 2))[:, :3]
        boxes = np.array([box_from_landmarks(row) for row in rows])
        yield name, Annotation(boxes, np.ones(len(rows), bool), False, landmarks)


def read_fddb(path: Path) -> Entries:
    """A photo's name, a count, then an ellipse a line: both radii, the angle, the centre."""
    lines = read_lines(path)
    for line, words in lines:
        line, count = next(lines, (line + 1, []))
        ellipses = []
        for _ in range(int(read_numbers(count, 1, line)[0])):
            line, ellipse = next(lines, (line + 1, []))
            ellipses.append(read_numbers(ellipse, 5, line))
        radii, angles, middles = np.split(np.reshape(ellipses, (-1, 5)), [2, 3], axis=1)
        boxes = boxes_around(middles @ (1, 1j), 2 * radii, angles[:, 0])
        yield " ".join(words), Annotation(boxes, np.ones(len(boxes), bool), complete=True)


def read_wider(path: Path) -> Entries:
    table = loadmat(path)
    columns = "file_list", "face_bbx_list", "invalid_label_list", "occlusion_label_list"
    for event, *lists in zip(*(table[c][:, 0] for c in ("event_list", *columns)), strict=True):
        for name, boxes, invalid, hidden in zip(*(each[:, 0] for each in lists), strict=True):
            clear = (invalid[:, 0] == 0) & (hidden[:, 0] < 2)
            yield f"{event[0]}/{name[0]}", Annotation(boxes.astype(float), clear, complete=True)


READERS: dict[str, Callable[[Path], Entries]] = {
    "WebFaces_GroundThruth.txt": read_caltech,
    "wider_face_train.mat": read_wider,
    "wider_face_val.mat": read_wider,
    "FDDB-fold-*-ellipseList.txt": read_fddb,
}


def find_annotations(folder: Path, photos: list[Path]) -> list[Annotation | None]:
    """Each photo's annotation, from the files anywhere below `folder`."""
    known: dict[str, Annotation] = {}
    for pattern, read in READERS.items():
        for path in sorted(folder.rglob(pattern)):
            try:
                known.update(read(path))
            except (ValueError, KeyError, OSError) as error:
                raise BadData(f"Cannot read the annotations in {path}: {error}.") from error

    def look_up(photo: Path) -> Annotation | None:
        parts = photo.with_suffix("").parts
        endings = ("/".join(parts[start:]) for start in range(len(parts)))
        return next((known[ending] for ending in endings if ending in known), None)

    return [look_up(photo) for photo in photos]
