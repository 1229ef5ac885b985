"""Folders of upright photos, with the faces that are known to be in them."""

import io
import zlib
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image
from tqdm import tqdm

from model_build.data.annotations import Annotation, BadData, find_annotations
from model_build.data.yunet import YuNet
from model_build.faces.boxes import best_overlap, overlaps
from model_build.steps import Arrays, Steps
from upright.arrays import Floats, Pixels
from upright.errors import UprightError
from upright.library.search import PHOTO_EXTENSIONS
from upright.photo.decode import Photo, open_photo
from upright.photo.orientation import Orientation
from upright.photo.resample import resize, to_rgb

_LABELLING_SIDE = 640
_SURE, _POSSIBLE = 0.75, 0.4
"""The detector's scores for a face to learn from, and for one to keep out of the negatives."""
_NONE = np.empty((0, 4))


@dataclass(frozen=True)
class Example:
    """An upright photo."""

    path: Path
    data_set: str
    published: bool
    model_labelled: bool
    labelled: bool
    """False if nobody has looked for its faces: it then teaches only the scene and the verdict."""
    faces: Floats
    doubtful: Floats
    """Boxes that count neither as faces nor as background."""
    landmarks: Floats
    """len(faces) x 5 x 2. NaN where a point is not known."""

    @property
    def held_out(self) -> bool:
        """One photo in ten, by name, is kept for thresholds and calibration."""
        return zlib.crc32(self.path.name.encode(errors="replace")) % 10 == 0


def list_photos(folder: Path, suffixes: Collection[str] = PHOTO_EXTENSIONS) -> list[Path]:
    photos = sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in suffixes and not path.name.startswith(".") and path.is_file()
    )
    if not photos:
        raise BadData(f"There are no photos in {folder}.")
    return photos


def read_photos(paths: Sequence[Path], task: str, side: int) -> Iterator[tuple[int, Photo]]:
    """Each readable photo with its index, decoded for `side`. The others are reported."""
    for index, path in enumerate(tqdm(paths, task, mininterval=2)):
        try:
            photo = open_photo(path)
            photo.pixels(side)
        except (UprightError, OSError) as error:
            tqdm.write(f"Skipped {str(path)!r}: {error}")
        else:
            yield index, photo


def saved_turned(pixels: Pixels, needed: int, exif: bytes = b"") -> bytes:
    """A JPEG that needs `needed` clockwise quarter turns. Saving it again hides the old blocks."""
    buffer = io.BytesIO()
    Image.fromarray(Orientation(needed).inverse().apply(pixels)).save(
        buffer, "JPEG", quality=90, exif=exif
    )
    return buffer.getvalue()


def without(examples: Sequence[Example], others: Sequence[Example]) -> list[Example]:
    paths = {other.path for other in others}
    return [example for example in examples if example.path not in paths]


def fingerprint(paths: Sequence[Path]) -> list[tuple[str, int]]:
    return [(path.name, path.stat().st_size) for path in paths]


def load_corpus(
    folders: Sequence[Path], detector: Path | None, steps: Steps, *, pdfs: bool = False
) -> list[Example]:
    """The photos of `folders`. `detector` model-labels faces that no annotation lists."""
    examples, suffixes = [], {*PHOTO_EXTENSIONS, ".pdf"} if pdfs else PHOTO_EXTENSIONS
    for folder in folders:
        name, photos = folder.resolve().name, list_photos(folder, suffixes)
        annotations = find_annotations(folder, photos)
        detected: Sequence[Floats | None] = [None] * len(photos)
        if detector is not None:
            detected = _detections(photos, detector, steps)
        for path, note, found in zip(photos, annotations, detected, strict=True):
            labelled, faces, doubtful = _labels(note, found)
            sources = note is not None, found is not None and not (note and note.complete)
            landmarks = _landmarks(faces, note, found)
            examples.append(Example(path, name, *sources, labelled, faces, doubtful, landmarks))
    return examples


def _detections(photos: list[Path], detector: Path, steps: Steps) -> list[Floats]:
    def detect() -> Arrays:
        network = YuNet(detector)
        found: list[Floats] = [np.empty((0, 15))] * len(photos)
        for index, photo in read_photos(photos, "labelling", _LABELLING_SIDE):
            scale = min(1, _LABELLING_SIDE / max(photo.width, photo.height))
            size = (max(1, round(side * scale)) for side in (photo.width, photo.height))
            rgb = resize(to_rgb(photo.pixels(_LABELLING_SIDE)), *size)
            found[index] = network.detect(rgb, _POSSIBLE) / np.where(np.arange(15) == 4, 1, scale)
        return {"rows": np.concatenate(found), "counts": np.array([len(rows) for rows in found])}

    saved = steps.given(fingerprint([*photos, detector])).run("labels", detect)
    return np.split(saved["rows"], np.cumsum(saved["counts"])[:-1])


def _labels(note: Annotation | None, found: Floats | None) -> tuple[bool, Floats, Floats]:
    if note is not None and (note.complete or found is None):
        clear = note.clear & (note.boxes[:, 2:].min(1, initial=np.inf) > 0)
        return True, note.boxes[clear], note.boxes[~clear]
    if found is None:
        return False, _NONE, _NONE
    boxes, points = found[:, :4], found[:, 5:].reshape(-1, 5, 2)
    across, down = (points[:, 3:].mean(1) - points[:, :2].mean(1)).T
    sure = (found[:, 4] >= _SURE) & (abs(across) < down)
    listed = _NONE if note is None else note.boxes
    # Where the two agree, the detector's box is kept: it has seen the outline of the face.
    sure |= best_overlap(boxes, listed) >= 0.5
    missed = listed[best_overlap(listed, boxes[sure]) < 0.3]
    return True, np.concatenate([boxes[sure], missed]), boxes[~sure]


def _landmarks(faces: Floats, note: Annotation | None, found: Floats | None) -> Floats:
    """Published points where there are any, and otherwise the detector's."""
    sources, landmarks = [], np.full((len(faces), 5, 2), np.nan)
    if found is not None:
        sure = found[found[:, 4] >= _SURE]
        sources.append((sure[:, :4], sure[:, 5:].reshape(-1, 5, 2)))
    if note is not None and note.landmarks is not None:
        sources.append((note.boxes, note.landmarks))
    for boxes, points in sources:
        for face, box in np.argwhere(overlaps(faces, boxes) >= 0.5):
            np.copyto(landmarks[face], points[box], where=np.isfinite(points[box]))
    return landmarks
