"""Each layer's contribution, beside the peers on the same photos; and the curves.

python -m benchmarks.accuracy [--curves docs/images/accuracy.png]
python -m benchmarks.accuracy --haar      (in an environment with OpenCV 4)
"""

import argparse
from pathlib import Path

import cv2

from benchmarks import peers
from model_build.data.corpus import load_corpus
from model_build.evaluation.curves import draw_curves
from model_build.evaluation.metrics import summarise
from model_build.evaluation.trials import model_judge, run_trials
from model_build.steps import Steps
from upright.model.folder import SHIPPED, load_model

_COLUMNS = {
    "two-way": "two_way_accuracy",
    "four-way": "four_way_accuracy",
    "right at 0.5% wrong": "right_at_0.5%_wrong",
    "faces found": "faces_found_at_0.1_false_turn_0",
}
_WHOLE = "+ scene network"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--haar", action="store_true", help="only Haar, at one turn a photo")
    parser.add_argument("--curves", type=Path)
    arguments = parser.parse_args()
    cv2.setNumThreads(0)
    if arguments.haar:
        judges = {"Haar": peers.haar()}
    else:
        model = load_model(SHIPPED)
        names = {"Layers 1 and 2": "svm", "+ verifier": "faces", _WHOLE: "all"}
        judges = {name: model_judge(model, layers) for name, layers in names.items()}
        judges["YuNet"] = peers.yunet()
    print(f"| Photos | System | {' | '.join(_COLUMNS)} |\n" + "|---" * (2 + len(_COLUMNS)) + "|")
    whole, details = {}, {}
    for folder in ("fddb", "everyday"):
        examples = load_corpus([peers.DATA / folder], None, Steps(Path("build")))
        for name, judge in judges.items():
            trials = run_trials(judge, examples, every_turn=not arguments.haar)
            figures = summarise(trials)
            cells = (f"{figures[key]:.1%}" if key in figures else "" for key in _COLUMNS.values())
            print(f"| {folder} | {name} | {' | '.join(cells)} |", flush=True)
            if name == _WHOLE:
                whole[folder], details[folder] = trials, figures
    if whole:
        whole["old prints"] = run_trials(judges[_WHOLE], examples, "old-prints")
        details["old prints"] = summarise(whole["old prints"])
        print(f"\n| Figure | {' | '.join(details)} |\n|---|---|---|---|")
        for key in details["fddb"]:
            print(f"| {key} | {' | '.join(str(each.get(key, '')) for each in details.values())} |")
        if arguments.curves:
            draw_curves(whole, arguments.curves)


if __name__ == "__main__":
    main()
