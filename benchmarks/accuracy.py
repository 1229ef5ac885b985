"""The accuracy of the product on photos and scans; or of each layer, beside the peers.

python -m benchmarks.accuracy [--model DIR] [--curves docs/images/accuracy.png]
python -m benchmarks.accuracy --layers
python -m benchmarks.accuracy --haar      (in an environment with OpenCV 4)
"""

import argparse
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from benchmarks import peers
from model_build.data import scans
from model_build.data.corpus import Example, load_corpus, saved_turned
from model_build.evaluation.curves import draw_curves
from model_build.evaluation.metrics import summarise
from model_build.evaluation.trials import EVERY_TURN, Judge, model_judge, run_trials
from model_build.steps import Steps
from upright.analysis.analyzer import Analyzer
from upright.model.folder import SHIPPED, Model, load_model
from upright.options import FixOptions
from upright.photo.decode import open_photo
from upright.photo.orientation import Orientation
from upright.photo.resample import to_rgb

_FOLDERS = {
    "Everyday": [peers.DATA / "everyday", peers.GATHERED / "everyday2"],
    "FDDB": [peers.DATA / "fddb"],
}
_ROWS: list[tuple[str, str, str | None, Sequence[int] | None]] = [
    ("fix", "Everyday", None, None),
    ("analyze", "Everyday", None, None),
    ("fix", "FDDB", None, None),
    ("analyze", "FDDB", None, EVERY_TURN),
    ("fix", "Everyday", "old-prints", None),
    ("fix", "Everyday", "on-a-bed", None),
    ("fix", "Everyday", "negatives", None),
    ("fix", "Everyday", "from-a-camera", [0]),
    ("fix", "Everyday", "from-a-camera", [1, 2, 3]),
    ("fix", "FDDB", "from-a-camera", [1, 2, 3]),
]
"""The defaults, the photos, their condition, and their turns: None for one each, in rotation."""


def product(model: Model, photos: dict[str, list[Example]], curves: Path | None) -> None:
    print("| Defaults | Photos | Trials | Four-way | Right | Wrong | Calibration error |")
    print("|---" * 7 + "|")
    plain = {}
    for call, name, condition, turns in _ROWS:
        trials = run_trials(model_judge(model, fix=call == "fix"), photos[name], condition, turns)
        figures, label = summarise(trials), ", ".join(filter(None, [name, condition]))
        print(
            f"| `{call}` | {label} | {len(trials)} | {figures['four_way_accuracy']:.1%} "
            f"| {figures['right']:.1%} | {figures['wrong']:.2%} "
            f"| {figures['verdict_calibration_error']:.3f} |",
            flush=True,
        )
        if condition is None:
            plain[f"{call}, {name}"] = trials
    for name, value in summarise(plain["analyze, FDDB"]).items():
        if "face" in name:
            print(f"FDDB, {name.replace('_', ' ')}: {value}")
    if curves:
        draw_curves(plain, curves)


def several_prints(model: Model, photos: Sequence[Example], scans_count: int = 200) -> None:
    """Two to four prints on a bed: the first is turned, and the others are upright."""
    analyzer, rng, reasons = Analyzer(model), np.random.default_rng(0), Counter[str]()
    for index in range(scans_count):
        chosen = rng.choice(len(photos), 2 + index % 3, replace=False)
        prints = [to_rgb(open_photo(photos[i].path).pixels(500)) for i in chosen]
        prints[0] = Orientation(int(rng.integers(1, 4))).apply(prints[0]).copy()
        result = analyzer.analyze(saved_turned(scans.on_a_bed(prints, rng), 0), FixOptions())
        reasons[result.reason if result.verdict == "undecided" else "given a verdict"] += 1
    print(f"Scans of prints that lie different ways: {dict(reasons.most_common())}")


def layers(judges: dict[str, Judge], photos: dict[str, list[Example]]) -> None:
    print("| Photos | System | Two-way | Four-way | Right at 0.5% wrong | Faces found |")
    print("|---" * 6 + "|")
    for name, examples in photos.items():
        for system, judge in judges.items():
            figures = summarise(run_trials(judge, examples, turns=None))
            keys = "two_way_accuracy", "four_way_accuracy", "right_at_0.5%_wrong", "faces_found"
            cells = (f"{figures[key]:.1%}" if key in figures else "" for key in keys)
            print(f"| {name} | {system} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", type=Path, default=SHIPPED)
    parser.add_argument("--layers", action="store_true", help="each layer, and YuNet")
    parser.add_argument("--haar", action="store_true", help="only OpenCV's Haar cascade")
    parser.add_argument("--curves", type=Path)
    arguments = parser.parse_args()
    cv2.setNumThreads(0)
    model = load_model(arguments.model)
    photos = {
        name: load_corpus(each, None, Steps(Path("build"))) for name, each in _FOLDERS.items()
    }
    if arguments.haar:
        layers({"Haar": peers.haar()}, photos)
    elif arguments.layers:
        judges = {
            "Layers 1 and 2": model_judge(model, "svm"),
            "+ verifier": model_judge(model, "faces"),
        }
        layers(judges | {"+ small networks": model_judge(model), "YuNet": peers.yunet()}, photos)
    else:
        product(model, photos, arguments.curves)
        several_prints(model, photos["Everyday"])


if __name__ == "__main__":
    main()
