"""Time from bytes to answer on one thread, interleaved with the peer; and how it scales.

python -m benchmarks.speed [--photos 400] [--model DIR]
"""

import argparse
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from time import perf_counter

import cv2
import numpy as np
import skimage.data
from PIL import Image

from benchmarks import peers
from benchmarks.photos import spread, tiled, turned_photos
from model_build.evaluation.trials import svm_layers_alone
from upright.analysis.analyzer import Analyzer
from upright.options import FixOptions, Options

_BLOCK, _ROUNDS = 20, 3
_STEPS = "decode", "prints", "scene", "text", "faces", "medium", "large", "answer"


def race(runners: Sequence[Callable[[bytes], object]], photos: Sequence[bytes]) -> list[float]:
    """Each runner's mean milliseconds a photo, in the median round. They take turns by blocks."""
    seconds = np.zeros((_ROUNDS, len(runners)))
    for run in runners:
        run(photos[0])
    for times in seconds:
        for first in range(0, len(photos), _BLOCK):
            for index, run in enumerate(runners):
                start = perf_counter()
                for photo in photos[first : first + _BLOCK]:
                    run(photo)
                times[index] += perf_counter() - start
    return list(np.median(seconds, 0) * 1000 / len(photos))


def steps(analyzer: Analyzer, options: Options, photos: Sequence[bytes]) -> str:
    total: Counter[str] = Counter()
    for photo in photos:
        total.update(analyzer.analyze_timed(photo, options)[1])
    return " | ".join(f"{1000 * total[name] / len(photos):.2f}" for name in _STEPS)


def against_the_peers(analyzer: Analyzer, count: int) -> None:
    ways = {
        "Faces and verdict": (analyzer, Options()),
        "`faces=false`": (analyzer, Options(faces=False)),
        "`fix`'s defaults": (analyzer, FixOptions()),
        "Layers 1 and 2 alone": (Analyzer(svm_layers_alone(analyzer.model)), Options()),
    }
    print(f"| Photos | Work | YuNet, ms | Upright, ms | Ratio | {' | '.join(_STEPS)} |")
    print("|---" * (5 + len(_STEPS)) + "|")
    runners = [partial(each.analyze, options=options) for each, options in ways.values()]
    sets = {"camera": [path.read_bytes() for path in spread(peers.GATHERED / "camera", count)]}
    sets |= {name: turned_photos(peers.DATA / name, count) for name in ("fddb", "everyday")}
    for name, photos in sets.items():
        peer, *ours = race([peers.yunet(), *runners], photos)
        for (work, way), ms in zip(ways.items(), ours, strict=True):
            parts = steps(*way, photos)
            print(f"| {name} | {work} | {peer:.2f} | {ms:.2f} | {peer / ms:.2f}x | {parts} |")
    peer, ms = race([peers.resnext(), runners[2]], photos)
    print(
        f"\nEveryday, `fix`'s defaults: {ms:.1f} ms. ResNeXt-50: {peer:.1f} ms, {peer / ms:.1f}x."
    )


def hard_pictures(analyzer: Analyzer) -> None:
    portrait = Image.fromarray(skimage.data.astronaut())  # type: ignore[no-untyped-call]
    head, face = portrait.crop((144, 32, 304, 192)), portrait.crop((180, 75, 270, 170))
    print("\n| Picture, `min_face_size=24` | Megapixels | Faces | ms | ms a megapixel |")
    print("|---" * 5 + "|")
    for name, tile in {
        "crowd": head.resize((60, 60)),
        "faces edge to edge": face.resize((26, 26)),
    }.items():
        for side in (1, 10**0.5):
            across, down = (round(length * side / tile.width) for length in (480, 380))
            photo, megapixels = tiled(tile, across, down), across * down * tile.width**2 / 1e6
            analyze = partial(analyzer.analyze, min_face_size=24)
            (ms,), found = race([analyze], [photo] * 3), len(analyze(photo).faces or [])
            label = f"{name}, {across * down}"
            print(f"| {label} | {megapixels:.2f} | {found} | {ms:.1f} | {ms / megapixels:.1f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--photos", type=int, default=400)
    parser.add_argument("--model", type=Path)
    arguments = parser.parse_args()
    cv2.setNumThreads(0)
    analyzer = Analyzer(arguments.model)
    analyzer.warm_up()
    against_the_peers(analyzer, arguments.photos)
    hard_pictures(analyzer)


if __name__ == "__main__":
    main()
