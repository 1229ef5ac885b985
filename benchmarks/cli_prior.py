"""What `fix` gains by learning each folder's prior, beside judging every photo alone.

    python -m benchmarks.cli_prior [FOLDER...] [--photos 2000] [--keep DIR]

Upright photos are saved again at the rotations of each kind of folder, and go through the planner
of `fix` with its defaults. To choose a constant, name photos that are neither trained on nor used
for evaluation. `--keep` keeps the files and their evidence for the next run.
"""

import argparse
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from benchmarks import peers
from model_build.data.corpus import list_photos, saved_turned
from model_build.evaluation.trials import camera_exif
from upright.analysis.analyzer import Analyzer
from upright.library.cache import Cache
from upright.library.decision import RunId
from upright.library.judge import Judge
from upright.library.original import Original
from upright.library.plan import Planner
from upright.library.prior import learn_priors
from upright.library.search import PhotoFile
from upright.options import FixOptions
from upright.photo.decode import open_photo


class FolderKind(NamedTuple):
    name: str
    shares: tuple[float, float, float, float]
    has_camera_exif: bool
    size: int
    shuffles: int = 1
    """How often the photos are dealt out, so that rare rotations are met often enough."""


_KINDS = (
    FolderKind("Upright, no camera EXIF", (1, 0, 0, 0), False, 2000),
    FolderKind("The same", (1, 0, 0, 0), False, 200),
    FolderKind("Upright, camera EXIF", (1, 0, 0, 0), True, 25),
    FolderKind("Prints photographed with a phone, any way", (0.25, 0.25, 0.25, 0.25), True, 200),
    FolderKind("A camera without a sensor, a quarter sideways", (0.75, 0.125, 0, 0.125), True, 200),
    FolderKind("96% upright, no camera EXIF", (0.96, 0.015, 0.01, 0.015), False, 200, 5),
)


def folders(kind: FolderKind, photos: Sequence[Path], work: Path) -> Iterator[dict[Path, int]]:
    """Each folder's files, and the quarter turns that each needs."""
    size = min(kind.size, len(photos))
    needed = np.searchsorted(np.cumsum(kind.shares), (np.arange(size) + 0.5) / size).tolist()
    for seed in range(kind.shuffles):
        order = np.random.default_rng(seed).permutation(len(photos)).tolist()
        for start in range(0, len(photos) - size + 1, size):
            folder = {}
            for index, quarters in zip(order[start:], needed, strict=False):
                path = work / f"{index}-{quarters}-{kind.has_camera_exif}.jpg"
                if not path.exists():
                    exif = camera_exif() if kind.has_camera_exif else b""
                    pixels = open_photo(photos[index]).pixels(1000)
                    path.write_bytes(saved_turned(pixels, quarters, exif))
                folder[path] = quarters
            yield folder


def tally(judge: Judge, folder: dict[Path, int], counts: dict[str, Counter[str]]) -> None:
    run = RunId.start("fix")
    planner = Planner(judge, FixOptions(), run)
    originals = [Original.at(PhotoFile(str(path), path.name)) for path in folder]
    samples = [judge.sample(original, run) for original in originals]
    priors = learn_priors(filter(None, samples))
    for original, sample, needed in zip(originals, samples, folder.values(), strict=True):
        for name, learned in (("alone", None), ("learned", sample and priors.get(sample.group))):
            degrees, count = planner.plan(original, learned)[0].rotate_clockwise, counts[name]
            count.update(all=1, turned=bool(needed), review=degrees is None)
            count["wrong"] += degrees not in (None, 0, 90 * needed)
            count["right"] += bool(needed) and degrees == 90 * needed
            count["missed"] += bool(needed) and degrees == 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folders", nargs="*", type=Path, default=[peers.GATHERED / "everyday2"])
    parser.add_argument("--photos", type=int, default=2000)
    parser.add_argument("--keep", type=Path, metavar="DIR")
    arguments = parser.parse_args()
    cv2.setNumThreads(0)
    photos = [path for folder in arguments.folders for path in list_photos(folder)]
    photos = photos[: arguments.photos]
    print("Each cell: judged alone / with the learned prior.\n")
    print("| Folder | Of | Trials | To review | Turned wrongly | Put right | Taken for upright |")
    print("|---" * 7 + "|")
    with tempfile.TemporaryDirectory() as temporary:
        work = arguments.keep or Path(temporary)
        judge = Judge(Analyzer(), FixOptions(), Cache(work / "evidence.sqlite"))
        work.mkdir(parents=True, exist_ok=True)
        for kind in _KINDS:
            counts = {"alone": Counter[str](), "learned": Counter[str]()}
            for folder in folders(kind, photos, work):
                tally(judge, folder, counts)
            cells = [
                " / ".join(f"{c[part] / c[of]:.{digits}%}" for c in counts.values() if c[of])
                for part, of, digits in (
                    ("review", "all", 1),
                    ("wrong", "all", 2),
                    ("right", "turned", 1),
                    ("missed", "turned", 1),
                )
            ]
            sizes = f"{min(kind.size, len(photos)):,} | {counts['alone']['all']:,}"
            print(f"| {kind.name} | {sizes} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
