"""The memo's experiments on CBCL's windows: figures 2, 3, 5 and 7."""

from collections.abc import Mapping
from typing import get_args

import numpy as np
from scipy.stats import spearmanr
from sklearn.metrics import auc, roc_curve

from model_build.faces.dimensions import error_bounds, to_unit_range
from model_build.faces.layers import prune
from model_build.faces.selection import TermOrder, support_vectors
from model_build.faces.svm import term_count
from model_build.papers.data import LabelledWindows
from model_build.papers.inputs import InputSet, as_window, fit_svm
from model_build.papers.output import OutputFolder, Row, draw_roc, found_columns
from upright.arrays import Flags, Floats

_COMPARED = 60, 80, 100
_PRUNED_FEATURES = 60


def show_ranking(
    sets: Mapping[str, InputSet], train: LabelledWindows, output: OutputFolder
) -> None:
    places = np.argsort(sets["grey"].order)
    with output.figure("memo-fig2-best-pixels", 2, inches=(3, 3)) as (best, reference):
        best.imshow(as_window(np.maximum(0, 130 - places) * (places < 100.0)), cmap="gray")
        best.set_title("The best 100 pixels")
        reference.imshow(as_window(train.x[train.labels].mean(0)), cmap="gray")
        reference.set_title("The mean face")
    rows: list[Row] = []
    with output.figure("memo-eigenvalue-order") as (axes,):
        for name in ("PCA grey", "PCA grey/gradient"):
            order = sets[name].order
            axes.plot(1 + order, 1 + np.arange(len(order)), ".", markersize=3, label=name)
            correlation = spearmanr(order, np.arange(len(order))).statistic
            shared = int(np.sum(order[:60] < 60))
            rows.append({"inputs": name, "Spearman": correlation, "shared of the first 60": shared})
        axes.set(xlabel="place by eigenvalue", ylabel="place by the gradient step")
    output.table("memo-eigenvalue-order", "The ranking against eigenvalue order", rows)


def compare_inputs(
    sets: Mapping[str, InputSet],
    train: LabelledWindows,
    test: LabelledWindows,
    output: OutputFolder,
) -> None:
    rows: list[Row] = []
    with output.figure("memo-fig3-inputs", len(_COMPARED), inches=(3.8, 3.3)) as panels:
        for count, axes in zip(_COMPARED, panels, strict=True):
            curves = {}
            for name, inputs in sets.items():
                svm = fit_svm(inputs(train.x, count), train.labels)
                curve = curves[name] = roc_curve(test.labels, svm.decide(inputs(test.x, count)))[:2]
                found = found_columns(curve, (0.01, 0.1))
                rows.append({"features": count, "inputs": name, "area": auc(*curve), **found})
            draw_roc(axes, f"{count} features", curves, (1e-3, 1))
    output.table("memo-fig3-inputs", "Figure 3: the input sets on CBCL's test part", rows)


def show_bound(inputs: InputSet, train: LabelledWindows, output: OutputFolder) -> None:
    bounds = error_bounds(inputs(train.x), train.labels)[::-1]
    separable = [bound for bound in bounds if not bound.training_errors]
    with output.figure("memo-fig5-bound") as (axes,):
        axes.semilogy(
            [each.features for each in separable], [each.value for each in separable], "o-"
        )
        axes.set(xlabel="ranked PCA features", ylabel="n (n + 3) W")
    output.table("memo-fig5-bound", "Figure 5: the error bound", [b._asdict() for b in bounds])


def pruning_errors(z: Floats, labels: Flags, order: TermOrder, counts: list[int]) -> list[float]:
    """The mean of |f - f_S| over the support vectors, for each number S of terms."""
    svm = fit_svm(z, labels)
    vectors = z[support_vectors(svm, z, labels)]
    pruned = (prune(svm, z, labels, count, order, None)[0] for count in counts)
    return [float(abs(svm.decide(vectors) - each.decide(vectors)).mean()) for each in pruned]


def show_pruning(inputs: InputSet, train: LabelledWindows, output: OutputFolder) -> None:
    z = inputs(train.x, _PRUNED_FEATURES)
    counts = [*range(50, term_count(_PRUNED_FEATURES), 50), term_count(_PRUNED_FEATURES)]
    rows: list[Row] = []
    scalings = {"as projected": z, "each from 0 to 1": to_unit_range(z)}
    with output.figure("memo-fig7-pruning", 2) as panels:
        for axes, (scaling, scaled) in zip(panels, scalings.items(), strict=True):
            for order in get_args(TermOrder):
                errors = pruning_errors(scaled, train.labels, order, counts)
                axes.plot(counts, errors, label=order)
                shown = {f"{n} terms": errors[counts.index(n)] for n in (250, 500, 1000, 1500)}
                rows.append({"features": scaling, "order": order, **shown})
            axes.set(title=f"PCA features {scaling}", xlabel="terms kept")
            axes.set_ylabel("mean error on the support vectors")
    output.table("memo-fig7-pruning", "Figure 7: error on the support vectors", rows)
