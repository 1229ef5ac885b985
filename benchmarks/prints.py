"""How well and how quickly scans are split into their prints.

python -m benchmarks.prints [--only real composed whole speed]
"""

import argparse
import csv
import io
import json
import statistics
import time
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile, get_sampling

from benchmarks import peers
from benchmarks.composed_scans import compose
from model_build.data.corpus import list_photos
from upright.analysis.analyzer import Analyzer
from upright.options import Options, SplitOptions
from upright.prints.outline import Outline
from upright.result import Point

_COMPOSED_SCANS = 300
_CORNER_TOLERANCE, _SKEW_TOLERANCE = 0.005, 0.2
"""A share of the print's longer side, and degrees."""
_FOUR_PRINTS = "zfdang-scan0004.jpg"
"""A real A4 scan at 600 dpi."""


def real(analyzer: Analyzer) -> None:
    with (peers.DATA / "evaluation" / "beds.tsv").open(newline="") as lines:
        counts = {row["file"]: int(row["prints"]) for row in csv.DictReader(lines, delimiter="\t")}
    right = 0
    for name, count in counts.items():
        cuts = analyzer.split(peers.GATHERED / "beds" / name)
        listed = analyzer.analyze(peers.GATHERED / "beds" / name, faces=False).prints or []
        right += len(cuts) == len(listed) == count
        if not len(cuts) == len(listed) == count or any(cut.doubtful for cut in cuts):
            doubtful = any(cut.doubtful for cut in cuts)
            print(f"  {name}: {len(cuts)} cut and {len(listed)} listed of {count}; {doubtful=}")
    print(f"Real scans counted rightly: {right} of {len(counts)}")

    albums, right, kept = peers.GATHERED / "albums", 0, []
    cases = json.loads((albums / "manifest.json").read_bytes())["cases"]
    cases = [case for case in cases if (albums / Path(case["image"]).name).exists()]
    for case in cases:
        (layout,) = analyzer.layouts(albums / Path(case["image"]).name)
        right += len(layout.outlines) == len(case["rectangles"])
        for picture in (Outline(*rectangle) for rectangle in case["rectangles"]):
            kept.append(max(map(picture.overlap, layout.outlines), default=0) / picture.area)
    print(
        f"Album spreads counted rightly: {right} of {len(cases)}. Of {len(kept)} pictures, "
        f"{sum(share >= 0.98 for share in kept)} are kept to 98%, and the worst to {min(kept):.1%}"
    )


def composed(analyzer: Analyzer) -> None:
    photos, options = list_photos(peers.DATA / "everyday"), SplitOptions()
    by_gap: dict[int, Counter[str]] = {}
    for seed in range(_COMPOSED_SCANS):
        scan = compose(photos, seed)
        counts = by_gap.setdefault(scan.gap_mm, Counter())
        found = analyzer.analyze(scan.file, options).prints or []
        for true in scan.prints:
            counts["prints"] += 1
            nearest = min(found, key=lambda each: _error(each.corners, true.outline), default=None)
            if nearest is None or _error(nearest.corners, true.outline) > _CORNER_TOLERANCE:
                continue
            if abs(nearest.skew - true.outline.skew) <= _SKEW_TOLERANCE:
                counts["whole"] += 1
                alone = analyzer.analyze(true.alone, options)
                for name, answer in {"": nearest, "alone, ": alone}.items():
                    if answer.rotate_clockwise is not None:
                        is_right = answer.rotate_clockwise == 90 * true.quarters
                        counts[name + ("right" if is_right else "wrong")] += 1
    names = "right", "wrong", "alone, right", "alone, wrong"
    print(f"| Gap, mm | Prints | Whole | Of those, {' | '.join(names)} |\n" + "|---" * 7 + "|")
    for gap, counts in [*sorted(by_gap.items()), ("All", sum(by_gap.values(), Counter[str]()))]:
        shares = " | ".join(f"{counts[name] / counts['whole']:.1%}" for name in names)
        print(
            f"| {gap} | {counts['prints']} | {counts['whole'] / counts['prints']:.1%} | {shares} |"
        )


def _error(corners: Sequence[Point], true: Outline) -> float:
    points = np.array([(corner.x, corner.y) for corner in corners])
    return float(np.linalg.norm(points - true.corners, axis=1).max() / max(true.width, true.height))


def whole(analyzer: Analyzer) -> None:
    """Pictures that are no scans of prints, and in which `split` must find none."""
    sets = {
        "Everyday photos": [peers.DATA / "everyday", peers.GATHERED / "everyday2"],
        "Printed pages": [peers.GATHERED / "printed"],
        "Screenshots and memes": [peers.GATHERED / "screens"],
    }
    for name, folders in sets.items():
        paths = [path for folder in folders for path in list_photos(folder)]
        layouts = {path: next(analyzer.layouts(path)) for path in paths}
        cut = [path for path, each in layouts.items() if each.outlines or each.is_empty_bed]
        print(f"{name}: prints found in {len(cut)} of {len(paths)}", *(path.name for path in cut))


def speed(analyzer: Analyzer) -> None:
    """Against Pillow's time to decode the scan, and to encode four prints of the same sizes."""
    data = (peers.GATHERED / "beds" / _FOUR_PRINTS).read_bytes()
    sizes = [Image.open(io.BytesIO(cut.data)).size for cut in analyzer.split(data)]

    def decode_and_encode() -> None:
        image = JpegImageFile(io.BytesIO(data))
        for size in sizes:
            image.crop((0, 0, *size)).save(
                io.BytesIO(), "JPEG", qtables=image.quantization, subsampling=get_sampling(image)
            )

    runners: dict[str, Callable[[], object]] = {
        "Pillow": decode_and_encode,
        "split": lambda: analyzer.split(data),
        "analyze": lambda: analyzer.analyze(data, Options(faces=False)),
    }
    seconds: dict[str, list[float]] = {name: [] for name in runners}
    for _ in range(7):
        for name, run in runners.items():
            start = time.process_time()
            run()
            seconds[name].append(time.process_time() - start)
    medians = (f"{name} {1000 * statistics.median(each):.0f} ms" for name, each in seconds.items())
    print(f"A4 at 600 dpi, {len(sizes)} prints:", ", ".join(medians))


def main() -> None:
    parts = {part.__name__: part for part in (real, composed, whole, speed)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", nargs="+", choices=list(parts), default=list(parts))
    parser.add_argument("--model", type=Path)
    arguments = parser.parse_args()
    cv2.setNumThreads(0)
    analyzer = Analyzer(arguments.model)
    for name in arguments.only:
        parts[name](analyzer)


if __name__ == "__main__":
    main()
