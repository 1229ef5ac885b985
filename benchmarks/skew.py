"""The accuracy and CPU time of `skew`, beside jdeskew.

python -m benchmarks.skew

Needs `pip install --no-deps jdeskew`. Real pages have a slight skew of their own that nobody has
recorded. So an error is by how much the change in the answer misses a known rotation.
"""

import argparse
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import combinations
from pathlib import Path
from time import process_time

import cv2
import numpy as np
from jdeskew.estimator import get_angle
from PIL import Image

from benchmarks.peers import GATHERED
from model_build.data.corpus import list_photos
from upright import Analyzer
from upright.arrays import Pixels
from upright.photo.decode import open_photo
from upright.photo.resample import to_grey
from upright.text.skew import measure_skew

_MAX_DEGREES = 15
_SIDE = 1000
"""Both systems get the same grey pixels, reduced as far as leaves this longer side."""

Pair = tuple[Pixels, Pixels, float]
"""Two pictures of a page, and the clockwise degrees from the first to the second."""


def _grey(path: Path) -> Pixels:
    return to_grey(open_photo(path).pixels(_SIDE))


def _rotated_here(paths: list[Path]) -> Iterator[Pair]:
    for path, degrees in zip(
        paths, np.random.default_rng(1).uniform(-1, 1, len(paths)) * _MAX_DEGREES, strict=True
    ):
        image = Image.fromarray(grey := _grey(path))
        rotated = image.rotate(-degrees, Image.Resampling.BICUBIC, expand=True, fillcolor=255)
        yield grey, np.asarray(rotated), degrees


def _rotated_by_publisher(folder: Path) -> Iterator[Pair]:
    """Each name holds the anticlockwise degrees and the form. Copies of one form are compared."""
    forms = defaultdict(list)
    for path in list_photos(folder):
        name = re.fullmatch(r"Image-\d+-(-?\d+)Image_(\d+)", path.stem)
        if name and abs(int(name[1])) <= _MAX_DEGREES:
            forms[name[2]].append((_grey(path), -int(name[1])))
    for copies in forms.values():
        for (first, before), (second, after) in combinations(copies, 2):
            yield first, second, after - before


def _row(name: str, system: str, pairs: list[Pair], skew: Callable[[Pixels], float | None]) -> None:
    errors, seconds = [], []
    for first, second, degrees in pairs:
        before, start = skew(first), process_time()
        after = skew(second)
        seconds.append(process_time() - start)
        errors.append(np.inf if before is None or after is None else abs(after - before - degrees))
    accuracy = f"{np.median(errors):.2f} | {np.mean(np.array(errors) <= 0.5):.1%}"
    print(f"| {name} | {system} | {len(pairs)} | {accuracy} | {1000 * np.median(seconds):.1f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", type=Path)
    parser.add_argument("--evaluation", type=Path, default=GATHERED)
    parser.add_argument("--every", type=int, default=1, help="give jdeskew only every nth page")
    arguments = parser.parse_args()
    cv2.setNumThreads(0)
    analyzer = Analyzer(arguments.model)
    sets = {
        "printed": _rotated_here(list_photos(arguments.evaluation / "printed")),
        "skewed": _rotated_by_publisher(arguments.evaluation / "skewed"),
    }
    print("| Set | System | Pairs | Median error | Within 0.5 | Median ms |\n" + "|---" * 6 + "|")
    for name, found in sets.items():
        pairs = list(found)
        _row(
            name,
            "Upright, whole analysis",
            pairs,
            lambda p: analyzer.analyze(p, faces=False, skew=True).skew,
        )
        _row(name, "Upright, skew alone", pairs, lambda p: measure_skew(open_photo(p)))
        sample = pairs[:: arguments.every if name == "printed" else 1]
        _row(name, "jdeskew", sample, lambda p: get_angle(p, angle_max=_MAX_DEGREES + 2))


if __name__ == "__main__":
    main()
