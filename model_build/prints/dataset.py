"""Batches of composed scans, photos and pages, with the maps that the finder should give."""

from collections.abc import Sequence
from functools import partial

import cv2
import numpy as np
from tqdm import tqdm

from model_build.data import scans
from model_build.data.corpus import Example
from model_build.data.thumbnails import Thumbnails
from model_build.prints.composition import Scan, compose_page, compose_photo, compose_scan
from model_build.prints.drawing import Random
from model_build.steps import Arrays, Steps
from upright.arrays import Flags, Pixels
from upright.photo.orientation import Orientation
from upright.photo.resample import halve
from upright.prints.inputs import CORE_MARGIN, SIDE, segmentation_input

MAP_SIDE = SIDE // 2
_CHUNK = 1000
"""Scans are composed and saved this many at a time, so that a stopped run loses little."""
_FRACTION_BITS = 4


class ScanDataset:
    """Scans take long to compose, so each is kept and shown in several ways."""

    def __init__(
        self,
        photos: Sequence[Example],
        pages: Sequence[Example],
        scan_count: int,
        seed: int,
        steps: Steps,
    ) -> None:
        self._photos, self._pages = (
            Thumbnails(each, Steps(steps.folder)) for each in (photos, pages)
        )
        self._files: list[Pixels] = []
        for start in tqdm(range(0, scan_count, _CHUNK), "scans", mininterval=2):
            count, rng = min(_CHUNK, scan_count - start), np.random.default_rng([seed, start])
            saved = steps.given(seed, start, count).run("scans", partial(self._compose, count, rng))
            self._files += np.split(saved["bytes"], np.cumsum(saved["sizes"])[:-1])

    def batch(self, count: int, scan_share: float, rng: Random) -> tuple[Pixels, Pixels, Flags]:
        """Pictures (N x 256 x 256 x 3), their two maps (N x 128 x 128 x 2), and which are scans."""
        is_scan = rng.random(count) < scan_share
        pictures, maps = [], []
        for scan in is_scan:
            picture, target = self._scan(rng) if scan else self._other(rng)
            shown = Orientation.from_exif(int(rng.integers(1, 9)))
            pictures.append(shown.apply(picture))
            maps.append(shown.apply(target))
        return np.stack(pictures), np.stack(maps), is_scan

    def _scan(self, rng: Random) -> tuple[Pixels, Pixels]:
        at = 2 * int(rng.integers(len(self._files) // 2))
        picture, maps = (
            cv2.imdecode(file, cv2.IMREAD_UNCHANGED) for file in self._files[at : at + 2]
        )
        picture = np.asarray(picture, np.uint8)
        recoloured = scans.recolour(picture, rng) if rng.random() < 0.3 else picture
        return recoloured, np.dstack(np.split(np.asarray(maps, np.uint8), 2))

    def _other(self, rng: Random) -> tuple[Pixels, Pixels]:
        """A photo's maps show one print that fills the picture, and a page's show none."""
        photos, pages = (partial(_draw, each, rng) for each in (self._photos, self._pages))
        is_page = self._pages.readable.any() and rng.random() < 0.25
        picture = compose_page(pages, photos, rng) if is_page else compose_photo(photos, rng)
        maps = np.zeros((MAP_SIDE, MAP_SIDE, 2), np.uint8)
        maps[..., 0] = maps[1:-1, 1:-1, 1] = 0 if is_page else 255
        return segmentation_input(picture), maps

    def _compose(self, count: int, rng: Random) -> Arrays:
        files = []
        for _ in range(count):
            scan = compose_scan(partial(_draw, self._photos, rng), rng)
            quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(88, 100))]
            colour = [cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444]
            files.append(cv2.imencode(".jpg", segmentation_input(scan.pixels), quality + colour)[1])
            files.append(cv2.imencode(".png", np.vstack(target_maps(scan)))[1])
        return {"bytes": np.concatenate(files), "sizes": np.array([len(file) for file in files])}


def target_maps(scan: Scan) -> tuple[Pixels, Pixels]:
    """How much of each cell, from 0 to 255, is covered by a print, and by a print's core."""
    labels = np.zeros((2 * SIDE, 2 * SIDE), np.uint8)
    scale = len(labels) / np.array(scan.pixels.shape[1::-1])
    for label, place in enumerate(scan.prints, 1):
        corners = (place.corners * scale - 0.5) * 2**_FRACTION_BITS
        cv2.fillConvexPoly(labels, corners.round().astype(int), label, shift=_FRACTION_BITS)
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (round(4 * CORE_MARGIN) + 1,) * 2)
    lowest = cv2.erode(labels, disc, borderType=cv2.BORDER_CONSTANT, borderValue=(0,))
    core = (lowest > 0) & (lowest == cv2.dilate(labels, disc))
    covered, cores = (halve(halve(mask * np.uint8(255))) for mask in (labels > 0, core))
    return covered, cores


def _draw(thumbnails: Thumbnails, rng: Random) -> Pixels:
    while not thumbnails.readable[index := int(rng.integers(len(thumbnails.readable)))]:
        pass
    return thumbnails[index]
