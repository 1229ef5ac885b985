"""Draws the curves of one or more sets of trials."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib.figure import Figure

from model_build.evaluation import metrics
from model_build.evaluation.trials import Trial


def draw_curves(runs: Mapping[str, Sequence[Trial]], path: Path) -> None:
    figure = Figure(figsize=(13, 4.2), layout="constrained")
    verdicts, faces, reliability = figure.subplots(1, 3)
    reliability.plot([0, 1], [0, 1], color="0.8")
    for index, (name, trials) in enumerate(runs.items()):
        name, colour = name.replace("$", r"\$"), f"C{index}"
        wrong, right = metrics.trade_off(*metrics.verdicts(trials))
        verdicts.plot(wrong / len(trials), right / len(trials), colour, label=name)
        stated, actual, _ = metrics.reliability(*metrics.verdicts(trials))
        reliability.plot(stated, actual, f"{colour}o-", label=f"{name}: verdict")
        if labelled := metrics.annotated(trials):
            faces.plot(*metrics.face_curve(labelled), colour)
            stated, actual, _ = metrics.reliability(*metrics.faces(labelled))
            reliability.plot(stated, actual, f"{colour}s--", label=f"{name}: faces")
    verdicts.set(title="Verdicts", xlabel="wrong, of all photos", ylabel="right", xlim=(0, 0.05))
    faces.set(title="Faces", xlabel="false faces a photo", ylabel="found", xlim=(0, 0.5))
    reliability.set(title="Reliability", xlabel="stated probability", ylabel="share that is true")
    verdicts.legend(loc="lower right")
    reliability.legend(loc="upper left", fontsize="small")
    for axes in (verdicts, faces, reliability):
        axes.set_ylim(0, 1.02)
        axes.grid(alpha=0.3)
    figure.savefig(path, dpi=90)
