"""`python -m model_build evaluate`: prints the figures, and saves them with the curves."""

import json
from argparse import Namespace

import numpy as np

from model_build.data.annotations import BadData
from model_build.data.corpus import load_corpus
from model_build.evaluation.curves import draw_curves
from model_build.evaluation.metrics import summarise
from model_build.evaluation.trials import model_judge, run_trials
from model_build.steps import Steps
from upright.model.folder import SHIPPED, load_model


def evaluate_folder(arguments: Namespace) -> None:
    model = load_model(arguments.model or SHIPPED)
    examples = load_corpus(arguments.folders, None, Steps(arguments.output))
    examples = [example for example in examples if example.held_out or not arguments.held_out]
    names = ", ".join(folder.resolve().name for folder in arguments.folders)
    if arguments.limit and arguments.limit < len(examples):
        examples = [
            examples[i] for i in np.linspace(0, len(examples) - 1, arguments.limit, dtype=int)
        ]
    judge = model_judge(model, arguments.layers, fix=arguments.fix)
    trials = run_trials(judge, examples, arguments.condition)
    if not trials:
        raise BadData(f"None of the photos in {names} could be read.")
    figures = summarise(trials)
    mistakes = [
        {
            "path": str(trial.path),
            "needed": 90 * trial.needed,
            "confidence": trial.probabilities.max(),
        }
        for trial in sorted(trials, key=lambda trial: -trial.probabilities.max())
        if trial.decided and trial.probabilities.argmax() != 0
    ]
    report = {"model": model.id, "photos": len(trials) // 4, **figures, "mistakes": mistakes}
    arguments.output.mkdir(parents=True, exist_ok=True)
    (arguments.output / "report.json").write_text(json.dumps(report, indent=2))
    draw_curves({names: trials}, arguments.output / "curves.png")
    print(f"{len(trials) // 4} photos, each at four turns, model {model.id}")
    for name, value in figures.items():
        shown = f"{value:.3f}" if name.endswith("error") else f"{value:.2%}"
        print(f"  {name.replace('_', ' '):40}{shown:>8}")
    print(f"The curves and the list of mistakes are in {arguments.output}")
